"""The discovery documents are enforced, and the forms that the Rust SDK sends are understood."""

from unittest.mock import patch

from werkzeug.test import Client

from strict_gcp.call import HANDLERS
from strict_gcp.config import Config
from strict_gcp.server import StrictGcp

from .bed import COMPUTE, Bed


class Validation(Bed):
    def test_a_bad_request_is_rejected_and_is_a_gap(self) -> None:
        url = f"{COMPUTE}/global/firewalls"
        requests = [
            ("POST", url, {"name": "rule", "labels": {}}),
            ("POST", url, {"name": "rule", "direction": "SIDEWAYS"}),
            ("POST", url, {"name": "rule", "allowed": [{"ports": [22]}]}),
            ("POST", url, {"name": "Rule"}),
            ("POST", url, {}),
            ("GET", f"{url}?pageSize=1", None),
            ("GET", f"{url}?maxResults=many", None),
            ("GET", f"{COMPUTE}/aggregated/firewalls", None),
            ("GET", "/storage/v1/b", None),
        ]
        self.assertEqual([self.send(*request)[0] for request in requests], [400] * len(requests))
        self.gaps = len(requests)

    def test_a_bad_reply_is_withheld(self) -> None:
        server = StrictGcp(Config())
        with patch.dict(HANDLERS, {"compute:images.get": lambda _: {"id": 1}}):
            self.assertEqual(Client(server).get(f"{COMPUTE}/global/images/image").status_code, 500)
        self.assertEqual(server.stats.report()["gaps"], {"compute:images.get": {"invalidReply": 1}})

    def test_system_parameters_and_numbered_enums(self) -> None:
        self.assertEqual(self.send("GET", f"{COMPUTE}/global/images?%24alt=json&%24apiVersion=2026-09-01")[0], 200)
        url, alt = "/v1/projects/acme-dev/locations/us-east1-b/instances", "%24alt=json%3Benum-encoding%3Dint"
        name = self.send("POST", f"{url}?instanceId=share&{alt}", {"tier": 3})[1]["name"]
        self.assertEqual(self.send("GET", f"/v1/{name}?{alt}")[1]["response"]["state"], 2)
        self.assertEqual(self.send("GET", f"{url}/share")[1]["tier"], "BASIC_HDD")
