"""RDS instances, read replicas and Aurora clusters."""

import secrets
from functools import partial

from moto.core.utils import utcnow

from ..call import Call, Json, handles
from ..interfaces import release
from ..refusals import refuse_if
from .rds_groups import CLUSTERS, GROUPS, INSTANCES, filtered, group, shown
from .rds_snapshots import take
from .store import Row, page, pick, plug

SUBNET_GROUPS = GROUPS["DBSubnetGroup"][0]
SOURCE = "ReadReplicaSourceDBInstanceIdentifier"
COMBINATION, INSTANCE_STATE = "InvalidParameterCombination", "InvalidDBInstanceState"
CLUSTER_STATE = "InvalidDBClusterStateFault"
INHERITED = ("Engine", "DBSubnetGroupName", "VpcSecurityGroupIds", "KmsKeyId", "StorageEncrypted", "AllocatedStorage")


def instances(call: Call, field: str, name: str) -> list[Row]:
    return [row for row in INSTANCES.rows(call).values() if row.get(field) == name]


def members(call: Call, cluster: Row) -> list[Row]:
    return instances(call, "DBClusterIdentifier", cluster.name)


def show_instance(call: Call, row: Row) -> Json:
    return shown(row) | {"ReadReplicaDBInstanceIdentifiers": [it.name for it in instances(call, SOURCE, row.name)]}


def show_cluster(call: Call, row: Row) -> Json:
    listed = [{"DBInstanceIdentifier": it.name, "IsClusterWriter": not i} for i, it in enumerate(members(call, row))]
    return shown(row) | {"DBClusterMembers": listed}


def common(call: Call, inherited: Json) -> Json:
    fields = {"DeletionProtection": False, "StorageEncrypted": False, **inherited, **call.params}
    groups = fields.get("VpcSecurityGroupIds", [])
    return fields | {"VpcSecurityGroups": [{"VpcSecurityGroupId": it, "Status": "active"} for it in groups]}


@handles("rds:CreateDBInstance", "rds:CreateDBInstanceReadReplica")
def create_instance(call: Call) -> Json:
    inherited: Json = {}
    if name := call.params.get("SourceDBInstanceIdentifier"):
        source = INSTANCES.get(call, name)
        inherited = pick(source, *INHERITED) | {SOURCE: source.name}
    elif name := call.params.get("DBClusterIdentifier"):
        refuse_if(call.params.get("DeletionProtection"), COMBINATION, "Set deletion protection on the cluster.")
        inherited = pick(CLUSTERS.get(call, name), *INHERITED)
    fields: Json = common(call, inherited) | {"DBInstanceStatus": "available", "InstanceCreateTime": utcnow()}
    parameters = group(call, "DBParameterGroup", f"default.{fields['Engine']}")
    options = group(call, "OptionGroup", f"default:{fields['Engine']}")
    fields["DBParameterGroups"] = [{"DBParameterGroupName": parameters.name, "ParameterApplyStatus": "in-sync"}]
    fields["OptionGroupMemberships"] = [{"OptionGroupName": options.name, "Status": "in-sync"}]
    fields["DbiResourceId"] = f"db-{secrets.token_hex(13).upper()}"
    subnets = SUBNET_GROUPS.get(call, name) if (name := fields.get("DBSubnetGroupName")) else None
    row = INSTANCES.add(call, call["DBInstanceIdentifier"], fields | {"DBSubnetGroup": subnets})
    row.uses = {it.arn for it in (parameters, options, subnets) if it}
    if subnets:
        signs = ("interface", "amazon-rds", "RDSNetworkInterface")
        row.interfaces = plug(call, subnets["SubnetIds"][:1], fields.get("VpcSecurityGroupIds", []), signs)
    return {"DBInstance": show_instance(call, row)}


@handles("rds:CreateDBCluster")
def create_cluster(call: Call) -> Json:
    parameters = group(call, "DBClusterParameterGroup", f"default.{call['Engine']}")
    subnets = SUBNET_GROUPS.get(call, name) if (name := call.params.get("DBSubnetGroupName")) else None
    fields = common(call, {}) | {"Status": "available", "ClusterCreateTime": utcnow(), "DBSubnetGroup": name}
    fields["DbClusterResourceId"] = f"cluster-{secrets.token_hex(13).upper()}"
    row = CLUSTERS.add(call, call["DBClusterIdentifier"], fields | {"DBClusterParameterGroup": parameters.name})
    row.uses = {it.arn for it in (parameters, subnets) if it}
    return {"DBCluster": show_cluster(call, row)}


@handles("rds:DescribeDBInstances")
def describe_instances(call: Call) -> Json:
    rows = filtered(call, INSTANCES.select(call, "DBInstanceIdentifier"))
    return page(call, "DBInstances", {name: show_instance(call, row) for name, row in rows.items()})


@handles("rds:DescribeDBClusters")
def describe_clusters(call: Call) -> Json:
    rows = filtered(call, CLUSTERS.select(call, "DBClusterIdentifier"))
    return page(call, "DBClusters", {name: show_cluster(call, row) for name, row in rows.items()})


def expect(row: Row, *states: str) -> None:
    code, state = (
        (INSTANCE_STATE, row["DBInstanceStatus"]) if "DBInstanceArn" in row else (CLUSTER_STATE, row["Status"])
    )
    reason = "already being deleted" if state == "deleting" else f"in the {state} state"
    refuse_if(state not in states, code, f"{row.name} is {reason}.")


@handles("rds:ModifyDBInstance")
def modify_instance(call: Call) -> Json:
    row = INSTANCES.get(call, call["DBInstanceIdentifier"])
    misplaced = "DBClusterIdentifier" in row and "DeletionProtection" in call.params
    refuse_if(misplaced, COMBINATION, "Set deletion protection on the cluster.")
    expect(row, "available", "backing-up")
    row.update(pick(call.params, "DeletionProtection", "CopyTagsToSnapshot"))
    return {"DBInstance": show_instance(call, row)}


@handles("rds:ModifyDBCluster")
def modify_cluster(call: Call) -> Json:
    expect(row := CLUSTERS.get(call, call["DBClusterIdentifier"]), "available", "backing-up")
    row.update(pick(call.params, "DeletionProtection", "CopyTagsToSnapshot"))
    return {"DBCluster": show_cluster(call, row)}


@handles("rds:StopDBCluster", "rds:StartDBCluster")
def switch_cluster(call: Call) -> Json:
    row, starts = CLUSTERS.get(call, call["DBClusterIdentifier"]), call.action.startswith("Start")

    def become(state: str) -> None:
        row["Status"] = state
        for member in members(call, row):
            if member["DBInstanceStatus"] != "deleting":
                member["DBInstanceStatus"] = state

    expect(row, "stopped" if starts else "available")
    become("starting" if starts else "stopped")
    if starts:
        call.clock.later("db-start", partial(become, "available"))
    return {"DBCluster": show_cluster(call, row)}


def final_snapshot(call: Call, noun: str, row: Row) -> None:
    """FinalDBSnapshotIdentifier: giving it together with SkipFinalSnapshot is an error, and so is giving neither."""
    name, skips = call.params.get("FinalDBSnapshotIdentifier"), call.params.get("SkipFinalSnapshot", False)
    refuse_if(bool(name) == skips, COMBINATION, "Give either FinalDBSnapshotIdentifier or SkipFinalSnapshot.")
    if name:
        take(call, noun, row, name)


def retire(call: Call, row: Row) -> None:
    def finish() -> None:
        INSTANCES.remove(call, row)
        for replica in instances(call, SOURCE, row.name):
            del replica[SOURCE]
        call.clock.later("db-interface", partial(release, call.ec2, row.interfaces))

    row["DBInstanceStatus"] = "deleting"
    call.clock.later("db-instance", finish)


@handles("rds:DeleteDBInstance")
def delete_instance(call: Call) -> Json:
    """A cluster's protection does not cover its instances."""
    row = INSTANCES.get(call, call["DBInstanceIdentifier"])
    refuse_if(row["DeletionProtection"], COMBINATION, "Cannot delete protected DB Instance: disable the protection.")
    if cluster := row.get("DBClusterIdentifier"):
        expect(CLUSTERS.get(call, cluster), "available", "backing-up", "deleting")
    expect(row, "available")
    no_snapshot = (cluster or SOURCE in row) and "FinalDBSnapshotIdentifier" in call.params
    refuse_if(no_snapshot, COMBINATION, "A replica or a cluster's instance cannot have a final snapshot.")
    if not cluster:
        final_snapshot(call, "DBSnapshot", row)
    retire(call, row)
    return {"DBInstance": show_instance(call, row)}


@handles("rds:DeleteDBCluster")
def delete_cluster(call: Call) -> Json:
    """DeleteDBCluster: without DeleteDBInstances, each instance must be deleted first."""
    row = CLUSTERS.get(call, call["DBClusterIdentifier"])
    refuse_if(row["DeletionProtection"], COMBINATION, "Cannot delete protected Cluster: disable the protection.")
    expect(row, "available")
    live = [it for it in members(call, row) if it["DBInstanceStatus"] != "deleting"]
    held = live and not call.params.get("DeleteDBInstances")
    refuse_if(held, CLUSTER_STATE, "The cluster still contains DB instances in non-deleting state.")
    final_snapshot(call, "DBClusterSnapshot", row)
    for member in live:
        retire(call, member)
    row["Status"] = "deleting"
    call.clock.later("db-cluster", partial(CLUSTERS.remove, call, row))
    return {"DBCluster": show_cluster(call, row)}
