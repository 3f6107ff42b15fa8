//! Tells from a name which cluster it points to.

use std::collections::{HashMap, HashSet};

use md5::{Digest, Md5};
use teardown_core::{Mark, Resource, Selector, Tags};

use crate::{site::Site, suffixes, volumes::Volumes};

pub(crate) const CLUSTER_LABELS: [&str; 2] = ["kubernetes-io-cluster-", "capg-cluster-"];
pub(crate) const GKE_LABEL: &str = "goog-k8s-cluster-name";
/// These have the cluster's name as their value.
pub(crate) const NAME_LABELS: [&str; 2] = ["k8s-io-cluster-name", GKE_LABEL];
/// The installer draws the last five characters of an infra id from these.
const RANDOM: &str = "bcdfghjklmnpqrstvwxz2456789";

pub(crate) fn marks() -> Vec<Mark> {
    CLUSTER_LABELS
        .map(Mark::key_prefix)
        .into_iter()
        .chain(NAME_LABELS.map(Mark::value_of))
        .collect()
}

pub(crate) fn id_in(label: &str) -> Option<&str> {
    CLUSTER_LABELS
        .iter()
        .find_map(|prefix| label.strip_prefix(prefix))
        .filter(|id| !id.is_empty())
}

/// The infra id, if a term asks for nothing but that cluster's label.
pub(crate) fn owned_by(term: &Tags) -> Option<&str> {
    match term.iter().collect::<Vec<_>>()[..] {
        [(key, "owned")] => id_in(key),
        _ => None,
    }
}

/// The cloud controller's id for a cluster.
fn uid(id: &str) -> String {
    hex::encode(&Md5::digest(id)[..8])
}

/// The cluster that a name points to. It is no verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign<'a> {
    /// Our infra id, and what follows it.
    Prefix(&'a str, &'a str),
    /// The cloud controller's digest of our infra id.
    Digest(&'a str),
    Other(&'a str),
    None,
}

#[derive(Debug, Default)]
pub(crate) struct Clusters {
    ours: HashSet<String>,
    /// The id in `metadata.json`, which the installer is known to have used.
    installed: Option<String>,
    others: HashSet<String>,
    by_uid: HashMap<String, String>,
    volumes: Volumes,
}

impl Clusters {
    pub(crate) fn selected(site: &Site, selector: &Selector) -> Self {
        let installed = site
            .metadata
            .as_ref()
            .map(|metadata| metadata.infra_id.clone());
        let mut clusters = Self {
            installed,
            ..Self::default()
        };
        for term in selector.owners().flat_map(|owner| owner.terms()) {
            if let Some(id) = owned_by(term).filter(|&id| clusters.ours.insert(id.into())) {
                clusters.by_uid.insert(uid(id), id.into());
                term.iter()
                    .for_each(|(label, _)| clusters.volumes.add(id, label));
            }
        }
        clusters
    }

    pub(crate) fn ours(&self) -> impl Iterator<Item = &str> {
        self.ours.iter().map(String::as_str)
    }

    pub(crate) fn volumes(&self) -> &Volumes {
        &self.volumes
    }

    /// Takes note of the other clusters that these labels name.
    pub(crate) fn learn(&mut self, labels: &Tags) {
        let others: Vec<_> = labels
            .iter()
            .filter_map(|(key, _)| self.other_in(key))
            .collect();
        for id in others {
            if self.others.insert(id.into()) {
                self.by_uid.insert(uid(id), id.into());
                self.volumes.contest(id);
            }
        }
    }

    pub(crate) fn other_in<'a>(&self, label: &'a str) -> Option<&'a str> {
        id_in(label).filter(|id| !self.ours.contains(*id) && !self.volumes.is_prefix(id))
    }

    /// The one of our clusters that these labels mark as the owner.
    pub(crate) fn labelled<'a>(&self, labels: &'a Tags) -> Option<&'a str> {
        let owners = labels
            .iter()
            .filter(|&(_, value)| value == "owned")
            .filter_map(|(key, _)| id_in(key));
        owners.into_iter().find(|id| self.ours.contains(*id))
    }

    /// Anyone might call something `prod-network`. An id is proof only if it is known to be an installer's.
    pub(crate) fn is_distinctive(&self, id: &str) -> bool {
        ends_at_random(id) || self.installed.as_deref() == Some(id)
    }

    /// The longest id wins, since a cluster may be named after another's infra id.
    pub(crate) fn sign<'a>(&'a self, name: &'a str) -> Sign<'a> {
        for end in std::iter::once(name.len()).chain(name.rmatch_indices('-').map(|(at, _)| at)) {
            let (id, rest) = name.split_at(end);
            if self.ours.contains(id) {
                return Sign::Prefix(id, rest);
            }
            if self.others.contains(id)
                || (ends_at_random(id) && suffixes::is_known_for_any_kind(rest))
            {
                return Sign::Other(id);
            }
        }
        let mut words = name
            .strip_prefix("k8s-")
            .into_iter()
            .flat_map(|rest| rest.split('-'));
        match words.find_map(|word| self.by_uid.get(word)) {
            Some(id) if self.ours.contains(id) => Sign::Digest(id),
            Some(id) => Sign::Other(id),
            None => Sign::None,
        }
    }

    /// The infra id and suffix, if `name` is a whole name that the installer gives to this kind.
    pub(crate) fn installers<'a>(
        &'a self,
        kind: &str,
        place: &str,
        name: &'a str,
    ) -> Option<(&'a str, &'a str)> {
        match self.sign(name) {
            Sign::Prefix(id, suffix)
                if self.is_distinctive(id) && suffixes::is_known(kind, place, id, suffix) =>
            {
                Some((id, suffix))
            }
            _ => None,
        }
    }

    /// States what `name` shows about a resource that its labels do not select.
    pub(crate) fn by_name(&self, resource: Resource, place: &str, name: &str) -> Resource {
        if let Some((id, suffix)) = self.installers(resource.key.kind(), place, name) {
            return resource.named_after(id, suffix);
        }
        match self.sign(name) {
            Sign::Prefix(id, _) => {
                resource.resembles_ours(format!("its name starts with {id}, which is no proof"))
            }
            Sign::Digest(id) => resource.resembles_ours(format!("only its name ties it to {id}")),
            Sign::Other(id) => resource.foreign_because(format!("named after the cluster {id}")),
            Sign::None => resource,
        }
    }
}

fn ends_at_random(id: &str) -> bool {
    id.rsplit_once('-')
        .is_some_and(|(_, last)| last.len() == 5 && last.chars().all(|c| RANDOM.contains(c)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Target;

    fn clusters(id: &str) -> Clusters {
        let target = Target::labelled(
            "acme-dev",
            [(format!("kubernetes-io-cluster-{id}"), "owned")],
        )
        .unwrap();
        Clusters::selected(&target.site, &target.owner().into())
    }

    #[test]
    fn the_longest_id_claims_a_name() {
        let mut clusters = clusters("demo-x7k2p");
        clusters.learn(
            &[
                ("capg-cluster-demo-x7k2p-us", "owned"),
                ("capg-cluster-demo", "owned"),
            ]
            .into(),
        );
        for (name, sign) in [
            ("demo-x7k2p-api", Sign::Prefix("demo-x7k2p", "-api")),
            (
                "demo-x7k2p-worker-b-q9w8z",
                Sign::Prefix("demo-x7k2p", "-worker-b-q9w8z"),
            ),
            (
                "demo-x7k2p-dynamic-x",
                Sign::Prefix("demo-x7k2p", "-dynamic-x"),
            ),
            ("demo-x7k2p-us-anything", Sign::Other("demo-x7k2p-us")),
            (
                "demo-x7k2p-eu-q9w8z-api",
                Sign::Other("demo-x7k2p-eu-q9w8z"),
            ),
            (
                "demo-x7k2p-openshift-q9w8z-master-node",
                Sign::Other("demo-x7k2p-openshift-q9w8z"),
            ),
            ("demo-x7k2pp-api", Sign::Other("demo")),
            ("k8s-ig--6055e31a27c99296", Sign::Digest("demo-x7k2p")),
            ("my-demo-x7k2p-api", Sign::Other("my-demo-x7k2p")),
            ("my-demo-x7k2p-notes", Sign::None),
        ] {
            assert_eq!(clusters.sign(name), sign, "{name}");
        }
    }
}
