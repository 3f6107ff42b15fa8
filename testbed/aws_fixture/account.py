"""What an account holds before any cluster, and helpers for records and policies."""

import json
from typing import Any

from .client import Aws, Json, pages

BASE_DOMAIN = "example.test"
CUSTOMER_POLICY = "customer-guardrail"
ELB_ZONE_ID = "Z26RNL4JYFTOTI"


def policy(**statement: Any) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **statement}]})


def trust() -> str:
    return policy(Action="sts:AssumeRole", Principal={"Service": "ec2.amazonaws.com"})


def record(name: str, kind: str, value: str) -> Json:
    return {"Name": name, "Type": kind, "TTL": 300, "ResourceRecords": [{"Value": value}]}


def alias(name: str, target: str) -> Json:
    to = {"HostedZoneId": ELB_ZONE_ID, "DNSName": target, "EvaluateTargetHealth": False}
    return {"Name": name, "Type": "A", "AliasTarget": to}


def add_records(aws: Aws, zone: str, *records: Json) -> None:
    # moto refuses to CREATE a record that once existed, even after its deletion.
    changes = [{"Action": "UPSERT", "ResourceRecordSet": r} for r in records]
    aws.route53.change_resource_record_sets(HostedZoneId=zone, ChangeBatch={"Changes": changes})


def find_zone(aws: Aws, domain: str, private: bool = False) -> str | None:
    zones = pages(aws.route53, "list_hosted_zones", "HostedZones")
    return next((z["Id"] for z in zones if z["Name"] == f"{domain}." and z["Config"]["PrivateZone"] == private), None)


def create_zone(aws: Aws, domain: str, tags: list[Json], vpc: str | None = None) -> str:
    private = {"VPC": {"VPCRegion": aws.region, "VPCId": vpc}, "HostedZoneConfig": {"PrivateZone": True}} if vpc else {}
    reply = aws.route53.create_hosted_zone(Name=domain, CallerReference=f"{domain}-{vpc}", **private)
    zone: str = reply["HostedZone"]["Id"].split("/")[-1]
    if tags:
        aws.route53.change_tags_for_resource(ResourceType="hostedzone", ResourceId=zone, AddTags=tags)
    return zone


def find_customer_policy(aws: Aws) -> str | None:
    policies = pages(aws.iam, "list_policies", "Policies", Scope="Local")
    return next((p["Arn"] for p in policies if p["PolicyName"] == CUSTOMER_POLICY), None)


def account(aws: Aws) -> None:
    """Create the untagged things that predate a cluster and must outlive it. Idempotent."""
    if not find_zone(aws, BASE_DOMAIN):
        zone = aws.route53.create_hosted_zone(Name=BASE_DOMAIN, CallerReference=BASE_DOMAIN)
        add_records(
            aws,
            zone["HostedZone"]["Id"],
            record(f"{BASE_DOMAIN}.", "MX", f"10 mail.{BASE_DOMAIN}."),
            record(f"www.{BASE_DOMAIN}.", "A", "192.0.2.10"),
            record(f"api.bystander.{BASE_DOMAIN}.", "A", "192.0.2.11"),
            record(f"\\052.apps.bystander.{BASE_DOMAIN}.", "A", "192.0.2.12"),
        )
    if not find_customer_policy(aws):
        document = policy(Action="s3:GetObject", Resource="*")
        aws.iam.create_policy(PolicyName=CUSTOMER_POLICY, PolicyDocument=document)
