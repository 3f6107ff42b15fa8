"""sized_vsphere URL DIR SIZE: the fixture's cluster, with workers and volumes added to SIZE times its size."""

import json
import sys
from pathlib import Path

from vsphere_fixture import Cluster, VCenter
from vsphere_fixture.client import loopback
from vsphere_fixture.cluster import POOL, metadata

ID = "demo-x7k2p"
# With a volume each, they are as many resources as the fixture's whole cluster.
WORKERS = 7


def create(vc: VCenter, directory: Path, size: int) -> None:
    (directory / "metadata.json").write_text(json.dumps(metadata(ID, [vc], old=False)))
    Cluster(vc, ID).create()
    workers = [vc.vm(f"{ID}-worker-1-{number}", ID, disks=2, pool=POOL) for number in range(WORKERS * (size - 1))]
    vc.tag(f"openshift-{ID}", ID, workers)
    for worker in workers:
        vc.volume(f"pvc-{worker}", [ID], policy=f"openshift-storage-policy-{ID}", vm=worker)


if __name__ == "__main__":
    url, directory, size = sys.argv[1:]
    create(VCenter(loopback(url)), Path(directory), int(size))
