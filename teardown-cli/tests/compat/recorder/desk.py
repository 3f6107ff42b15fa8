"""A directory in which the command runs, with nothing of the caller's environment."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

# A saved plan holds absolute paths. This one means "the working directory" on any Linux machine.
CWD = "/proc/self/cwd"
# Only keeps a broken command from hanging a test.
PATIENCE = 300


class Desk:
    def __init__(self, directory: Path, teardown: Path, release: Path) -> None:
        self.dir = directory
        self.teardown = teardown
        self.release = release
        self.env = {
            "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
            "HOME": str(directory),
            "TMPDIR": str(directory),
            "XDG_STATE_HOME": str(directory / "state"),
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def run(self, line: str, code: int = 0) -> str:
        """Checks the exit code, and returns stdout."""
        command = [str(self.teardown), *line.split()]
        ended = subprocess.run(command, cwd=self.dir, env=self.env, capture_output=True, text=True, timeout=PATIENCE)
        assert ended.returncode == code, f"{line}: exit {ended.returncode}\n{ended.stderr}{ended.stdout}"
        return ended.stdout

    def kill_when(self, line: str, is_time: Callable[[], bool]) -> None:
        command = [str(self.teardown), *line.split()]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(command, cwd=self.dir, env=self.env, stdout=quiet, stderr=quiet) as process:
            try:
                wait_until(lambda: process.poll() is not None or is_time())
                assert process.poll() is None, f"{line}: it ended too soon"
            finally:
                process.kill()

    def latest_run(self) -> Any:
        return json.loads(self.run("status --output json"))["runs"][0]


def wait_until(is_done: Callable[[], bool]) -> None:
    end = time.monotonic() + PATIENCE
    while not is_done():
        assert time.monotonic() < end, "gave up waiting"
        time.sleep(0.05)


def copy(source: Path, target: Path) -> None:
    """The copies get today's date, since old journals expire."""
    shutil.copytree(source, target, copy_function=shutil.copyfile, dirs_exist_ok=True)


def documents(path: Path) -> list[Any]:
    text = path.read_text()
    return [json.loads(part) for part in (text.splitlines() if path.suffix == ".jsonl" else [text])]


def fields(value: Any, path: str = "") -> Iterator[str]:
    """The path of each field in a document, and the type of what it holds."""
    if isinstance(value, dict):
        for name, inner in value.items():
            # Its keys are the names of API calls, which are no part of the format.
            yield from fields(None if name == "calls" else inner, f"{path}.{name}")
    elif isinstance(value, list):
        yield f"{path}: list"
        for inner in value:
            yield from fields(inner, f"{path}[]")
    else:
        yield f"{path}: {type(value).__name__}"


def assert_no_field_is_lost(then: Path, now: Path, pattern: str) -> None:
    def fields_in(directory: Path) -> set[str]:
        return {field for path in directory.glob(pattern) for document in documents(path) for field in fields(document)}

    released = fields_in(then)
    assert released, f"{then} has no {pattern}"
    lost = sorted(released - fields_in(now))
    assert not lost, f"{pattern} no longer has {lost}"
