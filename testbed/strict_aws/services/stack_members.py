"""How CloudFormation makes and deletes each type of member, through that service's own calls."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..call import Call, Json
from .inner import invoke
from .store import Tags, arn_of, as_list, pick

# Takes the name, the properties and the tags. Gives the physical id as `Ref`, and the attributes.
Make = Callable[[Call, str, Json, Tags], Json]


@dataclass(frozen=True)
class Type:
    name_property: str
    make: Make
    delete: str
    id_parameter: str
    options: Json = field(default_factory=dict)
    poll: str = ""
    """For a deletion that takes time: the call that fails once it is over."""


def text(document: Any) -> str:
    return document if isinstance(document, str) else json.dumps(document)


def bucket_policy(call: Call, name: str, given: Json, tags: Tags) -> Json:
    """The primary identifier in its schema is the bucket's name."""
    return {"Ref": given["Bucket"]}


def bucket(call: Call, name: str, given: Json, tags: Tags) -> Json:
    name, where = name.lower(), {"CreateBucketConfiguration": {"LocationConstraint": call.region}}
    invoke(call, "s3:CreateBucket", Bucket=name, **({} if call.region == "us-east-1" else where))
    if versioning := given.get("VersioningConfiguration"):
        invoke(call, "s3:PutBucketVersioning", Bucket=name, VersioningConfiguration=versioning)
    # PutBucketTagging refuses `aws:` keys.
    call.backend("s3").put_bucket_tagging(name, tags)
    return {"Ref": name, "Arn": f"arn:{call.partition}:s3:::{name}"}


def role(call: Call, name: str, given: Json, tags: Tags) -> Json:
    own_tags = as_list({key: value for key, value in tags.items() if not key.startswith("aws:")})
    params = pick(given, "Path") | {"AssumeRolePolicyDocument": text(given["AssumeRolePolicyDocument"])}
    made = invoke(call, "iam:CreateRole", RoleName=name, Tags=own_tags, **params)["Role"]
    for policy in given.get("Policies", []):
        invoke(call, "iam:PutRolePolicy", RoleName=name, **policy | {"PolicyDocument": text(policy["PolicyDocument"])})
    for arn in given.get("ManagedPolicyArns", []):
        invoke(call, "iam:AttachRolePolicy", RoleName=name, PolicyArn=arn)
    return {"Ref": name, **made}


def queue(call: Call, name: str, given: Json, tags: Tags) -> Json:
    attributes = {key: text(value) for key, value in pick(given, "KmsMasterKeyId", "RedrivePolicy").items()}
    url = invoke(call, "sqs:CreateQueue", QueueName=name, Attributes=attributes, tags=tags)["QueueUrl"]
    return {"Ref": url, "QueueUrl": url, "QueueName": name, "Arn": arn_of(call, "sqs", name)}


def topic(call: Call, name: str, given: Json, tags: Tags) -> Json:
    arn = invoke(call, "sns:CreateTopic", Name=name, Tags=as_list(tags))["TopicArn"]
    return {"Ref": arn, "TopicArn": arn, "TopicName": name}


def table(call: Call, name: str, given: Json, tags: Tags) -> Json:
    params = pick(given, "KeySchema", "AttributeDefinitions", "DeletionProtectionEnabled")
    invoke(call, "dynamodb:CreateTable", TableName=name, BillingMode="PAY_PER_REQUEST", Tags=as_list(tags), **params)
    return {"Ref": name, "Arn": arn_of(call, "dynamodb", f"table/{name}")}


def ec2(call: Call, noun: str, key: str, tags: Tags, **params: Any) -> Json:
    reply = invoke(call, f"ec2:Create{noun}", **params)
    made: Json = reply.get(noun, reply)
    call.ec2.create_tags([made[key]], tags)
    return {"Ref": made[key], **made}


def vpc(call: Call, name: str, given: Json, tags: Tags) -> Json:
    return ec2(call, "Vpc", "VpcId", tags, CidrBlock=given["CidrBlock"])


def subnet(call: Call, name: str, given: Json, tags: Tags) -> Json:
    return ec2(call, "Subnet", "SubnetId", tags, **pick(given, "VpcId", "CidrBlock", "AvailabilityZone"))


def group(call: Call, name: str, given: Json, tags: Tags) -> Json:
    params = pick(given, "VpcId") | {"GroupName": name, "Description": given["GroupDescription"]}
    return ec2(call, "SecurityGroup", "GroupId", tags, **params)


def log_group(call: Call, name: str, given: Json, tags: Tags) -> Json:
    protected = given.get("DeletionProtectionEnabled", False)
    invoke(call, "logs:CreateLogGroup", logGroupName=name, tags=tags, deletionProtectionEnabled=protected)
    return {"Ref": name, "Arn": arn_of(call, "logs", f"log-group:{name}:*")}


def secret(call: Call, name: str, given: Json, tags: Tags) -> Json:
    params = {"SecretString": "generated", **pick(given, "SecretString", "KmsKeyId")}
    arn = invoke(call, "secretsmanager:CreateSecret", Name=name, Tags=as_list(tags), **params)["ARN"]
    return {"Ref": arn, "Id": arn}


def stream(call: Call, name: str, given: Json, tags: Tags) -> Json:
    invoke(call, "kinesis:CreateStream", StreamName=name, ShardCount=int(given.get("ShardCount", 1)))
    call.backend("kinesis").streams[name].tags.update(tags)
    return {"Ref": name, "Arn": arn_of(call, "kinesis", f"stream/{name}")}


def state_machine(call: Call, name: str, given: Json, tags: Tags) -> Json:
    params = {"definition": text(given.get("DefinitionString") or given["Definition"]), "roleArn": given["RoleArn"]}
    made = invoke(call, "stepfunctions:CreateStateMachine", name=name, tags=as_list(tags, "key", "value"), **params)
    return {"Ref": made["stateMachineArn"], "Arn": made["stateMachineArn"], "Name": name}


def bus(call: Call, name: str, given: Json, tags: Tags) -> Json:
    arn = invoke(call, "events:CreateEventBus", Name=name, Tags=as_list(tags))["EventBusArn"]
    return {"Ref": name, "Name": name, "Arn": arn}


def repository(call: Call, name: str, given: Json, tags: Tags) -> Json:
    made = invoke(call, "ecr:CreateRepository", repositoryName=name.lower(), tags=as_list(tags))["repository"]
    return {"Ref": name.lower(), "Arn": made["repositoryArn"], "RepositoryUri": made["repositoryUri"]}


def cluster(call: Call, name: str, given: Json, tags: Tags) -> Json:
    network = {key[0].lower() + key[1:]: value for key, value in given["ResourcesVpcConfig"].items()}
    params = {"roleArn": given["RoleArn"], "deletionProtection": given.get("DeletionProtection", False)}
    made = invoke(call, "eks:CreateCluster", name=name, resourcesVpcConfig=network, tags=tags, **params)["cluster"]
    firewall = made["resourcesVpcConfig"]["clusterSecurityGroupId"]
    return {"Ref": name, "Arn": made["arn"], "ClusterSecurityGroupId": firewall}


# fmt: off
TYPES = {
    "AWS::S3::BucketPolicy": Type("", bucket_policy, "s3:DeleteBucketPolicy", "Bucket"),
    "AWS::S3::Bucket": Type("BucketName", bucket, "s3:DeleteBucket", "Bucket"),
    "AWS::IAM::Role": Type("RoleName", role, "iam:DeleteRole", "RoleName"),
    "AWS::SQS::Queue": Type("QueueName", queue, "sqs:DeleteQueue", "QueueUrl", poll="sqs:ListQueueTags"),
    "AWS::SNS::Topic": Type("TopicName", topic, "sns:DeleteTopic", "TopicArn"),
    "AWS::DynamoDB::Table": Type("TableName", table, "dynamodb:DeleteTable", "TableName",
                                 poll="dynamodb:DescribeTable"),
    "AWS::EC2::VPC": Type("", vpc, "ec2:DeleteVpc", "VpcId"),
    "AWS::EC2::Subnet": Type("", subnet, "ec2:DeleteSubnet", "SubnetId"),
    "AWS::EC2::SecurityGroup": Type("GroupName", group, "ec2:DeleteSecurityGroup", "GroupId"),
    "AWS::Logs::LogGroup": Type("LogGroupName", log_group, "logs:DeleteLogGroup", "logGroupName"),
    "AWS::SecretsManager::Secret": Type("Name", secret, "secretsmanager:DeleteSecret", "SecretId",
                                        {"ForceDeleteWithoutRecovery": True}),
    "AWS::Kinesis::Stream": Type("Name", stream, "kinesis:DeleteStream", "StreamName"),
    "AWS::StepFunctions::StateMachine": Type("StateMachineName", state_machine, "stepfunctions:DeleteStateMachine",
                                             "stateMachineArn"),
    "AWS::Events::EventBus": Type("Name", bus, "events:DeleteEventBus", "Name"),
    "AWS::ECR::Repository": Type("RepositoryName", repository, "ecr:DeleteRepository", "repositoryName"),
    "AWS::EKS::Cluster": Type("Name", cluster, "eks:DeleteCluster", "name", poll="eks:DescribeCluster"),
}
# fmt: on


def deletion(kind: str, name: str, given: Json) -> list[tuple[str, Json]]:
    """The calls that delete a member. Of a role's policies, only those in the template are removed."""
    spec, calls = TYPES[kind], []
    target = {spec.id_parameter: name}
    if kind == "AWS::IAM::Role":
        calls += [("iam:DeleteRolePolicy", target | pick(it, "PolicyName")) for it in given.get("Policies", [])]
        calls += [("iam:DetachRolePolicy", target | {"PolicyArn": it}) for it in given.get("ManagedPolicyArns", [])]
    return [*calls, (spec.delete, target | spec.options | ({"force": True} if given.get("EmptyOnDelete") else {}))]
