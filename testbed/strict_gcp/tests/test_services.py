"""DNS, IAM and Storage."""

from gcp_cluster import project

from .bed import Bed


class Services(Bed):
    def test_a_zone_must_be_emptied_with_exact_records(self) -> None:
        project.prepare(self.spec)
        url = "/dns/v1/projects/acme-dev/managedZones/example-com"
        self.assertEqual(self.send("DELETE", url)[1]["error"]["errors"][0]["reason"], "containerNotEmpty")
        records = [record for record in self.send("GET", f"{url}/rrsets")[1]["rrsets"] if record["type"] == "A"]
        stale = [*records[1:], records[0] | {"ttl": 1}]
        self.assertEqual(self.send("POST", f"{url}/changes", {"deletions": stale})[0], 412)
        self.assertEqual(self.send("POST", f"{url}/changes", {"deletions": records})[1]["status"], "pending")
        self.assertEqual(self.send("DELETE", url)[0], 204)

    def test_a_patch_keeps_a_label_that_an_update_drops(self) -> None:
        self.home.dns_zone("zone", "example.org.", labels={"a": "1", "b": "2"})
        url = "/dns/v1/projects/acme-dev/managedZones/zone"
        edited = self.send("GET", url)[1] | {"labels": {"a": "1"}}
        for verb, left in (("PATCH", ["a", "b"]), ("PUT", ["a"])):
            operation = self.send(verb, url, edited)[1]
            self.assertEqual(self.send("GET", f"{url}/operations/{operation['id']}")[1]["status"], "done")
            self.assertEqual(list(self.send("GET", url)[1]["labels"]), left)

    def test_a_policy_needs_its_etag_and_version_3(self) -> None:
        project.prepare(self.spec)
        url = "/v3/projects/acme-dev"
        flattened = self.send("POST", f"{url}:getIamPolicy", {})[1]
        self.assertIn("_withcond_", str(flattened))
        self.assertEqual(self.send("POST", f"{url}:setIamPolicy", {"policy": flattened})[0], 400)
        self.cloud.control("faults", [{"race": "user:rival@example.com", "times": 1}])
        for status in (409, 200):
            self.assertEqual(self.send("POST", f"{url}:setIamPolicy", {"policy": self.home.policy()})[0], status)
        self.send("DELETE", "/v1/projects/-/serviceAccounts/deployer@acme-dev.iam.gserviceaccount.com")
        self.assertIn("deleted:serviceAccount:deployer@", str(self.home.policy()))

    def test_an_old_version_holds_the_bucket(self) -> None:
        self.home.bucket("bucket", ["a/b"], versioning={"enabled": True})
        url = "/storage/v1/b/bucket"
        self.send("DELETE", f"{url}/o/a%2Fb")
        self.assertNotIn("items", self.send("GET", f"{url}/o")[1])
        self.assertEqual(self.send("DELETE", url)[0], 409)
        (old,) = self.send("GET", f"{url}/o?versions=true")[1]["items"]
        self.send("DELETE", f"{url}/o/a%2Fb?generation={old['generation']}")
        self.assertEqual(self.send("DELETE", url)[0], 204)
