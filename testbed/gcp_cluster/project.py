"""What is there before any cluster, and must be there afterwards."""

from .spec import BASE, Spec

OFFICE_HOURS = {"title": "office-hours", "expression": 'request.time.getHours("UTC") < 18'}


def prepare(spec: Spec) -> None:
    home = spec.home
    home.dns_zone(spec.public_zone, f"{spec.base_domain}.")
    bystanders = {f"www.{spec.base_domain}.": "203.0.113.10", f"api.other.{spec.base_domain}.": "203.0.113.11"}
    # Under the cluster's domain, but with no twin in its private zone.
    home.records(spec.public_zone, bystanders | {f"status.{spec.domain}": "203.0.113.12"})

    network = home.network("office", {"office": "192.168.0.0/24"})
    home.firewall("office-ssh", network, 22, ["bastion"])
    home.machine("bastion", home.zones[0], f"{BASE}projects/{spec.project}/regions/{spec.region}/subnetworks/office")
    home.insert("disks", "archive", home.zones[1])
    home.address("addresses", "office-ip")
    home.bucket(f"{spec.project.replace(':', '-')}-backups", ["db/dump.sql"])

    deployer = "serviceAccount:" + home.account("deployer", "Deployer")
    home.grant("user:admin@example.com", "owner")
    # Roles that the cluster's accounts will share with it.
    home.grant(deployer, "storage.admin", "compute.viewer")
    home.grant("group:oncall@example.com", "compute.viewer", condition=OFFICE_HOURS)

    if spec.network_project:
        shared = spec.host.network(
            "shared-network", {"shared-master-subnet": "10.0.0.0/17", "shared-worker-subnet": "10.0.128.0/17"}
        )
        spec.host.firewall("shared-ssh", shared, 22, [])
        spec.host.insert("routers", "shared-router", network=shared)
        spec.host.grant(deployer, "compute.networkUser")
    if spec.dns_project:
        spec.site(spec.dns_project).dns_zone("office-internal", "office.internal.", network)
        spec.site(spec.dns_project).records("office-internal", {"wiki.office.internal.": "192.168.0.9"})
