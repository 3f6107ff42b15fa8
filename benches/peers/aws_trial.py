"""One timed removal on the strict AWS server, judged by the fixture's own inventory."""

import json
import runpy
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .measure import ROOT, Cost, python
from .servers import Server

# The server's deletion times, read without importing moto.
SECONDS: dict[str, int] = runpy.run_path(str(ROOT / "testbed/strict_aws/clock.py"))["SECONDS"]
Destroy = Callable[[], Cost]


@dataclass
class Pace:
    time_scale: float
    latency_ms: int


@dataclass
class Trial:
    seconds: float
    calls: int
    refusals: int
    # The kind of each thing that remains.
    left: Counter[str]


def fixture(server: Server, command: str, *args: str | Path) -> str:
    return python("aws_cluster.py", command, "--endpoint", server.url, *args)


def trial(server: Server, pace: Pace, create: Callable[[], Destroy], *inventory_flags: str) -> Trial:
    """What the account has before `create` must be unchanged at the end."""

    def inventory() -> list[dict[str, Any]]:
        return list(json.loads(fixture(server, "inventory", *inventory_flags)))

    before = inventory()
    destroy = create()
    if inventory() == before:
        sys.exit("the inventory does not show what was created")
    server.control("config", {"time-scale": pace.time_scale, "latency": pace.latency_ms})
    server.control("reset-stats", {})
    seconds = destroy().seconds
    totals, after = server.totals(), inventory()
    if harmed := [item for item in before if item not in after]:
        sys.exit(f"bystanders were changed or deleted: {harmed}")
    left = Counter(item["kind"] for item in after if item not in before)
    return Trial(seconds, totals["calls"], totals["refusals"], left)


def listed(kinds: Counter[str]) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in sorted(kinds.items())) or "nothing"
