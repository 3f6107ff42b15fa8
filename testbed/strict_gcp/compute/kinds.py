"""The collections served, the fields that point at other resources, and resource names."""

import re
from dataclasses import dataclass

from ..call import Call
from ..errors import invalid
from ..world import REGIONS, ZONES

BASE = "https://www.googleapis.com/compute/v1/"
SCOPES = ["global", *(f"regions/{region}" for region in REGIONS), *(f"zones/{zone}" for zone in ZONES)]
NAME = re.compile(r"projects/([^/]+)/(global|(?:regions|zones)/[^/]+)/([^/]+)(?:/([^/]+))?")


@dataclass(frozen=True)
class Kind:
    schema: str
    # The resource of the discovery document that serves each scope.
    apis: dict[str, str]
    # Fields whose targets cannot be deleted, and fields that only mention theirs.
    holds: tuple[str, ...] = ()
    mentions: tuple[str, ...] = ()

    @property
    def noun(self) -> str:
        return re.sub(r"(?<!^)(?=[A-Z])", "_", self.schema).lower()


G, R, Z = "global", "regions", "zones"
NETWORKS = ("network", "subnetwork")
INTERFACES = ("networkInterfaces.network", "networkInterfaces.subnetwork")
KINDS = {
    "instances": Kind("Instance", {Z: "instances"}, ("disks.source", *INTERFACES)),
    "disks": Kind("Disk", {Z: "disks", R: "regionDisks"}, (), ("sourceImage",)),
    "snapshots": Kind("Snapshot", {G: "snapshots"}, (), ("sourceDisk",)),
    "images": Kind("Image", {G: "images"}),
    "instanceGroups": Kind("InstanceGroup", {Z: "instanceGroups", R: "regionInstanceGroups"}, NETWORKS),
    "instanceGroupManagers": Kind(
        "InstanceGroupManager",
        {Z: "instanceGroupManagers", R: "regionInstanceGroupManagers"},
        ("instanceTemplate", "targetPools", "instanceGroup", "autoHealingPolicies.healthCheck"),
    ),
    "instanceTemplates": Kind(
        "InstanceTemplate",
        {G: "instanceTemplates", R: "regionInstanceTemplates"},
        tuple(f"properties.{field}" for field in INTERFACES),
    ),
    "forwardingRules": Kind(
        "ForwardingRule", {R: "forwardingRules", G: "globalForwardingRules"}, ("target", "backendService", *NETWORKS)
    ),
    "addresses": Kind("Address", {R: "addresses", G: "globalAddresses"}, NETWORKS),
    "targetTcpProxies": Kind("TargetTcpProxy", {G: "targetTcpProxies", R: "regionTargetTcpProxies"}, ("service",)),
    "backendServices": Kind(
        "BackendService",
        {G: "backendServices", R: "regionBackendServices"},
        ("backends.group", "healthChecks", "network"),
    ),
    "targetPools": Kind("TargetPool", {R: "targetPools"}, ("healthChecks", "backupPool"), ("instances",)),
    "healthChecks": Kind("HealthCheck", {G: "healthChecks", R: "regionHealthChecks"}),
    "httpHealthChecks": Kind("HttpHealthCheck", {G: "httpHealthChecks"}),
    "firewalls": Kind("Firewall", {G: "firewalls"}, ("network",)),
    "routes": Kind("Route", {G: "routes"}, ("network", "nextHopIlb"), ("nextHopInstance",)),
    "routers": Kind("Router", {R: "routers"}, ("network", "nats.natIps", "nats.subnetworks.name")),
    "subnetworks": Kind("Subnetwork", {R: "subnetworks"}, ("network",)),
    "networks": Kind("Network", {G: "networks"}),
    "networkEndpointGroups": Kind(
        "NetworkEndpointGroup",
        {Z: "networkEndpointGroups", R: "regionNetworkEndpointGroups", G: "globalNetworkEndpointGroups"},
        NETWORKS,
    ),
    "targetHttpProxies": Kind("TargetHttpProxy", {G: "targetHttpProxies", R: "regionTargetHttpProxies"}, ("urlMap",)),
    "targetHttpsProxies": Kind(
        "TargetHttpsProxy", {G: "targetHttpsProxies", R: "regionTargetHttpsProxies"}, ("urlMap", "sslCertificates")
    ),
    "urlMaps": Kind(
        "UrlMap",
        {G: "urlMaps", R: "regionUrlMaps"},
        ("defaultService", "pathMatchers.defaultService", "pathMatchers.pathRules.service"),
    ),
    "sslCertificates": Kind("SslCertificate", {G: "sslCertificates", R: "regionSslCertificates"}),
    "backendBuckets": Kind("BackendBucket", {G: "backendBuckets"}),
    "vpnGateways": Kind("VpnGateway", {R: "vpnGateways"}, ("network",)),
    "targetVpnGateways": Kind("TargetVpnGateway", {R: "targetVpnGateways"}, ("network",)),
}


def every(verb: str) -> list[str]:
    """The call of that name on each collection. Those that Google does not have are never routed."""
    return [f"compute:{api}.{verb}" for kind in KINDS.values() for api in kind.apis.values()]


@dataclass(frozen=True)
class Name:
    project: str
    scope: str
    collection: str
    name: str

    @staticmethod
    def of(text: str, project: str = "") -> "Name":
        """From a URL or a partial one. Anything after the resource's name is ignored."""
        found = NAME.search(text if "projects/" in text else f"projects/{project}/{text}")
        if not found or found[2] not in SCOPES:
            raise invalid(f"Invalid value '{text}'. The URL is malformed, or its zone or region is unknown.")
        return Name(found[1], found[2], found[3], found[4] or "")

    @staticmethod
    def called(call: Call) -> "Name":
        return Name.of(call.path)

    @property
    def path(self) -> str:
        return f"projects/{self.project}/{self.scope}/{self.collection}/{self.name}"

    @property
    def link(self) -> str:
        return BASE + self.path

    @property
    def place(self) -> dict[str, str]:
        """The `zone` or `region` member of a resource here."""
        if self.scope == G:
            return {}
        return {self.scope.split("s/")[0]: f"{BASE}projects/{self.project}/{self.scope}"}

    def sibling(self, collection: str, name: str) -> "Name":
        return Name(self.project, self.scope, collection, name)
