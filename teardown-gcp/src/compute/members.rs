//! What is in a group, where that takes a call of its own, and what belongs to a cluster that Google manages.

use std::collections::HashSet;

use futures::future::join_all;
use serde_json::Value;
use teardown_core::{Api, Gap, Key, Result};

use super::{
    Found, Listing, calls, key_of, kinds,
    path::{Level, Path},
};
use crate::{
    cloud::{Cloud, items, last_segment, next_token, text},
    clusters::{Clusters, Sign},
    error,
    managers::{Manager, Managers},
    search::Search,
    services::GKE,
};

impl Listing {
    /// Asks who is in the groups whose owner neither a name nor a manager settles.
    pub(crate) async fn read_members(
        &mut self,
        search: &Search<'_>,
        clusters: &Clusters,
        managers: &Managers,
    ) {
        let cloud = search.cloud;
        let managed: HashSet<_> = self
            .of_kind(kinds::MANAGER)
            .flat_map(|it| it.keys(cloud, &["instanceGroup"]))
            .collect();
        let is_in_doubt = |group: &Found| match (group.key.kind(), clusters.sign(group.name())) {
            (kinds::GROUP, _) if managed.contains(&group.key) => false,
            (kinds::GROUP, Sign::Prefix(..)) => clusters
                .installers(kinds::GROUP, group.place(cloud), group.name())
                .is_none(),
            (kinds::GROUP, Sign::None) => group.name().starts_with("k8s-ig--"),
            (kinds::ENDPOINTS, _) => group.is_controllers() && managers.has_ours(),
            _ => false,
        };
        let in_doubt = self
            .found
            .iter_mut()
            .filter(|group| group.body["size"] != 0 && is_in_doubt(group));
        let lookups = in_doubt.map(|group| async move {
            match error::optional(members(search, group).await) {
                Ok(members) => group.members = members.unwrap_or_default(),
                Err(error) if group.is(kinds::GROUP) => {
                    search.sink.gap(Gap::new(kinds::GROUP, error))
                }
                Err(error) => search
                    .sink
                    .gap(Gap::new(kinds::ENDPOINTS, error).holding_only([GKE])),
            }
        });
        join_all(lookups.collect::<Vec<_>>()).await;
        self.read_stateful_disks(search).await;
    }

    /// A manager's policy says what becomes of each device, and one machine's own config may say otherwise.
    async fn read_stateful_disks(&mut self, search: &Search<'_>) {
        let cloud = search.cloud;
        let is_stateful = |it: &&Found| {
            it.body["statefulPolicy"].is_object()
                || it.body["status"]["stateful"]["hasStatefulConfig"] == true
        };
        let policy = |it: &Found| (it.key.clone(), it.body["statefulPolicy"].clone());
        let stateful: Vec<_> = self
            .of_kind(kinds::MANAGER)
            .filter(is_stateful)
            .map(policy)
            .collect();
        for (manager, policy) in stateful {
            let configs =
                error::optional(list_within(search, &manager, "listPerInstanceConfigs").await);
            let configs = configs.unwrap_or_else(|error| {
                search
                    .sink
                    .gap(Gap::new(kinds::MANAGER, error).holding_only([kinds::MANAGER]));
                None
            });
            for machine in self
                .found
                .iter_mut()
                .filter(|it| it.creator(cloud).as_ref() == Some(&manager))
            {
                let config = configs
                    .iter()
                    .flatten()
                    .find(|it| it["name"] == machine.name());
                let is_doomed = |disk: &&Value| {
                    let mut rules = config.into_iter().chain([&policy]);
                    let rule = rules.find_map(|it| {
                        it["preservedState"]["disks"].get(text(&disk["deviceName"]))
                    });
                    rule.is_some_and(|it| it["autoDelete"] == "ON_PERMANENT_INSTANCE_DELETION")
                };
                let doomed = items(&machine.body["disks"]).iter().filter(is_doomed);
                machine.doomed_by_manager = doomed
                    .filter_map(|disk| key_of(cloud, text(&disk["source"])))
                    .collect();
            }
        }
    }

    /// What a GKE or Dataproc cluster made, and deletes with itself.
    pub(crate) fn members_of(&self, cloud: &Cloud, manager: &Manager) -> HashSet<Key> {
        // A copy of a member's disk may have its labels.
        let candidates = || {
            self.found
                .iter()
                .filter(|it| !it.is(kinds::SNAPSHOT) && !it.is(kinds::IMAGE))
        };
        let marked = candidates().filter(|it| {
            manager.has_made(
                &it.key,
                &it.labels,
                text(&it.body["creationTimestamp"]).parse().ok(),
            )
        });
        let mut members: HashSet<Key> = marked
            .map(|it| it.key.clone())
            .chain(manager.parts.iter().cloned())
            .collect();
        for group in self.of_kind(kinds::MANAGER) {
            let parts = group.keys(cloud, &["instanceGroup", "instanceTemplate"]);
            if members.contains(&group.key) || parts.iter().any(|it| members.contains(it)) {
                members.insert(group.key.clone());
                members.extend(parts);
            }
        }
        for machine in self.of_kind(kinds::INSTANCE) {
            if machine
                .creator(cloud)
                .is_some_and(|it| members.contains(&it))
            {
                members.insert(machine.key.clone());
            }
        }
        for route in self
            .of_kind(kinds::ROUTE)
            .filter(|it| it.name().starts_with("gke-"))
        {
            if route
                .keys(cloud, &["nextHopInstance"])
                .iter()
                .any(|it| members.contains(it))
            {
                members.insert(route.key.clone());
            }
        }
        members
    }
}

/// The machines in a zonal group of instances or endpoints.
async fn members(search: &Search<'_>, group: &Found) -> Result<Vec<Key>> {
    let cloud = search.cloud;
    let path = Path::of(cloud, &group.key)?;
    if path.level() != Level::Zone {
        return Ok(Vec::new());
    }
    let method = if group.is(kinds::GROUP) {
        "listInstances"
    } else {
        "listNetworkEndpoints"
    };
    let machine = |entry: &Value| {
        let name = entry["instance"]
            .as_str()
            .or(entry["networkEndpoint"]["instance"].as_str());
        cloud.key(
            kinds::INSTANCE,
            path.project,
            path.place,
            last_segment(name.unwrap_or_default()),
        )
    };
    Ok(list_within(search, &group.key, method)
        .await?
        .iter()
        .map(machine)
        .collect())
}

async fn list_within(search: &Search<'_>, key: &Key, method: &str) -> Result<Vec<Value>> {
    let path = Path::of(search.cloud, key)?;
    let api = Api::new(format!("compute.{}.{method}", path.collection));
    let page = |token: Option<String>| async move {
        let page =
            calls::list_within(search.cloud, path, method, token.unwrap_or_default()).await?;
        Ok((items(&page["items"]).to_vec(), next_token(&page)))
    };
    search.cx.pages(api, page).await
}
