"""What a running cluster adds, by kubernetes/cloud-provider-gcp and the PD CSI driver."""

from ..balancers import described
from ..client import Json
from ..spec import Spec

ALPHABET = "bcdfghjklmnpqrstvwxz2456789"


def random_word(spec: Spec, purpose: str) -> str:
    """Five characters of those that Kubernetes puts in a generated name."""
    return "".join(ALPHABET[byte % len(ALPHABET)] for byte in bytes.fromhex(spec.digest(purpose))[:5])


def service(spec: Spec, network: str, machines: list[str], tags: list[str], uid: str) -> str:
    """A Service of type LoadBalancer, with the check that all such share. Gives its address."""
    home, name, note = spec.home, spec.balancer("ingress/router"), described("ingress/router")
    check = home.insert("httpHealthChecks", f"k8s-{uid}-node", port=10256, requestPath="/healthz")
    pool = home.insert("targetPools", name, instances=machines, healthChecks=[check], description=note)
    ip = home.address("addresses", name, description=note)
    home.insert("forwardingRules", name, IPAddress=ip, target=pool, portRange="80-443", description=note)
    spec.host.firewall(f"k8s-fw-{name}", network, 443, tags, description=note)
    spec.host.firewall(f"k8s-{uid}-node-http-hc", network, 10256, tags)
    return ip


def volume(spec: Spec, labels: Json) -> None:
    spec.home.insert("disks", f"pvc-{spec.uuid('claim')}", spec.home.zones[0], labels=labels)


def machine(spec: Spec, name: str, zone: str, subnet: str, labels: Json, tags: list[str]) -> str:
    disks = [{"boot": True, "autoDelete": True, "initializeParams": {"labels": labels}}]
    return spec.home.machine(name, zone, subnet, labels=labels, tags={"items": tags}, disks=disks)
