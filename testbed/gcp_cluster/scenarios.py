"""Set-ups that have tripped teardown tools. Each says what it made and, of that, what a teardown should remove."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from . import balancers, cluster
from .client import Json
from .spec import BASE, PEER_PROJECT, Spec


@dataclass
class Outcome:
    """Resources are named by their keys in the inventory."""

    goes: list[str] = field(default_factory=list)
    stays: list[str] = field(default_factory=list)
    blockers: list[str] = field(default_factory=list)
    clusters: list[Json] = field(default_factory=list)
    faults: list[Json] = field(default_factory=list)

    def __post_init__(self) -> None:
        for names in (self.goes, self.stays, self.blockers):
            names[:] = [name.removeprefix(BASE) for name in names]


Scenario = Callable[[Spec], Outcome]
SCENARIOS: dict[str, Scenario] = {}


def scenario(build: Scenario) -> Scenario:
    SCENARIOS[build.__name__.replace("_", "-")] = build
    return build


def others(*specs: Spec) -> Outcome:
    for spec in specs:
        cluster.create(spec)
    return Outcome(clusters=[spec.metadata() for spec in specs])


def sibling(spec: Spec) -> Spec:
    """Differs in the infra id's last character only."""
    infra_id = spec.infra_id[:-1] + ("y" if spec.infra_id.endswith("z") else "z")
    return replace(spec, infra_id=infra_id, name=f"{spec.name}-two")


@scenario
def hand_made_firewall(spec: Spec) -> Outcome:
    """A person's disabled rule sits on the network."""
    return Outcome(blockers=[spec.host.firewall("allow-debug", spec.network, 8080, [], disabled=True)])


@scenario
def k8s_firewalls(spec: Spec) -> Outcome:
    """Rules whose balancer is gone, tied to the cluster by target tags alone; and a stranger's, elsewhere."""
    name, office = spec.balancer("gone/service"), f"projects/{spec.project}/global/networks/office"
    ours = [balancers.service_firewall(spec, n, "gone/service", 80) for n in (f"k8s-fw-{name}", f"k8s-{name}-http-hc")]
    theirs = spec.home.firewall(f"k8s-fw-{spec.balancer('stranger')}", office, 80, ["gke-shop-node"])
    return Outcome(goes=ours, stays=[theirs])


@scenario
def reference_chain(spec: Spec) -> Outcome:
    """Rule, address, backend service and group, with names that give no hint of who uses what."""
    home, infra, zone, subnet = spec.home, spec.infra_id, spec.home.zones[0], spec.subnet("worker")
    machine = home.machine(f"{infra}-infra-0", zone, subnet, labels=spec.labels)
    group, check = home.group(f"{infra}-alpha", zone, [machine]), home.insert("regionHealthChecks", f"{infra}-beta")
    inside = {"loadBalancingScheme": "INTERNAL", "network": spec.network}
    service = home.insert(
        "regionBackendServices", f"{infra}-gamma", backends=[{"group": group}], healthChecks=[check], **inside
    )
    address = home.insert("addresses", f"{infra}-delta", addressType="INTERNAL", subnetwork=subnet, labels=spec.labels)
    rule = home.insert(
        "forwardingRules", f"{infra}-omega", IPAddress=address, backendService=service, subnetwork=subnet, **inside
    )
    return Outcome(goes=[rule, address, service, check, group, machine])


def peered(spec: Spec, strategy: str, both_halves: bool) -> Outcome:
    peer, name = spec.site(PEER_PROJECT), f"peer-of-{spec.infra_id}"
    network = peer.network(name, {name: "172.16.0.0/24"})
    peer.peer(network, "to-cluster", spec.network, strategy)
    if both_halves:
        spec.host.peer(spec.network, "to-peer", network, strategy)
    return Outcome(stays=[network], blockers=[network])


@scenario
def peering(spec: Spec) -> Outcome:
    """An ordinary peering, `to-peer`: removing the cluster's half frees the network."""
    return peered(spec, "INDEPENDENT", both_halves=True)


@scenario
def peering_consensus(spec: Spec) -> Outcome:
    """A peering that neither side can remove alone."""
    return peered(spec, "CONSENSUS", both_halves=True)


@scenario
def peering_other_side(spec: Spec) -> Outcome:
    """Only another project's half is left, so the blocker first shows in the operation's error."""
    return peered(spec, "CONSENSUS", both_halves=False)


@scenario
def network_blockers(spec: Spec) -> Outcome:
    """A stranger's route, router, endpoint group, two kinds of VPN gateway and instance are on the network."""
    host, zone, on = spec.host, spec.host.zones[0], {"network": spec.network}
    made = [host.insert(api, f"corp-{api.lower()}", **on) for api in ("routers", "vpnGateways", "targetVpnGateways")]
    made.append(host.insert("routes", "to-corp", destRange="172.20.0.0/16", nextHopIp="10.0.0.9", priority=900, **on))
    made.append(host.insert("networkEndpointGroups", "corp-endpoints", zone, subnetwork=spec.subnet("worker"), **on))
    return Outcome(blockers=[*made, host.machine("debug-box", zone, spec.subnet("worker"))])


@scenario
def namesake(spec: Spec) -> Outcome:
    """A whole cluster with the same name and domain. The public records belong to whichever was made first."""
    return others(replace(sibling(spec), name=spec.name))


@scenario
def neighbours(spec: Spec) -> Outcome:
    """Two whole clusters: one named `ID-eu`, and one whose id differs in its last character only."""
    return others(replace(spec, name=f"{spec.infra_id}-eu", infra_id=f"{spec.infra_id}-eu-q9w8z"), sibling(spec))


@scenario
def shortened_account(spec: Spec) -> Outcome:
    """Two accounts with the same shortened prefix; only display names tell whose they are."""
    owners = (spec, sibling(spec))
    ours, theirs = (cluster.operator_account(owner, "openshift-machine-api-gcp") for owner in owners)
    prefix = f"projects/{spec.project}/serviceAccounts/"
    return Outcome(goes=[prefix + ours], stays=[prefix + theirs])


@scenario
def pool_health_check(spec: Spec) -> Outcome:
    """A health check that is traceable only through a target pool."""
    return Outcome(goes=balancers.target_pool(spec, "half/made"))


@scenario
def iam_race(spec: Spec) -> Outcome:
    """A second cluster to tear down at the same time; a rival also edits the policy before the next two writes."""
    return replace(others(sibling(spec)), faults=[{"race": "user:rival@example.com", "times": 2}])


@scenario
def quota(_: Spec) -> Outcome:
    """The next three aggregated lists answer a quota 403."""
    return Outcome(faults=[{"action": "compute:*.aggregatedList", "quota": True, "times": 3}])


@scenario
def unreachable_zone(spec: Spec) -> Outcome:
    """The region's second zone is down until the faults are replaced."""
    return Outcome(faults=[{"unreachable": spec.home.zones[1]}])


@scenario
def protected(spec: Spec) -> Outcome:
    """An owned instance with a local SSD, and an owned Filestore instance, both protected against deletion."""
    home, disks = spec.home, [{"boot": True, "autoDelete": True}, {"type": "SCRATCH", "autoDelete": True}]
    body = {"labels": spec.labels, "deletionProtection": True, "disks": disks}
    machine = home.machine(f"{spec.infra_id}-protected", home.zones[0], spec.subnet("worker"), **body)
    network = spec.network.removeprefix(BASE)
    share = home.filestore(f"pvc-{spec.uuid('protected')}", network, labels=spec.labels, deletionProtectionEnabled=True)
    return Outcome(blockers=[machine, share])


@scenario
def shared_zone(spec: Spec) -> Outcome:
    """A private zone labelled `shared`: only that label should go."""
    site, labels = spec.site(spec.dns_project), {**dict.fromkeys(spec.labels, "shared"), "team": "network"}
    site.dns_zone("team-zone", f"team.{spec.base_domain}.", spec.network, labels=labels)
    site.records("team-zone", {f"wiki.team.{spec.base_domain}.": "10.0.0.99"})
    return Outcome(stays=[f"projects/{site.project}/managedZones/team-zone"])
