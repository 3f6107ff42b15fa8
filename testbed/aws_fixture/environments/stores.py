"""Whatever holds data, but for databases and caches."""

import json
from typing import Any

from .base import Env


def bucket(env: Env, name: str, *objects: str, key: str | None = None) -> str:
    s3, region = env.aws.s3, env.aws.region
    where = {} if region == "us-east-1" else {"CreateBucketConfiguration": {"LocationConstraint": region}}
    s3.create_bucket(Bucket=name, **where)
    if env.tags:
        s3.put_bucket_tagging(Bucket=name, Tagging=env.listed("TagSet"))
    for it in objects:
        s3.put_object(Bucket=name, Key=it, Body=b"data")
    if key:
        rule = {"ApplyServerSideEncryptionByDefault": {"SSEAlgorithm": "aws:kms", "KMSMasterKeyID": key}}
        s3.put_bucket_encryption(Bucket=name, ServerSideEncryptionConfiguration={"Rules": [rule]})
    return f"arn:{env.aws.partition}:s3:::{name}"


def table(env: Env, name: str, **extra: Any) -> str:
    params = {
        "KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}],
        "AttributeDefinitions": [{"AttributeName": "id", "AttributeType": "S"}],
        "BillingMode": "PAY_PER_REQUEST",
    }
    made = env.aws.dynamodb.create_table(TableName=name, **params | env.listed() | extra)
    return str(made["TableDescription"]["TableArn"])


def queue(env: Env, name: str, **extra: Any) -> str:
    env.aws.sqs.create_queue(QueueName=name, **env.mapped() | extra)
    return env.arn("sqs", name)


def topic(env: Env, name: str, *queues: str, **extra: Any) -> str:
    arn: str = env.aws.sns.create_topic(Name=name, **env.listed() | extra)["TopicArn"]
    for it in queues:
        env.aws.sns.subscribe(TopicArn=arn, Protocol="sqs", Endpoint=it)
    return arn


def repository(env: Env, name: str, images: int = 1, **extra: Any) -> str:
    made = env.aws.ecr.create_repository(repositoryName=name, **env.listed("tags") | extra)
    for i in range(images):
        manifest = {"schemaVersion": 2, "mediaType": "application/vnd.docker.distribution.manifest.v2+json"}
        manifest["layers"] = [{"digest": f"sha256:{i:064}", "size": 1}]
        env.aws.ecr.put_image(repositoryName=name, imageManifest=json.dumps(manifest), imageTag=f"v{i + 1}")
    return str(made["repository"]["repositoryArn"])


def log_group(env: Env, name: str, **extra: Any) -> str:
    """The ARN has no trailing `:*`."""
    env.aws.logs.create_log_group(logGroupName=name, **env.mapped() | extra)
    return env.arn("logs", f"log-group:{name}")


def secret(env: Env, name: str, **extra: Any) -> str:
    return str(env.aws.secretsmanager.create_secret(Name=name, **{"SecretString": "x", **env.listed(), **extra})["ARN"])


def parameter(env: Env, name: str, **extra: Any) -> str:
    env.aws.ssm.put_parameter(Name=name, **{"Value": "x", "Type": "String", **env.listed(), **extra})
    return env.arn("ssm", f"parameter/{name.lstrip('/')}")


def stream(env: Env, name: str, **extra: Any) -> str:
    env.aws.kinesis.create_stream(StreamName=name, **{"ShardCount": 1, **extra})
    if env.tags:
        env.aws.kinesis.add_tags_to_stream(StreamName=name, Tags=env.tags)
    return env.arn("kinesis", f"stream/{name}")
