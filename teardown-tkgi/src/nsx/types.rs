//! The table of NSX's types. A key's id is the object's path, which begins with `/infra/` in the Policy API.

/// What a type is to a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It is a cluster's only by a mark, or by evidence of its own.
    Object,
    /// It needs nothing of a cluster, and some versions of NSX lack it.
    Leaf,
    /// It serves every cluster, and stays whatever its tags.
    Foundation,
    /// It belongs to its parent, unless it has a mark. Any parent may have one of ours.
    Entry,
    /// It belongs to its parent, and is listed only below a parent of ours.
    Part,
}

#[derive(Debug)]
pub(super) struct Type {
    pub(super) kind: &'static str,
    pub(super) role: Role,
    /// The kinds that it lies below.
    pub(super) parents: &'static [&'static str],
    /// Where it is listed, below its parent if it has one.
    pub(super) collections: &'static [&'static str],
}

pub(super) const SECTION: &str = "manager:firewall-section";
pub(super) const ROUTER: &str = "manager:logical-router";
pub(super) const ROUTER_PORT: &str = "manager:logical-router-port";
pub(super) const SWITCH: &str = "manager:logical-switch";
pub(super) const LOGICAL_PORT: &str = "manager:logical-port";
pub(super) const MANAGER_POOL: &str = "manager:ip-pool";
pub(super) const MANAGER_ADDRESS: &str = "manager:ip-allocation";
pub(super) const MANAGER_SUBNET: &str = "manager:ip-subnet";
pub(super) const CONTAINER_CLUSTER: &str = "manager:container-cluster";
pub(super) const DOMAIN: &str = "policy:domain";
pub(super) const SECURITY_POLICY: &str = "policy:security-policy";
pub(super) const SEGMENT_PORT: &str = "policy:segment-port";
pub(super) const POLICY_POOL: &str = "policy:ip-pool";
pub(super) const POLICY_ADDRESS: &str = "policy:ip-allocation";
pub(super) const POLICY_SUBNET: &str = "policy:ip-subnet";
const TIER_0: &str = "policy:tier-0";
const TIER_1: &str = "policy:tier-1";
const SEGMENT: &str = "policy:segment";
const TIER_1_SEGMENT: &str = "policy:tier-1-segment";

/// The ports, and the kinds whose listings lead to them.
pub(super) const ON_THE_WAY_TO_PORTS: [&str; 5] =
    [LOGICAL_PORT, SEGMENT_PORT, SEGMENT, TIER_1_SEGMENT, TIER_1];

const fn top(kind: &'static str, role: Role, collections: &'static [&'static str]) -> Type {
    below(&[], kind, role, collections)
}

const fn below(
    parents: &'static [&'static str],
    kind: &'static str,
    role: Role,
    collections: &'static [&'static str],
) -> Type {
    Type {
        kind,
        role,
        parents,
        collections,
    }
}

use Role::{Entry, Foundation, Leaf, Object, Part};

#[rustfmt::skip]
pub(super) static ALL: &[Type] = &[
    top(SECTION, Object, &["firewall/sections"]),
    top("manager:ns-group", Object, &["ns-groups"]),
    top("manager:ip-set", Object, &["ip-sets"]),
    top("manager:lb-service", Object, &["loadbalancer/services"]),
    top("manager:lb-virtual-server", Object, &["loadbalancer/virtual-servers"]),
    top("manager:lb-rule", Object, &["loadbalancer/rules"]),
    top("manager:lb-pool", Object, &["loadbalancer/pools"]),
    top("manager:lb-monitor", Leaf, &["loadbalancer/monitors"]),
    top("manager:lb-persistence-profile", Leaf, &["loadbalancer/persistence-profiles"]),
    top("manager:lb-app-profile", Leaf, &["loadbalancer/application-profiles"]),
    top(ROUTER, Object, &["logical-routers"]),
    below(&[ROUTER], "manager:nat-rule", Entry, &["nat/rules"]),
    top(ROUTER_PORT, Object, &["logical-router-ports"]),
    top(SWITCH, Object, &["logical-switches"]),
    top(LOGICAL_PORT, Object, &["logical-ports"]),
    top("manager:switching-profile", Leaf, &["switching-profiles"]),
    top(MANAGER_POOL, Object, &["pools/ip-pools"]),
    below(&[MANAGER_POOL], MANAGER_ADDRESS, Entry, &["allocations"]),
    top("manager:ip-block", Foundation, &["pools/ip-blocks"]),
    top(MANAGER_SUBNET, Object, &["pools/ip-subnets"]),
    top("manager:certificate", Leaf, &["trust-management/certificates"]),
    top("manager:principal-identity", Leaf, &["trust-management/principal-identities"]),
    top(CONTAINER_CLUSTER, Leaf, &["fabric/container-clusters"]),

    top(DOMAIN, Object, &["/infra/domains"]),
    below(&[DOMAIN], SECURITY_POLICY, Object, &["security-policies"]),
    below(&[DOMAIN], "policy:gateway-policy", Object, &["gateway-policies"]),
    below(&[DOMAIN], "policy:group", Object, &["groups"]),
    top("policy:service", Object, &["/infra/services"]),
    top("policy:lb-service", Object, &["/infra/lb-services"]),
    top("policy:lb-virtual-server", Object, &["/infra/lb-virtual-servers"]),
    top("policy:lb-pool", Object, &["/infra/lb-pools"]),
    top("policy:lb-monitor", Leaf, &["/infra/lb-monitor-profiles"]),
    top("policy:lb-persistence-profile", Leaf, &["/infra/lb-persistence-profiles"]),
    top("policy:lb-app-profile", Leaf, &["/infra/lb-app-profiles"]),
    top(TIER_0, Foundation, &["/infra/tier-0s"]),
    top(TIER_1, Object, &["/infra/tier-1s"]),
    below(&[TIER_0, TIER_1], "policy:nat-rule", Entry, &["nat/USER/nat-rules", "nat/INTERNAL/nat-rules", "nat/DEFAULT/nat-rules"]),
    below(&[TIER_0, TIER_1], "policy:static-route", Entry, &["static-routes"]),
    below(&[TIER_1], "policy:locale-services", Part, &["locale-services"]),
    top(SEGMENT, Object, &["/infra/segments"]),
    below(&[TIER_1], TIER_1_SEGMENT, Object, &["segments"]),
    below(&[SEGMENT, TIER_1_SEGMENT], SEGMENT_PORT, Object, &["ports"]),
    below(&[SEGMENT, TIER_1_SEGMENT], "policy:profile-binding", Part, &[
        "segment-security-profile-binding-maps", "segment-discovery-profile-binding-maps", "segment-qos-profile-binding-maps",
    ]),
    top("policy:segment-profile", Leaf, &[
        "/infra/spoofguard-profiles", "/infra/segment-security-profiles", "/infra/ip-discovery-profiles",
        "/infra/mac-discovery-profiles", "/infra/qos-profiles", "/infra/port-mirroring-profiles",
    ]),
    top(POLICY_POOL, Object, &["/infra/ip-pools"]),
    below(&[POLICY_POOL], POLICY_ADDRESS, Entry, &["ip-allocations"]),
    below(&[POLICY_POOL], POLICY_SUBNET, Part, &["ip-subnets"]),
    top("policy:ip-block", Foundation, &["/infra/ip-blocks"]),
    top("policy:certificate", Leaf, &["/infra/certificates"]),
    OTHER,
];

/// Whatever else a refusal names. It is never listed.
pub(super) const OTHER: Type = top("policy:other", Part, &[]);

pub(super) fn is_policy(path: &str) -> bool {
    path.starts_with("/infra/")
}

/// The type of the object at `path`, if the table has it.
pub(super) fn at(path: &str) -> Option<&'static Type> {
    let (collection, _) = path.rsplit_once('/')?;
    let is_of = |candidate: &Type, own: &str| match collection.strip_suffix(own) {
        Some("") => candidate.parents.is_empty(),
        Some(rest) => {
            let parent = rest.strip_suffix('/').and_then(at);
            parent.is_some_and(|it| candidate.parents.contains(&it.kind))
        }
        None => false,
    };
    ALL.iter()
        .find(|it| it.collections.iter().any(|own| is_of(it, own)))
}

#[cfg(test)]
mod tests {
    use super::at;

    #[test]
    fn a_path_gives_its_type() {
        for (path, kind) in [
            ("logical-routers/r/nat/rules/1025", Some("manager:nat-rule")),
            ("/infra/segments/ports", Some("policy:segment")),
            (
                "/infra/tier-1s/t/segments/s/ports/p",
                Some("policy:segment-port"),
            ),
            (
                "/infra/tier-0s/t/nat/USER/nat-rules/n",
                Some("policy:nat-rule"),
            ),
            ("/infra/domains/default/security-policies/p/rules/r", None),
            ("/infra/tier-0s/t/segments/s", None),
        ] {
            assert_eq!(at(path).map(|it| it.kind), kind, "{path}");
        }
    }
}
