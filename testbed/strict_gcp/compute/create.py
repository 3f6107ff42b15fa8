"""Inserts, and the members that Compute fills in."""

from ipaddress import IPv4Address

from ..call import Call, merge
from ..config import Json
from ..errors import invalid
from ..world import World
from . import groups, instances, networks, store
from .kinds import BASE, Name, every
from .operations import Work, operation

DEFAULTS: dict[str, Json] = {
    "disks": {"status": "READY", "sizeGb": "10"},
    "images": {"status": "READY"},
    "addresses": {"status": "RESERVED", "addressType": "EXTERNAL"},
    "firewalls": {"direction": "INGRESS", "disabled": False, "priority": 1000, "network": "global/networks/default"},
}


def new_ip(world: World, body: Json) -> str:
    return str(IPv4Address("10.0.0.1" if "subnetwork" in body else "34.64.0.1") + next(world.serials))


def snapshot(world: World, name: Name, body: Json) -> Work:
    """snapshots.insert: the snapshot shows at once, and is READY only when its operation ends."""
    if "sourceDisk" not in body:
        raise invalid("Required field 'resource.sourceDisk' not specified")
    disk = store.ready(world, Name.of(body["sourceDisk"]))
    body |= {"status": "CREATING", "sourceDiskId": disk["id"], "diskSizeGb": disk.get("sizeGb", "10")}

    def finish() -> None:
        if name.path in world.compute:
            world.compute[name.path]["status"] = (
                "READY" if disk["selfLink"].removeprefix(BASE) in world.compute else "FAILED"
            )

    return Work(name, "snapshot", lambda: store.put(world, name, body), finish)


@operation(*every("insert"))
def insert(call: Call) -> Work:
    world, here = call.world, Name.called(call)
    body = merge(DEFAULTS.get(here.collection, {}), call.body)
    if "name" not in body:
        raise invalid("Required field 'resource.name' not specified")
    name = here.sibling(here.collection, body["name"])
    store.vacant(world, name)
    store.resolve(world, name, body)
    match name.collection:
        case "addresses":
            body.setdefault("address", new_ip(world, body))
        case "forwardingRules":
            # It may be given as a link, but always reads as a literal.
            if "/" in body.setdefault("IPAddress", new_ip(world, body)):
                body["IPAddress"] = store.ready(world, Name.of(body["IPAddress"], name.project))["address"]
        case "instances":
            instances.check_disks(world, name, body)
            return Work(name, begin=lambda: instances.launch(world, name, body))
        case "instanceGroupManagers":
            groups.check_manager(world, name, body)
            return Work(name, begin=lambda: groups.create_manager(world, name, body))
        case "snapshots":
            return snapshot(world, name, body)
        case "networks":
            return Work(name, begin=lambda: networks.create_network(world, name, body))
        case "subnetworks":
            if not {"network", "ipCidrRange"} <= body.keys():
                raise invalid("A subnetwork needs 'network' and 'ipCidrRange'")
            return Work(name, begin=lambda: networks.create_subnetwork(world, name, body))
    return Work(name, begin=lambda: store.put(world, name, body))
