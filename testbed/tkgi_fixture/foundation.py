"""What predates any cluster. Each API has its own, as if two foundations shared one NSX."""

from strict_nsx.call import Json

from .bosh import Bosh
from .builders import Nsx, tags

SHARED = tags({"ncp/shared_resource": "true"})
EXTERNAL = SHARED + tags({"ncp/external": "true"})
DEFAULT_PROFILE = "nsx-default-lb-fast-tcp-profile"
DEFAULT_POLICY_PROFILE = "/infra/lb-app-profiles/default-tcp-lb-app-profile"
TIER0, FLOATING, BLOCKS = "/infra/tier-0s/t0-policy", "/infra/ip-pools/floating-policy", "/infra/ip-blocks"


def addresses(prefix: str) -> Json:
    return {"cidr": f"{prefix}.0/24", "allocation_ranges": [{"start": f"{prefix}.10", "end": f"{prefix}.250"}]}


def prepare_nsx(url: str) -> None:
    system, admin = Nsx(url, user="system"), Nsx(url, user="admin")
    system.create("loadbalancer/application-profiles", DEFAULT_PROFILE)
    system.create("switching-profiles", "nsx-default-spoof-guard-vif-profile", white_list_providers=[])
    system.create("firewall/sections", "Default Layer3 Section", section_type="LAYER3", stateful=True)
    for path in "/infra/domains/default", DEFAULT_POLICY_PROFILE, "/infra/services/HTTPS":
        system.put(path)
    system.put("/infra/spoofguard-profiles/default-spoofguard-profile", address_binding_allowlist=False)

    tier0 = admin.create("logical-routers", "t0", SHARED, router_type="TIER0")
    admin.create("pools/ip-blocks", "nodes", SHARED, cidr="172.23.0.0/16")
    admin.create("pools/ip-blocks", "pods", SHARED, cidr="172.16.0.0/16")
    address = admin.allocate(admin.create("pools/ip-pools", "floating", EXTERNAL, subnets=[addresses("10.40.0")]))
    admin.create(f"{tier0['key']}/nat/rules", "ops-manager", action="SNAT", translated_network=address)
    admin.create("firewall/sections", "shared", SHARED, section_type="LAYER3", stateful=True)
    certificate = admin.certificate("pks-nsx-superuser")
    identity = {"name": "pks-nsx-superuser", "node_id": "pks", "certificate_id": certificate["id"]}
    admin.call("POST", "trust-management/principal-identities", identity)

    admin.put(TIER0, SHARED)
    admin.put(f"{TIER0}/locale-services/default")
    admin.put(f"{BLOCKS}/nodes-policy", SHARED, cidr="172.24.0.0/16")
    admin.put(f"{BLOCKS}/pods-policy", SHARED, cidr="172.17.0.0/16")
    pool = admin.put(FLOATING, EXTERNAL)
    admin.put(f"{FLOATING}/ip-subnets/range", resource_type="IpAddressPoolStaticSubnet", **addresses("10.41.0"))
    admin.put(f"{TIER0}/nat/USER/nat-rules/ops-manager", action="SNAT", translated_network=admin.allocate(pool))
    admin.put("/infra/domains/default/security-policies/shared", SHARED)


def prepare_bosh(bosh: Bosh) -> None:
    bosh.deploy("pivotal-container-service-0123456789abcdef0123", ["pivotal-container-service/0"])
    bosh.config("cloud", "default")
    bosh.config("runtime", "default")
