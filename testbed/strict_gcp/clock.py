"""How long operations take, and the ones under way."""

import time
from collections.abc import Callable
from datetime import UTC, datetime

from .config import Config

SECONDS = {
    "instances": 45,
    "instanceGroupManagers": 60,
    "stop": 30,
    "repair": 10,
    "routers": 31,
    "routes": 27,
    "networks": 25,
    "subnetworks": 20,
    "forwardingRules": 15,
    "peering": 10,
    "firewalls": 8,
    "backendServices": 8,
    "refusal": 2.5,
    "change": 2,
    "filestore": 90,
    "snapshot": 60,
    "managed": 60,
    "producer": 4 * 24 * 3600,
    "instant": 0,
}
OTHERWISE = 3


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Clock:
    """Has no thread of its own: `settle` runs before each call, so nothing can observe overdue work."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.pending: list[tuple[float, float, Callable[[], None]]] = []
        self.finishing: float | None = None

    def later(self, kind: str, finish: Callable[[], None], stall: float = 0) -> None:
        # Work that other work sets off starts when that was due, not when somebody first looked.
        started = self.finishing or time.monotonic()
        self.pending.append((started + stall, SECONDS.get(kind, OTHERWISE), finish))

    def settle(self) -> None:
        while self.pending:
            due, index = min((at + span * self.config.time_scale, i) for i, (at, span, _) in enumerate(self.pending))
            if due > time.monotonic():
                return
            self.finishing = due
            try:
                self.pending.pop(index)[2]()
            finally:
                self.finishing = None
