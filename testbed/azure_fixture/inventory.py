"""All that exists in one subscription and in the directory, without what changes by itself, such as etags."""

from collections.abc import Iterator
from typing import Any

from strict_azure.ids import parse

from .client import Clients, Json

SUBNET_LINKS = ("natGateway", "networkSecurityGroup", "routeTable")


def entry(id_: str, tags: Any = None, **details: Any) -> Json:
    return {"kind": parse(id_).kind, "id": id_.lower(), "tags": tags or {}, **details}


def inventory(az: Clients) -> list[Json]:
    return sorted([*groups(az), *resources(az), *access(az), *directory(az)], key=lambda it: (it["kind"], it["id"]))


def groups(az: Clients) -> Iterator[Json]:
    for group in az.resources.resource_groups.list():
        yield described(group.as_dict())


def described(found: Json) -> Json:
    state, manager = found["properties"].get("provisioningState"), found.get("managedBy")
    return entry(found["id"], found.get("tags"), state=state, managedBy=manager and manager.lower())


def resources(az: Clients) -> Iterator[Json]:
    for listed in az.resources.resources.list():
        # The list is a cache.
        if not (found := az.get(listed.id)):
            continue
        yield described(found)
        path = parse(found["id"])
        match path.kind:
            case "microsoft.network/virtualnetworks":
                yield from map(subnet, found["properties"]["subnets"])
            case "microsoft.network/dnszones":
                for it in az.dns.record_sets.list_all_by_dns_zone(path.group, path.name):
                    yield record(it.serialize(keep_readonly=True))
            case "microsoft.network/privatednszones":
                for it in az.private_dns.record_sets.list(path.group, path.name):
                    yield record(it.as_dict())


def subnet(found: Json) -> Json:
    properties = found["properties"]
    return entry(
        found["id"],
        addressPrefix=properties.get("addressPrefix"),
        serviceEndpoints=[it["service"] for it in properties.get("serviceEndpoints", [])],
        delegations=[it["properties"]["serviceName"] for it in properties.get("delegations", [])],
        **{name: (properties.get(name) or {}).get("id", "").lower() or None for name in SUBNET_LINKS},
    )


def record(found: Json) -> Json:
    properties = found["properties"]
    data = [it for key, it in properties.items() if key.endswith(("Record", "Records")) or key == "targetResource"]
    return entry(found["id"], properties.get("metadata"), values=sorted(leaves(data)))


def leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield str(value)


def access(az: Clients) -> Iterator[Json]:
    for it in az.locks.management_locks.list_at_subscription_level():
        yield entry(it.id, level=it.level)
    for it in az.authorization.role_assignments.list_for_subscription():
        yield entry(it.id, scope=it.scope.lower(), principalId=it.principal_id)
    for it in az.authorization.deny_assignments.list():
        yield entry(it.id, scope=it.scope.lower())


def directory(az: Clients) -> Iterator[Json]:
    for collection in ("applications", "servicePrincipals"):
        for it in az.graph("GET", collection)["value"]:
            tags = dict(tag.partition("=")[::2] for tag in it["tags"])
            about = {"displayName": it["displayName"], "appId": it["appId"]}
            yield {"kind": f"microsoft.graph/{collection.lower()}", "id": it["id"], "tags": tags, **about}
