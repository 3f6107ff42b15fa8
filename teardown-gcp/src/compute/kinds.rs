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
pub(crate) const ENDPOINTS: &str = "compute:network-endpoint-group";
pub(crate) const SNAPSHOT: &str = "compute:snapshot";
pub(crate) const HTTP_PROXY: &str = "compute:target-http-proxy";
pub(crate) const HTTPS_PROXY: &str = "compute:target-https-proxy";
pub(crate) const URL_MAP: &str = "compute:url-map";
pub(crate) const CERTIFICATE: &str = "compute:ssl-certificate";
pub(crate) const BACKEND_BUCKET: &str = "compute:backend-bucket";

/// Who must be able to list a collection. For anyone else, a denial is only a warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rights {
    /// Every caller.
    Needed,
    /// All but the OpenShift installer, since some of its documented roles lack the right.
    BeyondTheInstaller,
    /// No one.
    Optional,
}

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
    pub(crate) rights: Rights,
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
        rights: Rights::Needed,
    }
}

impl Collection {
    const fn plumbing(self) -> Self {
        Self {
            plumbing: true,
            ..self
        }
    }

    const fn beyond_the_installer(self) -> Self {
        Self {
            rights: Rights::BeyondTheInstaller,
            ..self
        }
    }

    const fn optional(self) -> Self {
        Self {
            rights: Rights::Optional,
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
    of(MANAGER, "instanceGroupManagers", 60, MANAGED).beyond_the_installer(),
    of(TEMPLATE, "instanceTemplates", 3, INTERFACES).beyond_the_installer(),
    of(
        RULE,
        "forwardingRules",
        15,
        &["target", "backendService", "network", "subnetwork"],
    )
    .plumbing(),
    of(ADDRESS, "addresses", 3, ON_NETWORK).plumbing(),
    of(PROXY, "targetTcpProxies", 3, &["service"]).beyond_the_installer(),
    of(
        BACKEND,
        "backendServices",
        8,
        &["backends.group", "healthChecks", "network"],
    )
    .beyond_the_installer(),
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
    of(ENDPOINTS, "networkEndpointGroups", 3, ON_NETWORK)
        .plumbing()
        .beyond_the_installer(),
    of("compute:vpn-gateway", "vpnGateways", 3, &["network"])
        .plumbing()
        .beyond_the_installer(),
    of(
        "compute:target-vpn-gateway",
        "targetVpnGateways",
        3,
        &["network"],
    )
    .plumbing()
    .beyond_the_installer(),
    of(HTTP_PROXY, "targetHttpProxies", 3, &["urlMap"]).optional(),
    of(
        HTTPS_PROXY,
        "targetHttpsProxies",
        3,
        &["urlMap", "sslCertificates"],
    )
    .optional(),
    // A map's links lie at any depth, so `Found::used` looks for them.
    of(URL_MAP, "urlMaps", 3, &[]).optional(),
    of(CERTIFICATE, "sslCertificates", 3, &[]).optional(),
    of(BACKEND_BUCKET, "backendBuckets", 3, &[]).optional(),
    of(SNAPSHOT, "snapshots", 10, &[]).optional(),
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
