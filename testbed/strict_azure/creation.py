"""Stores a resource, with what its service adds."""

import time
from typing import Any

from . import kinds as k
from .account import PRINCIPAL, REGION, TENANT
from .config import Json
from .ids import parse
from .views import REVERSE
from .world import Resource, World, guid

# The field that tells two holders of one name apart, beside the networks' `resourceGuid`.
INCARNATION = {k.MACHINES: "vmId", k.SCALE_SETS: "uniqueId", k.MANAGED_DISKS: "uniqueId"}
INCARNATION["microsoft.compute/snapshots"] = "uniqueId"


def save(world: World, id_: str, body: Json) -> Resource:
    """Replaces all that a caller can write: what the body leaves out is lost."""
    path = parse(id_)
    old, spec = world.get(path.key), world.kinds[path.kind]
    if path.kind == k.RESOURCE_GROUP:
        path = parse(path.group_id)
    elif not old and (parent := world.get(path.parent)):
        step = spec.type.rsplit("/", 1)[1] if path.is_child else f"providers/{spec.type}"
        path = parse(f"{parent.id}/{step}/{path.name}")
    resource = old or Resource(path, spec, {}, time.monotonic() + world.config.lag)
    before = resource.body
    resource.body = {key: value for key, value in body.items() if key not in ("id", "name", "type", "etag")}
    properties = resource.properties
    for name in ("provisioningState", *REVERSE.get(resource.kind, ())):
        properties.pop(name, None)
    subnets = properties.pop("subnets", []) if resource.kind == k.NETWORKS else []
    if resource.kind.startswith("microsoft.network/"):
        name_parts(resource.id, properties)
    for name, value in fixed_fields(world, resource, new=not old).items():
        properties[name] = before.get("properties", {}).get(name, value)
    if "SystemAssigned" in resource.body.get("identity", {}).get("type", ""):
        principal = before.get("identity", {}).get("principalId", guid())
        resource.body["identity"] |= {"principalId": principal, "tenantId": TENANT}
    world.store(resource)
    for subnet in subnets:
        save(world, f"{resource.id}/subnets/{subnet['name']}", subnet)
    if not old:
        add_companions(world, resource)
    return resource


def name_parts(id_: str, properties: Json) -> None:
    """Gives ids to inline children, such as IP configurations and rules."""
    for collection, items in properties.items():
        for item in items if isinstance(items, list) else []:
            if isinstance(item, dict) and "name" in item:
                item["id"] = f"{id_}/{collection}/{item['name']}"
                item.setdefault("properties", {})["provisioningState"] = "Succeeded"


def fixed_fields(world: World, resource: Resource, new: bool) -> Json:
    kind, path, properties = resource.kind, resource.path, resource.properties
    fields: dict[str, Any] = {}
    if kind in INCARNATION:
        fields = {INCARNATION[kind]: guid(), "timeCreated": resource.created.replace("Z", "+00:00")}
    elif resource.spec.versions == k.NETWORK and resource.spec.tracked and kind not in (k.ENDPOINTS, k.LINK_SERVICES):
        fields = {"resourceGuid": guid()}
    elif k.is_record(kind):
        fields = {"fqdn": f"{path.name}.{parse(path.parent).name}.".removeprefix("@.")}
    match kind:
        case k.ADDRESSES:
            world.addresses += new
            # A range that is set aside for tests.
            fields["ipAddress"] = f"198.18.{world.addresses // 250}.{world.addresses % 250 + 1}"
            if label := properties.get("dnsSettings", {}).get("domainNameLabel"):
                properties["dnsSettings"]["fqdn"] = f"{label}.{resource.body['location']}.cloudapp.azure.com"
        case k.IDENTITIES:
            fields = {"principalId": guid(), "clientId": guid(), "tenantId": TENANT}
        case k.ENDPOINTS:
            name = f"{path.name}.nic.{guid()}"
            fields["networkInterfaces"] = [{"id": f"{path.parent}/providers/{k.N}/networkInterfaces/{name}"}]
        case k.PUBLIC_ZONES:
            fields = {"zoneType": "Public", "nameServers": ["ns1-01.azure-dns.test."]}
        case k.PRIVATE_ZONES:
            fields = {"internalId": guid()}
        case k.ROLE | k.DENY:
            fields = {"scope": path.parent, "createdOn": resource.created, "createdBy": PRINCIPAL}
        case k.AKS_CLUSTERS:
            default = f"MC_{path.group}_{path.name}_{resource.body['location']}"
            fields = {"nodeResourceGroup": properties.get("nodeResourceGroup", default)}
        case "microsoft.storage/storageaccounts":
            fields = {"creationTime": resource.created}
    return fields


def add_companions(world: World, resource: Resource) -> None:
    path, properties, place = resource.path, resource.properties, {"location": resource.body.get("location", REGION)}
    match resource.kind:
        case k.PUBLIC_ZONES:
            server = properties["nameServers"][0]
            save(world, f"{resource.id}/SOA/@", {"properties": {"TTL": 3600, "SOARecord": {"host": server}}})
            save(world, f"{resource.id}/NS/@", {"properties": {"TTL": 172800, "NSRecords": [{"nsdname": server}]}})
        case k.PRIVATE_ZONES:
            start = {"ttl": 3600, "soaRecord": {"host": "azureprivatedns.net"}}
            save(world, f"{resource.id}/SOA/@", {"properties": start})
        case k.ENDPOINTS:
            address = {"name": "privateEndpointIpConfig", "properties": {"subnet": properties.get("subnet")}}
            interface = {**place, "managedBy": resource.id, "properties": {"ipConfigurations": [address]}}
            save(world, properties["networkInterfaces"][0]["id"], interface)
        case k.AKS_CLUSTERS:
            tags = {"aks-managed-cluster-name": path.name, "aks-managed-cluster-rg": path.group}
            group = f"/subscriptions/{path.subscription}/resourceGroups/{properties['nodeResourceGroup']}"
            manager = resource.id.replace("/resourceGroups/", "/resourcegroups/")
            save(world, group, {**place, "managedBy": manager, "tags": resource.body.get("tags", {}) | tags})
