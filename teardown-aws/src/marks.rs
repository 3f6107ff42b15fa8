//! The tags by which clusters on AWS mark what is theirs.

use std::collections::{BTreeMap, BTreeSet};

use teardown_core::{Mark, Owner, Selector, Tags};

const CLUSTER: &str = "kubernetes.io/cluster/";
const CLUSTER_API: &str = "sigs.k8s.io/cluster-api-provider-aws/cluster/";

pub(crate) fn all() -> Vec<Mark> {
    vec![
        Mark::key_prefix(CLUSTER),
        Mark::key_prefix(CLUSTER_API),
        Mark::value_of("KubernetesCluster"),
    ]
}

/// The owner of what has all of `tags`, with the id `KEY=VALUE,...`.
///
/// A lone cluster mark stands for that cluster, with its id and all of its marks, as for the installer and for kops.
pub fn owner_of(tags: impl Into<Tags>) -> Owner {
    Owner::of_tags(tags, &all())
}

/// Tag keys, each with its values, such that whatever is selected or shared has one of the pairs.
pub(crate) fn search_terms(selector: &Selector) -> BTreeMap<String, BTreeSet<String>> {
    let is_mark = |key: &str| key.starts_with(CLUSTER) || key.starts_with(CLUSTER_API);
    let mut search: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for term in selector.owners().flat_map(Owner::terms) {
        if let Some((key, value)) = term.iter().max_by_key(|&(key, _)| is_mark(key)) {
            let values = search.entry(key.into()).or_default();
            values.insert(value.into());
            values.extend(is_mark(key).then(|| "shared".into()));
        }
    }
    search
}

pub(crate) fn is_of(owner: &Owner, tags: &Tags) -> bool {
    let fits = |(key, value): (&str, &str)| {
        tags.get(key)
            .is_some_and(|own| own == value || own == "shared")
    };
    owner.terms().iter().any(|term| term.iter().all(fits))
}
