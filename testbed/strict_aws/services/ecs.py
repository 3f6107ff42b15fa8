"""ECS clusters and services. Both stay readable, and in the tag index, once they are INACTIVE."""

from moto.core.utils import utcnow

from ..call import AwsError, Call, Json, handles
from ..refusals import refuse_if
from .ecs_tasks import (
    CLUSTERS,
    DEFINITIONS,
    INVALID,
    SERVICES,
    TASKS,
    cluster_of,
    described,
    launch,
    shown,
    stop,
    sweep,
    usable,
    within,
)
from .store import Row, Table, as_list, by_arn, page, retag, users


def held_by(call: Call, cluster: Row, field: str) -> list[Row]:
    return [row for row in users(call, cluster) if field in row]


def show_cluster(call: Call, row: Row) -> Json:
    counts = {"activeServicesCount": sum(it["status"] == "ACTIVE" for it in held_by(call, row, "serviceArn"))}
    counts |= {"runningTasksCount": len(held_by(call, row, "taskArn")), "pendingTasksCount": 0}
    return shown(call, row) | counts | {"registeredContainerInstancesCount": 0}


def make_room(call: Call, table: Table, name: str) -> None:
    if (old := table.find(call, name)) and old["status"] == "INACTIVE":
        table.remove(call, old)


@handles("ecs:CreateCluster")
def create_cluster(call: Call) -> Json:
    make_room(call, CLUSTERS, name := call.params.get("clusterName", "default"))
    fields = call.params | {"clusterName": name, "status": "ACTIVE"}
    return {"cluster": show_cluster(call, CLUSTERS.find(call, name) or CLUSTERS.add(call, name, fields))}


@handles("ecs:ListClusters")
def list_clusters(call: Call) -> Json:
    return page(
        call, "clusterArns", {it.arn: it.arn for it in CLUSTERS.rows(call).values() if it["status"] == "ACTIVE"}
    )


@handles("ecs:DescribeClusters")
def describe_clusters(call: Call) -> Json:
    return described(call, CLUSTERS, "clusters", call.params.get("clusters") or ["default"], show_cluster)


@handles("ecs:ListContainerInstances")
def list_container_instances(call: Call) -> Json:
    cluster_of(call)
    return {"containerInstanceArns": []}


@handles("ecs:DeleteCluster")
def delete_cluster(call: Call) -> Json:
    row = cluster_of(call)
    for field, noun in (("serviceArn", "Services"), ("taskArn", "Tasks")):
        message = f"The Cluster cannot be deleted while {noun} are active."
        refuse_if(held_by(call, row, field), f"ClusterContains{noun}Exception", message)
    row["status"] = "INACTIVE"
    return {"cluster": show_cluster(call, row)}


def scale(call: Call, service: Row) -> None:
    cluster, group = CLUSTERS.get(call, service["clusterArn"]), f"service:{service['serviceName']}"
    tasks = [it for it in held_by(call, cluster, "taskArn") if it["group"] == group and it["lastStatus"] == "RUNNING"]
    for task in tasks[service["desiredCount"] :]:
        stop(call, task)
    tags = service.tags if service.get("propagateTags") == "SERVICE" else {}
    for _ in range(service["desiredCount"] - len(tasks)):
        launch(call, cluster, service | {"group": group, "startedBy": "ecs-svc/1234567890123456789"}, tags)
    service["runningCount"] = service["desiredCount"]


@handles("ecs:CreateService")
def create_service(call: Call) -> Json:
    cluster, source = cluster_of(call), usable(call)
    refuse_if(cluster["status"] != "ACTIVE", CLUSTERS.not_found, "The referenced cluster was inactive.")
    make_room(call, SERVICES, name := within(cluster, call["serviceName"]))
    fields = {"desiredCount": 0, "schedulingStrategy": "REPLICA", **call.params, "createdAt": utcnow()}
    fields |= {"status": "ACTIVE", "clusterArn": cluster.arn, "taskDefinition": source.arn, "pendingCount": 0}
    row = SERVICES.add(call, name, fields)
    row.uses = {cluster.arn, source.arn}
    scale(call, row)
    return {"service": shown(call, row)}


@handles("ecs:ListServices")
def list_services(call: Call) -> Json:
    """DeleteService: a DRAINING service is already unlisted. ListServices: a page has 10 by default."""
    rows = held_by(call, cluster_of(call), "serviceArn")
    return page(call, "serviceArns", {it.arn: it.arn for it in rows if it["status"] == "ACTIVE"}, 10)


@handles("ecs:DescribeServices")
def describe_services(call: Call) -> Json:
    cluster = cluster_of(call)
    return described(call, SERVICES, "services", [within(cluster, name) for name in call["services"]], shown)


def service_of(call: Call) -> Row:
    cluster = cluster_of(call)
    row = SERVICES.get(call, within(cluster, call["service"]))
    refuse_if(row["clusterArn"] != cluster.arn, SERVICES.not_found, "Service not found.")
    return row


@handles("ecs:UpdateService")
def update_service(call: Call) -> Json:
    row = service_of(call)
    refuse_if(row["status"] != "ACTIVE", "ServiceNotActiveException", "Service was not ACTIVE.")
    row["desiredCount"] = call.params.get("desiredCount", row["desiredCount"])
    scale(call, row)
    return {"service": shown(call, row)}


@handles("ecs:DeleteService")
def delete_service(call: Call) -> Json:
    """DeleteService: without `force`, it must first be scaled to zero."""
    row = service_of(call)

    def finish() -> None:
        row["status"], row.uses = "INACTIVE", set()
        sweep(call)

    if row["status"] == "ACTIVE":
        scaled = row["desiredCount"] and not call.params.get("force")
        refuse_if(scaled, INVALID, "The service cannot be stopped while it is scaled above 0.")
        row.update(status="DRAINING", desiredCount=0)
        scale(call, row)
        call.clock.later("task", finish)
    return {"service": shown(call, row)}


@handles("ecs:StopTask")
def stop_task(call: Call) -> Json:
    """A service replaces its stopped task."""
    cluster = cluster_of(call)
    if not (row := TASKS.find(call, within(cluster, call["task"]))):
        raise AwsError(INVALID, "The referenced task was not found.")
    stop(call, row)
    for service in held_by(call, cluster, "serviceArn"):
        scale(call, service)
    return {"task": shown(call, row)}


@handles("ecs:ListTagsForResource", "ecs:TagResource", "ecs:UntagResource")
def tags(call: Call) -> Json:
    row = by_arn(call, call["resourceArn"], (CLUSTERS, SERVICES, TASKS, DEFINITIONS), INVALID)
    return retag(call, row) | {"tags": as_list(row.tags, "key", "value")}
