#!/usr/bin/env python3
"""Add one set-up to a loopback strict_aws server, and print what it made as one line of JSON."""

import argparse
import json
import sys
from pathlib import Path
from urllib.error import HTTPError

from botocore.exceptions import BotoCoreError, ClientError

from aws_fixture.client import Aws, Json, infra_id, loopback
from aws_fixture.cluster import Cluster
from aws_fixture.environments import application, eks  # noqa: F401  (they register themselves)
from aws_fixture.scenarios import byo, identities, kinds, loops, made, neighbours  # noqa: F401  (they register themselves)
from aws_fixture.scenarios.registry import SCENARIOS


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="name", required=True, metavar="NAME")
    for name, (build, options) in sorted(SCENARIOS.items()):
        command = commands.add_parser(name, help=build.__doc__, description=build.__doc__)
        command.add_argument("--endpoint", type=loopback, required=True)
        command.add_argument("--region", help="default: from DIR/metadata.json, or us-east-1")
        command.add_argument("--infra-id", type=infra_id, help="default: from DIR/metadata.json, or demo-x7k2p")
        command.add_argument("--dir", type=Path, default=Path())
        for option, spec in options.items():
            command.add_argument(f"--{option.replace('_', '-')}", **spec)
    return parser.parse_args()


def main() -> None:
    args = parse()
    path = args.dir / "metadata.json"
    metadata: Json = json.loads(path.read_text()) if path.exists() else {}
    aws = Aws(args.endpoint, args.region or metadata.get("aws", {}).get("region", "us-east-1"))
    cluster = Cluster(aws, args.infra_id or metadata.get("infraID", "demo-x7k2p"))
    if metadata.get("infraID") == cluster.id:
        cluster.name = metadata["clusterName"]
    result = SCENARIOS[args.name][0](cluster, args)
    for line in [result] if isinstance(result, dict) else result:
        print(json.dumps(line), flush=True)


if __name__ == "__main__":
    try:
        main()
    except (BotoCoreError, ClientError) as failure:
        sys.exit(str(failure))
    except HTTPError as failure:
        sys.exit(failure.read().decode())
    except KeyboardInterrupt:
        sys.exit(130)
