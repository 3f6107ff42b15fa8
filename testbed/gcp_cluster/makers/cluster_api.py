"""kubernetes-sigs/cluster-api-provider-gcp at 5e0bb3b2: cloud/scope/{cluster,firewall,machine}.go.

It labels only machines and their disks. A network, subnet or router has the label's key as its description.
"""

from ..balancers import READYZ
from ..client import Json
from ..spec import BASE, Spec
from . import running


def labels(spec: Spec) -> Json:
    return {f"capg-cluster-{spec.infra_id}": "owned"}


def network(spec: Spec, subnets: dict[str, str]) -> None:
    """Without subnets it is in auto mode, which is the default."""
    home, name, mark = spec.home, f"{spec.infra_id}-network", f"capg-cluster-{spec.infra_id}"
    link = home.insert("networks", name, autoCreateSubnetworks=not subnets, description=mark)
    for subnet, cidr in subnets.items():
        home.insert("subnetworks", subnet, network=link, ipCidrRange=cidr, description=mark)
    nat = {
        "name": f"{name}-nat",
        "natIpAllocateOption": "AUTO_ONLY",
        "sourceSubnetworkIpRangesToNat": "ALL_SUBNETWORKS_ALL_IP_RANGES",
    }
    home.insert("routers", f"{name}-router", network=link, nats=[nat], description=mark)


def firewalls(spec: Spec) -> None:
    name = spec.infra_id
    spec.host.firewall(f"allow-{name}-healthchecks", spec.network, 6443, [f"{name}-control-plane"])
    spec.host.firewall(f"allow-{name}-cluster", spec.network, 0, [f"{name}-control-plane", f"{name}-node"])


def external_api(spec: Spec, groups: list[str], rule_labels: Json) -> str:
    home, name = spec.home, f"{spec.infra_id}-apiserver"
    check, backends = home.insert("healthChecks", name, **READYZ), [{"group": group} for group in groups]
    service = home.insert("backendServices", name, protocol="TCP", healthChecks=[check], backends=backends)
    proxy, ip = home.insert("targetTcpProxies", name, service=service), home.address("globalAddresses", name)
    home.insert("globalForwardingRules", name, IPAddress=ip, target=proxy, labels=rule_labels)
    return ip


def create(spec: Spec) -> None:
    home, name, (zone, *other_zones) = spec.home, spec.infra_id, spec.home.zones
    subnet = spec.subnet("master")
    if not spec.network_project:
        network(spec, {})
        subnet = f"{BASE}projects/{spec.project}/regions/{spec.region}/subnetworks/{name}-network"
    firewalls(spec)
    machines = [
        running.machine(
            spec,
            f"{name}-{pool}-{running.random_word(spec, role)}",
            zone,
            subnet,
            labels(spec),
            [f"{name}-{role}", name],
        )
        for pool, role in (("control-plane", "control-plane"), ("md-0", "node"))
    ]
    # Every zone gets a group, though only one has a machine.
    groups = [home.group(f"{name}-apiserver-{zone}", zone, machines[:1])]
    groups += [home.insert("instanceGroups", f"{name}-apiserver-{other}", other) for other in other_zones]
    external_api(spec, groups, {})
    running.service(spec, spec.network, machines[1:], [f"{name}-node"], spec.digest("uid")[:16])
    running.volume(spec, labels(spec))
