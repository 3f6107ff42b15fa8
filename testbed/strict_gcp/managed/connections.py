"""A network's private connection to Google's services."""

from ..call import Call, handles
from ..compute import store
from ..compute.kinds import Name
from ..config import Json
from ..errors import ApiError
from ..filters import pluck
from ..world import World, project_number
from .operations import start

PEERING = "servicenetworking-googleapis-com"
PRIVATE_NETWORK = "settings.ipConfiguration.privateNetwork"


def network_of(world: World, by_number: str) -> tuple[str, Json]:
    for path, network in store.collection(world, "networks").items():
        name = Name.of(path)
        if by_number == f"projects/{project_number(name.project)}/global/networks/{name.name}":
            return path, network
    raise ApiError(400, "INVALID_ARGUMENT", f"'{by_number}' is no network, given by its project's number.")


@handles("servicenetworking:connections.create")
def create(call: Call) -> Json:
    _, network = network_of(call.world, call.body["network"])
    producer = Name("b1f2c3-tp", "global", "networks", "servicenetworking")
    network.setdefault("peerings", []).append({"name": PEERING, "network": producer.link, "state": "ACTIVE"})
    return start(call, "instant", lambda: None)


@handles("servicenetworking:connections.deleteConnection")
def delete(call: Call) -> Json:
    path, network = network_of(call.world, call.body["consumerNetwork"])
    error = None
    if path in call.world.producer_holds + pluck(list(call.world.managed.values()), PRIVATE_NETWORK):
        message = "Failed to delete connection; Producer services (e.g. CloudSQL) are still using this connection."
        error = ApiError(400, "FAILED_PRECONDITION", message)

    def finish() -> None:
        if others := [it for it in network.pop("peerings", []) if it["name"] != PEERING]:
            network["peerings"] = others

    return start(call, "peering", finish, error)


def hold_after_delete(world: World, instance: Json) -> None:
    if networks := pluck(instance, PRIVATE_NETWORK):
        world.producer_holds.append(networks[0])
        world.clock.later("producer", lambda: world.producer_holds.remove(networks[0]))
