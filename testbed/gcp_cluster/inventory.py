"""Everything that exists, by name, as Google's client sees it."""

from collections.abc import Iterator

from .client import Cloud, Json
from .site import Site
from .spec import BASE

PLAIN = ("firewalls", "routes", "networks", "images", "snapshots", "httpHealthChecks")
AGGREGATED = (
    "instances",
    "disks",
    "instanceGroups",
    "instanceGroupManagers",
    "instanceTemplates",
    "forwardingRules",
    "addresses",
    "targetTcpProxies",
    "backendServices",
    "targetPools",
    "healthChecks",
    "routers",
    "subnetworks",
    "networkEndpointGroups",
    "vpnGateways",
    "targetVpnGateways",
)
Entries = Iterator[tuple[str, Json]]


def complete(page: Json) -> Json:
    if down := page.get("unreachables") or page.get("unreachable"):
        raise RuntimeError(f"the inventory would be incomplete: {down} cannot be reached")
    return page


def compute(cloud: Cloud, project: str) -> Entries:
    found = [item for name in PLAIN for item in cloud.items(f"compute.{name}.list", "items", project=project)]
    for name in AGGREGATED:
        for page in cloud.pages(f"compute.{name}.aggregatedList", project=project):
            found += [item for scope in complete(page)["items"].values() for item in scope.get(name, [])]
    return ((item["selfLink"].removeprefix(BASE), item) for item in found)


def dns(cloud: Cloud, project: str) -> Entries:
    for zone in cloud.items("dns.managedZones.list", "managedZones", project=project):
        yield (name := f"projects/{project}/managedZones/{zone['name']}"), zone
        for record in cloud.items("dns.resourceRecordSets.list", "rrsets", project=project, managedZone=zone["name"]):
            yield f"{name}/rrsets/{record['name']}/{record['type']}", record


def iam(cloud: Cloud, project: str) -> Entries:
    for account in cloud.items("iam.projects.serviceAccounts.list", "accounts", name=f"projects/{project}"):
        yield account["name"], account
    # One entry for each grant, and no etag, which every edit changes.
    for binding in Site(cloud, project, "").policy().get("bindings", []):
        condition = binding.get("condition", {})
        suffix = f"/if/{condition.get('title')}" if condition else ""
        for member in binding["members"]:
            yield f"projects/{project}/bindings/{binding['role']}/{member}{suffix}", condition


def storage(cloud: Cloud, project: str) -> Entries:
    for bucket in cloud.items("storage.buckets.list", "items", project=project):
        yield (name := f"projects/{project}/buckets/{bucket['name']}"), bucket
        for item in cloud.items("storage.objects.list", "items", bucket=bucket["name"], versions=True):
            yield f"{name}/objects/{item['name']}#{item['generation']}", item


def filestore(cloud: Cloud, project: str) -> Entries:
    api = "file.projects.locations.instances"
    for page in cloud.pages(f"{api}.list", parent=f"projects/{project}/locations/-"):
        for instance in complete(page).get("instances", []):
            for item in [instance, *cloud.items(f"{api}.snapshots.list", "snapshots", parent=instance["name"])]:
                yield item["name"], item


def inventory(cloud: Cloud, projects: list[str]) -> dict[str, Json]:
    sources = (compute, dns, iam, storage, filestore)
    return dict(entry for project in projects for source in sources for entry in source(cloud, project))
