"""ElastiCache's clusters, replication groups, serverless caches and their snapshots."""

from moto.core.utils import utcnow

from ..call import Call, Json, handles
from ..interfaces import release
from ..refusals import refuse_if
from .elasticache_groups import (
    CLUSTERS,
    PARAMETER_GROUPS,
    REPLICATION_GROUPS,
    SERVERLESS,
    SERVERLESS_SNAPSHOTS,
    SNAPSHOTS,
    SUBNET_GROUPS,
    available,
    status_field,
)
from .store import Row, Table, pick, plug


def add_cluster(call: Call, name: str) -> Row:
    fields = {"Engine": "redis", "NumCacheNodes": 1, **call.params, "CacheClusterId": name}
    default, groups = f"default.{fields['Engine']}", fields.get("SecurityGroupIds", [])
    if default not in PARAMETER_GROUPS.rows(call):
        PARAMETER_GROUPS.add(call, default, {"CacheParameterGroupName": default}, {})
    parameters = PARAMETER_GROUPS.get(call, fields.get("CacheParameterGroupName", default))
    subnets = SUBNET_GROUPS.get(call, given) if (given := fields.get("CacheSubnetGroupName")) else None
    fields |= {"CacheClusterStatus": "available", "CacheClusterCreateTime": utcnow()}
    fields["CacheParameterGroup"] = {"CacheParameterGroupName": parameters.name, "ParameterApplyStatus": "in-sync"}
    fields["SecurityGroups"] = [{"SecurityGroupId": it, "Status": "active"} for it in groups]
    row = CLUSTERS.add(call, name, fields)
    row.uses = {it.arn for it in (parameters, subnets) if it}
    if subnets:
        signs = ("interface", "amazon-elasticache", f"ElastiCache {name}")
        row.interfaces = plug(call, subnets["SubnetIds"][:1], groups, signs)
    return row


def members(call: Call, row: Row) -> list[Row]:
    return [CLUSTERS.get(call, name) for name in row.get("MemberClusters", [])]


@handles("elasticache:CreateCacheCluster")
def create_cluster(call: Call) -> Json:
    group = REPLICATION_GROUPS.get(call, name) if (name := call.params.get("ReplicationGroupId")) else None
    row = add_cluster(call, call["CacheClusterId"])
    if group:
        group["MemberClusters"].append(row.name)
    return {"CacheCluster": row}


@handles("elasticache:CreateReplicationGroup")
def create_group(call: Call) -> Json:
    REPLICATION_GROUPS.vacant(call, name := call["ReplicationGroupId"])
    shards = call.params.get("NumNodeGroups", 1)
    sharded = shards > 1 or call.params.get("ClusterMode") == "enabled"
    size = call.params.get("NumCacheClusters") or call.params.get("ReplicasPerNodeGroup", 0) + 1
    prefixes = [f"{name}-{i + 1:04}" for i in range(shards)] if sharded else [name]
    layout = [[add_cluster(call, f"{prefix}-{i + 1:03}").name for i in range(size)] for prefix in prefixes]
    fields = {"Engine": "redis", **call.params, "Status": "available", "ClusterEnabled": sharded}
    fields |= {"Description": call["ReplicationGroupDescription"], "ReplicationGroupCreateTime": utcnow()}
    fields["MemberClusters"] = [member for shard in layout for member in shard]
    fields["NodeGroups"] = [
        {
            "NodeGroupId": f"{i + 1:04}",
            "NodeGroupMembers": [
                {"CacheClusterId": it, "CurrentRole": None if sharded else "replica" if j else "primary"}
                for j, it in enumerate(shard)
            ],
        }
        for i, shard in enumerate(layout)
    ]
    return {"ReplicationGroup": REPLICATION_GROUPS.add(call, name, fields)}


@handles("elasticache:CreateServerlessCache")
def create_serverless(call: Call) -> Json:
    name = call["ServerlessCacheName"]
    row = SERVERLESS.add(call, name, call.params | {"Status": "available", "CreateTime": utcnow()})
    signs = ("interface", "amazon-elasticache", f"ElastiCache Serverless {name}")
    row.interfaces = plug(call, row.get("SubnetIds", []), row.get("SecurityGroupIds", []), signs)
    return {"ServerlessCache": row}


def take(call: Call, source: Row, name: str) -> Row:
    if "ServerlessCacheName" in source:
        fields = pick(source, "ServerlessCacheName", "KmsKeyId") | {"ServerlessCacheSnapshotName": name}
        fields |= {"SnapshotType": "manual", "CreateTime": utcnow()}
        row = SERVERLESS_SNAPSHOTS.add(call, name, fields | {"ServerlessCacheConfiguration": source})
    else:
        refuse_if(source["Engine"] == "memcached", "SnapshotFeatureNotSupportedFault", "Memcached has no snapshots.")
        fields = pick(source, "CacheClusterId", "ReplicationGroupId", "Engine", "KmsKeyId", "CacheSubnetGroupName")
        row = SNAPSHOTS.add(call, name, fields | {"SnapshotName": name, "SnapshotSource": "manual"})
    row[status_field(row)] = "creating"
    call.clock.later("snapshot", lambda: row.update({status_field(row): "available"}))
    return row


@handles("elasticache:CreateSnapshot")
def create_snapshot(call: Call) -> Json:
    """User Guide, "Taking manual backups": name a cluster, or the replication group if cluster mode is on."""
    if name := call.params.get("ReplicationGroupId"):
        source = REPLICATION_GROUPS.get(call, name)
        advice = "Cannot snapshot a replication group with cluster-mode disabled. Please specify a cache cluster."
        refuse_if(not source["ClusterEnabled"], "InvalidParameterValue", advice)
        busy = [source, *members(call, source)]
    else:
        source = CLUSTERS.get(call, call["CacheClusterId"])
        group = REPLICATION_GROUPS.find(call, source.get("ReplicationGroupId", ""))
        refuse_if(group and group["ClusterEnabled"], "InvalidParameterValue", "Please specify the replication group.")
        busy = [source, group] if group else [source]

    def become(state: str) -> None:
        for it in busy:
            it[status_field(it)] = state

    for it in busy:
        available(it)
    row = take(call, source, call["SnapshotName"])
    become("snapshotting")
    call.clock.later("snapshot", lambda: become("available"))
    return {"Snapshot": row}


@handles("elasticache:CreateServerlessCacheSnapshot")
def create_serverless_snapshot(call: Call) -> Json:
    source = available(SERVERLESS.get(call, call["ServerlessCacheName"]))
    return {"ServerlessCacheSnapshot": take(call, source, call["ServerlessCacheSnapshotName"])}


@handles("elasticache:DeleteSnapshot", "elasticache:DeleteServerlessCacheSnapshot")
def delete_snapshot(call: Call) -> Json:
    noun = call.action.removeprefix("Delete")
    table = SNAPSHOTS if noun == "Snapshot" else SERVERLESS_SNAPSHOTS
    table.remove(call, row := available(table.get(call, call[f"{noun}Name"])))
    return {noun: row | {status_field(row): "deleting"}}


def retire(call: Call, table: Table, row: Row) -> Row:
    doomed = [(CLUSTERS, it) for it in members(call, row)] + [(table, row)]
    if name := call.params.get("FinalSnapshotIdentifier") or call.params.get("FinalSnapshotName"):
        take(call, row, name)

    def finish() -> None:
        for source, it in doomed:
            release(call.ec2, it.interfaces)
            source.remove(call, it)
        for group in REPLICATION_GROUPS.rows(call).values():
            group["MemberClusters"] = [it for it in group["MemberClusters"] if it in CLUSTERS.rows(call)]

    for _, it in doomed:
        it[status_field(it)] = "deleting"
    call.clock.later("cache", finish)
    return row


@handles("elasticache:DeleteCacheCluster")
def delete_cluster(call: Call) -> Json:
    """DeleteCacheCluster: not a group's primary, its last replica, or any member in cluster mode."""
    row = available(CLUSTERS.get(call, call["CacheClusterId"]))
    if group := REPLICATION_GROUPS.find(call, row.get("ReplicationGroupId", "")):
        live = [it.name for it in members(call, group) if it["CacheClusterStatus"] != "deleting"]
        needed = group["ClusterEnabled"] or row.name == live[0] or len(live) <= 2
        refuse_if(needed, "InvalidCacheClusterState", f"{row.name} is needed by the replication group {group.name}.")
    return {"CacheCluster": retire(call, CLUSTERS, row)}


@handles("elasticache:DeleteReplicationGroup")
def delete_group(call: Call) -> Json:
    if call.params.get("RetainPrimaryCluster"):
        raise NotImplementedError("RetainPrimaryCluster is not implemented")
    row = available(REPLICATION_GROUPS.get(call, call["ReplicationGroupId"]))
    return {"ReplicationGroup": retire(call, REPLICATION_GROUPS, row)}


@handles("elasticache:DeleteServerlessCache")
def delete_serverless(call: Call) -> Json:
    return {"ServerlessCache": retire(call, SERVERLESS, available(SERVERLESS.get(call, call["ServerlessCacheName"])))}
