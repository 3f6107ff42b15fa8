"""Settings that a test may change while the server runs."""

from dataclasses import asdict, dataclass
from typing import Any

from strict_gcp.config import amount, settings

Json = dict[str, Any]

CHOICES = {
    "empty_pages": ("some", "first", "none"),
    "scoped_lists": ("empty", "forbidden"),
    "graph": ("write", "read", "none"),
}


@dataclass
class Config:
    time_scale: float = 1
    latency: float = 0
    page_size: int = 5
    # In real seconds, so that the cache is also wrong at time scale 0.
    stale: float = 60
    lag: float = 0
    empty_pages: str = "some"
    scoped_lists: str = "empty"
    graph: str = "write"

    def __post_init__(self) -> None:
        for name in ("time_scale", "latency", "stale", "lag"):
            setattr(self, name, amount(getattr(self, name)))
        self.page_size = int(amount(self.page_size))
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {choices}")

    def update(self, changes: Any) -> None:
        """Apply all of the changes or none."""
        current = asdict(self)
        vars(self).update(asdict(Config(**current | settings(changes, current))))
