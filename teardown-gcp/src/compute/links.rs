//! The links that take more than one field to find.

use std::collections::HashMap;

use serde_json::Value;
use teardown_core::{Key, Resource};

use super::{Found, Listing, key_of, kinds, path::Path};
use crate::{
    barriers::machines_gone,
    cloud::{Cloud, items, text, texts},
    clusters::Clusters,
    iam,
};

pub(super) struct Links<'a> {
    cloud: &'a Cloud,
    /// The subnets of each of our networks. Elsewhere, what we made serves only us.
    subnets: HashMap<Key, Vec<&'a Key>>,
    /// The instances on each of our networks: all of them, and by network tag.
    instances: HashMap<Key, HashMap<Option<&'a str>, Vec<&'a Key>>>,
    /// Each managed group's manager.
    managers: HashMap<Key, &'a Key>,
    /// Each manager's stateful disks, by device name.
    stateful_disks: HashMap<&'a Key, &'a Value>,
}

impl<'a> Links<'a> {
    pub(super) fn new(cloud: &'a Cloud, listing: &'a Listing, clusters: &Clusters) -> Self {
        let our_networks = |found: &Found| {
            let is_ours = |network: &Key| {
                clusters
                    .installers(kinds::NETWORK, "", network.id())
                    .is_some()
            };
            found.networks(cloud).into_iter().filter(is_ours)
        };
        let (mut subnets, mut instances) = (
            HashMap::<_, Vec<_>>::new(),
            HashMap::<_, HashMap<_, Vec<_>>>::new(),
        );
        for subnet in listing.of_kind(kinds::SUBNET) {
            our_networks(subnet)
                .for_each(|network| subnets.entry(network).or_default().push(&subnet.key));
        }
        for instance in listing.of_kind(kinds::INSTANCE) {
            for network in our_networks(instance) {
                let by_tag = instances.entry(network).or_default();
                for tag in texts(&instance.body, "tags.items")
                    .into_iter()
                    .map(Some)
                    .chain([None])
                {
                    by_tag.entry(tag).or_default().push(&instance.key);
                }
            }
        }
        let managed = |manager: &'a Found| {
            Some((manager.keys(cloud, &["instanceGroup"]).pop()?, &manager.key))
        };
        Self {
            cloud,
            subnets,
            instances,
            stateful_disks: listing
                .of_kind(kinds::MANAGER)
                .map(|it| {
                    (
                        &it.key,
                        &it.body["statefulPolicy"]["preservedState"]["disks"],
                    )
                })
                .collect(),
            managers: listing
                .of_kind(kinds::MANAGER)
                .filter_map(managed)
                .collect(),
        }
    }

    pub(super) fn add(&self, found: &Found, resource: Resource) -> Resource {
        // A forwarding rule or instance gives its address as a literal, so that link is only found from this end.
        let resource = found
            .keys(self.cloud, &["users"])
            .into_iter()
            .fold(resource, Resource::used_by);
        match found.key.kind() {
            kinds::INSTANCE => self.instance(found, resource),
            kinds::MANAGER => found
                .keys(self.cloud, &["instanceTemplate"])
                .into_iter()
                .fold(
                    resource.goes_before(machines_gone()),
                    |manager, template| {
                        manager.derived_from([template], "it makes machines from our template")
                    },
                ),
            kinds::GROUP => match self.managers.get(&found.key) {
                Some(&manager) => resource
                    .goes_with(manager.clone())
                    .derived_from([manager.clone()], "our manager controls it"),
                None => resource,
            },
            kinds::BACKEND => {
                let managers = found
                    .members
                    .iter()
                    .filter_map(|group| self.managers.get(group));
                managers.fold(resource, |backend, &manager| backend.uses(manager.clone()))
            }
            kinds::ROUTE | kinds::ROUTER | kinds::FIREWALL => self
                .served_by(found)
                .into_iter()
                .cloned()
                .fold(resource, Resource::needed_by),
            _ => resource,
        }
    }

    /// The instances that a firewall rule covers, or the subnets that a route or router does.
    fn served_by(&self, plumbing: &Found) -> Vec<&'a Key> {
        let Some(network) = plumbing.networks(self.cloud).pop() else {
            return Vec::new();
        };
        if plumbing.is(kinds::FIREWALL) {
            let tags = texts(&plumbing.body, "targetTags");
            let targets = tags
                .iter()
                .copied()
                .map(Some)
                .chain(tags.is_empty().then_some(None));
            let Some(by_tag) = self.instances.get(&network) else {
                return Vec::new();
            };
            return targets
                .filter_map(|target| by_tag.get(&target))
                .flatten()
                .copied()
                .collect();
        }
        let subnets = self.subnets.get(&network).into_iter().flatten().copied();
        subnets
            .filter(|subnet| plumbing.is(kinds::ROUTE) || subnet.scope() == plumbing.key.scope())
            .collect()
    }

    /// A stateful disk shows `autoDelete: false` on its machine, whatever its manager will do with it.
    fn deleted_by_manager(&self, instance: &Found, manager: &Key) -> Vec<Key> {
        let Some(policy) = self.stateful_disks.get(manager) else {
            return Vec::new();
        };
        let is_doomed = |disk: &&Value| {
            policy[text(&disk["deviceName"])]["autoDelete"] == "ON_PERMANENT_INSTANCE_DELETION"
        };
        items(&instance.body["disks"])
            .iter()
            .filter(is_doomed)
            .filter_map(|disk| key_of(self.cloud, text(&disk["source"])))
            .collect()
    }

    fn instance(&self, found: &Found, resource: Resource) -> Resource {
        let mut resource = resource.goes_before(machines_gone());
        for disk in doomed_disks(self.cloud, found) {
            resource = resource.takes_along(disk).detachable();
        }
        for email in texts(&found.body, "serviceAccounts.email") {
            resource = resource.needs(iam::account_key(email));
        }
        let creator = items(&found.body["metadata"]["items"])
            .iter()
            .find(|item| item["key"] == "created-by");
        match creator.and_then(|item| Path::parse(text(&item["value"]))) {
            // It names the project by number.
            Some(path) => {
                let manager = Path {
                    project: self.cloud.project_of(&found.key),
                    ..path
                }
                .key(self.cloud);
                let doomed = self.deleted_by_manager(found, &manager);
                doomed
                    .into_iter()
                    .fold(resource, Resource::takes_along)
                    .goes_with(manager.clone())
                    .needs(manager)
            }
            None => resource,
        }
    }
}

/// The disks that are set to be deleted with an instance.
pub(super) fn doomed_disks(cloud: &Cloud, instance: &Found) -> Vec<Key> {
    let doomed = items(&instance.body["disks"])
        .iter()
        .filter(|disk| disk["autoDelete"] == true);
    doomed
        .filter_map(|disk| key_of(cloud, text(&disk["source"])))
        .collect()
}
