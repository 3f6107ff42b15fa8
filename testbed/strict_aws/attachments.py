"""Associations, dedicated hosts and border groups, which moto lacks or does not enforce."""

from typing import Any

from moto.ec2.utils import random_id
from werkzeug.wrappers import Response

from .call import AwsError, Call, Json, handles, own
from .ec2_kinds import KINDS
from .ec2_lists import filters, page, passes

GATEWAY_PATHS = {"vpc-id": "VpcId", "local-gateway-route-table-vpc-association-id": "Id"}
GROUP_PATHS = {"vpc-id": "VpcId", "group-id": "GroupId"}


def matching(call: Call, rows: dict[str, Json], paths: dict[str, str]) -> dict[str, Json]:
    asked = filters(call)
    return {name: row for name, row in rows.items() if all(passes(row, {}, paths, *spec) for spec in asked)}


@handles("ec2:CreateLocalGatewayRouteTableVpcAssociation")
def associate_local_gateway(call: Call) -> Json:
    name, vpc = random_id("lgw-vpc-assoc"), KINDS["vpc"].get(call.ec2, call["VpcId"])
    row = {"Id": name, "LocalGatewayRouteTableVpcAssociationId": name, "VpcId": vpc.id, "State": "associated"}
    own(call.ec2, "local_gateway_associations")[name] = row
    return {"LocalGatewayRouteTableVpcAssociation": row}


@handles("ec2:DescribeLocalGatewayRouteTableVpcAssociations")
def local_gateway_associations(call: Call) -> Json:
    rows = matching(call, own(call.ec2, "local_gateway_associations"), GATEWAY_PATHS)
    return page(call, "LocalGatewayRouteTableVpcAssociations", rows)


@handles("ec2:AssociateSecurityGroupVpc")
def associate_group(call: Call) -> Json:
    group, vpc = KINDS["security-group"].get(call.ec2, call["GroupId"]), KINDS["vpc"].get(call.ec2, call["VpcId"])
    row = {"GroupId": group.id, "VpcId": vpc.id, "State": "associated"}
    own(call.ec2, "group_associations")[f"{group.id}/{vpc.id}"] = row
    return {"State": "associated"}


@handles("ec2:DescribeSecurityGroupVpcAssociations")
def group_associations(call: Call) -> Json:
    return page(call, "SecurityGroupVpcAssociations", matching(call, own(call.ec2, "group_associations"), GROUP_PATHS))


def tenants(call: Call, host: str) -> list[Any]:
    instances = KINDS["instance"].items(call.ec2).values()
    return [it for it in instances if it.placement.host_id == host and it.state != "terminated"]


@handles("ec2:DescribeHosts")
def hosts(call: Call) -> Json:
    def render(host: Any) -> Json:
        instances = [{"InstanceId": it.id} for it in tenants(call, host.id)]
        return {"HostId": host.id, "State": host.state, "Tags": host.get_tags(), "Instances": instances}

    return page(call, "Hosts", call.ec2.hosts, render)


@handles("ec2:ReleaseHosts")
def release_hosts(call: Call) -> Json:
    """ReleaseHosts: a host with instances cannot be released, which the reply lists as unsuccessful."""
    occupied = [name for name in call["HostIds"] if tenants(call, name)]
    free = [name for name in call["HostIds"] if name not in occupied]
    call.ec2.release_hosts(free)
    error = {"Code": "Client.InvalidHost.Occupied", "Message": "The host cannot be released as it is occupied"}
    return {"Successful": free, "Unsuccessful": [{"ResourceId": name, "Error": error} for name in occupied]}


@handles("ec2:AllocateAddress")
def allocate_address(call: Call) -> Response:
    reply = call.forward()
    call.ec2.addresses[-1].network_border_group = call.params.get("NetworkBorderGroup", call.region)
    return reply


@handles("ec2:ReleaseAddress")
def release_address(call: Call) -> Response:
    """ReleaseAddress: with the wrong network border group, the error is InvalidAddress.NotFound."""
    address = KINDS["elastic-ip"].items(call.ec2).get(call.params.get("AllocationId", ""))
    if getattr(address, "network_border_group", call.region) != call.params.get("NetworkBorderGroup", call.region):
        raise AwsError("InvalidAddress.NotFound", "The address was not found.")
    return call.forward()
