"""Saved plans and proofs on a local server, which gives other ids and dates to the same resources each time.

So each frozen file has `NAME.facts.json` beside it: those values as an independent client read them at the time. A
check makes the resources again, and puts their new values in a copy of the file. The rest stays as it was written.
"""

import json
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypedDict

from .desk import Desk, copy, documents

TESTBED = Path(__file__).resolve().parents[4] / "testbed"


class Fact(TypedDict, total=False):
    id: str
    incarnation: str
    created: str


# By a name that is the same each time.
Facts = dict[str, Fact]


class Bed(ABC):
    desk: Desk

    @abstractmethod
    def plans(self) -> dict[str, tuple[str, Callable[[], Facts]]]:
        """For each saved plan, its target's flags and what makes its resources."""

    @abstractmethod
    def inventory(self) -> set[str]:
        """All that exists, by a client other than the command."""

    def record(self, written: Path) -> None:
        for name, (target, create) in self.plans().items():
            before = self.inventory()
            save_facts(written / f"{name}.facts.json", create())
            self.desk.run(f"plan {target} --out {written}/{name}.json")
            self.desk.run(f"destroy --plan {written}/{name}.json --yes")
            self.assert_inventory(before)
        copy(self.desk.dir / "state", written / "state")

    def check(self, written: Path) -> None:
        for name, (_, create) in self.plans().items():
            before = self.inventory()
            plan = self.desk.dir / f"{name}.json"
            shutil.copyfile(written / plan.name, plan)
            renew(plan, written / f"{name}.facts.json", create())
            assert self.inventory() > before, f"{name} made nothing"
            self.desk.run(f"destroy --plan {plan} --yes")
            self.assert_inventory(before)

    def check_proof(self, written: Path, create: Callable[[], Facts]) -> None:
        """`create` makes a resource of the cluster in install/, without the evidence that once proved it to be."""
        before = self.inventory()
        facts = create()
        leaked = self.inventory()
        assert leaked > before
        self.desk.run("destroy cluster --dir install")
        self.assert_inventory(leaked)

        copy(written / "state", self.desk.dir / "state")
        for path in self.desk.dir.glob("state/teardown/derived/*"):
            renew(path, written / "proof.facts.json", facts)
        self.desk.run("destroy cluster --dir install")
        self.assert_inventory(before)

    def assert_inventory(self, expected: set[str]) -> None:
        found = self.inventory()
        assert found == expected, f"left: {sorted(found - expected)}; lost: {sorted(expected - found)}"


def serve(stack: ExitStack, module: str) -> str:
    """Starts a strict server, and returns its URL."""
    command = [sys.executable, "-m", module, "--port", "0", "--time-scale", "0"]
    server = stack.enter_context(subprocess.Popen(command, cwd=TESTBED, stdout=subprocess.PIPE, text=True))
    stack.callback(server.kill)
    assert server.stdout
    return str(server.stdout.readline()).strip().removeprefix("listening on ")


def save_facts(path: Path, facts: Facts) -> None:
    path.write_text(json.dumps(facts, indent=2) + "\n")


def renew(path: Path, frozen_facts: Path, facts: Facts) -> None:
    pairs = [(then, facts[name]) for name, then in documents(frozen_facts)[0].items() if name in facts]

    def renew_version(entry: dict[str, Any]) -> dict[str, Any]:
        for then, now in pairs:
            if (entry.get("id"), entry.get("incarnation")) == (then["id"], then.get("incarnation")):
                return entry | {field: value for field, value in now.items() if field in entry}
        return entry

    lines = [json.dumps(json.loads(json.dumps(it), object_hook=renew_version)) + "\n" for it in documents(path)]
    text = "".join(lines)
    for then, now in pairs:
        text = text.replace(then["id"], now["id"])
    path.write_text(text)
