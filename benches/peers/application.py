"""A tagged application on the strict AWS server, beside a twin that must stay."""

import json
import tempfile
from pathlib import Path

from .aws_trial import SECONDS, Destroy, Pace, fixture, listed, trial
from .measure import TEARDOWN, header, python, row, run
from .servers import Server, strict

PACE = Pace(time_scale=0.4, latency_ms=40)
OURS, TWIN = "pr-123", "pr-1234"


def create(server: Server, name: str) -> None:
    python("aws_scenario.py", "application", "--endpoint", server.url, "--env", name)


def by_teardown(server: Server, report: Path) -> Destroy:
    create(server, OURS)
    flags = ("--aws-region", "us-east-1", "--tag", f"env={OURS}", "--data", "delete", f"--report={report}")
    return lambda: run(TEARDOWN, "destroy", "--yes", *flags, env={"AWS_ENDPOINT_URL": server.url})


def measure() -> None:
    with strict("aws") as server, tempfile.TemporaryDirectory() as directory:
        report = Path(directory) / "report.json"
        fixture(server, "account")
        # The twin also makes the account's transit gateway, which belongs to neither.
        create(server, TWIN)
        result = trial(server, PACE, lambda: by_teardown(server, report), "--services")
        deleted = [it["kind"] for it in json.loads(report.read_text())["resources"] if it["outcome"] == "deleted"]
    # The longest chain that the server enforces: it refuses to delete an EKS cluster until its node group is gone.
    critical_path = (SECONDS["node-group"] + SECONDS["eks-cluster"]) * PACE.time_scale
    ratio = "Time, and its ratio to the critical path"
    header("Deleted", "Time scale", "Latency", "Critical path", ratio, "Calls", "Refused", "Left")
    row(
        f"{len(deleted)} resources of {len(set(deleted))} kinds",
        PACE.time_scale,
        f"{PACE.latency_ms} ms",
        f"{critical_path:.0f} s",
        f"{result.seconds:.1f} s, {result.seconds / critical_path:.3f}×",
        result.calls,
        result.refusals,
        listed(result.left),
    )
