"""All that exists, and what refers to what."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .clock import Clock, timestamp
from .config import Config, Json
from .errors import ApiError
from .ids import Path, within
from .kinds import KINDS, SUBNETS, Kind


def guid() -> str:
    return str(uuid.uuid4())


@dataclass
class Operation:
    id: str = field(default_factory=guid)
    started: str = field(default_factory=timestamp)
    done: bool = False
    error: ApiError | None = None
    # The query that its URLs must come back with.
    signature: str = ""


@dataclass(eq=False)
class Resource:
    path: Path
    spec: Kind
    # As it was written, with what the service adds once. Reverse lists are worked out on each read.
    body: Json
    listed_from: float = 0
    created: str = field(default_factory=timestamp)
    etag: str = field(default_factory=guid)
    state: str = "Succeeded"
    operation: Operation | None = None

    def __post_init__(self) -> None:
        self.id, self.key, self.kind = self.path.text, self.path.key, self.path.kind

    @property
    def properties(self) -> Json:
        found: Json = self.body.setdefault("properties", {})
        return found


class Use(NamedTuple):
    user: Resource
    # The part of the user that refers, such as an IP configuration, or else the user itself.
    part: str
    # What it refers to: a resource or a part of one.
    target: str


def references(value: Any, part: str) -> Iterator[tuple[str, str]]:
    """Each ARM id in `value`, after the id of the innermost part that has it."""
    if isinstance(value, str) and value.lower().startswith("/subscriptions/"):
        yield part, value
    elif isinstance(value, list):
        for item in value:
            yield from references(item, part)
    elif isinstance(value, dict):
        if "name" in value and within(str(value.get("id")), part):
            part = value["id"]
        for item in value.values():
            yield from references(item, part)


def top(key: str) -> str:
    return "/".join(key.lower().split("/")[:9])


class World:
    def __init__(self, config: Config) -> None:
        self.config, self.clock = config, Clock(config)
        self.kinds = dict(KINDS)
        self.resources: dict[str, Resource] = {}
        # What the generic lists still show, and when it went.
        self.ghosts: dict[str, tuple[float, Resource]] = {}
        self.operations: dict[str, Operation] = {}
        self.directory: dict[str, dict[str, Json]] = {"applications": {}, "servicePrincipals": {}}
        self.rights: list[Json] | None = None
        self.certificate = ""
        self.addresses = 0
        self.index: dict[str, list[Use]] | None = None

    def get(self, id_: str) -> Resource | None:
        return self.resources.get(id_.lower())

    def of(self, kind: str) -> list[Resource]:
        return [it for it in self.resources.values() if it.kind == kind]

    def below(self, id_: str) -> list[Resource]:
        prefix = f"{id_.lower()}/"
        return [it for key, it in self.resources.items() if key.startswith(prefix)]

    def versioned(self, resource: Resource) -> Resource:
        """Whose etag a resource shows: subnets share their network's."""
        return self.resources.get(resource.path.parent.lower(), resource) if resource.kind == SUBNETS else resource

    def store(self, resource: Resource) -> None:
        self.resources[resource.key] = resource
        self.ghosts.pop(resource.key, None)
        self.versioned(resource).etag, self.index = guid(), None

    def remove(self, resource: Resource) -> None:
        """With all below it, which includes the role assignments that have it as their scope."""
        if self.get(resource.key) is not resource:
            return
        self.versioned(resource).etag, self.index = guid(), None
        for gone in (resource, *self.below(resource.key)):
            del self.resources[gone.key]
            if gone.spec.tracked:
                self.ghosts[gone.key] = (self.clock.now(), gone)

    def uses(self, target: Resource) -> list[Use]:
        """Who else refers to the target or to a part of it."""
        if self.index is None:
            self.index = {}
            for user in self.resources.values():
                for part, id_ in references(user.properties, user.id):
                    if top(id_) != top(user.key):
                        self.index.setdefault(top(id_), []).append(Use(user, part, id_))
        return [use for use in self.index.get(top(target.key), []) if within(use.target, target.key)]

    def operation(self) -> Operation:
        operation = Operation()
        self.operations[operation.id] = operation
        return operation
