"""Starts and stops the test bed's servers."""

import json
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .measure import BARE, CACHE, ROOT, run


@dataclass
class Server:
    url: str
    # Where its control API answers plain HTTP.
    plain_url: str

    def control(self, path: str, body: dict[str, float] | None = None) -> dict[str, Any]:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        data = None if body is None else json.dumps(body).encode()
        with opener.open(f"{self.plain_url}/_strict/{path}", data) as reply:
            return dict(json.load(reply))

    def totals(self) -> dict[str, int]:
        return dict(self.control("stats")["totals"])


@contextmanager
def strict(name: str, *flags: str | Path) -> Iterator[Server]:
    """`strict_NAME` on a free port, with no latency and no deletion times."""
    command = (sys.executable, "-B", "-m", f"strict_{name}", "--port", "0", "--time-scale", "0", *flags)
    with subprocess.Popen(command, cwd=ROOT / "testbed", env=BARE, stdout=subprocess.PIPE, text=True) as child:

        def announced() -> str:
            line = child.stdout.readline() if child.stdout else ""
            return line.split()[-1] if line else sys.exit(f"strict_{name} did not start")

        try:
            url = announced()
            yield Server(url, announced() if name == "vsphere" else url.replace("https:", "http:"))
        finally:
            child.kill()


@dataclass
class ControlPlane:
    env: dict[str, str]

    def kubectl(self, *args: str | Path) -> str:
        return run(CACHE / "k8s/bin/kubectl", *args, env=self.env).output


@contextmanager
def control_plane(directory: Path) -> Iterator[ControlPlane]:
    run("k8s/k8s-up.sh", directory, env={"TEARDOWN_CACHE": str(CACHE)})
    try:
        yield ControlPlane({"KUBECONFIG": str(directory / "kubeconfig"), "KUBECACHEDIR": str(directory / "cache")})
    finally:
        run("k8s/k8s-down.sh", directory)
