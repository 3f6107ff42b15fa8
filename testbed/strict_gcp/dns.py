"""Cloud DNS: zones, record sets and atomic changes."""

from .call import Call, handles, merge
from .clock import timestamp
from .config import Json
from .errors import ApiError, already_exists, invalid, unimplemented
from .paging import page
from .world import Zone

FIXED = ("kind", "id", "name", "dnsName", "visibility", "creationTime", "nameServers")
NAME_SERVERS = [f"ns-cloud-a{n}.googledomains.com." for n in range(1, 5)]
SOA = f"{NAME_SERVERS[0]} cloud-dns-hostmaster.google.com. 1 21600 3600 259200 300"


def missing(what: str, name: str) -> ApiError:
    return ApiError(404, "notFound", f"The '{what}' resource named '{name}' does not exist.")


def zone_key(call: Call) -> str:
    wanted = call.labels["managedZone"]
    for key, zone in call.world.zones.items():
        if key.startswith(f"{call.project}/") and wanted in (zone.resource["name"], zone.resource["id"]):
            return key
    raise missing("parameters.managedZone", wanted)


def zone_of(call: Call) -> Zone:
    return call.world.zones[zone_key(call)]


def stored(record: Json) -> Json:
    members = {key: value for key, value in record.items() if value not in (None, [])}
    return {"rrdatas": [], "signatureRrdatas": [], "ttl": 0, **members, "kind": "dns#resourceRecordSet"}


@handles("dns:managedZones.create")
def create_zone(call: Call) -> Json:
    body = merge({"visibility": "public"}, call.body)
    if not body.get("name") or not body.get("dnsName", "").endswith("."):
        raise invalid("A zone needs a name, and a dnsName that ends with a dot")
    if (key := f"{call.project}/{body['name']}") in call.world.zones:
        raise already_exists(body["name"])
    body |= {"kind": "dns#managedZone", "id": call.world.new_id(), "creationTime": timestamp()}
    zone = call.world.zones[key] = Zone(body | {"nameServers": NAME_SERVERS})
    for kind, data in (("NS", NAME_SERVERS), ("SOA", [SOA])):
        zone.records[body["dnsName"], kind] = stored(
            {"name": body["dnsName"], "type": kind, "ttl": 21600, "rrdatas": data}
        )
    return zone.resource


@handles("dns:managedZones.get")
def get_zone(call: Call) -> Json:
    return zone_of(call).resource


@handles("dns:managedZones.list")
def list_zones(call: Call) -> Json:
    zones = {key: zone.resource for key, zone in call.world.zones.items() if key.startswith(f"{call.project}/")}
    zones = {key: zone for key, zone in zones.items() if call.query.get("dnsName") in (None, zone["dnsName"])}
    return {"kind": "dns#managedZonesListResponse", "managedZones": [], **page(call, "managedZones", zones)}


@handles("dns:managedZones.patch", "dns:managedZones.update")
def edit_zone(call: Call) -> Json:
    """A patch merges labels, so leaving one out does not remove it; an update replaces them."""
    zone = zone_of(call)
    old = zone.resource
    for key in ("name", "dnsName", "visibility"):
        if call.body.get(key, old[key]) != old[key]:
            raise ApiError(400, "immutableField", f"The field 'entity.managedZone.{key}' cannot be modified.")
    if call.verb == "update" and not {"name", "dnsName"} <= call.body.keys():
        raise ApiError(400, "required", "An update needs the whole zone, with its name and dnsName.")
    new = merge(old if call.verb == "patch" else {}, call.body) | {key: old[key] for key in FIXED}
    zone.resource = {key: value for key, value in new.items() if value != {}}
    result: Json = {"kind": "dns#operation", "id": call.world.new_id(), "type": "UPDATE", "status": "pending"}
    result |= {"startTime": timestamp(), "zoneContext": {"oldValue": old, "newValue": zone.resource}}
    zone.operations[result["id"]] = result
    call.world.clock.later("change", lambda: result.update(status="done"))
    return result


@handles("dns:managedZoneOperations.get")
def get_operation(call: Call) -> Json:
    if found := zone_of(call).operations.get(call.labels["operation"]):
        return found
    raise missing("parameters.operation", call.labels["operation"])


@handles("dns:managedZones.delete")
def delete_zone(call: Call) -> None:
    if len(zone_of(call).records) > 2:
        message = f"The resource named '{call.labels['managedZone']}' cannot be deleted because it is not empty"
        raise ApiError(400, "containerNotEmpty", message)
    del call.world.zones[zone_key(call)]


@handles("dns:resourceRecordSets.list")
def list_records(call: Call) -> Json:
    if "filter" in call.query:
        raise unimplemented("filters on record sets")
    if "type" in call.query and "name" not in call.query:
        raise ApiError(400, "required", "The 'parameters.name' parameter is required but was missing.")
    records = {
        f"{name} {kind}": record
        for (name, kind), record in zone_of(call).records.items()
        if call.query.get("name", name) == name and call.query.get("type", kind) == kind
    }
    return {"kind": "dns#resourceRecordSetsListResponse", "rrsets": [], **page(call, "rrsets", records)}


def record_of(call: Call) -> Json:
    if found := zone_of(call).records.get((call.labels["name"], call.labels["type"])):
        return found
    raise missing("parameters.name", call.labels["name"])


handles("dns:resourceRecordSets.get")(record_of)


@handles("dns:resourceRecordSets.create")
def create_record(call: Call) -> Json:
    change(call, [], [call.body])
    return stored(call.body)


@handles("dns:resourceRecordSets.delete")
def delete_record(call: Call) -> Json:
    change(call, [record_of(call)], [])
    return {}


@handles("dns:changes.create")
def create_change(call: Call) -> Json:
    return change(call, call.body.get("deletions") or [], call.body.get("additions") or [])


@handles("dns:changes.get")
def get_change(call: Call) -> Json:
    if found := zone_of(call).changes.get(call.labels["changeId"]):
        return found
    raise missing("parameters.changeId", call.labels["changeId"])


@handles("dns:changes.list")
def list_changes(call: Call) -> Json:
    changes = {key.zfill(9): item for key, item in zone_of(call).changes.items()}
    return {"kind": "dns#changesListResponse", "changes": [], **page(call, "changes", changes)}


def content(record: Json) -> Json:
    return record | {"rrdatas": sorted(record["rrdatas"])}


def change(call: Call, deletions: list[Json], additions: list[Json]) -> Json:
    zone = zone_of(call)
    records, apex = dict(zone.records), zone.resource["dnsName"]
    deletions, additions = [stored(item) for item in deletions], [stored(item) for item in additions]
    if not deletions + additions or not all({"name", "type"} <= item.keys() for item in deletions + additions):
        raise ApiError(400, "required", "A change needs at least one record set, and each needs a name and a type.")
    for index, record in enumerate(deletions):
        where = f"entity.change.deletions[{index}]"
        if not (current := records.pop((record["name"], record["type"]), None)):
            raise missing(where, f"{record['name']} ({record['type']})")
        if content(current) != content(record):
            raise ApiError(412, "conditionNotMet", f"Precondition not met for '{where}'")
    for record in additions:
        if not f".{record['name']}".endswith(f".{apex}"):
            raise invalid(f"Invalid value for the record set's name: '{record['name']}' is outside '{apex}'")
        if records.setdefault((record["name"], record["type"]), record) is not record:
            raise already_exists(f"{record['name']} ({record['type']})")
    if not {(apex, "NS"), (apex, "SOA")} <= records.keys():
        raise ApiError(400, "invalidZoneApex", "A zone must contain exactly one NS and one SOA record set at its apex.")
    zone.records = records
    result: Json = {"kind": "dns#change", "id": str(len(zone.changes) + 1), "status": "pending"}
    result |= {"startTime": timestamp(), "additions": additions, "deletions": deletions}
    zone.changes[result["id"]] = result
    call.world.clock.later("change", lambda: result.update(status="done"))
    return result
