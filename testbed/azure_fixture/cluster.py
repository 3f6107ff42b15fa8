"""An OpenShift cluster, as the installer leaves it and its controllers add to it.

Sources, in openshift/installer: `pkg/infrastructure/azure/{azure,dns,identity,network}.go` (what the installer makes
and tags itself), `pkg/asset/manifests/azure/cluster.go` (what it asks Cluster API for), `pkg/destroy/azure/azure.go`
and `pkg/types/azure/metadata.go` (the group's tags). Cluster API's tags are from `api/v1beta1/tags.go` in
kubernetes-sigs/cluster-api-provider-azure, the cloud controller's from `pkg/consts/consts.go` in
kubernetes-sigs/cloud-provider-azure, and the ingress record's from `pkg/dns/azure/dns.go` in
openshift/cluster-ingress-operator.
"""

import uuid
from dataclasses import dataclass

from strict_azure.account import REGION

from .builders import COMPUTE, NETWORK, Azure, part
from .client import Json
from .subscription import BASE_DOMAIN, DNS_GROUP, NETWORK_GROUP, SHARED_NETWORK

CAPZ = "sigs.k8s.io_cluster-api-provider-azure_"
INTERNAL_ADDRESS = "10.0.0.100"


@dataclass
class Cluster:
    az: Azure
    infra_id: str
    name: str
    shared_network: bool = False
    own_group: str = ""
    marked_apps: bool = False

    def __post_init__(self) -> None:
        self.group = self.own_group or f"{self.infra_id}-rg"
        self.key = f"kubernetes.io_cluster.{self.infra_id}"
        self.owned = {self.key: "owned"}
        self.uid = uuid.uuid5(uuid.NAMESPACE_DNS, self.infra_id)
        self.public_zone = self.az.id(DNS_GROUP, f"{NETWORK}/dnszones", BASE_DOMAIN)

    def metadata(self) -> Json:
        azure = {"armEndpoint": "", "cloudName": "AzurePublicCloud", "region": REGION}
        azure |= {"resourceGroupName": self.own_group, "baseDomainResourceGroupName": DNS_GROUP}
        return {"clusterName": self.name, "clusterID": str(self.uid), "infraID": self.infra_id, "azure": azure}

    def capz(self, name: str | None = None, role: str | None = None) -> dict[str, str]:
        """What Cluster API makes lacks the installer's tag."""
        tags = {f"{CAPZ}cluster_{self.infra_id}": "owned", "Name": name, f"{CAPZ}role": role}
        return {key: value for key, value in tags.items() if value}

    def create(self) -> None:
        az, id_ = self.az, self.infra_id
        tags = self.owned | {"openshift_region": REGION, "openshift_basedomainRG": DNS_GROUP}
        tags |= {"openshift_networkRG": NETWORK_GROUP} if self.shared_network else {}
        az.group(self.group, (az.get(az.id(self.group)) or {}).get("tags", {}) | tags)
        self.identity = az.identity(self.group, f"{id_}-identity", self.owned)
        principal = az.principal(self.identity)
        az.role_assignment(az.id(self.group), principal)
        az.role_assignment(self.public_zone, principal)
        if self.shared_network:
            az.role_assignment(az.id(NETWORK_GROUP), principal)
            self.borrow_network()
        else:
            self.make_network()
        self.make_balancers()
        self.make_images()
        self.make_machines()
        self.make_records()
        az.storage_account(self.group, f"imageregistry{id_.replace('-', '')[:6]}{self.uid.hex[:5]}", self.owned)
        az.application(f"{id_}-openshift-ingress-azure-{self.uid.hex[:5]}", [f"{self.key}=owned"])

    def security_group(self, tags: dict[str, str]) -> str:
        rule = part("apiserver_in", priority=101, protocol="Tcp", destinationPortRange="6443", access="Allow")
        type_, name = f"{NETWORK}/networkSecurityGroups", f"{self.infra_id}-nsg"
        return self.az.put(self.group, type_, name, tags, properties={"securityRules": [rule]})

    def make_network(self) -> None:
        az, id_ = self.az, self.infra_id
        rules, name = self.security_group(self.capz(f"{id_}-nsg")), f"{id_}-node-routetable"
        routes = az.put(self.group, f"{NETWORK}/routeTables", name, self.capz(name))
        self.network = az.network(self.group, f"{id_}-vnet", self.capz(f"{id_}-vnet", "common"), ())
        self.masters = az.subnet(self.network, f"{id_}-master-subnet", networkSecurityGroup=rules)
        self.workers = az.subnet(self.network, f"{id_}-worker-subnet", networkSecurityGroup=rules, routeTable=routes)

    def borrow_network(self) -> None:
        az, id_ = self.az, self.infra_id
        self.security_group(self.owned)
        self.network = az.id(NETWORK_GROUP, f"{NETWORK}/virtualNetworks", SHARED_NETWORK)
        az.tag(self.network, {self.key: "shared"})
        address = az.public_ip(self.group, f"{id_}-publicip-0", self.capz(f"{id_}-publicip-0"))
        gateway = az.nat_gateway(self.group, f"{id_}-natgw-0", address, self.capz(f"{id_}-natgw-0"))
        self.masters = f"{self.network}/subnets/control-plane"
        # A subnet has one gateway, so a second cluster is given a subnet of its own.
        taken = "natGateway" in az.properties(f"{self.network}/subnets/compute")
        self.workers = az.subnet(self.network, f"compute-{self.name}" if taken else "compute", natGateway=gateway)

    def make_balancers(self) -> None:
        az, id_ = self.az, self.infra_id
        front, tags = {f"{id_}-internal-frontEnd": self.masters}, self.capz(role="apiserver")
        self.internal = az.balancer(self.group, f"{id_}-internal", front, tags)
        name = f"pip-{id_}-controlplane-outbound"
        outbound = az.public_ip(self.group, name, self.capz(name))
        self.api = az.public_ip(self.group, f"{id_}-pip-v4", self.owned, label=id_)
        service = f"a{self.uid.hex[:31]}"
        tags = {"k8s-azure-cluster-name": id_, "k8s-azure-service": "openshift-ingress/router-default"}
        self.ingress = az.public_ip(self.group, f"{id_}-{service}", tags)
        fronts = {"public-lb-ip-v4": self.api, f"{id_}-frontEnd": outbound, service: self.ingress}
        self.external = az.balancer(self.group, id_, fronts, self.owned)

    def make_images(self) -> None:
        az, id_ = self.az, self.infra_id
        account = az.storage_account(self.group, f"{id_.replace('-', '')[:22]}sa", self.owned)
        gallery, type_ = f"gallery_{id_.replace('-', '_')}", f"{COMPUTE}/galleries"
        az.put(self.group, type_, gallery, self.owned)
        source = {"storageProfile": {"osDiskImage": {"source": {"storageAccountId": account}}}}
        for image, generation in ((id_, "V1"), (f"{id_}-gen2", "V2")):
            name, about = f"{gallery}/{image}", {"osType": "Linux", "hyperVGeneration": generation}
            self.image = az.put(self.group, f"{type_}/images", name, self.owned, properties=about)
            az.put(self.group, f"{type_}/images/versions", f"{name}/9.6.20260101", properties=source)

    def make_machines(self) -> None:
        az, id_, group = self.az, self.infra_id, self.group
        common: Json = {"identity": self.identity, "image": self.image}
        provider = {f"kubernetes.io_cluster_{id_}": "owned"}
        for name in (f"{id_}-master-{number}" for number in range(3)):
            tags, balancers = self.capz(name, "control-plane") | provider, [self.internal, self.external]
            nic = az.nic(group, f"{name}-nic", self.masters, self.capz(f"{name}-nic") | provider, balancers=balancers)
            # Azure copies a machine's tags to the disk that it makes for it.
            disk = az.disk(group, f"{name}_OSDisk", tags, osType="Linux")
            az.vm(group, name, tags=tags, nic=nic, os_disk=disk, **common)
        for zone, claim in ((1, "attached"), (2, "released")):
            volume = f"pvc-{uuid.uuid5(self.uid, claim)}"
            tags = {"k8s-azure-created-by": "kubernetes-azure-dd", "kubernetes.io-created-for-pv-name": volume}
            tags |= {"kubernetes.io-created-for-pvc-name": claim, "kubernetes.io-created-for-pvc-namespace": "default"}
            disks = [az.disk(group, volume, tags)]
            name = f"{id_}-worker-{REGION}{zone}-{self.uid.hex[zone : zone + 5]}"
            nic = az.nic(group, f"{name}-nic", self.workers, balancers=[self.external])
            az.vm(group, name, tags=self.owned, nic=nic, data_disks=disks if claim == "attached" else (), **common)

    def make_records(self) -> None:
        az, marks = self.az, self.owned if self.marked_apps else None
        zone = az.private_zone(self.group, f"{self.name}.{BASE_DOMAIN}", self.capz())
        az.zone_link(zone, f"{self.network.rsplit('/', 1)[1]}-link", self.network, self.capz())
        ingress = az.properties(self.ingress)["ipAddress"]
        az.record(zone, "apiserver", "A", INTERNAL_ADDRESS)
        for name in ("api", "api-int"):
            az.record(zone, name, "A", INTERNAL_ADDRESS, metadata=self.owned)
        az.record(zone, "*.apps", "A", ingress, metadata=marks)
        target = az.properties(self.api)["dnsSettings"]["fqdn"]
        az.record(self.public_zone, f"api.{self.name}", "CNAME", target, metadata=self.owned)
        az.record(self.public_zone, f"*.apps.{self.name}", "A", ingress, metadata=marks)
