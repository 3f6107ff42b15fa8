//! The links that take more than one field to find.

use std::collections::HashMap;

use teardown_core::{Key, Resource};

use super::{Found, Listing, key_of, kinds};
use crate::{
    barriers::machines_gone,
    cloud::{Cloud, items, text, texts},
    clusters::Clusters,
    iam, services, storage,
};

pub(super) struct Links<'a> {
    cloud: &'a Cloud,
    /// The subnets of each of our networks. Elsewhere, what we made serves only us.
    subnets: HashMap<Key, Vec<&'a Key>>,
    /// The instances on each of our networks: all of them, and by network tag.
    instances: HashMap<Key, HashMap<Option<&'a str>, Vec<&'a Key>>>,
    /// Each managed group's manager.
    managers: HashMap<Key, &'a Key>,
}

impl<'a> Links<'a> {
    pub(super) fn new(cloud: &'a Cloud, listing: &'a Listing, clusters: &Clusters) -> Self {
        let our_networks = |found: &Found| {
            let is_ours = |network: &Key| {
                listing
                    .get(network)
                    .is_some_and(|it| it.is_our_network(clusters))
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
            kinds::SUBNET if found.is_automatic => {
                found
                    .networks(self.cloud)
                    .into_iter()
                    .fold(resource, |subnet, network| {
                        subnet
                            .needs(network.clone())
                            .goes_with(network.clone())
                            .derived_from([network], "our network made it")
                    })
            }
            kinds::BACKEND_BUCKET => resource.needs(Key::new(
                storage::BUCKET,
                "",
                text(&found.body["bucketName"]),
            )),
            kinds::ENDPOINTS => texts(&found.body, "cloudRun.service")
                .into_iter()
                .fold(resource, |it, name| {
                    it.needs(Key::new(services::RUN_SERVICE, found.key.scope(), name))
                }),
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

    fn instance(&self, found: &Found, resource: Resource) -> Resource {
        let mut resource = resource.goes_before(machines_gone());
        for disk in doomed_disks(self.cloud, found) {
            resource = resource.takes_along(disk).detachable();
        }
        for email in texts(&found.body, "serviceAccounts.email") {
            resource = resource.needs(iam::account_key(email));
        }
        resource = found
            .doomed_by_manager
            .iter()
            .cloned()
            .fold(resource, Resource::takes_along);
        match found.creator(self.cloud) {
            Some(manager) => resource.goes_with(manager.clone()).needs(manager),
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
