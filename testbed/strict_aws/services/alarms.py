"""CloudWatch's metric and composite alarms."""

import re

from moto.core.utils import utcnow

from ..call import Call, Json, handles
from ..refusals import refuse_if
from .store import Table, as_list, page, retag, users

ALARMS = Table("cloudwatch", "alarm:", "AlarmArn", "ResourceNotFoundException", "ValidationError")
CHILD = re.compile(r'\b(?:ALARM|OK|INSUFFICIENT_DATA)\(\s*"?(.+?)"?\s*\)')


@handles("cloudwatch:PutMetricAlarm", "cloudwatch:PutCompositeAlarm")
def put(call: Call) -> Json:
    """Both calls ignore tags when they update an alarm."""
    children = [ALARMS.find(call, name) for name in CHILD.findall(call.params.get("AlarmRule", ""))]
    refuse_if(None in children, "ValidationError", "The alarm rule names an alarm that does not exist.")
    row = ALARMS.find(call, call["AlarmName"]) or ALARMS.add(call, call["AlarmName"], {})
    row.clear()
    row.update({"ActionsEnabled": True, **call.params, "AlarmArn": row.arn, "StateValue": "INSUFFICIENT_DATA"})
    row["StateUpdatedTimestamp"] = row["AlarmConfigurationUpdatedTimestamp"] = utcnow()
    row.uses = {child.arn for child in children if child}
    return {}


@handles("cloudwatch:DescribeAlarms")
def describe(call: Call) -> Json:
    """DescribeAlarms: without AlarmTypes, only metric alarms are returned."""
    asked, rows = call.params, list(ALARMS.rows(call).values())
    types = asked.get("AlarmTypes") or ["MetricAlarm"]
    refuse_if(len(asked.get("AlarmNames", [])) > 100, "ValidationError", "At most 100 alarm names are allowed.")
    if name := asked.get("ParentsOfAlarmName"):
        rows = users(call, child) if (child := ALARMS.find(call, name)) else []
    elif name := asked.get("ChildrenOfAlarmName"):
        rows = [row for row in rows if (parent := ALARMS.find(call, name)) and row.arn in parent.uses]
    else:
        rows = [row for row in rows if ("CompositeAlarm" if "AlarmRule" in row else "MetricAlarm") in types]
    wanted = {
        row.name: row
        for row in rows
        if row.name in (asked.get("AlarmNames") or [row.name]) and row.name.startswith(asked.get("AlarmNamePrefix", ""))
        if asked.get("StateValue", row["StateValue"]) == row["StateValue"]
    }
    result = page(call, "all", wanted, 50)
    result["MetricAlarms"] = [row for row in result["all"] if "AlarmRule" not in row]
    return result | {"CompositeAlarms": [row for row in result["all"] if "AlarmRule" in row]}


@handles("cloudwatch:DeleteAlarms")
def delete(call: Call) -> Json:
    """DeleteAlarms: up to 100, of which one composite. Wrong names are passed over."""
    refuse_if(len(call["AlarmNames"]) > 100, "ValidationError", "At most 100 alarms can be deleted at once.")
    rows = [row for name in call["AlarmNames"] if (row := ALARMS.rows(call).get(name))]
    refuse_if(sum("AlarmRule" in row for row in rows) > 1, "ValidationError", "Only one composite alarm is allowed.")
    for row in rows:
        refuse_if(users(call, row), "ValidationError", f"Cannot delete {row.name}: a composite alarm depends on it.")
    for row in rows:
        ALARMS.remove(call, row)
    return {}


@handles("cloudwatch:ListTagsForResource", "cloudwatch:TagResource", "cloudwatch:UntagResource")
def tags(call: Call) -> Json:
    row = ALARMS.get(call, call["ResourceARN"])
    return retag(call, row) | {"Tags": as_list(row.tags)}
