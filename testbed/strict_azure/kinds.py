"""The resource types, their API versions, and how each is deleted."""

from dataclasses import dataclass

from .ids import GROUP


def versions(text: str) -> tuple[str, ...]:
    return tuple(sorted(text.split(), reverse=True))


RESOURCES = versions(
    "2019-10-01 2020-06-01 2020-10-01 2021-01-01 2021-04-01 2022-09-01 2023-07-01 2024-03-01 2024-11-01 2025-04-01"
)
SUBSCRIPTIONS = versions(" ".join(RESOURCES) + " 2016-06-01 2020-01-01 2022-12-01")
NETWORK = versions(
    "2020-11-01 2021-02-01 2021-05-01 2021-08-01 2022-01-01 2022-05-01 2022-07-01 2022-09-01 2022-11-01 2023-02-01 "
    "2023-04-01 2023-05-01 2023-06-01 2023-09-01 2023-11-01 2024-01-01 2024-03-01 2024-05-01 2024-07-01 2024-10-01 "
    "2025-01-01 2026-05-01"
)
DNS = versions("2016-04-01 2017-09-01 2017-10-01 2018-03-01-preview 2018-05-01 2023-07-01-preview")
PRIVATE_DNS = versions("2018-09-01 2020-01-01 2020-06-01 2024-06-01")
COMPUTE = versions(
    "2021-03-01 2021-07-01 2021-11-01 2022-03-01 2022-08-01 2022-11-01 2023-03-01 2023-07-01 2023-09-01 2024-03-01 "
    "2024-07-01 2024-11-01 2025-04-01 2026-04-01"
)
DISKS = versions("2021-04-01 2021-12-01 2022-03-02 2022-07-02 2023-01-02 2023-04-02 2023-10-02 2024-03-02 2026-03-02")
GALLERIES = versions("2021-07-01 2021-10-01 2022-01-03 2022-03-03 2022-08-03 2023-07-03 2024-03-03 2026-03-03")
STORAGE = versions("2021-04-01 2021-09-01 2022-09-01 2023-01-01 2023-04-01 2023-05-01 2024-01-01 2025-01-01 2026-09-01")
IDENTITY = versions("2018-11-30 2022-01-31-preview 2023-01-31 2023-07-31-preview 2024-11-30 2025-01-31-preview")
ROLES = versions("2015-07-01 2018-01-01-preview 2020-10-01-preview 2022-04-01")
DENIALS = versions("2018-07-01-preview 2022-04-01 2024-07-01-preview")
LOCKS = versions("2015-01-01 2016-09-01 2017-04-01 2020-05-01")
SQL = versions("2014-04-01 2021-11-01 2023-08-01 2024-05-01-preview")
VAULTS = versions("2019-09-01 2022-07-01 2023-02-01 2023-07-01 2024-11-01 2024-12-01-preview")
AKS = versions("2023-10-01 2024-02-01 2024-05-01 2024-09-01 2024-10-01 2025-01-01 2025-02-02-preview")
# For a type that a set-up invents. Only the newest version without a suffix is stable.
INVENTED = versions("2021-06-01 2023-05-01 2025-01-01-preview")


@dataclass(frozen=True)
class Kind:
    type: str
    versions: tuple[str, ...]
    seconds: float = 5
    # How a delete answers: `both` and `location` are 202 with those headers, `ok` is 200 with both, `now` is done.
    style: str = "both"
    # Whether it has tags and a location, and shows in the generic lists.
    tracked: bool = True
    # Whether it refuses the delete of its parent, which otherwise takes it along.
    holds_parent: bool = False


N, C, A = "Microsoft.Network", "Microsoft.Compute", "Microsoft.Authorization"
RECORD_TYPES = ("A", "AAAA", "CAA", "CNAME", "MX", "NS", "PTR", "SOA", "SRV", "TXT")
PLAIN_NETWORK = "networkSecurityGroups applicationSecurityGroups routeTables publicIPPrefixes networkWatchers"
GATEWAYS = "applicationGateways azureFirewalls bastionHosts virtualNetworkGateways"

TABLE = [
    Kind(GROUP, RESOURCES, 15, "location", tracked=False),
    *(Kind(f"Microsoft.Resources/{name}", RESOURCES, tracked=False) for name in ("resources", "tags")),
    Kind("Microsoft.Resources/providers", RESOURCES, tracked=False),
    Kind("Microsoft.Resources/subscriptions", SUBSCRIPTIONS, tracked=False),
    Kind(f"{A}/roleAssignments", ROLES, style="now", tracked=False),
    Kind(f"{A}/permissions", ROLES, tracked=False),
    Kind(f"{A}/denyAssignments", DENIALS, style="now", tracked=False),
    Kind(f"{A}/locks", LOCKS, style="now", tracked=False),
    Kind(f"{N}/virtualNetworks", NETWORK, 12),
    Kind(f"{N}/virtualNetworks/subnets", NETWORK, tracked=False),
    Kind(f"{N}/virtualNetworks/virtualNetworkPeerings", NETWORK, tracked=False),
    Kind(f"{N}/networkInterfaces", NETWORK, style="ok"),
    *(Kind(f"{N}/{name}", NETWORK, 12) for name in ("loadBalancers", "publicIPAddresses", "natGateways")),
    *(Kind(f"{N}/{name}", NETWORK, 30) for name in ("privateEndpoints", "privateLinkServices")),
    *(Kind(f"{N}/{name}", NETWORK) for name in PLAIN_NETWORK.split()),
    *(Kind(f"{N}/{name}", NETWORK, 300) for name in GATEWAYS.split()),
    Kind(f"{N}/dnszones", DNS),
    Kind(f"{N}/privateDnsZones", PRIVATE_DNS, 30),
    Kind(f"{N}/privateDnsZones/virtualNetworkLinks", PRIVATE_DNS, 30, holds_parent=True),
    *(Kind(f"{N}/dnszones/{it}", DNS, style="now", tracked=False) for it in (*RECORD_TYPES, "recordsets", "all")),
    *(
        Kind(f"{N}/privateDnsZones/{it}", PRIVATE_DNS, style="now", tracked=False)
        for it in (*RECORD_TYPES, "all")
        if it not in ("CAA", "NS")
    ),
    Kind(f"{C}/virtualMachines", COMPUTE, 45),
    Kind(f"{C}/virtualMachines/extensions", COMPUTE),
    Kind(f"{C}/virtualMachineScaleSets", COMPUTE, 60),
    Kind(f"{C}/availabilitySets", COMPUTE, style="now"),
    Kind(f"{C}/images", COMPUTE),
    *(Kind(f"{C}/{name}", COMPUTE, style="now") for name in ("sshPublicKeys", "proximityPlacementGroups")),
    *(Kind(f"{C}/{name}", DISKS) for name in ("disks", "snapshots", "diskEncryptionSets")),
    Kind(f"{C}/galleries", GALLERIES),
    Kind(f"{C}/galleries/images", GALLERIES, holds_parent=True),
    Kind(f"{C}/galleries/images/versions", GALLERIES, 60, holds_parent=True),
    Kind("Microsoft.Storage/storageAccounts", STORAGE, style="now"),
    Kind("Microsoft.ManagedIdentity/userAssignedIdentities", IDENTITY, style="now"),
    Kind("Microsoft.Sql/servers", SQL, 15),
    Kind("Microsoft.Sql/servers/databases", SQL, 15),
    Kind("Microsoft.KeyVault/vaults", VAULTS, style="now"),
    Kind("Microsoft.ContainerService/managedClusters", AKS, 120),
]
KINDS = {kind.type.lower(): kind for kind in TABLE}

RESOURCE_GROUP = GROUP.lower()
NETWORKS = "microsoft.network/virtualnetworks"
SUBNETS = f"{NETWORKS}/subnets"
NICS = "microsoft.network/networkinterfaces"
BALANCERS = "microsoft.network/loadbalancers"
ADDRESSES = "microsoft.network/publicipaddresses"
SECURITY_GROUPS = "microsoft.network/networksecuritygroups"
ROUTE_TABLES = "microsoft.network/routetables"
NAT_GATEWAYS = "microsoft.network/natgateways"
ENDPOINTS = "microsoft.network/privateendpoints"
LINK_SERVICES = "microsoft.network/privatelinkservices"
PUBLIC_ZONES = "microsoft.network/dnszones"
PRIVATE_ZONES = "microsoft.network/privatednszones"
ZONE_LINKS = f"{PRIVATE_ZONES}/virtualnetworklinks"
MACHINES = "microsoft.compute/virtualmachines"
SCALE_SETS = "microsoft.compute/virtualmachinescalesets"
AVAILABILITY_SETS = "microsoft.compute/availabilitysets"
MANAGED_DISKS = "microsoft.compute/disks"
IDENTITIES = "microsoft.managedidentity/userassignedidentities"
AKS_CLUSTERS = "microsoft.containerservice/managedclusters"
LOCK = "microsoft.authorization/locks"
DENY = "microsoft.authorization/denyassignments"
ROLE = "microsoft.authorization/roleassignments"


def is_record(kind: str) -> bool:
    return kind.startswith((f"{PUBLIC_ZONES}/", f"{PRIVATE_ZONES}/")) and kind != ZONE_LINKS
