//! Relates the objects of one listing: which uses which, and what proves an untagged one a cluster's.

use std::collections::HashMap;

use serde_json::Value;
use teardown_core::{Context, Key, Resource};

use super::{
    Nsx,
    addresses::Addresses,
    describe::{describe, is_named_after_a_cluster, kept_because},
    object::Object,
    types::{self, Role},
};

/// Fields that are free text, or that name the object itself or those that use it.
const NO_REFERENCES: [&str; 8] = [
    "id",
    "path",
    "unique_id",
    "display_name",
    "description",
    "notes",
    "tags",
    "firewall_sections",
];
const TIER_0_LINK: &str = "LogicalRouterLinkPortOnTIER0";

/// Every text in an object that may be another's id or path. That finds references in fields that we do not know of.
pub(super) fn mentions<'o>(object: &'o Object, ignored_fields: &[&str]) -> Vec<&'o str> {
    if object.is_automatic() {
        return Vec::new();
    }
    // A router's port and its peer name each other, and only one end can go first.
    let back_reference = match object.text("resource_type") {
        Some(TIER_0_LINK) => "linked_logical_router_port_id",
        _ if object.is(types::LOGICAL_PORT) => "attachment",
        _ => "",
    };
    let mut texts = Vec::new();
    let mut unread = vec![&object.body];
    while let Some(value) = unread.pop() {
        match value {
            Value::String(text) => texts.push(text.as_str()),
            Value::Array(items) => unread.extend(items),
            Value::Object(fields) => {
                let counts = |name: &str| {
                    !NO_REFERENCES.contains(&name)
                        && !ignored_fields.contains(&name)
                        && name != back_reference
                };
                unread.extend(
                    fields
                        .iter()
                        .filter(|(name, _)| counts(name))
                        .map(|(_, value)| value),
                );
            }
            _ => {}
        }
    }
    texts.extend(object.tags.values("ncp/subnet_id"));
    texts
}

pub(super) struct Index<'a> {
    nsx: &'a Nsx,
    cx: &'a Context,
    /// Without mirrors.
    objects: Vec<&'a Object>,
    /// By path, and for the Manager API's top-level objects also by id.
    by_reference: HashMap<&'a str, &'a Object>,
    /// By path, the objects that name one.
    users: HashMap<&'a str, Vec<&'a Object>>,
    node_switches: Vec<&'a Object>,
    /// The ports of living nodes that this run neither deletes nor awaits as its own.
    other_node_ports: Vec<Key>,
    addresses: Addresses<'a>,
}

impl<'a> Index<'a> {
    pub(super) fn new(nsx: &'a Nsx, cx: &'a Context, all: &'a [Object]) -> Self {
        let objects: Vec<&Object> = all.iter().filter(|it| !it.is_mirror()).collect();
        let mut by_reference = HashMap::new();
        for &object in &objects {
            by_reference.insert(object.path.as_str(), object);
            if object.parent.is_none() && !types::is_policy(&object.path) {
                by_reference.insert(object.id(), object);
            }
        }
        let mut index = Self {
            nsx,
            cx,
            addresses: Addresses::new(nsx, &objects),
            node_switches: objects
                .iter()
                .copied()
                .filter(|it| it.tags.get("pks/node_ip_block").is_some())
                .collect(),
            other_node_ports: Vec::new(),
            objects: Vec::new(),
            by_reference,
            users: HashMap::new(),
        };
        for &user in &objects {
            for used in index.used_by(user) {
                index.users.entry(&used.path).or_default().push(user);
            }
        }
        index.other_node_ports = objects
            .iter()
            .filter(|it| index.is_other_node_port(it))
            .map(|it| it.key())
            .collect();
        index.objects = objects;
        index
    }

    fn is_other_node_port(&self, port: &Object) -> bool {
        if !port.is_vm_port() {
            return false;
        }
        if self.cx.selects(&port.tags) {
            return self.cx.keeps(&describe(self.nsx, self.cx, port));
        }
        port.has_only_boshs_tag()
            && self
                .used_by(port)
                .iter()
                .any(|it| self.cx.selects(&it.tags))
    }

    pub(super) fn resources(&self) -> impl Iterator<Item = Resource> {
        let stands = |it: &&&Object| !self.nsx.released.has(&it.key());
        self.objects
            .iter()
            .filter(stands)
            .map(|it| self.resource(it))
    }

    fn find(&self, reference: &Value) -> Option<&'a Object> {
        let text = reference.as_str().or(reference["target_id"].as_str())?;
        self.by_reference.get(text).copied()
    }

    fn parent_of(&self, object: &Object) -> Option<&'a Object> {
        self.by_reference.get(object.parent.as_deref()?).copied()
    }

    fn users_of(&self, object: &Object) -> &[&'a Object] {
        self.users
            .get(object.path.as_str())
            .map_or(&[], Vec::as_slice)
    }

    fn used_by(&self, user: &Object) -> Vec<&'a Object> {
        let named = mentions(user, &[])
            .into_iter()
            .filter_map(|it| self.by_reference.get(it).copied());
        let mut used: Vec<&Object> = named
            .chain(self.parent_of(user))
            .filter(|it| it.path != user.path)
            .collect();
        used.sort_by_key(|it| &it.path);
        used.dedup_by_key(|it| &it.path);
        used
    }

    fn resource(&self, object: &Object) -> Resource {
        let used = self.used_by(object);
        let mut resource =
            describe(self.nsx, self.cx, object).uses_all(used.iter().map(|it| it.key()));
        if used.iter().any(|it| {
            it.text("pem_encoded")
                .is_some_and(|pem| self.nsx.manager.tls.is_identity(pem))
        }) {
            resource = resource.kept_because("this run signs in as it");
        }
        if !object.is_vm_port()
            && (self.cx.selects(&object.tags) || is_named_after_a_cluster(self.cx, &resource))
        {
            resource = self
                .other_node_ports
                .iter()
                .cloned()
                .fold(resource, Resource::used_by);
        }
        // The ranges of two clusters' own pools may overlap, so there an address says nothing.
        if self
            .parent_of(object)
            .is_none_or(|pool| kept_because(self.nsx, pool).is_some())
        {
            resource = self.addresses.relate(self.cx, object, resource);
        }
        resource = self.as_child(object, resource);
        resource = self.as_node_range(object, resource);
        match object.of.kind {
            types::ROUTER_PORT => self.as_router_port(object, resource),
            types::LOGICAL_PORT => self.as_logical_port(object, resource),
            types::MANAGER_SUBNET => self.as_subnet(object, resource),
            _ => resource,
        }
    }

    fn as_child(&self, object: &Object, resource: Resource) -> Resource {
        let Some(parent) = self.parent_of(object) else {
            return resource;
        };
        if kept_because(self.nsx, parent).is_some() {
            return resource.entry_of(parent.key());
        }
        let mut resource = resource;
        // A pool's addresses and subnets are in use for as long as the pool is.
        if parent.is_pool() {
            let networks = self
                .users_of(parent)
                .iter()
                .filter(|it| it.parent.as_ref() != Some(&parent.path));
            resource = networks
                .map(|it| it.key())
                .fold(resource, Resource::used_by);
            resource = self.as_node_range(parent, resource);
        }
        if object.is(types::POLICY_SUBNET) {
            let addresses = self
                .users_of(parent)
                .iter()
                .filter(|it| it.is(types::POLICY_ADDRESS));
            resource = addresses
                .map(|it| it.key())
                .fold(resource, Resource::used_by);
        }
        if !matches!(object.of.role, Role::Entry | Role::Part) {
            return resource;
        }
        let resource = resource.needed_by(parent.key());
        match self.cx.selects(&parent.tags) {
            true => {
                resource.derived_from([parent.key()], "it is a part of an object of the cluster's")
            }
            false => resource,
        }
    }

    /// Nothing names the range of the nodes' addresses, yet the next cluster must not get it while their switch stays.
    fn as_node_range(&self, range: &Object, resource: Resource) -> Resource {
        let is_range = range.is(types::MANAGER_SUBNET) || range.is(types::POLICY_POOL);
        let Some(cluster) = range.tags.get("pks/cluster").filter(|_| is_range) else {
            return resource;
        };
        let switches = self
            .node_switches
            .iter()
            .filter(|it| it.tags.get("pks/cluster") == Some(cluster));
        switches
            .map(|it| it.key())
            .fold(resource, Resource::used_by)
    }

    /// The switch on which a router's port lies.
    fn switch_of(&self, router_port: &Object) -> Option<&'a Object> {
        let port = self.find(&router_port.body["linked_logical_switch_port_id"])?;
        self.find(&port.body["logical_switch_id"])
    }

    /// A link is a cluster's if all that it joins is, apart from the tier-0 router.
    fn as_router_port(&self, port: &Object, resource: Resource) -> Resource {
        let Some(router) = self.find(&port.body["logical_router_id"]) else {
            return self.as_tier_0_link(port, resource);
        };
        match (port.text("resource_type"), self.switch_of(port)) {
            (Some(TIER_0_LINK), _) => self.as_tier_0_link(port, resource.entry_of(router.key())),
            (Some("LogicalRouterLinkPortOnTIER1"), _) => {
                resource.needed_by(router.key()).derived_from(
                    [router.key()],
                    "it links a router of the cluster's to tier 0",
                )
            }
            (_, Some(switch)) => resource.needed_by(switch.key()).derived_from(
                [router.key(), switch.key()],
                "it joins a router and a switch of the cluster's",
            ),
            _ => resource,
        }
    }

    fn as_tier_0_link(&self, port: &Object, resource: Resource) -> Resource {
        let peers = self
            .users_of(port)
            .iter()
            .filter(|it| it.is(types::ROUTER_PORT));
        match port.text("resource_type") {
            Some(TIER_0_LINK) => derived(
                resource,
                peers,
                "it is the tier-0 end of a link of the cluster's",
            ),
            _ => resource,
        }
    }

    /// Being on a cluster's switch does not make a port the cluster's. Being the switch's end of a port of the
    /// cluster's router does.
    fn as_logical_port(&self, port: &Object, resource: Resource) -> Resource {
        let routers = self
            .users_of(port)
            .iter()
            .filter(|it| it.is(types::ROUTER_PORT));
        let routers: Vec<&&Object> = routers.collect();
        let switch = self
            .find(&port.body["logical_switch_id"])
            .filter(|_| !routers.is_empty());
        derived(
            resource,
            routers.into_iter().chain(&switch),
            "it joins a switch and a router of the cluster's",
        )
    }

    fn as_subnet(&self, subnet: &Object, resource: Resource) -> Resource {
        derived(
            resource,
            self.users_of(subnet).iter(),
            "a pool of the cluster's names it as its subnet",
        )
    }
}

fn derived<'a>(
    resource: Resource,
    evidence: impl Iterator<Item = &'a &'a Object>,
    reason: &str,
) -> Resource {
    let keys: Vec<_> = evidence.map(|it| it.key()).collect();
    match keys.is_empty() {
        true => resource,
        false => resource.derived_from(keys, reason),
    }
}
