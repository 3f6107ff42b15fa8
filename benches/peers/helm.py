"""teardown beside `helm uninstall --wait`, on a real control plane."""

import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from .measure import CACHE, ROOT, TEARDOWN, header, row, run
from .servers import ControlPlane, control_plane

HELM = CACHE / "helm/bin/helm"
RELEASE, ROUNDS = "web", 5
# Each ends with the flag that takes the namespace.
TOOLS: dict[str, tuple[str | Path, ...]] = {
    "helm uninstall --wait": (HELM, "uninstall", RELEASE, "--wait", "--namespace"),
    "teardown": (TEARDOWN, "destroy", "--yes", "--helm-release", RELEASE, "--in-namespace"),
}


def objects(plane: ControlPlane, namespace: str, kinds: str) -> set[str]:
    lines = plane.kubectl("get", kinds, "--namespace", namespace, "--output=name").splitlines()
    return {line for line in lines if not line.startswith("Warning:")}


def await_objects(plane: ControlPlane, namespace: str, kinds: str, count: int) -> None:
    deadline = time.monotonic() + 60
    while len(objects(plane, namespace, kinds)) < count:
        if time.monotonic() > deadline:
            sys.exit(f"{namespace} never had {count} {kinds}")
        time.sleep(0.2)


def once(plane: ControlPlane, tool: str, namespace: str, kinds: str) -> tuple[float, set[str]]:
    """The time that the tool takes, and what it leaves."""
    plane.kubectl("create", "namespace", namespace)
    await_objects(plane, namespace, "serviceaccounts,configmaps", 2)
    before = objects(plane, namespace, kinds)
    run(HELM, "install", RELEASE, ROOT / "testbed/k8s/chart", "--namespace", namespace, env=plane.env)
    # Both tools must meet all that the controllers make: two pods and a claim.
    await_objects(plane, namespace, "pods,persistentvolumeclaims", 3)
    seconds = run(*TOOLS[tool], namespace, env=plane.env).seconds
    left = objects(plane, namespace, kinds) - before
    if records := [it for it in left if it.startswith("secret/sh.helm.release.")]:
        sys.exit(f"{tool} left the release's records: {records}")
    # Otherwise only the first run would show the chart's CRD as left.
    plane.kubectl("delete", "--ignore-not-found", "--filename", ROOT / "testbed/k8s/chart/crds")
    return seconds, left


def compare() -> None:
    seconds: dict[str, list[float]] = {tool: [] for tool in TOOLS}
    left: dict[str, Counter[str]] = {tool: Counter() for tool in TOOLS}
    with tempfile.TemporaryDirectory() as directory, control_plane(Path(directory)) as plane:
        inner = plane.kubectl("api-resources", "--namespaced", "--verbs=list,delete", "--output=name").split()
        kinds = ",".join([*(it for it in inner if not it.startswith("events")), "clusterroles", "crds"])
        order = list(TOOLS)
        for number in range(ROUNDS):
            for place, tool in enumerate(order):
                took, names = once(plane, tool, f"round-{number}-{place}", kinds)
                seconds[tool].append(took)
                left[tool].update(names)
            order.reverse()
    print(f"Helm {run(HELM, 'version', '--short').output.strip()}\n")
    header("Tool", f"Median of {ROUNDS}", "Range", "Left")
    for tool, times in seconds.items():
        notes = (name if runs == ROUNDS else f"{name} ({runs} of {ROUNDS})" for name, runs in left[tool].items())
        spread = f"{min(times):.2f} to {max(times):.2f} s"
        row(tool, f"{statistics.median(times):.2f} s", spread, ", ".join(sorted(notes)) or "nothing")
