"""PUT, and the tags API."""

import re

from . import kinds as k
from . import operations, rights
from .call import Call, Reply
from .config import Json
from .creation import save
from .deletes import check_idle, doomed
from .errors import ApiError, Denial, Gap, unimplemented
from .holds import HOLDS
from .ids import parse
from .views import view
from .world import Resource, World, references, top

SUBNET_UPDATE = 5
HELD = {hold.target for hold in HOLDS}


def put(call: Call, old: Resource | None) -> Reply:
    world, path, body = call.world, call.path, call.body()
    call.takes()
    if path.kind == k.DENY and not call.backstage:
        raise unimplemented("deny assignments that a caller writes")
    if world.kinds[path.kind].tracked or path.kind == k.RESOURCE_GROUP:
        if not body.get("location"):
            raise Gap(400, "LocationRequired", "The location property is required for this definition.")
        check_tags(body.get("tags") or {})
    if (group := world.get(path.group_id)) and group.state == "Deleting":
        message = f"The resource group '{path.group}' is in deprovisioning state and cannot perform this operation."
        raise ApiError(409, "ResourceGroupBeingDeleted", message)
    if old and old.state == "Deleting":
        raise ApiError(409, "AnotherOperationInProgress", f"{old.id} is being deleted.")
    check_references(call, body)
    if old and path.kind == k.SUBNETS and not call.backstage:
        return update_subnet(call, old, body)
    if old and path.kind == k.NETWORKS and not call.backstage:
        raise unimplemented("a PUT of a whole network that exists")
    created = not old and path.kind not in (k.MANAGED_DISKS, "microsoft.storage/storageaccounts")
    return Reply(view(world, save(world, path.text, body)), 201 if created else 200)


def check_references(call: Call, body: Json) -> None:
    if not call.path.kind.startswith(("microsoft.network/", "microsoft.compute/")):
        return
    written = {key: value for key, value in body.get("properties", {}).items() if key not in read_only(call)}
    for _, id_ in references(written, call.path.text):
        target = parse(id_)
        if target.kind not in HELD or top(id_) == top(call.path.key):
            continue
        found = call.world.get(id_)
        if not found or found.state == "Deleting":
            message = f"Resource {id_} referenced by resource {call.path.text} was not found."
            raise ApiError(400, "InvalidResourceReference", message)
        if call.path.kind == k.SUBNETS and not rights.allows(call, join := f"{found.spec.type}/join/action", id_):
            message = f"The client does not have permission to perform action(s) '{join}' on the linked scope '{id_}'."
            raise Denial(403, "LinkedAuthorizationFailed", message)


def read_only(call: Call) -> tuple[str, ...]:
    return ("ipConfigurations", "privateEndpoints", "serviceAssociationLinks") if call.path.kind == k.SUBNETS else ()


def update_subnet(call: Call, subnet: Resource, body: Json) -> Reply:
    world, wanted = call.world, body.setdefault("properties", {})
    check_idle(world, subnet)
    if not prefixes(wanted):
        raise ApiError(400, "NoAddressPrefixOrPoolProvided", f"Subnet {subnet.id} needs an address prefix.")
    if prefixes(wanted) != prefixes(subnet.properties) and world.uses(subnet):
        raise ApiError(400, "InUseSubnetCannotBeUpdated", f"Subnet {subnet.path.name} is in use and cannot be updated.")
    wanted.pop("serviceAssociationLinks", None)
    if links := subnet.properties.get("serviceAssociationLinks"):
        if subnet.properties.get("delegations") and not wanted.get("delegations"):
            message = f"Subnet {subnet.id} requires its delegation to reference service association link"
            raise ApiError(400, "SubnetMissingRequiredDelegation", f"{message} {links[0]['id']}.")
        wanted["serviceAssociationLinks"] = links
    if call.doom:
        return Reply(view(world, subnet), 200, operations.headers(call, doomed(call), "async"))
    operation = subnet.operation = world.operation()
    subnet.state = "Updating"

    def finish() -> None:
        # Until now, what the subnet referred to stays held.
        if world.get(subnet.key) is subnet:
            save(world, subnet.id, body)
        subnet.state, operation.done = "Succeeded", True

    world.clock.later(SUBNET_UPDATE, finish, call.stall)
    shown = view(world, subnet) | {"properties": wanted | {"provisioningState": "Updating"}}
    return Reply(shown, 200, operations.headers(call, operation, "async"))


def prefixes(properties: Json) -> list[str]:
    return sorted(filter(None, [properties.get("addressPrefix"), *(properties.get("addressPrefixes") or [])]))


def check_tags(tags: Json) -> None:
    if not isinstance(tags, dict) or not all(isinstance(value, str) for value in tags.values()):
        raise Gap(400, "InvalidRequestContent", "Tags are an object of strings.")
    if bad := [key for key in tags if re.search(r"[<>%&\\?/]", key)]:
        raise ApiError(400, "InvalidTagNameCharacters", f"The tag names '{','.join(bad)}' have reserved characters.")


def tags(call: Call, resource: Resource) -> Reply:
    call.takes()
    if not (resource.spec.tracked or resource.kind == k.RESOURCE_GROUP):
        raise ApiError(405, "MethodNotAllowed", f"The type {resource.spec.type} does not support tags.")
    if call.method != "GET":
        body = {} if call.method == "DELETE" else call.body()
        given = body.get("properties", {}).get("tags", {})
        check_tags(given)
        retag(call.world, resource, str(body.get("operation")) if call.method == "PATCH" else "Replace", given)
    shown = {"id": f"{resource.id}/providers/Microsoft.Resources/tags/default", "name": "default"}
    return Reply(shown | {"type": "Microsoft.Resources/tags", "properties": {"tags": resource.body.get("tags", {})}})


def retag(world: World, resource: Resource, operation: str, given: Json) -> None:
    """Keys compare without case, and values with it."""
    had, named = resource.body.get("tags", {}), {key.lower(): value for key, value in given.items()}
    match operation.lower():
        case "replace":
            result = given
        case "merge":
            result = {key: value for key, value in had.items() if key.lower() not in named} | given
        case "delete":
            result = {key: value for key, value in had.items() if named.get(key.lower()) not in (value, "")}
        case _:
            raise Gap(400, "InvalidRequestContent", "The operation must be Replace, Merge or Delete.")
    resource.body["tags"] = result
    world.store(resource)
