"""A server for each test class, emptied before each test."""

import http.client
import json
import subprocess
import sys
import unittest
from pathlib import Path
from typing import Any

from gcp_cluster.client import Cloud, Json
from gcp_cluster.spec import Spec

COMPUTE = "/compute/v1/projects/acme-dev"


class Bed(unittest.TestCase):
    cloud: Cloud

    @classmethod
    def setUpClass(cls) -> None:
        command = [sys.executable, "-m", "strict_gcp", "--port", "0"]
        server = cls.enterClassContext(subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[2]))
        cls.addClassCleanup(server.terminate)
        assert server.stdout
        cls.cloud = Cloud(server.stdout.readline().decode().split()[-1])

    def setUp(self) -> None:
        self.cloud.control("reset", {})
        self.cloud.control("config", {"time-scale": 0, "page-size": 0, "in-use": "mixed"})
        self.spec = Spec(self.cloud, "demo-x7k2p", "demo", "example.com", "us-east1", "acme-dev", None, None)
        self.home, self.gaps = self.spec.home, 0

    def tearDown(self) -> None:
        stats = self.cloud.control("stats")
        self.assertEqual(stats["totals"]["gaps"], self.gaps, stats["gap_messages"])

    def send(self, verb: str, path: str, body: Any = None) -> tuple[int, Json]:
        """Without Google's client, which would refuse some bad requests itself."""
        connection = http.client.HTTPConnection(self.cloud.endpoint.removeprefix("http://"), timeout=30)
        try:
            connection.request(verb, path, None if body is None else json.dumps(body), {"Authorization": "Bearer x"})
            reply = connection.getresponse()
            return reply.status, json.loads(reply.read() or b"{}")
        finally:
            connection.close()

    def delete(self, path: str) -> str | None:
        """Delete a Compute resource, and give the error's code, in whichever form it came."""
        status, reply = self.send("DELETE", f"{COMPUTE}/{path}")
        errors = (self.cloud.wait(reply) if status == 200 else reply).get("error", {}).get("errors", [{}])
        return errors[0].get("code") or errors[0].get("reason") or None

    def total(self, table: str) -> int:
        return int(self.cloud.control("stats")["totals"][table])
