"""What each provider's discovery costs at the usual size, and at ten times that size."""

import json
import statistics
import sys
import tempfile
from dataclasses import astuple, dataclass
from pathlib import Path

from .estates import ESTATES, Estate, Job
from .measure import TEARDOWN, header, row, run

RUNS = 3
# In the order of the fields of `Figures`.
COLUMNS = {"Found": ",.0f", "CPU seconds": ".3f", "Seconds": ".2f", "Peak MB": ".0f", "Calls": ",.0f"}


@dataclass
class Figures:
    found: float
    cpu_seconds: float
    seconds: float
    megabytes: float
    calls: float


def once(job: Job, path: Path) -> Figures:
    for server in job.servers:
        server.control("reset-stats", {})
    cost = run(TEARDOWN, *job.args, "--report", path, env=job.env)
    report = json.loads(path.read_text())
    planned = (
        [it for owner in report["owners"] for it in owner["planned"]] if "owners" in report else report["resources"]
    )
    found = sum(it["action"] == "delete" for it in planned)
    # Only a strict server counts calls itself.
    counted = [server.totals()["calls"] for server in job.servers]
    calls = sum(counted or (count for it in report["searched"] for count in it["calls"].values()))
    return Figures(found, cost.cpu_seconds, cost.seconds, cost.megabytes, calls)


def medians(job: Job, path: Path) -> Figures:
    # A server loads its code and fills its caches during the first run.
    once(job, path)
    runs = [astuple(once(job, path)) for _ in range(RUNS)]
    return Figures(*map(statistics.median, zip(*runs, strict=True)))


def at_size(estate: Estate, size: int) -> dict[str, Figures]:
    with tempfile.TemporaryDirectory() as name, estate(size, Path(name)) as jobs:
        return {job.name: medians(job, Path(name) / "report.json") for job in jobs}


def compare(name: str, usual: Figures, large: Figures) -> None:
    if not usual.found or not 9 <= large.found / usual.found <= 11:
        sys.exit(f"{name}: found {usual.found} and then {large.found}, which is not about ten times as many")
    pairs = zip(astuple(usual), astuple(large), COLUMNS.values(), strict=True)
    row(name, *(f"{few:{form}} to {many:{form}}, {many / few:.1f}×" for few, many, form in pairs))


def measure() -> None:
    header("Discovery", *COLUMNS)
    for estate in ESTATES:
        usual, large = at_size(estate, 1), at_size(estate, 10)
        for name in usual:
            compare(name, usual[name], large[name])
