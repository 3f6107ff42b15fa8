"""Runs the chosen parts, each of which prints a table."""

import argparse

from . import application, aws, helm, kubernetes, request_counts, simulated, tenfold

PARTS = {
    "growth": simulated.growth,
    "polled": simulated.polled,
    "engine": simulated.engine,
    "schedule": simulated.schedule,
    "aws": aws.compare,
    "application": application.measure,
    "kubernetes": kubernetes.compare,
    "helm": helm.compare,
    "requests": request_counts.measure,
    "tenfold": tenfold.measure,
}

parser = argparse.ArgumentParser(prog="benches/compare", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
chosen = parser.parse_args().parts or list(PARTS)
if unknown := set(chosen) - set(PARTS):
    parser.error(f"{min(unknown)} is not one of {', '.join(PARTS)}")
for part in chosen:
    print(f"\n## {part}\n", flush=True)
    PARTS[part]()
