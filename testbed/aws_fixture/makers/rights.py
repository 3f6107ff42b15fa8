"""The IAM actions that each maker documents."""

import json
import tomllib
from pathlib import Path

from moto.iam.aws_managed_policies import aws_managed_policies_data

GROUPS = tomllib.loads(Path(__file__).with_name("installer_rights.toml").read_text())
OWN_NETWORK = ("CreateNetworking", "DeleteNetworking", "CreateHostedZone", "DeleteHostedZone")
SHARED_NETWORK = ("DeleteSharedNetworking", "AssumeRole")
ALWAYS = ("CreateBase", "DeleteBase", "CreateInstanceRole", "CreateInstanceProfile", "DeleteIgnitionObjects")

# terraform-redhat/terraform-rhcs-rosa-classic at 0c95007a33c1, modules/shared-vpc-policy-and-hosted-zone/main.tf.
ZONE_ROLE = """route53:ChangeResourceRecordSets route53:ChangeTagsForResource route53:GetAccountLimit route53:GetChange
    route53:GetHostedZone route53:ListHostedZones route53:ListHostedZonesByName route53:ListResourceRecordSets
    route53:ListTagsForResource route53:UpdateHostedZoneComment tag:GetResources tag:UntagResources""".split()  # noqa: SIM905
# kops's docs/getting_started/aws.md.
KOPS_POLICIES = ("AmazonEC2", "AmazonRoute53", "AmazonS3", "IAM", "AmazonVPC", "AmazonSQS", "AmazonEventBridge")


def installer(version: str, groups: tuple[str, ...]) -> list[str]:
    """Version 4.11 left the check of the rights to make users to the credential operator, whose list this is too."""
    texts = [GROUPS[version].get(group, "") for group in (*ALWAYS, *groups)]
    return " ".join([*texts, GROUPS["cluster_api"]["MintCreds"]]).split()


def kops() -> list[str]:
    """From moto's copy of AWS's managed policies. Statements for particular resources or conditions are left out."""
    policies = json.loads(aws_managed_policies_data)
    actions: list[str] = []
    for name in KOPS_POLICIES:
        for statement in policies[f"{name}FullAccess"]["Document"]["Statement"]:
            if statement["Resource"] == "*" and "Condition" not in statement:
                allowed = statement["Action"]
                actions += [allowed] if isinstance(allowed, str) else allowed
    return actions
