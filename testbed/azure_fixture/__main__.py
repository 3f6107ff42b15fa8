"""Create clusters on strict_azure, and list what exists."""

import argparse
import json
import sys
from pathlib import Path

from azure.core.exceptions import AzureError

from strict_azure.account import SUBSCRIPTION

from . import kops, subscription
from .builders import Azure
from .client import loopback
from .cluster import Cluster
from .inventory import inventory


def arguments() -> argparse.Namespace:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--endpoint", type=loopback, required=True, help="http://127.0.0.1:PORT")
    common.add_argument("--subscription", default=SUBSCRIPTION)
    parser = argparse.ArgumentParser(prog="azure_fixture", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("subscription", parents=[common], help="make what predates any cluster")
    cluster = commands.add_parser("cluster", parents=[common], help="make an OpenShift cluster and its metadata.json")
    cluster.add_argument("--infra-id", default="demo-x7k2p")
    cluster.add_argument("--cluster-name", help="by default the infra id without its last part")
    cluster.add_argument("--dir", type=Path, required=True)
    cluster.add_argument("--shared-network", action="store_true", help="live in the network of net-rg")
    cluster.add_argument("--own-group", default="", metavar="NAME", help="the user's group, made if it is missing")
    cluster.add_argument("--marked-apps", action="store_true", help="mark *.apps, as today's ingress operator does")
    commands.add_parser("kops", parents=[common], help="make a kops cluster").add_argument("--name", required=True)
    commands.add_parser("inventory", parents=[common], help="print everything as sorted JSON")
    return parser.parse_args()


def run(args: argparse.Namespace) -> None:
    az = Azure(args.endpoint, args.subscription)
    match args.command:
        case "subscription":
            subscription.prepare(az)
        case "cluster":
            name = args.cluster_name or args.infra_id.rsplit("-", 1)[0]
            cluster = Cluster(az, args.infra_id, name, args.shared_network, args.own_group, args.marked_apps)
            args.dir.mkdir(parents=True, exist_ok=True)
            (args.dir / "metadata.json").write_text(json.dumps(cluster.metadata()) + "\n")
            cluster.create()
        case "kops":
            kops.create(az, args.name)
        case "inventory":
            print(json.dumps(inventory(az), indent=1, sort_keys=True))


if __name__ == "__main__":
    try:
        run(arguments())
    except (AzureError, OSError) as error:
        sys.exit(f"azure_fixture: {error}")
