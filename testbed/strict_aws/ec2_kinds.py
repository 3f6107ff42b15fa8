"""Every EC2 kind that the bed lists itself: where moto keeps it, its ARN type, its not-found code, its filters."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from .call import AwsError, own


@dataclass(frozen=True)
class Kind:
    name: str
    """As in an ARN."""
    prefix: str
    plural: str
    """As in the name of its Describe call."""
    id_parameter: str
    not_found: str
    store: str | Callable[[Any], Iterable[Any]]
    filters: dict[str, str] = field(default_factory=dict)
    """The attribute path behind each filter. moto answers the other documented ones, where it can."""

    def items(self, ec2: Any) -> dict[str, Any]:
        found = getattr(ec2, self.store).values() if isinstance(self.store, str) else self.store(ec2)
        return {item.id: item for item in found if item.id}

    def missing(self, name: str) -> AwsError:
        return AwsError(self.not_found, f"The {self.name} ID '{name}' does not exist")

    def get(self, ec2: Any, name: str) -> Any:
        if not (item := self.items(ec2).get(name)):
            raise self.missing(name)
        return item


def instances(ec2: Any) -> Iterator[Any]:
    return (instance for reservation in ec2.reservations.values() for instance in reservation.instances)


def groups(ec2: Any) -> Iterator[Any]:
    return (group for in_vpc in ec2.groups.values() for group in in_vpc.values())


def rules(ec2: Any) -> Iterator[Any]:
    return (rule for group in groups(ec2) for rule in group.ingress_rules + group.egress_rules)


def subnets(ec2: Any) -> Iterator[Any]:
    return (subnet for in_zone in ec2.subnets.values() for subnet in in_zone.values())


def placement_groups(ec2: Any) -> Iterable[Any]:
    return own(ec2, "placement_groups").values()


IN_VPC = {"vpc-id": "vpc_id"}

# Codes: "Error codes for the Amazon EC2 API". Filters: each Describe call's page in the EC2 API Reference.
# fmt: off
KINDS = {kind.name: kind for kind in (
    Kind("instance", "i", "Instances", "InstanceIds", "InvalidInstanceID.NotFound", instances, {
        "instance-id": "id", "instance-state-name": "state", "placement-group-name": "placement.group_name",
        # These go through the interfaces because a terminated instance has none, and is in no network.
        "vpc-id": "network_interfaces.vpc_id", "subnet-id": "network_interfaces.subnet.id",
        "iam-instance-profile.arn": "iam_instance_profile.Arn", "instance.group-id": "network_interfaces.group_set.id",
        "network-interface.network-interface-id": "network_interfaces.id"}),
    Kind("volume", "vol", "Volumes", "VolumeIds", "InvalidVolume.NotFound", "volumes", {
        "volume-id": "id", "attachment.instance-id": "attachment.instance.id"}),
    Kind("image", "ami", "Images", "ImageIds", "InvalidAMIID.NotFound", "amis", {
        "image-id": "id", "owner-id": "owner_id",
        "block-device-mapping.snapshot-id": "block_device_mappings.Ebs.SnapshotId"}),
    Kind("snapshot", "snap", "Snapshots", "SnapshotIds", "InvalidSnapshot.NotFound", "snapshots", {
        "snapshot-id": "id", "owner-id": "owner_id"}),
    Kind("placement-group", "pg", "PlacementGroups", "GroupIds", "InvalidPlacementGroup.Unknown", placement_groups, {
        "group-name": "group_name", "group-arn": "group_arn", "state": "state", "strategy": "strategy"}),
    Kind("key-pair", "key", "KeyPairs", "KeyPairIds", "InvalidKeyPair.NotFound", "key_pairs", {
        "key-pair-id": "id", "key-name": "key_name"}),
    Kind("launch-template", "lt", "LaunchTemplates", "LaunchTemplateIds", "InvalidLaunchTemplateId.NotFound",
         "launch_templates", {"launch-template-name": "name"}),
    Kind("network-interface", "eni", "NetworkInterfaces", "NetworkInterfaceIds", "InvalidNetworkInterfaceID.NotFound",
         "enis", {
        **IN_VPC, "network-interface-id": "id", "subnet-id": "subnet.id", "group-id": "group_set.id",
        "attachment.instance-id": "instance.id", "description": "description", "status": "status",
        "interface-type": "interface_type", "requester-managed": "requester_managed"}),
    Kind("natgateway", "nat", "NatGateways", "NatGatewayIds", "NatGatewayNotFound", "nat_gateways", {
        **IN_VPC, "nat-gateway-id": "id", "state": "state", "subnet-id": "subnet_id"}),
    Kind("elastic-ip", "eipalloc", "Addresses", "AllocationIds", "InvalidAllocationID.NotFound",
         lambda ec2: ec2.addresses, {
        "allocation-id": "id", "association-id": "association_id", "network-interface-id": "eni.id",
        "instance-id": "instance_id", "public-ip": "public_ip"}),
    Kind("internet-gateway", "igw", "InternetGateways", "InternetGatewayIds", "InvalidInternetGatewayID.NotFound",
         "internet_gateways", {
        "internet-gateway-id": "id", "attachment.vpc-id": "vpc.id", "attachment.state": "attachments.State",
        "owner-id": "owner_id"}),
    Kind("egress-only-internet-gateway", "eigw", "EgressOnlyInternetGateways", "EgressOnlyInternetGatewayIds",
         "InvalidGatewayID.NotFound", "egress_only_internet_gateways"),
    Kind("carrier-gateway", "cagw", "CarrierGateways", "CarrierGatewayIds", "InvalidCarrierGatewayID.NotFound",
         "carrier_gateways", {**IN_VPC, "carrier-gateway-id": "id", "state": "state", "owner-id": "owner_id"}),
    Kind("route-table", "rtb", "RouteTables", "RouteTableIds", "InvalidRouteTableID.NotFound", "route_tables", {
        **IN_VPC, "route-table-id": "id", "association.subnet-id": "associations.SubnetId",
        "association.main": "associations.Main", "route.nat-gateway-id": "routes.nat_gateway_id"}),
    Kind("network-acl", "acl", "NetworkAcls", "NetworkAclIds", "InvalidNetworkAclID.NotFound", "network_acls", {
        **IN_VPC, "network-acl-id": "id", "default": "default"}),
    Kind("security-group", "sg", "SecurityGroups", "GroupIds", "InvalidGroup.NotFound", groups, {
        **IN_VPC, "group-id": "id", "group-name": "name",
        "ip-permission.group-id": "ingress_rules.source_group.GroupId",
        "egress.ip-permission.group-id": "egress_rules.source_group.GroupId"}),
    Kind("security-group-rule", "sgr", "SecurityGroupRules", "SecurityGroupRuleIds",
         "InvalidSecurityGroupRuleId.NotFound", rules, {"security-group-rule-id": "id", "group-id": "group_id"}),
    Kind("subnet", "subnet", "Subnets", "SubnetIds", "InvalidSubnetID.NotFound", subnets, {
        **IN_VPC, "subnet-id": "id"}),
    Kind("vpc-endpoint", "vpce", "VpcEndpoints", "VpcEndpointIds", "InvalidVpcEndpointId.NotFound", "vpc_end_points", {
        **IN_VPC, "vpc-endpoint-id": "id", "vpc-endpoint-state": "state", "service-name": "service_name"}),
    Kind("vpc-endpoint-service", "vpce-svc", "VpcEndpointServiceConfigurations", "ServiceIds",
         "InvalidVpcEndpointServiceId.NotFound", "configurations", {
        "service-id": "id", "service-name": "service_name", "service-state": "service_state"}),
    Kind("vpc-peering-connection", "pcx", "VpcPeeringConnections", "VpcPeeringConnectionIds",
         "InvalidVpcPeeringConnectionID.NotFound", "vpc_pcxs", {
        "vpc-peering-connection-id": "id", "status-code": "_status.code",
        "requester-vpc-info.vpc-id": "vpc.id", "accepter-vpc-info.vpc-id": "peer_vpc.id"}),
    Kind("vpn-gateway", "vgw", "VpnGateways", "VpnGatewayIds", "InvalidVpnGatewayID.NotFound", "vpn_gateways", {
        "vpn-gateway-id": "id", "attachment.vpc-id": "vpc_attachments.vpc_id"}),
    Kind("spot-instances-request", "sir", "SpotInstanceRequests", "SpotInstanceRequestIds",
         "InvalidSpotInstanceRequestID.NotFound", "spot_instance_requests", {"spot-instance-request-id": "id"}),
    Kind("vpc", "vpc", "Vpcs", "VpcIds", "InvalidVpcID.NotFound", "vpcs", {
        "vpc-id": "id", "dhcp-options-id": "dhcp_options.id"}),
    Kind("dhcp-options", "dopt", "DhcpOptions", "DhcpOptionsIds", "InvalidDhcpOptionID.NotFound", "dhcp_options_sets", {
        "dhcp-options-id": "id"}),
    Kind("vpc-flow-log", "fl", "FlowLogs", "FlowLogIds", "InvalidFlowLogId.NotFound", "flow_logs", {
        "flow-log-id": "id", "resource-id": "resource_id", "log-group-name": "log_group_name",
        "traffic-type": "traffic_type", "log-destination-type": "log_destination_type",
        "deliver-log-status": "deliver_logs_status"}),
    Kind("transit-gateway-attachment", "tgw-attach", "TransitGatewayAttachments", "TransitGatewayAttachmentIds",
         "InvalidTransitGatewayAttachmentID.NotFound", "transit_gateway_attachments", {
        **IN_VPC, "transit-gateway-attachment-id": "id", "transit-gateway-id": "transit_gateway_id", "state": "state",
        "resource-id": "resource_id", "resource-type": "resource_type", "resource-owner-id": "resource_owner_id",
        "transit-gateway-owner-id": "owner_id"}),
)}
# fmt: on
BY_PREFIX = {kind.prefix: kind for kind in KINDS.values()}


def kind_of(name: str) -> Kind | None:
    return BY_PREFIX.get(name.rpartition("-")[0])
