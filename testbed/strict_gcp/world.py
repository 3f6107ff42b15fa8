"""Everything that exists, in every project. A project exists as soon as it is named."""

import itertools
import threading
import zlib
from collections import defaultdict
from dataclasses import dataclass, field

from .clock import Clock
from .config import Config, Json

REGIONS = {"us-east1": "bcd", "us-central1": "abc", "europe-west1": "bcd"}
ZONES = [f"{region}-{letter}" for region, letters in REGIONS.items() for letter in letters]


def project_number(project: str) -> str:
    return str(10**11 + zlib.crc32(project.encode()))


@dataclass
class Zone:
    resource: Json
    records: dict[tuple[str, str], Json] = field(default_factory=dict)
    changes: dict[str, Json] = field(default_factory=dict)
    operations: dict[str, Json] = field(default_factory=dict)


@dataclass
class Bucket:
    project: str
    resource: Json
    versions: list[Json] = field(default_factory=list)


class World:
    def __init__(self, config: Config, lock: threading.Condition) -> None:
        self.config, self.lock, self.clock = config, lock, Clock(config)
        self.serials = itertools.count(1)
        # Keys are relative resource names, such as projects/p/global/networks/n.
        self.compute: dict[str, Json] = {}
        self.deleting: set[str] = set()
        self.members: dict[str, list[str]] = defaultdict(list)
        self.operations: dict[str, Json] = {}
        self.requests: dict[tuple[str, str, str], Json] = {}
        self.zones: dict[str, Zone] = {}
        self.accounts: dict[str, Json] = {}
        self.policies: dict[str, Json] = {}
        self.buckets: dict[str, Bucket] = {}
        self.filestores: dict[str, Json] = {}
        self.snapshots: dict[str, Json] = {}
        # The managed services' resources, by service and name, and the APIs that are on, by project and service.
        self.managed: dict[tuple[str, str], Json] = {}
        self.enabled: set[tuple[str, str]] = set()
        # What Cloud Asset Inventory has indexed, by project and name. It never hears of a delete.
        self.assets: dict[tuple[str, str], Json] = {}
        # A network once for each deleted Cloud SQL instance that still holds its private connection.
        self.producer_holds: list[str] = []
        # Per-instance configs and endpoints, by their manager or group.
        self.entries: dict[str, list[Json]] = defaultdict(list)
        # The caller's permissions in each project, as globs. A project that is not named allows all.
        self.rights: dict[str, list[str]] = {}

    def new_id(self) -> str:
        """Above 2^53, so that a client which reads ids as floats is found out."""
        return str(7 * 10**18 + next(self.serials))
