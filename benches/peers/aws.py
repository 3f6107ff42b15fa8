"""One cluster on the strict AWS server, at 100 ms of latency."""

import json
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .measure import PEERS, ROOT, TEARDOWN, Cost, header, row, run, tofu

ID = "demo-x7k2p"
Destroy = Callable[[], Cost]


def control(url: str, path: str, body: dict[str, float] | None = None) -> dict[str, Any]:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{url}/_strict/{path}", None if body is None else json.dumps(body).encode()) as reply:
        return dict(json.load(reply))


def fixture(url: str, command: str, *args: str | Path) -> str:
    return run(sys.executable, "aws_cluster.py", command, "--endpoint", url, *args).output


def by_teardown(url: str, directory: Path) -> Destroy:
    fixture(url, "create", "--infra-id", ID, "--dir", directory)
    return lambda: run(TEARDOWN, "destroy", "cluster", "--dir", directory)


def by_tofu(url: str, directory: Path) -> Destroy:
    shutil.copy(ROOT / "testbed/opentofu/main.tf", directory)
    flags = ("-auto-approve", f"-var=endpoint={url}", f"-var=infra_id={ID}")
    tofu(directory, "init", f"-plugin-dir={PEERS}/plugins")
    tofu(directory, "apply", *flags)
    return lambda: tofu(directory, "destroy", *flags)


def once(tool: str, create: Callable[[str, Path], Destroy], time_scale: float) -> None:
    command = [sys.executable, "-m", "strict_aws", "--port", "0", "--time-scale", "0"]
    server = subprocess.Popen(command, cwd=ROOT / "testbed", stdout=subprocess.PIPE, text=True)
    try:
        url = next(iter(server.stdout or [""])).split()[-1]
        fixture(url, "account")
        before = json.loads(fixture(url, "inventory"))
        with tempfile.TemporaryDirectory() as directory:
            destroy = create(url, Path(directory))
            control(url, "config", {"time-scale": time_scale, "latency": 100})
            control(url, "reset-stats", {})
            seconds = destroy().seconds
        totals = control(url, "stats")["totals"]
        left = [item["kind"] for item in json.loads(fixture(url, "inventory")) if item not in before]
    finally:
        server.kill()
        server.wait()
    # The NAT gateways, and then five round trips.
    critical_path = 60 * time_scale + 0.5
    took = f"{seconds:.1f} s, {seconds / critical_path:.3f}×"
    row(tool, time_scale, took, totals["calls"], totals["refusals"], ", ".join(left) or "nothing")


def compare() -> None:
    header("Tool", "Time scale", "Time, and its ratio to the critical path", "Calls", "Refused", "Left")
    for time_scale in (1, 0.4, 2):
        once("teardown", by_teardown, time_scale)
    once("OpenTofu", by_tofu, 1)
