"""Create clusters on strict_vsphere, and list what exists."""

import argparse
import json
import sys
from pathlib import Path

from .builders import VCenter
from .client import loopback, vmodl
from .cluster import Cluster, metadata
from .inventory import inventory


def arguments() -> argparse.Namespace:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--endpoint", type=loopback, action="append", required=True, help="https://127.0.0.1:PORT")
    parser = argparse.ArgumentParser(prog="vsphere_fixture", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    cluster = commands.add_parser("cluster", parents=[common], help="make an OpenShift cluster and its metadata.json")
    cluster.add_argument("--infra-id", default="demo-x7k2p")
    cluster.add_argument("--dir", type=Path, required=True)
    cluster.add_argument("--old-metadata", action="store_true", help="write the form that has one vCenter")
    cluster.add_argument("--user-folder", action="store_true", help="live in an untagged folder of the user's")
    commands.add_parser("inventory", parents=[common], help="print everything as sorted JSON")
    args = parser.parse_args()
    if args.command == "cluster" and args.old_metadata and len(args.endpoint) > 1:
        parser.error("--old-metadata takes one endpoint")
    return args


def run(args: argparse.Namespace) -> None:
    vcenters = [VCenter(endpoint) for endpoint in args.endpoint]
    if args.command == "cluster":
        args.dir.mkdir(parents=True, exist_ok=True)
        (args.dir / "metadata.json").write_text(json.dumps(metadata(args.infra_id, vcenters, args.old_metadata)) + "\n")
        for index, vc in enumerate(vcenters):
            Cluster(vc, args.infra_id, args.user_folder, index, len(vcenters)).create()
    else:
        several = len(vcenters) > 1
        found = [it | {"vcenter": vc.address} if several else it for vc in vcenters for it in inventory(vc)]
        print(json.dumps(found, indent=1, sort_keys=True))


if __name__ == "__main__":
    try:
        run(arguments())
    except (vmodl.MethodFault, OSError) as error:
        sys.exit(f"vsphere_fixture: {error}")
