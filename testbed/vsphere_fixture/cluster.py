"""An OpenShift cluster's part of one vCenter.

Sources:
- openshift/installer, `pkg/infrastructure/vsphere/clusterapi/`: `tags.go` for the category and tag; `clusterapi.go` for
  the folder, which is tagged only if the installer made it, and for the one name of a group and its rule; `groups.go`.
- openshift/machine-api-operator, `pkg/controller/vsphere/reconciler.go`: the names of a VM's own disks.
- openshift/vmware-vsphere-csi-driver-operator, `pkg/operator/storageclasscontroller/vmware.go`: the policy, and the tag
  on the datastore.
"""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass

from strict_vsphere.account import DATASTORE, PASSWORD, USER

from .builders import VCenter
from .client import Json

TAGGABLE = [f"urn:vim25:{kind}" for kind in ("VirtualMachine", "ResourcePool", "Folder", "Datastore", "StoragePod")]
POOL, USER_FOLDER = "openshift-pool", "user-folder"
MASTERS = 3


@dataclass
class Cluster:
    vc: VCenter
    infra_id: str
    user_folder: bool = False
    # This vCenter's place among the cluster's, and how many there are.
    index: int = 0
    vcenters: int = 1

    def create(self) -> None:
        vc, infra_id, number = self.vc, self.infra_id, self.index + 1
        hosts = vc.host_group(f"hosts-zone-{number}")
        if not vc.look(POOL):
            vc.pool(POOL)
        if self.user_folder and not vc.look(USER_FOLDER):
            vc.folder(USER_FOLDER)

        folder = USER_FOLDER if self.user_folder else vc.folder(infra_id)
        template = vc.vm(f"{infra_id}-rhcos-region-{number}-zone-{number}", folder, template=True)
        masters = [f"{infra_id}-master-{it}" for it in range(self.index, MASTERS, self.vcenters)]
        workers = [f"{infra_id}-worker-{self.index}-{suffix}" for suffix in ("a1b2c", "d3e4f")]
        nodes = [vc.vm(name, folder, disks=2, pool=POOL) for name in masters + workers]
        tagged = [template, *nodes, DATASTORE, POOL, *([] if self.user_folder else [folder])]
        vc.tag(f"openshift-{infra_id}", infra_id, tagged, types=TAGGABLE)

        group = vc.vm_group(f"{infra_id}-fd-{number}", nodes)
        vc.rule(group, group, hosts)

        policy = vc.policy(f"openshift-storage-policy-{infra_id}")
        vc.volume(f"pvc-{infra_id}-attached", [infra_id], policy=policy, vm=workers[0])
        vc.volume(f"pvc-{infra_id}-detached", [infra_id], policy=policy)


def metadata(infra_id: str, vcenters: Sequence[VCenter], old: bool) -> Json:
    logins = [{"vCenter": vc.address, "username": USER, "password": PASSWORD} for vc in vcenters]
    platform: Json = {"terraform_platform": "vsphere"}
    platform |= logins[0] if old else {"VCenters": logins}
    return {
        "clusterName": infra_id.rsplit("-", 1)[0],
        "clusterID": str(uuid.uuid5(uuid.NAMESPACE_DNS, infra_id)),
        "infraID": infra_id,
        "vsphere": platform,
    }
