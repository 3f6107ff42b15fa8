#!/usr/bin/env python3
"""Write the tables of resource types for Cloud Control, from AWS's published schemas as cfn-lint ships them.

The schemas give each type's identifier, tags and handlers. AWS's Service Authorization Reference gives the ARNs.
"""

import argparse
import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

Json = dict[str, Any]

SOURCE = distribution("cfn-lint")
DATA = Path(str(SOURCE.locate_file("cfnlint/data")))
TABLES = Path(__file__).parent / "src/environments/cloud_control"

# Deleting one of these closes an account, or changes a whole organisation.
FORBIDDEN = ("AWS::Organizations::", "AWS::ControlTower::", "AWS::SSO::", "AWS::CloudFormation::StackSet")
# Its successor's type reads the same domains, which would then fit two types.
SUPERSEDED = ("AWS::Elasticsearch::",)
# AWS's own list of stateful types has only 29, so a type whose name ends in one of these words counts too.
DATA_WORDS = """Application Archive Authority Backup Broker Bucket Cache Catalog Cluster Collection Database Dataset
Datastore Directory Disk Domain FeatureGroup FileSystem Graph Image Index Instance Key KnowledgeBase Ledger Memory Model
Namespace Pool Registry Repository Secret Snapshot Space Store Stream Table Trail Vault Volume Workgroup Workspace
ContactList Dictionary Document Environment Package PackageGroup Tape Terminology Tracker TrackingServer Vocabulary"""
DATA_ENDING = re.compile(f"({'|'.join(DATA_WORDS.split())})(V2)?$", re.IGNORECASE)
NOT_DATA = re.compile(r"(RouteTable|PolicyTable|ApiKey|PublicKey|IPAMPool)$|^AWS::(ApiGateway\w*|CloudFormation|IAM)::")


def load(path: str) -> Json:
    return dict(json.loads((DATA / path).read_text()))


def schemas() -> dict[str, Json]:
    listed = load("schemas/providers/us-east-1.json")
    return {name: load(f"schemas/resources/{digest}.json") for name, digest in listed.items() if name[:5] == "AWS::"}


def plain(name: str) -> str:
    return re.sub("[^a-z0-9]", "", name.lower())


def prefixes(resource: Json) -> set[tuple[str, str]]:
    """The service of each of a resource's ARNs, and how its last field begins."""
    fields = (arn.split(":", 5) for arn in resource.get("ARNFormats", []))
    found = {(it[2], re.split(r"\.\*|\$\{", it[5])[0]) for it in fields if len(it) == 6}
    return {(service, prefix) for service, prefix in found if prefix[-1:] in ("", "/", ":")}


def arn_prefixes(name: str, schema: Json, reference: Json) -> set[tuple[str, str]]:
    """Those of the resource that has the type's name, among the resources that its delete handler acts on."""
    acted_on: dict[tuple[str, str], Json] = {}
    for permission in schema["handlers"]["delete"]["permissions"]:
        service, _, action = permission.lower().partition(":")
        known = reference.get(service, {"Actions": {}, "Resources": {}})
        for resource in known["Actions"].get(action, {}).get("Resources", []):
            acted_on[service, resource] = known["Resources"].get(resource.lower(), {})
    _, namespace, noun = map(plain, name.split("::"))
    exact = [it for (_, resource), it in acted_on.items() if plain(resource) in (noun, namespace + noun)]
    loose = [
        it for (_, resource), it in acted_on.items() if noun.endswith(plain(resource)) or plain(resource).endswith(noun)
    ]
    second_version = [it for (_, resource), it in acted_on.items() if plain(resource) == noun + namespace[-2:]]
    for fitting in (second_version, exact, loose):
        if len(fitting) == 1:
            return prefixes(fitting[0])
    return set()


def shape(name: str, prefix: str) -> str:
    """Where several resources' ARNs begin alike, the prefix names the parent, and the others go on after its name."""
    noun, word = plain(name.split("::")[2]), plain(prefix)
    return "parent" if word and (noun.endswith((word, word.removesuffix("s"))) or word.endswith(noun)) else "child"


def rows(types: dict[str, Json]) -> Iterator[tuple[str, ...]]:
    reference = load("AdditionalSpecs/Policies.json")
    users = Counter(it for service in reference.values() for r in service["Resources"].values() for it in prefixes(r))
    claims = defaultdict(list)
    for name, schema in types.items():
        tagging = schema.get("tagging", {})
        tags = tagging.get("tagProperty", "/properties/Tags").removeprefix("#")
        is_readable = tags.split("/")[2] in schema["properties"] and tags not in schema.get("writeOnlyProperties", [])
        tags = tags.replace("*", "0")
        is_handled = {"read", "delete"} <= schema.get("handlers", {}).keys()
        if name.startswith(FORBIDDEN + SUPERSEDED) or not (
            is_handled and is_readable and tagging.get("taggable", True)
        ):
            continue
        identifier, *more = schema["primaryIdentifier"]
        by = "listed" if more else "arn" if identifier.lower().endswith("arn") else "name"
        for prefix in arn_prefixes(name, schema, reference):
            claims[prefix].append((name, by, tags.removeprefix("/properties")))
    for prefix, claimants in sorted(claims.items()):
        for name, by, tags in claimants:
            yield (*prefix, shape(name, prefix[1]) if users[prefix] > 1 else "alone", name, by, tags)


def tables() -> dict[str, str]:
    types = schemas()
    stateful = load("AdditionalSpecs/StatefulResources.json")["ResourceTypes"]
    data = sorted(
        it for it in {*types, *stateful} if (it in stateful or DATA_ENDING.search(it)) and not NOT_DATA.search(it)
    )
    date = load("schemas/version.json")["schema_date"][:10]
    head = f"# Written by generate_types.py from AWS's schemas of {date}, in cfn-lint {SOURCE.version}.\n"
    return {
        "types.tsv": head + "".join("\t".join(row) + "\n" for row in rows(types)),
        "data_types.txt": head + "".join(f"{name}\n" for name in data),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a committed table differs, and write nothing")
    check = parser.parse_args().check
    for name, text in tables().items():
        if not check:
            (TABLES / name).write_text(text)
        elif (TABLES / name).read_text() != text:
            sys.exit(f"{name} is out of date: run {Path(__file__).name}")


if __name__ == "__main__":
    main()
