"""RDS's tables and tags, and its subnet, parameter and option groups."""

from ..call import AwsError, Call, Json, handles
from ..refusals import refuse_if
from .store import Row, Table, as_list, by_arn, page, retag, subnet_of, users

# fmt: off
INSTANCES = Table("rds", "db:", "DBInstanceArn", "DBInstanceNotFound", "DBInstanceAlreadyExists")
CLUSTERS = Table("rds", "cluster:", "DBClusterArn", "DBClusterNotFoundFault", "DBClusterAlreadyExistsFault")
SNAPSHOTS = Table("rds", "snapshot:", "DBSnapshotArn", "DBSnapshotNotFound", "DBSnapshotAlreadyExists")
CLUSTER_SNAPSHOTS = Table("rds", "cluster-snapshot:", "DBClusterSnapshotArn", "DBClusterSnapshotNotFoundFault",
                          "DBClusterSnapshotAlreadyExistsFault")
PARAMETER_CODES = ("DBParameterGroupNotFound", "DBParameterGroupAlreadyExists")
# By the noun in a call's name: the table, the list's field, and the code of a refusal.
GROUPS = {
    "DBSubnetGroup": (
        Table("rds", "subgrp:", "DBSubnetGroupArn", "DBSubnetGroupNotFoundFault", "DBSubnetGroupAlreadyExists"),
        "DBSubnetGroups", "InvalidDBSubnetGroupStateFault"),
    "DBParameterGroup": (
        Table("rds", "pg:", "DBParameterGroupArn", *PARAMETER_CODES),
        "DBParameterGroups", "InvalidDBParameterGroupState"),
    "DBClusterParameterGroup": (
        Table("rds", "cluster-pg:", "DBClusterParameterGroupArn", *PARAMETER_CODES),
        "DBClusterParameterGroups", "InvalidDBParameterGroupState"),
    "OptionGroup": (
        Table("rds", "og:", "OptionGroupArn", "OptionGroupNotFoundFault", "OptionGroupAlreadyExistsFault"),
        "OptionGroupsList", "InvalidOptionGroupStateFault"),
}
# fmt: on
FILTERS = {"db-instance-id": "DBInstanceIdentifier", "db-cluster-id": "DBClusterIdentifier", "engine": "Engine"}
FILTERS |= {"snapshot-type": "SnapshotType", "db-snapshot-id": "DBSnapshotIdentifier"}
FILTERS |= {"db-cluster-snapshot-id": "DBClusterSnapshotIdentifier"}


def shown(row: Row) -> Json:
    return row | {"TagList": as_list(row.tags)}


def filtered(call: Call, rows: dict[str, Row]) -> dict[str, Row]:
    for spec in call.params.get("Filters", []):
        if spec["Name"] not in FILTERS:
            raise NotImplementedError(f"The filter '{spec['Name']}' is not implemented")
        wanted = [value.split(":")[-1] for value in spec["Values"]]
        rows = {name: row for name, row in rows.items() if row.get(FILTERS[spec["Name"]]) in wanted}
    return rows


def group(call: Call, noun: str, default: str) -> Row:
    """The group that the call names, or else a default, which RDS makes at its first use."""
    table = GROUPS[noun][0]
    if name := call.params.get(f"{noun}Name"):
        return table.get(call, name)
    return table.find(call, default) or table.add(call, default, {f"{noun}Name": default}, {})


@handles(*(f"rds:Create{noun}" for noun in GROUPS))
def create(call: Call) -> Json:
    noun, fields = call.action.removeprefix("Create"), dict(call.params)
    if subnets := [subnet_of(call, name) for name in fields.get("SubnetIds", [])]:
        fields |= {"VpcId": subnets[0].vpc_id, "SubnetGroupStatus": "Complete"}
        fields["Subnets"] = [{"SubnetIdentifier": it.id, "SubnetStatus": "Active"} for it in subnets]
    return {noun: GROUPS[noun][0].add(call, call[f"{noun}Name"], fields)}


@handles(*(f"rds:Describe{noun}s" for noun in GROUPS))
def describe(call: Call) -> Json:
    table, key, _ = GROUPS[noun := call.action.removeprefix("Describe")[:-1]]
    return page(call, key, table.select(call, f"{noun}Name"))


@handles(*(f"rds:Delete{noun}" for noun in GROUPS))
def delete(call: Call) -> Json:
    table, _, code = GROUPS[noun := call.action.removeprefix("Delete")]
    row = table.get(call, call[f"{noun}Name"])
    refuse_if(row.name.startswith(("default.", "default:")), code, f"The default group {row.name} cannot be deleted.")
    if holders := users(call, row):
        raise AwsError(code, f"The group {row.name} cannot be deleted because {holders[0].name} still uses it.")
    table.remove(call, row)
    return {}


@handles("rds:ListTagsForResource", "rds:AddTagsToResource", "rds:RemoveTagsFromResource")
def tags(call: Call) -> Json:
    tables = (INSTANCES, CLUSTERS, SNAPSHOTS, CLUSTER_SNAPSHOTS, *(it[0] for it in GROUPS.values()))
    row = by_arn(call, call["ResourceName"], tables, "InvalidParameterValue")
    return retag(call, row) | {"TagList": as_list(row.tags)}
