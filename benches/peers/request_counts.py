"""How many requests teardown makes on a control plane with many CRDs, by the count in its report."""

import json
import sys
import tempfile
from pathlib import Path

from .measure import TEARDOWN, header, row, run
from .servers import ControlPlane, control_plane

DEFINITIONS, DOOMED = 318, 60


def definition(number: int) -> dict[str, object]:
    group = f"group{number // 10}.test"
    schema = {"openAPIV3Schema": {"type": "object"}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"kind{number}s.{group}", "labels": {"set": "doomed" if number < DOOMED else "other"}},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": f"Kind{number}", "plural": f"kind{number}s"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


def discoveries(plane: ControlPlane) -> int:
    """The API server's own count of requests for `/api` and `/apis`."""
    lines = plane.kubectl("get", "--raw", "/metrics").splitlines()
    counters = (line for line in lines if line.startswith("apiserver_request_total{"))
    paths = ('subresource="api"', 'subresource="apis"')
    count = sum(int(line.split()[-1]) for line in counters if any(path in line for path in paths))
    return count or sys.exit("the API server's metrics show no request for discovery")


def destroy(plane: ControlPlane, report: Path, *flags: str) -> tuple[int, int]:
    """All requests, and those for discovery."""
    before = discoveries(plane)
    run(TEARDOWN, "destroy", "--yes", "--report", report, *flags, env=plane.env)
    calls = sum(count for it in json.loads(report.read_text())["searched"] for count in it["calls"].values())
    return calls, discoveries(plane) - before


def measure() -> None:
    with tempfile.TemporaryDirectory() as name, control_plane(Path(name) / "k8s") as plane:
        manifest, report = Path(name) / "definitions.json", Path(name) / "report.json"
        items = [definition(number) for number in range(DEFINITIONS)]
        manifest.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
        plane.kubectl("create", "--filename", manifest)
        plane.kubectl("wait", "--for=condition=Established", "--timeout=300s", "crds", "--all")
        plane.kubectl("create", "configmap", "one")
        kinds = len(plane.kubectl("api-resources", "--namespaced", "--verbs=list", "--output=name").split())
        one = destroy(plane, report, "--resource", "configmap/one", "--in-namespace", "default")
        many = destroy(plane, report, "--selector", "set=doomed")
        left = plane.kubectl("get", "crds,configmaps", "--output=name").split()
        if "configmap/one" in left or sum(it.endswith(".test") for it in left) != DEFINITIONS - DOOMED:
            sys.exit(f"the wrong objects are left: {left}")
    header("Job", "Requests", "Of those, for discovery")
    row(f"Delete one ConfigMap, among {kinds} namespaced kinds", *one)
    row(f"Delete {DOOMED} of {DEFINITIONS} CRDs", *many)
