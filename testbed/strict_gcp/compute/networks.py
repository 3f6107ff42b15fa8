"""Networks: their system routes and their peerings."""

import hashlib

from ..call import Call
from ..config import Json
from ..errors import ApiError, invalid
from ..world import REGIONS, World
from . import store
from .kinds import BASE, Name
from .operations import Work, operation


def route_name(network: Name, prefix: str, cause: str) -> Name:
    return network.sibling("routes", f"{prefix}-route-{hashlib.sha256(cause.encode()).hexdigest()[:16]}")


def create_network(world: World, name: Name, body: Json) -> None:
    store.put(world, name, body)
    route = {"network": name.link, "destRange": "0.0.0.0/0", "priority": 1000}
    route["nextHopGateway"] = name.sibling("gateways", "default-internet-gateway").link
    store.put(world, route_name(name, "default", name.path), route | {"description": "Default route to the Internet."})
    for index, region in enumerate(REGIONS if body.get("autoCreateSubnetworks") else ()):
        subnet = Name(name.project, f"regions/{region}", "subnetworks", name.name)
        create_subnetwork(world, subnet, {"network": name.link, "ipCidrRange": f"10.{128 + 2 * index}.0.0/20"})


def automatic_subnets(world: World, network: Name) -> list[Name]:
    if not world.compute[network.path].get("autoCreateSubnetworks"):
        return []
    return [Name(network.project, f"regions/{region}", "subnetworks", network.name) for region in REGIONS]


def create_subnetwork(world: World, name: Name, body: Json) -> None:
    store.put(world, name, body)
    network = Name.of(body["network"])
    route = {"network": network.link, "nextHopNetwork": network.link, "destRange": body["ipCidrRange"], "priority": 0}
    route["description"] = f"Default local route to the subnetwork {body['ipCidrRange']}."
    store.put(world, route_name(network, "default", name.path), route)
    refresh_peerings(world)


def drop_system_routes(world: World, name: Name) -> None:
    if name.collection == "subnetworks":
        network = Name.of(world.compute[name.path]["network"])
        store.discard(world, route_name(network, "default", name.path).path)
        store.discard(world, name.path)
        refresh_peerings(world)
        return
    for path, route in store.collection(world, "routes").items():
        if route["network"] == name.link:
            store.discard(world, path)


def other_holders(world: World, name: Name) -> list[str]:
    """What holds a network without a Compute field that points at it."""
    found = [Name.of(peering["network"]).path for peering in world.compute[name.path].get("peerings", [])]
    for path, other in store.collection(world, "networks").items():
        if any(p["network"] == name.link and p.get("updateStrategy") == "CONSENSUS" for p in other.get("peerings", [])):
            found.append(path)
    for path, share in world.filestores.items():
        local = name.name if path.split("/")[1] == name.project else name.path
        if any(entry.get("network") in (name.path, local) for entry in share.get("networks", [])):
            found.append(path)
    return found


def other_half(world: World, link: str, peering: Json) -> Json | None:
    peer = world.compute.get(peering["network"].removeprefix(BASE), {})
    return next((half for half in peer.get("peerings", []) if half["network"] == link), None)


def refresh_peerings(world: World) -> None:
    """A peering is active, and imports its peer's subnet routes, only while both halves exist."""
    stale = {path for path, route in store.collection(world, "routes").items() if "nextHopPeering" in route}
    for path, network in store.collection(world, "networks").items():
        for peering in network.get("peerings", []):
            active = other_half(world, network["selfLink"], peering) is not None
            peering["state"] = "ACTIVE" if active else "INACTIVE"
            for key, subnet in store.collection(world, "subnetworks").items():
                if active and subnet["network"] == peering["network"]:
                    name = route_name(Name.of(path), "peering", path + key)
                    stale.discard(name.path)
                    if name.path not in world.compute:
                        route = {"network": network["selfLink"], "destRange": subnet["ipCidrRange"], "priority": 0}
                        store.put(world, name, route | {"nextHopPeering": peering["name"]})
    for path in stale:
        store.discard(world, path)


@operation("compute:networks.addPeering")
def add_peering(call: Call) -> Work:
    world, name = call.world, Name.called(call)
    network = store.ready(world, name)
    peering = call.body.get("networkPeering") or {"network": call.body.get("peerNetwork", "")}
    peering = {"name": call.body["name"], **peering, "network": Name.of(peering.get("network", ""), name.project).link}
    if any(peering["name"] == p["name"] or peering["network"] == p["network"] for p in network.get("peerings", [])):
        raise invalid(f"There is already a peering {peering['name']}, or another one with the same network")

    def begin() -> None:
        network.setdefault("peerings", []).append(peering)
        refresh_peerings(world)

    return Work(name, begin=begin)


def named_peering(call: Call, network: Json) -> Json:
    peerings: list[Json] = network.get("peerings", [])
    for peering in peerings:
        if peering["name"] == call.body.get("name"):
            return peering
    raise ApiError(400, "badRequest", f"There is no peering '{call.body.get('name')}' on the network.")


def delete_status(peering: Json) -> str:
    return str(peering.get("connectionStatus", {}).get("consensusState", {}).get("deleteStatus", ""))


@operation("compute:networks.requestRemovePeering")
def request_remove_peering(call: Call) -> Work:
    name = Name.called(call)
    peering = named_peering(call, store.ready(call.world, name))
    if peering.get("updateStrategy") != "CONSENSUS":
        raise ApiError(400, "badRequest", "Only a peering with the CONSENSUS update strategy takes removal requests.")

    def finish() -> None:
        other = other_half(call.world, name.link, peering) or {}
        agreed = delete_status(other) in ("LOCAL_DELETE_REQUESTED", "DELETE_ACKNOWLEDGED")
        for half, status in ((peering, "LOCAL_DELETE_REQUESTED"), (other, "PEER_DELETE_REQUESTED")):
            half["connectionStatus"] = {"consensusState": {"deleteStatus": "DELETE_ACKNOWLEDGED" if agreed else status}}

    return Work(name, "peering", finish=finish)


@operation("compute:networks.removePeering")
def remove_peering(call: Call) -> Work:
    world, name = call.world, Name.called(call)
    network = store.ready(world, name)
    peering, busy = named_peering(call, network), f"{name.path}/peerings"
    if busy in world.deleting:
        raise ApiError(400, "badRequest", "There is a peering operation in progress on the local or peer network.")
    needs_consent = peering.get("updateStrategy") == "CONSENSUS" and peering["state"] == "ACTIVE"
    if needs_consent and delete_status(peering) != "DELETE_ACKNOWLEDGED":
        raise ApiError(400, "badRequest", "Both sides must call requestRemovePeering on a CONSENSUS peering first.")

    def finish() -> None:
        world.deleting.discard(busy)
        network["peerings"].remove(peering)
        if not network["peerings"]:
            del network["peerings"]
        refresh_peerings(world)

    return Work(name, "peering", lambda: world.deleting.add(busy), finish)
