"""EKS clusters, with the security group and interfaces that EKS makes for each."""

import secrets
import uuid

from moto.core.utils import utcnow

from ..call import AwsError, Call, Json, handles, own
from ..interfaces import release
from ..refusals import refuse_if
from .inner import attempt, invoke
from .store import Row, Table, as_list, by_arn, page, pick, plug, retag, subnet_of, users

CODES = ("ResourceNotFoundException", "ResourceInUseException")
CLUSTERS = Table("eks", "cluster/", "arn", *CODES)
NODE_GROUPS = Table("eks", "nodegroup/", "nodegroupArn", *CODES)
PROFILES = Table("eks", "fargateprofile/", "fargateProfileArn", *CODES)
ADD_ONS = Table("eks", "addon/", "addonArn", *CODES)


def cluster_group(call: Call, name: str, vpc: str) -> str:
    """EKS User Guide, "View Amazon EKS security group requirements for clusters"."""
    label = f"eks-cluster-sg-{name}-{secrets.randbelow(10**9)}"
    tags = {"Name": label, f"kubernetes.io/cluster/{name}": "owned", "aws:eks:cluster-name": name}
    specs = [{"ResourceType": "security-group", "Tags": as_list(tags)}]
    made = invoke(
        call, "ec2:CreateSecurityGroup", GroupName=label, Description="Made by EKS", VpcId=vpc, TagSpecifications=specs
    )
    rule = {"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": made["GroupId"]}]}
    invoke(call, "ec2:AuthorizeSecurityGroupIngress", GroupId=made["GroupId"], IpPermissions=[rule])
    return str(made["GroupId"])


@handles("eks:CreateCluster")
def create(call: Call) -> Json:
    name, network, key = call["name"], call["resourcesVpcConfig"], secrets.token_hex(16).upper()
    CLUSTERS.vacant(call, name)
    refuse_if(len(network.get("subnetIds", [])) < 2, "InvalidParameterException", "Two subnets are required.")
    vpc = subnet_of(call, network["subnetIds"][0]).vpc_id
    group = cluster_group(call, name, vpc)
    fields = {"version": "1.33", "deletionProtection": False, **call.params, "status": "ACTIVE", "createdAt": utcnow()}
    fields["resourcesVpcConfig"] = {"securityGroupIds": [], **network, "vpcId": vpc, "clusterSecurityGroupId": group}
    fields["identity"] = {"oidc": {"issuer": f"https://oidc.eks.{call.region}.amazonaws.com/id/{key}"}}
    fields["endpoint"] = f"https://{key}.gr7.{call.region}.eks.example.test"
    row = CLUSTERS.add(call, name, fields)
    row["tags"] = row.tags
    groups = [group, *network.get("securityGroupIds", [])]
    row.interfaces = plug(call, network["subnetIds"][:2], groups, ("interface", "amazon-eks", f"Amazon EKS {name}"))
    return {"cluster": row}


@handles("eks:DescribeCluster")
def describe(call: Call) -> Json:
    return {"cluster": CLUSTERS.get(call, call["name"])}


@handles("eks:ListClusters")
def list_clusters(call: Call) -> Json:
    return page(call, "clusters", {name: name for name in CLUSTERS.rows(call)})


def active(call: Call, name: str) -> Row:
    row = CLUSTERS.get(call, name)
    refuse_if(row["status"] != "ACTIVE", "ResourceInUseException", f"Cluster {name} is {row['status']}.", 409)
    return row


@handles("eks:UpdateClusterConfig")
def update(call: Call) -> Json:
    row, key = active(call, call["name"]), str(uuid.uuid4())
    row.update(pick(call.params, "deletionProtection", "logging"))
    kind = "DeletionProtectionUpdate" if "deletionProtection" in call.params else "LoggingUpdate"
    own(row, "updates")[key] = done = {"id": key, "status": "Successful", "type": kind, "createdAt": utcnow()}
    return {"update": done | {"status": "InProgress"}}


@handles("eks:DescribeUpdate")
def describe_update(call: Call) -> Json:
    if not (found := own(CLUSTERS.get(call, call["name"]), "updates").get(call["updateId"])):
        raise AwsError("ResourceNotFoundException", f"No update found for ID: {call['updateId']}", 404)
    return {"update": found}


@handles("eks:DeleteCluster")
def delete(call: Call) -> Json:
    """DeleteCluster: managed node groups and Fargate profiles must be deleted first."""
    row = CLUSTERS.get(call, call["name"])
    refuse_if(row["deletionProtection"], "InvalidRequestException", "The cluster has deletion protection enabled.")
    for field, noun in (("nodegroupName", "nodegroups"), ("fargateProfileName", "Fargate profiles")):
        held = any(field in member for member in users(call, row))
        refuse_if(held, "ResourceInUseException", f"Cluster has {noun} attached", 409)

    def finish() -> None:
        for add_on in users(call, row):
            ADD_ONS.remove(call, add_on)
        release(call.ec2, row.interfaces)
        attempt(call, "ec2:DeleteSecurityGroup", GroupId=row["resourcesVpcConfig"]["clusterSecurityGroupId"])
        CLUSTERS.remove(call, row)

    if row["status"] != "DELETING":
        row["status"] = "DELETING"
        call.clock.later("eks-cluster", finish)
    return {"cluster": row}


@handles("eks:ListTagsForResource", "eks:TagResource", "eks:UntagResource")
def tags(call: Call) -> Json:
    try:
        row = by_arn(call, call["resourceArn"], (CLUSTERS, NODE_GROUPS, PROFILES, ADD_ONS), "BadRequestException")
    except AwsError as error:
        # The tag calls have a code of their own for what is gone.
        raise AwsError(error.code.removeprefix("Resource"), error.message, error.status) from error
    return retag(call, row) | {"tags": row.tags}
