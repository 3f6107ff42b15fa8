//! Tells from a name which cluster it points to.

use std::collections::HashMap;

use md5::{Digest, Md5};
use teardown_core::{Mark, Resource, Selector, Tags};
use teardown_openshift::names::{self, InfraIds, Prefix};

use crate::{
    kops::{self, Kops},
    site::Site,
    volumes::Volumes,
};

pub(crate) const CLUSTER_API_LABEL: &str = "capg-cluster-";
pub(crate) const CLUSTER_LABELS: [&str; 2] = ["kubernetes-io-cluster-", CLUSTER_API_LABEL];
pub(crate) const GKE_LABEL: &str = "goog-k8s-cluster-name";
/// These have the cluster's name as their value.
pub(crate) const NAME_LABELS: [&str; 2] = [kops::LABEL, GKE_LABEL];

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

/// The cluster that a name points to. This is only a hint, and not a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign<'a> {
    /// Our infra id, and what follows it.
    Prefix(&'a str, &'a str),
    /// The cloud controller's digest of our infra id.
    Digest(&'a str),
    Other(&'a str),
    None,
}

#[derive(Debug)]
pub(crate) struct Clusters {
    ids: InfraIds,
    by_uid: HashMap<String, String>,
    volumes: Volumes,
    kops: Kops,
}

impl Clusters {
    pub(crate) fn selected(site: &Site, selector: &Selector) -> Self {
        let installed = site.metadata.as_ref().map(|it| it.infra_id.as_str());
        let mut clusters = Self {
            ids: InfraIds::new(&names::GCP, installed),
            by_uid: HashMap::new(),
            volumes: Volumes::default(),
            kops: Kops::selected(selector),
        };
        for term in selector.owners().flat_map(|owner| owner.terms()) {
            if let Some(id) = owned_by(term).filter(|&id| clusters.ids.add_ours(id)) {
                clusters.by_uid.insert(uid(id), id.into());
                term.iter()
                    .for_each(|(label, _)| clusters.volumes.add(id, label));
            }
        }
        clusters
    }

    pub(crate) fn ours(&self) -> impl Iterator<Item = &str> {
        self.ids.ours()
    }

    pub(crate) fn volumes(&self) -> &Volumes {
        &self.volumes
    }

    pub(crate) fn kops(&self) -> &Kops {
        &self.kops
    }

    /// Our infra id, if a machine set of that cluster could have given this name to a machine.
    pub(crate) fn machine<'a>(&self, name: &'a str) -> Option<&'a str> {
        self.ids.machine(name)
    }

    /// Takes note of the other clusters that these labels name.
    pub(crate) fn learn(&mut self, labels: &Tags) {
        self.kops.learn(labels);
        let others: Vec<_> = labels
            .iter()
            .filter_map(|(key, _)| self.other_in(key))
            .collect();
        for id in others {
            if self.ids.add_other(id) {
                self.by_uid.insert(uid(id), id.into());
                self.volumes.contest(id);
            }
        }
    }

    pub(crate) fn other_in<'a>(&self, label: &'a str) -> Option<&'a str> {
        id_in(label).filter(|id| !self.ids.is_ours(id) && !self.volumes.is_prefix(id))
    }

    /// The one of our clusters that these labels mark as the owner.
    pub(crate) fn labelled<'a>(&self, labels: &'a Tags) -> Option<&'a str> {
        let owners = labels
            .iter()
            .filter(|&(_, value)| value == "owned")
            .filter_map(|(key, _)| id_in(key));
        owners.into_iter().find(|id| self.ids.is_ours(id))
    }

    pub(crate) fn is_distinctive(&self, id: &str) -> bool {
        self.ids.is_distinctive(id)
    }

    pub(crate) fn sign<'a>(&'a self, name: &'a str) -> Sign<'a> {
        match self.ids.prefix(name) {
            Some(Prefix::Ours(id, rest)) => Sign::Prefix(id, rest),
            Some(Prefix::Other(id)) => Sign::Other(id),
            None => self.digest_in(name),
        }
    }

    fn digest_in(&self, name: &str) -> Sign<'_> {
        let mut words = name
            .strip_prefix("k8s-")
            .into_iter()
            .flat_map(|rest| rest.split('-'));
        match words.find_map(|word| self.by_uid.get(word)) {
            Some(id) if self.ids.is_ours(id) => Sign::Digest(id),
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
        self.ids.installers(kind, place, name)
    }

    /// States what `name` shows about a resource that its labels do not select.
    pub(crate) fn by_name(&self, resource: Resource, place: &str, name: &str) -> Resource {
        match self.sign(name) {
            Sign::Digest(id) => resource.resembles_ours(format!("only its name ties it to {id}")),
            Sign::Other(id) => resource.foreign_because(format!("named after the cluster {id}")),
            Sign::Prefix(..) | Sign::None => self.ids.claim(resource, place, name),
        }
    }
}

#[cfg(test)]
mod tests {
    use teardown_core::Provider;

    use super::*;
    use crate::{Access, Gcp, Target};

    fn target() -> Target {
        Target::labelled("acme-dev", [("kubernetes-io-cluster-demo-x7k2p", "owned")]).unwrap()
    }

    #[test]
    fn the_cloud_controllers_digest_points_to_its_cluster() {
        let clusters = Clusters::selected(&target().site, &target().owner().into());
        assert_eq!(
            clusters.sign("k8s-ig--6055e31a27c99296"),
            Sign::Digest("demo-x7k2p")
        );
    }

    #[test]
    fn the_installers_names_are_for_kinds_that_exist() {
        let kinds = Gcp::new(&target(), Access::token("dummy").unwrap()).kinds();
        for kind in names::GCP.kinds() {
            assert!(kinds.contains(&kind.into()), "{kind}");
        }
    }
}
