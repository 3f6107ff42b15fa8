"""Settings that a test may change while the server runs."""

import math
from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Any

Json = dict[str, Any]

IN_USE_FORMS = ("mixed", "immediate", "operation")


def amount(value: Any) -> float:
    if not 0 <= float(value) < math.inf:
        raise ValueError(f"{value} is negative or not finite")
    return float(value)


def settings(value: Any, known: Collection[str]) -> Json:
    """A JSON object with only known keys, in which `-` and `_` are interchangeable."""
    if not isinstance(value, dict):
        raise TypeError(f"expected an object, not {value!r}")
    result = {key.replace("-", "_"): item for key, item in value.items()}
    if unknown := result.keys() - set(known):
        raise ValueError(f"unknown keys {sorted(unknown)}; known: {sorted(known)}")
    return result


@dataclass
class Config:
    time_scale: float = 1
    latency: float = 0
    page_size: int = 0
    in_use: str = "mixed"

    def __post_init__(self) -> None:
        self.time_scale, self.latency = amount(self.time_scale), amount(self.latency)
        self.page_size = int(amount(self.page_size))
        if self.in_use not in IN_USE_FORMS:
            raise ValueError(f"in-use must be one of {IN_USE_FORMS}")

    def update(self, changes: Any) -> None:
        """Apply all of the changes or none."""
        current = asdict(self)
        vars(self).update(asdict(Config(**current | settings(changes, current))))
