"""A plan, a blocked run and a killed run, on the release's frozen plugin."""

import json
from pathlib import Path

from .desk import CWD, Desk, assert_no_field_is_lost, copy

DESTROY = "destroy --config teardown.toml --yes"
FILES = ["saved-plan.json", "plan.json", "events.jsonl", "report.json", "status.json"]


def record(desk: Desk, written: Path) -> None:
    site = desk.release / "command/site"
    copy(site, desk.dir)
    plan = desk.run(f"plan --config {CWD}/teardown.toml --output json --out {written}/saved-plan.json")
    (written / "plan.json").write_text(plan)

    stray = desk.dir / "world/stray.json"
    stray.write_text(json.dumps({"kind": "thing", "id": "stray", "uses": [{"kind": "thing", "id": "net"}]}))
    desk.env["TROUBLE"] = json.dumps({"zone": "always denied", "lease": "once transient", "vm": "slow"})
    events = desk.run(f"{DESTROY} --output json --log-level debug --report {written}/report.json", code=3)
    (written / "events.jsonl").write_text(events)
    (written / "status.json").write_text(desk.run("status --output json"))

    stray.unlink()
    (desk.dir / "revoked").unlink()
    copy(site, desk.dir)
    desk.env["TROUBLE"] = json.dumps({"check": "hang", "probe": "hang"})
    desk.kill_when(DESTROY, lambda: only_the_proven_are_left(desk))
    copy(desk.dir / "world", written / "world")
    copy(desk.dir / "state", written / "state")


def only_the_proven_are_left(desk: Desk) -> bool:
    hanging = len(list(desk.dir.glob("hanging-*")))
    return hanging == 2 and desk.latest_run()["remaining"] == 2


def check(desk: Desk, written: Path) -> None:
    """The same runs today write every field that they wrote then, and keep proofs under the same names."""
    today = desk.dir / "today"
    today.mkdir()
    record(desk, today)
    for pattern in [*FILES, "state/teardown/runs/*", "state/teardown/derived/*"]:
        assert_no_field_is_lost(written, today, pattern)
    for path in written.glob("state/teardown/derived/*"):
        assert (today / path.relative_to(written)).exists(), f"{path.name} is no longer written"
