"""Stored resources, who uses them, and the members that Compute works out on reading."""

import base64
import hashlib
from typing import Any

from ..clock import timestamp
from ..config import Json
from ..discovery import schemas
from ..errors import ApiError, already_exists, not_found
from ..filters import pluck
from ..world import World
from .kinds import BASE, KINDS, Name

IP_FIELDS = ("IPAddress", "networkInterfaces.networkIP", "networkInterfaces.accessConfigs.natIP")


def find(world: World, name: Name) -> Json:
    if name.path not in world.compute:
        raise not_found(name.path)
    return world.compute[name.path]


def ready(world: World, name: Name) -> Json:
    if name.path in world.deleting:
        raise ApiError(400, "resourceNotReady", f"The resource '{name.path}' is not ready")
    return find(world, name)


def vacant(world: World, name: Name) -> None:
    if name.path in world.compute:
        raise already_exists(name.path)


def put(world: World, name: Name, body: Json) -> Json:
    schema = KINDS[name.collection].schema
    identity = {"kind": f"compute#{schema[0].lower()}{schema[1:]}", "id": world.new_id(), "name": name.name}
    world.compute[name.path] = body | identity | name.place | {"selfLink": name.link, "creationTimestamp": timestamp()}
    return world.compute[name.path]


def discard(world: World, path: str) -> None:
    world.compute.pop(path, None)
    world.members.pop(path, None)
    world.entries.pop(path, None)
    world.deleting.discard(path)


def collection(world: World, wanted: str) -> dict[str, Json]:
    return {path: item for path, item in world.compute.items() if path.split("/")[-2] == wanted}


def resolve(world: World, name: Name, body: Json) -> None:
    """Turn each reference in a new resource into a full URL, refusing those that point nowhere."""

    def walk(value: Any, steps: list[str], held: bool) -> Any:
        if isinstance(value, list):
            return [walk(item, steps, held) for item in value]
        if steps:
            if steps[0] in value:
                value[steps[0]] = walk(value[steps[0]], steps[1:], held)
            return value
        target = Name.of(value, name.project)
        if held:
            ready(world, target)
        return target.link

    kind = KINDS[name.collection]
    for field in kind.holds + kind.mentions:
        walk(body, field.split("."), field in kind.holds)


def is_system_route(item: Json) -> bool:
    return item["kind"] == "compute#route" and str(item["name"]).startswith(("default-route-", "peering-route-"))


def users(world: World, name: Name) -> list[str]:
    """The resources, in any project, whose fields hold this one."""
    link, address = name.link, world.compute[name.path].get("address")
    found = []
    for path, item in world.compute.items():
        holds = any(link in pluck(item, field) for field in KINDS[path.split("/")[-2]].holds)
        if address and path.startswith(f"projects/{name.project}/"):
            holds = holds or any(address in pluck(item, field) for field in IP_FIELDS)
        if holds and not is_system_route(item):
            found.append(path)
    return sorted(found)


def label_fingerprint(item: Json) -> str:
    digest = hashlib.sha256(repr(sorted(item.get("labels", {}).items())).encode()).digest()
    return base64.urlsafe_b64encode(digest[:8]).decode()


def view(world: World, path: str) -> Json:
    name, item = Name.of(path), dict(world.compute[path])
    if "labelFingerprint" in schemas("compute")[KINDS[name.collection].schema]["properties"]:
        item["labelFingerprint"] = label_fingerprint(item)
    if name.collection in ("disks", "addresses") and (using := users(world, name)):
        item["users"] = [BASE + user for user in using]
        if name.collection == "addresses":
            item["status"] = "IN_USE"
    elif name.collection == "instanceGroups":
        item["size"] = len(world.members[path])
    elif name.collection == "networkEndpointGroups":
        item["size"] = len(world.entries[path])
    elif name.collection == "networks":
        subnets = [BASE + key for key, it in collection(world, "subnetworks").items() if it["network"] == name.link]
        item |= {"subnetworks": subnets} if subnets else {}
    if path in world.deleting and name.collection in ("instances", "disks", "images"):
        item["status"] = "STOPPING" if name.collection == "instances" else "DELETING"
    return item
