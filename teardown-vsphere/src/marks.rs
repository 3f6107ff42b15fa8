//! How a cluster marks what is its own, and the names that its makers use.

use teardown_core::{Key, Mark, Owner, Tags};

/// Stands for both the installer's tag, which is `ID` in the category `openshift-ID`, and a volume's cluster id.
const CLUSTER: &str = "openshift-cluster";
const KEEP: &str = "teardown-keep";

pub(crate) fn marks() -> Vec<Mark> {
    vec![Mark::value_of(CLUSTER)]
}

/// The key that stands for the cluster. A resource with one of the known whole names is a part of it.
pub(crate) fn cluster_key(infra_id: &str) -> Key {
    Key::new("vsphere:cluster", "", infra_id)
}

pub(crate) fn owner(infra_id: &str) -> Owner {
    Owner::marked(infra_id, &marks()).resource(cluster_key(infra_id))
}

pub(crate) fn category_name(infra_id: &str) -> String {
    format!("openshift-{infra_id}")
}

pub(crate) fn policy_name(infra_id: &str) -> String {
    format!("openshift-storage-policy-{infra_id}")
}

/// Whether a name is `ID` or begins with `ID-`. That alone proves nothing, since a longer id passes too.
pub(crate) fn has_prefix(name: &str, infra_id: &str) -> bool {
    name.strip_prefix(infra_id)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
}

/// An object's tags, from the names of each one's category and of itself.
pub(crate) fn of_tags(attached: Vec<(String, String)>) -> Tags {
    let mut pairs = Vec::new();
    for (category, tag) in attached {
        if tag.trim().eq_ignore_ascii_case(KEEP) {
            pairs.push((KEEP.into(), "true".into()));
        } else if category == category_name(&tag) {
            pairs.push((CLUSTER.into(), tag));
        } else if category != CLUSTER {
            pairs.push((category, tag));
        }
    }
    pairs.into()
}

/// A volume's tags, from the clusters that use it and their labels.
pub(crate) fn of_volume<'a>(
    clusters: impl Iterator<Item = &'a str>,
    labels: impl Iterator<Item = (&'a str, &'a str)>,
) -> Tags {
    let clusters = clusters.filter(|id| !id.is_empty()).map(|id| (CLUSTER, id));
    let pairs = clusters.chain(labels.filter(|(key, _)| *key != CLUSTER));
    Vec::from_iter(pairs.map(|(key, value)| (key.to_owned(), value.to_owned()))).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_installers_category_makes_a_mark() {
        let mark = |category: &str| {
            let tags = of_tags(vec![(category.into(), "demo".into())]);
            tags.get(CLUSTER).map(String::from)
        };
        assert_eq!(mark("openshift-demo").as_deref(), Some("demo"));
        for category in ["openshift-demo-eu", "owners", CLUSTER] {
            assert_eq!(mark(category), None, "{category}");
        }
    }
}
