"""Google Cloud, judged by its REST API."""

import json
import re
import urllib.request
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from .bed import Bed, Fact, Facts, save_facts, serve
from .desk import Desk, assert_no_field_is_lost, copy, wait_until

MARK = {"kubernetes-io-cluster-demo-x7k2p": "owned"}
PROJECT = "projects/acme-dev"
REGION = "regions/us-east1"
ZONE = "zones/us-east1-b"
# As the cloud controller names a balancer's parts.
BALANCER = "a" + "0123456789abcdef" * 2
COLLECTIONS = [
    "global/networks",
    "global/firewalls",
    "global/httpHealthChecks",
    f"{REGION}/subnetworks",
    f"{REGION}/targetPools",
    f"{ZONE}/disks",
    f"{ZONE}/instances",
]
SWEEP = "sweep --gcp-project acme-dev --account acme-dev --owner-tag job"


class GcpBed(Bed):
    def __init__(self, desk: Desk, stack: ExitStack) -> None:
        self.desk = desk
        self.url = serve(stack, "strict_gcp")
        desk.env |= {"TEARDOWN_GCP_ENDPOINT": self.url, "CLOUDSDK_AUTH_ACCESS_TOKEN": "dummy"}
        # Half of the labels, which is not enough.
        self.disk("bystander", {"env": "ci"})

    def plans(self) -> dict[str, tuple[str, Callable[[], Facts]]]:
        by_flags = "--gcp-project acme-dev --label env=ci --label job=42"
        return {
            "by-flags": (by_flags, lambda: {"disk": self.disk("scratch", {"env": "ci", "job": "42"})}),
            "by-metadata": ("--dir install", self.cluster),
        }

    def record(self, written: Path) -> None:
        copy(self.desk.release / "command/clusters/gcp", self.desk.dir / "install")
        self.sweep(written)
        super().record(written)

        save_facts(written / "proof.facts.json", self.cluster())
        self.request("/_strict/faults", [{"action": "httpHealthChecks.delete", "error": "backendError", "status": 503}])
        self.desk.kill_when("destroy cluster --dir install", self.only_the_check_is_left)
        copy(self.desk.dir / "state", written / "state")

    def only_the_check_is_left(self) -> bool:
        is_tried = self.request("/_strict/stats")["faults"].get("compute:httpHealthChecks.delete")
        return bool(is_tried) and self.desk.latest_run()["remaining"] == 1

    def check(self, written: Path) -> None:
        super().check(written)
        copy(self.desk.release / "command/clusters/gcp", self.desk.dir / "install")
        self.check_proof(written, lambda: {"check": self.health_check()})

        self.sweep(self.desk.dir)
        assert_no_field_is_lost(written, self.desk.dir, "sweep-report.json")
        lost = gauges(written / "metrics.prom") - gauges(self.desk.dir / "metrics.prom")
        assert not lost, f"the metrics no longer have {sorted(lost)}"

    def sweep(self, written: Path) -> None:
        """One owner goes, one is blocked and one is skipped. On the way, each rule of a sweep has its effect."""
        self.disk("ci-1", {"job": "ci-1"})
        self.disk("ci-2", {"job": "ci-2", "until": "2020-01-01"})
        self.disk("prod", {"job": "prod"})
        for flags, expected in [
            ("--include ci-* --older-than 1d", []),
            ("--include ci-* --older-than 1ms --exclude ci-2", ["job=ci-1"]),
            ("--expiry-tag until", ["job=ci-2"]),
        ]:
            report = json.loads(self.desk.run(f"{SWEEP} {flags} --output json").splitlines()[-1])
            assert [owner["id"] for owner in report["owners"] if owner["due"]] == expected, flags

        deleting = f"{SWEEP} --include ci-* --older-than 1ms --yes"
        before = self.inventory()
        self.desk.run(f"{deleting} --max-owners 1", code=1)
        self.request(
            "/_strict/faults", [{"action": "disks.delete", "resource": "ci-2", "error": "forbidden", "status": 403}]
        )
        self.desk.run(f"{deleting} --report {written}/sweep-report.json --metrics-file {written}/metrics.prom", code=3)
        self.request("/_strict/faults", [])
        self.assert_inventory(before - {f"{ZONE}/disks/ci-1"})

    def request(self, path: str, body: Any = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, {"Content-Type": "application/json"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.load(reply)

    def inventory(self) -> set[str]:
        found = {it["name"] for it in self.request("/storage/v1/b?project=acme-dev").get("items", [])}
        found |= {it["email"] for it in self.request(f"/v1/{PROJECT}/serviceAccounts").get("accounts", [])}
        found |= {it["name"] for it in self.request(f"/dns/v1/{PROJECT}/managedZones").get("managedZones", [])}
        for collection in COLLECTIONS:
            items = self.request(f"/compute/v1/{PROJECT}/{collection}").get("items", [])
            found |= {f"{collection}/{it['name']}" for it in items}
        return found

    def insert(self, collection: str, name: str, **body: Any) -> Fact:
        path = f"/compute/v1/{PROJECT}/{collection}"
        operation = self.request(path, {"name": name, **body})["selfLink"].removeprefix("https://www.googleapis.com")
        wait_until(lambda: self.request(operation)["status"] == "DONE")
        made = self.request(f"{path}/{name}")
        return {"id": name, "incarnation": made["id"], "created": made["creationTimestamp"]}

    def disk(self, name: str, labels: dict[str, str]) -> Fact:
        return self.insert(f"{ZONE}/disks", name, labels=labels)

    def health_check(self) -> Fact:
        """Only a pool shows whose it is."""
        return self.insert("global/httpHealthChecks", BALANCER, port=32000)

    def cluster(self) -> Facts:
        network = f"{PROJECT}/global/networks/demo-x7k2p-network"
        interface = {"subnetwork": f"{PROJECT}/{REGION}/subnetworks/demo-x7k2p-master-subnet"}
        pool = {
            "instances": [f"{PROJECT}/{ZONE}/instances/demo-x7k2p-master-0"],
            "healthChecks": [f"{PROJECT}/global/httpHealthChecks/{BALANCER}"],
        }
        return {
            "network": self.insert("global/networks", "demo-x7k2p-network", autoCreateSubnetworks=False),
            "subnet": self.insert(
                f"{REGION}/subnetworks", "demo-x7k2p-master-subnet", network=network, ipCidrRange="10.0.0.0/24"
            ),
            "firewall": self.insert("global/firewalls", "demo-x7k2p-api", network=network),
            "machine": self.insert(
                f"{ZONE}/instances", "demo-x7k2p-master-0", labels=MARK, networkInterfaces=[interface]
            ),
            "disk": self.disk("data", MARK),
            "check": self.health_check(),
            "pool": self.insert(f"{REGION}/targetPools", BALANCER, **pool),
            "bucket": self.bucket(),
            "account": self.service_account(),
            "zone": self.zone(),
        }

    def bucket(self) -> Fact:
        made = self.request("/storage/v1/b?project=acme-dev", {"name": "demo-x7k2p-logs", "labels": MARK})
        return {"id": made["name"], "incarnation": made["timeCreated"], "created": made["timeCreated"]}

    def service_account(self) -> Fact:
        body = {"accountId": "demo-x7k2p-m", "serviceAccount": {"displayName": "demo-x7k2p-master-node"}}
        made = self.request(f"/v1/{PROJECT}/serviceAccounts", body)
        return {"id": made["email"], "incarnation": made["uniqueId"]}

    def zone(self) -> Fact:
        body = {
            "name": "demo-x7k2p-private-zone",
            "dnsName": "demo.example.test.",
            "description": "",
            "visibility": "private",
            "labels": MARK,
        }
        made = self.request(f"/dns/v1/{PROJECT}/managedZones", body)
        return {"id": made["name"], "incarnation": made["id"], "created": made["creationTime"]}


def gauges(path: Path) -> set[str]:
    """Each metric's name with each of its labels."""
    samples = re.findall(r"^(\w+)\{(.*)\}", path.read_text(), re.MULTILINE)
    return {f"{name} {label}" for name, labels in samples for label in re.findall(r'(\w+)="', labels)}
