"""The WSGI application, and the control API."""

import json
import logging
import socket
import threading
import time
from typing import Any

from werkzeug.wrappers import Request, Response

from . import compute, dns, filestore, iam, managed, rights, storage  # noqa: F401  (they register their handlers)
from .call import HANDLERS, Call
from .config import Config
from .discovery import Router
from .errors import ApiError, Gap, unimplemented
from .faults import Faults, Rule
from .stats import Stats
from .world import World

log = logging.getLogger(__name__)


def as_json(value: Any, status: int = 200) -> Response:
    return Response(json.dumps(value) + "\n", status, content_type="application/json; charset=UTF-8")


class StrictGcp:
    def __init__(self, config: Config) -> None:
        # A condition, so that `operations.wait` can sleep without holding it.
        self.lock = threading.Condition()
        self.config, self.router = config, Router()
        self.reset()

    def reset(self) -> None:
        self.world, self.faults, self.stats = World(self.config, self.lock), Faults([]), Stats()

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Any:
        request = Request(environ)
        request.get_data()  # A slow sender must not hold the lock.
        if request.path.startswith("/_strict/"):
            with self.lock:
                try:
                    reply = self.control(request)
                except (TypeError, ValueError) as error:
                    reply = as_json({"error": str(error)}, 400)
        else:
            reply = self.serve(request)
        return reply(environ, start_response)

    def control(self, request: Request) -> Response:
        match request.method, request.path.removeprefix("/_strict/"):
            case "GET", "stats":
                return as_json(self.stats.report())
            case "GET", "enabled":
                return as_json({"enabled": sorted(self.world.enabled)})
            case "POST", "reset-stats":
                self.stats = Stats()
            case "POST", "reset":
                self.reset()
            case "POST", "faults":
                self.faults = Faults(json.loads(request.get_data()))
            case "POST", "rights":
                self.world.rights = rights.parse(json.loads(request.get_data()))
            case "POST", "enable":
                self.world.enabled |= {(project, api) for project, api in json.loads(request.get_data()).items()}
            case "POST", "config":
                self.world.clock.settle()
                self.config.update(json.loads(request.get_data()))
                self.world.clock.settle()
            case _:
                return as_json({"error": f"no {request.method} {request.path}"}, 404)
        return as_json({})

    def serve(self, request: Request) -> Response:
        time.sleep(self.config.latency / 2000)
        with self.lock:
            try:
                call = Call(request, self.router, self.world)
            except Gap as gap:
                self.stats.gap(f"{request.method} {request.path}", gap)
                return as_json(gap.body(""), gap.status)
            fault, call.unreachable = self.faults.pick(call), self.faults.unreachable(call)
            self.stats.calls[call.name] += 1
            if fault:
                self.stats.count("faults", call.name, fault.label)
            if call.unreachable:
                self.stats.count("faults", call.name, "unreachable")
        time.sleep(fault.hang if fault else 0)
        with self.lock:
            reply = self.answer(call, fault)
        time.sleep(self.config.latency / 2000)
        if fault and fault.drop:
            request.environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
            raise ConnectionAbortedError
        return reply

    def answer(self, call: Call, fault: Rule | None) -> Response:
        injected = None
        try:
            call.world.clock.settle()
            call.check_request()
            if call.name not in HANDLERS:
                raise unimplemented(call.name)
            rights.enforce(call)
            if injected := inject(call, fault):
                raise injected
            managed.check_enabled(call)
            result = call.check_reply(HANDLERS[call.name](call))
        except ApiError as error:
            failure = error
        except Exception as error:
            log.exception("%s crashed", call.name)
            failure = Gap(500, "internalError", repr(error))
        else:
            self.stats.answered(call, call.late_error, injected=call.late_error is call.doom)
            return Response(status=204) if result is None else as_json(result)
        self.stats.answered(call, failure, injected=failure is injected)
        return as_json(failure.body(call.service), failure.status)


def inject(call: Call, fault: Rule | None) -> ApiError | None:
    """The error to answer at once. Other effects are left on the call, or in the world, for the handler to meet."""
    if call.unreachable & {call.labels.get("zone"), call.labels.get("locationsId")}:
        return ApiError(503, "backendError", "The zone is currently unavailable.")
    if not fault:
        return None
    call.stall = fault.stall
    if fault.race:
        iam.rival_edit(call.world, call.project, fault.race)
    if fault.operation_error:
        call.doom = fault.failure(call)
        return None
    return fault.failure(call)
