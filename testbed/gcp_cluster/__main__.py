"""Create OpenShift-shaped clusters on strict_gcp, and list what exists."""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path

from googleapiclient.errors import HttpError

from . import cluster, project, roles
from .client import Cloud, loopback
from .inventory import inventory
from .makers import MAKERS
from .scenarios import SCENARIOS
from .site import ZONE_LETTERS
from .spec import PEER_PROJECT, Spec


def arguments() -> argparse.Namespace:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--endpoint", type=loopback, required=True, help="http://127.0.0.1:PORT")
    common.add_argument("--project", default="acme-dev")
    common.add_argument("--network-project", help="the host project of a shared VPC")
    common.add_argument("--dns-project", help="a separate project for the private zone")
    common.add_argument("--region", choices=ZONE_LETTERS, default="us-east1")
    common.add_argument("--infra-id", default="demo-x7k2p")
    common.add_argument("--name", help="the cluster's name; by default the infra id without its last part")
    common.add_argument("--base-domain", default="example.com")

    parser = argparse.ArgumentParser(prog="gcp_cluster", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("project", parents=[common], help="make what predates any cluster")
    create = commands.add_parser("create", parents=[common], help="make a cluster and its metadata.json")
    create.add_argument("--dir", type=Path, required=True)
    create.add_argument("--maker", choices=MAKERS, help="by default, a cluster with one of every kind")
    role = commands.add_parser("role", parents=[common], help="give the caller only a documented role of OpenShift's")
    role.add_argument("role", choices=roles.ROLES)
    listing = commands.add_parser("inventory", parents=[common], help="print everything in the projects as sorted JSON")
    listing.add_argument("--names", action="store_true", help="print only the names, one a line")
    scenario = commands.add_parser(
        "scenario",
        parents=[common],
        help="add a hard case",
        epilog="\n".join(f"{name}: {build.__doc__}" for name, build in SCENARIOS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    scenario.add_argument("scenario", choices=SCENARIOS, metavar="NAME")
    return parser.parse_args()


def run(args: argparse.Namespace) -> None:
    cloud, name = Cloud(args.endpoint), args.name or args.infra_id.rsplit("-", 1)[0]
    projects = (args.project, args.network_project, args.dns_project)
    spec = Spec(cloud, args.infra_id, name, args.base_domain, args.region, *projects)
    match args.command:
        case "project":
            project.prepare(spec)
        case "create":
            args.dir.mkdir(parents=True, exist_ok=True)
            (args.dir / "metadata.json").write_text(json.dumps(spec.metadata()) + "\n")
            MAKERS.get(args.maker, cluster.create)(spec)
        case "role":
            rights = {spec.host.project: roles.HOST, spec.project: roles.ROLES[args.role]}
            cloud.control("rights", {name: roles.permissions(role) for name, role in rights.items()})
        case "inventory":
            found = inventory(cloud, sorted({PEER_PROJECT, *filter(None, projects)}))
            print("\n".join(sorted(found)) if args.names else json.dumps(found, indent=1, sort_keys=True))
        case "scenario":
            outcome = SCENARIOS[args.scenario](spec)
            if outcome.faults:
                cloud.control("faults", outcome.faults)
            print(json.dumps(asdict(outcome), indent=1))


if __name__ == "__main__":
    try:
        run(arguments())
    except (HttpError, OSError, RuntimeError) as error:
        sys.exit(f"gcp_cluster: {error}")
