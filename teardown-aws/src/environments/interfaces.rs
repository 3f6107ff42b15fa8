//! The network interfaces that a service makes for a resource. They go by themselves, some time after it.

use std::collections::BTreeSet;

use teardown_core::{Key, Resource};

use super::{memory::learnt, names::FUNCTION};
use crate::{
    discovery::Inventory,
    kinds::{Found, ec2, iam},
    session::Session,
};

/// A service, by the name that its interfaces give away, and how to tell its interfaces for one resource.
pub(super) enum Maker<'a> {
    /// They have the resource's security groups, and lie in its subnets.
    InItsNetwork(&'static str),
    /// Their id, or a word of their description, is this.
    Named(&'static str, &'a str),
}

impl Found {
    pub(super) fn makes_interfaces(self, maker: Maker<'_>) -> Self {
        match maker {
            Maker::InItsNetwork(service) => self.data("interfaces_by", service),
            Maker::Named(service, name) => self
                .data("interfaces_by", service)
                .data("interfaces_named", name),
        }
    }
}

fn used<'r>(resource: &'r Resource, kind: &str) -> BTreeSet<&'r Key> {
    resource.used().filter(|it| it.kind() == kind).collect()
}

fn is_made_for(interface: &Resource, user: &Resource) -> bool {
    if user.data["interfaces_by"] != interface.data["service"]
        || user.key.scope() != interface.key.scope()
    {
        return false;
    }
    let Some(name) = user.data["interfaces_named"].as_str() else {
        let groups = used(user, ec2::SECURITY_GROUP);
        return !used(interface, ec2::SUBNET).is_disjoint(&used(user, ec2::SUBNET))
            && (groups.is_empty() || groups == used(interface, ec2::SECURITY_GROUP));
    };
    let description = interface.data["description"].as_str().unwrap_or_default();
    interface.key.id() == name || description.split([' ', '+']).any(|word| word == name)
}

/// Has each interface wait for the resources that it was made for, so that a plan names those and not it.
pub(super) fn bind(inventory: &mut Inventory<'_>) {
    let aws = inventory.aws.session(inventory.cx, "");
    let all = inventory.found.values().map(|it| &it.resource);
    let makers: Vec<Resource> = all
        .filter(|it| it.data["interfaces_by"].is_string())
        .cloned()
        .collect();
    inventory.edit_all(|interface| {
        let users = makers
            .iter()
            .filter(|user| is_made_for(&interface.resource, user));
        let users: Vec<&Resource> = users.collect();
        if users.is_empty() {
            return interface;
        }
        // Lambda removes an interface as the function's role.
        let functions = users.iter().filter(|it| it.key.kind() == FUNCTION);
        let roles = functions.flat_map(|it| used(it, iam::ROLE)).cloned();
        learnt(&aws)
            .interfaces
            .entry(interface.resource.key.clone())
            .or_default()
            .extend(roles);
        interface.each(users.iter().map(|it| it.key.clone()), Resource::used_by)
    });
}

pub(super) fn await_if_known(aws: &Session<'_>, mut interface: Resource) -> Resource {
    let roles = learnt(aws).interfaces.get(&interface.key).cloned();
    let Some(roles) = roles.filter(|_| interface.data["attached"] == true) else {
        return interface;
    };
    interface.obstacle = None;
    interface.draining = true;
    BTreeSet::from_iter(roles)
        .into_iter()
        .fold(interface, Resource::goes_before)
}
