//! The tags by which clusters and their controllers mark what is theirs.

use serde_json::Value;
use teardown_core::{Context, Mark, Owner, Resource, Tags};

use crate::{
    provider::{DELETE_BACKUPS, DELETE_KOPS_SHARED},
    types::{GROUP, NETWORK, ROUTE_TABLE},
};

pub(crate) const INSTALLER: &str = "kubernetes.io_cluster.";
/// The last is Cluster API's, for the cloud controller.
const PREFIXES: [&str; 3] = [
    INSTALLER,
    "sigs.k8s.io_cluster-api-provider-azure_cluster_",
    "kubernetes.io_cluster_",
];
const KOPS: &str = "KubernetesCluster";
/// The cloud controller's, new and old.
const CONTROLLER: [&str; 2] = ["k8s-azure-cluster-name", "kubernetes-cluster-name"];
/// The name that the cloud controller gives every cluster unless it is told another.
const UNNAMED: &str = "kubernetes";
/// Tags of the cloud controller and the CSI drivers that name no cluster.
const MADE_BY_CONTROLLER: [&str; 3] = [
    "k8s-azure-created-by",
    "k8s-azure-service",
    "kubernetes.io-created-for-pv-name",
];
const VELERO: &str = "velero.io-backup";

pub(crate) fn all() -> Vec<Mark> {
    let of_controller = CONTROLLER.map(|key| Mark::value_of(key).of_controller());
    let whole = PREFIXES
        .map(Mark::key_prefix)
        .into_iter()
        .chain([Mark::value_of(KOPS)]);
    whole.chain(of_controller).collect()
}

/// The owner of whatever has all of `tags`. A cluster's mark alone stands for that whole cluster.
pub fn owner_of(tags: impl Into<Tags>) -> Owner {
    Owner::of_tags(tags, &all())
}

/// Azure ignores the case of a tag's key, so each is spelt as the selector or its mark spells it.
pub(crate) fn read(cx: &Context, tags: &Value) -> Tags {
    let respell = |key: &str| {
        let terms = cx
            .selector()
            .owners()
            .flat_map(Owner::terms)
            .flat_map(Tags::iter);
        let mut known = terms.map(|(key, _)| key).chain([KOPS]).chain(CONTROLLER);
        let with_prefix = |prefix: &&str| {
            let (start, owner) = key.split_at_checked(prefix.len())?;
            start
                .eq_ignore_ascii_case(prefix)
                .then(|| format!("{prefix}{owner}"))
        };
        let whole = known
            .find(|it| it.eq_ignore_ascii_case(key))
            .map(str::to_owned);
        whole
            .or_else(|| PREFIXES.iter().find_map(with_prefix))
            .unwrap_or_else(|| key.to_owned())
    };
    let pairs = tags.as_object().into_iter().flatten();
    pairs
        .map(|(key, value)| (respell(key), value.as_str().unwrap_or_default()))
        .filter(|(key, value)| !(CONTROLLER.contains(&key.as_str()) && *value == UNNAMED))
        .collect()
}

pub(crate) fn selects_as_owned(cx: &Context, tags: &Tags) -> bool {
    cx.selects(tags) && cx.shared_marks(tags).is_empty()
}

/// Whether a tag names another owner, or has another value for a key of the selector's.
pub(crate) fn name_another(cx: &Context, tags: &Tags) -> bool {
    let owners = || cx.selector().owners();
    let marks = all();
    tags.iter().any(
        |(key, value)| match marks.iter().find_map(|it| it.owner(key, value)) {
            Some(id) => owners().all(|it| it.id() != id),
            None => {
                !cx.selects(tags)
                    && owners()
                        .flat_map(Owner::terms)
                        .any(|it| it.get(key).is_some())
            }
        },
    )
}

/// Whether it is marked as some cluster's own.
pub(crate) fn is_a_clusters(tags: &Tags) -> bool {
    let marks = all();
    tags.iter().any(|(key, value)| {
        value != "shared" && marks.iter().any(|it| it.owner(key, value).is_some())
    })
}

pub(crate) fn is_by_a_controller(tags: &Tags) -> bool {
    MADE_BY_CONTROLLER.iter().any(|key| tags.get(key).is_some())
}

/// Adds what other tools' tags say about whether it is to stay.
pub(crate) fn spare_for_tools(cx: &Context, resource: Resource) -> Resource {
    if resource.tags.get(VELERO).is_some() {
        return resource.kept_by_tool("it is a backup of Velero's", DELETE_BACKUPS);
    }
    // kops names its own after the cluster. Only its spec says which are shared.
    let may_be_lent = [GROUP, NETWORK, ROUTE_TABLE].contains(&resource.key.kind());
    let has_another_name = |cluster: &str| {
        !resource
            .name
            .as_ref()
            .is_some_and(|it| it.eq_ignore_ascii_case(cluster))
    };
    match may_be_lent
        && resource.tags.get(KOPS).is_some_and(has_another_name)
        && cx.selects(&resource.tags)
    {
        true => resource.kept_by_tool(
            "kops did not name it, and may only have borrowed it",
            DELETE_KOPS_SHARED,
        ),
        false => resource,
    }
}
