"""EC2's Describe calls, with one set of rules for ids, filters and pages."""

import copy
import re
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import botocore.session
from moto.ec2.exceptions import FilterNotImplementedError
from moto.ec2.utils import generic_filter, passes_filter_dict
from moto.utilities.utils import get_partition

from .call import AwsError, Call, Json, handles
from .ec2_kinds import KINDS, Kind, kind_of
from .tags import DELETED

LISTS = {f"ec2:Describe{kind.plural}": kind for kind in KINDS.values()}
# Parameters that select by something other than the id: the attribute, and the code for an unknown value.
NAMES = {
    "ec2:DescribePlacementGroups": ("GroupNames", "group_name", "InvalidPlacementGroup.Unknown"),
    "ec2:DescribeKeyPairs": ("KeyNames", "key_name", "InvalidKeyPair.NotFound"),
    "ec2:DescribeLaunchTemplates": ("LaunchTemplateNames", "name", "InvalidLaunchTemplateName.NotFoundException"),
    "ec2:DescribeSecurityGroups": ("GroupNames", "name", "InvalidGroup.NotFound"),
    "ec2:DescribeAddresses": ("PublicIps", "public_ip", "InvalidAddress.NotFound"),
}
# The MaxResults parameter of these calls says that it cannot be combined with ids.
IDS_OR_PAGES = ("instance", "network-interface", "volume", "snapshot")


def reach(item: Any, path: str) -> list[str]:
    """The values at a dotted path, through objects, dictionaries and lists."""
    values = [item]
    for step in path.split("."):
        found = [value.get(step) if isinstance(value, dict) else getattr(value, step, None) for value in values]
        values = [one for value in found for one in (value if isinstance(value, list) else [value]) if one is not None]
    return [str(value).lower() if isinstance(value, bool) else str(value) for value in values]


@cache
def wildcard(pattern: str) -> re.Pattern[str]:
    parts = re.findall(r"\\.|.", pattern, re.DOTALL)
    return re.compile("".join({"*": ".*", "?": ".?"}.get(part, re.escape(part[-1])) for part in parts), re.DOTALL)


def filters(call: Call) -> list[tuple[str, list[str]]]:
    """The call's filters, checked against the names that its API Reference page lists."""
    key = "Filter" if "Filter" in call.operation.input_shape.members else "Filters"
    asked = [(spec.get("Name", "null"), spec.get("Values", [])) for spec in call.params.get(key, [])]
    for name, _ in asked:
        if not name.startswith("tag:") and name not in ("tag-key", "tag-value", *documented(call.action, key)):
            raise AwsError("InvalidParameterValue", f"The filter '{name}' is invalid")
    if sum(len(values) for _, values in asked) > 200:
        raise AwsError("FilterLimitExceeded", "The maximum number of filter values specified on a single call is 200")
    return asked


@cache
def documented(action: str, key: str) -> list[str]:
    text = reference().operation_model(action).input_shape.members[key].documentation
    return re.findall(r"<code>([a-z][a-z0-9.-]*)</code>", text)


@cache
def reference() -> Any:
    return botocore.session.get_session().get_service_model("ec2")


def passes(item: Any, tags: dict[str, str], paths: dict[str, str], name: str, patterns: list[str]) -> bool:
    if name.startswith("tag:"):
        values = [tags[name[4:]]] if name[4:] in tags else []
    elif name in ("tag-key", "tag-value"):
        values = list(tags if name == "tag-key" else tags.values())
    elif name in paths:
        values = reach(item, paths[name])
    else:
        return moto_passes(item, {name: patterns})
    return any(wildcard(pattern).fullmatch(value) for value in values for pattern in patterns)


def moto_passes(item: Any, spec: dict[str, list[str]]) -> bool:
    try:
        if hasattr(item, "matches_filters"):
            return bool(item.matches_filters(spec))
        return bool(passes_filter_dict(item, spec) if hasattr(item, "nics") else generic_filter(spec, [item]))
    except (AttributeError, FilterNotImplementedError) as error:
        raise NotImplementedError(f"The filter '{next(iter(spec))}' is not implemented") from error


def page(call: Call, key: str, rows: dict[str, Any], render: Callable[[Any], Any] = lambda row: row) -> Json:
    """The token is the last id returned, so deletions between pages cannot make the list skip or end."""
    names = sorted(name for name in rows if name > call.params.get("NextToken", ""))
    if (limit := call.params.get("MaxResults")) is not None:
        bounds = call.operation.input_shape.members["MaxResults"].metadata
        if not bounds.get("min", 5) <= limit <= bounds.get("max", limit):
            raise AwsError("InvalidParameterValue", f"Value ( {limit} ) for parameter maxResults is invalid.")
    token = names[limit - 1] if limit and len(names) > limit else None
    return {key: [render(rows[name]) for name in names[:limit]], "NextToken": token}


def selected(call: Call, kind: Kind) -> dict[str, Any]:
    items = kind.items(call.ec2)
    if ids := call.params.get(kind.id_parameter):
        if "MaxResults" in call.params and kind.name in IDS_OR_PAGES:
            message = f"The parameter {kind.id_parameter} cannot be used with the parameter maxResults"
            raise AwsError("InvalidParameterCombination", message)
        # DescribeImages: a recently deregistered image gives an empty result, not an error.
        missing = [name for name in ids if name not in items and name not in call.ec2.deleted_amis]
        if missing and kind.name not in ("egress-only-internet-gateway", "vpc-flow-log"):
            raise kind.missing(missing[0])
        items = {name: items[name] for name in ids if name in items}
    parameter, attribute, code = NAMES.get(call.name, ("", "", ""))
    if names := call.params.get(parameter):
        items = {name: item for name, item in items.items() if getattr(item, attribute) in names}
        if unknown := set(names) - {getattr(item, attribute) for item in items.values()}:
            raise AwsError(code, f"The {kind.name} '{min(unknown)}' does not exist")
    if owners := call.params.get("Owners") or call.params.get("OwnerIds"):
        accounts = [call.account if owner == "self" else owner for owner in owners]
        items = {name: item for name, item in items.items() if item.owner_id in accounts}
    return items


def render(call: Call, kind: Kind, item: Any) -> Any:
    """What to serialise, where moto's object is not in the reply's shape."""
    match kind.name:
        case "instance":
            launch = next(r for r in call.ec2.reservations.values() if item in r.instances)
            return {"ReservationId": launch.id, "OwnerId": call.account, "Groups": [], "Instances": [item]}
        case "launch-template":
            versions = {"DefaultVersionNumber": item.default_version_number}
            versions["LatestVersionNumber"] = item.latest_version_number
            names = {"LaunchTemplateId": item.id, "LaunchTemplateName": item.name}
            return {**names, **versions, "CreateTime": item.create_time, "Tags": item.get_tags()}
        case "key-pair":
            fields = {name: getattr(item, name) for name in ("key_name", "key_type", "key_fingerprint", "create_time")}
            public = item.public_key if call.params.get("IncludePublicKey") else None
            return {**fields, "KeyPairId": item.id, "PublicKey": public, "Tags": item.get_tags()}
        case "security-group-rule":
            item = copy.copy(item)
            item.group_owner_id = call.account
            if item.from_port is None:
                item.from_port = item.to_port = -1
    return item


@handles(*LISTS)
def describe(call: Call) -> Json:
    kind, asked, tags = LISTS[call.name], filters(call), call.ec2.tags
    rows = {
        name: item
        for name, item in selected(call, kind).items()
        if all(passes(item, tags.get(name, {}), kind.filters, *spec) for spec in asked)
    }
    key = {"instance": "Reservations", "vpc-endpoint-service": "ServiceConfigurations"}.get(kind.name, kind.plural)
    return page(call, key, rows, partial(render, call, kind))


@handles("ec2:DescribeTags")
def describe_tags(call: Call) -> Json:
    """While the stale-tags fault is on, it lists the tags of what has been deleted too."""
    paths = {"key": "key", "value": "value", "resource-id": "resource_id", "resource-type": "resource_type"}
    asked, rows = filters(call), {}
    existing = {name for kind in KINDS.values() for name in kind.items(call.ec2)}
    for row in call.ec2.describe_tags():
        if kind := kind_of(row["resource_id"]):
            row["resource_type"] = kind.name
        if kind and row["resource_id"] not in existing and not DELETED:
            continue
        if all(passes(row, {row["key"]: row["value"]}, paths, *spec) for spec in asked):
            rows[f"{row['resource_id']} {row['key']}"] = row
    return page(call, "Tags", rows)


@handles("ec2:DescribeRegions")
def describe_regions(call: Call) -> Json:
    """DescribeRegions: the caller's partition only, and without AllRegions only the regions that are enabled."""
    paths = {"region-name": "RegionName", "endpoint": "Endpoint", "opt-in-status": "OptInStatus"}
    asked, names, rows = filters(call), call.params.get("RegionNames"), []
    for region in call.ec2.describe_regions(names):
        enabled_here = region.name == call.region and region.opt_in_status == "not-opted-in"
        status = "opted-in" if enabled_here else region.opt_in_status
        row = {"RegionName": region.name, "Endpoint": region.endpoint, "OptInStatus": status}
        shown = names or call.params.get("AllRegions") or status != "not-opted-in"
        if shown and get_partition(region.name) == call.partition and all(passes(row, {}, paths, *f) for f in asked):
            rows.append(row)
    return {"Regions": rows}
