"""CloudFormation's calls."""

from ..call import Call, Json, handles
from ..refusals import refuse_if
from .stack_deletion import FAILED, GOING, begin, check_role
from .stacks import Stack, create, every_stack, find, get, importers, live
from .store import as_list, page, pick, tags_of
from .templates import body_of

PROTECTION = "EnableTerminationProtection"


def is_protected(call: Call, stack: Stack) -> bool:
    """UpdateTerminationProtection: a nested stack has its root's protection."""
    return bool(get(call, stack.get("RootId", stack.arn)).get(PROTECTION))


@handles("cloudformation:CreateStack")
def create_stack(call: Call) -> Json:
    check_role(call, call.params.get("RoleARN"))
    parameters = {it["ParameterKey"]: it.get("ParameterValue") for it in call.params.get("Parameters", [])}
    fields = pick(call.params, PROTECTION, "RoleARN", "Capabilities")
    return create(call, call["StackName"], body_of(call, call.params), parameters, tags_of(call), fields)


@handles("cloudformation:DescribeStacks")
def describe(call: Call) -> Json:
    """Only a stack that is asked for by name or id shows its protection."""
    name = call.params.get("StackName")
    rows = {
        stack.name: stack | {"Tags": as_list(stack.tags), PROTECTION: is_protected(call, stack) if name else None}
        for stack in ([get(call, name)] if name else live(call))
    }
    return page(call, "Stacks", rows)


@handles("cloudformation:ListStacks")
def list_stacks(call: Call) -> Json:
    wanted = call.params.get("StackStatusFilter")
    rows = {it.name: it for it in every_stack(call) if not wanted or it["StackStatus"] in wanted}
    return page(call, "StackSummaries", rows)


@handles("cloudformation:ListStackResources", "cloudformation:DescribeStackResources")
def list_members(call: Call) -> Json:
    """DescribeStackResources: "Only the first 100 resources will be returned"."""
    stack = get(call, call["StackName"])
    only = call.params.get("LogicalResourceId")
    rows = {name: stack.show(member) for name, member in stack.members.items() if only in (None, name)}
    return page(call, "StackResourceSummaries" if call.action.startswith("List") else "StackResources", rows)


@handles("cloudformation:DescribeStackEvents")
def events(call: Call) -> Json:
    return {"StackEvents": get(call, call["StackName"]).events[::-1]}


@handles("cloudformation:GetTemplate")
def template(call: Call) -> Json:
    return {"TemplateBody": get(call, call["StackName"]).body, "StagesAvailable": ["Original", "Processed"]}


@handles("cloudformation:ListExports")
def list_exports(call: Call) -> Json:
    rows = {
        name: {"ExportingStackId": stack.arn, "Name": name, "Value": value}
        for stack in live(call)
        for name, value in stack.exports().items()
    }
    return page(call, "Exports", rows)


@handles("cloudformation:ListImports")
def list_imports(call: Call) -> Json:
    names = importers(call, call["ExportName"])
    refuse_if(not names, "ValidationError", f"Export '{call['ExportName']}' is not imported by any stack.")
    return page(call, "Imports", {name: name for name in names})


@handles("cloudformation:UpdateTerminationProtection")
def protect(call: Call) -> Json:
    stack = get(call, call["StackName"])
    refuse_if("RootId" in stack, "ValidationError", "Termination protection cannot be updated on a nested stack.")
    status = stack["StackStatus"]
    refuse_if(status in (GOING, "DELETE_COMPLETE"), "ValidationError", f"The stack is in the {status} state.")
    stack[PROTECTION] = call[PROTECTION]
    return stack


@handles("cloudformation:DeleteStack")
def delete(call: Call) -> Json:
    """A stack that is gone or going is no error. DeleteStack: members can be abandoned only after DELETE_FAILED."""
    stack = find(call, call["StackName"])
    if not stack or stack["StackStatus"] in (GOING, "DELETE_COMPLETE"):
        return {}
    name = stack["StackName"]
    message = f"Stack [{name}] cannot be deleted while TerminationProtection is enabled"
    refuse_if(is_protected(call, stack), "ValidationError", message)
    check_role(call, role := call.params.get("RoleARN") or stack.get("RoleARN"))
    abandoned = set(call.params.get("RetainResources", []))
    forced = call.params.get("DeletionMode") == "FORCE_DELETE_STACK"
    message = f"Invalid operation on stack [{name}]: members can be retained only in the DELETE_FAILED state."
    refuse_if((abandoned or forced) and stack["StackStatus"] != FAILED, "ValidationError", message)
    if forced:
        abandoned |= {member.logical for member in stack.members.values() if member.status == FAILED}
    stack["RoleARN"] = role
    begin(call, stack, abandoned)
    return {}
