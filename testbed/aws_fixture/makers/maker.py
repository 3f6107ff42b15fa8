"""What all makers do alike."""

import json
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..account import BASE_DOMAIN, find_zone, policy, trust
from ..client import Aws, Json, tag_list
from ..cluster import PUBLIC_IMAGE

Tags = dict[str, str]

CLUSTER = "kubernetes.io/cluster/"
CLUSTER_API = "sigs.k8s.io/cluster-api-provider-aws/cluster/"
INLINE_POLICY = policy(Action="ec2:Describe*", Resource="*")


def specifications(tags: Tags, *kinds: str) -> Json:
    return {"TagSpecifications": [{"ResourceType": kind, "Tags": tag_list(tags)} for kind in kinds]}


class Maker:
    """One cluster in two availability zones, and what has been made of it so far."""

    def __init__(self, aws: Aws, infra_id: str, name: str) -> None:
        self.aws, self.id, self.name = aws, infra_id, name
        self.domain = f"{name}.{BASE_DOMAIN}"
        self.owned = {CLUSTER + infra_id: "owned"}
        self.zones = [f"{aws.region}a", f"{aws.region}b"]
        self.public_zone = find_zone(aws, BASE_DOMAIN) or ""
        self.private_zone, self.dns = "", aws
        self.vpc = self.node_group = self.node_profile = ""
        self.public: list[str] = []
        self.private: list[str] = []
        self.workers: list[str] = []
        # Two choices in an install-config. The installer copies its image only into a region that lacks it.
        self.copies_image, self.has_classic_router = True, True

    def named(self, suffix: str) -> Tags:
        return self.owned | {"Name": f"{self.id}-{suffix}"}

    def make(self, operation: str, kind: str, tags: Tags, **params: Any) -> str:
        """Calls an EC2 create operation, tags what it made and returns its id."""
        reply = getattr(self.aws.ec2, operation)(**params)
        resource: str = reply.get(kind, reply)[f"{kind}Id"]
        if tags:
            self.aws.ec2.create_tags(Resources=[resource], Tags=tag_list(tags))
        return resource

    def gateway(self, tags: Tags) -> str:
        gateway = self.make("create_internet_gateway", "InternetGateway", tags)
        self.aws.ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=self.vpc)
        return gateway

    def dhcp_options(self, tags: Tags) -> None:
        servers = [{"Key": "domain-name-servers", "Values": ["AmazonProvidedDNS"]}]
        options = self.make("create_dhcp_options", "DhcpOptions", tags, DhcpConfigurations=servers)
        self.aws.ec2.associate_dhcp_options(DhcpOptionsId=options, VpcId=self.vpc)

    def subnet(self, zone: str, tags: Tags) -> str:
        block = f"10.0.{16 * (len(self.public) + len(self.private))}.0/20"
        return self.make("create_subnet", "Subnet", tags, VpcId=self.vpc, AvailabilityZone=zone, CidrBlock=block)

    def nat_gateway(self, subnet: str, tags: Tags, address_tags: Tags) -> str:
        address = self.make("allocate_address", "Allocation", address_tags, Domain="vpc")
        return self.make("create_nat_gateway", "NatGateway", tags, SubnetId=subnet, AllocationId=address)

    def route_table(self, tags: Tags, subnets: Sequence[str], **next_hop: str) -> str:
        table = self.make("create_route_table", "RouteTable", tags, VpcId=self.vpc)
        self.aws.ec2.create_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", **next_hop)
        for subnet in subnets:
            self.aws.ec2.associate_route_table(RouteTableId=table, SubnetId=subnet)
        return table

    def s3_endpoint(self, tags: Tags, tables: list[str]) -> None:
        service = {"ServiceName": f"com.amazonaws.{self.aws.region}.s3", "VpcEndpointType": "Gateway"}
        self.make("create_vpc_endpoint", "VpcEndpoint", tags, VpcId=self.vpc, RouteTableIds=tables, **service)

    def group(self, name: str, tags: Tags) -> str:
        return self.make("create_security_group", "Group", tags, GroupName=name, Description=name, VpcId=self.vpc)

    def admit(self, group: str, ports: tuple[int, int], *sources: str) -> None:
        rule = {"IpProtocol": "tcp", "FromPort": ports[0], "ToPort": ports[1]}
        rules = [rule | {"UserIdGroupPairs": [{"GroupId": source} for source in sources]}]
        self.aws.ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=rules)

    def role(self, name: str, tags: Tags) -> str:
        self.aws.iam.create_role(RoleName=name, AssumeRolePolicyDocument=trust(), Tags=tag_list(tags))
        self.aws.iam.put_role_policy(RoleName=name, PolicyName=f"{name}-policy", PolicyDocument=INLINE_POLICY)
        return name

    def profile(self, name: str, role: str | None, tags: Tags) -> str:
        self.aws.iam.create_instance_profile(InstanceProfileName=name, Tags=tag_list(tags))
        if role:
            self.aws.iam.add_role_to_instance_profile(InstanceProfileName=name, RoleName=role)
        return name

    def instance(self, tags: Tags, profile: str, image: str = PUBLIC_IMAGE, **interface: Any) -> Json:
        """Its root volume has its tags, and its interface has none."""
        if "NetworkInterfaceId" not in interface:
            interface["DeleteOnTermination"] = True
        reply = self.aws.ec2.run_instances(
            ImageId=image,
            InstanceType="m5.xlarge",
            MinCount=1,
            MaxCount=1,
            NetworkInterfaces=[{"DeviceIndex": 0, **interface}],
            IamInstanceProfile={"Name": profile},
            BlockDeviceMappings=[{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 120, "DeleteOnTermination": True}}],
            **specifications(tags, "instance", "volume"),
        )
        return dict(reply["Instances"][0])

    def balancer(self, name: str, tags: Tags, ports: dict[str, int], **params: Any) -> str:
        """With a target group and a listener for each of `ports`, by the group's name. Returns its DNS name."""
        elbv2, kind = self.aws.elbv2, params.setdefault("Type", "network")
        balancer = elbv2.create_load_balancer(Name=name[:32], Tags=tag_list(tags), **params)["LoadBalancers"][0]
        for group_name, port in ports.items():
            both = {"Protocol": "TCP" if kind == "network" else "HTTP", "Port": port, "Tags": tag_list(tags)}
            group = elbv2.create_target_group(Name=group_name, VpcId=self.vpc, **both)["TargetGroups"][0]
            forward = [{"Type": "forward", "TargetGroupArn": group["TargetGroupArn"]}]
            elbv2.create_listener(LoadBalancerArn=balancer["LoadBalancerArn"], DefaultActions=forward, **both)
        return str(balancer["DNSName"])

    def bucket(self, name: str, tags: Tags, *keys: str) -> None:
        where = {"CreateBucketConfiguration": {"LocationConstraint": self.aws.region}}
        self.aws.s3.create_bucket(Bucket=name, **({} if self.aws.region == "us-east-1" else where))
        self.aws.s3.put_bucket_tagging(Bucket=name, Tagging={"TagSet": tag_list(tags)})
        for key in keys:
            self.aws.s3.put_object(Bucket=name, Key=key, Body=b"data")

    def write_metadata(self, directory: Path, more_terms: Sequence[Tags] = (), **more: str) -> None:
        """pkg/asset/cluster/aws/aws.go, in both versions of the installer."""
        cluster_id = str(uuid.uuid4())
        identifier = [self.owned, {"openshiftClusterID": cluster_id}, *more_terms]
        platform = {"region": self.aws.region, "identifier": identifier, "clusterDomain": self.domain, **more}
        metadata = {"clusterName": self.name, "clusterID": cluster_id, "infraID": self.id, "aws": platform}
        directory.mkdir(parents=True, exist_ok=True)
        (directory / "metadata.json").write_text(json.dumps(metadata))
