"""Create TKGI clusters on strict_nsx and strict_bosh, and list what exists."""

import argparse
import json
import sys

from strict_nsx.call import Json

from . import foundation
from .backstage import loopback
from .bosh import Bosh
from .builders import Nsx
from .cluster import Cluster
from .inventory import inventory
from .manager_cluster import ManagerNetwork
from .policy_cluster import PolicyNetwork


def arguments() -> argparse.Namespace:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--nsx", type=loopback, metavar="URL")
    common.add_argument("--bosh", type=loopback, metavar="URL")
    parser = argparse.ArgumentParser(prog="tkgi_fixture", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("foundation", parents=[common], help="make what predates any cluster")
    cluster = commands.add_parser("cluster", parents=[common], help="make a cluster")
    cluster.add_argument("--uuid", required=True)
    cluster.add_argument("--api", choices=["manager", "policy"], default="manager")
    cluster.add_argument("--windows", action="store_true", help="add a Windows worker and its errand")
    cluster.add_argument("--no-deployment", action="store_true", help="the deployment and its VMs are already gone")
    cluster.add_argument("--shared-tier1", action="store_true", help="one tier-1 router for the whole cluster")
    cluster.add_argument("--tag-shared", action="store_true", help="tag the tier-0, the blocks and the floating pool")
    commands.add_parser("inventory", parents=[common], help="print everything as sorted JSON")
    args = parser.parse_args()
    if not args.nsx and not args.bosh:
        parser.error("give --nsx, --bosh or both")
    return args


def create(args: argparse.Namespace) -> Json:
    cluster = Cluster(args.uuid, args.windows, not args.no_deployment, args.shared_tier1, args.tag_shared)
    made: Json = {"deployment": cluster.deployment, "vms": [node["cid"] for node in cluster.nodes]}
    if args.nsx:
        nsx = Nsx(args.nsx)
        network = ManagerNetwork(nsx, cluster) if args.api == "manager" else PolicyNetwork(nsx, cluster)
        made |= network.build() | {"addresses": network.addresses}
        cluster.register(nsx)
    if args.bosh:
        cluster.deploy(Bosh(args.bosh))
    return made


def run(args: argparse.Namespace) -> None:
    match args.command:
        case "foundation":
            if args.nsx:
                foundation.prepare_nsx(args.nsx)
            if args.bosh:
                foundation.prepare_bosh(Bosh(args.bosh))
        case "cluster":
            print(json.dumps(create(args)))
        case "inventory":
            rows = inventory(Nsx(args.nsx)) if args.nsx else []
            rows += Bosh(args.bosh).request("GET", "/_strict/inventory") if args.bosh else []
            print(json.dumps(sorted(rows, key=lambda row: (row["kind"], row["id"])), indent=1, sort_keys=True))


if __name__ == "__main__":
    try:
        run(arguments())
    except OSError as error:
        sys.exit(f"tkgi_fixture: {error}")
