"""Where the programs are, and what one run of a program costs."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ["TEARDOWN_CACHE"])
PEERS = CACHE / "peers"
SCALE = Path(os.environ["CARGO_TARGET_DIR"]) / "release/scale"
TEARDOWN = Path(os.environ["TEARDOWN"])
# Dummy keys, and nothing of the user's own cloud set-up.
BARE = {
    "PATH": "/usr/bin:/bin",
    "CHECKPOINT_DISABLE": "1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
}


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


def run(*command: str | Path, cwd: Path = ROOT / "testbed", env: Mapping[str, str] = {}) -> Cost:
    """Runs to a successful end, in the bare environment and `env`."""
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile("w+") as output:
        # Linux starts a child's peak memory at its parent's, so the parent must be smaller than Python.
        peak = Path(home) / "peak"
        watched = (PEERS / "bin/time", "--format=%M", f"--output={peak}", *command)
        started = time.monotonic()
        child = subprocess.Popen(watched, cwd=cwd, env={**BARE, **env, "HOME": home}, stdout=output, stderr=output)
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.monotonic() - started, os.waitstatus_to_exitcode(status)
        output.seek(0)
        text = output.read()
        if child.returncode:
            sys.exit(f"{command} ended with {child.returncode}:\n{text[-2000:]}")
        return Cost(seconds, usage.ru_utime + usage.ru_stime, int(peak.read_text()) * 1024 / 1e6, text)


def python(*args: str | Path) -> str:
    """Runs a script or module of the test bed, or of this package."""
    return run(sys.executable, "-B", *args, env={"PYTHONPATH": str(ROOT / "benches")}).output


def tofu(directory: Path, *args: str) -> Cost:
    return run(PEERS / "bin/tofu", *args, "-no-color", cwd=directory)


def header(*names: str) -> None:
    row(*names)
    print("|---" * len(names) + "|")


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
