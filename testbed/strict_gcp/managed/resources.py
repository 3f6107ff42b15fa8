"""Create, get, list, patch and delete."""

import uuid

from ..call import Call, handles, merge
from ..clock import timestamp
from ..config import Json
from ..discovery import schemas
from ..errors import ApiError
from ..paging import page
from ..world import REGIONS, World, project_number
from . import assets, clusters, connections
from .kinds import every, kind_of
from .operations import start

DELETING: Json = {
    "container": {"status": "STOPPING"},
    "redis": {"state": "DELETING"},
    "dataproc": {"status": {"state": "DELETING"}},
}


def find(call: Call) -> Json:
    if (call.service, call.path) not in call.world.managed:
        raise ApiError(404, "NOT_FOUND", f"Resource '{call.path}' was not found")
    return call.world.managed[call.service, call.path]


def settled(call: Call) -> Json:
    if f"{call.service}/{call.path}" in call.world.deleting:
        if call.service == "container":
            raise ApiError(400, "FAILED_PRECONDITION", "Cluster is running incompatible operation.")
        raise ApiError(409, "ABORTED", "Operation failed because another operation was already in progress.")
    return find(call)


def new_item(call: Call) -> tuple[str, Json]:
    kind, item = kind_of(call), merge({}, call.body.get("cluster", call.body))
    if call.service == "pubsub":
        if subscription := item.pop("subscription", None):
            item["topic"] = call.world.managed["pubsub", subscription]["topic"]
        return call.path, item | {"name": call.path}
    if not kind.id_parameter:
        return f"{call.path}/{item.get('name') or item['clusterName']}", item
    path = f"{call.path}/{call.query[kind.id_parameter]}"
    # Secret Manager answers with the project's number.
    name = path.replace(call.project, project_number(call.project), 1) if call.service == "secretmanager" else path
    return path, item | {"name": name}


@handles(*every("create", "insert"))
def create(call: Call) -> Json:
    kind, (path, item) = kind_of(call), new_item(call)
    if (call.service, path) in call.world.managed:
        raise ApiError(409, "ALREADY_EXISTS", f"Resource '{path}' already exists")
    schema = (
        "Cluster" if call.service == "container" else call.method["request" if kind.is_slow else "response"]["$ref"]
    )
    made = {"createTime": timestamp(), "uid": str(uuid.uuid4()), "clusterUuid": str(uuid.uuid4())}
    item |= {key: value for key, value in made.items() if key in schemas(call.service)[schema]["properties"]}
    if call.service == "container":
        clusters.create_gke(call.world, path, item)
    elif call.service == "dataproc":
        clusters.create_dataproc(call.world, path, item)
    call.world.managed[call.service, path] = item
    assets.index(call.world, kind, path, item)
    return start(call, "instant", lambda: None) if kind.is_slow else item


handles(*every("get"))(find)


@handles(*every("list"))
def list_items(call: Call) -> Json:
    kind, ours = (
        kind_of(call),
        {path: it for (service, path), it in call.world.managed.items() if service == call.service},
    )
    if topic := call.labels.get("topicsId"):
        wanted = f"projects/{call.project}/topics/{topic}"
        return {
            "subscriptions": [path for path, it in ours.items() if "/subscriptions/" in path and it["topic"] == wanted]
        }
    if call.labels.get("locationsId") == "-" and call.service not in ("container", "redis"):
        raise ApiError(400, "INVALID_ARGUMENT", "The location cannot be the wildcard.")
    asked = call.path.split("/")

    def is_listed(path: str) -> bool:
        parent = path.split("/")[:-1]
        return len(parent) == len(asked) and all(want in (part, "-") for want, part in zip(asked, parent, strict=True))

    items = {path: item for path, item in ours.items() if is_listed(path)}
    down = sorted(call.unreachable)
    if call.service == "container":
        return {"clusters": list(items.values()), **({"missingZones": down} if down else {})}
    reply = page(call, "items" if call.service == "sqladmin" else kind.collection, items)
    return reply | ({"unreachable": down} if down and call.service == "redis" else {})


@handles("run:locations.list", "artifactregistry:locations.list", "secretmanager:locations.list")
def list_locations(call: Call) -> Json:
    return page(call, "locations", {it: {"name": f"{call.path}/{it}", "locationId": it} for it in REGIONS})


@handles("sqladmin:instances.patch", "redis:clusters.patch")
def patch(call: Call) -> Json:
    item = settled(call)
    if call.service == "redis" and not call.query.get("updateMask"):
        raise ApiError(400, "INVALID_ARGUMENT", "An update mask is required.")
    return start(call, "patch", lambda: item.update(merge(item, call.body)))


def check_deletable(call: Call, item: Json) -> None:
    if item.get("settings", item).get("deletionProtectionEnabled"):
        raise ApiError(400, "FAILED_PRECONDITION", "The instance is protected. Please disable the deletion protection.")
    primary = f"{call.project}:{item.get('name')}"
    if any(it.get("masterInstanceName") == primary for it in call.world.managed.values()):
        raise ApiError(
            400, "INVALID_ARGUMENT", "The requested operation is not valid for a replication master instance."
        )


def remove(world: World, service: str, path: str) -> None:
    item = world.managed.pop((service, path))
    world.deleting.discard(f"{service}/{path}")
    clusters.remove_members(world, f"{service}/{path}")
    connections.hold_after_delete(world, item)
    for other in world.managed.values():
        if other.get("topic") == path:
            other["topic"] = "_deleted-topic_"


@handles(*every("delete"))
def delete(call: Call) -> Json:
    world, item = call.world, settled(call)
    check_deletable(call, item)
    if not kind_of(call).is_slow:
        remove(world, call.service, call.path)
        return {}
    if not call.doom:
        world.deleting.add(f"{call.service}/{call.path}")
        item.update(DELETING.get(call.service, {}))
    return start(call, "managed", lambda: remove(world, call.service, call.path))
