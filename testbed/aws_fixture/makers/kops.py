"""A kops cluster: kubernetes/kops at 268927e26409 (August 2026).

The resources are those of tests/integration/update_cluster/minimal-aws/kubernetes.tf, with a balancer for the API.
The records' names are those that pkg/resources/aws/aws.go deletes.
"""

import json

from ..account import add_records, alias, record
from ..client import tag_list
from ..cluster import PUBLIC_IMAGE
from .maker import Maker, Tags, specifications

RULES = ("ASGLifecycle", "InstanceScheduledChange", "InstanceStateChange", "SpotInterruption")


def instance_group(it: Maker, tags: Tags, role: str, group: str, key: str) -> str:
    """Returns the private address of its one instance."""
    name = f"{role}.{it.id}"
    profile = it.profile(name, it.role(name, tags), tags)
    data = {"ImageId": PUBLIC_IMAGE, "InstanceType": "m5.large", "KeyName": key, "SecurityGroupIds": [group]}
    it.aws.ec2.create_launch_template(
        LaunchTemplateName=name,
        LaunchTemplateData=data | {"IamInstanceProfile": {"Name": profile}},
        **specifications(tags, "launch-template"),
    )
    it.aws.autoscaling.create_auto_scaling_group(
        AutoScalingGroupName=name,
        LaunchTemplate={"LaunchTemplateName": name, "Version": "$Latest"},
        MinSize=1,
        MaxSize=1,
        VPCZoneIdentifier=it.public[0],
        Tags=[tag | {"PropagateAtLaunch": True} for tag in tag_list(tags)],
    )
    members = [{"Name": "tag:aws:autoscaling:groupName", "Values": [name]}]
    instance = it.aws.ec2.describe_instances(Filters=members)["Reservations"][0]["Instances"][0]
    it.workers.append(instance["InstanceId"])
    it.node_group, it.node_profile = group, profile
    return str(instance["PrivateIpAddress"])


def termination_handler(it: Maker, tags: Tags) -> None:
    url = it.aws.sqs.create_queue(QueueName=f"{it.id.replace('.', '-')}-nth", tags=tags)["QueueUrl"]
    queue = it.aws.sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
    for rule in (f"{it.id}-{name}" for name in RULES):
        it.aws.events.put_rule(Name=rule, EventPattern=json.dumps({"source": ["aws.ec2"]}), Tags=tag_list(tags))
        it.aws.events.put_targets(Rule=rule, Targets=[{"Id": "1", "Arn": queue}])


def install(it: Maker) -> None:
    """`it.id` is the cluster's name, which is also its domain."""
    tags = it.owned | {"KubernetesCluster": it.id, "Name": it.id}
    it.vpc = it.make("create_vpc", "Vpc", tags, CidrBlock="10.0.0.0/16")
    it.dhcp_options(tags)
    for zone in it.zones:
        it.public.append(it.subnet(zone, tags))
    it.private = it.public
    it.route_table(tags, it.public, GatewayId=it.gateway(tags))
    masters, nodes = (it.group(f"{role}.{it.id}", tags) for role in ("masters", "nodes"))
    for group in (masters, nodes):
        it.admit(group, (1, 65535), masters, nodes)
    key = f"kubernetes.{it.id}-c4:a6:ed:9a"
    it.aws.ec2.create_key_pair(KeyName=key, **specifications(tags, "key-pair"))
    for store in ("main", "events"):
        disk = {"Size": 20, "AvailabilityZone": it.zones[0]}
        it.make("create_volume", "Volume", tags | {f"k8s.io/etcd/{store}": "a/a"}, **disk)
    address = instance_group(it, tags, "masters", masters, key)
    instance_group(it, tags, "nodes", nodes, key)
    termination_handler(it, tags)
    dashed = it.id.replace(".", "-")
    balancer = it.balancer(f"api-{dashed}", tags, {f"tcp-{dashed}"[:32]: 443}, Subnets=it.public)
    internal = [record(f"{name}.internal.{it.id}.", "A", address) for name in ("api", "kops-controller")]
    add_records(it.aws, it.public_zone, alias(f"api.{it.id}.", balancer), *internal)
