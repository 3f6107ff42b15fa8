"""Owned resources of the kinds that a plain cluster lacks."""

import json
from argparse import Namespace

from ..account import add_records, create_zone, record
from ..client import Json, count
from ..cluster import PUBLIC_IMAGE, Cluster
from .identities import owned_policy
from .neighbours import balancer_named
from .registry import scenario


def network(cluster: Cluster) -> Json:
    ec2, make, vpc = cluster.aws.ec2, cluster.make, cluster.vpc
    egress = make("create_egress_only_internet_gateway", "EgressOnlyInternetGateway", "eigw", VpcId=vpc)
    carrier = make("create_carrier_gateway", "CarrierGateway", "cagw", VpcId=vpc)
    peer = make("create_vpc", "Vpc", "peer", CidrBlock="10.1.0.0/16")
    peering = make("create_vpc_peering_connection", "VpcPeeringConnection", "peering", VpcId=vpc, PeerVpcId=peer)
    ec2.accept_vpc_peering_connection(VpcPeeringConnectionId=peering)
    table = cluster.named("route-table", "private-0")[0]
    ec2.create_route(RouteTableId=table, DestinationIpv6CidrBlock="::/0", EgressOnlyInternetGatewayId=egress)
    ec2.create_route(RouteTableId=table, DestinationCidrBlock="10.1.0.0/16", VpcPeeringConnectionId=peering)
    acl, subnet = make("create_network_acl", "NetworkAcl", "acl", VpcId=vpc), cluster.private[0]
    old = ec2.describe_network_acls(Filters=[{"Name": "association.subnet-id", "Values": [subnet]}])["NetworkAcls"][0]
    link = next(a["NetworkAclAssociationId"] for a in old["Associations"] if a["SubnetId"] == subnet)
    ec2.replace_network_acl_association(AssociationId=link, NetworkAclId=acl)
    gateways = {"egress_only_gateway": egress, "carrier_gateway": carrier}
    return {**gateways, "peer_vpc": peer, "peering": peering, "network_acl": acl}


def private_link(cluster: Cluster, foreign_consumer: bool) -> Json:
    ec2, balancer = cluster.aws.ec2, balancer_named(cluster, "int")["LoadBalancerArn"]
    reply = ec2.create_vpc_endpoint_service_configuration(NetworkLoadBalancerArns=[balancer], AcceptanceRequired=True)
    service, name = reply["ServiceConfiguration"]["ServiceId"], reply["ServiceConfiguration"]["ServiceName"]
    ec2.create_tags(Resources=[service], Tags=cluster.tags("service"))

    def connect(owner: Cluster, **where: object) -> str:
        spec = {"ServiceName": name, "VpcEndpointType": "Interface", **where}
        return owner.make("create_vpc_endpoint", "VpcEndpoint", "link", **spec)

    ours = connect(
        cluster, VpcId=cluster.vpc, SubnetIds=cluster.private[:2], SecurityGroupIds=[cluster.groups["worker"]]
    )
    ec2.accept_vpc_endpoint_connections(ServiceId=service, VpcEndpointIds=[ours])
    made = {"endpoint_service": service, "interface_endpoint": ours}
    if foreign_consumer:
        other = Cluster(cluster.aws, "consumer", owns=False)
        vpc = made["foreign_vpc"] = other.make("create_vpc", "Vpc", "vpc", CidrBlock="10.9.0.0/16")
        subnet = other.make("create_subnet", "Subnet", "subnet", VpcId=vpc, CidrBlock="10.9.0.0/24")
        made["foreign_endpoint"] = connect(other, VpcId=vpc, SubnetIds=[subnet])
    return made


def application_balancer(cluster: Cluster) -> Json:
    elbv2, name, tags = cluster.aws.elbv2, f"{cluster.id}-alb", cluster.tags("alb")
    where = {"Subnets": cluster.public, "SecurityGroups": [cluster.groups["elb"]]}
    arn = elbv2.create_load_balancer(Name=name, Tags=tags, **where)["LoadBalancers"][0]["LoadBalancerArn"]
    http = {"Protocol": "HTTP", "Port": 80, "Tags": tags}
    group = elbv2.create_target_group(Name=name, VpcId=cluster.vpc, **http)["TargetGroups"][0]["TargetGroupArn"]
    to = [{"Type": "forward", "TargetGroupArn": group}]
    listener = elbv2.create_listener(LoadBalancerArn=arn, DefaultActions=to, **http)["Listeners"][0]["ListenerArn"]
    path = [{"Field": "path-pattern", "Values": ["/api"]}]
    rule = elbv2.create_rule(ListenerArn=listener, Priority=1, Conditions=path, Actions=to, Tags=tags)["Rules"][0]
    return {"alb": arn, "alb_target_group": group, "alb_listener": listener, "alb_rule": rule["RuleArn"]}


def public_zone(cluster: Cluster) -> str:
    domain = f"{cluster.id}.owned.test."
    zone = create_zone(cluster.aws, domain, cluster.tags("public"))
    weighted = [{**record(f"www.{domain}", "A", f"192.0.2.{n}"), "SetIdentifier": f"w{n}", "Weight": n} for n in (1, 2)]
    others = record(f"child.{domain}", "NS", "ns.example.test."), record(domain, "TXT", '"apex"')
    add_records(cluster.aws, zone, *weighted, *others)
    return zone


def notifications(cluster: Cluster) -> Json:
    """The queue and rule of kops's node termination handler."""
    sqs, events, tags = cluster.aws.sqs, cluster.aws.events, cluster.tags("nth")
    queue, rule = f"{cluster.id}-nth", f"{cluster.id}-SpotInterruption"
    url = sqs.create_queue(QueueName=queue, tags={tag["Key"]: tag["Value"] for tag in tags})["QueueUrl"]
    arn = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
    events.put_rule(Name=rule, EventPattern=json.dumps({"source": ["aws.ec2"]}), Tags=tags)
    events.put_targets(Rule=rule, Targets=[{"Id": "queue", "Arn": arn}])
    return {"queue": queue, "event_rule": rule}


def scaling_group(cluster: Cluster, label: str, size: int) -> Json:
    name, scaling = f"{cluster.id}-{label}", cluster.aws.autoscaling
    data = {"ImageId": PUBLIC_IMAGE, "InstanceType": "m5.large", "SecurityGroupIds": [cluster.groups["worker"]]}
    spec = {"LaunchTemplateName": name, "LaunchTemplateData": data}
    template = cluster.make("create_launch_template", "LaunchTemplate", label, **spec)
    scaling.create_auto_scaling_group(
        AutoScalingGroupName=name,
        LaunchTemplate={"LaunchTemplateId": template, "Version": "$Latest"},
        MinSize=size,
        MaxSize=size,
        VPCZoneIdentifier=cluster.private[0],
        Tags=[{**tag, "PropagateAtLaunch": True} for tag in cluster.tags(label)],
    )
    group = scaling.describe_auto_scaling_groups(AutoScalingGroupNames=[name])["AutoScalingGroups"][0]
    instances = [instance["InstanceId"] for instance in group["Instances"]]
    return {"auto_scaling_group": name, "launch_template": template, "group_instances": instances}


@scenario(size={"type": count, "default": 2})
def auto_scaling(cluster: Cluster, args: Namespace) -> Json:
    """An owned Auto Scaling group, which replaces each of its instances once that is terminated."""
    return scaling_group(cluster.load(), "scaled", args.size)


@scenario(foreign_consumer={"action": "store_true", "help": "someone's endpoint also waits on the endpoint service"})
def every_kind(cluster: Cluster, args: Namespace) -> Json:
    """One owned resource of every kind that `aws_cluster.py create` leaves out."""
    aws, name = cluster.load().aws, f"{cluster.id}-spread"
    made = network(cluster) | private_link(cluster, args.foreign_consumer) | application_balancer(cluster)
    made |= notifications(cluster) | scaling_group(cluster, "nodes", 1)
    tags = [{"ResourceType": "placement-group", "Tags": cluster.tags("spread")}]
    group = aws.ec2.create_placement_group(GroupName=name, Strategy="spread", TagSpecifications=tags)
    made |= {"placement_group": group["PlacementGroup"]["GroupId"], "placement_group_name": name}
    where = cluster.private[0], [cluster.groups["worker"]]
    made["placed_instance"] = cluster.launch("placed", *where, Placement={"GroupName": name})
    key = made["key_pair_name"] = f"kubernetes.{cluster.id}-5e:0c"
    made["key_pair"] = cluster.make("create_key_pair", "KeyPair", "key", KeyName=key, KeyType="ed25519")
    fs = aws.efs.describe_file_systems(CreationToken=cluster.id)["FileSystems"][0]["FileSystemId"]
    made["access_point"] = aws.efs.create_access_point(FileSystemId=fs, Tags=cluster.tags("pv"))["AccessPointId"]
    issuer = {"Url": f"https://oidc.example.test/{cluster.id}", "ThumbprintList": ["a" * 40]}
    provider = aws.iam.create_open_id_connect_provider(Tags=cluster.tags("oidc"), **issuer)
    made["oidc_provider"] = provider["OpenIDConnectProviderArn"]
    return made | {"public_zone": public_zone(cluster), "policy": owned_policy(cluster, "policy")}


@scenario()
def unsupported_kind(cluster: Cluster, _: Namespace) -> Json:
    """An owned customer gateway: the Tagging API lists it, and no installer makes one."""
    aws, spec = cluster.aws, {"BgpAsn": 65000, "IpAddress": "192.0.2.1", "Type": "ipsec.1"}
    gateway = cluster.make("create_customer_gateway", "CustomerGateway", "cgw", **spec)
    account = aws.sts.get_caller_identity()["Account"]
    return {"id": gateway, "arn": f"arn:{aws.partition}:ec2:{aws.region}:{account}:customer-gateway/{gateway}"}


@scenario(versions={"type": count, "default": 5000})
def big_bucket(cluster: Cluster, args: Namespace) -> Json:
    """More versions in the registry bucket, three to a key."""
    return cluster.aws.seed("versions", bucket=cluster.bucket, count=args.versions)
