"""Manual snapshots of RDS instances and clusters."""

from moto.core.utils import utcnow

from ..call import Call, Json, handles
from ..refusals import refuse_if
from .rds_groups import CLUSTER_SNAPSHOTS, CLUSTERS, INSTANCES, SNAPSHOTS, filtered, shown
from .store import Row, page, pick, tags_of

# By the noun in a call's name: its table, its source's table, and the source's noun, status field and refusal.
KINDS = {
    "DBSnapshot": (SNAPSHOTS, INSTANCES, "DBInstance", "DBInstanceStatus", "InvalidDBInstanceState"),
    "DBClusterSnapshot": (CLUSTER_SNAPSHOTS, CLUSTERS, "DBCluster", "Status", "InvalidDBClusterStateFault"),
}


def take(call: Call, noun: str, source: Row, name: str) -> Row:
    """CopyTagsToSnapshot applies only if the call gives no tags. The snapshot holds the option group."""
    table, _, owner, status, _ = KINDS[noun]
    fields = pick(source, f"{owner}Identifier", "Engine", "KmsKeyId", "StorageEncrypted", "AllocatedStorage")
    fields |= {f"{noun}Identifier": name, "Status": "creating", "SnapshotType": "manual"}
    fields |= {"SnapshotCreateTime": utcnow(), "Encrypted": source.get("StorageEncrypted")}
    row = table.add(call, name, fields, tags_of(call) or (source.tags if source.get("CopyTagsToSnapshot") else {}))
    row.uses = {arn for arn in source.uses if ":og:" in arn}
    for membership in source.get("OptionGroupMemberships", []):
        row["OptionGroupName"] = membership["OptionGroupName"]

    def finish() -> None:
        row.update(Status="available", PercentProgress=100)
        if source[status] == "backing-up":
            source[status] = "available"

    call.clock.later("snapshot", finish)
    return row


@handles(*(f"rds:Create{noun}" for noun in KINDS))
def create(call: Call) -> Json:
    """CreateDBSnapshot: the source must be available."""
    _, sources, owner, status, code = KINDS[noun := call.action.removeprefix("Create")]
    source = sources.get(call, call[f"{owner}Identifier"])
    is_member = sources is INSTANCES and "DBClusterIdentifier" in source
    refuse_if(is_member, "InvalidParameterValue", "The instance is a member of a cluster: snapshot the cluster.")
    refuse_if(source[status] != "available", code, f"{source.name} is {source[status]}, not available.")
    row = take(call, noun, source, call[f"{noun}Identifier"])
    source[status] = "backing-up"
    return {noun: shown(row)}


@handles(*(f"rds:Describe{noun}s" for noun in KINDS))
def describe(call: Call) -> Json:
    table, _, owner, _, _ = KINDS[noun := call.action.removeprefix("Describe")[:-1]]
    asked = pick(call.params, f"{owner}Identifier", "SnapshotType")
    rows = filtered(call, table.select(call, f"{noun}Identifier"))
    return page(call, f"{noun}s", {name: shown(row) for name, row in rows.items() if asked.items() <= row.items()})


@handles(*(f"rds:Delete{noun}" for noun in KINDS))
def delete(call: Call) -> Json:
    """Both calls: the snapshot "must be in the available state to be deleted"."""
    table = KINDS[noun := call.action.removeprefix("Delete")][0]
    row = table.get(call, call[f"{noun}Identifier"])
    code = "InvalidDBSnapshotState" if table is SNAPSHOTS else "InvalidDBClusterSnapshotStateFault"
    refuse_if(row["Status"] != "available", code, f"The snapshot {row.name} is {row['Status']}.")
    table.remove(call, row)
    return {noun: shown(row) | {"Status": "deleted"}}
