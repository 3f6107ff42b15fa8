"""The queue of tasks, its workers, and deployments' locks.

After `job_runner.rb`, `lock.rb`, `lock_helper.rb` and `api/task_manager.rb` in cloudfoundry/bosh.
"""

import json
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, field

from strict_nsx.call import ApiError, Json

from .world import Config

# Yields whenever it waits, and returns the task's result.
Work = Generator[None, None, str]
QUEUE_SECONDS, LOCK_SECONDS, RESULT_LENGTH = 1, 10, 128


@dataclass
class Task:
    id: int
    description: str
    deployment: str | None
    user: str
    context_id: str = ""
    force: bool = False
    backstage: bool = False
    state: str = "queued"
    result: str | None = None
    queued_at: float = field(default_factory=time.monotonic)
    started_at: int | None = None
    ended_at: int | None = None
    output: dict[str, str] = field(default_factory=lambda: {"result": "", "event": ""})
    # What the statistics count about it.
    missing_errand: bool = False
    lock_timeout: bool = False
    damage: list[str] = field(default_factory=list)

    def write(self, kind: str, line: Json) -> None:
        self.output[kind] += json.dumps(line) + "\n"

    def view(self) -> Json:
        names = ("id", "state", "description", "started_at", "result", "user", "deployment", "context_id")
        return {name: getattr(self, name) for name in names} | {"timestamp": self.ended_at}


class Queue:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.tasks: list[Task] = []
        self.work: dict[int, Work] = {}
        self.locks: dict[str, Task] = {}

    def add(self, description: str, deployment: str | None, user: str, job: Callable[[Task], Work]) -> Task:
        task = Task(len(self.tasks) + 1, description, deployment, user)
        self.tasks.append(task)
        self.work[task.id] = self.locked(task, job(task))
        return task

    def get(self, number: str) -> Task:
        if not number.isdecimal() or not 0 < int(number) <= len(self.tasks):
            raise ApiError(404, 10000, f"Task {number} not found")
        return self.tasks[int(number) - 1]

    def passed(self, since: float, seconds: float) -> bool:
        return time.monotonic() >= since + seconds * self.config.time_scale

    def pause(self, seconds: float) -> Generator[None, None, None]:
        began = time.monotonic()
        while not self.passed(began, seconds):
            yield

    def locked(self, task: Task, work: Work) -> Work:
        began = time.monotonic()
        while task.deployment and (holder := self.locks.setdefault(task.deployment, task)) is not task:
            if self.passed(began, LOCK_SECONDS):
                task.lock_timeout = True
                # With a real uid and TKGI's names, the holder falls beyond what `result` keeps.
                lock = f"lock:deployment:{task.deployment} uid: {task.id:08}-0000-4000-8000-000000000000"
                who = f"Locking task id is {holder.id}, description: '{holder.description}'"
                raise ApiError(500, 100, f"Failed to acquire lock for {lock}. {who}")
            yield
        while any(part in task.description for part in self.config.hold):
            yield
        return (yield from work)

    def start(self, task: Task) -> None:
        task.state, task.started_at = "processing", int(time.time())

    def end(self, task: Task, state: str, result: str) -> None:
        del self.work[task.id]
        if len(result) > RESULT_LENGTH:
            result = result[: RESULT_LENGTH + 1].rsplit(" ", 1)[0] + "..."
        task.state, task.result, task.ended_at = state, result, int(time.time())
        self.locks = {name: holder for name, holder in self.locks.items() if holder is not task}

    def settle(self) -> None:
        for number, work in list(self.work.items()):
            task = self.tasks[number - 1]
            busy = sum(self.tasks[other - 1].state == "processing" for other in self.work)
            if task.state == "queued" and busy < self.config.workers and self.passed(task.queued_at, QUEUE_SECONDS):
                self.start(task)
            if task.state == "cancelling":
                self.end(task, "cancelled", "task cancelled")
            elif task.state == "processing":
                try:
                    next(work)
                except StopIteration as finished:
                    self.end(task, "done", finished.value)
                except ApiError as error:
                    task.write(
                        "event", {"time": int(time.time()), "error": {"code": error.code, "message": str(error)}}
                    )
                    self.end(task, "error", str(error))
