"""Short ways to make things in one project."""

import time
from dataclasses import dataclass
from typing import Any

from googleapiclient.http import MediaInMemoryUpload

from .client import Cloud, Json

ZONE_LETTERS = {"us-east1": "bcd", "us-central1": "abc", "europe-west1": "bcd"}
REGIONAL = ("addresses", "forwardingRules", "targetPools", "routers", "subnetworks", "vpnGateways", "targetVpnGateways")


@dataclass
class Site:
    cloud: Cloud
    project: str
    region: str

    @property
    def zones(self) -> list[str]:
        return [f"{self.region}-{letter}" for letter in ZONE_LETTERS[self.region]]

    def insert(self, api: str, name: str, zone: str = "", /, **body: Any) -> str:
        regional = api in REGIONAL or api.startswith("region")
        place = {"zone": zone} if zone else {"region": self.region} if regional else {}
        return self.cloud.compute(f"{api}.insert", project=self.project, body={"name": name, **body}, **place)

    def address(self, api: str, name: str, /, **body: Any) -> str:
        """Reserve an address, and give the literal."""
        self.insert(api, name, **body)
        place = {"region": self.region} if api == "addresses" else {}
        return str(self.cloud.call(f"compute.{api}.get", project=self.project, address=name, **place)["address"])

    def network(self, name: str, subnets: dict[str, str]) -> str:
        link = self.insert("networks", name, autoCreateSubnetworks=False)
        for subnet, cidr in subnets.items():
            self.insert("subnetworks", subnet, network=link, ipCidrRange=cidr)
        return link

    def firewall(self, name: str, network: str, port: int, tags: list[str], **body: Any) -> str:
        body |= {"allowed": [{"IPProtocol": "tcp", "ports": [str(port)]}], "sourceRanges": ["0.0.0.0/0"]}
        return self.insert("firewalls", name, network=network, **body, **({"targetTags": tags} if tags else {}))

    def machine(self, name: str, zone: str, subnet: str, **body: Any) -> str:
        body.setdefault("disks", [{"boot": True, "autoDelete": True, "initializeParams": {"diskSizeGb": "10"}}])
        body["machineType"] = f"zones/{zone}/machineTypes/n2-standard-4"
        return self.insert("instances", name, zone, networkInterfaces=[{"subnetwork": subnet}], **body)

    def group(self, name: str, zone: str, members: list[str]) -> str:
        link, body = self.insert("instanceGroups", name, zone), {"instances": [{"instance": m} for m in members]}
        self.cloud.compute(
            "instanceGroups.addInstances", project=self.project, zone=zone, instanceGroup=name, body=body
        )
        return link

    def peer(self, network: str, name: str, other: str, strategy: str) -> None:
        peering = {"name": name, "network": other, "exchangeSubnetRoutes": True, "updateStrategy": strategy}
        body = {"name": name, "networkPeering": peering}
        self.cloud.compute("networks.addPeering", project=self.project, network=network.rpartition("/")[2], body=body)

    def dns_zone(self, name: str, domain: str, network: str = "", **body: Any) -> None:
        if network:
            body |= {"visibility": "private", "privateVisibilityConfig": {"networks": [{"networkUrl": network}]}}
        body = {"name": name, "dnsName": domain, "description": "", **body}
        self.cloud.call("dns.managedZones.create", project=self.project, body=body)

    def records(self, zone: str, addresses: dict[str, str]) -> None:
        """Add A records, leaving alone any name that has one already."""
        where = {"project": self.project, "managedZone": zone}
        taken = {(r["name"], r["type"]) for r in self.cloud.items("dns.resourceRecordSets.list", "rrsets", **where)}
        wanted = [{"name": name, "type": "A", "ttl": 60, "rrdatas": [ip]} for name, ip in addresses.items()]
        if additions := [record for record in wanted if (record["name"], "A") not in taken]:
            self.cloud.call("dns.changes.create", body={"additions": additions}, **where)

    def account(self, short: str, display_name: str) -> str:
        body = {"accountId": short, "serviceAccount": {"displayName": display_name}}
        made = self.cloud.call("iam.projects.serviceAccounts.create", name=f"projects/{self.project}", body=body)
        return str(made["email"])

    def policy(self) -> Json:
        body = {"options": {"requestedPolicyVersion": 3}}
        return self.cloud.call(
            "cloudresourcemanager.projects.getIamPolicy", resource=f"projects/{self.project}", body=body
        )

    def grant(self, member: str, *roles: str, condition: Json | None = None) -> None:
        policy: Json = self.policy() | {"version": 3}
        extra = {"condition": condition} if condition else {}
        policy.setdefault("bindings", []).extend({"role": f"roles/{r}", "members": [member], **extra} for r in roles)
        resource = f"projects/{self.project}"
        self.cloud.call("cloudresourcemanager.projects.setIamPolicy", resource=resource, body={"policy": policy})

    def bucket(self, name: str, objects: list[str], **body: Any) -> None:
        self.cloud.call(
            "storage.buckets.insert", project=self.project, body={"name": name, "location": self.region, **body}
        )
        for key in objects:
            self.cloud.call("storage.objects.insert", bucket=name, name=key, media_body=MediaInMemoryUpload(b"data"))

    def filestore(self, name: str, network: str, **body: Any) -> str:
        """An instance with one snapshot."""
        parent = f"projects/{self.project}/locations/{self.zones[0]}"
        # Only a shared VPC's network is given by its full name.
        network = network.removeprefix(f"projects/{self.project}/global/networks/")
        body |= {"tier": "ZONAL", "fileShares": [{"name": "vol1", "capacityGb": "1024"}]}
        body["networks"] = [{"network": network, "modes": ["MODE_IPV4"]}]
        self.file_operation("instances.create", parent=parent, instanceId=name, body=body)
        self.file_operation(
            "instances.snapshots.create", parent=f"{parent}/instances/{name}", snapshotId="daily", body={}
        )
        return f"{parent}/instances/{name}"

    def file_operation(self, method: str, /, **arguments: Any) -> None:
        name = self.cloud.call(f"file.projects.locations.{method}", **arguments)["name"]
        while not (operation := self.cloud.call("file.projects.locations.operations.get", name=name))["done"]:
            time.sleep(0.05)
        if "error" in operation:
            raise RuntimeError(f"{method} failed: {operation['error']}")
