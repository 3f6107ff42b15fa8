//! The links that take more than one field to find.

use std::collections::HashMap;

use teardown_core::{Key, Resource};

use super::{Found, Listing, key_of, kinds, path::Path};
use crate::{
    cloud::{Cloud, items, text, texts},
    clusters::Clusters,
    discover::machines_gone,
    iam,
};

pub(super) struct Links<'a> {
    cloud: &'a Cloud,
    /// The subnets and instances of each of our networks. Elsewhere, what we made serves only us.
    tenants: HashMap<Key, Vec<&'a Found>>,
    /// Each managed group's manager.
    managers: HashMap<Key, &'a Key>,
}

impl<'a> Links<'a> {
    pub(super) fn new(cloud: &'a Cloud, listing: &'a Listing, clusters: &Clusters) -> Self {
        let mut tenants: HashMap<_, Vec<_>> = HashMap::new();
        for tenant in listing.of_kind(kinds::SUBNET).chain(listing.of_kind(kinds::INSTANCE)) {
            let ours = |network: &Key| clusters.installers(kinds::NETWORK, "", network.id()).is_some();
            for network in tenant.networks(cloud).into_iter().filter(ours) {
                tenants.entry(network).or_default().push(tenant);
            }
        }
        let managed = |manager: &'a Found| Some((manager.keys(cloud, &["instanceGroup"]).pop()?, &manager.key));
        Self { cloud, tenants, managers: listing.of_kind(kinds::MANAGER).filter_map(managed).collect() }
    }

    pub(super) fn add(&self, found: &Found, resource: Resource) -> Resource {
        // A forwarding rule or instance gives its address as a literal, so that link is only found from this end.
        let resource = found.keys(self.cloud, &["users"]).into_iter().fold(resource, Resource::used_by);
        match found.key.kind() {
            kinds::INSTANCE => self.instance(found, resource),
            kinds::MANAGER => found
                .keys(self.cloud, &["instanceTemplate"])
                .into_iter()
                .fold(resource.goes_before(machines_gone()), |manager, template| {
                    manager.derived_from([template], "it makes machines from our template")
                }),
            kinds::GROUP => match self.managers.get(&found.key) {
                Some(&manager) => {
                    resource.goes_with(manager.clone()).derived_from([manager.clone()], "our manager controls it")
                }
                None => resource,
            },
            kinds::BACKEND => {
                let managers = found.members.iter().filter_map(|group| self.managers.get(group));
                managers.fold(resource, |backend, &manager| backend.uses(manager.clone()))
            }
            kinds::ROUTE | kinds::ROUTER | kinds::FIREWALL => {
                let networks = found.networks(self.cloud);
                let tenants = networks.iter().filter_map(|network| self.tenants.get(network)).flatten();
                let served = tenants.filter(|tenant| serves(found, tenant));
                served.fold(resource, |resource, tenant| resource.needed_by(tenant.key.clone()))
            }
            _ => resource,
        }
    }

    fn instance(&self, found: &Found, resource: Resource) -> Resource {
        let mut resource = resource.goes_before(machines_gone());
        for disk in doomed_disks(self.cloud, found) {
            resource = resource.takes_along(disk).detachable();
        }
        for email in texts(&found.body, "serviceAccounts.email") {
            resource = resource.needs(iam::account_key(email));
        }
        let creator = items(&found.body["metadata"]["items"]).iter().find(|item| item["key"] == "created-by");
        match creator.and_then(|item| Path::parse(text(&item["value"]))) {
            // It names the project by number.
            Some(path) => {
                let manager = Path { project: self.cloud.project_of(&found.key), ..path }.key(self.cloud);
                resource.goes_with(manager.clone()).needs(manager)
            }
            None => resource,
        }
    }
}

/// The disks that are set to be deleted with an instance.
pub(super) fn doomed_disks(cloud: &Cloud, instance: &Found) -> Vec<Key> {
    let doomed = items(&instance.body["disks"]).iter().filter(|disk| disk["autoDelete"] == true);
    doomed.filter_map(|disk| key_of(cloud, text(&disk["source"]))).collect()
}

fn serves(plumbing: &Found, tenant: &Found) -> bool {
    match plumbing.key.kind() {
        kinds::ROUTE => tenant.is(kinds::SUBNET),
        kinds::ROUTER => tenant.is(kinds::SUBNET) && tenant.key.scope() == plumbing.key.scope(),
        _ => {
            let (targets, tags) = (texts(&plumbing.body, "targetTags"), texts(&tenant.body, "tags.items"));
            tenant.is(kinds::INSTANCE) && (targets.is_empty() || targets.iter().any(|target| tags.contains(target)))
        }
    }
}
