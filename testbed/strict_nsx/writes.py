"""Creating and replacing objects, and the Manager mirrors of Policy ones."""

import time
import uuid
from dataclasses import replace

from . import addresses
from .auth import may_change
from .call import ApiError, Call, Json
from .kinds import KINDS, Place
from .world import MIRROR_USER, Item, World, references

# What a mirror repeats, by its Manager name.
MIRRORED = {name: name for name in ("display_name", "action", "translated_network", "ip_address", "cidr")}
MIRRORED["match_source_network"] = "source_network"


def stamped(place: Place, body: Json, user: str) -> Json:
    body = {"display_name": place.id, "resource_type": place.kind.resource_type, **body, "id": place.id}
    body |= {"_create_user": user, "_create_time": int(time.time() * 1000), "_revision": 0}
    return body | {"_system_owned": user == "system" and not place.kind.name.endswith("ports")}


def named(world: World, body: Json) -> set[str]:
    names = set(references(body))
    for name in names:
        if name not in world.by_handle:
            raise ApiError(400, 500012 if name.startswith("/") else 600, f"The reference [{name}] is invalid.")
        if world.by_handle[name].marked is not None:
            raise pending(name)
    return names


def pending(path: str) -> ApiError:
    return ApiError(400, 500045, f"The object with path=[{path}] is marked for deletion.")


def create(world: World, call: Call, place: Place) -> Item:
    body = call.json()
    if place.parent and world.get(place.parent).marked is not None:
        raise pending(place.parent)
    place = replace(place, id=place.id or str(uuid.uuid4()))
    item = Item(place, stamped(place, body, call.user), named(world, body))
    body = item.body
    # A private key is never given back.
    body.pop("private_key", None)
    match place.kind.name:
        case "pools/ip-subnets":
            body["cidr"] = addresses.cut(world, world.by_handle[body["block_id"]], body["size"])
        case "infra/ip-pools/ip-subnets" if "ip_block_path" in body:
            item.realized = addresses.cut(world, world.get(body["ip_block_path"]), body["size"])
        case "infra/ip-pools/ip-allocations":
            item.realized = addresses.allocate(world, world.get(place.parent), body.get("allocation_ip"))
        case "logical-routers/nat/rules":
            body["logical_router_id"] = world.get(place.parent).handle
        case "firewall/sections/rules":
            body["section_id"] = world.get(place.parent).handle
    if place.kind.policy:
        parent = place.collection.rpartition("/")[0]
        body |= {"path": place.key, "parent_path": parent, "relative_path": place.id, "unique_id": str(uuid.uuid4())}
        reflect(world, item)
    return world.add(item)


def update(world: World, call: Call, item: Item) -> Item:
    body = call.json()
    may_change(call, item.body)
    if item.marked is not None:
        raise pending(item.key)
    if body.get("_revision") != item.body["_revision"]:
        raise ApiError(412, 604, f"Object {item.handle} was changed by somebody else.")
    item.names = named(world, body)
    fixed = ("id", "resource_type", "path", "parent_path", "relative_path", "unique_id")
    kept = {key: value for key, value in item.body.items() if key in fixed or key.startswith("_")}
    item.body = {"display_name": item.place.id} | body | kept | {"_revision": body["_revision"] + 1}
    reflect(world, item)
    return item


def reflect(world: World, item: Item) -> None:
    if not item.place.kind.mirror:
        return
    kind, source = KINDS[item.place.kind.mirror], item.body
    body = {name: source[field] for name, field in MIRRORED.items() if field in source}
    body["tags"] = [*source.get("tags", []), {"scope": "policyPath", "tag": item.key}]
    above = world.items[item.place.parent].mirror if item.place.parent else None
    place = Place(kind, "", kind.name, source["unique_id"])
    if kind.name == "logical-routers":
        body["router_type"] = source["resource_type"].upper()
    elif above and kind.name == "logical-ports":
        body["logical_switch_id"] = above.handle
    elif above and kind.name == "logical-routers/nat/rules":
        body["logical_router_id"] = above.handle
        place = Place(kind, above.key, f"{above.key}/nat/rules", place.id)
    if attachment := source.get("attachment"):
        context = {"resource_type": "VifAttachmentContext", "vif_type": attachment.get("type", "PARENT")}
        body["attachment"] = {"attachment_type": "VIF", "id": attachment["id"], "context": context}
    item.mirror = world.add(Item(place, stamped(place, body, MIRROR_USER), set(references(body))))
