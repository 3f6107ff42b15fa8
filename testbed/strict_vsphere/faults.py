"""Injected errors, failures that look like success, hangs, lost replies and lost sessions."""

import random
import re
from dataclasses import dataclass, fields
from fnmatch import fnmatchcase
from typing import Any

from strict_gcp.config import amount, settings

from .call import Call
from .wire import Fault, text

TASKS = ("Destroy_Task", "PowerOffVM_Task", "ReconfigVM_Task", "ReconfigureComputeResource_Task", "CnsDeleteVolume")
# The calls that an effect can apply to, where that is not all.
APPLIES = {
    "task_error": TASKS,
    "stall": TASKS,
    "forget": TASKS,
    "volume_error": ("CnsDeleteVolume",),
    "result_error": ("PbmDelete",),
    "missing": ("RetrievePropertiesEx", "RetrieveProperties"),
}
EFFECTS = ("error", "hang", "drop", "expire", *APPLIES)


@dataclass
class Rule:
    action: str = "*"
    resource: str = ""
    error: str = ""
    status: int = 0
    message: str = ""
    task_error: str = ""
    volume_error: str = ""
    result_error: str = ""
    missing: str = ""
    hang: float = 0
    drop: bool = False
    stall: float = 0
    forget: bool = False
    expire: bool = False
    after: int = 0
    times: int | None = None
    probability: float = 1
    seed: int = 0

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if not isinstance(value, int | float if field.type is float else field.type):  # type: ignore[arg-type]
                raise TypeError(f"{field.name} cannot be {value!r}")
            if isinstance(value, int | float):
                amount(value)
        effects = [name for name in EFFECTS if getattr(self, name)]
        if self.status and not self.error:
            effects.append("status")
        if len(effects) != 1:
            raise ValueError(f"a rule needs exactly one of status, {', '.join(EFFECTS)}")
        if (self.status and not 400 <= self.status <= 599) or self.probability > 1:
            raise ValueError("status runs from 400 to 599, and probability from 0 to 1")
        self.effect = effects[0]
        self.kind = self.error or self.task_error or self.volume_error or self.result_error or self.missing
        if not re.fullmatch(r"\w*", self.kind):
            raise ValueError(f"{self.kind!r} is no type's name")
        self.label = self.kind or str(self.status or self.effect)
        self.seen = self.fired = 0
        self.dice = random.Random(self.seed)

    def fires(self, call: Call) -> bool:
        if not fnmatchcase(call.name.lower(), self.action.lower()):
            return False
        if self.resource.lower() not in f"{call.text} {call.target_name}".lower():
            return False
        if self.effect in APPLIES and call.name not in APPLIES[self.effect]:
            return False
        self.seen += 1
        if self.seen <= self.after or self.fired == self.times or self.dice.random() >= self.probability:
            return False
        self.fired += 1
        return True

    def failure(self) -> Fault:
        message = self.message or f"Injected fault {self.label}"
        reason = text("reason", message) if self.kind in ("CnsFault", "SystemError") else ""
        return Fault(self.label, message, reason, self.status or 400, injected=True)


class Faults:
    def __init__(self, rules: Any) -> None:
        if not isinstance(rules, list):
            raise TypeError("expected a list of rules")
        self.rules = [Rule(**settings(rule, [field.name for field in fields(Rule)])) for rule in rules]

    def pick(self, call: Call) -> Rule | None:
        return next((rule for rule in self.rules if rule.fires(call)), None)
