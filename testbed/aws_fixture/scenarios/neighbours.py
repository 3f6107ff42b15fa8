"""Strays, guests and other things that stand in a teardown's way."""

from argparse import Namespace

from ..client import Json, count, infra_id, tag_list
from ..cluster import Cluster
from .registry import scenario

GUEST = {"type": infra_id, "default": "guest-9q4zt", "help": "the other cluster's infra id"}


def balancer_named(cluster: Cluster, name: str) -> Json:
    return dict(cluster.aws.elbv2.describe_load_balancers(Names=[f"{cluster.id}-{name}"])["LoadBalancers"][0])


@scenario()
def stray_subnet(cluster: Cluster, _: Namespace) -> Json:
    """An untagged subnet in the owned VPC."""
    subnet = cluster.aws.ec2.create_subnet(VpcId=cluster.load().vpc, CidrBlock="10.0.240.0/24")["Subnet"]
    return {"vpc": cluster.vpc, "subnet": subnet["SubnetId"]}


@scenario(type={"choices": ("network", "application", "classic"), "default": "network"})
def stray_balancer(cluster: Cluster, args: Namespace) -> Json:
    """An untagged, internal balancer in an owned subnet (an application balancer takes two)."""
    aws, subnets = cluster.aws, cluster.load().private[: 2 if args.type == "application" else 1]
    spec, name = {"Subnets": subnets, "Scheme": "internal"}, "someones-balancer"
    if args.type == "classic":
        listener = {"Protocol": "TCP", "LoadBalancerPort": 80, "InstancePort": 80}
        aws.elb.create_load_balancer(LoadBalancerName=name, Listeners=[listener], **spec)
        balancer = name
    else:
        balancer = aws.elbv2.create_load_balancer(Name=name, Type=args.type, **spec)["LoadBalancers"][0][
            "LoadBalancerArn"
        ]
    return {"vpc": cluster.vpc, "subnets": subnets, "balancer": balancer, "name": name}


@scenario(guest_id=GUEST)
def guest_cluster(cluster: Cluster, args: Namespace) -> Json:
    """A second cluster's instance, group and balancer in the owned VPC's first private subnet."""
    guest, subnet = Cluster(cluster.aws, args.guest_id), cluster.load().private[0]
    group = guest.group("node", cluster.vpc)
    instance = guest.launch("node", subnet, [group])
    guest.nlb("int", "internal", [subnet], {})
    made = {"instance": instance, "group": group, "balancer": balancer_named(guest, "int")["LoadBalancerArn"]}
    return {"guest_id": guest.id, "vpc": cluster.vpc, "subnet": subnet, **made}


@scenario(guest_id=GUEST)
def subnet_shared_with_guest(cluster: Cluster, args: Namespace) -> Json:
    """A second cluster's `shared` tag on the first owned private subnet."""
    subnet, key = cluster.load().private[0], Cluster(cluster.aws, args.guest_id).owner_key
    cluster.aws.ec2.create_tags(Resources=[subnet], Tags=tag_list({key: "shared"}))
    return {"guest_id": args.guest_id, "vpc": cluster.vpc, "subnet": subnet}


@scenario(
    peer={"action": "store_true", "help": "put the group in someone's peered VPC instead of the owned one"},
    owner={"type": infra_id, "help": "tag the group as this cluster's; default: no cluster's"},
)
def foreign_group_rule(cluster: Cluster, args: Namespace) -> Json:
    """Someone's group with a rule that names the owned worker group."""
    ec2, named = cluster.aws.ec2, cluster.load().groups["worker"]
    other, vpc, peering = Cluster(cluster.aws, args.owner or "someone", owns=bool(args.owner)), cluster.vpc, None
    if args.peer:
        vpc = other.make("create_vpc", "Vpc", "vpc", CidrBlock="10.8.0.0/16")
        ends = {"VpcId": vpc, "PeerVpcId": cluster.vpc}
        peering = other.make("create_vpc_peering_connection", "VpcPeeringConnection", "peering", **ends)
        ec2.accept_vpc_peering_connection(VpcPeeringConnectionId=peering)
    group = other.group("database", vpc)
    rule = {"IpProtocol": "tcp", "FromPort": 5432, "ToPort": 5432, "UserIdGroupPairs": [{"GroupId": named}]}
    made = ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=[rule])["SecurityGroupRules"][0]
    return {"group": group, "rule": made["SecurityGroupRuleId"], "owned_group": named, "vpc": vpc, "peering": peering}


@scenario(seconds={"type": count, "help": "on the server's clock; default: until seed/release-interface"})
def managed_interface(cluster: Cluster, args: Namespace) -> Json:
    """A Lambda function's interface, which holds the owned worker group and a private subnet."""
    subnet, group = cluster.load().private[0], cluster.groups["worker"]
    made = cluster.aws.seed("managed-interface", subnet=subnet, groups=[group], seconds=args.seconds)
    return {**made, "subnet": subnet, "group": group, "vpc": cluster.vpc}


@scenario(twin_id={"type": infra_id, "help": "default: the cluster's name and -live1"})
def live_twin(cluster: Cluster, args: Namespace) -> Json:
    """A whole second cluster with the same domain, which has taken over the public records."""
    twin = Cluster(cluster.aws, args.twin_id or f"{cluster.name[:21]}-live1")
    twin.name = cluster.name
    twin.create(workers=1)
    records = [f"api.{twin.domain}.", f"\\052.apps.{twin.domain}."]
    return {
        "twin_id": twin.id,
        "vpc": twin.vpc,
        "records": records,
        "api_target": balancer_named(twin, "ext")["DNSName"],
    }


@scenario()
def protected(cluster: Cluster, _: Namespace) -> Json:
    """Deletion protection on the first master and on the external API balancer."""
    instance, arn = cluster.load().nodes["master"][0], balancer_named(cluster, "ext")["LoadBalancerArn"]
    cluster.aws.ec2.modify_instance_attribute(InstanceId=instance, DisableApiTermination={"Value": True})
    attributes = tag_list({"deletion_protection.enabled": "true"})
    cluster.aws.elbv2.modify_load_balancer_attributes(LoadBalancerArn=arn, Attributes=attributes)
    return {"instance": instance, "balancer": arn}
