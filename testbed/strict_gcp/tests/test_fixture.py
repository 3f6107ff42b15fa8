"""The fixture can be built in every shape, and taken down without a refusal."""

from dataclasses import replace
from urllib.parse import quote

from gcp_cluster import cluster, project
from gcp_cluster.client import Json
from gcp_cluster.inventory import inventory
from gcp_cluster.scenarios import SCENARIOS
from gcp_cluster.spec import PEER_PROJECT, Spec

from .bed import Bed

PROJECTS = ["acme-dev", "acme-host", "acme-dns", PEER_PROJECT]
ORDER = (
    *("objects", "buckets", "rrsets", "managedZones", "serviceAccounts", "filestore", "forwardingRules"),
    *("targetTcpProxies", "backendServices", "targetPools", "healthChecks", "httpHealthChecks"),
    *("instanceGroupManagers", "instanceTemplates", "instanceGroups", "instances", "disks", "images"),
    *("firewalls", "routes", "routers", "addresses", "subnetworks", "networks"),
)


def kind(name: str) -> str:
    for marker in ("objects", "rrsets", "bindings", "snapshots"):
        if f"/{marker}/" in name:
            return marker
    return "filestore" if "/locations/" in name else name.split("/")[-2]


def url(name: str, item: Json) -> str:
    match kind(name):
        case "objects":
            return f"/storage/v1/b/{item['bucket']}/o/{quote(item['name'], safe='')}?generation={item['generation']}"
        case "buckets":
            return f"/storage/v1/b/{item['name']}"
        case "rrsets" | "managedZones":
            return f"/dns/v1/{name}"
        case "serviceAccounts":
            return f"/v1/{name}"
        case "filestore":
            return f"/v1/{name}?force=true"
    return f"/compute/v1/{name}"


class Fixture(Bed):
    def shapes(self) -> list[Spec]:
        long_id = "twenty-one-characters-x7k2p"
        return [self.spec, replace(self.spec, infra_id=long_id, network_project="acme-host", dns_project="acme-dns")]

    def test_the_right_order_returns_to_the_baseline(self) -> None:
        self.cloud.control("config", {"page-size": 3})
        for spec in self.shapes():
            self.cloud.control("reset", {})
            project.prepare(spec)
            SCENARIOS["neighbours"](spec)
            before, policies = inventory(self.cloud, PROJECTS), {p: spec.site(p).policy() for p in PROJECTS}
            cluster.create(spec)
            made = {name: item for name, item in inventory(self.cloud, PROJECTS).items() if name not in before}
            for name in sorted((name for name in made if kind(name) in ORDER), key=lambda n: ORDER.index(kind(n))):
                if made[name].get("type") not in ("NS", "SOA") and "/default-route-" not in name:
                    self.send("DELETE", url(name, made[name]))
            for name, policy in policies.items():
                self.send("POST", f"/v3/projects/{name}:setIamPolicy", {"policy": policy | {"etag": ""}})
            self.assertEqual(inventory(self.cloud, PROJECTS), before)
            self.assertEqual((self.total("refusals"), self.total("gaps")), (0, 0))

    def test_every_scenario_makes_what_it_says(self) -> None:
        for spec in self.shapes():
            for name, build in SCENARIOS.items():
                with self.subTest(name, infra_id=spec.infra_id):
                    self.cloud.control("reset", {})
                    project.prepare(spec)
                    cluster.create(spec)
                    outcome = build(spec)
                    named = {*outcome.goes, *outcome.stays, *outcome.blockers}
                    self.assertEqual(named - inventory(self.cloud, PROJECTS).keys(), set())
                    self.cloud.control("faults", outcome.faults)
