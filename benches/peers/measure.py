"""Where the programs are, and what one run of a program costs."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PEERS = Path(os.environ["TEARDOWN_CACHE"]) / "peers"
SCALE = Path(os.environ["CARGO_TARGET_DIR"]) / "release/scale"
TEARDOWN = Path(os.environ["TEARDOWN"])


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


def run(*command: str | Path, cwd: Path = ROOT / "testbed") -> Cost:
    """Runs to a successful end, with dummy keys and nothing of the user's own cloud set-up."""
    env = {"PATH": "/usr/bin:/bin", "CHECKPOINT_DISABLE": "1", "AWS_EC2_METADATA_DISABLED": "true"}
    env |= {"AWS_ACCESS_KEY_ID": "testing", "AWS_SECRET_ACCESS_KEY": "testing"}
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile("w+") as output:
        started = time.monotonic()
        child = subprocess.Popen(command, cwd=cwd, env=env | {"HOME": home}, stdout=output, stderr=subprocess.STDOUT)
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.monotonic() - started, os.waitstatus_to_exitcode(status)
        output.seek(0)
        text = output.read()
    if child.returncode:
        sys.exit(f"{command} ended with {child.returncode}:\n{text[-2000:]}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, text)


def tofu(directory: Path, *args: str) -> Cost:
    return run(PEERS / "bin/tofu", *args, "-no-color", cwd=directory)


def header(*names: str) -> None:
    row(*names)
    print("|---" * len(names) + "|")


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
