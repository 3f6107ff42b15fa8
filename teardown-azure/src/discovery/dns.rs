//! Records in zones that stay. `teardown_openshift::dns` has the rule for whose they are.

use std::collections::HashMap;

use futures::future::join_all;
use serde_json::Value;
use teardown_core::{ErrorKind, Gap, Key, Resource};
use teardown_openshift::dns::{Aim, Domains, Record, Tie, Zone, plain};

use super::inventory::Inventory;
use crate::{
    client::items,
    groups, id, marks, reading,
    types::{self, ADDRESS, GROUP, NETWORK, PRIVATE_ZONE, PUBLIC_ZONE, ZONE_LINK},
};

/// The kind of the gap for a zone whose records could not be listed.
pub(crate) const RECORDS: &str = "records";

/// Each type that points somewhere: its field in a public or private zone, and the field of one value.
const VALUES: [(&str, &str); 4] = [
    ("arecords", "ipv4Address"),
    ("aaaarecords", "ipv6Address"),
    ("cnamerecord", "cname"),
    ("nsrecords", "nsdname"),
];

fn values(body: &Value) -> Vec<String> {
    let properties = body["properties"].as_object().into_iter().flatten();
    let mut found = Vec::from_iter(
        body["properties"]["targetResource"]["id"]
            .as_str()
            .map(plain),
    );
    for (name, held) in properties {
        if let Some((_, field)) = VALUES.iter().find(|(it, _)| it.eq_ignore_ascii_case(name)) {
            let entries = items(held).iter().chain([held]);
            found.extend(entries.filter_map(|it| it[field].as_str()).map(plain));
        }
    }
    found
}

/// The public addresses, by everything that a record can call them.
struct Addresses(HashMap<String, Key>);

impl Addresses {
    fn of(inventory: &Inventory<'_>) -> Self {
        let mut all = HashMap::new();
        for found in inventory.of_kind(ADDRESS) {
            let (key, properties) = (&found.resource.key, &found.body["properties"]);
            let names = [
                properties["ipAddress"].as_str(),
                properties["dnsSettings"]["fqdn"].as_str(),
                Some(key.id()),
            ];
            all.extend(
                names
                    .into_iter()
                    .flatten()
                    .map(|name| (plain(name), key.clone())),
            );
        }
        Self(all)
    }

    fn record(&self, key: &Key, body: &Value) -> Record {
        let values = values(body);
        let holders: Option<Vec<Key>> = values.iter().map(|it| self.0.get(it).cloned()).collect();
        let aim = holders
            .filter(|it| !it.is_empty())
            .map_or(Aim::Unknown, Aim::Listed);
        let record_type = key
            .kind()
            .rsplit('.')
            .next()
            .unwrap_or_default()
            .to_uppercase();
        Record::new(&reading::record_name(key), &record_type, values, aim)
    }
}

fn tie(inventory: &Inventory<'_>, zone: &Key) -> Option<Tie> {
    let tags = &inventory.found[zone].resource.tags;
    let group = id::group_of(zone).and_then(|it| inventory.found.get(&it));
    let is_in_a_clusters_group = group.is_some_and(|it| marks::is_a_clusters(&it.resource.tags));
    match (
        inventory.ours.contains(zone),
        inventory.cx.shared_marks(tags).is_empty(),
    ) {
        (_, false) if marks::name_another(inventory.cx, tags) => Some(Tie::SharedWithOthers),
        (_, false) => Some(Tie::Shared),
        (true, _) if marks::is_a_clusters(tags) || is_in_a_clusters_group => Some(Tie::Cluster),
        (true, _) => Some(Tie::Selected),
        (false, _) => None,
    }
}

/// The links from a private zone to networks with our tags, and those networks.
fn ways_to(inventory: &Inventory<'_>, zone: &Key) -> Vec<Key> {
    let mut ways = Vec::new();
    for link in inventory
        .of_kind(ZONE_LINK)
        .filter(|it| id::is_within(it.resource.key.id(), zone.id()))
    {
        let networks = link
            .links
            .iter()
            .filter_map(|it| inventory.found.get(&it.target));
        for network in networks.filter(|it| inventory.cx.selects(&it.resource.tags)) {
            ways.extend([link, network].map(|it| it.resource.key.clone()));
        }
    }
    ways
}

async fn records(inventory: &Inventory<'_>, zone: &Key) -> Vec<(Key, Value)> {
    let (client, (namespace, name)) = (&inventory.azure.client, id::type_of(zone));
    let version = types::of(zone.kind()).version.unwrap_or_default();
    let request = client.read(
        &format!("{}/all", zone.id()),
        version,
        &format!("{namespace}/{name}/all"),
    );
    let is_the_zones_own = |key: &Key| key.kind().ends_with(".soa");
    let dns_group = inventory
        .azure
        .cluster
        .as_ref()
        .and_then(|it| it.dns_group.as_deref());
    let is_far = dns_group.is_some_and(|it| it != zone.scope()) && tie(inventory, zone).is_none();
    match client
        .list(inventory.cx, request)
        .await
        .and_then(groups::keyed)
    {
        Ok(all) => {
            return all
                .into_iter()
                .filter(|(key, _)| !is_the_zones_own(key))
                .collect();
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Err(error) if error.kind() == ErrorKind::Denied && is_far => {
            inventory.sink.note(format!(
                "the zone {} was not searched: {error}",
                id::name(zone)
            ));
        }
        Err(error) => {
            // These are the proof of whose a record is.
            let gap = Gap::new(RECORDS, error).holding_only([
                ADDRESS,
                PRIVATE_ZONE,
                PUBLIC_ZONE,
                ZONE_LINK,
                NETWORK,
                GROUP,
            ]);
            inventory.sink.gap(gap);
        }
    }
    Vec::new()
}

pub(super) async fn add_records(inventory: &mut Inventory<'_>) {
    let zones = inventory
        .of_kind(PRIVATE_ZONE)
        .chain(inventory.of_kind(PUBLIC_ZONE));
    let zones = zones.map(|it| (it.resource.key.clone(), tie(inventory, &it.resource.key)));
    let zones: Vec<_> = zones
        .filter(|(key, tie)| {
            tie.is_some() || key.kind() == PUBLIC_ZONE || !ways_to(inventory, key).is_empty()
        })
        .collect();
    let listed = join_all(zones.iter().map(|(key, _)| records(inventory, key))).await;
    let addresses = Addresses::of(inventory);
    let mut domains = Domains::new(None);
    let mut others = Vec::new();
    for ((key, tie), records) in zones.into_iter().zip(listed) {
        let Some(tie) = tie else {
            others.push((key, records));
            continue;
        };
        let zone = Zone::new(key.clone(), id::name(&key), tie);
        domains.add_zone(zone.clone());
        for (record_key, body) in records {
            let (record, resource) = (
                addresses.record(&record_key, &body),
                reading::resource(inventory.cx, &record_key, &body),
            );
            let judged = if zone.is_shared() {
                let marked = inventory
                    .cx
                    .selects(&resource.tags)
                    .then(|| resource.clone().goes_before(key.clone()));
                marked.or_else(|| domains.in_shared_zone(&zone, &record, resource))
            } else {
                domains.add_original(&zone, &record);
                // Only a record that is kept or is someone else's can prevent its zone's delete.
                let has_a_say = inventory.cx.keeps(&resource)
                    || marks::name_another(inventory.cx, &resource.tags);
                has_a_say.then(|| resource.goes_with(key.clone()))
            };
            judged
                .into_iter()
                .for_each(|it| inventory.add_entry(it.entry_of(key.clone()), body.clone()));
        }
    }
    for (zone, records) in others {
        for (key, body) in records {
            if let Some(resource) =
                in_anothers_zone(inventory, &domains, &addresses, &zone, &key, &body)
            {
                inventory.add_entry(resource.entry_of(zone.clone()), body);
            }
        }
    }
}

fn in_anothers_zone(
    inventory: &Inventory<'_>,
    domains: &Domains,
    addresses: &Addresses,
    zone: &Key,
    key: &Key,
    body: &Value,
) -> Option<Resource> {
    let resource = reading::resource(inventory.cx, key, body);
    let values = values(body);
    let ours: Vec<&Key> = values
        .iter()
        .filter_map(|it| addresses.0.get(it))
        .filter(|it| inventory.ours.contains(it))
        .collect();
    if inventory.cx.selects(&resource.tags) {
        // These are how a later run would find its zone.
        let resource = ways_to(inventory, zone)
            .into_iter()
            .fold(resource, Resource::goes_before);
        // The record is deleted first, so that its name never points at an address that someone else can get.
        return Some(ours.into_iter().fold(resource, |it, address| {
            it.goes_before(address.clone())
                .needs(address.clone())
                .needed_by(address.clone())
        }));
    }
    if !ours.is_empty()
        && (inventory.cx.keeps(&resource) || marks::name_another(inventory.cx, &resource.tags))
    {
        return Some(ours.into_iter().cloned().fold(resource, Resource::needs));
    }
    if zone.kind() == PRIVATE_ZONE {
        return None;
    }
    if let Some(judged) = domains.in_public_zone(
        id::name(zone),
        &addresses.record(key, body),
        resource.clone(),
    ) {
        return Some(judged);
    }
    let cluster = inventory.azure.cluster.as_ref().filter(|it| {
        it.dns_group
            .as_deref()
            .is_none_or(|group| group == zone.scope())
    });
    let name = cluster
        .and_then(|it| it.cluster_name.as_deref())
        .map(str::to_lowercase);
    let has_our_name = name.is_some_and(|name| {
        [format!("api.{name}"), format!("*.apps.{name}")].contains(&id::name(key).to_owned())
    });
    if has_our_name && !ours.is_empty() && ours.len() == values.len() {
        let addresses: Vec<Key> = ours.into_iter().cloned().collect();
        let resource = addresses
            .iter()
            .cloned()
            .fold(resource, Resource::needed_by);
        return Some(resource.derived_from(
            addresses,
            "it has the cluster's name, and points at our address",
        ));
    }
    let doubt = match ours.first() {
        _ if has_our_name => {
            "it has the cluster's name, but nothing shows that it is still the cluster's".into()
        }
        Some(address) => format!(
            "it points at our address {}, and will dangle",
            id::name(address)
        ),
        None => return None,
    };
    Some(resource.resembles_ours(doubt))
}
