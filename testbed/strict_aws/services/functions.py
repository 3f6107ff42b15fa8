"""Lambda: the interfaces of functions in a VPC, and event source mappings."""

import json
import uuid
from functools import partial
from typing import Any

from moto.core.utils import utcnow
from werkzeug.wrappers import Response

from ..call import Call, Json, follows, handles, own
from ..interfaces import release
from ..refusals import refuse_if
from .store import Table, page, plug, retag, role_exists

MAPPINGS = Table(
    "lambda", "event-source-mapping:", "EventSourceMappingArn", "ResourceNotFoundException", "ResourceConflictException"
)


def functions(call: Call) -> dict[str, Any]:
    return {name: it["latest"] for name, it in call.backend("lambda")._lambdas._functions.items() if it["latest"]}


def needs(call: Call) -> dict[str, Any]:
    """Functions share an interface for each subnet and set of groups. Gives one of its functions for each."""
    return {
        " ".join([subnet, *sorted(config.get("SecurityGroupIds", []))]): function
        for function in functions(call).values()
        if (config := function._vpc_config)
        for subnet in config.get("SubnetIds", [])
    }


def retire(call: Call, key: str, link: Json) -> None:
    """Lambda deletes an interface with the function's role. Without the role it can only detach it."""
    link["retiring"] = False
    if key in needs(call):
        return
    del own(call.ec2, "lambda_interfaces")[key]
    if role_exists(call, link["role"]):
        release(call.ec2, [link["id"]])
    elif eni := call.ec2.enis.get(link["id"]):
        eni.status, eni.requester_managed, eni.attachment_id, eni.interface_type = "available", False, None, "interface"


@follows("lambda:CreateFunction", "lambda:UpdateFunctionConfiguration", "lambda:DeleteFunction")
def reconcile(call: Call) -> None:
    links, needed = own(call.ec2, "lambda_interfaces"), needs(call)
    if "LoggingConfig" in call.params:
        own(call.backend("lambda").get_function(call["FunctionName"]), "logging").update(call["LoggingConfig"])
    for key, function in needed.items():
        if key not in links:
            subnet, *groups = key.split()
            name = function.function_name
            signs = ("lambda", f"AROAEXAMPLELAMBDA:{name}", f"AWS Lambda VPC ENI-{name}")
            links[key] = {"id": plug(call, [subnet], groups, signs)[0], "retiring": False}
        links[key]["role"] = function.role
    for key, link in links.items():
        if key not in needed and not link["retiring"]:
            link["retiring"] = True
            call.clock.later("lambda-interface", partial(retire, call, key, link))


def complete(call: Call, config: Json) -> Json:
    """moto invents the VPC's id, and leaves out the log group."""
    name = config["FunctionName"]
    if network := config.get("VpcConfig"):
        subnets = [it for zone in call.ec2.subnets.values() for it in zone.values()]
        network["VpcId"] = next((it.vpc_id for it in subnets if it.id in network.get("SubnetIds", [])), "")
    chosen = own(function, "logging") if (function := functions(call).get(name)) else {}
    return config | {"LoggingConfig": {"LogFormat": "Text", "LogGroup": f"/aws/lambda/{name}", **chosen}}


@handles("lambda:GetFunction", "lambda:GetFunctionConfiguration", "lambda:ListFunctions")
def read(call: Call) -> Json:
    """GetFunction gives tags only to a caller who may list them."""
    result: Json = json.loads(call.forward().get_data())
    if call.action == "ListFunctions":
        rows = {it["FunctionArn"]: complete(call, it) for it in result["Functions"]}
        return page(call, "Functions", rows, 50)
    if call.action == "GetFunctionConfiguration":
        return complete(call, result)
    if not call.allows("lambda:ListTags"):
        result["Tags"] = None
        result["TagsError"] = {"ErrorCode": "AccessDeniedException", "Message": "Not authorized: lambda:ListTags"}
    return result | {"Configuration": complete(call, result["Configuration"])}


@handles("lambda:CreateEventSourceMapping")
def create_mapping(call: Call) -> Json:
    """The bed keeps mappings itself, since moto's would run the function in Docker."""
    name = call["FunctionName"].split(":function:")[-1].split(":")[0]
    refuse_if(name not in functions(call), "InvalidParameterValueException", "Function does not exist")
    state, key = "Enabled" if call.params.get("Enabled", True) else "Disabled", str(uuid.uuid4())
    fields = {"UUID": key, "FunctionArn": functions(call)[name].function_arn, "State": state, "LastModified": utcnow()}
    return MAPPINGS.add(call, key, call.params | fields)


@handles("lambda:GetEventSourceMapping")
def get_mapping(call: Call) -> Json:
    return MAPPINGS.get(call, call["UUID"])


@handles("lambda:ListEventSourceMappings")
def list_mappings(call: Call) -> Json:
    function, source = call.params.get("FunctionName"), call.params.get("EventSourceArn")
    rows = {
        name: row
        for name, row in MAPPINGS.rows(call).items()
        if function in (None, row["FunctionArn"], row["FunctionArn"].split(":")[-1])
        if source in (None, row.get("EventSourceArn"))
    }
    return page(call, "EventSourceMappings", rows)


@handles("lambda:DeleteEventSourceMapping", "lambda:UpdateEventSourceMapping")
def change_mapping(call: Call) -> Json:
    """DeleteEventSourceMapping: it "enters a Deleting state"."""
    row = MAPPINGS.get(call, call["UUID"])
    refuse_if(row["State"] == "Deleting", "ResourceInUseException", "The event source mapping is in use.")
    if call.action.startswith("Delete"):
        row["State"] = "Deleting"
        call.clock.later("event-source-mapping", partial(MAPPINGS.remove, call, row))
    elif "Enabled" in call.params:
        row["State"] = "Enabled" if call["Enabled"] else "Disabled"
    return row


@handles("lambda:ListTags", "lambda:TagResource", "lambda:UntagResource")
def tags(call: Call) -> Response | Json:
    if MAPPINGS.prefix not in call["Resource"]:
        return call.forward()
    row = MAPPINGS.get(call, call["Resource"])
    return retag(call, row) | {"Tags": row.tags}
