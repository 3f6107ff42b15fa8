"""sized_tkgi NSX BOSH API UUID SIZE: the fixture's cluster, with nodes and namespaces added to SIZE times its size."""

import sys

from strict_nsx.kinds import PROFILES
from tkgi_fixture import Bosh, Nsx, foundation
from tkgi_fixture.backstage import loopback
from tkgi_fixture.bosh import instances
from tkgi_fixture.cluster import Cluster
from tkgi_fixture.manager_cluster import ManagerNetwork
from tkgi_fixture.policy_cluster import PolicyNetwork

# What has about as many resources as the fixture's whole cluster.
WORKERS, NAMESPACES = 3, 7


def create(nsx: Nsx, bosh: Bosh, api: str, cluster: Cluster, size: int) -> None:
    foundation.prepare_nsx(nsx.url)
    foundation.prepare_bosh(bosh)
    # worker/2 is the one that the fixture has scaled away.
    cluster.labels += [f"worker/{3 + number}" for number in range(WORKERS * (size - 1))]
    cluster.nodes = instances(cluster.deployment, cluster.labels)
    namespaces = [f"team-{number}" for number in range(NAMESPACES * (size - 1))]
    if api == "manager":
        manager = ManagerNetwork(nsx, cluster)
        manager.build()
        profile = nsx.find("switching-profiles", f"{cluster.name}-spoofguard")
        for name in namespaces:
            manager.namespace(name, profile)
    else:
        policy = PolicyNetwork(nsx, cluster)
        policy.build()
        for name in namespaces:
            policy.namespace(name, {kind: f"/infra/{kind}/{cluster.name}" for kind in PROFILES})
    cluster.register(nsx)
    cluster.deploy(bosh)


if __name__ == "__main__":
    nsx_url, bosh_url, api, uuid, size = sys.argv[1:]
    create(Nsx(loopback(nsx_url)), Bosh(loopback(bosh_url)), api, Cluster(uuid), int(size))
