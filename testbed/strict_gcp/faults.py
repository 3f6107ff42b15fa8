"""Injected errors, hangs, lost replies, throttling, unreachable zones and failing operations."""

import random
import time
from dataclasses import dataclass, fields
from fnmatch import fnmatchcase
from typing import Any

from .call import Call
from .config import amount, settings
from .errors import ApiError, disabled
from .world import ZONES

EFFECTS = ("error", "quota", "disabled", "hang", "drop", "burst", "operation_error", "stall", "race", "unreachable")


@dataclass
class Rule:
    action: str = "*"
    resource: str = ""
    error: str = ""
    status: int = 400
    message: str = ""
    quota: bool = False
    disabled: bool = False
    hang: float = 0
    drop: bool = False
    burst: float = 0
    refill: float = 0
    per_action: bool = False
    operation_error: str = ""
    stall: float = 0
    race: str = ""
    unreachable: str = ""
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
        if self.unreachable and self.unreachable not in ZONES:
            raise ValueError(f"unreachable must be one of {ZONES}")
        self.label = self.error or self.operation_error or effects[0]
        self.seen = self.fired = 0
        self.dice = random.Random(self.seed)
        self.buckets: dict[str, tuple[float, float]] = {}

    def applies(self, call: Call) -> bool:
        if self.operation_error or self.stall:
            return call.starts_operation
        if self.unreachable:
            spans_zones = call.verb == "aggregatedList" or call.labels.get("locationsId") == "-"
            return spans_zones or self.unreachable in (call.labels.get("zone"), call.labels.get("locationsId"))
        return not self.race or call.name == "cloudresourcemanager:projects.setIamPolicy"

    def fires(self, call: Call) -> bool:
        if not fnmatchcase(call.name if ":" in self.action else call.action, self.action):
            return False
        if self.resource not in call.text or not self.applies(call):
            return False
        self.seen += 1
        if self.seen <= self.after or self.fired == self.times or self.dice.random() >= self.probability:
            return False
        if self.burst and self.take_token(call.name if self.per_action else ""):
            return False
        self.fired += 1
        return True

    def take_token(self, bucket: str) -> bool:
        now = time.monotonic()
        tokens, then = self.buckets.get(bucket, (self.burst, now))
        tokens = min(self.burst, tokens + (now - then) * self.refill)
        self.buckets[bucket] = (tokens - 1 if tokens >= 1 else tokens, now)
        return tokens >= 1

    def failure(self, call: Call) -> ApiError | None:
        api = f"{call.service}.googleapis.com"
        if self.quota or self.burst:
            message = f"Quota exceeded for quota metric 'Queries' and limit 'Queries per minute' of service '{api}'."
            status = 403 if call.service == "compute" or self.quota else 429
            return ApiError(status, "rateLimitExceeded", self.message or message, "RATE_LIMIT_EXCEEDED")
        if self.disabled:
            return disabled(call.service, call.quota_project)
        if self.error or self.operation_error:
            return ApiError(self.status, self.label, self.message or f"Injected fault for {call.name}")
        return None


class Faults:
    def __init__(self, rules: Any) -> None:
        if not isinstance(rules, list):
            raise TypeError("expected a list of rules")
        self.rules = [Rule(**settings(rule, [field.name for field in fields(Rule)])) for rule in rules]

    def pick(self, call: Call) -> Rule | None:
        return next((rule for rule in self.rules if not rule.unreachable and rule.fires(call)), None)

    def unreachable(self, call: Call) -> set[str]:
        """Outages add to each other and to any other fault."""
        return {rule.unreachable for rule in self.rules if rule.unreachable and rule.fires(call)}
