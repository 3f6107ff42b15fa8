"""Deletes, and what refuses them."""

from ..call import Call
from ..errors import ApiError
from ..world import World
from . import groups, instances, networks, store
from .kinds import KINDS, Name, every
from .operations import Work, operation


def holders(world: World, name: Name) -> list[str]:
    found = store.users(world, name)
    if name.collection == "networks":
        subnets = networks.automatic_subnets(world, name)
        found = [user for user in found if user not in (subnet.path for subnet in subnets)]
        found += [user for subnet in subnets for user in store.users(world, subnet)]
        found += networks.other_holders(world, name)
    elif name.collection == "instanceGroupManagers":
        found += [user for user in store.users(world, groups.group_of(name)) if user != name.path]
    return found


def remove(world: World, name: Name) -> None:
    match name.collection:
        case "instances":
            instances.destroy(world, name)
            groups.repair_later(world, name)
        case "instanceGroupManagers":
            doomed = groups.stateful_disks_to_delete(world, name)
            groups.resize_to(world, name, 0)
            for disk in doomed:
                store.discard(world, disk.path)
            store.discard(world, groups.group_of(name).path)
        case "networks":
            for subnet in networks.automatic_subnets(world, name):
                store.discard(world, subnet.path)
            networks.drop_system_routes(world, name)
        case "subnetworks":
            networks.drop_system_routes(world, name)
    store.discard(world, name.path)


@operation(*every("delete"))
def delete(call: Call) -> Work:
    world, name = call.world, Name.called(call)
    item = store.ready(world, name)
    if item.get("deletionProtection"):
        message = "Invalid resource usage: 'Resource cannot be deleted if it's protected against deletion.'."
        raise ApiError(400, "invalidResourceUsage", message)
    if "nextHopNetwork" in item or "nextHopPeering" in item:
        raise ApiError(
            400, "badRequest", f"The {'local' if 'nextHopNetwork' in item else 'peering'} route cannot be deleted."
        )
    if name.collection == "subnetworks" and name in networks.automatic_subnets(world, Name.of(item["network"])):
        raise ApiError(400, "invalidResourceUsage", "Cannot delete auto subnetwork from an auto subnet mode network.")
    if holding := holders(world, name):
        # Google names one user, however many there are.
        message = f"The {KINDS[name.collection].noun} resource '{name.path}' is already being used by '{holding[0]}'"
        if world.config.in_use == "operation" or (world.config.in_use == "mixed" and name.collection == "networks"):
            return Work(name, error=ApiError(400, "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE", message))
        raise ApiError(400, "resourceInUseByAnotherResource", message)

    def finish() -> None:
        # A manager may have taken it first, and even have made a namesake.
        if world.compute.get(name.path) is item:
            remove(world, name)

    return Work(name, name.collection, lambda: world.deleting.add(name.path), finish)
