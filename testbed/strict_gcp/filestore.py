"""Filestore instances, their snapshots and their long-running operations."""

import re
from collections.abc import Callable

from .call import Call, handles, merge
from .clock import timestamp
from .config import Json
from .errors import RPC_CODES, UNKNOWN, ApiError
from .filters import select
from .paging import page
from .world import REGIONS, ZONES

TYPES = "type.googleapis.com/google."


def lookup(table: dict[str, Json], name: str) -> Json:
    if name not in table:
        raise ApiError(404, "NOT_FOUND", f"Resource '{name}' was not found")
    return table[name]


def settled(call: Call, name: str) -> Json:
    item = lookup(call.world.filestores, name)
    if item["state"] != "READY":
        raise ApiError(409, "ABORTED", f"unable to queue the operation: '{name}' is {item['state']}")
    return item


def start(call: Call, target: str, duration: str, effect: Callable[[], Json]) -> Json:
    """`effect` runs at the end and gives the response, unless the operation is to fail."""
    name = "/".join([*target.split("/")[:4], "operations", f"operation-{call.world.new_id()}"])
    metadata = {"@type": f"{TYPES}cloud.common.OperationMetadata", "createTime": timestamp(), "apiVersion": "v1"}
    result: Json = {"name": name, "done": False, "metadata": metadata | {"target": target, "verb": call.verb}}
    error = call.late_error = call.doom

    def finish() -> None:
        result["done"], result["metadata"]["endTime"] = True, timestamp()
        if error:
            number = dict(RPC_CODES.values()).get(error.reason, RPC_CODES.get(error.status, UNKNOWN)[1])
            result["error"] = {"code": number, "message": error.message}
        else:
            result["response"] = effect()

    call.world.operations[name] = result
    call.world.clock.later(duration, finish, call.stall)
    return result


def create(call: Call, table: dict[str, Json], schema: str) -> Json:
    short = call.query.get(f"{schema.lower()}Id", "")
    if not re.fullmatch(r"[a-z]([-a-z0-9]{0,61}[a-z0-9])?", short) or call.labels["locationsId"] not in (
        *ZONES,
        *REGIONS,
    ):
        raise ApiError(400, "INVALID_ARGUMENT", f"invalid id '{short}' or location '{call.labels['locationsId']}'")
    if (name := f"{call.path}/{short}") in table:
        raise ApiError(409, "ALREADY_EXISTS", f"Resource '{name}' already exists")

    def effect() -> Json:
        table[name] = merge({}, call.body) | {"name": name, "state": "READY", "createTime": timestamp()}
        return {"@type": f"{TYPES}cloud.filestore.v1.{schema}", **table[name]}

    return start(call, name, "instant", effect)


def snapshots_of(call: Call, instance: str) -> dict[str, Json]:
    return {name: item for name, item in call.world.snapshots.items() if name.startswith(f"{instance}/")}


@handles("file:instances.create")
def create_instance(call: Call) -> Json:
    return create(call, call.world.filestores, "Instance")


@handles("file:instances.get")
def get_instance(call: Call) -> Json:
    return lookup(call.world.filestores, call.path)


@handles("file:instances.list")
def list_instances(call: Call) -> Json:
    items = {}
    for name, item in call.world.filestores.items():
        project, location = name.split("/")[1:4:2]
        if (
            project == call.project
            and call.labels["locationsId"] in ("-", location)
            and location not in call.unreachable
        ):
            items[name] = item
    reply = page(call, "instances", select(call.query.get("filter", ""), items))
    return reply | ({"unreachable": sorted(call.unreachable)} if call.unreachable else {})


@handles("file:instances.patch")
def patch_instance(call: Call) -> Json:
    item = settled(call, call.path)
    mask = [re.sub(r"_(.)", lambda found: found[1].upper(), f) for f in call.query.get("updateMask", "").split(",")]
    if not set(mask) <= {
        "description",
        "labels",
        "fileShares",
        "deletionProtectionEnabled",
        "deletionProtectionReason",
    }:
        raise ApiError(400, "INVALID_ARGUMENT", f"invalid update mask {mask}")

    def effect() -> Json:
        for field in mask:
            item.pop(field, None)
            item.update({field: call.body[field]} if call.body.get(field) else {})
        return {"@type": f"{TYPES}cloud.filestore.v1.Instance", **item}

    return start(call, call.path, "patch", effect)


@handles("file:instances.delete")
def delete_instance(call: Call) -> Json:
    item = settled(call, call.path)
    if item.get("deletionProtectionEnabled"):
        raise ApiError(400, "FAILED_PRECONDITION", f"instance '{call.path}' has deletion protection enabled")
    if snapshots_of(call, call.path) and not call.flag("force"):
        raise ApiError(400, "FAILED_PRECONDITION", f"instance '{call.path}' has snapshots; set force to delete them")
    if not call.doom:
        item["state"] = "DELETING"

    def effect() -> Json:
        for name in snapshots_of(call, call.path):
            del call.world.snapshots[name]
        del call.world.filestores[call.path]
        return {"@type": f"{TYPES}protobuf.Empty"}

    return start(call, call.path, "filestore", effect)


@handles("file:snapshots.create")
def create_snapshot(call: Call) -> Json:
    settled(call, call.path.removesuffix("/snapshots"))
    return create(call, call.world.snapshots, "Snapshot")


@handles("file:snapshots.list")
def list_snapshots(call: Call) -> Json:
    lookup(call.world.filestores, instance := call.path.removesuffix("/snapshots"))
    return page(call, "snapshots", select(call.query.get("filter", ""), snapshots_of(call, instance)))


@handles("file:snapshots.delete")
def delete_snapshot(call: Call) -> Json:
    lookup(call.world.snapshots, call.path)

    def effect() -> Json:
        call.world.snapshots.pop(call.path, None)
        return {"@type": f"{TYPES}protobuf.Empty"}

    return start(call, call.path, "snapshot", effect)


@handles("file:operations.get")
def get_operation(call: Call) -> Json:
    return lookup(call.world.operations, call.path)
