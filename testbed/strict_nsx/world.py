"""The objects, and who holds whom."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from .call import ApiError, Json
from .kinds import Place
from .settings import Settings

MARKED_SECONDS = 5
MIRROR_USER = "nsx_policy"
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# Fields whose values may look like references, and are not.
INERT = {"id", "tags", "display_name", "description", "path", "parent_path", "relative_path", "unique_id"}
INERT |= {"transport_zone_id", "edge_cluster_id", "external_id", "membership_criteria", "context"}


@dataclass
class Config(Settings):
    nsx9: bool = False
    rate: int = 100
    concurrency: int = 40
    global_concurrency: int = 199
    stale: float = 60
    lag: float = 0
    stuck: list[str] = field(default_factory=list)
    marked_holds: bool = True
    release_delay: float = 0


@dataclass(eq=False)
class Item:
    place: Place
    body: Json
    # The Manager ids and Policy paths that its body names.
    names: set[str] = field(default_factory=set)
    made: float = field(default_factory=time.monotonic)
    marked: float | None = None
    mirror: "Item | None" = None
    # What a Policy allocation or subnet was given.
    realized: str = ""

    @property
    def key(self) -> str:
        return self.place.key

    @property
    def handle(self) -> str:
        """What other objects name it by."""
        return self.key if self.place.kind.policy else self.place.id

    @property
    def is_mirror(self) -> bool:
        return bool(self.body["_create_user"] == MIRROR_USER)


@dataclass
class Addresses:
    """One pool's. A Policy pool shares them with its mirror."""

    taken: list[str] = field(default_factory=list)
    freed: list[str] = field(default_factory=list)
    # Released, and listed until that time.
    leaving: dict[str, float] = field(default_factory=dict)


def references(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from references([it for key, it in value.items() if key not in INERT])
    elif isinstance(value, list):
        for it in value:
            yield from references(it)
    elif isinstance(value, str) and (value.startswith("/infra/") or UUID.fullmatch(value)):
        yield value


def missing(key: str) -> ApiError:
    if key.startswith("/"):
        return ApiError(404, 500090, f"Policy object path=[{key}] does not exist.")
    return ApiError(404, 202, f"The requested object : {key} could not be found.")


class World:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.items: dict[str, Item] = {}
        self.by_handle: dict[str, Item] = {}
        self.addresses: dict[str, Addresses] = {}
        # Each VM's port, which may have been deleted under it.
        self.vms: dict[str, Item] = {}
        self.marked: list[Item] = []
        # For the search index: when each object went.
        self.gone: list[tuple[float, Item]] = []

    def get(self, key: str) -> Item:
        if key not in self.items:
            raise missing(key)
        return self.items[key]

    def add(self, item: Item) -> Item:
        self.items[item.key] = self.by_handle[item.handle] = item
        return item

    def of(self, kind: str) -> list[Item]:
        return [item for item in self.items.values() if item.place.kind.name == kind]

    def children(self, parent: Item) -> list[Item]:
        return [item for item in self.items.values() if item.place.parent == parent.key]

    def contents(self, item: Item) -> list[Item]:
        """The item, and all that goes with it."""
        return [
            item,
            *(it for child in self.children(item) if child.place.kind.contained for it in self.contents(child)),
        ]

    def holders(self, item: Item) -> list[Item]:
        going = self.contents(item)
        handles = {it.handle for it in going}
        found = [it for it in self.items.values() if it.place.parent == item.key or it.names & handles]
        return [it for it in found if it not in going and (it.marked is None or self.config.marked_holds)]

    def vm_on(self, port: Item) -> str | None:
        return next((cid for cid, it in self.vms.items() if port in (it, it.mirror)), None)

    def pool(self, item: Item) -> Addresses:
        return self.addresses.setdefault((item.mirror or item).key, Addresses())

    def mark(self, item: Item) -> None:
        for it in self.contents(item):
            if it.marked is None:
                it.marked = time.monotonic()
                self.marked.append(it)

    def remove(self, item: Item) -> None:
        if self.items.get(item.key) is not item:
            return
        if item.place.kind.name == "infra/ip-pools/ip-allocations":
            pool = self.pool(self.items[item.place.parent])
            if item.realized in pool.taken:
                pool.taken.remove(item.realized)
                pool.freed.append(item.realized)
        for it in self.children(item) + ([item.mirror] if item.mirror else []):
            self.remove(it)
        del self.items[item.key], self.by_handle[item.handle]
        self.gone.append((time.monotonic(), item))

    def settle(self) -> None:
        now, config = time.monotonic(), self.config
        for item in list(self.marked):
            due = (item.marked or 0) + MARKED_SECONDS * config.time_scale <= now
            if due and not any(part in item.key for part in config.stuck):
                self.marked.remove(item)
                self.remove(item)
        for pool in self.addresses.values():
            for address in [address for address, until in pool.leaving.items() if until <= now]:
                del pool.leaving[address]
                pool.freed.append(address)
