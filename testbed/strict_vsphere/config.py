"""Settings that a test may change while the server runs."""

from dataclasses import asdict, dataclass
from typing import Any

from strict_gcp.config import amount, settings

Json = dict[str, Any]


@dataclass
class Config:
    time_scale: float = 1
    latency: float = 0
    page_size: int = 3
    cns_filter: bool = False
    stale_tags: bool = False

    def __post_init__(self) -> None:
        self.time_scale, self.latency = amount(self.time_scale), amount(self.latency)
        self.page_size = int(amount(self.page_size))
        if not isinstance(self.cns_filter, bool) or not isinstance(self.stale_tags, bool):
            raise TypeError("cns-filter and stale-tags are true or false")

    def update(self, changes: Any) -> None:
        """Apply all of the changes or none."""
        current = asdict(self)
        vars(self).update(asdict(Config(**current | settings(changes, current))))
