"""Objects as replies show them, and pages of them."""

from . import addresses
from .auth import protection
from .call import ApiError, Call, Json
from .kinds import Place
from .world import Item, World


def attachment(world: World, item: Item) -> Json | None:
    """A switch's port shows the router port that names it."""
    if item.place.kind.name != "logical-ports":
        return None
    for port in world.of("logical-router-ports"):
        if item.handle in port.names:
            return {"attachment_type": "LOGICALROUTER", "id": port.handle}
    return item.body.get("attachment")


def view(world: World, call: Call, item: Item) -> Json:
    body = item.body | {"_protection": protection(item.body, call.user)}
    if item.place.kind.policy:
        body["marked_for_delete"] = item.marked is not None
    if attached := attachment(world, item):
        body["attachment"] = attached
    match body["resource_type"]:
        case "LogicalRouterLinkPortOnTIER0":
            # A bare id at this end, and a reference at the other.
            for end in world.holders(item):
                body["linked_logical_router_port_id"] = end.handle
        case "FirewallSection":
            body["rule_count"] = len(world.children(item))
        case "IpAddressAllocation" if world.config.nsx9:
            body["allocated_ip"] = item.realized
    return body


def page_size(world: World, call: Call) -> int:
    asked = call.query.get("page_size", "1000")
    if not asked.isdecimal() or not 0 < int(asked) <= 1000:
        raise ApiError(400, 255, "page_size must be from 1 to 1000.")
    return min(int(asked), int(world.config.page_size) or 1000) if not call.backstage else int(asked)


def passes(world: World, call: Call, item: Item) -> bool:
    if item.marked is not None and not (call.backstage or call.flag("include_mark_for_delete_objects")):
        return False
    if item.place.kind.name == "switching-profiles" and item.body["_system_owned"]:
        return call.backstage or call.flag("include_system_owned")
    fields = item.body
    if link := fields.get("linked_logical_switch_port_id"):
        port = world.by_handle.get(link["target_id"])
        fields = fields | {"logical_switch_id": port and port.body["logical_switch_id"]}
    return all(fields.get(name) == call.query[name] for name in item.place.kind.filters if name in call.query)


def page(world: World, call: Call, place: Place) -> Json:
    hidden = ["include_mark_for_delete_objects"] if place.kind.policy else []
    hidden += ["include_system_owned"] if place.kind.name == "switching-profiles" else []
    call.only("cursor", "page_size", *hidden, *place.kind.filters)
    if place.parent:
        world.get(place.parent)
    items = [it for it in world.items.values() if it.place.collection == place.collection and passes(world, call, it)]
    reply: Json = {"result_count": len(items)}
    if cursor := call.query.get("cursor"):
        # Four digits give the length of the id at which the page starts.
        if cursor[:4] != f"{len(cursor) - 4:04}" or cursor == "0000":
            raise ApiError(400, 2057, f"The cursor {cursor} is invalid.")
        items, reply = [it for it in items if it.place.id >= cursor[4:]], {}
    items.sort(key=lambda it: it.place.id)
    size = page_size(world, call)
    if len(items) > size:
        reply["cursor"] = f"{len(items[size].place.id):04}{items[size].place.id}"
    elif "/nat/" in place.kind.name and not call.backstage:
        reply["cursor"] = "0000"
    return reply | {"results": [view(world, call, it) for it in items[:size]]}


def allocations(world: World, call: Call, pool: Item) -> Json:
    call.only()
    return whole([{"allocation_id": address} for address in addresses.listed(world, pool)])


def realized(world: World, call: Call) -> Json:
    """The entity types and keys are those that NCP's `nsx_policy_cleanup.py` reads."""
    call.only("intent_path")
    item = world.get("/" + call.query.get("intent_path", "").removeprefix("/"))
    entity: Json = {"resource_type": "GenericPolicyRealizedResource", "id": item.place.id, "state": "REALIZED"}
    entity["intent_paths"] = [item.key]
    if item.mirror:
        entity["entity_type"] = f"Realized{item.mirror.body['resource_type']}"
        entity["realization_specific_identifier"] = item.mirror.handle
    elif item.realized:
        kind, key = ("IpBlockSubnet", "cidr") if "/" in item.realized else ("AllocationIpAddress", "allocation_ip")
        entity["entity_type"] = kind
        entity["extended_attributes"] = [{"data_type": "STRING", "key": key, "values": [item.realized]}]
    return whole([entity] if "entity_type" in entity else [])


def whole(results: list[Json]) -> Json:
    return {"results": results, "result_count": len(results)}
