"""A cluster's identity, and the names that follow from it."""

import hashlib
import uuid
from dataclasses import dataclass

from .client import Cloud, Json
from .site import Site

BASE = "https://www.googleapis.com/compute/v1/"
PEER_PROJECT = "acme-peer"


@dataclass(frozen=True)
class Spec:
    cloud: Cloud
    infra_id: str
    name: str
    base_domain: str
    region: str
    project: str
    network_project: str | None
    dns_project: str | None

    def site(self, project: str | None) -> Site:
        return Site(self.cloud, project or self.project, self.region)

    @property
    def home(self) -> Site:
        return self.site(self.project)

    @property
    def host(self) -> Site:
        """Where the network and its firewalls are."""
        return self.site(self.network_project)

    @property
    def stem(self) -> str:
        """What the names of the network and its subnets start with."""
        return "shared" if self.network_project else self.infra_id

    @property
    def network(self) -> str:
        return f"{BASE}projects/{self.host.project}/global/networks/{self.stem}-network"

    def subnet(self, role: str) -> str:
        return f"{BASE}projects/{self.host.project}/regions/{self.region}/subnetworks/{self.stem}-{role}-subnet"

    def worker(self, zone: str) -> str:
        return f"{self.infra_id}-worker-{zone[-1]}-{self.digest(zone)[:5]}"

    @property
    def workers(self) -> dict[str, str]:
        """Each zone's worker."""
        return {z: f"{BASE}projects/{self.project}/zones/{z}/instances/{self.worker(z)}" for z in self.home.zones[:2]}

    @property
    def domain(self) -> str:
        return f"{self.name}.{self.base_domain}."

    @property
    def public_zone(self) -> str:
        return self.base_domain.replace(".", "-")

    @property
    def labels(self) -> dict[str, str]:
        return {f"kubernetes-io-cluster-{self.infra_id}": "owned"}

    @property
    def uid(self) -> str:
        """The cloud controller's id for the cluster."""
        return hashlib.md5(self.infra_id.encode(), usedforsecurity=False).hexdigest()[:16]

    def digest(self, purpose: str) -> str:
        """Stands in for randomness, so that every run makes the same names."""
        return hashlib.sha256(f"{self.infra_id}/{purpose}".encode()).hexdigest()[:32]

    def uuid(self, purpose: str) -> str:
        return str(uuid.UUID(self.digest(purpose), version=4))

    def balancer(self, service: str) -> str:
        return f"a{self.digest(service)[:31]}"

    def short_account(self, purpose: str) -> str:
        """As the credential operator cuts it, but always losing part of the infra id."""
        return f"{self.infra_id[:-3][:12]}-{purpose[:11]}-{self.digest(purpose)[:5]}"

    def metadata(self) -> Json:
        gcp = {"region": self.region, "projectID": self.project, "privateZoneDomain": self.domain}
        optional = {"networkProjectID": self.network_project, "privateZoneProjectID": self.dns_project}
        gcp |= {key: value for key, value in optional.items() if value}
        identity = {"clusterName": self.name, "clusterID": self.uuid("cluster"), "infraID": self.infra_id}
        return {**identity, "gcp": gcp, "featureSet": "", "customFeatureSet": None}
