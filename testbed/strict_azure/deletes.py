"""Deletes, what they take along, and how a group empties itself."""

import json
from collections.abc import Callable

from . import kinds as k
from . import operations, rights
from .call import Call, Reply
from .errors import ApiError, Gap
from .holds import refusal
from .world import Operation, Resource, World, guid, references

ROUND, LATE_NIC, FAILURE, GIVING_UP = 5, 10, 3, 60
# Real seconds between two looks at work that may be stalled, since time scale 0 would never let time pass.
PATIENCE = 0.05


def delete(call: Call, resource: Resource) -> Reply:
    world = call.world
    call.takes("forcedeletiontypes" if resource.kind == k.RESOURCE_GROUP else "forcedeletion")
    if set(call.query.get("forcedeletiontypes", k.MACHINES).lower().split(",")) - {k.MACHINES, k.SCALE_SETS}:
        raise Gap(400, "InvalidForceDeletionTypes", "Only virtual machines and scale sets can be forced.")
    if k.is_record(resource.kind) and resource.path.name == "@" and resource.kind.endswith(("/ns", "/soa")):
        raise ApiError(400, "BadRequest", "The SOA and NS record sets at a zone's apex cannot be deleted.")
    if resource.state != "Deleting":
        check_idle(world, resource)
        if resource.kind != k.RESOURCE_GROUP and (error := refusal(world, resource)):
            raise error
        if resource.spec.style == "now":
            world.remove(resource)
            return Reply()
    if resource.operation and resource.state == "Deleting":
        operation = resource.operation
    elif call.doom:
        operation = doomed(call)
    else:
        operation = start(world, resource, call.stall, instant=call.backstage)
    if call.backstage and operation.done and not operation.error:
        return Reply()
    style = resource.spec.style
    return Reply(None, 200 if style == "ok" else 202, operations.headers(call, operation, style))


def check_idle(world: World, resource: Resource) -> None:
    """A network and its subnets take one change at a time."""
    owner = world.versioned(resource)
    if owner.kind != k.NETWORKS:
        return
    for it in (owner, *world.below(owner.key)):
        if it.operation and not it.operation.done:
            message = f"Another operation on this or dependent resource is in progress: {it.id}."
            raise ApiError(409, "AnotherOperationInProgress", message)


def doomed(call: Call) -> Operation:
    operation = call.world.operation()

    def fail() -> None:
        operation.done, operation.error = True, call.doom

    call.world.clock.later(FAILURE, fail, call.stall)
    return operation


def start(world: World, resource: Resource, stall: float = 0, instant: bool = False, own: bool = False) -> Operation:
    """With `own`, a service deletes what it manages, so deny assignments do not bind."""
    operation = resource.operation = world.operation()
    resource.state = "Deleting"

    def after(seconds: float, work: Callable[[], None], stall: float = 0) -> None:
        if instant and not stall:
            work()
        else:
            world.clock.later(seconds, work, stall)

    def end(error: ApiError | None) -> None:
        operation.done, operation.error = True, error
        if error:
            resource.state = "Succeeded" if resource.kind == k.RESOURCE_GROUP else "Failed"
            return
        world.remove(resource)
        take_along(world, resource, instant)

    def empty_group(last_try: bool = False) -> None:
        members = [it for it in world.below(resource.key) if it.spec.tracked]
        errors = {it: obstacle(world, it, own) for it in members if it.state != "Deleting"}
        free = [it for it, error in errors.items() if not error and it not in failed()]
        for member in free:
            if world.get(member.key) and member.state != "Deleting":
                tried[member] = start(world, member, instant=instant)
        if not members:
            end(None)
        elif free or len(errors) < len(members):
            after(ROUND, empty_group, 0 if free else PATIENCE)
        elif last_try:
            end(blocked(resource, {it: error or failed()[it] for it, error in errors.items()}))
        else:
            after(GIVING_UP, lambda: empty_group(last_try=True))

    def failed() -> dict[Resource, ApiError]:
        return {it: attempt.error for it, attempt in tried.items() if attempt.error}

    def end_managed_groups() -> None:
        groups = [it for it in world.of(k.RESOURCE_GROUP) if it.body.get("managedBy", "").lower() == resource.key]
        new = [it for it in groups if it.state != "Deleting" and it not in tried]
        locks = filter(None, (rights.locked(world, "delete", it.id) for it in new))
        if error := next(iter([*failed().values(), *locks]), None):
            end(error)
        elif groups:
            tried.update({it: start(world, it, instant=instant, own=True) for it in new})
            after(ROUND, end_managed_groups, 0 if new else PATIENCE)
        else:
            end(None)

    tried: dict[Resource, Operation] = {}
    after(resource.spec.seconds, empty_group if resource.kind == k.RESOURCE_GROUP else end_managed_groups, stall)
    return operation


def obstacle(world: World, member: Resource, own: bool) -> ApiError | None:
    denial = None if own else rights.denied(world, f"{member.spec.type}/delete", member.id)
    return denial or rights.locked(world, "delete", member.id) or refusal(world, member)


def blocked(group: Resource, errors: dict[Resource, ApiError]) -> ApiError:
    names = ",".join(it.id.split("/providers/", 1)[1] for it in errors)
    message = (
        f"Deletion of resource group '{group.path.name}' failed as resources with identifiers '{names}' could not be "
        f"deleted. The provisioning state of the resource group will be rolled back. The tracking Id is '{guid()}'."
    )
    details = [{"target": it.id, "message": json.dumps(error.body())} for it, error in errors.items()]
    return ApiError(409, "ResourceGroupDeletionBlocked", message, details)


def take_along(world: World, gone: Resource, instant: bool) -> None:
    for part in cascades(world, gone):
        if part.state == "Deleting" or rights.locked(world, "delete", part.id) or refusal(world, part):
            continue
        if gone.kind == k.ENDPOINTS and not instant:
            # The interface outlasts its endpoint's operation, and holds the subnet meanwhile.
            part.state, part.operation = "Deleting", world.operation()
            world.clock.later(LATE_NIC, late_removal(world, part, part.operation))
        else:
            world.remove(part)
            take_along(world, part, instant)


def late_removal(world: World, resource: Resource, operation: Operation) -> Callable[[], None]:
    def finish() -> None:
        world.remove(resource)
        operation.done = True

    return finish


def cascades(world: World, gone: Resource) -> list[Resource]:
    properties = gone.properties
    if gone.kind == k.NETWORKS:
        return [use.user for use in world.uses(gone) if use.user.kind == k.ZONE_LINKS]
    if gone.kind == k.ENDPOINTS:
        entries = properties["networkInterfaces"]
    elif gone.kind == k.MACHINES:
        storage = properties.get("storageProfile", {})
        entries = [storage.get("osDisk", {}), *storage.get("dataDisks", [])]
        entries += properties.get("networkProfile", {}).get("networkInterfaces", [])
    elif gone.kind == k.NICS:
        entries = [it.get("properties", {}).get("publicIPAddress", {}) for it in properties.get("ipConfigurations", [])]
    else:
        return []
    if gone.kind != k.ENDPOINTS:
        entries = [it for it in entries if it.get("properties", it).get("deleteOption") == "Delete"]
    found = (world.get(id_) for _, id_ in references(entries, gone.id))
    return [it for it in found if it and it.kind in (k.NICS, k.MANAGED_DISKS, k.ADDRESSES)]
