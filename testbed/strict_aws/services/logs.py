"""CloudWatch Logs: deletion protection, and tags by ARN."""

from typing import Any

from werkzeug.wrappers import Response

from ..call import AwsError, Call, Json, checks, follows, handles
from ..refusals import refuse_if
from .store import page


def group_of(call: Call, name: str) -> Any:
    for group in call.backend("logs").groups.values():
        if name in (group.name, group.arn):
            return group
    raise AwsError("ResourceNotFoundException", "The specified log group does not exist.")


@follows("logs:CreateLogGroup")
def create(call: Call) -> None:
    group_of(call, call["logGroupName"]).protected = call.params.get("deletionProtectionEnabled", False)


@handles("logs:PutLogGroupDeletionProtection")
def protect(call: Call) -> Json:
    group_of(call, call["logGroupIdentifier"]).protected = call["deletionProtectionEnabled"]
    return {}


@handles("logs:DescribeLogGroups")
def describe(call: Call) -> Json:
    asked = call.params
    refuse_if(asked.get("limit", 50) > 50, "InvalidParameterException", "limit must be at most 50")
    rows = {
        name: group.to_describe_dict() | {"deletionProtectionEnabled": getattr(group, "protected", False)}
        for name, group in call.backend("logs").groups.items()
        if name.startswith(asked.get("logGroupNamePrefix", "")) and asked.get("logGroupNamePattern", "") in name
        if {name, group.arn} & set(asked.get("logGroupIdentifiers", [name]))
    }
    return page(call, "logGroups", rows, 50)


@handles("logs:DeleteLogGroup")
def delete(call: Call) -> Response:
    """PutLogGroupDeletionProtection: protection blocks all deletion. moto would pass the tags on to a namesake."""
    group = group_of(call, call["logGroupName"])
    refuse_if(getattr(group, "protected", False), "ValidationException", "The log group has deletion protection on.")
    call.backend("logs").tagger.delete_all_tags_for_resource(group.arn)
    return call.forward()


@checks("logs:ListTagsForResource", "logs:TagResource", "logs:UntagResource")
def tag_target(call: Call) -> None:
    """LogGroup: these calls take `logGroupArn`, not `arn` with its trailing `:*`."""
    arn = call["resourceArn"]
    refuse_if(arn.endswith(":*") or not arn.startswith("arn:"), "ValidationException", "Invalid resourceArn")
    if ":log-group:" in arn:
        group_of(call, arn)
