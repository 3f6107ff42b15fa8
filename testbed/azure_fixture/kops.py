"""A small kops cluster.

Sources, in kubernetes/kops: `pkg/model/azuremodel/{network,vmscaleset}.go` and `pkg/resources/azure/azure.go`.
"""

from .builders import NETWORK, Azure, part, refs
from .subscription import STATE_ACCOUNT, STATE_GROUP

OWNER = "8e3af657-a8ff-443c-a75c-2fe8c4bcb635"
BLOB_CONTRIBUTOR = "ba92f5b4-2d11-453d-a403-e96b0029c9fe"


def create(az: Azure, name: str) -> None:
    tags = {"KubernetesCluster": name}
    group = az.group(name, tags)
    type_ = f"{NETWORK}/applicationSecurityGroups"
    roles = {role: az.put(name, type_, f"{role}.{name}", tags) for role in ("control-plane", "nodes")}
    rule = part("AllowSSH", priority=100, **refs(destinationApplicationSecurityGroups=list(roles.values())))
    rules = az.put(name, f"{NETWORK}/networkSecurityGroups", name, tags, properties={"securityRules": [rule]})
    routes = az.put(name, f"{NETWORK}/routeTables", name, tags)
    gateway = az.nat_gateway(name, name, az.public_ip(name, name, tags), tags)
    network = az.network(name, name, tags, ())
    subnet = az.subnet(network, "eastus", networkSecurityGroup=rules, routeTable=routes, natGateway=gateway)
    api = az.balancer(name, f"api-{name}", {"LoadBalancerFrontEnd": az.public_ip(name, f"api-{name}", tags)}, tags)

    def scale_set(prefix: str, role: str, balancers: list[str]) -> str:
        marks = tags | {f"k8s.io_role_{role.removesuffix('s')}": "1"}
        return az.scale_set(name, f"{prefix}.{name}", subnet, marks, balancers, applicationSecurityGroups=[roles[role]])

    principal = az.principal(scale_set("control-plane-eastus-1.masters", "control-plane", [api]))
    scale_set("nodes-eastus-1", "nodes", [])
    az.role_assignment(group, principal, OWNER)
    store = az.id(STATE_GROUP, "Microsoft.Storage/storageAccounts", STATE_ACCOUNT)
    az.role_assignment(store, principal, BLOB_CONTRIBUTOR)
    for member in ("main", "events"):
        az.disk(name, f"a.etcd-{member}.{name}", tags | {f"k8s.io_etcd_{member}": "a/a"})
