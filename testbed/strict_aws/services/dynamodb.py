"""DynamoDB: tables that take time to go."""

from functools import partial
from typing import Any

from werkzeug.wrappers import Response

from ..call import Call, Json, checks, handles
from ..refusals import refuse_if
from .store import as_dict, as_list


def find(call: Call, name: str) -> Any:
    return next((it for it in call.backend("dynamodb").tables.values() if name in (it.name, it.table_arn)), None)


def is_deleting(table: Any) -> bool:
    return getattr(table, "deleting", False)


def detail(table: Any) -> Json:
    fields: Json = table.describe()["TableDescription"]
    status = "DELETING" if is_deleting(table) else "ACTIVE"
    return fields | {"TableStatus": status, "DeletionProtectionEnabled": bool(table.deletion_protection_enabled)}


@handles("dynamodb:DescribeTable")
def describe(call: Call) -> Response | Json:
    return {"Table": detail(table)} if (table := find(call, call["TableName"])) is not None else call.forward()


@handles("dynamodb:DeleteTable")
def delete(call: Call) -> Response | Json:
    """DeleteTable: "If table is already in the DELETING state, no error is returned"."""
    table = find(call, call["TableName"])
    if table is None or table.deletion_protection_enabled:
        return call.forward()
    if not is_deleting(table):
        table.deleting = True
        call.clock.later("table", partial(call.backend("dynamodb").tables.pop, table.name, None))
    return {"TableDescription": detail(table)}


@checks("dynamodb:UpdateTable", "dynamodb:CreateBackup")
def going(call: Call) -> None:
    code = "TableInUseException" if call.action == "CreateBackup" else "ResourceInUseException"
    refuse_if(is_deleting(find(call, call["TableName"])), code, f"Table is being deleted: {call['TableName']}")


@handles("dynamodb:ListTagsOfResource")
def tags(call: Call) -> Response | Json:
    """moto lists a key once for each time that it was set."""
    table = find(call, call["ResourceArn"])
    return call.forward() if table is None else {"Tags": as_list(as_dict(table.tags))}


@checks("dynamodb:DescribeBackup", "dynamodb:DeleteBackup")
def absent_backup(call: Call) -> None:
    absent = call["BackupArn"] not in call.backend("dynamodb").backups
    refuse_if(absent, "BackupNotFoundException", f"Backup not found: {call['BackupArn']}")


@handles("dynamodb:DescribeBackup")
def backup(call: Call) -> Json:
    """DescribeBackup gives the table's encryption among SourceTableFeatureDetails. moto leaves those out."""
    description = call.backend("dynamodb").backups[call["BackupArn"]].description
    features = {"SSEDescription": description["SourceTableDetails"].get("SSEDescription")}
    return {"BackupDescription": description | {"SourceTableFeatureDetails": features}}
