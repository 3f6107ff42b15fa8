"""Injected errors, throttling, hangs and lost replies."""

import random
from dataclasses import dataclass, fields
from fnmatch import fnmatchcase
from typing import Any

from strict_gcp.config import amount, settings

from .call import Call, Injected

EFFECTS = ("error", "throttle", "hang", "stall", "drop")
THROTTLE_CODE = 102


@dataclass
class Rule:
    action: str = "*"
    resource: str = ""
    list: bool | None = None
    error: int = 0
    status: int = 400
    message: str = ""
    throttle: bool = False
    retry_after: int | None = None
    hang: float = 0
    stall: float = 0
    drop: bool = False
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
        if len(effects) != 1:
            raise ValueError(f"a rule needs exactly one of {', '.join(EFFECTS)}")
        if not 400 <= self.status <= 599 or self.probability > 1:
            raise ValueError("status runs from 400 to 599, and probability from 0 to 1")
        self.label = str(self.error or effects[0])
        self.seen = self.fired = 0
        self.dice = random.Random(self.seed)

    def fires(self, call: Call) -> bool:
        if not fnmatchcase(call.action.lower(), self.action.lower()) or self.resource not in call.text:
            return False
        if self.list not in (None, call.is_list):
            return False
        self.seen += 1
        if self.seen <= self.after or self.fired == self.times or self.dice.random() >= self.probability:
            return False
        self.fired += 1
        return True

    def refuse(self, call: Call) -> None:
        if self.throttle or self.error:
            status, code = (429, THROTTLE_CODE) if self.throttle else (self.status, self.error)
            error = Injected(status, code, self.message or f"Injected fault for {call.action}")
            if self.retry_after is not None:
                error.headers["Retry-After"] = str(self.retry_after)
            raise error


def parse(rules: Any) -> list[Rule]:
    if not isinstance(rules, list):
        raise TypeError("expected a list of rules")
    return [Rule(**settings(rule, [field.name for field in fields(Rule)])) for rule in rules]
