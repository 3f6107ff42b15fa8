"""Load balancers: the installer's two for the API, and those of the cloud controller. Each gives its address."""

import json

from .spec import Spec

TCP = {"IPProtocol": "TCP"}
READYZ = {"type": "HTTPS", "httpsHealthCheck": {"port": 6443, "requestPath": "/readyz"}}


def external_api(spec: Spec, groups: list[str]) -> str:
    home, name = spec.home, f"{spec.infra_id}-apiserver"
    check, backends = home.insert("healthChecks", name, **READYZ), [{"group": group} for group in groups]
    service = home.insert("backendServices", name, protocol="TCP", healthChecks=[check], backends=backends)
    proxy, ip = home.insert("targetTcpProxies", name, service=service), home.address("globalAddresses", name)
    home.insert(
        "globalForwardingRules", name, IPAddress=ip, target=proxy, portRange="6443-6443", labels=spec.labels, **TCP
    )
    return ip


def internal_api(spec: Spec, groups: list[str]) -> str:
    home, name, subnet = spec.home, f"{spec.infra_id}-api-internal", spec.subnet("master")
    inside = {"loadBalancingScheme": "INTERNAL", "network": spec.network}
    check, backends = home.insert("regionHealthChecks", name, **READYZ), [{"group": group} for group in groups]
    service = home.insert("regionBackendServices", name, healthChecks=[check], backends=backends, **inside)
    ip = home.address("addresses", name, addressType="INTERNAL", subnetwork=subnet)
    rule = {"IPAddress": ip, "backendService": service, "subnetwork": subnet, "ports": ["6443", "22623"]}
    home.insert("forwardingRules", name, labels=spec.labels, **rule, **inside, **TCP)
    return ip


def described(service: str) -> str:
    return json.dumps({"kubernetes.io/service-name": service}, separators=(",", ":"))


def service_firewall(spec: Spec, name: str, service: str, port: int) -> str:
    tags = [f"{spec.infra_id}-master", f"{spec.infra_id}-worker"]
    return spec.host.firewall(name, spec.network, port, tags, description=described(service))


def target_pool(spec: Spec, service: str) -> list[str]:
    """A pool of the workers, and a health check that nothing else ties to the cluster."""
    name, note = spec.balancer(service), described(service)
    check = spec.home.insert("httpHealthChecks", name, port=32000, requestPath="/healthz", description=note)
    members = list(spec.workers.values())
    return [spec.home.insert("targetPools", name, instances=members, healthChecks=[check], description=note), check]


def external_service(spec: Spec, service: str) -> str:
    home, name, note = spec.home, spec.balancer(service), described(service)
    pool, ip = target_pool(spec, service)[0], home.address("addresses", name, description=note)
    home.insert("forwardingRules", name, IPAddress=ip, target=pool, portRange="80-443", description=note, **TCP)
    service_firewall(spec, f"k8s-fw-{name}", service, 443)
    service_firewall(spec, f"k8s-{name}-http-hc", service, 32000)
    return ip


def internal_service(spec: Spec, service: str) -> None:
    home, name = spec.home, spec.balancer(service)
    backends = [{"group": home.group(f"k8s-ig--{spec.uid}", zone, [vm])} for zone, vm in spec.workers.items()]
    check = home.insert("healthChecks", f"k8s-{spec.uid}-node", type="HTTP", httpHealthCheck={"port": 10256})
    common = {"loadBalancingScheme": "INTERNAL", "description": described(service)}
    backend = home.insert("regionBackendServices", name, healthChecks=[check], backends=backends, **common)
    where = {"network": spec.network, "subnetwork": spec.subnet("worker")}
    home.insert("forwardingRules", name, backendService=backend, ports=["5432"], **where, **common, **TCP)
    service_firewall(spec, f"k8s-fw-{name}", service, 5432)
    service_firewall(spec, f"k8s-{spec.uid}-node-hc", service, 10256)
