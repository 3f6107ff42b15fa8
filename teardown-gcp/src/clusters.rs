//! Tells from a name which cluster it points to.

use std::collections::{BTreeSet, HashMap, HashSet};

use md5::{Digest, Md5};
use teardown_core::{Mark, Resource, Selector, Tags};

use crate::suffixes;

pub(crate) const CLUSTER_LABELS: [&str; 2] = ["kubernetes-io-cluster-", "capg-cluster-"];
/// The installer draws the last five characters of an infra id from these.
const RANDOM: &str = "bcdfghjklmnpqrstvwxz2456789";
const VOLUME_PREFIX_LENGTH: usize = 22;

pub(crate) fn marks() -> Vec<Mark> {
    let by_value = ["k8s-io-cluster-name", "goog-k8s-cluster-name"].map(Mark::value_of);
    CLUSTER_LABELS.map(Mark::key_prefix).into_iter().chain(by_value).collect()
}

fn id_in(label: &str) -> Option<&str> {
    CLUSTER_LABELS.iter().find_map(|prefix| label.strip_prefix(prefix)).filter(|id| !id.is_empty())
}

/// The infra id, if a term asks for nothing but that cluster's label.
pub(crate) fn owned_by(term: &Tags) -> Option<&str> {
    match term.iter().collect::<Vec<_>>()[..] {
        [(key, "owned")] => id_in(key),
        _ => None,
    }
}

/// What the in-tree volume provisioner calls the cluster. A long id loses its random part.
pub(crate) fn volume_prefix(id: &str) -> String {
    format!("{id}-dynamic").chars().take(VOLUME_PREFIX_LENGTH).collect()
}

/// The cloud controller's id for a cluster.
fn uid(id: &str) -> String {
    Md5::digest(id).iter().take(8).map(|byte| format!("{byte:02x}")).collect()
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
    ours: BTreeSet<String>,
    /// Our [volume prefixes](volume_prefix), each with its id.
    volumes: HashMap<String, String>,
    others: HashSet<String>,
    by_uid: HashMap<String, String>,
}

impl Clusters {
    pub(crate) fn selected(selector: &Selector) -> Self {
        let terms = selector.owners().flat_map(|owner| owner.terms());
        let mut ours: BTreeSet<String> = terms.filter_map(owned_by).map(str::to_owned).collect();
        let aliases: Vec<_> =
            ours.iter().map(|id| (volume_prefix(id), id)).filter(|(alias, id)| alias != *id).collect();
        let aliases: HashSet<_> = aliases.into_iter().map(|(alias, _)| alias).collect();
        ours.retain(|id| !aliases.contains(id));
        let volumes = ours.iter().map(|id| (volume_prefix(id), id.clone())).collect();
        let by_uid = ours.iter().map(|id| (uid(id), id.clone())).collect();
        Self { ours, volumes, others: HashSet::new(), by_uid }
    }

    pub(crate) fn ours(&self) -> impl Iterator<Item = &str> {
        self.ours.iter().map(String::as_str)
    }

    /// Takes note of the other clusters that these labels name.
    pub(crate) fn learn(&mut self, labels: &Tags) {
        let others: Vec<_> = labels.iter().filter_map(|(key, _)| self.other_in(key)).collect();
        for id in others {
            if self.others.insert(id.into()) {
                self.by_uid.insert(uid(id), id.into());
            }
        }
    }

    pub(crate) fn other_in<'a>(&self, label: &'a str) -> Option<&'a str> {
        id_in(label).filter(|id| !self.ours.contains(*id) && !self.volumes.contains_key(*id))
    }

    /// The longest id wins, since a cluster may be named after another's infra id.
    pub(crate) fn sign<'a>(&'a self, name: &'a str) -> Sign<'a> {
        for end in std::iter::once(name.len()).chain(name.rmatch_indices('-').map(|(at, _)| at)) {
            let (id, rest) = name.split_at(end);
            if self.ours.contains(id) {
                return Sign::Prefix(id, rest);
            }
            if self.others.contains(id) || (ends_at_random(id) && suffixes::is_known_for_any_kind(rest)) {
                return Sign::Other(id);
            }
        }
        let mut words = name.strip_prefix("k8s-").into_iter().flat_map(|rest| rest.split('-'));
        match words.find_map(|word| self.by_uid.get(word)) {
            Some(id) if self.ours.contains(id) => Sign::Digest(id),
            Some(id) => Sign::Other(id),
            None => Sign::None,
        }
    }

    /// The infra id and suffix, if `name` is a whole name that the installer gives to this kind.
    pub(crate) fn installers<'a>(&'a self, kind: &str, place: &str, name: &'a str) -> Option<(&'a str, &'a str)> {
        match self.sign(name) {
            Sign::Prefix(id, suffix) if suffixes::is_known(kind, place, suffix) => Some((id, suffix)),
            _ => None,
        }
    }

    /// States what `name` shows about a resource that its labels do not select.
    pub(crate) fn by_name(&self, resource: Resource, place: &str, name: &str) -> Resource {
        match self.sign(name) {
            Sign::Prefix(id, suffix) if suffixes::is_known(resource.key.kind(), place, suffix) => {
                resource.named_after(id, suffix)
            }
            Sign::Prefix(id, _) => resource.resembles_ours(format!("its name starts with {id}, which is no proof")),
            Sign::Digest(id) => resource.resembles_ours(format!("only its name ties it to {id}")),
            Sign::Other(id) => resource.foreign_because(format!("named after the cluster {id}")),
            Sign::None => resource,
        }
    }

    /// Our infra id, if this is the name of one of its in-tree volumes; or of a sibling's, where the id was cut.
    pub(crate) fn of_volume(&self, name: &str) -> Option<&str> {
        let (prefix, _) = name.rsplit_once("-pvc-").filter(|(_, uuid)| uuid::Uuid::try_parse(uuid).is_ok())?;
        self.volumes.get(prefix).map(String::as_str)
    }

    /// A label with only the start of our id could as well be a sibling's, so it counts neither way.
    pub(crate) fn without_shortened_label(&self, mut resource: Resource) -> Resource {
        if !resource.tags.iter().any(|(key, _)| self.is_shortened(key)) {
            return resource;
        }
        resource.tags = resource.tags.iter().filter(|(key, _)| !self.is_shortened(key)).collect();
        resource.resembles_ours("its label has only the start of our id")
    }

    fn is_shortened(&self, label: &str) -> bool {
        id_in(label).is_some_and(|short| self.volumes.get(short).is_some_and(|id| short.len() < id.len()))
    }
}

fn ends_at_random(id: &str) -> bool {
    id.rsplit_once('-').is_some_and(|(_, last)| last.len() == 5 && last.chars().all(|c| RANDOM.contains(c)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Target;

    fn clusters(id: &str) -> Clusters {
        let target = Target::labelled("acme-dev", [(format!("kubernetes-io-cluster-{id}"), "owned")]).unwrap();
        Clusters::selected(&target.owner().into())
    }

    #[test]
    fn the_longest_id_claims_a_name() {
        let mut clusters = clusters("demo-x7k2p");
        clusters.learn(&[("capg-cluster-demo-x7k2p-us", "owned"), ("capg-cluster-demo", "owned")].into());
        for (name, sign) in [
            ("demo-x7k2p-api", Sign::Prefix("demo-x7k2p", "-api")),
            ("demo-x7k2p-worker-b-q9w8z", Sign::Prefix("demo-x7k2p", "-worker-b-q9w8z")),
            ("demo-x7k2p-dynamic-x", Sign::Prefix("demo-x7k2p", "-dynamic-x")),
            ("demo-x7k2p-us-anything", Sign::Other("demo-x7k2p-us")),
            ("demo-x7k2p-eu-q9w8z-api", Sign::Other("demo-x7k2p-eu-q9w8z")),
            ("demo-x7k2p-openshift-q9w8z-master-node", Sign::Other("demo-x7k2p-openshift-q9w8z")),
            ("demo-x7k2pp-api", Sign::Other("demo")),
            ("k8s-ig--6055e31a27c99296", Sign::Digest("demo-x7k2p")),
            ("my-demo-x7k2p-api", Sign::None),
        ] {
            assert_eq!(clusters.sign(name), sign, "{name}");
        }
    }

    #[test]
    fn only_a_cut_label_is_doubted() {
        assert!(clusters("twenty-one-characters-x7k2p").is_shortened("kubernetes-io-cluster-twenty-one-characters-"));
        assert!(!clusters("demo-x7k2p").is_shortened("kubernetes-io-cluster-demo-x7k2p-dynamic"));
        let exact = clusters("sixteen-letters0-x7k2p");
        assert!(!exact.is_shortened("kubernetes-io-cluster-sixteen-letters0-x7k2p"));
        assert_eq!(exact.ours().count(), 1);
    }
}
