//! The names that kops gives. It labels only templates, machines, disks and forwarding rules, and ends every other
//! name with the cluster's.
//!
//! Anyone might call something `api-prod`, so a name counts only beside a resource that has the cluster's label.

use std::collections::{BTreeMap, BTreeSet};

use teardown_core::{Resource, Selector, Tags};

use crate::{
    compute::{Witnesses, kinds},
    iam::ACCOUNT,
};

/// Its value is the cluster's name, with dashes for dots.
pub(crate) const LABEL: &str = "k8s-io-cluster-name";
const HASH_LENGTH: usize = 6;

const BALANCERS: &[&str] = &[
    "api",
    "kops-controller",
    "etcd",
    "etcd-main",
    "api-@",
    "etcd-@",
];
const FIREWALLS: &[&str] = &[
    "https-api",
    "kubernetes-master-https",
    "pod-cidrs-to-https-api",
    "pod-cidrs-to-node",
    "kops-controller",
    "cilium-etcd",
    "lb-health-checks",
    "master-to-master",
    "master-to-node",
    "node-to-master",
    "node-to-node",
    "nodeport-external-to-node",
    "ssh-external-to-master",
    "ssh-external-to-node",
    "ssh-external-to-bastion",
    "bastion-to-master-ssh",
    "bastion-to-node-ssh",
];

/// What kops puts before the cluster's name. `@` is the region, after which it calls a subnet by default.
fn prefixes(kind: &str) -> &'static [&'static str] {
    match kind {
        kinds::ADDRESS
        | kinds::BACKEND
        | kinds::POOL
        | kinds::CHECK
        | kinds::HTTP_CHECK
        | kinds::RULE => BALANCERS,
        kinds::FIREWALL => FIREWALLS,
        kinds::ROUTER => &["nat"],
        kinds::SUBNET => &["@", "utility-@"],
        ACCOUNT => &["control-plane", "node", "bastion"],
        _ => &[],
    }
}

#[derive(Debug, Default)]
pub(crate) struct Kops {
    ours: BTreeSet<String>,
    /// Each cluster whose label has been seen, and the end of its names where they are cut short.
    seen: BTreeMap<String, String>,
}

impl Kops {
    pub(crate) fn selected(selector: &Selector) -> Self {
        let terms = selector.owners().flat_map(|owner| owner.terms());
        let whole = terms.filter(|term| term.iter().count() == 1);
        Self {
            ours: whole
                .filter_map(|term| term.get(LABEL))
                .map(Into::into)
                .collect(),
            seen: BTreeMap::new(),
        }
    }

    pub(crate) fn learn(&mut self, labels: &Tags) {
        if let Some(cluster) = labels.get(LABEL).filter(|it| !it.is_empty()) {
            self.seen
                .entry(cluster.into())
                .or_insert_with(|| format!("-{}", hash(cluster)));
        }
    }

    pub(crate) fn ours(&self) -> impl Iterator<Item = &str> {
        self.ours.iter().map(String::as_str)
    }

    pub(crate) fn is_ours(&self, cluster: &str) -> bool {
        self.ours.contains(cluster)
    }

    /// The clusters that a name ends in. There may be several, since one cluster's name may end in another's.
    fn bearers(&self, name: &str) -> impl Iterator<Item = &str> {
        let bears = move |cluster: &&str| {
            name.strip_suffix(cluster)
                .is_some_and(|rest| rest.is_empty() || rest.ends_with('-'))
                || self
                    .seen
                    .get(*cluster)
                    .is_some_and(|hash| name.ends_with(hash))
        };
        self.seen
            .keys()
            .chain(&self.ours)
            .map(String::as_str)
            .filter(bears)
    }

    /// The longest of those.
    pub(crate) fn bearer(&self, name: &str) -> Option<&str> {
        self.bearers(name).max_by_key(|cluster| cluster.len())
    }

    /// The cluster for which kops gives the whole of `name` to this kind.
    pub(crate) fn maker(&self, kind: &str, place: &str, name: &str) -> Option<&str> {
        let longest = if kind == ACCOUNT { 30 } else { 63 };
        let has_twin = kind == kinds::FIREWALL;
        let has_made = |cluster: &&str| {
            let fits =
                |prefix: &str| name == suffixed(&prefix.replace('@', place), cluster, longest);
            prefixes(kind)
                .iter()
                .any(|it| fits(it) || (has_twin && fits(&format!("{it}-ipv6"))))
        };
        self.bearers(name)
            .filter(has_made)
            .max_by_key(|cluster| cluster.len())
    }

    /// States what `name` shows about a resource that its labels do not select.
    pub(crate) fn by_name(
        &self,
        resource: Resource,
        place: &str,
        name: &str,
        witnesses: &Witnesses,
    ) -> Resource {
        match (
            self.maker(resource.key.kind(), place, name),
            self.bearer(name),
        ) {
            (Some(cluster), _) if self.is_ours(cluster) => {
                let reason = format!("kops gives this whole name to a part of {cluster}");
                witnesses.cite_kops(resource, cluster, &reason)
            }
            (Some(other), _) => {
                resource.foreign_because(format!("named after the cluster {other}"))
            }
            // In a sweep, every owner might be one of kops.
            (None, Some(cluster)) if self.is_ours(cluster) && self.seen.contains_key(cluster) => {
                resource.resembles_ours(format!("its name ends with {cluster}, which is no proof"))
            }
            (None, _) => resource,
        }
    }
}

/// A name that would be too long has the start of the cluster's, and then a hash of all of it.
fn suffixed(prefix: &str, cluster: &str, longest: usize) -> String {
    let room = longest.saturating_sub(prefix.len() + 1);
    if cluster.len() <= room {
        return format!("{prefix}-{cluster}");
    }
    let start: String = cluster
        .chars()
        .take(room.saturating_sub(HASH_LENGTH + 1))
        .collect();
    format!("{prefix}-{start}-{}", hash(cluster))
}

/// The first six digits of its 32-bit FNV-1a, in base 32.
fn hash(cluster: &str) -> String {
    let step = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    let digest = cluster.bytes().fold(0x811c_9dc5, step);
    data_encoding::BASE32HEX_NOPAD.encode(&digest.to_be_bytes())[..HASH_LENGTH].to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seen(clusters: &[&str]) -> Kops {
        let mut kops = Kops::default();
        for &cluster in clusters {
            kops.learn(&Tags::from([(LABEL, cluster)]));
        }
        kops
    }

    /// The names are from kops's own `tests/integration/update_cluster/minimal_gce_longclustername`.
    #[test]
    fn a_long_name_is_cut_as_kops_cuts_it() {
        let cluster = "minimal-gce-with-a-very-very-very-very-very-long-name-example-com";
        let kops = seen(&[cluster]);
        for (kind, name) in [
            (
                kinds::FIREWALL,
                "node-to-node-minimal-gce-with-a-very-very-very-very-very-96dqvi",
            ),
            (
                kinds::SUBNET,
                "us-test1-minimal-gce-with-a-very-very-very-very-very-lon-96dqvi",
            ),
        ] {
            assert_eq!(kops.maker(kind, "us-test1", name), Some(cluster), "{name}");
        }
    }

    #[test]
    fn a_longer_cluster_keeps_its_names() {
        let kops = seen(&["demo-local", "ipv6-demo-local", "api-demo-local"]);
        assert_eq!(
            kops.maker(kinds::FIREWALL, "", "https-api-ipv6-demo-local"),
            Some("ipv6-demo-local")
        );
        assert_eq!(
            kops.maker(kinds::POOL, "us-east1", "api-eu-demo-local"),
            None
        );
        assert_eq!(
            kops.maker(kinds::POOL, "us-east1", "api-demo-local"),
            Some("demo-local")
        );
    }
}
