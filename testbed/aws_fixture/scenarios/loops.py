"""Stand-ins for a live cluster's operators. They run until stopped, or until the server goes."""

import time
from argparse import Namespace
from collections.abc import Iterator

from botocore.exceptions import ClientError

from ..client import Json, count, pages
from ..cluster import Cluster
from .registry import scenario

INTERVAL = {"type": count, "default": 100, "help": "milliseconds between looks"}


def owned_instances(cluster: Cluster, *states: str) -> dict[str, Json]:
    filters = [{"Name": f"tag:{cluster.owner_key}", "Values": ["owned"]}]
    filters.append({"Name": "instance-state-name", "Values": list(states)})
    reservations = pages(cluster.aws.ec2, "describe_instances", "Reservations", Filters=filters)
    return {instance["InstanceId"]: instance for r in reservations for instance in r["Instances"]}


@scenario(interval=INTERVAL)
def recreate_bucket(cluster: Cluster, args: Namespace) -> Iterator[Json]:
    """Recreate the registry bucket, untagged, whenever it is missing and an owned instance is not yet terminated."""
    states = ("pending", "running", "stopping", "stopped", "shutting-down")
    s3 = cluster.aws.s3
    yield {"bucket": cluster.bucket, "instances": list(owned_instances(cluster, *states))}
    while True:
        missing = all(bucket["Name"] != cluster.bucket for bucket in s3.list_buckets()["Buckets"])
        if missing and owned_instances(cluster, *states):
            cluster.create_bucket()
            yield {"recreated": cluster.bucket}
        time.sleep(args.interval / 1000)


@scenario(times={"type": count, "help": "exit after this many replacements; default: never"}, interval=INTERVAL)
def recreate_instances(cluster: Cluster, args: Namespace) -> Iterator[Json]:
    """Replace each owned instance that stops running, for as long as its subnet and groups exist."""

    def place(instance: Json) -> tuple[str, list[str]]:
        interface = instance["NetworkInterfaces"][0]
        return interface["SubnetId"], [group["GroupId"] for group in interface["Groups"]]

    watched = {name: place(instance) for name, instance in owned_instances(cluster, "running").items()}
    yield {"instances": list(watched)}
    done = 0
    while done != args.times:
        time.sleep(args.interval / 1000)
        for lost in sorted(watched.keys() - owned_instances(cluster, "running").keys()):
            subnet, groups = watched.pop(lost)
            try:
                # moto would launch with a group that no longer exists.
                cluster.aws.ec2.describe_security_groups(GroupIds=groups)
                new = cluster.launch("replacement", subnet, groups)
            except ClientError as error:
                yield {"replaced": lost, "error": error.response["Error"]["Code"]}
                continue
            watched[new], done = (subnet, groups), done + 1
            yield {"replaced": lost, "instance": new}
            if done == args.times:
                return
