"""ECS's tables, task definitions and tasks."""

import uuid
from collections.abc import Callable

from moto.core.utils import utcnow

from ..call import AwsError, Call, Json, handles, own
from ..interfaces import release
from ..refusals import refuse_if
from .store import Row, Table, Tags, arn_of, as_list, page, pick, plug, tags_of, users

INVALID = "InvalidParameterException"
CLUSTERS = Table("ecs", "cluster/", "clusterArn", "ClusterNotFoundException", INVALID, 400)
SERVICES = Table("ecs", "service/", "serviceArn", "ServiceNotFoundException", INVALID, 400)
TASKS = Table("ecs", "task/", "taskArn", INVALID, INVALID, 400)
DEFINITIONS = Table("ecs", "task-definition/", "taskDefinitionArn", "ClientException", INVALID, 400)


def cluster_of(call: Call) -> Row:
    return CLUSTERS.get(call, call.params.get("cluster", "default"))


def within(cluster: Row, name: str) -> str:
    return name if name.startswith("arn:") else f"{cluster.name}/{name}"


def shown(call: Call, row: Row) -> Json:
    """The Describe calls give tags only with `include`."""
    wanted = call.mutates or "TAGS" in call.params.get("include", [])
    return row | {"tags": as_list(row.tags, "key", "value") if wanted else None}


def described(call: Call, table: Table, key: str, names: list[str], show: Callable[[Call, Row], Json]) -> Json:
    """What is missing is in `failures`, not an error."""
    limit = 10 if table is SERVICES else 100
    refuse_if(not 1 <= len(names) <= limit, INVALID, f"{key} must have between 1 and {limit} items.")
    found = {name: table.find(call, name) for name in names}
    absent = [it if it[:4] == "arn:" else arn_of(call, "ecs", table.prefix + it) for it in names if not found[it]]
    failures = [{"arn": arn, "reason": "MISSING"} for arn in absent]
    return {key: [show(call, row) for row in found.values() if row], "failures": failures}


def definition(call: Call, name: str) -> Row:
    """A family's name stands for its latest active revision."""
    active = [it for it in DEFINITIONS.rows(call).values() if it["family"] == name and it["status"] == "ACTIVE"]
    if row := active[-1] if active else DEFINITIONS.find(call, name):
        return row
    gone = "The specified task definition does not exist." if call.mutates else "Unable to describe task definition."
    raise AwsError("ClientException", gone)


def usable(call: Call) -> Row:
    row = definition(call, call["taskDefinition"])
    refuse_if(row["status"] != "ACTIVE", "ClientException", "TaskDefinition is inactive")
    return row


@handles("ecs:RegisterTaskDefinition")
def register(call: Call) -> Json:
    revisions, family = own(call.ec2, "task_revisions"), call["family"]
    revisions[family] = revision = revisions.get(family, 0) + 1
    fields = call.params | {"revision": revision, "status": "ACTIVE", "registeredAt": utcnow()}
    row = DEFINITIONS.add(call, f"{family}:{revision}", fields)
    return {"taskDefinition": row, "tags": shown(call, row)["tags"]}


@handles("ecs:DescribeTaskDefinition")
def describe_definition(call: Call) -> Json:
    row = definition(call, call["taskDefinition"])
    return {"taskDefinition": row, "tags": shown(call, row)["tags"]}


@handles("ecs:ListTaskDefinitions")
def list_definitions(call: Call) -> Json:
    """ListTaskDefinitions: only ACTIVE ones by default, and `familyPrefix` is a full family name."""
    status, family = call.params.get("status", "ACTIVE"), call.params.get("familyPrefix")
    rows = [it for it in DEFINITIONS.rows(call).values() if it["status"] == status and family in (None, it["family"])]
    return page(call, "taskDefinitionArns", {f"{it['family']}:{it['revision']:09}": it.arn for it in rows})


@handles("ecs:DeregisterTaskDefinition")
def deregister(call: Call) -> Json:
    refuse_if(":" not in call["taskDefinition"], INVALID, "A revision must be specified.")
    row = definition(call, call["taskDefinition"])
    refuse_if(row["status"] == "DELETE_IN_PROGRESS", "ClientException", "The task definition is being deleted.")
    row["status"] = "INACTIVE"
    return {"taskDefinition": row}


def sweep(call: Call) -> None:
    """DeleteTaskDefinitions: a revision stays DELETE_IN_PROGRESS until its tasks and services have ended."""
    for row in list(DEFINITIONS.rows(call).values()):
        if row["status"] == "DELETE_IN_PROGRESS" and not users(call, row):
            DEFINITIONS.remove(call, row)


@handles("ecs:DeleteTaskDefinitions")
def delete_definitions(call: Call) -> Json:
    """DeleteTaskDefinitions: up to 10 revisions, each deregistered first."""
    refuse_if(len(call["taskDefinitions"]) > 10, INVALID, "At most 10 task definitions can be deleted at once.")
    deleted, failures = [], []
    for name in call["taskDefinitions"]:
        if not (row := DEFINITIONS.find(call, name)):
            failures.append({"arn": name, "reason": "The specified task definition does not exist."})
        elif row["status"] == "ACTIVE":
            failures.append({"arn": name, "reason": "The specified task definition is still in ACTIVE status."})
        else:
            row["status"] = "DELETE_IN_PROGRESS"
            deleted.append(row)
    call.clock.later("task-definition", lambda: sweep(call))
    return {"taskDefinitions": deleted, "failures": failures}


def launch(call: Call, cluster: Row, spec: Json, tags: Tags) -> Row:
    source, key = definition(call, spec["taskDefinition"]), str(uuid.uuid4())
    fields = {"group": f"family:{source['family']}", **pick(spec, "group", "startedBy", "launchType")}
    fields |= {"clusterArn": cluster.arn, "taskDefinitionArn": source.arn, "createdAt": utcnow()}
    fields |= {"lastStatus": "RUNNING", "desiredStatus": "RUNNING"}
    row = TASKS.add(call, f"{cluster.name}/{uuid.uuid4().hex}", fields, tags)
    row.uses = {cluster.arn, source.arn}
    if network := spec.get("networkConfiguration", {}).get("awsvpcConfiguration"):
        signs = ("interface", "amazon-ecs", arn_of(call, "ecs", f"attachment/{key}"))
        row.interfaces = plug(call, network["subnets"][:1], network.get("securityGroups", []), signs)
        details = as_list({"subnetId": network["subnets"][0], "networkInterfaceId": row.interfaces[0]}, "name", "value")
        row["attachments"] = [{"id": key, "type": "ElasticNetworkInterface", "status": "ATTACHED", "details": details}]
    return row


def stop(call: Call, row: Row) -> None:
    """StopTask: "Any tags associated with the task will be deleted"."""

    def finish() -> None:
        row["lastStatus"], row.uses = "STOPPED", set()
        row.tags.clear()
        release(call.ec2, row.interfaces)
        sweep(call)

    if row["desiredStatus"] != "STOPPED":
        row.update(desiredStatus="STOPPED", lastStatus="DEACTIVATING")
        call.clock.later("task", finish)


@handles("ecs:RunTask")
def run(call: Call) -> Json:
    cluster = cluster_of(call)
    refuse_if(cluster["status"] != "ACTIVE", CLUSTERS.not_found, "The referenced cluster was inactive.")
    usable(call)
    rows = [launch(call, cluster, call.params, tags_of(call)) for _ in range(call.params.get("count", 1))]
    return {"tasks": [shown(call, row) for row in rows], "failures": []}


@handles("ecs:ListTasks")
def list_tasks(call: Call) -> Json:
    """ListTasks: by default, those whose desired status is RUNNING."""
    asked = {"desiredStatus": "RUNNING", **pick(call.params, "desiredStatus", "startedBy", "launchType")}
    asked["clusterArn"] = cluster_of(call).arn
    if service := call.params.get("serviceName"):
        asked["group"] = f"service:{service.split('/')[-1]}"
    rows = [row for row in TASKS.rows(call).values() if asked.items() <= row.items()]
    if family := call.params.get("family"):
        rows = [row for row in rows if f"/{family}:" in row["taskDefinitionArn"]]
    return page(call, "taskArns", {row.arn: row.arn for row in rows})


@handles("ecs:DescribeTasks")
def describe_tasks(call: Call) -> Json:
    cluster = cluster_of(call)
    return described(call, TASKS, "tasks", [within(cluster, name) for name in call["tasks"]], shown)
