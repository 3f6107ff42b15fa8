"""VPC endpoints, endpoint services and the connections between them."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from moto.ec2.models import ec2_backends
from werkzeug.wrappers import Response

from .call import Call, Json, handles
from .ec2_kinds import KINDS
from .ec2_lists import filters, page, passes
from .interfaces import create, manage, release

CONNECTED = ("available", "pendingAcceptance")


def unsuccessful(name: str, code: str, message: str) -> Json:
    return {"ResourceId": name, "Error": {"Code": code, "Message": message}}


def in_region(call: Call) -> list[Any]:
    """A service's consumers may be in any account."""
    return [account[call.region] for account in list(ec2_backends.values())]


def consumers(call: Call, service: Any) -> Iterator[Any]:
    return (e for ec2 in in_region(call) for e in ec2.vpc_end_points.values() if e.service_name == service.service_name)


@handles("ec2:CreateVpcEndpoint")
def create_endpoint(call: Call) -> Response:
    reply, endpoint = create(call, call.ec2.vpc_end_points)
    for eni in (call.ec2.enis[eni_id] for eni_id in endpoint.network_interface_ids):
        manage(eni, "vpc_endpoint", "amazon-vpc", f"VPC Endpoint Interface {endpoint.id}", endpoint.security_group_ids)
    services = (service for ec2 in in_region(call) for service in ec2.configurations.values())
    if any(service.service_name == endpoint.service_name and service.acceptance_required for service in services):
        endpoint.state = "pendingAcceptance"
    return reply


def remove(ec2: Any, endpoint: Any) -> None:
    del ec2.vpc_end_points[endpoint.id]
    release(ec2, endpoint.network_interface_ids)
    for table in ec2.route_tables.values():
        table._routes = {key: route for key, route in table._routes.items() if route.gateway_id != endpoint.id}


@handles("ec2:DeleteVpcEndpoints")
def delete_endpoints(call: Call) -> Json:
    """DeleteVpcEndpoints: an interface endpoint is `deleting` while its interfaces go."""
    failed = []
    for name in call["VpcEndpointIds"]:
        if not (endpoint := call.ec2.vpc_end_points.get(name)):
            failed.append(unsuccessful(name, "InvalidVpcEndpoint.NotFound", f"The endpoint '{name}' does not exist"))
        elif not endpoint.network_interface_ids:
            remove(call.ec2, endpoint)
        elif endpoint.state != "deleting":
            endpoint.state = "deleting"
            call.clock.later("interface-endpoint", partial(remove, call.ec2, endpoint))
    return {"Unsuccessful": failed}


@handles("ec2:DescribeVpcEndpointConnections")
def connections(call: Call) -> Json:
    paths = {
        "service-id": "ServiceId",
        "vpc-endpoint-id": "VpcEndpointId",
        "vpc-endpoint-owner": "VpcEndpointOwner",
        "vpc-endpoint-state": "VpcEndpointState",
    }
    asked, rows = filters(call), {}
    for service in call.ec2.configurations.values():
        for endpoint in consumers(call, service):
            row = dict(zip(paths.values(), (service.id, endpoint.id, endpoint.owner_id, endpoint.state), strict=True))
            if all(passes(row, {}, paths, *spec) for spec in asked):
                rows[endpoint.id] = {**row, "NetworkLoadBalancerArns": service.network_load_balancer_arns}
    return page(call, "VpcEndpointConnections", rows)


@handles("ec2:AcceptVpcEndpointConnections", "ec2:RejectVpcEndpointConnections")
def decide(call: Call) -> Json:
    service = KINDS["vpc-endpoint-service"].get(call.ec2, call["ServiceId"])
    endpoints, failed = {endpoint.id: endpoint for endpoint in consumers(call, service)}, []
    for name in call["VpcEndpointIds"]:
        if name not in endpoints:
            failed.append(unsuccessful(name, "InvalidVpcEndpoint.NotFound", f"The endpoint '{name}' does not exist"))
        elif endpoints[name].state != "deleting":
            endpoints[name].state = "available" if call.action.startswith("Accept") else "rejected"
    return {"Unsuccessful": failed}


@handles("ec2:DeleteVpcEndpointServiceConfigurations")
def delete_services(call: Call) -> Json:
    """DeleteVpcEndpointServiceConfigurations: Available and PendingAcceptance connections must be rejected first."""
    failed = []
    for name in call["ServiceIds"]:
        if not (service := call.ec2.configurations.get(name)):
            failed.append(unsuccessful(name, "InvalidVpcEndpointService.NotFound", f"'{name}' does not exist"))
        elif any(endpoint.state in CONNECTED for endpoint in consumers(call, service)):
            message = "Service has existing active VPC Endpoint connections!"
            failed.append(unsuccessful(name, "ExistingVpcEndpointConnections", message))
        else:
            del call.ec2.configurations[name]
    return {"Unsuccessful": failed}
