//! The tags by which clusters on AWS mark what is theirs, and backup tools what should outlive them.

use std::collections::{BTreeMap, BTreeSet};

use teardown_core::{Mark, Owner, Resource, Selector, Tags};

use crate::{environments, session::Session};

const CLUSTER: &str = "kubernetes.io/cluster/";
const CLUSTER_API: &str = "sigs.k8s.io/cluster-api-provider-aws/cluster/";
const LEGACY: &str = "KubernetesCluster";

/// Keys whose value is a cluster's id. `karpenter.sh/discovery` is none: people put it on what they only lend.
const CONTROLLERS: [&str; 4] = [
    // The AWS Load Balancer Controller, and its first version.
    "elbv2.k8s.aws/cluster",
    "ingress.k8s.aws/cluster",
    // The VPC CNI.
    "cluster.k8s.amazonaws.com/name",
    // The EBS CSI driver.
    "ebs.csi.aws.com/cluster-name",
];
/// Karpenter's keys for a cluster's id. Unlike the controllers above, it makes kinds that only the tag index reveals.
const KARPENTER: [&str; 3] = [
    "eks:eks-cluster-name",
    "karpenter.k8s.aws/cluster",
    "karpenter.sh/managed-by",
];

pub(crate) const DELETE_BACKUPS: &str = "aws.delete-backups";

/// Keys that a tool puts on its backups, beside the tags that they inherit.
const BACKUPS: [(&str, &str); 5] = [
    ("velero.io/backup", "Velero"),
    ("velero.io/backup-location", "Velero"),
    ("ark.heptio.com/backup", "Velero"),
    ("aws:dlm:lifecycle-policy-id", "Data Lifecycle Manager"),
    ("dlm:managed", "Data Lifecycle Manager"),
];

pub(crate) fn all() -> Vec<Mark> {
    let mut marks = vec![
        Mark::key_prefix(CLUSTER),
        Mark::key_prefix(CLUSTER_API).of_creator(),
        Mark::value_of(LEGACY),
    ];
    marks.extend(controllers().map(|key| Mark::value_of(key).of_controller()));
    marks
}

fn controllers() -> impl Iterator<Item = &'static str> {
    CONTROLLERS.into_iter().chain(KARPENTER)
}

/// Whether Karpenter made what has these tags.
pub(crate) fn is_karpenters(tags: &Tags) -> bool {
    tags.iter()
        .any(|(key, _)| key.starts_with("karpenter.") && key != "karpenter.sh/discovery")
}

/// The key of a controller's mark that has this value.
pub(crate) fn controllers_key(tags: &Tags, value: &str) -> Option<&'static str> {
    controllers().find(|key| tags.get(key) == Some(value))
}

/// The owner of what has all of `tags`, with the id `KEY=VALUE,...`.
///
/// A lone cluster mark stands for that cluster, with its id and all of its marks, as for the installer and for kops.
pub fn owner_of(tags: impl Into<Tags>) -> Owner {
    Owner::of_tags(tags, &all())
}

/// The owner of what has all of `all`, and at least one of `any`. Its id joins those of the alternatives with `|`.
///
/// Each alternative is read as by [`owner_of`].
///
/// ```
/// let owner = teardown_aws::owner_of_any([("team", "shop")], [("env", "pr-1"), ("Env", "pr-1")]);
/// assert_eq!(owner.terms().len(), 2);
/// ```
pub fn owner_of_any<K: Into<String>, V: Into<String>>(
    all: impl Into<Tags>,
    any: impl IntoIterator<Item = (K, V)>,
) -> Owner {
    let all = all.into();
    let with = |(key, value)| {
        let mut tags = all.clone();
        tags.insert_also(key, value);
        let owner = owner_of(tags);
        (owner.id().to_owned(), owner)
    };
    let alternatives: BTreeMap<String, Owner> = any.into_iter().map(with).collect();
    let id = Vec::from_iter(alternatives.keys().map(String::as_str)).join("|");
    let terms = alternatives.values().flat_map(Owner::terms).cloned();
    terms.fold(Owner::new(id), Owner::tags)
}

/// The key of the usual mark of a cluster.
pub(crate) fn cluster_key(id: &str) -> String {
    format!("{CLUSTER}{id}")
}

/// The keys of those tags that are marks of this cluster, with any value.
pub(crate) fn keys_naming<'t>(tags: &'t Tags, id: &str) -> Vec<&'t str> {
    let marks = all();
    let naming = tags
        .iter()
        .filter(|(key, value)| marks.iter().any(|it| it.owner(key, value) == Some(id)));
    naming.map(|(key, _)| key).collect()
}

/// The cluster that a term of a selector stands for, if it is a lone cluster mark.
pub(crate) fn cluster_of(term: &Tags) -> Option<&str> {
    let [(key, value)] = term.iter().collect::<Vec<_>>()[..] else {
        return None;
    };
    let in_key = key.strip_prefix(CLUSTER).or(key.strip_prefix(CLUSTER_API));
    let id = in_key.or((key == LEGACY).then_some(value))?;
    (!id.trim().is_empty()).then_some(id)
}

pub(crate) fn is_cluster(owner: &Owner) -> bool {
    owner.terms().iter().any(|term| cluster_of(term).is_some())
}

/// Tag keys, each with its values, such that whatever is selected or shared has one of the pairs.
pub(crate) fn search_terms(aws: &Session<'_>) -> BTreeMap<String, BTreeSet<String>> {
    let of_selector = aws.cx.selector().owners().flat_map(Owner::terms);
    search_for(of_selector.chain(&environments::cluster_terms(aws)))
}

/// The tags to search the tag index for. Each key costs a search, so the keys of `CONTROLLERS` are left out:
/// what they make is listed by its own service.
pub(crate) fn index_terms(selector: &Selector) -> BTreeMap<String, BTreeSet<String>> {
    let is_controllers = |term: &Tags| term.iter().all(|(key, _)| CONTROLLERS.contains(&key));
    search_for(selector.owners().flat_map(|owner| {
        let is_cluster = is_cluster(owner);
        owner
            .terms()
            .iter()
            .filter(move |term| !(is_cluster && is_controllers(term)))
    }))
}

fn search_for<'t>(terms: impl Iterator<Item = &'t Tags>) -> BTreeMap<String, BTreeSet<String>> {
    let is_mark = |key: &str| key.starts_with(CLUSTER) || key.starts_with(CLUSTER_API);
    let mut search: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for term in terms {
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

/// Keeps a snapshot, image or bucket that is a backup. It is not for volumes: a restored one has its backup's tags.
pub(crate) fn spare_backup(resource: Resource) -> Resource {
    // A recovery point of AWS Backup can be deleted only through its vault.
    if resource.tags.get("aws:backup:source-resource").is_some() {
        return resource.kept_because("AWS Backup manages it");
    }
    match BACKUPS
        .iter()
        .find(|(key, _)| resource.tags.get(key).is_some())
    {
        Some((key, tool)) => resource.kept_by_tool(
            format!("it is a backup by {tool}, tagged {key}"),
            DELETE_BACKUPS,
        ),
        None => resource,
    }
}
