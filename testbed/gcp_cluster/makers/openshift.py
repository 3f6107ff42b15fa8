"""openshift/installer.

Today's: pkg/infrastructure/gcp/clusterapi/clusterapi.go at 8a8d9cf0, which drives Cluster API.
Terraform's: data/data/gcp/network/network.tf at 06525c4a, cluster/network/lb-private.tf at 326cae78,
cluster/network/lb-public.tf at 05e59bb8 and bootstrap/main.tf at 0113033c.
"""

from .. import balancers
from ..balancers import READYZ
from ..client import Json
from ..cluster import FIREWALLS
from ..spec import Spec
from . import cluster_api, running

OPERATORS = ("openshift-machine-api-gcp", "cloud-credential-operator-gcp-ro-creds", "cert-manager-operator")


def subnets(spec: Spec) -> dict[str, str]:
    return {f"{spec.infra_id}-master-subnet": "10.0.0.0/17", f"{spec.infra_id}-worker-subnet": "10.0.128.0/17"}


def firewalls(spec: Spec, master_tag: str) -> None:
    for name, (port, roles) in FIREWALLS.items():
        tags = [f"{spec.infra_id}-{role.replace('master', master_tag)}" for role in roles]
        spec.host.firewall(f"{spec.infra_id}-{name}", spec.network, port, tags)


def node_accounts(spec: Spec) -> None:
    for role in ("master", "worker"):
        member = "serviceAccount:" + spec.home.account(f"{spec.infra_id}-{role[0]}", f"{spec.infra_id}-{role}-node")
        spec.home.grant(member, "storage.admin")


def masters(spec: Spec, labels: Json, tag: str, group_suffix: str) -> tuple[list[str], list[str]]:
    infra, machines, groups = spec.infra_id, [], []
    for index, zone in enumerate(spec.home.zones[:2]):
        machine = running.machine(
            spec, f"{infra}-master-{index}", zone, spec.subnet("master"), labels, [f"{infra}-{tag}"]
        )
        machines.append(machine)
        groups.append(spec.home.group(f"{infra}-master-{zone}{group_suffix}", zone, [machine]))
    return machines, groups


def add_running(spec: Spec, machines: list[str], tag: str, labels: Json) -> str:
    """A worker, one that has been replaced, the operators' accounts and the registry. Gives the router's address."""
    home, infra, zone = spec.home, spec.infra_id, spec.home.zones[0]
    name = f"{infra}-worker-b-{running.random_word(spec, 'worker')}"
    worker = running.machine(spec, name, zone, spec.subnet("worker"), labels, [f"{infra}-worker"])
    replaced = worker.replace(name, f"{infra}-infra-b-{running.random_word(spec, 'infra')}")
    for request in OPERATORS:
        short = f"{infra[:12]}-{request[:11]}-{running.random_word(spec, request)}"
        home.grant("serviceAccount:" + home.account(short, f"{infra}-{request}"[:-6]), "compute.viewer")
    home.bucket(f"{infra}-image-registry-{spec.region}-".ljust(62, "q")[:62], ["docker/blob"], labels=labels)
    running.volume(spec, spec.labels)
    tags = [f"{infra}-{tag}", f"{infra}-worker"]
    return running.service(spec, spec.network, [*machines, worker, replaced], tags, spec.uid)


def dns(spec: Spec, zone: str, addresses: tuple[str, str, str | None]) -> None:
    (outer, inner, router), domain = addresses, spec.domain
    apps = {f"*.apps.{domain}": router} if router else {}
    spec.home.records(zone, {f"api.{domain}": inner, f"api-int.{domain}": inner, **apps})
    spec.home.records(spec.public_zone, {f"api.{domain}": outer, **apps})


def private_zone(spec: Spec, labels: Json) -> str:
    spec.home.dns_zone(name := f"{spec.infra_id}-private-zone", spec.domain, spec.network, labels=labels)
    return name


def infrastructure(spec: Spec) -> tuple[list[str], str, str]:
    """What today's installer has made once the control plane boots: its machines, and the API's two addresses."""
    if not spec.network_project:
        cluster_api.network(spec, subnets(spec))
    firewalls(spec, "control-plane")
    machines, groups = masters(spec, spec.labels | cluster_api.labels(spec), "control-plane", "")
    return machines, cluster_api.external_api(spec, groups, spec.labels), balancers.internal_api(spec, groups)


def current(spec: Spec) -> None:
    node_accounts(spec)
    machines, outer, inner = infrastructure(spec)
    dns(
        spec, private_zone(spec, spec.labels), (outer, inner, add_running(spec, machines, "control-plane", spec.labels))
    )


def with_own_zone(spec: Spec) -> None:
    """For a shared VPC: the user brings the nodes' accounts and the zone `team-zone`, which has no label."""
    machines, outer, inner = infrastructure(spec)
    dns(spec, "team-zone", (outer, inner, add_running(spec, machines, "control-plane", spec.labels)))


def failed(spec: Spec) -> None:
    """The bootstrap never ended, so its parts are there, and Cluster API's two rules."""
    infra = spec.infra_id
    node_accounts(spec)
    _, outer, inner = infrastructure(spec)
    cluster_api.firewalls(spec)
    labels = spec.labels | cluster_api.labels(spec)
    running.machine(
        spec, f"{infra}-bootstrap", spec.home.zones[0], spec.subnet("master"), labels, [f"{infra}-control-plane"]
    )
    spec.host.firewall(f"{infra}-bootstrap-in-ssh", spec.network, 22, [f"{infra}-control-plane"])
    spec.home.bucket(f"{infra}-bootstrap-ignition", ["bootstrap.ign"], labels=spec.labels)
    dns(spec, private_zone(spec, spec.labels), (outer, inner, None))


def terraform(spec: Spec) -> None:
    """Both of the API's balancers are regional, and only machines and disks have labels."""
    home, infra = spec.home, spec.infra_id
    if not spec.network_project:
        home.network(f"{infra}-network", subnets(spec))
        home.insert("routers", f"{infra}-router", network=spec.network)
    firewalls(spec, "master")
    node_accounts(spec)
    machines, groups = masters(spec, spec.labels, "master", "-ig")

    inside = {"loadBalancingScheme": "INTERNAL", "network": spec.network}
    name, backends = f"{infra}-api-internal", [{"group": group} for group in groups]
    service = home.insert(
        "regionBackendServices",
        name,
        healthChecks=[home.insert("healthChecks", name, **READYZ)],
        backends=backends,
        **inside,
    )
    inner = home.address("addresses", f"{infra}-cluster-ip", addressType="INTERNAL", subnetwork=spec.subnet("master"))
    home.insert(
        "forwardingRules", name, IPAddress=inner, backendService=service, subnetwork=spec.subnet("master"), **inside
    )

    name = f"{infra}-api"
    pool = home.insert(
        "targetPools", name, instances=machines, healthChecks=[home.insert("httpHealthChecks", name, port=6080)]
    )
    outer = home.address("addresses", f"{infra}-cluster-public-ip")
    home.insert("forwardingRules", name, IPAddress=outer, target=pool, portRange="6443-6443")
    home.address("addresses", f"{infra}-bootstrap-public-ip")
    dns(spec, private_zone(spec, {}), (outer, inner, add_running(spec, machines, "master", {})))
