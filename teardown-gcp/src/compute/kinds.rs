//! Compute's collections, and the fields by which one resource holds another.

pub(crate) const INSTANCE: &str = "compute:instance";
pub(crate) const DISK: &str = "compute:disk";
pub(crate) const IMAGE: &str = "compute:image";
pub(crate) const GROUP: &str = "compute:instance-group";
pub(crate) const MANAGER: &str = "compute:instance-group-manager";
pub(crate) const TEMPLATE: &str = "compute:instance-template";
pub(crate) const RULE: &str = "compute:forwarding-rule";
pub(crate) const ADDRESS: &str = "compute:address";
pub(crate) const PROXY: &str = "compute:target-tcp-proxy";
pub(crate) const BACKEND: &str = "compute:backend-service";
pub(crate) const POOL: &str = "compute:target-pool";
pub(crate) const CHECK: &str = "compute:health-check";
pub(crate) const HTTP_CHECK: &str = "compute:http-health-check";
pub(crate) const FIREWALL: &str = "compute:firewall";
pub(crate) const ROUTE: &str = "compute:route";
pub(crate) const ROUTER: &str = "compute:router";
pub(crate) const SUBNET: &str = "compute:subnetwork";
pub(crate) const NETWORK: &str = "compute:network";
pub(crate) const PEERING: &str = "compute:peering";

#[derive(Debug)]
pub(crate) struct Collection {
    pub(crate) kind: &'static str,
    /// As in URLs.
    pub(crate) segment: &'static str,
    /// The usual time to delete one.
    pub(crate) seconds: u64,
    /// Fields whose targets cannot go while this exists.
    pub(super) uses: &'static [&'static str],
    /// It holds no data, so a stray may be removed on request.
    pub(crate) plumbing: bool,
    /// An OpenShift cluster never has one, so the installer's roles may not let us list them.
    pub(crate) exotic: bool,
}

const fn of(
    kind: &'static str,
    segment: &'static str,
    seconds: u64,
    uses: &'static [&'static str],
) -> Collection {
    Collection {
        kind,
        segment,
        seconds,
        uses,
        plumbing: false,
        exotic: false,
    }
}

impl Collection {
    const fn plumbing(self) -> Self {
        Self {
            plumbing: true,
            ..self
        }
    }

    const fn exotic(self) -> Self {
        Self {
            exotic: true,
            ..self
        }
    }
}

const ON_NETWORK: &[&str] = &["network", "subnetwork"];
const INTERFACES: &[&str] = &[
    "properties.networkInterfaces.network",
    "properties.networkInterfaces.subnetwork",
];
const MANAGED: &[&str] = &[
    "instanceGroup",
    "instanceTemplate",
    "versions.instanceTemplate",
    "targetPools",
    "autoHealingPolicies.healthCheck",
];

pub(crate) static COLLECTIONS: &[Collection] = &[
    of(
        INSTANCE,
        "instances",
        45,
        &[
            "disks.source",
            "networkInterfaces.network",
            "networkInterfaces.subnetwork",
        ],
    ),
    of(DISK, "disks", 3, &[]),
    of(IMAGE, "images", 3, &[]),
    of(GROUP, "instanceGroups", 3, ON_NETWORK).plumbing(),
    of(MANAGER, "instanceGroupManagers", 60, MANAGED).exotic(),
    of(TEMPLATE, "instanceTemplates", 3, INTERFACES).exotic(),
    of(
        RULE,
        "forwardingRules",
        15,
        &["target", "backendService", "network", "subnetwork"],
    )
    .plumbing(),
    of(ADDRESS, "addresses", 3, ON_NETWORK).plumbing(),
    of(PROXY, "targetTcpProxies", 3, &["service"]),
    of(
        BACKEND,
        "backendServices",
        8,
        &["backends.group", "healthChecks", "network"],
    ),
    of(POOL, "targetPools", 3, &["healthChecks", "backupPool"]),
    of(CHECK, "healthChecks", 3, &[]),
    of(HTTP_CHECK, "httpHealthChecks", 3, &[]),
    of(FIREWALL, "firewalls", 8, &["network"]).plumbing(),
    of(ROUTE, "routes", 27, &["network", "nextHopIlb"]).plumbing(),
    of(
        ROUTER,
        "routers",
        31,
        &[
            "network",
            "nats.natIps",
            "nats.drainNatIps",
            "nats.subnetworks.name",
        ],
    )
    .plumbing(),
    of(SUBNET, "subnetworks", 20, &["network"]).plumbing(),
    of(NETWORK, "networks", 25, &[]),
    of(
        "compute:network-endpoint-group",
        "networkEndpointGroups",
        3,
        ON_NETWORK,
    )
    .plumbing()
    .exotic(),
    of("compute:vpn-gateway", "vpnGateways", 3, &["network"])
        .plumbing()
        .exotic(),
    of(
        "compute:target-vpn-gateway",
        "targetVpnGateways",
        3,
        &["network"],
    )
    .plumbing()
    .exotic(),
];

pub(crate) fn by_kind(kind: &str) -> Option<&'static Collection> {
    COLLECTIONS
        .iter()
        .find(|collection| collection.kind == kind)
}

pub(super) fn by_name(name: &str) -> Option<&'static Collection> {
    COLLECTIONS
        .iter()
        .find(|collection| collection.segment == name)
}
