"""Tasks that take time. The simulator ends its own before it answers, so the proxy keeps these itself."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from xml.etree.ElementTree import Element

from .call import Call
from .faults import Rule
from .stats import Stats
from .wire import TYPE, Fault, Gap, Ref, envelope, not_found, one, parse, text

log = logging.getLogger(__name__)
# Far above the simulator's own numbers.
FIRST = 900_001
TYPES = {"info": "TaskInfo", "state": "TaskInfoState", "error": "LocalizedMethodFault", "progress": "xsd:int"}


@dataclass
class Outcome:
    """A task's success. It may hold a failure all the same."""

    result: str = ""
    hidden: Fault | None = None


Work = Callable[[], Outcome | None]


@dataclass
class Task:
    ref: Ref
    call: Call
    work: Work
    due: float
    forget: bool
    began: str
    outcome: Outcome | Fault | None = None

    def info(self) -> str:
        call, outcome = self.call, self.outcome
        head = text("key", self.ref.id) + self.ref.xml("task") + text("descriptionId", f"{call.this.type}.{call.name}")
        if call.namespace == "vim25":
            head += call.this.xml("entity") + text("entityName", call.target_name)
        state = "running" if outcome is None else "error" if isinstance(outcome, Fault) else "success"
        head += text("state", state) + text("cancelled", "false") + text("cancelable", "false")
        if isinstance(outcome, Fault):
            head += outcome.localized("error")
        else:
            head += outcome.result if outcome else text("progress", 50)
        reason = f'<reason {TYPE}="TaskReasonUser">{text("userName", "teardown")}</reason>'
        times = text("queueTime", self.began) + text("startTime", self.began)
        return f"<info>{head}{reason}{times}{text('eventChainId', 1)}</info>"


class Tasks:
    def __init__(self) -> None:
        self.issued: set[Ref] = set()
        self.known: dict[Ref, Task] = {}

    def start(self, call: Call, rule: Rule | None, seconds: float, work: Work) -> Ref:
        busy = next((task for task in self.running() if task.call.this == call.this), None)
        if rule and rule.task_error:
            work = failing(rule.failure())
        elif busy and call.this.type == "VirtualMachine" and not call.backstage:
            work, seconds = failing(Fault("TaskInProgress", "Another task is running.", busy.ref.xml("task"))), 0
        ref = Ref("Task", f"task-{FIRST + len(self.issued)}")
        due = time.monotonic() + seconds + (rule.stall if rule else 0)
        self.issued.add(ref)
        self.known[ref] = Task(ref, call, work, due, bool(rule and rule.forget), datetime.now(UTC).isoformat())
        return ref

    def running(self) -> list[Task]:
        return sorted((task for task in self.known.values() if task.outcome is None), key=lambda task: task.due)

    def settle(self, stats: Stats) -> None:
        """Ends those that are due. This runs around every request, so no one can tell that there is no timer."""
        for task in self.running():
            if task.due > time.monotonic():
                break
            try:
                task.outcome = task.work() or Outcome()
            except Fault as fault:
                task.outcome = fault
            except Exception as error:
                log.exception("%s crashed", task.call.name)
                task.outcome = Gap("SystemError", repr(error))
            if failure := task.outcome if isinstance(task.outcome, Fault) else task.outcome.hidden:
                stats.failed(task.call, failure)
            if task.forget:
                del self.known[task.ref]

    def read(self, ref: Ref, path: str, tag: str) -> Element | None:
        """A property such as `info.state`, as a typed element named `tag`, unless it is unset."""
        if ref not in self.known:
            raise not_found(ref)
        if path.partition(".")[0] != "info":
            raise Gap("InvalidProperty", f"only a task's info can be read, not {path}", text("name", path))
        value = one(parse(envelope(self.known[ref].info())), "Body").find(path.replace(".", "/"))
        if value is not None:
            other = "ManagedObjectReference" if value.get("type") else "xsd:string"
            value.attrib.setdefault(TYPE, TYPES.get(value.tag, other))
            value.tag = tag
        return value


def failing(fault: Fault) -> Work:
    def work() -> None:
        raise fault

    return work
