"""AWS, judged by boto3."""

import json
import urllib.request
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from aws_fixture.account import trust
from aws_fixture.client import Aws, tag_list

from .bed import Bed, Fact, Facts, save_facts, serve
from .desk import Desk, copy

MARK = {"kubernetes.io/cluster/demo-x7k2p": "owned"}
REGION = "eu-west-1"


class AwsBed(Bed):
    def __init__(self, desk: Desk, stack: ExitStack) -> None:
        self.desk = desk
        self.url = serve(stack, "strict_aws")
        self.aws = Aws(self.url, REGION)
        desk.env |= {"AWS_ENDPOINT_URL": self.url, "AWS_ACCESS_KEY_ID": "testing", "AWS_SECRET_ACCESS_KEY": "testing"}
        # Half of the tags, which is not enough.
        self.volume({"env": "ci"})

    def plans(self) -> dict[str, tuple[str, Callable[[], Facts]]]:
        by_flags = f"--aws-region {REGION} --tag env=ci --tag job=42 --account 123456789012"
        return {
            "by-flags": (by_flags, lambda: {"volume": self.volume({"env": "ci", "job": "42"})}),
            "by-metadata": ("--dir install", self.cluster),
        }

    def record(self, written: Path) -> None:
        copy(self.desk.release / "command/clusters/aws", self.desk.dir / "install")
        super().record(written)

        save_facts(written / "proof.facts.json", {"role": self.role(), "profile": self.profile(holds_role=True)})
        self.control("faults", [{"action": "iam:RemoveRoleFromInstanceProfile", "hang": 60}])
        proofs = self.desk.dir / "state/teardown/derived"
        self.desk.kill_when(
            "destroy cluster --dir install", lambda: any('"derived"' in path.read_text() for path in proofs.glob("*"))
        )
        copy(self.desk.dir / "state", written / "state")

    def check(self, written: Path) -> None:
        super().check(written)
        copy(self.desk.release / "command/clusters/aws", self.desk.dir / "install")
        self.check_proof(written, lambda: {"profile": self.profile(holds_role=False)})

    def control(self, path: str, body: Any) -> None:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        opener.open(f"{self.url}/_strict/{path}", json.dumps(body).encode()).close()

    def inventory(self) -> set[str]:
        ec2, iam = self.aws.ec2, self.aws.iam
        return {
            *(it["VolumeId"] for it in ec2.describe_volumes()["Volumes"]),
            *(it["VpcId"] for it in ec2.describe_vpcs()["Vpcs"]),
            *(it["Arn"] for it in iam.list_roles()["Roles"]),
            *(it["Arn"] for it in iam.list_users()["Users"]),
            *(it["Arn"] for it in iam.list_instance_profiles()["InstanceProfiles"]),
            *(it["Name"] for it in self.aws.s3.list_buckets()["Buckets"]),
        }

    def cluster(self) -> Facts:
        facts = self.network()
        facts["volume"] = self.volume(MARK)
        facts["role"] = self.role()
        facts["profile"] = self.profile(holds_role=True)
        user = self.aws.iam.create_user(UserName="demo-x7k2p-ingress", Tags=tag_list(MARK))["User"]
        facts["user"] = identity(user, "User")
        facts["bucket"] = self.bucket()
        return facts

    def network(self) -> Facts:
        ec2 = self.aws.ec2
        vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16", **tagged("vpc", MARK))["Vpc"]["VpcId"]
        subnet = ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.0.0/24", **tagged("subnet", MARK))["Subnet"]
        group = ec2.create_security_group(
            VpcId=vpc, GroupName="nodes", Description="nodes", **tagged("security-group", MARK)
        )
        inside = [{"Name": "vpc-id", "Values": [vpc]}]
        default = [*inside, {"Name": "group-name", "Values": ["default"]}]
        return {
            "vpc": {"id": vpc},
            "subnet": {"id": subnet["SubnetId"]},
            "group": {"id": group["GroupId"]},
            "default group": {"id": ec2.describe_security_groups(Filters=default)["SecurityGroups"][0]["GroupId"]},
            "default routes": {"id": ec2.describe_route_tables(Filters=inside)["RouteTables"][0]["RouteTableId"]},
            "default acl": {"id": ec2.describe_network_acls(Filters=inside)["NetworkAcls"][0]["NetworkAclId"]},
        }

    def volume(self, tags: dict[str, str]) -> Fact:
        volume = self.aws.ec2.create_volume(AvailabilityZone=f"{REGION}a", Size=1, **tagged("volume", tags))
        return {"id": volume["VolumeId"], "created": volume["CreateTime"].isoformat()}

    def role(self) -> Fact:
        reply = self.aws.iam.create_role(
            RoleName="demo-x7k2p-worker-role", AssumeRolePolicyDocument=trust(), Tags=tag_list(MARK)
        )
        return identity(reply["Role"], "Role")

    def profile(self, holds_role: bool) -> Fact:
        """Only the role shows whose it is."""
        profile = self.aws.iam.create_instance_profile(InstanceProfileName="machines")["InstanceProfile"]
        if holds_role:
            self.aws.iam.add_role_to_instance_profile(InstanceProfileName="machines", RoleName="demo-x7k2p-worker-role")
        return identity(profile, "InstanceProfile")

    def bucket(self) -> Fact:
        name = "demo-x7k2p-registry"
        self.aws.s3.create_bucket(Bucket=name, CreateBucketConfiguration={"LocationConstraint": REGION})
        self.aws.s3.put_bucket_tagging(Bucket=name, Tagging={"TagSet": tag_list(MARK)})
        return {"id": name, "created": self.aws.s3.list_buckets()["Buckets"][0]["CreationDate"].isoformat()}


def tagged(kind: str, tags: dict[str, str]) -> dict[str, Any]:
    return {"TagSpecifications": [{"ResourceType": kind, "Tags": tag_list(tags)}]}


def identity(found: dict[str, Any], kind: str) -> Fact:
    # The release stores AWS's dates in whole seconds.
    created = found["CreateDate"].replace(microsecond=0).isoformat()
    return {"id": found[f"{kind}Name"], "incarnation": found[f"{kind}Id"], "created": created}
