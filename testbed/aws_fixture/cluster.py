"""An installer-provisioned OpenShift cluster's AWS footprint."""

import json
import sys
import uuid
from pathlib import Path
from typing import Any

from .account import BASE_DOMAIN, add_records, alias, create_zone, find_customer_policy, find_zone, policy, trust
from .client import Aws, Json, pages, tag_list

ENDPOINT_NAMES = ("ec2", "iam", "route53", "s3", "sts", "tagging", "elasticloadbalancing", "elasticfilesystem")
PUBLIC_IMAGE = "ami-0123456789abcdef0"
ROLES = ("master", "worker", "elb")


class Cluster:
    """Creates one installer-provisioned cluster, layer by layer."""

    def __init__(self, aws: Aws, infra_id: str, owns: bool = True) -> None:
        self.aws, self.id, self.owns = aws, infra_id, owns
        self.name = infra_id.rsplit("-", 1)[0]
        self.vpc = ""
        self.zones: list[str] = []
        self.owner_key = f"kubernetes.io/cluster/{infra_id}"
        self.public: list[str] = []
        self.private: list[str] = []
        self.groups: dict[str, str] = {}
        self.nodes: dict[str, list[str]] = {"master": [], "worker": []}

    def tags(self, name: str) -> list[Json]:
        return tag_list(({self.owner_key: "owned"} if self.owns else {}) | {"Name": f"{self.id}-{name}"})

    def named(self, kind: str, pattern: str) -> list[str]:
        """The ids of this cluster's EC2 resources of one kind, in the order of their names."""
        wanted = {"resource-type": kind, "key": "Name", "value": f"{self.id}-{pattern}"}
        rows = pages(
            self.aws.ec2, "describe_tags", "Tags", Filters=[{"Name": n, "Values": [v]} for n, v in wanted.items()]
        )
        return [row["ResourceId"] for row in sorted(rows, key=lambda row: row["Value"])]

    def load(self) -> "Cluster":
        """Find again what an earlier process created."""
        self.public, self.private = self.named("subnet", "public-*"), self.named("subnet", "private-*")
        if not self.private:
            sys.exit(f"{self.id} has no network in {self.aws.region}: create it first")
        subnets = {s["SubnetId"]: s for s in self.aws.ec2.describe_subnets(SubnetIds=self.private)["Subnets"]}
        self.vpc, self.zones = subnets[self.private[0]]["VpcId"], [subnets[s]["AvailabilityZone"] for s in self.private]
        self.groups = {role: group for role in ROLES for group in self.named("security-group", f"{role}-sg")}
        self.nodes = {role: self.named("instance", f"{role}-*") for role in self.nodes}
        return self

    def launch(self, name: str, subnet: str, groups: list[str], **params: Any) -> str:
        """Run one more instance, from an image that belongs to nobody."""
        reply = self.aws.ec2.run_instances(
            ImageId=PUBLIC_IMAGE,
            InstanceType="m5.large",
            MinCount=1,
            MaxCount=1,
            NetworkInterfaces=[{"DeviceIndex": 0, "SubnetId": subnet, "Groups": groups}],
            BlockDeviceMappings=[{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 8, "DeleteOnTermination": True}}],
            TagSpecifications=[{"ResourceType": t, "Tags": self.tags(name)} for t in ("instance", "volume")],
            **params,
        )
        return str(reply["Instances"][0]["InstanceId"])

    def group(self, name: str, vpc: str) -> str:
        spec = {"GroupName": f"{self.id}-{name}-sg", "Description": name, "VpcId": vpc}
        return self.make("create_security_group", "Group", f"{name}-sg", **spec)

    @property
    def domain(self) -> str:
        return f"{self.name}.{BASE_DOMAIN}"

    @property
    def bucket(self) -> str:
        return f"{self.id}-image-registry-{self.aws.region}"

    def create_bucket(self) -> None:
        where = {"CreateBucketConfiguration": {"LocationConstraint": self.aws.region}}
        self.aws.s3.create_bucket(Bucket=self.bucket, **({} if self.aws.region == "us-east-1" else where))

    def make(self, operation: str, kind: str, name: str, **params: Any) -> str:
        """Call an EC2 create operation, tag what it made and return its id."""
        reply = getattr(self.aws.ec2, operation)(**params)
        resource: str = reply.get(kind, reply)[f"{kind}Id"]
        self.aws.ec2.create_tags(Resources=[resource], Tags=self.tags(name))
        return resource

    def network(self) -> None:
        ec2, make = self.aws.ec2, self.make
        vpc = self.vpc = make("create_vpc", "Vpc", "vpc", CidrBlock="10.0.0.0/16")
        options = [{"Key": "domain-name-servers", "Values": ["AmazonProvidedDNS"]}]
        dhcp = make("create_dhcp_options", "DhcpOptions", "dhcp", DhcpConfigurations=options)
        ec2.associate_dhcp_options(DhcpOptionsId=dhcp, VpcId=vpc)
        igw = make("create_internet_gateway", "InternetGateway", "igw")
        ec2.attach_internet_gateway(InternetGatewayId=igw, VpcId=vpc)
        tables = [make("create_route_table", "RouteTable", "public", VpcId=vpc)]
        ec2.create_route(RouteTableId=tables[0], DestinationCidrBlock="0.0.0.0/0", GatewayId=igw)
        zones = [z["ZoneName"] for z in ec2.describe_availability_zones()["AvailabilityZones"]]
        self.zones = (zones * 3)[:3]
        for i, zone in enumerate(self.zones):
            for tier, subnets, base in (("public", self.public, 0), ("private", self.private, 128)):
                cidr = f"10.0.{base + 16 * i}.0/20"
                where = {"VpcId": vpc, "AvailabilityZone": zone, "CidrBlock": cidr}
                subnets.append(make("create_subnet", "Subnet", f"{tier}-{i}", **where))
            eip = make("allocate_address", "Allocation", f"eip-{i}", Domain="vpc")
            where = {"SubnetId": self.public[i], "AllocationId": eip}
            nat = make("create_nat_gateway", "NatGateway", f"nat-{i}", **where)
            table = make("create_route_table", "RouteTable", f"private-{i}", VpcId=vpc)
            ec2.create_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", NatGatewayId=nat)
            ec2.associate_route_table(RouteTableId=tables[0], SubnetId=self.public[i])
            ec2.associate_route_table(RouteTableId=table, SubnetId=self.private[i])
            tables.append(table)
        s3 = {"ServiceName": f"com.amazonaws.{self.aws.region}.s3", "VpcEndpointType": "Gateway"}
        make("create_vpc_endpoint", "VpcEndpoint", "s3", VpcId=vpc, RouteTableIds=tables, **s3)

    def firewall(self) -> None:
        ec2 = self.aws.ec2
        self.groups = {role: self.group(role, self.vpc) for role in ROLES}
        for role, peers in (("master", ("master", "worker")), ("worker", tuple(self.groups))):
            pairs = [{"GroupId": self.groups[peer]} for peer in peers]
            rule = {"IpProtocol": "tcp", "FromPort": 9000, "ToPort": 9999}
            rules = [{**rule, "UserIdGroupPairs": pairs}]
            ec2.authorize_security_group_ingress(GroupId=self.groups[role], IpPermissions=rules)

    def identities(self, customer_policy: str | None, worker_role: str | None = None) -> None:
        iam = self.aws.iam
        document = policy(Action="ec2:Describe*", Resource="*")
        for role in self.nodes:
            name, profile = f"{self.id}-{role}-role", f"{self.id}-{role}-profile"
            if role == "worker" and worker_role:
                name = worker_role
            else:
                iam.create_role(RoleName=name, AssumeRolePolicyDocument=trust(), Tags=self.tags(role))
                iam.put_role_policy(RoleName=name, PolicyName=f"{name}-policy", PolicyDocument=document)
            iam.create_instance_profile(InstanceProfileName=profile, Tags=self.tags(role))
            iam.add_role_to_instance_profile(InstanceProfileName=profile, RoleName=name)
        for operator in ("image-registry", "ingress", "machine-api"):
            name = f"{self.id}-openshift-{operator}"
            iam.create_user(UserName=name, Tags=self.tags(operator))
            iam.put_user_policy(UserName=name, PolicyName=f"{name}-policy", PolicyDocument=document)
            iam.create_access_key(UserName=name)
        if customer_policy:
            iam.attach_user_policy(UserName=f"{self.id}-openshift-ingress", PolicyArn=customer_policy)

    def machines(self, workers: int) -> None:
        ec2, make = self.aws.ec2, self.make
        # The snapshot behind the image stays untagged: only the image leads to it.
        image = make("register_image", "Image", "ami", Name=f"{self.id}-ami")
        root = {"VolumeSize": 120, "VolumeType": "gp3", "DeleteOnTermination": True}
        for role, count in (("master", 3), ("worker", workers)):
            for i in range(count):
                name = f"{role}-{i}"
                nic: Json = {"SubnetId": self.private[i % 3], "Groups": [self.groups[role]]}
                # Control-plane interfaces outlive their instance; a worker's untagged one does not.
                if role == "master":
                    eni = make("create_network_interface", "NetworkInterface", name, **nic)
                    nic = {"NetworkInterfaceId": eni}
                else:
                    nic["DeleteOnTermination"] = True
                reply = ec2.run_instances(
                    ImageId=image,
                    InstanceType="m5.xlarge",
                    MinCount=1,
                    MaxCount=1,
                    Placement={"AvailabilityZone": self.zones[i % 3]},
                    NetworkInterfaces=[{"DeviceIndex": 0, **nic}],
                    IamInstanceProfile={"Name": f"{self.id}-{role}-profile"},
                    BlockDeviceMappings=[{"DeviceName": "/dev/xvda", "Ebs": root}],
                    TagSpecifications=[{"ResourceType": t, "Tags": self.tags(name)} for t in ("instance", "volume")],
                )
                self.nodes[role].append(reply["Instances"][0]["InstanceId"])
        disk = {"Size": 10, "AvailabilityZone": self.zones[0]}
        make("create_volume", "Volume", "pvc-detached", **disk)
        volume = make("create_volume", "Volume", "pvc-attached", **disk)
        node = (self.nodes["worker"] or self.nodes["master"])[0]
        ec2.attach_volume(VolumeId=volume, InstanceId=node, Device="/dev/xvdba")
        make("create_snapshot", "Snapshot", "pvc-snapshot", VolumeId=volume)

    def nlb(self, name: str, scheme: str, subnets: list[str], ports: dict[str, int]) -> str:
        elbv2, tags = self.aws.elbv2, self.tags(name)
        balancer = elbv2.create_load_balancer(
            Name=f"{self.id}-{name}", Type="network", Scheme=scheme, Subnets=subnets, Tags=tags
        )["LoadBalancers"][0]
        for label, port in ports.items():
            tcp = {"Protocol": "TCP", "Port": port, "Tags": self.tags(label)}
            reply = elbv2.create_target_group(Name=f"{self.id}-{label}", VpcId=self.vpc, **tcp)
            group = reply["TargetGroups"][0]["TargetGroupArn"]
            targets = [{"Id": node} for node in self.nodes["master"]]
            elbv2.register_targets(TargetGroupArn=group, Targets=targets)
            to = [{"Type": "forward", "TargetGroupArn": group}]
            elbv2.create_listener(LoadBalancerArn=balancer["LoadBalancerArn"], DefaultActions=to, **tcp)
        return str(balancer["DNSName"])

    def ingress(self, public_zone: str, private: tuple[Aws, str] | None = None) -> None:
        """`private` is an existing private zone, with the clients that reach it."""
        aws, domain = self.aws, self.domain
        external = self.nlb("ext", "internet-facing", self.public, {"aext": 6443})
        internal = self.nlb("int", "internal", self.private, {"aint": 6443, "sint": 22623})
        # The cloud provider names a classic balancer after a Service UID, not after the cluster.
        name = f"a{uuid.uuid4().hex[:31]}"
        router = aws.elb.create_load_balancer(
            LoadBalancerName=name,
            Listeners=[{"Protocol": "TCP", "LoadBalancerPort": 443, "InstancePort": 30443}],
            Subnets=self.public,
            SecurityGroups=[self.groups["elb"]],
            Tags=self.tags("router"),
        )["DNSName"]
        if nodes := [{"InstanceId": node} for node in self.nodes["worker"]]:
            aws.elb.register_instances_with_load_balancer(LoadBalancerName=name, Instances=nodes)
        dns, zone = private or (aws, create_zone(aws, domain, self.tags("int"), self.vpc))
        # Route 53 lists "*" as "\052", while moto echoes whichever spelling it was given.
        api, apps = f"api.{domain}.", alias(f"\\052.apps.{domain}.", router)
        add_records(dns, zone, alias(api, internal), alias(f"api-int.{domain}.", internal), apps)
        add_records(aws, public_zone, alias(api, external), apps)

    def storage(self) -> None:
        s3, efs, bucket = self.aws.s3, self.aws.efs, self.bucket
        self.create_bucket()
        s3.put_bucket_tagging(Bucket=bucket, Tagging={"TagSet": self.tags("image-registry")})
        s3.put_bucket_versioning(Bucket=bucket, VersioningConfiguration={"Status": "Enabled"})
        keys = ["docker/blobs/a", "docker/blobs/b", "docker/blobs/c", "uploads/a b&c+d"]
        for key in keys * 2:
            s3.put_object(Bucket=bucket, Key=key, Body=b"layer")
        for key in keys[:2]:
            s3.delete_object(Bucket=bucket, Key=key)
        fs = efs.create_file_system(CreationToken=self.id, Tags=self.tags("efs"))["FileSystemId"]
        groups = [self.groups["worker"]]
        efs.create_mount_target(FileSystemId=fs, SubnetId=self.private[0], SecurityGroups=groups)

    def write_metadata(self, directory: Path, **extra: str) -> None:
        cluster_id = str(uuid.uuid4())
        identifier = [{self.owner_key: "owned"}, {"openshiftClusterID": cluster_id}]
        endpoints = [{"name": service, "url": self.aws.endpoint} for service in ENDPOINT_NAMES]
        platform = {"region": self.aws.region, "identifier": identifier, "clusterDomain": self.domain}
        metadata: Json = {"clusterName": self.name, "clusterID": cluster_id, "infraID": self.id}
        metadata["aws"] = {**platform, "serviceEndpoints": endpoints, **extra}
        directory.mkdir(parents=True, exist_ok=True)
        (directory / "metadata.json").write_text(json.dumps(metadata, separators=(",", ":")))

    def create(self, workers: int, foreign_policy: bool = True) -> None:
        public_zone, customer_policy = prerequisites(self.aws)
        self.network()
        self.firewall()
        self.identities(customer_policy if foreign_policy else None)
        self.machines(workers)
        self.ingress(public_zone)
        self.storage()


def prerequisites(aws: Aws) -> tuple[str, str]:
    """The public zone and the customer's policy."""
    public_zone, customer_policy = find_zone(aws, BASE_DOMAIN), find_customer_policy(aws)
    if not public_zone or not customer_policy:
        sys.exit("run `aws_cluster.py account` first")
    return public_zone, customer_policy
