"""boto3 clients that can only reach a loopback server."""

import argparse
import json
import os
import re
import urllib.request
from collections.abc import Iterator
from typing import Any

import boto3
import botocore.session
from botocore.config import Config
from botocore.loaders import create_loader

Json = dict[str, Any]

# One loader for all sessions, since it keeps the models that it has read.
MODELS = create_loader()
SERVICES = ["autoscaling", "ec2", "efs", "elb", "elbv2", "events", "iam", "route53", "s3", "sqs", "sts"]
SERVICES += ["acm", "cloudformation", "cloudwatch", "dynamodb", "ecr", "ecs", "eks", "elasticache", "kinesis", "kms"]
SERVICES += ["lambda", "logs", "rds", "secretsmanager", "sns", "ssm", "stepfunctions"]


def loopback(url: str) -> str:
    if not re.fullmatch(r"http://(127(\.(0|[1-9][0-9]?)){3}|localhost|\[::1\]):[0-9]+/?", url):
        raise argparse.ArgumentTypeError("must be a loopback URL such as http://127.0.0.1:5000")
    return url


def infra_id(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,26}", text):
        raise argparse.ArgumentTypeError("takes up to 27 of [a-z0-9-]")
    return text


def count(text: str) -> int:
    if int(text) < 0:
        raise argparse.ArgumentTypeError("must not be negative")
    return int(text)


class Aws:
    """Clients with dummy keys, pinned to one loopback endpoint, ignoring any proxy setting."""

    def __init__(self, endpoint: str, region: str, keys: tuple[str, ...] = ("testing", "testing")) -> None:
        os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
        self.endpoint, self.region = loopback(endpoint), region
        core = botocore.session.Session()
        core.register_component("data_loader", MODELS)
        self.session = boto3.Session(*keys, region_name=region, botocore_session=core)
        # The operations that this server does not have, and that an inventory therefore leaves out.
        self.lacking: list[str] = []
        self.partition: str = self.session.get_partition_for_region(region)

    def __getattr__(self, service: str) -> Any:
        """A service's client, made on first use because loading a model is slow."""
        config = Config(
            proxies={},
            retries={"total_max_attempts": 1},
            s3={"addressing_style": "path"},
            user_agent_extra="strict-backstage",
        )
        client = vars(self)[service] = self.session.client(service, endpoint_url=self.endpoint, config=config)
        return client

    def assume(self, role_arn: str) -> "Aws":
        keys = self.sts.assume_role(RoleArn=role_arn, RoleSessionName="fixture")["Credentials"]
        return Aws(self.endpoint, self.region, (keys["AccessKeyId"], keys["SecretAccessKey"], keys["SessionToken"]))

    def seed(self, name: str, **spec: Any) -> Json:
        body = json.dumps({"region": self.region, **spec}).encode()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"{self.endpoint.rstrip('/')}/_strict/seed/{name}", body) as reply:
            return dict(json.load(reply))


def load_models() -> None:
    """Reads the usual services' models ahead of their use. It makes no call."""
    aws = Aws("http://127.0.0.1:1", "us-east-1")
    for service in SERVICES:
        getattr(aws, service)


def pages(client: Any, operation: str, key: str, **params: Any) -> Iterator[Any]:
    if client.can_paginate(operation):
        for page in client.get_paginator(operation).paginate(**params):
            yield from page.get(key, [])
    else:
        yield from getattr(client, operation)(**params).get(key, [])


def tag_list(pairs: dict[str, str]) -> list[Json]:
    return [{"Key": key, "Value": value} for key, value in pairs.items()]
