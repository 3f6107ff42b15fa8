//! Stacks and EKS clusters as targets.

use teardown_core::{Key, Owner, Resource};

use super::names::{EKS_CLUSTER, STACK};
use crate::{marks, session::Session};

/// eksctl's mark on the stacks in which it makes a cluster.
const EKSCTL: &str = "alpha.eksctl.io/cluster-name";

/// The owner of the CloudFormation stack with this name or id, and so of its members. Its id is `stack/NAME`.
pub fn stack(name: &str) -> Owner {
    Owner::new(format!("stack/{name}")).resource(target(STACK, name))
}

/// The owner of the EKS cluster with this name, of what its controllers made, and of eksctl's stacks for it.
pub fn eks_cluster(name: &str) -> Owner {
    Owner::marked(name, &marks::all())
        .tags([(EKSCTL, name)])
        .resource(target(EKS_CLUSTER, name))
}

/// A target has no region: it means whatever has the name in the regions that are searched.
pub(super) fn target(kind: &str, name: &str) -> Key {
    Key::new(kind, "", name)
}

pub(super) fn names_of<'a>(
    aws: &Session<'a>,
    kind: &'a str,
) -> impl Iterator<Item = &'a str> + use<'a> {
    let named = aws.cx.selector().owners().flat_map(Owner::resources);
    named.filter(move |it| it.kind() == kind).map(Key::id)
}

pub(super) fn is_named(aws: &Session<'_>, resource: &Resource) -> bool {
    let mut names = names_of(aws, resource.key.kind());
    names.any(|name| has_name(resource, name))
}

pub(super) fn has_name(resource: &Resource, name: &str) -> bool {
    resource.name.as_deref() == Some(name) || resource.key.id() == name
}
