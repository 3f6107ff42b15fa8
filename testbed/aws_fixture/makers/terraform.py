"""An install by Terraform: openshift/installer, release-4.11 (64675f82cb5b), data/data/aws/cluster."""

from pathlib import Path

from ..account import add_records, alias, create_zone
from ..client import tag_list
from ..cluster import PUBLIC_IMAGE
from .maker import Maker


def network(it: Maker) -> None:
    """vpc/vpc.tf, vpc-public.tf and vpc-private.tf."""
    it.vpc = it.make("create_vpc", "Vpc", it.named("vpc"), CidrBlock="10.0.0.0/16")
    it.dhcp_options(it.owned)
    gateway, tables = it.gateway(it.named("igw")), []
    for zone in it.zones:
        it.public.append(it.subnet(zone, it.named(f"public-{zone}")))
        it.private.append(it.subnet(zone, it.named(f"private-{zone}") | {"kubernetes.io/role/internal-elb": ""}))
        nat = it.nat_gateway(it.public[-1], it.named(f"nat-{zone}"), it.named(f"eip-{zone}"))
        tables.append(it.route_table(it.named(f"private-{zone}"), it.private[-1:], NatGatewayId=nat))
    public = it.route_table(it.named("public"), it.public, GatewayId=gateway)
    it.s3_endpoint(it.owned, [*tables, public])
    # aws_main_route_table_association leaves the VPC's first table behind, with no tags.
    in_vpc = it.aws.ec2.describe_route_tables(Filters=[{"Name": "vpc-id", "Values": [it.vpc]}])["RouteTables"]
    main = next(link for table in in_vpc for link in table["Associations"] if link["Main"])
    it.aws.ec2.replace_route_table_association(AssociationId=main["RouteTableAssociationId"], RouteTableId=public)


def machines(it: Maker) -> None:
    """main.tf, master/main.tf, iam/main.tf, vpc/sg-master.tf and sg-worker.tf."""
    master, it.node_group = (
        it.group(f"terraform-{it.id}-{role}", it.named(f"{role}-sg")) for role in ("master", "worker")
    )
    for group in (master, it.node_group):
        it.admit(group, (9000, 9999), master, it.node_group)
    # The profiles have no tags, and nor has the snapshot behind aws_ami_copy.
    profile, it.node_profile = (
        it.profile(f"{it.id}-{role}-profile", it.role(f"{it.id}-{role}-role", it.named(f"{role}-role")), {})
        for role in ("master", "worker")
    )
    image = PUBLIC_IMAGE
    if it.copies_image:
        image = it.make("register_image", "Image", it.named(f"ami-{it.aws.region}"), Name=f"{it.id}-master")
    for at, subnet in enumerate(it.private):
        tags = it.named(f"master-{at}")
        interface = it.make("create_network_interface", "NetworkInterface", tags, SubnetId=subnet, Groups=[master])
        it.instance(tags, profile, image, NetworkInterfaceId=interface)


def api(it: Maker) -> None:
    """vpc/master-elb.tf and route53/base.tf."""
    ports = {f"{it.id}-aint": 6443, f"{it.id}-sint": 22623}
    internal = it.balancer(f"{it.id}-int", it.named("int"), ports, Scheme="internal", Subnets=it.private)
    external = it.balancer(f"{it.id}-ext", it.named("ext"), {f"{it.id}-aext": 6443}, Subnets=it.public)
    it.private_zone = create_zone(it.aws, it.domain, tag_list(it.named("int")), it.vpc)
    add_records(it.aws, it.private_zone, *(alias(f"{name}.{it.domain}.", internal) for name in ("api", "api-int")))
    add_records(it.aws, it.public_zone, alias(f"api.{it.domain}.", external))


def install(it: Maker, directory: Path) -> None:
    it.write_metadata(directory)
    network(it)
    machines(it)
    api(it)
