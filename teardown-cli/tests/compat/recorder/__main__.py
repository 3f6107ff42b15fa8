"""`record` fills RELEASE/written with the files that TEARDOWN writes. `check` tries TEARDOWN on those files."""

import argparse
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from . import plugin
from .aws import AwsBed
from .bed import Bed
from .desk import Desk
from .gcp import GcpBed
from .kubernetes import KubernetesBed

BEDS: dict[str, Callable[[Desk, ExitStack], Bed]] = {"aws": AwsBed, "gcp": GcpBed, "kubernetes": KubernetesBed}
SCHEMAS = ["config", "events", "plan", "report", "saved-plan", "status", "sweep-report"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["record", "check"])
    parser.add_argument("part", choices=["plugin", *BEDS])
    parser.add_argument("teardown", type=Path)
    parser.add_argument("release", type=Path, help="a directory such as compat/v0.1")
    args = parser.parse_args()
    release = args.release.resolve()
    written = release / "written" / args.part

    with ExitStack() as stack:
        desk = Desk(Path(stack.enter_context(tempfile.TemporaryDirectory())), args.teardown.resolve(), release)
        if args.action == "record":
            # It fails if the directory exists, since nothing frozen may be written again.
            written.mkdir(parents=True)
        match args.action, args.part:
            case "record", "plugin":
                plugin.record(desk, written)
                record_schemas(desk, release / "written/schemas")
            case "check", "plugin":
                plugin.check(desk, written)
            case "record", cloud:
                BEDS[cloud](desk, stack).record(written)
            case "check", cloud:
                BEDS[cloud](desk, stack).check(written)


def record_schemas(desk: Desk, written: Path) -> None:
    written.mkdir()
    for name in SCHEMAS:
        (written / f"{name}.json").write_text(desk.run(f"schema {name}"))


if __name__ == "__main__":
    main()
