"""ElastiCache's tables, lists and tags, and its subnet and parameter groups."""

from ..call import Call, Json, handles
from ..refusals import refuse_if
from .store import Row, Table, as_list, by_arn, page, pick, retag, subnet_of, users


def table(prefix: str, not_found: str, status: int = 404) -> Table:
    return Table("elasticache", f"{prefix}:", "ARN", not_found, not_found.replace("NotFound", "AlreadyExists"), status)


CLUSTERS = table("cluster", "CacheClusterNotFound")
REPLICATION_GROUPS = table("replicationgroup", "ReplicationGroupNotFoundFault")
SERVERLESS = table("serverlesscache", "ServerlessCacheNotFoundFault")
SNAPSHOTS = table("snapshot", "SnapshotNotFoundFault")
SERVERLESS_SNAPSHOTS = table("serverlesscachesnapshot", "ServerlessCacheSnapshotNotFoundFault")
SUBNET_GROUPS = table("subnetgroup", "CacheSubnetGroupNotFoundFault", 400)
PARAMETER_GROUPS = table("parametergroup", "CacheParameterGroupNotFound")
# By a list's field: its table, and the parameter that names one row.
LISTS = {
    "CacheClusters": (CLUSTERS, "CacheClusterId"),
    "ReplicationGroups": (REPLICATION_GROUPS, "ReplicationGroupId"),
    "ServerlessCaches": (SERVERLESS, "ServerlessCacheName"),
    "Snapshots": (SNAPSHOTS, "SnapshotName"),
    "ServerlessCacheSnapshots": (SERVERLESS_SNAPSHOTS, "ServerlessCacheSnapshotName"),
    "CacheSubnetGroups": (SUBNET_GROUPS, "CacheSubnetGroupName"),
    "CacheParameterGroups": (PARAMETER_GROUPS, "CacheParameterGroupName"),
}
# By an ARN's resource type: the status field, and the code for a row that is not available.
STATES = {
    "cluster": ("CacheClusterStatus", "InvalidCacheClusterState"),
    "replicationgroup": ("Status", "InvalidReplicationGroupState"),
    "serverlesscache": ("Status", "InvalidServerlessCacheStateFault"),
    "snapshot": ("SnapshotStatus", "InvalidSnapshotState"),
    "serverlesscachesnapshot": ("Status", "InvalidServerlessCacheSnapshotStateFault"),
}


def status_field(row: Row) -> str:
    return STATES[row.arn.split(":")[5]][0]


def available(row: Row) -> Row:
    field, code = STATES[row.arn.split(":")[5]]
    refuse_if(row[field] != "available", code, f"{row.name} is {row[field]}, not available.")
    return row


@handles(*(f"elasticache:Describe{key}" for key in LISTS))
def describe(call: Call) -> Json:
    """DescribeSnapshots gives an empty list for an unknown name."""
    source, parameter = LISTS[key := call.action.removeprefix("Describe")]
    rows = source.rows(call) if source is SNAPSHOTS else source.select(call, parameter)
    if source in (SNAPSHOTS, SERVERLESS_SNAPSHOTS):
        asked = pick(call.params, "SnapshotName", "CacheClusterId", "ReplicationGroupId", "ServerlessCacheName")
        rows = {name: row for name, row in rows.items() if asked.items() <= row.items()}
    return page(call, key, rows)


@handles("elasticache:CreateCacheSubnetGroup")
def create_subnet_group(call: Call) -> Json:
    subnets = [subnet_of(call, name) for name in call["SubnetIds"]]
    fields = call.params | {"VpcId": subnets[0].vpc_id, "Subnets": [{"SubnetIdentifier": it.id} for it in subnets]}
    return {"CacheSubnetGroup": SUBNET_GROUPS.add(call, call["CacheSubnetGroupName"], fields)}


@handles("elasticache:CreateCacheParameterGroup")
def create_parameter_group(call: Call) -> Json:
    return {"CacheParameterGroup": PARAMETER_GROUPS.add(call, call["CacheParameterGroupName"], call.params)}


@handles("elasticache:DeleteCacheSubnetGroup", "elasticache:DeleteCacheParameterGroup")
def delete_group(call: Call) -> Json:
    """Neither a group that a cluster uses nor a default one can be deleted."""
    source, parameter = LISTS[f"{call.action.removeprefix('Delete')}s"]
    row = source.get(call, call[parameter])
    code = "CacheSubnetGroupInUse" if source is SUBNET_GROUPS else "InvalidCacheParameterGroupState"
    refuse_if(row.name.startswith("default."), "InvalidParameterValue", "A default group cannot be deleted.")
    refuse_if(users(call, row), code, f"The group {row.name} is currently in use by a cache cluster.")
    source.remove(call, row)
    return {}


@handles(*(f"elasticache:{it}" for it in ("ListTagsForResource", "AddTagsToResource", "RemoveTagsFromResource")))
def tags(call: Call) -> Json:
    """ListTagsForResource: it fails unless the cluster is available, and a group's changes reach its members."""
    row = by_arn(call, call["ResourceName"], (it[0] for it in LISTS.values()), "InvalidARN")
    # Of the codes that the call lists, none is about a cluster's state.
    busy = row.get("CacheClusterStatus", "available") != "available"
    refuse_if(busy, CLUSTERS.not_found, f"{row.name} is either not present or not available.", 404)
    if "Status" in row:
        available(row)
    for target in (row, *(CLUSTERS.get(call, name) for name in row.get("MemberClusters", []))):
        retag(call, target)
    return {"TagList": as_list(row.tags)}
