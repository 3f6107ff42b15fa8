"""The table of scenarios."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from typing import TypeVar

from ..client import Json
from ..cluster import Cluster

# A scenario returns the ids that it made. One that keeps running yields a line at its start and for each act.
Scenario = Callable[[Cluster, Namespace], Json | Iterator[Json]]
S = TypeVar("S", bound=Scenario)

SCENARIOS: dict[str, tuple[Scenario, dict[str, Json]]] = {}


def scenario(**options: Json) -> Callable[[S], S]:
    """Register a function under its own name, with the argparse settings of its options."""

    def register(build: S) -> S:
        SCENARIOS[build.__name__.replace("_", "-")] = (build, options)
        return build

    return register
