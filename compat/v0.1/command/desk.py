"""Runs the command that TEARDOWN names, in a copy of site/ and with nothing of the caller's environment."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
WRITTEN = HERE.parent / "written"
TEARDOWN = str(Path(os.environ["TEARDOWN"]).resolve())
# Only keeps a broken command from hanging the checks.
PATIENCE = 300

PLAN = "plan --config teardown.toml"
DESTROY = "destroy --config teardown.toml --yes"
# What the config spares of the world.
SPARED = {"blue", "db-1", "disk", "gold", "key", "marked"}


class Desk(unittest.TestCase):
    def setUp(self) -> None:
        self.dir = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.copy(HERE / "site", ".")
        (self.dir / "bin").mkdir()
        (self.dir / "bin/python3").symlink_to(Path(sys.executable).resolve())
        self.env = {
            "PATH": f"{self.dir}/bin:/usr/bin:/bin",
            "HOME": str(self.dir),
            "TMPDIR": str(self.dir),
            "XDG_STATE_HOME": str(self.dir / "state"),
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def tearDown(self) -> None:
        self.assertEqual(self.lines("faults"), [], "the plugin got requests that it cannot serve")

    def copy(self, source: Path, target: str) -> None:
        """The copies get today's date, since old journals expire."""
        shutil.copytree(source, self.dir / target, copy_function=shutil.copyfile, dirs_exist_ok=True)

    def write(self, name: str, text: str) -> None:
        (self.dir / name).parent.mkdir(parents=True, exist_ok=True)
        (self.dir / name).write_text(text)

    def replace(self, name: str, old: str, new: str) -> None:
        text = (self.dir / name).read_text()
        self.assertIn(old, text)
        self.write(name, text.replace(old, new))

    def lines(self, name: str) -> list[str]:
        return (self.dir / name).read_text().splitlines() if (self.dir / name).exists() else []

    def load(self, name: str) -> Any:
        return json.loads((self.dir / name).read_text())

    def put(self, name: str, /, **fields: Any) -> None:
        """Adds a resource to the plugin's world, or replaces one."""
        self.write(f"world/{name}.json", json.dumps({"kind": "thing", "id": name, **fields}))

    def stock(self, *names: str) -> None:
        """Replaces the world with plain resources of ours, and the config with one that has only the plugin."""
        shutil.rmtree(self.dir / "world")
        for name in names:
            self.put(name, tags={"team": "red"})
        plugin = 'name = "store"\nrun = ["python3", "-IS", "plugin.py"]\ntags = { team = "red" }'
        self.write("teardown.toml", f'name = "red"\n[[plugin]]\n{plugin}\n')

    def left(self) -> set[str]:
        return {path.stem for path in (self.dir / "world").iterdir()}

    def trouble(self, troubles: dict[str, str]) -> None:
        self.env["TROUBLE"] = json.dumps(troubles)

    def start(self, line: str, stdin: int = subprocess.DEVNULL, stderr: int = subprocess.PIPE) -> subprocess.Popen[str]:
        command = [TEARDOWN, *line.split()]
        process = subprocess.Popen(
            command, cwd=self.dir, env=self.env, stdin=stdin, stdout=subprocess.PIPE, stderr=stderr, text=True
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def finish(self, process: subprocess.Popen[str], code: int) -> str:
        """Checks the exit code, and returns stdout."""
        stdout, self.stderr = process.communicate(timeout=PATIENCE)
        self.assertEqual(process.returncode, code, f"{process.args!r}\n{self.stderr}\n{stdout}")
        return stdout

    def exits(self, code: int, line: str) -> str:
        return self.finish(self.start(line), code)

    def wait_for(self, name: str, process: subprocess.Popen[str]) -> None:
        end = time.monotonic() + PATIENCE
        while not (self.dir / name).exists():
            self.assertIsNone(process.poll(), f"it ended before {name} appeared")
            self.assertLess(time.monotonic(), end)
            time.sleep(0.01)

    def runs(self, flags: str = "") -> Any:
        return json.loads(self.exits(0, f"status --output json {flags}"))["runs"]
