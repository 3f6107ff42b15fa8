"""Everything in one account and region, with enough detail that damage to a neighbour shows."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from botocore.exceptions import ClientError

from .client import Aws, Json, pages, tag_list

# Users under this path never have credentials, and asking about thousands of them would take a minute.
CROWD_PATH = "/crowd/"
# Kind: its Describe call, its id, and the fields that a teardown could change without deleting it.
EC2 = {
    "vpc": ("vpcs", "VpcId", "DhcpOptionsId"),
    "dhcp-options": ("dhcp_options", "DhcpOptionsId"),
    "internet-gateway": ("internet_gateways", "InternetGatewayId", "Attachments"),
    "egress-only-internet-gateway": ("egress_only_internet_gateways", "EgressOnlyInternetGatewayId"),
    "carrier-gateway": ("carrier_gateways", "CarrierGatewayId"),
    "customer-gateway": ("customer_gateways", "CustomerGatewayId"),
    "subnet": ("subnets", "SubnetId"),
    "route-table": ("route_tables", "RouteTableId", "Routes", "Associations"),
    "network-acl": ("network_acls", "NetworkAclId", "Entries", "Associations"),
    "elastic-ip": ("addresses", "AllocationId", "AssociationId"),
    "natgateway": ("nat_gateways", "NatGatewayId", "State"),
    "vpc-endpoint": ("vpc_endpoints", "VpcEndpointId", "State"),
    "vpc-endpoint-service": ("vpc_endpoint_service_configurations", "ServiceId"),
    "vpc-peering-connection": ("vpc_peering_connections", "VpcPeeringConnectionId", "Status"),
    "security-group": ("security_groups", "GroupId", "IpPermissions", "IpPermissionsEgress"),
    "network-interface": ("network_interfaces", "NetworkInterfaceId", "Status", "Groups"),
    "volume": ("volumes", "VolumeId", "State"),
    "snapshot": ("snapshots", "SnapshotId"),
    "image": ("images", "ImageId"),
    "placement-group": ("placement_groups", "GroupId", "GroupName"),
    "key-pair": ("key_pairs", "KeyPairId", "KeyName"),
    "dedicated-host": ("hosts", "HostId"),
    "vpn-gateway": ("vpn_gateways", "VpnGatewayId", "VpcAttachments"),
    "launch-template": ("launch_templates", "LaunchTemplateId"),
}
CREDENTIALS = {
    "access-key": ("list_access_keys", "AccessKeyMetadata", "AccessKeyId"),
    "signing-certificate": ("list_signing_certificates", "Certificates", "CertificateId"),
    "ssh-key": ("list_ssh_public_keys", "SSHPublicKeys", "SSHPublicKeyId"),
    "service-credential": (
        "list_service_specific_credentials",
        "ServiceSpecificCredentials",
        "ServiceSpecificCredentialId",
    ),
    "mfa-device": ("list_mfa_devices", "MFADevices", "SerialNumber"),
}


def item(kind: str, identity: str, tags: list[Json] | None = None, **detail: Any) -> Json:
    pairs = {tag["Key"]: tag.get("Value", "") for tag in tags or []}
    return {"kind": kind, "id": identity, "tags": pairs, **detail}


def ordered(value: Any) -> Any:
    return sorted(value, key=lambda entry: json.dumps(entry, sort_keys=True)) if isinstance(value, list) else value


def list_ec2(aws: Aws) -> Iterator[Json]:
    owners = {"snapshot": {"OwnerIds": ["self"]}, "image": {"Owners": ["self"]}}
    for kind, (plural, id_key, *fields) in EC2.items():
        key = plural.title().replace("_", "").replace("VpcEndpointService", "Service")
        if f"describe_{plural}" in aws.lacking:
            continue
        for r in pages(aws.ec2, f"describe_{plural}", key, **owners.get(kind, {})):
            state = r["Status"]["Code"] if kind == "vpc-peering-connection" else r.get("State", "")
            if state.lower() not in ("deleted", "released"):
                detail = {field: ordered(r.get(field)) for field in fields}
                yield item(f"ec2:{kind}", r[id_key], r.get("Tags") or r.get("TagSet"), **detail)
    for reservation in pages(aws.ec2, "describe_instances", "Reservations"):
        for r in reservation["Instances"]:
            if (state := r["State"]["Name"]) != "terminated":
                flag = aws.ec2.describe_instance_attribute(
                    InstanceId=r["InstanceId"], Attribute="disableApiTermination"
                )
                protected = flag["DisableApiTermination"]["Value"]
                yield item("ec2:instance", r["InstanceId"], r.get("Tags"), State=state, protected=protected)


def list_balancers(aws: Aws) -> Iterator[Json]:
    def v2(kind: str, arn: str, **detail: Any) -> Json:
        tags = aws.elbv2.describe_tags(ResourceArns=[arn])["TagDescriptions"][0]
        return item(f"elbv2:{kind}", arn, tags.get("Tags"), **detail)

    for r in pages(aws.elb, "describe_load_balancers", "LoadBalancerDescriptions"):
        tags = aws.elb.describe_tags(LoadBalancerNames=[r["LoadBalancerName"]])["TagDescriptions"]
        yield item("elb:loadbalancer", r["LoadBalancerName"], tags[0].get("Tags"))
    for r in pages(aws.elbv2, "describe_load_balancers", "LoadBalancers"):
        attributes = aws.elbv2.describe_load_balancer_attributes(LoadBalancerArn=(arn := r["LoadBalancerArn"]))
        protected = {"Key": "deletion_protection.enabled", "Value": "true"} in attributes["Attributes"]
        yield v2("loadbalancer", arn, protected=protected)
        for listener in pages(aws.elbv2, "describe_listeners", "Listeners", LoadBalancerArn=arn):
            yield v2("listener", listener["ListenerArn"])
    for r in pages(aws.elbv2, "describe_target_groups", "TargetGroups"):
        yield v2("targetgroup", r["TargetGroupArn"])


def list_dns(aws: Aws) -> Iterator[Json]:
    dns = aws.route53
    for z in pages(dns, "list_hosted_zones", "HostedZones"):
        zone = z["Id"].split("/")[-1]
        tags = dns.list_tags_for_resource(ResourceType="hostedzone", ResourceId=zone)
        yield item("route53:hostedzone", zone, tags["ResourceTagSet"].get("Tags"), name=z["Name"])
        for r in pages(dns, "list_resource_record_sets", "ResourceRecordSets", HostedZoneId=zone):
            parts = (zone, r["Name"], r["Type"], r.get("SetIdentifier"))
            yield item("route53:record", "/".join(filter(None, parts)), record=r)


def list_storage(aws: Aws) -> Iterator[Json]:
    for bucket in (b["Name"] for b in pages(aws.s3, "list_buckets", "Buckets")):
        try:
            tags = aws.s3.get_bucket_tagging(Bucket=bucket)["TagSet"]
        except ClientError as error:
            if error.response["Error"]["Code"] != "NoSuchTagSet":
                raise
            tags = []
        yield item("s3:bucket", bucket, tags)
        for kind, key in (("object-version", "Versions"), ("delete-marker", "DeleteMarkers")):
            for r in pages(aws.s3, "list_object_versions", key, Bucket=bucket):
                yield item(f"s3:{kind}", f"{bucket}/{r['Key']}@{r['VersionId']}")
    for r in pages(aws.efs, "describe_file_systems", "FileSystems"):
        yield item("efs:file-system", fs := r["FileSystemId"], r.get("Tags"))
        for target in pages(aws.efs, "describe_mount_targets", "MountTargets", FileSystemId=fs):
            yield item("efs:mount-target", target["MountTargetId"])
    for r in pages(aws.efs, "describe_access_points", "AccessPoints"):
        yield item("efs:access-point", r["AccessPointId"], r.get("Tags"))


def list_credentials(aws: Aws, user: str) -> Iterator[Json]:
    for kind, (operation, key, id_key) in CREDENTIALS.items():
        if operation in aws.lacking:
            continue
        for r in pages(aws.iam, operation, key, UserName=user):
            yield item(f"iam:{kind}", f"{user}/{r[id_key]}")
    if "get_login_profile" in aws.lacking:
        return
    try:
        aws.iam.get_login_profile(UserName=user)
    except aws.iam.exceptions.NoSuchEntityException:
        return
    yield item("iam:login-profile", user)


def list_identities(aws: Aws) -> Iterator[Json]:
    for noun in ("User", "Group", "Role"):
        kind, query = noun.lower(), {"Filter": [noun], "MaxItems": 1000}
        for r in pages(aws.iam, "get_account_authorization_details", f"{noun}DetailList", **query):
            name, boundary = r[f"{noun}Name"], r.get("PermissionsBoundary", {}).get("PermissionsBoundaryArn")
            yield item(f"iam:{kind}", name, r.get("Tags"), boundary=boundary)
            for inline in r[f"{noun}PolicyList"]:
                yield item(f"iam:{kind}-inline-policy", f"{name}/{inline['PolicyName']}")
            for attached in r["AttachedManagedPolicies"]:
                yield item(f"iam:{kind}-policy-attachment", f"{name}/{attached['PolicyArn']}")
            for group in r.get("GroupList", []):
                yield item("iam:group-membership", f"{name}/{group}")
            if kind == "user" and r["Path"] != CROWD_PATH:
                yield from list_credentials(aws, name)


def list_iam(aws: Aws) -> Iterator[Json]:
    iam = aws.iam
    for r in pages(iam, "list_instance_profiles", "InstanceProfiles"):
        name, roles = r["InstanceProfileName"], [role["RoleName"] for role in r["Roles"]]
        tags = iam.get_instance_profile(InstanceProfileName=name)["InstanceProfile"].get("Tags")
        yield item("iam:instance-profile", name, tags, roles=roles)
    for r in pages(iam, "list_policies", "Policies", Scope="Local"):
        versions = sorted(v["VersionId"] for v in pages(iam, "list_policy_versions", "Versions", PolicyArn=r["Arn"]))
        yield item("iam:policy", r["Arn"], iam.list_policy_tags(PolicyArn=r["Arn"])["Tags"], versions=versions)
    for r in pages(iam, "list_virtual_mfa_devices", "VirtualMFADevices"):
        yield item("iam:virtual-mfa-device", r["SerialNumber"])
    for r in pages(iam, "list_open_id_connect_providers", "OpenIDConnectProviderList"):
        provider = iam.get_open_id_connect_provider(OpenIDConnectProviderArn=r["Arn"])
        yield item("iam:oidc-provider", r["Arn"], provider.get("Tags"))


def list_kops(aws: Aws) -> Iterator[Json]:
    for r in pages(aws.autoscaling, "describe_auto_scaling_groups", "AutoScalingGroups"):
        yield item("autoscaling:group", r["AutoScalingGroupName"], r.get("Tags"), capacity=r["DesiredCapacity"])
    for url in pages(aws.sqs, "list_queues", "QueueUrls"):
        yield item("sqs:queue", url.split("/")[-1], tag_list(aws.sqs.list_queue_tags(QueueUrl=url).get("Tags", {})))
    for r in pages(aws.events, "list_rules", "Rules"):
        targets = sorted(
            target["Id"] for target in pages(aws.events, "list_targets_by_rule", "Targets", Rule=r["Name"])
        )
        tags = aws.events.list_tags_for_resource(ResourceARN=r["Arn"])["Tags"]
        yield item("events:rule", r["Name"], tags, targets=targets)


def inventory(aws: Aws, *more: Callable[[Aws], Iterator[Json]]) -> list[Json]:
    listers = (list_ec2, list_balancers, list_dns, list_storage, list_identities, list_iam, list_kops, *more)
    return sorted((r for ls in listers for r in ls(aws)), key=lambda r: (r["kind"], r["id"]))
