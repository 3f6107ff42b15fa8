"""Everything that exists, by name, as Google's client sees it."""

from collections.abc import Iterator

from .client import Cloud, Json
from .site import ZONE_LETTERS, Site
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
    "targetHttpProxies",
    "targetHttpsProxies",
    "urlMaps",
    "sslCertificates",
    "backendBuckets",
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


def managed_lists(project: str) -> dict[str, list[tuple[str, Json]]]:
    """For each service, the collections to list, with their arguments."""
    root = f"projects/{project}"

    def in_each(*collections: str) -> list[tuple[str, Json]]:
        return [
            (f"projects.locations.{it}", {"parent": f"{root}/locations/{at}"})
            for it in collections
            for at in ZONE_LETTERS
        ]

    return {
        "container": [("projects.locations.clusters", {"parent": f"{root}/locations/-"})],
        "dataproc": [("projects.regions.clusters", {"projectId": project, "region": at}) for at in ZONE_LETTERS],
        "sqladmin": [("instances", {"project": project})],
        "redis": in_each("instances", "clusters"),
        "pubsub": [(f"projects.{it}", {"project": root}) for it in ("topics", "subscriptions", "snapshots")],
        "secretmanager": [("projects.secrets", {"parent": root}), *in_each("secrets")],
        "artifactregistry": in_each("repositories"),
        "run": in_each("services", "jobs", "workerPools"),
        "workflows": in_each("workflows"),
    }


def managed(cloud: Cloud, project: str) -> Entries:
    """Named SERVICE/COLLECTION/ID. The server has nothing in a service that is not enabled."""
    enabled = cloud.control("enabled")["enabled"]
    for service, lists in managed_lists(project).items():
        if [project, service] not in enabled:
            continue
        for resource, arguments in lists:
            collection = resource.rpartition(".")[2]
            member = "items" if service == "sqladmin" else collection
            for item in cloud.items(f"{service}.{resource}.list", member, **arguments):
                name = item.get("name") or item["clusterName"]
                yield f"{service}/{collection}/{name.rpartition('/')[2]}", item


def inventory(cloud: Cloud, projects: list[str]) -> dict[str, Json]:
    sources = (compute, dns, iam, storage, filestore, managed)
    return dict(entry for project in projects for source in sources for entry in source(cloud, project))
