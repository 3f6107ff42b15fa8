"""Cloud Control for four types. Identifiers and properties follow the schemas that cfn-lint ships."""

import json
import uuid
from collections.abc import Callable
from dataclasses import dataclass

from moto.core.utils import utcnow

from ..call import AwsError, Call, Json, handles, own
from ..refusals import refuse_if
from .inner import invoke, require
from .store import as_list, page, pick


def state_machines(call: Call) -> list[Json]:
    backend = call.backend("stepfunctions")
    return [
        {"Arn": it.arn, "Name": it.name, "StateMachineName": it.name, "StateMachineType": it.type}
        | {"DefinitionString": it.definition, "RoleArn": it.roleArn}
        | {"Tags": as_list(backend.tagger.get_tag_dict_for_resource(it.arn))}
        for it in backend.state_machines
    ]


def buses(call: Call) -> list[Json]:
    backend = call.backend("events")
    return [
        {"Name": it.name, "Arn": it.arn, "Tags": as_list(backend.tagger.get_tag_dict_for_resource(it.arn))}
        for it in backend.event_buses.values()
    ]


def streams(call: Call) -> list[Json]:
    return [
        {"Name": it.stream_name, "Arn": it.arn, "ShardCount": it.shard_count, "Tags": as_list(it.tags)}
        | {"RetentionPeriodHours": it.retention_period_hours}
        for it in call.backend("kinesis").streams.values()
    ]


def customer_gateways(call: Call) -> list[Json]:
    return [
        {"CustomerGatewayId": it.id, "Type": it.type, "IpAddress": it.ip_address, "BgpAsn": int(it.bgp_asn or 65000)}
        | {"Tags": as_list(call.ec2.tags.get(it.id, {}))}
        for it in call.ec2.customer_gateways.values()
        if it.state != "deleted"
    ]


@dataclass(frozen=True)
class Type:
    identifier: str
    items: Callable[[Call], list[Json]]
    # The calls that the handlers make with the caller's rights.
    list_call: str
    read_call: str
    delete_call: str
    id_parameter: str


# fmt: off
TYPES = {
    "AWS::StepFunctions::StateMachine": Type("Arn", state_machines, "stepfunctions:ListStateMachines",
        "stepfunctions:DescribeStateMachine", "stepfunctions:DeleteStateMachine", "stateMachineArn"),
    "AWS::Events::EventBus": Type("Name", buses, "events:ListEventBuses",
        "events:DescribeEventBus", "events:DeleteEventBus", "Name"),
    "AWS::Kinesis::Stream": Type("Name", streams, "kinesis:ListStreams",
        "kinesis:DescribeStreamSummary", "kinesis:DeleteStream", "StreamName"),
    "AWS::EC2::CustomerGateway": Type("CustomerGatewayId", customer_gateways, "ec2:DescribeCustomerGateways",
        "ec2:DescribeCustomerGateways", "ec2:DeleteCustomerGateway", "CustomerGatewayId"),
}
# fmt: on


def type_of(call: Call) -> Type:
    name = call["TypeName"]
    refuse_if(name not in TYPES, "UnsupportedActionException", f"Resource type {name} does not support this action")
    return TYPES[name]


def target(call: Call, kind: Type) -> Json:
    """Identifier: the primary identifier, as a string or as JSON."""
    name = call["Identifier"]
    name = json.loads(name).get(kind.identifier) if name.startswith("{") else name
    for item in kind.items(call):
        if item[kind.identifier] == name:
            return item
    message = f"Resource of type '{call['TypeName']}' with identifier '{name}' was not found."
    raise AwsError("ResourceNotFoundException", message)


def may_read(call: Call, action: str) -> None:
    try:
        require(call, action)
    except AwsError as error:
        raise AwsError("AccessDeniedException", error.message) from error


def description(kind: Type, properties: Json) -> Json:
    return {"Identifier": properties[kind.identifier], "Properties": json.dumps(properties)}


@handles("cloudcontrol:GetResource")
def get(call: Call) -> Json:
    kind = type_of(call)
    may_read(call, kind.read_call)
    return {"TypeName": call["TypeName"], "ResourceDescription": description(kind, target(call, kind))}


@handles("cloudcontrol:ListResources")
def list_resources(call: Call) -> Json:
    """ListResources: the properties "may include part or all" of a resource's. Here, only the identifier."""
    kind = type_of(call)
    may_read(call, kind.list_call)
    rows = {it[kind.identifier]: description(kind, pick(it, kind.identifier)) for it in kind.items(call)}
    return page(call, "ResourceDescriptions", rows) | {"TypeName": call["TypeName"]}


def finish(call: Call, kind: Type, event: Json) -> None:
    try:
        require(call, kind.delete_call)
        invoke(call, kind.delete_call, **{kind.id_parameter: target(call, kind)[kind.identifier]})
        event["OperationStatus"] = "SUCCESS"
    except AwsError as error:
        codes = {"ResourceNotFoundException": "NotFound", "AccessDenied": "AccessDenied"}
        code = codes.get(error.code, "GeneralServiceException")
        event.update(OperationStatus="FAILED", ErrorCode=code, StatusMessage=error.message)
    event["EventTime"] = utcnow()


@handles("cloudcontrol:DeleteResource")
def delete(call: Call) -> Json:
    """DeleteResource: a ClientToken that was seen before gives that request again, even if it failed."""
    kind, requests = type_of(call), own(call.ec2, "cloud_control")
    subject, token = pick(call.params, "TypeName", "Identifier"), call.params.get("ClientToken") or str(uuid.uuid4())
    if earlier := requests.get(token):
        differs = not subject.items() <= earlier.items()
        refuse_if(differs, "ClientTokenConflictException", "The client token was used for another request.")
        return {"ProgressEvent": earlier}
    busy = any(subject.items() <= it.items() and it["OperationStatus"] == "IN_PROGRESS" for it in requests.values())
    refuse_if(busy, "ConcurrentOperationException", "Another operation is in progress on this resource.")
    event = subject | {"RequestToken": str(uuid.uuid4()), "Operation": "DELETE", "OperationStatus": "IN_PROGRESS"}
    requests[token], event["EventTime"] = event, utcnow()
    call.clock.later("cloud-control", lambda: finish(call, kind, event))
    return {"ProgressEvent": event}


@handles("cloudcontrol:GetResourceRequestStatus")
def status(call: Call) -> Json:
    for event in own(call.ec2, "cloud_control").values():
        if event["RequestToken"] == call["RequestToken"]:
            return {"ProgressEvent": event}
    raise AwsError("RequestTokenNotFoundException", f"Request with token {call['RequestToken']} was not found")
