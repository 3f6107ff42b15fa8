"""Everything in NSX, read through vcf-nsx."""

import hashlib
import json
from collections.abc import Iterator

from strict_nsx.call import Json
from strict_nsx.kinds import KINDS, NAT_SECTIONS, Kind

from .builders import Nsx

# These change with other objects, or with who asks.
DERIVED = ("_protection", "marked_for_delete", "allocated_ip")


def parent(kind: Kind) -> str:
    return max((name for name in KINDS if kind.name.startswith(f"{name}/")), key=len, default="")


def collections(kind: Kind, above: str) -> list[str]:
    if not above:
        return [f"/{kind.name}" if kind.policy else kind.name]
    if kind.name.endswith("nat-rules"):
        return [f"{above}/nat/{section}/nat-rules" for section in NAT_SECTIONS]
    return [above + kind.name.removeprefix(parent(kind))]


def row(kind: Kind, item: Json) -> Json:
    content = json.dumps({key: value for key, value in item.items() if key not in DERIVED}, sort_keys=True)
    return {
        "kind": kind.name,
        "id": item["key"],
        "name": item["display_name"],
        "tags": [f"{tag['scope']}={tag['tag']}" for tag in item.get("tags", [])],
        "mirror": item.get("_create_user") == "nsx_policy",
        "marked": item.get("marked_for_delete", False),
        "digest": hashlib.sha256(content.encode()).hexdigest()[:12],
    }


def walk(nsx: Nsx, above_kind: str = "", above: str = "") -> Iterator[Json]:
    for kind in (kind for kind in KINDS.values() if parent(kind) == above_kind):
        for collection in collections(kind, above):
            for item in nsx.all(collection):
                yield row(kind, item)
                yield from walk(nsx, kind.name, item["key"])
                if kind.name == "pools/ip-pools":
                    for it in nsx.each(f"{item['key']}/allocations"):
                        name = item["display_name"]
                        yield {"kind": "allocation", "id": f"{item['id']}/{it['allocation_id']}", "pool": name}


def inventory(nsx: Nsx) -> list[Json]:
    return [*walk(nsx), *({"kind": "vm", **vm} for vm in nsx.request("GET", "/_strict/vms"))]
