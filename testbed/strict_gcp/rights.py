"""The permission that each call takes, and those that the caller has."""

from fnmatch import fnmatchcase
from typing import Any

from .call import Call, handles
from .config import Json
from .errors import ApiError
from .storage import bucket_of
from .world import World

# From the "IAM permissions" of each method's reference page, where that is not its own name.
RESOURCES = {
    "regionDisks": "disks",
    "regionInstanceGroups": "instanceGroups",
    "regionInstanceGroupManagers": "instanceGroupManagers",
    "regionInstanceTemplates": "instanceTemplates",
}
VERBS = {
    "aggregatedList": "list",
    "insert": "create",
    "listInstances": "list",
    "listPerInstanceConfigs": "list",
    "listNetworkEndpoints": "get",
    "patch": "update",
    "wait": "get",
}
SERVICES = {"cloudresourcemanager": "resourcemanager", "sqladmin": "cloudsql"}
NEED_NONE = ("testIamPermissions", "tokeninfo")


def parse(allowed: Any) -> dict[str, list[str]]:
    if not isinstance(allowed, dict) or not all(isinstance(it, list) for it in allowed.values()):
        raise TypeError("expected an object with a list of permissions for each project")
    return allowed


def holds(world: World, project: str, permission: str) -> bool:
    """A glob that begins with `!` takes away."""
    matching = [glob for glob in world.rights.get(project, ["*"]) if fnmatchcase(permission, glob.removeprefix("!"))]
    return bool(matching) and not any(glob.startswith("!") for glob in matching)


def permissions_of(call: Call) -> list[str]:
    resource = call.action.split(".")[0]
    service, verb = SERVICES.get(call.service, call.service), VERBS.get(call.verb, call.verb)
    own = f"{service}.{RESOURCES.get(resource, resource)}.{verb}"
    if call.name == "dns:changes.create" and call.body.get("deletions"):
        return [own, "dns.resourceRecordSets.delete"]
    return [] if call.verb in NEED_NONE else [own]


def enforce(call: Call) -> None:
    bucket = call.world.buckets.get(call.labels.get("bucket", ""))
    for permission in permissions_of(call):
        if not holds(call.world, bucket.project if bucket else call.project, permission):
            raise ApiError(403, "forbidden", f"Required '{permission}' permission for '{call.path}'")


def held(world: World, project: str, asked: list[str]) -> Json:
    if any("*" in permission for permission in asked):
        raise ApiError(400, "INVALID_ARGUMENT", "Permissions with wildcards are not allowed.")
    granted = [permission for permission in asked if holds(world, project, permission)]
    return {"permissions": granted} if granted else {}


@handles("cloudresourcemanager:projects.testIamPermissions")
def in_project(call: Call) -> Json:
    return held(call.world, call.project, call.body.get("permissions", []))


@handles("storage:buckets.testIamPermissions")
def on_bucket(call: Call) -> Json:
    granted = held(call.world, bucket_of(call).project, call.request.args.getlist("permissions"))
    return {"kind": "storage#testIamPermissionsResponse", **granted}
