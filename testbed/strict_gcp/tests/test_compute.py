"""Ordering, operations, lists and faults."""

import uuid
from urllib.parse import quote

from gcp_cluster import cluster, project
from gcp_cluster.scenarios import SCENARIOS

from .bed import COMPUTE, Bed

AT_ONCE, IN_OPERATION = "resourceInUseByAnotherResource", "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE"


class Compute(Bed):
    def test_a_wrong_order_is_refused(self) -> None:
        project.prepare(self.spec)
        cluster.create(self.spec)
        held = [
            "global/addresses/demo-x7k2p-apiserver",
            "global/targetTcpProxies/demo-x7k2p-apiserver",
            "global/backendServices/demo-x7k2p-apiserver",
            "global/healthChecks/demo-x7k2p-apiserver",
            "global/instanceTemplates/demo-x7k2p-pool",
            "regions/us-east1/addresses/demo-x7k2p-nat-ip",
            "regions/us-east1/subnetworks/demo-x7k2p-master-subnet",
            "zones/us-east1-b/disks/demo-x7k2p-master-0",
            "zones/us-east1-b/instanceGroups/demo-x7k2p-master-us-east1-b",
            "zones/us-east1-d/instanceGroups/demo-x7k2p-pool",
        ]
        self.assertEqual({path: self.delete(path) for path in held}, dict.fromkeys(held, AT_ONCE))
        self.assertEqual(self.total("refusals"), len(held))

    def test_in_use_comes_in_both_forms_and_each_is_a_refusal(self) -> None:
        self.home.firewall("rule", self.home.network("net", {}), 22, [])
        self.assertEqual(self.delete("global/networks/net"), IN_OPERATION)
        self.cloud.control("config", {"in-use": "immediate"})
        status, reply = self.send("DELETE", f"{COMPUTE}/global/networks/net")
        self.assertEqual((status, reply["error"]["errors"][0]["reason"]), (400, AT_ONCE))
        self.assertIn("already being used by 'projects/acme-dev/global/firewalls/rule'", reply["error"]["message"])
        self.assertEqual([self.delete("global/firewalls/rule"), self.delete("global/networks/net")], [None, None])
        self.assertEqual(self.total("refusals"), 2)

    def test_a_request_id_gives_the_first_operation_even_if_it_failed(self) -> None:
        self.home.insert("images", "image")
        self.cloud.control("faults", [{"operation-error": "INTERNAL_ERROR", "status": 503, "times": 1}])
        url = f"{COMPUTE}/global/images/image?requestId={uuid.uuid4()}"
        first, again = (self.send("DELETE", url)[1] for _ in range(2))
        self.assertEqual((again["name"], again["httpErrorStatusCode"]), (first["name"], 503))
        self.assertIsNone(self.delete("global/images/image"))

    def test_a_lost_reply_has_taken_effect(self) -> None:
        self.home.insert("images", "image")
        self.cloud.control("faults", [{"action": "images.delete", "drop": True, "times": 1}])
        url = f"{COMPUTE}/global/images/image?requestId={uuid.uuid4()}"
        self.assertRaises(ConnectionError, self.send, "DELETE", url)
        self.assertEqual(self.send("DELETE", url)[1]["status"], "DONE")
        self.assertEqual(self.delete("global/images/image"), "notFound")

    def test_a_delete_takes_time_and_cannot_be_started_twice(self) -> None:
        self.home.insert("images", "image")
        self.cloud.control("config", {"time-scale": 100})
        operation = self.send("DELETE", f"{COMPUTE}/global/images/image")[1]
        self.assertEqual(self.delete("global/images/image"), "resourceNotReady")
        self.cloud.control("config", {"time-scale": 0.1})
        self.assertNotIn("error", self.cloud.wait(operation))

    def test_a_manager_replaces_its_machine(self) -> None:
        project.prepare(self.spec)
        cluster.create(self.spec)
        url = f"{COMPUTE}/zones/us-east1-d/instanceGroupManagers/demo-x7k2p-pool/listManagedInstances"
        old = self.send("POST", url, {})[1]["managedInstances"][0]
        self.assertIsNone(self.delete(f"zones/us-east1-d/instances/{old['name']}"))
        new = self.send("POST", url, {})[1]["managedInstances"][0]
        self.assertEqual(new["name"], old["name"])
        self.assertNotEqual(new["id"], old["id"])

    def test_protection_holds_until_it_is_lifted(self) -> None:
        cluster.network(self.spec)
        SCENARIOS["protected"](self.spec)
        path = "zones/us-east1-b/instances/demo-x7k2p-protected"
        self.assertEqual(self.delete(path), "invalidResourceUsage")
        self.assertEqual(self.send("POST", f"{COMPUTE}/{path}/stop")[0], 400)
        self.send("POST", f"{COMPUTE}/{path}/stop?discardLocalSsd=true")
        self.assertEqual(self.send("GET", f"{COMPUTE}/{path}")[1]["status"], "TERMINATED")
        self.send("POST", f"{COMPUTE}/{path}/setDeletionProtection?deletionProtection=false")
        self.assertIsNone(self.delete(path))

    def test_only_an_independent_peering_can_be_removed_by_one_side(self) -> None:
        for scenario, left in (
            ("peering", None),
            ("peering-consensus", IN_OPERATION),
            ("peering-other-side", IN_OPERATION),
        ):
            self.cloud.control("reset", {})
            self.home.network("demo-x7k2p-network", {})
            SCENARIOS[scenario](self.spec)
            path = "global/networks/demo-x7k2p-network"
            self.assertEqual(self.delete(path), IN_OPERATION)
            for verb in ("requestRemovePeering", "removePeering"):
                self.send("POST", f"{COMPUTE}/{path}/{verb}", {"name": "to-peer"})
            self.assertEqual(self.delete(path), left)

    def test_filters_and_pages(self) -> None:
        for name in ("a-one", "a-two", "b-one"):
            self.home.insert("images", name, labels={"team-name": name[0]})
        self.cloud.control("config", {"page-size": 1})
        for text, names in {
            "name eq a-.*": ["a-one", "a-two"],
            '(name eq ".*one") (name ne (a|c).*)': ["b-one"],
            '(labels.team-name = "b") OR (name = a-t*)': ["a-two", "b-one"],
            "labels.team-name:* AND name != a-one": ["a-two", "b-one"],
        }.items():
            found = self.cloud.items("compute.images.list", "items", project="acme-dev", filter=text)
            self.assertEqual([item["name"] for item in found], names)
        self.assertEqual(self.send("GET", f"{COMPUTE}/global/images?filter={quote('(name eq a) (id = 1)')}")[0], 400)

    def test_an_outage_is_not_an_empty_zone(self) -> None:
        self.home.insert("disks", "disk", "us-east1-c")
        self.cloud.control("faults", [{"unreachable": "us-east1-c"}, {"quota": True, "times": 1}])
        status, reply = self.send("GET", f"{COMPUTE}/aggregated/disks")
        self.assertEqual((status, reply["error"]["errors"][0]["reason"]), (403, "rateLimitExceeded"))
        self.assertEqual(self.send("GET", f"{COMPUTE}/aggregated/disks")[0], 503)
        reply = self.send("GET", f"{COMPUTE}/aggregated/disks?%24apiVersion=2026-09-01")[1]
        self.assertEqual(reply["unreachables"], ["zones/us-east1-c"])
        self.assertNotIn("disks", reply["items"]["zones/us-east1-c"])
        self.assertEqual(self.delete("zones/us-east1-c/disks/disk"), "backendError")
