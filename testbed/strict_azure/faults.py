"""Injected errors, hangs, lost replies, throttling, failing operations and links to another host."""

import random
import time
from dataclasses import dataclass, fields
from fnmatch import fnmatchcase
from typing import Any

from strict_gcp.config import amount, settings

from .call import Call
from .errors import ApiError

EFFECTS = ("error", "throttle", "busy", "hang", "drop", "burst", "operation_error", "stall", "elsewhere")
THROTTLE_SECONDS = 17


@dataclass
class Rule:
    action: str = "*"
    resource: str = ""
    list: bool | None = None
    error: str = ""
    status: int = 400
    message: str = ""
    throttle: bool = False
    busy: bool = False
    retry_after: int | None = None
    hang: float = 0
    drop: bool = False
    burst: float = 0
    refill: float = 0
    operation_error: str = ""
    stall: float = 0
    elsewhere: str = ""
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
        self.label = self.error or self.operation_error or effects[0]
        self.seen = self.fired = 0
        self.dice = random.Random(self.seed)
        self.tokens, self.filled = self.burst, time.monotonic()

    def fires(self, call: Call) -> bool:
        if not fnmatchcase(call.name.lower(), self.action.lower()) or self.resource.lower() not in call.text.lower():
            return False
        if self.list not in (None, call.is_list) or (self.busy and not (call.mutates and call.service == "arm")):
            return False
        if (self.operation_error or self.stall) and not call.starts_operation:
            return False
        self.seen += 1
        if self.seen <= self.after or self.fired == self.times or self.dice.random() >= self.probability:
            return False
        if self.burst and self.take_token():
            return False
        self.fired += 1
        return True

    def take_token(self) -> bool:
        now = time.monotonic()
        tokens = min(self.burst, self.tokens + (now - self.filled) * self.refill)
        self.tokens, self.filled = tokens - 1 if tokens >= 1 else tokens, now
        return tokens >= 1

    def failure(self, call: Call) -> ApiError | None:
        if self.throttle or self.burst:
            code = "SubscriptionRequestsThrottled" if call.service == "arm" else "TooManyRequests"
            error = ApiError(429, code, self.message or "The number of requests exceeded the limit.")
            error.headers["Retry-After"] = str(int(THROTTLE_SECONDS * call.world.config.time_scale))
        elif self.busy:
            message = f"Operation on resource {call.path.text} cannot proceed while another is in progress."
            cause = {"code": "RetryableErrorDueToAnotherOperation", "message": message}
            error = ApiError(429, "RetryableError", self.message or "A retryable error occurred.", [cause])
        elif self.error or self.operation_error:
            error = ApiError(self.status, self.label, self.message or f"Injected fault for {call.name}")
        else:
            return None
        if self.retry_after is not None:
            error.headers["Retry-After"] = str(self.retry_after)
        return error


class Faults:
    def __init__(self, rules: Any) -> None:
        if not isinstance(rules, list):
            raise TypeError("expected a list of rules")
        self.rules = [Rule(**settings(rule, [field.name for field in fields(Rule)])) for rule in rules]

    def pick(self, call: Call) -> Rule | None:
        return next((rule for rule in self.rules if rule.fires(call)), None)
