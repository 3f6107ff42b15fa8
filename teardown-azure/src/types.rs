//! The types that we know. Any other is read at its provider's newest version, and held like a store.

use std::time::Duration;

use teardown_core::{Data, Kind};

pub(crate) const GROUP: &str = "resources:resourcegroups";
pub(crate) const MACHINE: &str = "compute:virtualmachines";
pub(crate) const SCALE_SET: &str = "compute:virtualmachinescalesets";
pub(crate) const DISK: &str = "compute:disks";
pub(crate) const NETWORK: &str = "network:virtualnetworks";
pub(crate) const INTERFACE: &str = "network:networkinterfaces";
pub(crate) const ADDRESS: &str = "network:publicipaddresses";
pub(crate) const ROUTE_TABLE: &str = "network:routetables";
pub(crate) const PUBLIC_ZONE: &str = "network:dnszones";
pub(crate) const PRIVATE_ZONE: &str = "network:privatednszones";
pub(crate) const IDENTITY: &str = "managedidentity:userassignedidentities";
pub(crate) const VAULT: &str = "keyvault:vaults";
pub(crate) const STORAGE_ACCOUNT: &str = "storage:storageaccounts";
pub(crate) const AKS: &str = "containerservice:managedclusters";
pub(crate) const ARO: &str = "redhatopenshift:openshiftclusters";
pub(crate) const ASSIGNMENT: &str = "authorization:roleassignments";
pub(crate) const SUBNET_LINK: &str = "network:subnet-link";
pub(crate) const APPLICATION: &str = "graph:applications";

pub(crate) const RESOURCES_VERSION: &str = "2021-04-01";
pub(crate) const ROLES_VERSION: &str = "2022-04-01";
const NET: &str = "2023-09-01";
const COMPUTE: &str = "2023-09-01";
const DISKS: &str = "2023-04-02";
const GALLERIES: &str = "2022-08-03";
const DNS: &str = "2018-05-01";
const PRIVATE_DNS: &str = "2020-06-01";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    /// It holds no data.
    Plain,
    /// It holds no data, and `--remove-blockers` may delete a stray.
    Plumbing,
    Storage,
    Store,
}

#[derive(Debug)]
pub(crate) struct Type {
    pub(crate) kind: &'static str,
    /// The API version. If there is none, the type's provider is asked for one, and only the resources that may be ours
    /// are read.
    pub(crate) version: Option<&'static str>,
    pub(crate) class: Class,
    seconds: u64,
    /// Its properties that list its users, and not what it uses.
    pub(crate) users: &'static [&'static str],
}

const fn pinned(
    kind: &'static str,
    version: &'static str,
    class: Class,
    seconds: u64,
    users: &'static [&'static str],
) -> Type {
    Type {
        kind,
        version: Some(version),
        class,
        seconds,
        users,
    }
}

const fn unpinned(kind: &'static str, class: Class) -> Type {
    Type {
        kind,
        version: None,
        class,
        seconds: 10,
        users: &[],
    }
}

use Class::*;

#[rustfmt::skip]
pub(crate) static ALL: &[Type] = &[
    pinned(GROUP, RESOURCES_VERSION, Plain, 30, &[]),
    pinned(ASSIGNMENT, ROLES_VERSION, Plain, 1, &[]),
    pinned(MACHINE, COMPUTE, Plain, 20, &[]),
    pinned("compute:virtualmachines.extensions", COMPUTE, Plain, 10, &[]),
    pinned(SCALE_SET, COMPUTE, Plain, 20, &[]),
    pinned("compute:availabilitysets", COMPUTE, Plain, 1, &["virtualMachines"]),
    pinned("compute:proximityplacementgroups", COMPUTE, Plain, 1, &["virtualMachines", "virtualMachineScaleSets", "availabilitySets"]),
    pinned("compute:sshpublickeys", COMPUTE, Plain, 1, &[]),
    pinned("compute:images", COMPUTE, Storage, 5, &[]),
    pinned(DISK, DISKS, Storage, 5, &["shareInfo"]),
    pinned("compute:snapshots", DISKS, Storage, 5, &[]),
    pinned("compute:diskencryptionsets", DISKS, Plain, 5, &[]),
    pinned("compute:galleries", GALLERIES, Plain, 5, &[]),
    pinned("compute:galleries.images", GALLERIES, Plain, 5, &[]),
    pinned("compute:galleries.images.versions", GALLERIES, Storage, 20, &[]),
    pinned(NETWORK, NET, Plain, 5, &["ipConfigurations", "privateEndpoints", "ipConfigurationProfiles", "applicationGatewayIPConfigurations"]),
    pinned(SUBNET_LINK, NET, Plain, 3, &[]),
    pinned(INTERFACE, NET, Plumbing, 3, &["virtualMachine", "privateEndpoint", "privateLinkService", "hostedWorkloads"]),
    pinned("network:loadbalancers", NET, Plain, 5, &["backendIPConfigurations", "backendIPConfiguration", "loadBalancerBackendAddresses"]),
    pinned(ADDRESS, NET, Plain, 5, &["ipConfiguration", "natGateway"]),
    pinned("network:publicipprefixes", NET, Plain, 5, &["publicIPAddresses", "natGateway", "loadBalancerFrontendIpConfiguration"]),
    pinned("network:natgateways", NET, Plumbing, 5, &["subnets"]),
    pinned("network:networksecuritygroups", NET, Plumbing, 3, &["subnets", "networkInterfaces"]),
    pinned("network:applicationsecuritygroups", NET, Plumbing, 3, &[]),
    pinned(ROUTE_TABLE, NET, Plumbing, 3, &["subnets"]),
    pinned("network:privateendpoints", NET, Plumbing, 15, &[]),
    pinned("network:privatelinkservices", NET, Plain, 15, &[]),
    pinned("network:applicationgateways", NET, Plain, 60, &["backendIPConfigurations"]),
    pinned("network:azurefirewalls", NET, Plain, 60, &[]),
    pinned("network:bastionhosts", NET, Plain, 60, &[]),
    pinned(PUBLIC_ZONE, DNS, Plain, 5, &[]),
    pinned(PRIVATE_ZONE, PRIVATE_DNS, Plain, 15, &[]),
    pinned(ZONE_LINK, PRIVATE_DNS, Plain, 15, &[]),
    pinned(IDENTITY, "2023-01-31", Plain, 1, &[]),
    pinned(STORAGE_ACCOUNT, "2023-01-01", Storage, 3, &[]),
    pinned("sql:servers", "2021-11-01", Store, 10, &[]),
    pinned("sql:servers.databases", "2021-11-01", Store, 10, &[]),
    pinned(VAULT, "2023-07-01", Store, 3, &[]),
    pinned(AKS, "2024-05-01", Plain, 60, &[]),
    Type { seconds: 1, ..unpinned(APPLICATION, Plain) },
    unpinned("insights:actiongroups", Plain),
    unpinned("insights:activitylogalerts", Plain),
    unpinned("insights:autoscalesettings", Plain),
    unpinned("insights:metricalerts", Plain),
    unpinned("insights:scheduledqueryrules", Plain),
    unpinned("network:connections", Plain),
    unpinned("network:firewallpolicies", Plain),
    unpinned("network:localnetworkgateways", Plain),
    unpinned("network:networkwatchers", Plain),
    unpinned("network:trafficmanagerprofiles", Plain),
    unpinned("network:virtualnetworkgateways", Plain),
    unpinned(ARO, Plain),
    unpinned("web:serverfarms", Plain),
];

pub(crate) const ZONE_LINK: &str = "network:privatednszones.virtualnetworklinks";
const PUBLIC_RECORD: Type = pinned("network:dnszones.*", DNS, Plain, 1, &[]);
const PRIVATE_RECORD: Type = pinned("network:privatednszones.*", PRIVATE_DNS, Plain, 1, &[]);
const UNKNOWN: Type = unpinned("*", Store);

pub(crate) fn of(kind: &str) -> &'static Type {
    let known = ALL.iter().find(|it| it.kind == kind);
    known.unwrap_or(match kind.split_once('.') {
        Some((PUBLIC_ZONE, _)) => &PUBLIC_RECORD,
        Some((PRIVATE_ZONE, _)) => &PRIVATE_RECORD,
        _ => &UNKNOWN,
    })
}

pub(crate) fn is_record(kind: &str) -> bool {
    [PUBLIC_RECORD.kind, PRIVATE_RECORD.kind].contains(&of(kind).kind)
}

/// Whether Azure refuses to delete its parent while it is there.
pub(crate) fn holds_its_parent(kind: &str) -> bool {
    kind == ZONE_LINK || kind.starts_with("compute:galleries.")
}

/// The known types that lie directly below this one, and are listed there.
pub(crate) fn children(kind: &str) -> impl Iterator<Item = (&'static Type, &'static str)> {
    let children = ALL
        .iter()
        .filter_map(|it| Some((it, it.kind.rsplit_once('.')?)));
    children
        .filter(move |(_, (parent, _))| *parent == kind)
        .map(|(it, (_, name))| (it, name))
}

impl Type {
    pub(crate) fn data(&self) -> Data {
        match self.class {
            Storage => Data::Storage,
            Store => Data::Store,
            _ => Data::None,
        }
    }

    /// Its type as Azure writes it, if the whole subscription is listed for it.
    pub(crate) fn listed_as(&self) -> Option<String> {
        let is_listed = self.version.is_some()
            && !self.kind.contains('.')
            && ![GROUP, ASSIGNMENT, SUBNET_LINK].contains(&self.kind);
        is_listed.then(|| format!("microsoft.{}", self.kind.replace(':', "/")))
    }

    pub(crate) fn schedule(&self) -> Kind {
        Kind::default()
            .with_estimate(Duration::from_secs(self.seconds))
            .with_data(self.data())
            .with_plumbing(self.class == Plumbing)
            .with_container(self.kind == GROUP)
            .with_foundation([GROUP, NETWORK].contains(&self.kind))
    }
}

/// Named so that `--skip-kind` knows them. Records of other types are treated alike.
pub(crate) const USUAL_RECORDS: [&str; 3] = [
    "network:dnszones.a",
    "network:dnszones.aaaa",
    "network:dnszones.cname",
];
