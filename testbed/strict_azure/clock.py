"""How long work takes, and the work under way."""

import time
from collections.abc import Callable
from datetime import UTC, datetime

from .config import Config


def timestamp() -> str:
    # Azure writes seven decimals.
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%f0Z")


class Clock:
    """Has no thread of its own: `settle` runs before each call, so nothing can observe overdue work."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.pending: list[tuple[float, float, Callable[[], None]]] = []
        self.finishing: float | None = None

    def now(self) -> float:
        # Work that other work sets off starts when that was due, not when somebody first looked.
        return self.finishing or time.monotonic()

    def later(self, seconds: float, finish: Callable[[], None], stall: float = 0) -> None:
        """`seconds` follow the time scale; `stall` does not."""
        self.pending.append((self.now() + stall, seconds, finish))

    def settle(self) -> None:
        scale = self.config.time_scale
        while self.pending:
            due, index = min((at + span * scale, i) for i, (at, span, _) in enumerate(self.pending))
            if due > time.monotonic():
                return
            self.finishing = due
            try:
                self.pending.pop(index)[2]()
            finally:
                self.finishing = None

    def retry_after(self, seconds: float) -> dict[str, str]:
        scaled = int(seconds * self.config.time_scale)
        return {"Retry-After": str(scaled)} if scaled else {}
