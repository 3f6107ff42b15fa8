"""Transit gateways' VPC attachments, and flow logs."""

from ..call import Call, Json, checks, handles
from ..ec2_kinds import KINDS
from ..ec2_lists import filters, page, passes, selected
from ..endpoints import unsuccessful
from ..interfaces import release
from ..refusals import refuse_if
from .store import as_dict, plug, subnet_of

ATTACHMENTS = KINDS["transit-gateway-attachment"]


@handles("ec2:CreateTransitGatewayVpcAttachment")
def attach(call: Call) -> Json:
    """moto drops the tags, and counts a deleted attachment as a duplicate."""
    known = call.ec2.transit_gateway_attachments
    subnets = [subnet_of(call, name).id for name in call["SubnetIds"]]
    deleted = {name: known.pop(name) for name in list(known) if known[name].state == "deleted"}
    try:
        call.forward()
        made = next(reversed(known.values()))
    finally:
        known.update(deleted)
    for spec in call.params.get("TagSpecifications", []):
        made.add_tags(as_dict(spec.get("Tags")))
    signs = ("transit_gateway", "amazon-vpc", f"Network Interface for Transit Gateway Attachment {made.id}")
    made.eni_ids = plug(call, subnets, [], signs)
    return {"TransitGatewayVpcAttachment": made}


@handles("ec2:DescribeTransitGatewayVpcAttachments")
def describe(call: Call) -> Json:
    asked = filters(call)
    rows = {
        name: item
        for name, item in selected(call, ATTACHMENTS).items()
        if item.resource_type == "vpc"
        if all(passes(item, call.ec2.tags.get(name, {}), ATTACHMENTS.filters, *spec) for spec in asked)
    }
    return page(call, "TransitGatewayVpcAttachments", rows)


@handles("ec2:DeleteTransitGatewayVpcAttachment")
def detach(call: Call) -> Json:
    item = ATTACHMENTS.get(call.ec2, call["TransitGatewayAttachmentId"])
    if item.resource_type != "vpc" or item.state == "deleted":
        raise ATTACHMENTS.missing(item.id)
    refuse_if(item.state == "deleting", "IncorrectState", f"{item.id} is in invalid state")

    def finish() -> None:
        item.state = "deleted"
        release(call.ec2, item.eni_ids)

    item.state = "deleting"
    call.clock.later("transit-attachment", finish)
    return {"TransitGatewayVpcAttachment": item}


@checks("ec2:DeleteTransitGateway")
def attached(call: Call) -> None:
    name = call["TransitGatewayId"]
    refuse_if(name not in call.ec2.transit_gateways, "InvalidTransitGatewayID.NotFound", f"{name} does not exist")
    live = [it for it in ATTACHMENTS.items(call.ec2).values() if it.state != "deleted"]
    refuse_if(any(it.transit_gateway_id == name for it in live), "IncorrectState", f"{name} has attachments")


@handles("ec2:DeleteFlowLogs")
def delete_flow_logs(call: Call) -> Json:
    """DeleteFlowLogs: what could not be deleted is in `Unsuccessful`."""
    absent = [name for name in call["FlowLogIds"] if not call.ec2.flow_logs.pop(name, None)]
    return {"Unsuccessful": [unsuccessful(it, "InvalidFlowLogId.NotFound", f"{it} does not exist") for it in absent]}
