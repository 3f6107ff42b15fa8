"""kubernetes/kops at 268927e2: pkg/model/gcemodel, pkg/truncate, and tests/integration/update_cluster/minimal_gce_ilb.

The cluster's name is the spec's domain. kops labels templates, disks and forwarding rules.
"""

import base64

from ..spec import BASE, Spec
from . import running

FIREWALLS = {
    "https-api": "control-plane",
    "https-api-ipv6": "control-plane",
    "lb-health-checks": "control-plane",
    "node-to-master": "control-plane",
    "node-to-node": "node",
    "nodeport-external-to-node-ipv6": "node",
    "ssh-external-to-node": "node",
}


def suffixed(prefix: str, cluster: str, longest: int = 63) -> str:
    if len(name := f"{prefix}-{cluster}") <= longest:
        return name
    digest = 0x811C9DC5
    for byte in cluster.encode():
        digest = (digest ^ byte) * 0x01000193 % 2**32
    return f"{name[: longest - 7]}-{base64.b32hexencode(digest.to_bytes(4)).decode().lower()[:6]}"


def pool(spec: Spec, cluster: str, role: str, network: str, subnet: str) -> str:
    """An instance group with one machine, which is given."""
    home, zone, labels = spec.home, spec.home.zones[0], {"k8s-io-cluster-name": cluster}
    email = home.account(suffixed(role, cluster, 30), role)
    home.grant(f"serviceAccount:{email}", "container.serviceAgent")
    properties = {
        "labels": labels,
        "tags": {"items": [f"{cluster}-k8s-io-role-{role}"]},
        "serviceAccounts": [{"email": email}],
        "disks": [{"boot": True, "autoDelete": True}],
        "networkInterfaces": [{"network": network, "subnetwork": subnet}],
    }
    template, name = (
        home.insert("instanceTemplates", suffixed(role, cluster), properties=properties),
        suffixed(f"b-{role}", cluster),
    )
    home.insert("instanceGroupManagers", name, zone, instanceTemplate=template, baseInstanceName=role, targetSize=1)
    where = {"project": spec.project, "zone": zone, "instanceGroupManager": name}
    return str(
        spec.cloud.call("compute.instanceGroupManagers.listManagedInstances", **where)["managedInstances"][0][
            "instance"
        ]
    )


def create(spec: Spec) -> None:
    home, zone, cluster = spec.home, spec.home.zones[0], spec.domain.rstrip(".").replace(".", "-")
    labels = {"k8s-io-cluster-name": cluster}
    network = spec.network if spec.network_project else home.network(cluster, {})
    subnet = home.insert("subnetworks", suffixed(spec.region, cluster), network=network, ipCidrRange="10.1.16.0/20")
    home.insert("routers", suffixed("nat", cluster), network=network)
    for name, role in FIREWALLS.items():
        home.firewall(suffixed(name, cluster), network, 443, [f"{cluster}-k8s-io-role-{role}"])
    master, node = (pool(spec, cluster, role, network, subnet) for role in ("control-plane", "node"))
    for etcd in ("main", "events"):
        home.insert("disks", suffixed(f"b-etcd-{etcd}", cluster), zone, labels=labels)

    name = suffixed("api", cluster)
    target = home.insert("targetPools", name, instances=[master], healthChecks=[home.insert("httpHealthChecks", name)])
    outer = home.address("addresses", name)
    home.insert("forwardingRules", name, IPAddress=outer, target=target, labels=labels)
    group = f"{BASE}projects/{spec.project}/zones/{zone}/instanceGroups/{suffixed('b-control-plane', cluster)}"
    service = home.insert(
        "regionBackendServices",
        name,
        healthChecks=[home.insert("regionHealthChecks", name)],
        backends=[{"group": group}],
    )
    name = suffixed(f"api-{spec.region}", cluster)
    inner = home.address("addresses", name, addressType="INTERNAL", subnetwork=subnet)
    home.insert(
        "forwardingRules",
        name,
        IPAddress=inner,
        backendService=service,
        subnetwork=subnet,
        network=network,
        labels=labels,
    )

    machine = spec.cloud.call(
        "compute.instances.get", project=spec.project, zone=zone, instance=master.rpartition("/")[2]
    )
    addresses = {
        "api": outer,
        "api.internal": machine["networkInterfaces"][0]["networkIP"],
        "kops-controller.internal": "203.0.113.123",
    }
    home.records(spec.public_zone, {f"{prefix}.{spec.domain}": ip for prefix, ip in addresses.items()})
    route = f"{cluster[:26]}-{spec.uuid('node')}"
    home.insert("routes", route, network=network, destRange="100.96.1.0/24", nextHopInstance=node, priority=1000)
    running.service(spec, network, [node], [f"{cluster}-k8s-io-role-node"], spec.digest("uid")[:16])
    running.volume(spec, labels)
