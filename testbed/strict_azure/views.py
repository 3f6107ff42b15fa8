"""Resources as replies show them."""

import copy
import re

from . import kinds as k
from .config import Json
from .ids import names, upper_group
from .world import Resource, World

# By kind: a property that lists users, and the kinds of those users. A write cannot set these.
REVERSE: dict[str, dict[str, tuple[str, ...]]] = {
    k.SUBNETS: {"ipConfigurations": (k.NICS, k.BALANCERS, k.SCALE_SETS), "privateEndpoints": (k.ENDPOINTS,)},
    k.SECURITY_GROUPS: {"subnets": (k.SUBNETS,), "networkInterfaces": (k.NICS,)},
    k.ROUTE_TABLES: {"subnets": (k.SUBNETS,)},
    k.NAT_GATEWAYS: {"subnets": (k.SUBNETS,)},
    k.AVAILABILITY_SETS: {"virtualMachines": (k.MACHINES,)},
    k.NICS: {"virtualMachine": (k.MACHINES,), "privateEndpoint": (k.ENDPOINTS,)},
    k.ADDRESSES: {"ipConfiguration": (k.NICS, k.BALANCERS), "natGateway": (k.NAT_GATEWAYS,)},
}
# The starts of the kinds that have no provisioning state.
STATELESS = ("microsoft.authorization/", k.IDENTITIES, k.AVAILABILITY_SETS, f"{k.PRIVATE_ZONES}/")


def spelled(resource: Resource, wide: bool) -> str:
    """Each service has its own habits of case. `wide` is a list of a whole subscription."""
    if resource.kind in (k.MACHINES, k.SCALE_SETS, k.MANAGED_DISKS) and wide:
        return upper_group(resource.id)
    if resource.kind == k.IDENTITIES:
        return resource.id.replace("/resourceGroups/", "/resourcegroups/")
    if resource.kind.startswith((k.PUBLIC_ZONES, k.PRIVATE_ZONES)):
        return re.sub(r"(?<=/resourceGroups/)[^/]+", lambda found: found[0].lower(), resource.id)
    return resource.id


def etag(world: World, resource: Resource) -> str | None:
    value = world.versioned(resource).etag
    if resource.kind.startswith((k.PUBLIC_ZONES, k.PRIVATE_ZONES)):
        return value
    return f'W/"{value}"' if resource.kind.startswith("microsoft.network/") else None


def machine_of(world: World, disk: Resource) -> Json:
    users = world.uses(disk) if disk.kind == k.MANAGED_DISKS else []
    return next(({"managedBy": use.user.id} for use in users if use.user.kind == k.MACHINES), {})


def summary(world: World, resource: Resource, expand: set[str], tags: bool) -> Json:
    """An item of a generic list."""
    shown = {"id": spelled(resource, resource.kind == k.MANAGED_DISKS), "name": names(resource.id)}
    keys = ["location", "sku", "kind", "managedBy", "identity", "zones", *["tags"] * tags]
    extras = {"createdTime": resource.created, "changedTime": resource.created, "provisioningState": resource.state}
    return {
        **shown,
        "type": resource.spec.type,
        **{key: resource.body[key] for key in keys if key in resource.body},
        **machine_of(world, resource),
        **{key: value for key, value in extras.items() if key.lower() in expand},
    }


def view(world: World, resource: Resource, wide: bool = False) -> Json:
    shown: Json = {"id": spelled(resource, wide), "name": resource.path.name, "type": resource.spec.type}
    shown |= copy.deepcopy(resource.body)
    properties = shown.setdefault("properties", {})
    if tag := etag(world, resource):
        shown["etag"] = tag
    if resource.kind == k.ZONE_LINKS or not resource.kind.startswith(STATELESS):
        properties["provisioningState"] = resource.state
    for name, kinds in REVERSE.get(resource.kind, {}).items():
        uses = [use for use in world.uses(resource) if use.user.kind in kinds]
        found = dict.fromkeys(use.part if name.startswith("ipConf") else use.user.id for use in uses)
        if found:
            properties[name] = [{"id": id_} for id_ in found] if name.endswith("s") else {"id": next(iter(found))}
    add_details(world, resource, shown)
    return shown


def add_details(world: World, resource: Resource, shown: Json) -> None:
    properties = shown["properties"]
    match resource.kind:
        case k.NETWORKS:
            for name in ("subnets", "virtualNetworkPeerings"):
                properties[name] = [view(world, it) for it in world.below(f"{resource.id}/{name}") if it.path.is_child]
        case k.MANAGED_DISKS:
            shown |= machine_of(world, resource)
            properties["diskState"] = "Attached" if "managedBy" in shown else "Unattached"
        case k.MACHINES:
            if disk := properties.get("storageProfile", {}).get("osDisk", {}).get("managedDisk", {}).get("id"):
                properties["storageProfile"]["osDisk"]["managedDisk"]["id"] = upper_group(disk)
        case k.BALANCERS:
            for pool in properties.get("backendAddressPools", []):
                members = [{"id": use.part} for use in world.uses(resource) if use.target.lower() == pool["id"].lower()]
                if members:
                    pool["properties"]["backendIPConfigurations"] = members
        case k.LINK_SERVICES:
            properties["privateEndpointConnections"] = [
                {
                    "id": f"{resource.id}/privateEndpointConnections/{use.user.path.name}",
                    "name": use.user.path.name,
                    "properties": {"privateEndpoint": {"id": use.user.id}},
                }
                for use in world.uses(resource)
                if use.user.kind == k.ENDPOINTS
            ]
        case k.PUBLIC_ZONES | k.PRIVATE_ZONES:
            below = world.below(resource.id)
            properties["numberOfRecordSets"] = sum(k.is_record(it.kind) for it in below)
            if resource.kind == k.PRIVATE_ZONES:
                properties["numberOfVirtualNetworkLinks"] = sum(it.kind == k.ZONE_LINKS for it in below)
