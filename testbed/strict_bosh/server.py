"""Joins the Director, UAA and the control API."""

from typing import Any

from strict_nsx.call import ApiError, Call, Denial, Json, Reply
from strict_nsx.service import Service

from . import director, staging
from .login import CLIENT, Login, UaaDenial
from .tasks import Queue
from .world import Config, World

UUID = "b05b05b0-0000-4000-8000-000000000001"


class StrictBosh(Service):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.world, self.queue, self.login = World(config), Queue(config), Login(config)
        self.director = director.Director(self.world, self.queue)
        self.tasks_before = 0

    def forked(self) -> None:
        super().forked()
        # Otherwise a copy would take ports from the original's NSX.
        self.world.config.nsx = ""

    def classify(self, call: Call) -> None:
        call.action = director.action(call) or call.action
        call.is_list = call.method == "GET" and call.action.endswith("s")
        call.mutates &= call.action != "POST token"
        call.notes["context_id"] = call.headers.get("X-Bosh-Context-Id", "")
        if call.backstage:
            call.user = CLIENT

    def admit(self, call: Call) -> None:
        self.login.identify(call)

    def settle(self) -> None:
        self.queue.settle()
        self.world.sweep()

    def answer(self, call: Call) -> Reply:
        if call.action == "POST token":
            return Reply(self.login.token(call))
        if call.action == "GET info":
            info = {"name": "p-bosh", "uuid": UUID, "version": "280.0.0 (00000000)", "cpi": "vsphere_cpi"}
            return Reply(info | {"user": call.user or None, "user_authentication": self.login.describe(call)})
        return self.director.answer(call)

    def failure(self, error: ApiError) -> Reply:
        if isinstance(error, UaaDenial):
            return Reply({"error": str(error), "error_description": "Bad credentials or grant"}, error.status)
        if isinstance(error, Denial | director.PlainError):
            return Reply(str(error), error.status)
        return Reply({"code": error.code, "description": str(error)}, error.status)

    def reset_stats(self) -> None:
        super().reset_stats()
        self.tasks_before = len(self.queue.tasks)

    def report(self) -> Json:
        report, tasks = super().report(), self.queue.tasks[self.tasks_before :]
        report["tasks"] = [task.view() | {"force": task.force, "backstage": task.backstage} for task in tasks]
        counted = [task for task in tasks if not task.backstage]
        report["damage"] = [line for task in counted for line in task.damage]
        report["totals"] |= {
            "tasks": len(counted),
            "missing_errands": sum(task.missing_errand for task in counted),
            "lock_timeouts": sum(task.lock_timeout for task in counted),
            "damage": len(report["damage"]),
        }
        return report

    def command(self, name: str, body: Any) -> Any:
        match name:
            case "GET inventory":
                return self.world.inventory()
            case "POST task":
                return staging.start_task(self.world, self.queue, body)
            case "POST end-task":
                staging.end_task(self.queue, body)
            case "POST deployment":
                staging.deploy(self.world, body)
            case "POST change":
                staging.change(self.world, body)
            case "POST sweep":
                self.world.sweep(everything=True)
            case "POST expire-tokens":
                self.login.tokens.clear()
            case _:
                raise LookupError(name)
        return None
