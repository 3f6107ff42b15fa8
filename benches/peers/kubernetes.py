"""teardown beside kubectl, on a real control plane."""

import statistics
import subprocess
from collections import defaultdict

from .measure import ROOT, TEARDOWN, header, row

CASES = {"secrets": "1,000 labelled Secrets", "namespace": "A namespace of 2,000 objects"}


def compare() -> None:
    lines = subprocess.check_output([ROOT / "testbed/k8s/compare.sh", TEARDOWN], text=True).splitlines()
    seconds: dict[tuple[str, str], list[float]] = defaultdict(list)
    for case, tool, took, *_ in map(str.split, lines):
        seconds[case, tool].append(float(took))
    header("Case", "kubectl", "teardown", "Ratio")
    for case, name in CASES.items():
        theirs, ours = (statistics.median(seconds[case, tool]) for tool in ("kubectl", "teardown"))
        row(name, f"{theirs:.1f} s", f"{ours:.1f} s", f"{ours / theirs:.3f}×")
