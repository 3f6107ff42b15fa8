//! Ties resources to the cluster whose marks they have. A cluster's own tags reach none of them.

use std::collections::HashMap;

use teardown_core::{Key, Owner, Resource, Tags};

use super::shared_mark;
use crate::{
    discovery::Inventory,
    environments::{
        DELETE_MANAGED, goes_by_stack, memory::learnt, names::*, refs::name_in, service::name_of,
        stacks, targets,
    },
    kinds::{AUTO_SCALING_GROUP, Found, ec2, elb, iam},
    marks,
    session::Session,
};

/// EKS's own tags, whose value is a cluster's name.
pub(crate) const CLUSTER_TAGS: [&str; 2] = ["aws:eks:cluster-name", "eks:cluster-name"];
const NODE_GROUP_TAG: &str = "eks:nodegroup-name";

/// A live controller would make these again.
const BALANCERS: [&str; 3] = [elb::BALANCER, elb::CLASSIC_BALANCER, elb::TARGET_GROUP];
const NODES: [&str; 2] = [AUTO_SCALING_GROUP, ec2::INSTANCE];
const OTHER_PRODUCTS: [&str; 5] = [
    ec2::INTERFACE,
    ec2::LAUNCH_TEMPLATE,
    ec2::SECURITY_GROUP,
    ec2::SNAPSHOT,
    ec2::VOLUME,
];

/// Notes which clusters and node groups are ours, so that the rest of the listing looks for their marks.
pub(crate) async fn learn(inventory: &mut Inventory<'_>) {
    let aws = inventory.aws.session(inventory.cx, "");
    let mut regions_with_ours = Vec::new();
    // What is being deleted may have lost its tags.
    let is_ours = |it: &Resource, was_ours: bool| {
        aws.owns(&it.tags)
            || targets::is_named(&aws, it)
            || stacks::is_member(&aws, it)
            || (was_ours && it.draining)
    };
    for Found { resource, .. } in inventory.of_kind(EKS_CLUSTER) {
        let was_ours = learnt(&aws).clusters.remove(&resource.key).is_some();
        if is_ours(resource, was_ours) {
            learnt(&aws)
                .clusters
                .insert(resource.key.clone(), resource.created);
            regions_with_ours.push(resource.key.scope());
        }
    }
    let pairs = [NODE_GROUP, FARGATE_PROFILE, ADDON].into_iter();
    let pairs = pairs.flat_map(|kind| {
        inventory
            .aws
            .regions()
            .iter()
            .map(move |it| (kind, it.as_str()))
    });
    let is_wanted = |&(kind, region): &(_, &str)| {
        !inventory.has_asked(kind, region)
            && (regions_with_ours.contains(&region) || inventory.wants(kind, region))
    };
    let pairs = pairs.filter(is_wanted).collect();
    for listed in inventory.ask(pairs).await {
        inventory.add(listed);
    }
    for Found { resource, .. } in inventory.of_kind(NODE_GROUP) {
        let name = (
            resource.key.scope().to_owned(),
            name_of(resource).to_owned(),
        );
        let was_ours = learnt(&aws).node_groups.remove(&name).is_some();
        if is_ours(resource, was_ours) || is_part(&aws, resource) {
            learnt(&aws).node_groups.insert(name, resource.key.clone());
        }
    }
}

/// The marks of our clusters, to search for beside the selector's.
pub(crate) fn cluster_terms(aws: &Session<'_>) -> Vec<Tags> {
    let clusters: Vec<Key> = learnt(aws).clusters.keys().cloned().collect();
    let here = clusters.iter().filter(|it| it.scope() == aws.region);
    here.flat_map(|it| {
        Owner::marked(name_in(it.id()), &marks::all())
            .terms()
            .to_vec()
    })
    .collect()
}

/// Whether a tag says that the cluster made the resource, and does not only share it.
fn is_marked_by(resource: &Resource, cluster: &Key) -> bool {
    let name = name_in(cluster.id());
    let is_near = ["", cluster.scope()].contains(&resource.key.scope());
    let owns = |key: &&str| resource.tags.get(key) != Some("shared");
    let has_mark = marks::keys_naming(&resource.tags, name).iter().any(owns);
    is_near
        && (has_mark
            || CLUSTER_TAGS
                .iter()
                .any(|tag| resource.tags.get(tag) == Some(name)))
}

/// The cluster of ours whose controllers made a resource. What is older than the cluster was a namesake's.
fn maker_of(aws: &Session<'_>, resource: &Resource) -> Option<Key> {
    let kind = resource.key.kind();
    if !BALANCERS
        .iter()
        .chain(&NODES)
        .chain(&OTHER_PRODUCTS)
        .any(|it| *it == kind)
    {
        return None;
    }
    let learnt = learnt(aws);
    let mut clusters = learnt.clusters.iter();
    let is_younger = |made: &Option<_>| resource.created.is_none() || resource.created >= *made;
    let (cluster, _) =
        clusters.find(|(cluster, made)| is_marked_by(resource, cluster) && is_younger(made))?;
    Some(cluster.clone())
}

fn node_group_name(resource: &Resource) -> Option<String> {
    let cluster = CLUSTER_TAGS.iter().find_map(|tag| resource.tags.get(tag))?;
    Some(format!("{cluster}/{}", resource.tags.get(NODE_GROUP_TAG)?))
}

fn our_node_group_of(aws: &Session<'_>, resource: &Resource) -> Option<Key> {
    let name = (resource.key.scope().to_owned(), node_group_name(resource)?);
    let is_its_kind = NODES.contains(&resource.key.kind());
    learnt(aws)
        .node_groups
        .get(&name)
        .filter(|_| is_its_kind)
        .cloned()
}

pub(crate) fn is_part(aws: &Session<'_>, resource: &Resource) -> bool {
    let is_in_our_cluster = [NODE_GROUP, FARGATE_PROFILE, ADDON].contains(&resource.key.kind())
        && resource
            .used()
            .any(|it| learnt(aws).clusters.contains_key(it));
    is_in_our_cluster
        || maker_of(aws, resource).is_some()
        || our_node_group_of(aws, resource).is_some()
}

/// Whether the selector itself goes by a cluster's marks.
fn is_selected_by_marks(aws: &Session<'_>, cluster: &str) -> bool {
    aws.cx
        .selects(&[(marks::cluster_key(cluster), "owned")].into())
}

/// The marks of a cluster that goes with the environment name no other owner. They are evidence instead.
pub(crate) fn read_marks(aws: &Session<'_>, mut resource: Resource) -> Resource {
    let maker = maker_of(aws, &resource);
    let node_group = our_node_group_of(aws, &resource);
    let mut explained: Vec<String> = Vec::new();
    if aws.may_be_ours(&resource) {
        let learnt = learnt(aws);
        let near = learnt
            .clusters
            .keys()
            .filter(|it| ["", it.scope()].contains(&resource.key.scope()));
        explained.extend(near.map(|it| name_in(it.id()).into()));
    }
    explained.extend(
        node_group
            .iter()
            .filter_map(|it| Some(name_in(it.id()).split('/').next()?.into())),
    );
    for cluster in explained.iter().filter(|it| !is_selected_by_marks(aws, it)) {
        let others = resource
            .tags
            .without(&marks::keys_naming(&resource.tags, cluster));
        // The user may have selected it by one of those very marks.
        if aws.cx.selects(&others) || !aws.cx.selects(&resource.tags) {
            resource.tags = others;
        }
    }
    match (node_group, maker) {
        (Some(group), _) => resource.derived_while([group], "it belongs to our node group"),
        (None, Some(cluster)) => {
            resource.derived_from([cluster], "it has the mark of our EKS cluster")
        }
        (None, None) => resource,
    }
}

pub(crate) fn bind(inventory: &mut Inventory<'_>) {
    let aws = inventory.aws.session(inventory.cx, "");
    let clusters: Vec<Found> = inventory.of_kind(EKS_CLUSTER).cloned().collect();
    let place = |it: &Resource, name: &str| (it.key.scope().to_owned(), name.to_owned());
    let node_groups = inventory.of_kind(NODE_GROUP).map(|it| &it.resource);
    let node_groups: HashMap<_, Key> = node_groups
        .map(|it| (place(it, name_of(it)), it.key.clone()))
        .collect();
    inventory.edit_all(|found| {
        let group = node_group_name(&found.resource)
            .and_then(|name| node_groups.get(&place(&found.resource, &name)));
        let group = group
            .filter(|_| found.resource.key.kind() == AUTO_SCALING_GROUP)
            .cloned();
        let found = found.each(group, |it, group| {
            it.goes_with(group.clone())
                .managed_by(group, DELETE_MANAGED)
        });
        clusters.iter().fold(found, |found, cluster| {
            found.with(|it| tie(&aws, it, cluster))
        })
    });
    order_fargate_profiles(inventory);
    add_shared_marks(inventory);
}

fn tie(aws: &Session<'_>, resource: Resource, cluster: &Found) -> Resource {
    let (key, kind) = (cluster.resource.key.clone(), resource.key.kind().to_owned());
    let is_its_part = cluster.parts.contains(&resource.key);
    if is_its_part && kind == iam::OIDC_PROVIDER {
        let resource = resource.managed_by(key.clone(), DELETE_MANAGED);
        return resource.derived_from([key], "it vouches for our EKS cluster's service accounts");
    }
    if is_its_part && kind == LOG_GROUP {
        return resource.needed_by(key);
    }
    if is_its_part {
        let resource = resource
            .goes_with(key.clone())
            .managed_by(key.clone(), DELETE_MANAGED);
        return resource.derived_from([key], "it has the mark of our EKS cluster");
    }
    // A cluster makes no stack or network, so one with its mark may be what the cluster runs on.
    let is_product = BALANCERS
        .iter()
        .chain(&NODES)
        .chain(&OTHER_PRODUCTS)
        .any(|it| *it == kind);
    if !is_marked_by(&resource, &key) {
        let is_lent = aws.may_be_ours(&resource)
            && !marks::keys_naming(&resource.tags, name_in(key.id())).is_empty();
        return if is_lent && learnt(aws).clusters.contains_key(&key) {
            resource.needed_by(key)
        } else {
            resource
        };
    }
    let resource = match is_product || !learnt(aws).clusters.contains_key(&key) {
        true => resource.managed_by(key.clone(), DELETE_MANAGED),
        false => resource.needed_by(key.clone()),
    };
    // A balancer goes after its controller, unless a later run could not find it then, or it blocks the cluster's
    // stack.
    let can_wait =
        is_selected_by_marks(aws, name_in(key.id())) && !goes_by_stack(&cluster.resource);
    match kind.as_str() {
        kind if BALANCERS.contains(&kind) && can_wait => resource.goes_after(key),
        kind if BALANCERS.contains(&kind) || NODES.contains(&kind) => resource.goes_before(key),
        _ => resource,
    }
}

/// EKS deletes one profile of a cluster at a time.
fn order_fargate_profiles(inventory: &mut Inventory<'_>) {
    let mut profiles: Vec<Resource> = inventory
        .of_kind(FARGATE_PROFILE)
        .map(|it| it.resource.clone())
        .collect();
    profiles.sort_by_key(|it| !it.draining);
    let mut last: HashMap<&Key, &Key> = HashMap::new();
    for profile in &profiles {
        let cluster = profile.used().find(|it| it.kind() == EKS_CLUSTER);
        if let Some(earlier) = cluster.and_then(|cluster| last.insert(cluster, &profile.key)) {
            inventory.edit(&profile.key, |it| {
                it.with(|it| it.goes_after(earlier.clone()))
            });
        }
    }
}

fn add_shared_marks(inventory: &mut Inventory<'_>) {
    let clusters: Vec<Key> = learnt(&inventory.aws.session(inventory.cx, ""))
        .clusters
        .keys()
        .cloned()
        .collect();
    for cluster in clusters {
        let (aws, name) = (
            inventory.aws.session(inventory.cx, cluster.scope()),
            name_in(cluster.id()),
        );
        if is_selected_by_marks(&aws, name) {
            continue;
        }
        let is_shared = |it: &&Resource| {
            it.key.scope() == cluster.scope()
                && [ec2::VPC, ec2::SUBNET, ec2::SECURITY_GROUP].contains(&it.key.kind())
                && it.tags.get(&marks::cluster_key(name)) == Some("shared")
                && !aws.cx.keeps(it)
        };
        let shared = inventory
            .found
            .values()
            .map(|it| &it.resource)
            .filter(is_shared);
        let marks: Vec<Found> = shared
            .map(|it| shared_mark::on(&aws, it.key.id(), name))
            .collect();
        inventory.add_all(marks);
    }
}
