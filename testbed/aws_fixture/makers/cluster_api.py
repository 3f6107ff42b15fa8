"""An install by Cluster API, whole or stopped half way, in a network of its own or in a shared one.

openshift/installer at 694d083d3332 (October 2024): pkg/infrastructure/aws/clusterapi and pkg/asset/manifests/aws.
kubernetes-sigs/cluster-api-provider-aws at 2cf09d78547d (July 2026): pkg/cloud/services.
"""

from pathlib import Path

from ..account import BASE_DOMAIN, add_records, alias, create_zone, find_zone, policy, record
from ..client import Aws, tag_list
from .maker import CLUSTER, CLUSTER_API, Maker, Tags

ROLE = "sigs.k8s.io/cluster-api-provider-aws/role"
CUSTOMER = {"Name": "customer"}


def creators(it: Maker, suffix: str, role: str = "common") -> Tags:
    return {CLUSTER_API + it.id: "owned", ROLE: role, "Name": f"{it.id}-{suffix}"}


def both(it: Maker, suffix: str, role: str = "common") -> Tags:
    """The installer passes its own mark as an additional tag."""
    return it.owned | creators(it, suffix, role)


def network(it: Maker) -> None:
    """network/. It makes no DHCP options, and leaves the main route table alone."""
    it.vpc = it.make("create_vpc", "Vpc", both(it, "vpc"), CidrBlock="10.0.0.0/16")
    gateway, tables = it.gateway(both(it, "igw")), []
    # Until its issue 5050 was fixed, it marked its own subnets as shared for the cloud controller.
    lent = {CLUSTER + it.id: "shared"}
    for zone in it.zones:
        it.public.append(it.subnet(zone, both(it, f"subnet-public-{zone}", "public") | lent))
        it.private.append(it.subnet(zone, both(it, f"subnet-private-{zone}", "private")))
        nat = it.nat_gateway(it.public[-1], both(it, "nat"), both(it, "eip-common"))
        tables.append(it.route_table(both(it, f"rt-public-{zone}"), it.public[-1:], GatewayId=gateway))
        tables.append(it.route_table(both(it, f"rt-private-{zone}"), it.private[-1:], NatGatewayId=nat))
    it.s3_endpoint(both(it, "vpce"), tables)


def groups(it: Maker) -> dict[str, str]:
    """securitygroup/securitygroups.go: only the group `lb` keeps the installer's mark."""
    made = {
        role: it.group(f"{it.id}-{role}", (both if role == "lb" else creators)(it, role, role))
        for role in ("apiserver-lb", "lb", "controlplane", "node")
    }
    it.admit(made["controlplane"], (22623, 22623), made["node"], made["controlplane"], made["apiserver-lb"])
    it.admit(made["node"], (9000, 9999), made["node"], made["controlplane"])
    it.admit(made["apiserver-lb"], (22623, 22623), made["node"], made["controlplane"])
    it.node_group = made["node"]
    return made


def api(it: Maker, group: str) -> None:
    """elb/loadbalancer.go, and the installer's aws.go."""
    last, secured = it.id[-5:], {"SecurityGroups": [group]}
    ports = {f"apiserver-target-i{last}": 6443, f"additional-listener-{last}": 22623}
    internal = it.balancer(
        f"{it.id}-int", both(it, "int", "apiserver"), ports, Scheme="internal", Subnets=it.private, **secured
    )
    ports = {f"apiserver-target-e{last}": 6443}
    external = it.balancer(f"{it.id}-ext", both(it, "ext", "apiserver"), ports, Subnets=it.public, **secured)
    it.private_zone = it.private_zone or create_zone(it.aws, it.domain, tag_list(it.named("int")), it.vpc)
    add_records(it.dns, it.private_zone, *(alias(f"{name}.{it.domain}.", internal) for name in ("api", "api-int")))
    add_records(it.aws, it.public_zone, alias(f"api.{it.domain}.", external))


def control_plane(it: Maker) -> list[str]:
    """The installer's iam.go, and ec2/instances.go. Returns the control plane's security groups."""
    profile, it.node_profile = (
        it.profile(f"{it.id}-{role}-profile", it.role(f"{it.id}-{role}-role", it.owned), it.owned)
        for role in ("master", "worker")
    )
    made = groups(it)
    api(it, made["apiserver-lb"])
    members = [made[role] for role in ("controlplane", "node", "lb")]
    for at, subnet in enumerate(it.private):
        it.instance(both(it, f"master-{at}", "control-plane"), profile, SubnetId=subnet, Groups=members)
    return members


def install(it: Maker, directory: Path) -> None:
    it.write_metadata(directory, [{CLUSTER_API + it.id: "owned"}])
    network(it)
    control_plane(it)


def fail_half_way(it: Maker, directory: Path) -> None:
    """The control plane never came up, so what bootstraps it is still there, and no operator has run."""
    it.write_metadata(directory, [{CLUSTER_API + it.id: "owned"}])
    # ami.go tags the copied image, and not its snapshot.
    image = it.make("register_image", "Image", it.named(f"ami-{it.aws.region}"), Name=f"{it.id}-master")
    network(it)
    members = control_plane(it)
    it.bucket(f"openshift-bootstrap-data-{it.id}", both(it, "bootstrap", "node"), f"control-plane/{it.id}-bootstrap")
    interface = {"SubnetId": it.public[0], "Groups": members, "AssociatePublicIpAddress": True}
    it.instance(both(it, "bootstrap", "control-plane"), f"{it.id}-master-profile", image, **interface)
    # eips.go allocates an address before the NAT gateway that then could not be made.
    it.make("allocate_address", "Allocation", both(it, "eip-common"), Domain="vpc")


def customers_network(it: Maker, dns: Aws) -> None:
    """Finds the customer's subnets and private zone, and makes them the first time."""
    theirs = [{"Name": "tag:Name", "Values": [CUSTOMER["Name"]]}]
    if not it.aws.ec2.describe_vpcs(Filters=theirs)["Vpcs"]:
        it.vpc = it.make("create_vpc", "Vpc", CUSTOMER, CidrBlock="10.0.0.0/16")
        for zone in it.zones:
            it.public.append(it.subnet(zone, CUSTOMER | {"tier": "public"}))
            it.private.append(it.subnet(zone, CUSTOMER | {"tier": "private"}))
        it.route_table(CUSTOMER, it.public, GatewayId=it.gateway(CUSTOMER))
        it.route_table(CUSTOMER, it.private, NatGatewayId=it.nat_gateway(it.public[0], CUSTOMER, CUSTOMER))
        caller = {"AWS": it.aws.sts.get_caller_identity()["Account"]}
        dns.iam.create_role(RoleName="dns", AssumeRolePolicyDocument=policy(Action="sts:AssumeRole", Principal=caller))
        # The customer's own records have the names that a cluster's would have.
        own = [record(f"{name}.{BASE_DOMAIN}.", "A", "192.0.2.30") for name in ("api", "\\052.apps", "db")]
        add_records(dns, create_zone(dns, BASE_DOMAIN, tag_list(CUSTOMER), it.vpc), *own)
        add_records(it.aws, it.public_zone, *own)
    for tier in ("public", "private"):
        subnets = it.aws.ec2.describe_subnets(Filters=[*theirs, {"Name": "tag:tier", "Values": [tier]}])["Subnets"]
        it.vpc = subnets[0]["VpcId"]
        setattr(it, tier, [subnet["SubnetId"] for subnet in sorted(subnets, key=lambda s: s["AvailabilityZone"])])
    it.dns, it.private_zone = dns, (find_zone(dns, BASE_DOMAIN, private=True) or "").split("/")[-1]


def install_in_shared_vpc(it: Maker, directory: Path, zone_role: str) -> None:
    """pkg/asset/cluster/aws/aws.go marks the subnets and the zone as shared, but not the VPC."""
    it.write_metadata(directory, [{CLUSTER_API + it.id: "owned"}], hostedZoneRole=zone_role)
    customers_network(it, it.aws.assume(zone_role))
    shared = tag_list({CLUSTER + it.id: "shared"})
    it.aws.ec2.create_tags(Resources=it.public + it.private, Tags=shared)
    it.dns.route53.change_tags_for_resource(ResourceType="hostedzone", ResourceId=it.private_zone, AddTags=shared)
    control_plane(it)
