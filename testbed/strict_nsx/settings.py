"""Settings that a test may change while a server runs."""

from dataclasses import asdict, dataclass
from typing import Any

from strict_gcp.config import amount, settings


@dataclass
class Settings:
    time_scale: float = 1
    latency: float = 0
    page_size: int = 5

    def update(self, changes: Any) -> None:
        """Applies all of the changes or none."""
        current = asdict(self)
        changes = settings(changes, current)
        for key, value in changes.items():
            if type(current[key]) in (int, float) and type(value) in (int, float):
                amount(value)
            elif type(value) is not type(current[key]):
                raise TypeError(f"{key} cannot be {value!r}")
        vars(self).update(asdict(type(self)(**current | changes)))
