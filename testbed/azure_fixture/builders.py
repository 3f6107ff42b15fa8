"""Small builders. Each takes a group's name and other resources' ids, and returns the id of what it made."""

from collections.abc import Sequence
from typing import Any

from strict_azure.account import REGION
from strict_azure.ids import parse

from .access import Access
from .client import Json, Tags
from .zones import Zones

NETWORK, COMPUTE = "Microsoft.Network", "Microsoft.Compute"
STANDARD = {"name": "Standard"}


def refs(**ids: str | Sequence[str] | None) -> Json:
    """Properties that point at resources, without the empty ones."""
    return {key: {"id": it} if isinstance(it, str) else [{"id": id_} for id_ in it] for key, it in ids.items() if it}


def part(name: str, **properties: Any) -> Json:
    return {"name": name, "properties": properties}


class Azure(Access, Zones):
    def id(self, group: str, type: str = "", name: str = "") -> str:
        """A child's name has its parents', as in `id(group, "Microsoft.Sql/servers/databases", "server/orders")`."""
        base = f"{self.scope}/resourceGroups/{group}"
        if not type:
            return base
        namespace, *types = type.split("/")
        return f"{base}/providers/{namespace}/" + "/".join(map("/".join, zip(types, name.split("/"), strict=True)))

    def group(self, name: str, tags: Tags = None, managed_by: str | None = None) -> str:
        body = {"location": REGION, "tags": tags, "managedBy": managed_by}
        return str(self.resources.resource_groups.create_or_update(name, {k: v for k, v in body.items() if v}).id)

    def put(self, group: str, type: str, name: str, tags: Tags = None, **body: Any) -> str:
        id_ = self.id(group, type, name)
        self.write(id_, {key: it for key, it in ({"location": REGION, "tags": tags} | body).items() if it is not None})
        return id_

    def properties(self, id_: str) -> Json:
        return dict((self.get(id_) or {})["properties"])

    def network(self, group: str, name: str, tags: Tags = None, subnets: Sequence[str] = ("default",)) -> str:
        inline = [part(subnet, addressPrefix=f"10.0.{at}.0/24") for at, subnet in enumerate(subnets)]
        properties = {"addressSpace": {"addressPrefixes": ["10.0.0.0/16"]}, "subnets": inline}
        return self.put(group, f"{NETWORK}/virtualNetworks", name, tags, properties=properties)

    def subnet(self, network: str, name: str, **properties: Any) -> str:
        """Makes a subnet, or changes only the given properties. An id stands for `{"id": ...}`, and None removes."""
        id_ = f"{network}/subnets/{name}"
        had = (self.get(id_) or {}).get("properties")
        had = had or {"addressPrefix": f"10.0.{len(self.properties(network)['subnets'])}.0/24"}
        given = {key: {"id": it} if str(it).startswith("/subscriptions/") else it for key, it in properties.items()}
        self.write(id_, {"properties": {key: it for key, it in (had | given).items() if it is not None}})
        return id_

    def service_link(self, network: str, subnet: str, service: str = "Microsoft.Web/serverFarms") -> str:
        """Holds a subnet for good, in the name of a service that has gone."""
        link = part("AppServiceLink", linkedResourceType=service, allowDelete=False)
        delegation = part("delegation", serviceName=service)
        return self.subnet(network, subnet, serviceAssociationLinks=[link], delegations=[delegation])

    def public_ip(self, group: str, name: str, tags: Tags = None, label: str | None = None) -> str:
        properties: Json = {"publicIPAllocationMethod": "Static", "publicIPAddressVersion": "IPv4"}
        if label:
            properties["dnsSettings"] = {"domainNameLabel": label}
        return self.put(group, f"{NETWORK}/publicIPAddresses", name, tags, sku=STANDARD, properties=properties)

    def nat_gateway(self, group: str, name: str, public_ip: str, tags: Tags = None) -> str:
        properties = refs(publicIpAddresses=[public_ip])
        return self.put(group, f"{NETWORK}/natGateways", name, tags, sku=STANDARD, properties=properties)

    def balancer(self, group: str, name: str, fronts: dict[str, str], tags: Tags = None) -> str:
        """`fronts` names a subnet or a public IP for each front end. The one pool has the balancer's name."""
        ends = [
            part(end, **refs(**{"subnet" if "/subnets/" in id_ else "publicIPAddress": id_}))
            for end, id_ in fronts.items()
        ]
        own = self.id(group, f"{NETWORK}/loadBalancers", name)
        front, pool = f"{own}/frontendIPConfigurations/{ends[0]['name']}", f"{own}/backendAddressPools/{name}"
        rule = part("api-v4", frontendPort=6443, **refs(frontendIPConfiguration=front, backendAddressPool=pool))
        properties = {"frontendIPConfigurations": ends, "backendAddressPools": [part(name)]}
        properties["loadBalancingRules"] = [rule]
        return self.put(group, f"{NETWORK}/loadBalancers", name, tags, sku=STANDARD, properties=properties)

    def nic(
        self,
        group: str,
        name: str,
        subnet: str,
        tags: Tags = None,
        public_ip: str | None = None,
        balancers: Sequence[str] = (),
        security_group: str | None = None,
    ) -> str:
        links = refs(subnet=subnet, publicIPAddress=public_ip, loadBalancerBackendAddressPools=pools(balancers))
        properties = {"ipConfigurations": [part("pipConfig", **links)], **refs(networkSecurityGroup=security_group)}
        return self.put(group, f"{NETWORK}/networkInterfaces", name, tags, properties=properties)

    def private_endpoint(self, group: str, name: str, subnet: str, target: str, tags: Tags = None) -> str:
        properties = {"privateLinkServiceConnections": [part(name, privateLinkServiceId=target)], **refs(subnet=subnet)}
        return self.put(group, f"{NETWORK}/privateEndpoints", name, tags, properties=properties)

    def disk(self, group: str, name: str, tags: Tags = None, **properties: Any) -> str:
        properties = {"diskSizeGB": 128, "creationData": {"createOption": "Empty"}} | properties
        return self.put(group, f"{COMPUTE}/disks", name, tags, sku={"name": "Premium_LRS"}, properties=properties)

    def vm(
        self,
        group: str,
        name: str,
        subnet: str | None = None,
        tags: Tags = None,
        *,
        nic: str | None = None,
        os_disk: str | None = None,
        data_disks: Sequence[str] = (),
        delete_option: str = "Detach",
        identity: str | None = None,
        image: str | None = None,
        availability_set: str | None = None,
    ) -> str:
        """Unless given, makes the untagged `NAME-nic` and `NAME_OSDisk`. `delete_option` is for every disk and NIC."""
        nic = nic or self.nic(group, f"{name}-nic", str(subnet))
        os_disk = os_disk or self.disk(group, f"{name}_OSDisk", osType="Linux")

        def attached(disk: str) -> Json:
            return {"name": parse(disk).name, "deleteOption": delete_option, **refs(managedDisk=disk)}

        data = [attached(disk) | {"lun": lun, "createOption": "Attach"} for lun, disk in enumerate(data_disks)]
        storage = {"osDisk": attached(os_disk) | {"createOption": "FromImage"}, "dataDisks": data}
        properties = {
            "hardwareProfile": {"vmSize": "Standard_D4s_v3"},
            "storageProfile": storage | refs(imageReference=image),
            "networkProfile": {"networkInterfaces": [{"id": nic, "properties": {"deleteOption": delete_option}}]},
            **refs(availabilitySet=availability_set),
        }
        assigned = {"type": "UserAssigned", "userAssignedIdentities": {identity: {}}} if identity else None
        return self.put(group, f"{COMPUTE}/virtualMachines", name, tags, identity=assigned, properties=properties)

    def scale_set(
        self, group: str, name: str, subnet: str, tags: Tags = None, balancers: Sequence[str] = (), **links: Any
    ) -> str:
        """It has an identity of its own. `links` are more ids for its IP configuration."""
        address = part(name, **refs(subnet=subnet, loadBalancerBackendAddressPools=pools(balancers), **links))
        network = {"networkInterfaceConfigurations": [part(name, primary=True, ipConfigurations=[address])]}
        properties = {"orchestrationMode": "Uniform", "virtualMachineProfile": {"networkProfile": network}}
        body: Json = {"sku": {"name": "Standard_B2s", "capacity": 1}, "identity": {"type": "SystemAssigned"}}
        return self.put(group, f"{COMPUTE}/virtualMachineScaleSets", name, tags, properties=properties, **body)

    def storage_account(self, group: str, name: str, tags: Tags = None) -> str:
        sku = {"name": "Standard_LRS"}
        return self.put(group, "Microsoft.Storage/storageAccounts", name, tags, kind="StorageV2", sku=sku)

    def database(self, group: str, server: str, name: str, tags: Tags = None) -> str:
        self.put(group, "Microsoft.Sql/servers", server, tags)
        return self.put(group, "Microsoft.Sql/servers/databases", f"{server}/{name}", tags)

    def identity(self, group: str, name: str, tags: Tags = None) -> str:
        return self.put(group, "Microsoft.ManagedIdentity/userAssignedIdentities", name, tags)

    def aks(self, group: str, name: str, tags: Tags = None) -> str:
        """With the node group `MC_{group}_{name}_eastus`, whose members inherit the cluster's tags."""
        id_ = self.put(group, "Microsoft.ContainerService/managedClusters", name, tags, properties={"dnsPrefix": name})
        nodes = self.properties(id_)["nodeResourceGroup"]
        marks = (tags or {}) | {"aks-managed-cluster-name": name, "aks-managed-cluster-rg": group}
        subnet = f"{self.network(nodes, 'aks-vnet', tags, ['aks-subnet'])}/subnets/aks-subnet"
        balancer = self.balancer(nodes, "kubernetes", {"outbound": self.public_ip(nodes, "outbound", marks)}, marks)
        self.scale_set(nodes, "aks-pool-vmss", subnet, (tags or {}) | {"aks-managed-poolName": "pool"}, [balancer])
        return id_


def pools(balancers: Sequence[str]) -> list[str]:
    return [f"{id_}/backendAddressPools/{parse(id_).name}" for id_ in balancers]
