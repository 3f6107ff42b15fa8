"""What the installer, and then the running cluster, make."""

import re

from . import balancers
from .client import Json
from .project import OFFICE_HOURS
from .spec import BASE, Spec

FIREWALLS = {
    "api": (6443, ["master"]),
    "health-checks": (6080, ["master"]),
    "etcd": (2379, ["master"]),
    "control-plane": (10257, ["master"]),
    "internal-network": (22, ["master", "worker"]),
    "internal-cluster": (10250, ["master", "worker"]),
}


def create(spec: Spec) -> None:
    network(spec)
    emails = accounts(spec)
    image = spec.home.insert("images", f"{spec.infra_id}-rhcos-image", labels=spec.labels)
    groups = masters(spec, image, emails["master"])
    workers(spec, image, emails["worker"])
    managed_group(spec, image, emails["worker"])
    external, internal = balancers.external_api(spec, groups), balancers.internal_api(spec, groups)
    router = balancers.external_service(spec, "openshift-ingress/router-default")
    balancers.internal_service(spec, "shop/database")
    dns(spec, external, internal, router)
    storage(spec)


def network(spec: Spec) -> None:
    home, infra = spec.home, spec.infra_id
    if not spec.network_project:
        home.network(
            f"{infra}-network", {f"{infra}-master-subnet": "10.0.0.0/17", f"{infra}-worker-subnet": "10.0.128.0/17"}
        )
        subnets = [{"name": spec.subnet(r), "sourceIpRangesToNat": ["ALL_IP_RANGES"]} for r in ("master", "worker")]
        nat: Json = {
            "name": f"{infra}-nat",
            "natIps": [home.insert("addresses", f"{infra}-nat-ip")],
            "subnetworks": subnets,
        }
        nat |= {"natIpAllocateOption": "MANUAL_ONLY", "sourceSubnetworkIpRangesToNat": "LIST_OF_SUBNETWORKS"}
        home.insert("routers", f"{infra}-router", network=spec.network, nats=[nat])
        route = {"destRange": "10.128.0.0/23", "nextHopIp": "10.0.128.2", "priority": 1000}
        home.insert("routes", f"{infra}-{spec.digest('route')[:12]}", network=spec.network, **route)
    for name, (port, roles) in FIREWALLS.items():
        spec.host.firewall(f"{infra}-{name}", spec.network, port, [f"{infra}-{role}" for role in roles])


def accounts(spec: Spec) -> dict[str, str]:
    home, emails = spec.home, {}
    for role in ("master", "worker"):
        short = f"{spec.infra_id}-{role[0]}"
        emails[role] = home.account(
            short if len(short) <= 30 else spec.short_account(role), f"{spec.infra_id}-{role}-node"
        )
        home.grant(f"serviceAccount:{emails[role]}", "storage.admin", "compute.viewer")
    home.grant(f"serviceAccount:{emails['master']}", "compute.instanceAdmin.v1", "compute.networkAdmin")
    if spec.network_project:
        spec.host.grant(f"serviceAccount:{emails['master']}", "compute.networkUser")
    operator_account(spec, "openshift-image-registry-gcs")
    return emails


def operator_account(spec: Spec, purpose: str) -> str:
    """Only its display name has the whole infra id."""
    email = spec.home.account(spec.short_account(purpose), f"{spec.infra_id}-{purpose}")
    spec.home.grant(f"serviceAccount:{email}", "storage.admin")
    spec.home.grant(f"serviceAccount:{email}", "compute.viewer", condition=OFFICE_HOURS)
    return email


def node(spec: Spec, role: str, image: str, email: str) -> Json:
    wish = {"sourceImage": image, "diskSizeGb": "128", "labels": spec.labels}
    return {
        "labels": spec.labels,
        "tags": {"items": [f"{spec.infra_id}-{role}"]},
        "serviceAccounts": [{"email": email, "scopes": ["https://www.googleapis.com/auth/cloud-platform"]}],
        "disks": [{"boot": True, "autoDelete": True, "initializeParams": wish}],
    }


def masters(spec: Spec, image: str, email: str) -> list[str]:
    groups = []
    for index, zone in enumerate(spec.home.zones):
        body = node(spec, "master", image, email)
        body["labels"] = spec.labels | {f"capg-cluster-{spec.infra_id}": "owned"}
        machine = spec.home.machine(f"{spec.infra_id}-master-{index}", zone, spec.subnet("master"), **body)
        groups.append(spec.home.group(f"{spec.infra_id}-master-{zone}", zone, [machine]))
    return groups


def workers(spec: Spec, image: str, email: str) -> None:
    for zone in spec.workers:
        body = node(spec, "worker", image, email)
        claim = spec.home.insert("disks", f"pvc-{spec.uuid(zone)}", zone, labels=spec.labels)
        body["disks"].append({"source": claim, "autoDelete": False})
        spec.home.machine(spec.worker(zone), zone, spec.subnet("worker"), **body)


def managed_group(spec: Spec, image: str, email: str) -> None:
    name, properties = f"{spec.infra_id}-pool", node(spec, "worker", image, email)
    properties["networkInterfaces"] = [{"network": spec.network, "subnetwork": spec.subnet("worker")}]
    template = spec.home.insert("instanceTemplates", name, properties=properties | {"machineType": "n2-standard-4"})
    spec.home.insert("instanceGroupManagers", name, spec.home.zones[2], instanceTemplate=template, targetSize=2)


def dns(spec: Spec, external: str, internal: str, router: str) -> None:
    site, zone, domain = spec.site(spec.dns_project), f"{spec.infra_id}-private-zone", spec.domain
    site.dns_zone(zone, domain, spec.network, labels=spec.labels, description="Created By OpenShift Installer")
    site.records(zone, {f"api.{domain}": internal, f"api-int.{domain}": internal, f"*.apps.{domain}": router})
    spec.home.records(spec.public_zone, {f"api.{domain}": external, f"*.apps.{domain}": router})


def storage(spec: Spec) -> None:
    home, infra = spec.home, spec.infra_id
    # The in-tree provisioner cuts its prefix to 22 characters.
    home.insert("disks", f"{f'{infra}-dynamic'[:22]}-pvc-{spec.uuid('in-tree')}", home.zones[0], labels=spec.labels)
    replicas = [f"{BASE}projects/{spec.project}/zones/{zone}" for zone in home.zones[:2]]
    home.insert("regionDisks", f"pvc-{spec.uuid('regional')}", replicaZones=replicas, labels=spec.labels)

    bucket = re.sub("-+", "-", f"{infra}-image-registry-{spec.region}-{spec.digest('bucket')}")[:62].rstrip("-")
    objects = ["docker/blobs/sha256/ab/data", "docker/tags/latest", "docker/tags/latest", "odd name+%?#é", "deleted"]
    home.bucket(bucket, objects, versioning={"enabled": True}, labels=spec.labels)
    spec.cloud.call("storage.objects.delete", bucket=bucket, object="deleted")
    home.filestore(f"pvc-{spec.uuid('filestore')}", spec.network.removeprefix(BASE), labels=spec.labels)
