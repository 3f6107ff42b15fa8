"""What refuses a delete. The README says which codes come from reports and which are guesses."""

from typing import NamedTuple

from . import kinds as k
from .errors import ApiError
from .world import Resource, World


class Hold(NamedTuple):
    target: str
    # The start of the holder's kind.
    holder: str
    status: int
    code: str
    message: str


NET, COMPUTE = "microsoft.network/", "microsoft.compute/"
USED = "{id} cannot be deleted because it is in use by the following resources: {all}."
SUBNET = "Subnet {name} is in use by {first} and cannot be deleted. Delete all the resources within the subnet first."
ADDRESS = "Public IP address {id} can not be deleted since it is still allocated to resource {first}."
NAT = "NAT Gateway {id} is still configured on {count} subnets. Remove it from all of them first."
SCALE_SET = "Cannot delete load balancer {id} since its child resources are in use by virtual machine scale set {user}."
ENDPOINT_NIC = "Network interface {id} cannot be deleted because it is in use with a private endpoint ({user})."
CONNECTED = "Private link service {id} cannot be deleted since it has {count} private endpoint connections."
AVAILABILITY = "Availability Set '{name}' cannot be deleted. Ensure that it does not contain any VM."
APPLICATION_GROUPS = f"{NET}applicationsecuritygroups"

HOLDS = [
    *(Hold(k.SUBNETS, it, 400, "InUseSubnetCannotBeDeleted", SUBNET) for it in (k.NICS, NET, COMPUTE)),
    Hold(k.NICS, k.MACHINES, 400, "NicInUse", "Network Interface {id} is used by existing resource {user}."),
    Hold(k.NICS, k.ENDPOINTS, 400, "NicInUseWithPrivateEndpoint", ENDPOINT_NIC),
    *(
        Hold(k.ADDRESSES, it, 400, "PublicIPAddressCannotBeDeleted", ADDRESS)
        for it in (k.NICS, k.BALANCERS, k.NAT_GATEWAYS, *(f"{NET}{name}".lower() for name in k.GATEWAYS.split()))
    ),
    *(Hold(k.SECURITY_GROUPS, it, 400, "InUseNetworkSecurityGroupCannotBeDeleted", USED) for it in (k.SUBNETS, k.NICS)),
    Hold(k.SECURITY_GROUPS, k.SCALE_SETS, 400, "NetworkSecurityGroupInUseByVirtualMachineScaleSet", USED),
    *(Hold(APPLICATION_GROUPS, it, 400, "InUseApplicationSecurityGroupCannotBeDeleted", USED) for it in (NET, COMPUTE)),
    Hold(k.ROUTE_TABLES, k.SUBNETS, 400, "InUseRouteTableCannotBeDeleted", USED),
    Hold(k.NAT_GATEWAYS, k.SUBNETS, 400, "CannotDeleteNatGatewayAssociatedToSubnet", NAT),
    Hold(k.BALANCERS, k.SCALE_SETS, 400, "LoadBalancerInUseByVirtualMachineScaleSet", SCALE_SET),
    Hold(k.BALANCERS, k.LINK_SERVICES, 400, "CannotDeleteLoadBalancerWithPrivateLinkService", USED),
    Hold(k.BALANCERS, k.NICS, 400, "LoadBalancerInUseByNetworkInterface", USED),
    Hold(
        k.LINK_SERVICES, k.ENDPOINTS, 400, "PrivateLinkServiceWithPrivateEndpointConnectionsCannotBeDeleted", CONNECTED
    ),
    Hold(k.MANAGED_DISKS, k.MACHINES, 409, "OperationNotAllowed", "Disk {name} is attached to VM {user}."),
    Hold(k.AVAILABILITY_SETS, k.MACHINES, 409, "OperationNotAllowed", AVAILABILITY),
]


def refusal(world: World, resource: Resource) -> ApiError | None:
    """A holder goes on holding until its own delete has ended."""
    below = world.below(resource.key)
    if nested := [it.id for it in below if it.spec.holds_parent]:
        message = "Cannot delete resource while nested resources exist. Some existing nested resource IDs include: "
        return ApiError(409, "CannotDeleteResource", f"{message}'{', '.join(nested[:3])}'.")
    parts = [resource, *(it for it in below if it.kind == k.SUBNETS)]
    return next(filter(None, (in_use(world, part) for part in parts)), None)


def in_use(world: World, resource: Resource) -> ApiError | None:
    name = resource.path.name
    if resource.kind == k.SUBNETS and (links := resource.properties.get("serviceAssociationLinks")):
        return ApiError(400, "InUseSubnetCannotBeDeleted", SUBNET.format(name=name, first=links[0]["id"]))
    for hold in HOLDS:
        if hold.target != resource.kind:
            continue
        if uses := [use for use in world.uses(resource) if use.user.kind.startswith(hold.holder)]:
            parts = list(dict.fromkeys(use.part for use in uses))
            # A subnet's refusal spells an interface's group and name in capitals.
            first = shouted(parts[0]) if (resource.kind, hold.holder) == (k.SUBNETS, k.NICS) else parts[0]
            words = {"first": first, "all": ", ".join(parts), "count": len(parts), "user": uses[0].user.id}
            return ApiError(hold.status, hold.code, hold.message.format(id=resource.id, name=name, **words))
    return None


def shouted(id_: str) -> str:
    return "/".join(part.upper() if at in (4, 8, 10) else part for at, part in enumerate(id_.split("/")))
