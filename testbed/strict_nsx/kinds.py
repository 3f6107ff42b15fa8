"""The kinds of object, and how a URL names one.

Paths, filters and flags are those of Broadcom's vcf-nsx 9.1. It has no DELETE for a container cluster, which NCP's
`nsx_policy_cleanup.py` sends.
"""

from dataclasses import dataclass

NAT_SECTIONS = ("USER", "INTERNAL", "DEFAULT")


@dataclass(frozen=True)
class Kind:
    name: str
    resource_type: str
    # The code of a refusal to delete it.
    in_use: int = 500030
    flags: tuple[str, ...] = ()
    filters: tuple[str, ...] = ()
    # Whether it goes with its parent, and so does not hold it.
    contained: bool = False
    # The Manager kind that shows it.
    mirror: str = ""

    @property
    def policy(self) -> bool:
        return self.name.startswith("infra/")


FORCE, ROUTER_FLAGS = ("force",), ("force", "cascade_delete_linked_ports")
MANAGER = [
    Kind("firewall/sections", "FirewallSection", 100082, ("cascade",)),
    Kind("firewall/sections/rules", "FirewallRule"),
    Kind("ns-groups", "NSGroup", 3022, FORCE),
    Kind("ip-sets", "IPSet", 3022, FORCE),
    Kind("loadbalancer/services", "LbService", 23500),
    Kind("loadbalancer/virtual-servers", "LbVirtualServer", 23500, ("delete_associated_rules",)),
    Kind("loadbalancer/rules", "LbRule", 23500),
    Kind("loadbalancer/pools", "LbPool", 23500),
    Kind("loadbalancer/monitors", "LbTcpMonitor", 23500),
    Kind("loadbalancer/persistence-profiles", "LbSourceIpPersistenceProfile", 23500),
    Kind("loadbalancer/application-profiles", "LbFastTcpProfile", 23500),
    Kind("logical-routers", "LogicalRouter", 10030, ROUTER_FLAGS, ("router_type",)),
    Kind("logical-routers/nat/rules", "NatRule", contained=True),
    Kind(
        "logical-router-ports",
        "LogicalRouterDownLinkPort",
        10048,
        ROUTER_FLAGS,
        ("logical_router_id", "logical_switch_id", "resource_type"),
    ),
    Kind("logical-ports", "LogicalPort", 8402, ("detach",), ("logical_switch_id",)),
    Kind("logical-switches", "LogicalSwitch", 8303, ("cascade", "detach")),
    Kind("switching-profiles", "SpoofGuardSwitchingProfile", 8501, ("unbind",)),
    Kind("pools/ip-blocks", "IpBlock", 5133),
    Kind("pools/ip-subnets", "IpBlockSubnet", 5135, filters=("block_id",)),
    Kind("pools/ip-pools", "IpPool", 5112, FORCE),
    Kind("trust-management/certificates", "certificate_self_signed", 2022),
    Kind("trust-management/principal-identities", "PrincipalIdentity"),
    Kind("fabric/container-clusters", "ContainerCluster"),
]
# Each profile's collection, and its type.
PROFILES = {
    "spoofguard-profiles": "SpoofGuardProfile",
    "segment-security-profiles": "SegmentSecurityProfile",
    "ip-discovery-profiles": "IPDiscoveryProfile",
    "mac-discovery-profiles": "MacDiscoveryProfile",
    "qos-profiles": "QoSProfile",
    "port-mirroring-profiles": "PortMirroringProfile",
}
POLICY = [
    Kind("infra/domains", "Domain"),
    Kind("infra/domains/groups", "Group", flags=FORCE, contained=True, mirror="ns-groups"),
    Kind("infra/domains/security-policies", "SecurityPolicy", contained=True, mirror="firewall/sections"),
    Kind("infra/domains/security-policies/rules", "Rule", contained=True),
    Kind("infra/domains/gateway-policies", "GatewayPolicy", contained=True),
    Kind("infra/services", "Service"),
    Kind("infra/lb-services", "LBService", flags=FORCE, mirror="loadbalancer/services"),
    Kind("infra/lb-virtual-servers", "LBVirtualServer", flags=FORCE, mirror="loadbalancer/virtual-servers"),
    Kind("infra/lb-pools", "LBPool", flags=FORCE, mirror="loadbalancer/pools"),
    Kind("infra/lb-monitor-profiles", "LBTcpMonitorProfile", flags=FORCE, mirror="loadbalancer/monitors"),
    Kind("infra/lb-persistence-profiles", "LBSourceIpPersistenceProfile", flags=FORCE),
    Kind("infra/lb-app-profiles", "LBFastTcpProfile", flags=FORCE),
    Kind("infra/ip-blocks", "IpAddressBlock", mirror="pools/ip-blocks"),
    Kind("infra/ip-pools", "IpAddressPool", 520009, mirror="pools/ip-pools"),
    Kind("infra/ip-pools/ip-subnets", "IpAddressPoolBlockSubnet", 520013),
    Kind("infra/ip-pools/ip-allocations", "IpAddressAllocation"),
    Kind("infra/certificates", "TlsCertificate", mirror="trust-management/certificates"),
    *(Kind(f"infra/{name}", resource_type, mirror="switching-profiles") for name, resource_type in PROFILES.items()),
]
for tier in "01":
    POLICY += [
        Kind(f"infra/tier-{tier}s", f"Tier{tier}", mirror="logical-routers"),
        Kind(f"infra/tier-{tier}s/locale-services", "LocaleServices"),
        Kind(f"infra/tier-{tier}s/static-routes", "StaticRoutes"),
        Kind(f"infra/tier-{tier}s/nat/nat-rules", "PolicyNatRule", mirror="logical-routers/nat/rules"),
    ]
for segments in "infra/segments", "infra/tier-1s/segments":
    POLICY += [
        Kind(segments, "Segment", mirror="logical-switches"),
        Kind(f"{segments}/ports", "SegmentPort", mirror="logical-ports"),
        Kind(f"{segments}/segment-security-profile-binding-maps", "SegmentSecurityProfileBindingMap", contained=True),
        Kind(f"{segments}/segment-discovery-profile-binding-maps", "SegmentDiscoveryProfileBindingMap"),
        Kind(f"{segments}/segment-monitoring-profile-binding-maps", "SegmentMonitoringProfileBindingMap"),
        Kind(f"{segments}/segment-qos-profile-binding-maps", "SegmentQoSProfileBindingMap"),
    ]
KINDS = {kind.name: kind for kind in MANAGER + POLICY}
ALLOCATIONS = Kind("pools/ip-pools/allocations", "AllocationIpAddress")


@dataclass(frozen=True)
class Place:
    """A collection, or with an `id` one of its items."""

    kind: Kind
    # The key of the object above it, if there is one.
    parent: str
    collection: str
    id: str

    @property
    def key(self) -> str:
        return f"{self.collection}/{self.id}"


def locate(path: str) -> Place | None:
    """`path` is what follows `/api/v1/`, or a Policy path."""
    parts, lead = path.strip("/").split("/"), "/" if path.startswith("/") else ""
    names: list[str] = []
    parent, at = "", 0
    while at < len(parts):
        names.append(parts[at])
        at += 1
        if lead and names[-1] == "nat" and parts[at : at + 1] and parts[at] in NAT_SECTIONS:
            at += 1
        name = "/".join(names)
        kind = ALLOCATIONS if name == ALLOCATIONS.name else KINDS.get(name)
        if kind and kind.policy == bool(lead):
            if at >= len(parts) - 1:
                return Place(kind, parent, lead + "/".join(parts[:at]), "".join(parts[at:]))
            at += 1
            parent = lead + "/".join(parts[:at])
    return None
