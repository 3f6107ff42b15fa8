"""One cluster on the strict AWS server, beside OpenTofu."""

import operator
import shutil
import tempfile
from collections.abc import Callable
from functools import reduce
from pathlib import Path

from .aws_trial import SECONDS, Destroy, Pace, Trial, fixture, listed, trial
from .measure import PEERS, ROOT, TEARDOWN, header, row, run, tofu
from .servers import Server, strict

ID = "demo-x7k2p"
FULL, QUICK = Pace(time_scale=1, latency_ms=100), Pace(time_scale=0.4, latency_ms=40)
Create = Callable[[Server, Path], Destroy]


def by_teardown(server: Server, directory: Path) -> Destroy:
    fixture(server, "create", "--infra-id", ID, "--dir", directory)
    return lambda: run(TEARDOWN, "destroy", "cluster", "--dir", directory, env={"AWS_ENDPOINT_URL": server.url})


def by_tofu(server: Server, directory: Path) -> Destroy:
    shutil.copy(ROOT / "testbed/opentofu/main.tf", directory)
    flags = ("-auto-approve", f"-var=endpoint={server.url}", f"-var=infra_id={ID}")
    tofu(directory, "init", f"-plugin-dir={PEERS}/plugins")
    tofu(directory, "apply", *flags)
    return lambda: tofu(directory, "destroy", *flags)


def once(create: Create, pace: Pace) -> Trial:
    with strict("aws") as server, tempfile.TemporaryDirectory() as directory:
        fixture(server, "account")
        return trial(server, pace, lambda: create(server, Path(directory)))


def measure(tool: str, create: Create, pace: Pace, runs: int) -> None:
    trials = sorted((once(create, pace) for _ in range(runs)), key=lambda it: it.seconds)
    median = trials[runs // 2]
    # The NAT gateways, and then five round trips.
    critical_path = SECONDS["nat-gateway"] * pace.time_scale + 5 * pace.latency_ms / 1000
    times = ", ".join(f"{it.seconds:.1f}" for it in trials)
    took = f"{median.seconds:.1f} s, {median.seconds / critical_path:.3f}×"
    # A median must not hide one run's refusals or leftovers.
    refusals, left = max(it.refusals for it in trials), reduce(operator.or_, (it.left for it in trials))
    row(tool, pace.time_scale, f"{pace.latency_ms} ms", f"{times} s", took, median.calls, refusals, listed(left))


def compare() -> None:
    ratio = "Median, and its ratio to the critical path"
    header("Tool", "Time scale", "Latency", "Runs", ratio, "Calls", "Refused", "Left")
    measure("teardown", by_teardown, FULL, runs=1)
    measure("teardown", by_teardown, QUICK, runs=3)
    measure("OpenTofu", by_tofu, FULL, runs=1)
