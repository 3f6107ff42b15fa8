"""What a cluster is, whichever API builds its network.

The objects are those of `vsphere-nsxt-cluster-objects.html.md.erb` in pivotal-cf/docs-pks. A node's `bosh/id` is as in
`nsxt_provider.rb` of cloudfoundry/bosh-vsphere-cpi-release.
"""

import hashlib
import uuid
from dataclasses import dataclass

from strict_nsx.call import Json

from .bosh import Bosh, instances
from .builders import Nsx, Tags, tags

NAMESPACES = ("default", "kube-system", "pks-system")
# With the SNAT rules, these put a cluster's NAT rules on more than one page.
UNTRANSLATED = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")


@dataclass
class Cluster:
    uuid: str
    windows: bool = False
    deployed: bool = True
    shared_tier1: bool = False
    tag_shared: bool = False

    def __post_init__(self) -> None:
        self.name, self.deployment = f"pks-{self.uuid}", f"service-instance_{self.uuid}"
        self.labels = ["master/0", "worker/0", "worker/1", *(["windows-worker/0"] if self.windows else [])]
        self.nodes = instances(self.deployment, self.labels) if self.deployed else []

    def pks(self, more: dict[str, str] | None = None) -> Tags:
        return tags({"pks/cluster": self.uuid} | (more or {}))

    def ncp(self, more: dict[str, str] | None = None) -> Tags:
        return tags({"ncp/version": "1.2.0", "ncp/cluster": self.name} | (more or {}))

    def deploy(self, bosh: Bosh) -> None:
        errands = {"apply-addons": "master", "drain-cluster": "worker"}
        errands |= {"drain-cluster-windows": "windows-worker"} if self.windows else {}
        bosh.deploy(self.deployment, self.labels, errands, deleted=not self.deployed)
        # The disk of a worker that was scaled away.
        bosh.deploy(self.deployment, ["worker/2"], deleted=True)
        bosh.config("cloud", self.deployment)
        bosh.config("runtime", self.deployment)

    def plug_nodes(self, nsx: Nsx, switch: Json) -> None:
        system = Nsx(nsx.url, user="system")
        for node in self.nodes:
            marks = tags({"bosh/id": hashlib.sha1(node["id"].encode()).hexdigest()})
            if node["job"] == "master":
                system.port(switch, f"{node['cid']}.vmx", marks + tags({"pks/k8smastervm": self.uuid}), node["cid"])
            else:
                marks += tags({"ncp/cluster": self.name, "ncp/node_name": node["id"]})
                system.port(switch, f"{node['cid']}.vmx", marks, node["cid"], "PARENT")

    def mark_shared(self, nsx: Nsx, shared: list[Json]) -> None:
        for item in shared if self.tag_shared else []:
            nsx.update(item, tags=item["tags"] + tags({"ncp/cluster": self.name}))

    def register(self, nsx: Nsx) -> None:
        """NCP reports this through its inventory, and vcf-nsx can only read it."""
        own = str(uuid.uuid5(uuid.NAMESPACE_X500, self.name))
        body = {"display_name": self.name, "external_id": own, "cluster_type": "Kubernetes"}
        nsx.request("PUT", f"/api/v1/fabric/container-clusters/{own}", body)
