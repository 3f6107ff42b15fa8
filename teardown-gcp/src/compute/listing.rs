//! Lists every collection, unfiltered: what blocks us has no label or name of ours to filter by.

use std::collections::{BTreeSet, HashMap, HashSet};

use futures::future::join_all;
use serde_json::Value;
use teardown_core::{Api, Context, Error, ErrorKind, Gap, Key, Resource, Result, Sink, Tags};

use super::{
    Found, balancers, calls, key_of,
    kinds::{self, COLLECTIONS, Collection},
    path::{Level, Path},
};
use crate::{
    cloud::{Cloud, items, next_token, text, texts},
    clusters::{Clusters, Sign, id_in},
    error,
};

/// A reservation or forwarding rule that has an IP address.
pub(crate) struct Holder {
    pub(crate) key: Key,
    /// Its labels, name or members show which cluster it belongs to.
    pub(crate) is_a_clusters: bool,
}

#[derive(Default)]
pub(crate) struct Listing {
    pub(super) found: Vec<Found>,
    index: HashMap<Key, usize>,
}

impl Listing {
    pub(crate) async fn read(cloud: &Cloud, cx: &Context, sink: &Sink) -> Self {
        let home = COLLECTIONS
            .iter()
            .map(|collection| (cloud.site.project(), collection));
        // In a shared VPC's host, a cluster makes only firewall rules.
        let wanted: Vec<_> = home
            .chain(
                cloud
                    .site
                    .host_project()
                    .zip(kinds::by_kind(kinds::FIREWALL)),
            )
            .collect();
        let replies = join_all(
            wanted
                .iter()
                .map(|(project, collection)| list(cloud, cx, project, collection)),
        )
        .await;
        let (mut listing, mut told) = (Self::default(), HashSet::new());
        for ((_, collection), reply) in wanted.into_iter().zip(replies) {
            let gap = match reply {
                Ok(pages) => listing.add(cloud, collection, pages),
                Err(error) if is_excused(cloud, collection, &error) => {
                    sink.note(format!(
                        "{} was not searched, as the installer makes none: {error}",
                        collection.kind
                    ));
                    None
                }
                Err(error) => Some(Gap::new(collection.kind, error)),
            };
            // One outage or one disabled API fails every collection alike.
            if let Some(gap) = gap
                .filter(|gap| !cx.skips(&gap.kind) && told.insert(gap.error.message().to_owned()))
            {
                sink.gap(gap);
            }
        }
        listing
    }

    fn add(&mut self, cloud: &Cloud, collection: &Collection, pages: Vec<Value>) -> Option<Gap> {
        let (mut down, mut malformed) = (BTreeSet::new(), false);
        for page in pages {
            for body in unpack(page, collection.segment, &mut down)
                .into_iter()
                .filter(|body| !is_system_route(body))
            {
                match Found::new(cloud, body) {
                    Some(found) if self.index.contains_key(&found.key) => {}
                    Some(found) => {
                        self.index.insert(found.key.clone(), self.found.len());
                        self.found.push(found);
                    }
                    None => malformed = true,
                }
            }
        }
        if malformed {
            return Some(Gap::new(collection.kind, error::malformed_reply()));
        }
        let down = Vec::from_iter(down);
        let gap =
            (!down.is_empty()).then(|| Gap::new(collection.kind, error::unreachable(&down)))?;
        let region = cloud
            .site
            .metadata
            .as_ref()
            .map(|metadata| metadata.region());
        let is_afar = |place: &String| {
            region.is_some_and(|region| place != "global" && !place.starts_with(region))
        };
        Some(match down.iter().all(is_afar) {
            // From another region, only the network can be in use.
            true => gap.holding_only([kinds::NETWORK, kinds::FIREWALL, kinds::ROUTE]),
            false => gap,
        })
    }

    /// Asks who is in the groups whose owner neither a name nor a manager settles.
    pub(crate) async fn read_members(
        &mut self,
        cloud: &Cloud,
        cx: &Context,
        sink: &Sink,
        clusters: &Clusters,
    ) {
        let managers = self.of_kind(kinds::MANAGER);
        let managed: HashSet<_> = managers
            .flat_map(|manager| manager.keys(cloud, &["instanceGroup"]))
            .collect();
        let in_doubt = |group: &&mut Found| {
            let unsettled = || match clusters.sign(group.name()) {
                Sign::Prefix(..) => clusters
                    .installers(kinds::GROUP, group.place(cloud), group.name())
                    .is_none(),
                Sign::None => group.name().starts_with("k8s-ig--"),
                Sign::Digest(_) | Sign::Other(_) => false,
            };
            group.is(kinds::GROUP)
                && group.body["size"] != 0
                && !managed.contains(&group.key)
                && unsettled()
        };
        let lookups = self
            .found
            .iter_mut()
            .filter(in_doubt)
            .map(|group| async move {
                match error::optional(members(cloud, cx, &group.key).await) {
                    Ok(members) => group.members = members.unwrap_or_default(),
                    Err(error) => sink.gap(Gap::new(kinds::GROUP, error)),
                }
            });
        join_all(lookups).await;
    }

    pub(super) fn get(&self, key: &Key) -> Option<&Found> {
        self.index.get(key).map(|&at| &self.found[at])
    }

    pub(super) fn of_kind(&self, kind: &str) -> impl Iterator<Item = &Found> {
        self.found.iter().filter(move |found| found.is(kind))
    }

    pub(crate) fn labels(&self) -> impl Iterator<Item = &Tags> {
        self.found.iter().map(|found| &found.labels)
    }

    /// Everything, without links or evidence that take a second resource to find.
    pub(crate) fn describe(&self, cloud: &Cloud) -> impl Iterator<Item = Resource> {
        self.found.iter().map(|found| found.describe(cloud))
    }

    /// Who has each IP address. A reservation stands for the forwarding rules that use it.
    pub(crate) fn by_ip(&self, cloud: &Cloud, clusters: &Clusters) -> HashMap<&str, Vec<Holder>> {
        let mut holders: HashMap<&str, Vec<&Found>> = HashMap::new();
        for address in self.of_kind(kinds::ADDRESS) {
            let ip = text(&address.body["address"]);
            holders.entry(ip).or_default().push(address);
        }
        for rule in self.of_kind(kinds::RULE) {
            let all = holders.entry(text(&rule.body["IPAddress"])).or_default();
            let is_reserved = all
                .iter()
                .any(|it| it.is(kinds::ADDRESS) && !are_in_different_subnets(it, rule));
            if !is_reserved {
                all.push(rule);
            }
        }
        let with_members = self.found.iter().filter(|part| !part.members.is_empty());
        let balancers: HashSet<&str> = with_members.filter_map(balancers::family).collect();
        let holder = |found: &Found| Holder {
            key: found.key.clone(),
            is_a_clusters: found.labels.iter().any(|(key, _)| id_in(key).is_some())
                || matches!(clusters.sign(found.name()), Sign::Other(_))
                || clusters
                    .installers(found.key.kind(), found.place(cloud), found.name())
                    .is_some()
                || balancers.contains(found.name()),
        };
        holders
            .into_iter()
            .map(|(ip, all)| (ip, all.into_iter().map(holder).collect()))
            .collect()
    }
}

/// Each network has its own private addresses.
fn are_in_different_subnets(a: &Found, b: &Found) -> bool {
    let [a, b] = [a, b].map(|it| text(&it.body["subnetwork"]));
    !a.is_empty() && !b.is_empty() && a != b
}

async fn list(
    cloud: &Cloud,
    cx: &Context,
    project: &str,
    collection: &Collection,
) -> Result<Vec<Value>> {
    let api = Api::new(format!(
        "compute.{}.{}",
        collection.segment,
        calls::list_method(collection.segment)
    ));
    cx.pages(api, |token| async move {
        let page = calls::list(cloud, project, collection.segment, token).await?;
        let next = next_token(&page);
        Ok((vec![page], next))
    })
    .await
}

async fn members(cloud: &Cloud, cx: &Context, group: &Key) -> Result<Vec<Key>> {
    let path = Path::of(cloud, group)?;
    if path.level() != Level::Zone {
        return Ok(Vec::new());
    }
    cx.pages("compute.instanceGroups.listInstances", |token| async move {
        let page = calls::members(cloud, path, token).await?;
        let members = texts(&page, "items.instance")
            .into_iter()
            .filter_map(|url| key_of(cloud, url));
        Ok((members.collect(), next_token(&page)))
    })
    .await
}

/// The resources on a plain or aggregated page. Places that it could not cover are added to `down`.
fn unpack(mut page: Value, collection: &str, down: &mut BTreeSet<String>) -> Vec<Value> {
    let is_partial = |part: &Value| {
        matches!(
            text(&part["warning"]["code"]),
            "UNREACHABLE" | "PARTIAL_SUCCESS"
        )
    };
    let place = |scope: &str| scope.rsplit('/').next().unwrap_or(scope).to_owned();
    down.extend(
        items(&page["unreachables"])
            .iter()
            .map(|scope| place(text(scope))),
    );
    let mut bodies = Vec::new();
    match page["items"].take() {
        Value::Array(all) => bodies = all,
        Value::Object(scopes) => {
            for (scope, mut part) in scopes {
                down.extend(is_partial(&part).then(|| place(&scope)));
                if let Some(Value::Array(all)) = part.get_mut(collection) {
                    bodies.append(all);
                }
            }
        }
        _ => {}
    }
    if is_partial(&page) && down.is_empty() {
        down.insert("global".into());
    }
    bodies
}

/// These come and go with their network, subnet or peering, and never hold it.
fn is_system_route(body: &Value) -> bool {
    let has = |field: &str| !body[field].is_null();
    ["nextHopNetwork", "nextHopPeering", "nextHopHub"]
        .into_iter()
        .any(has)
        || (has("nextHopGateway") && text(&body["name"]).starts_with("default-route-"))
}

/// A cluster's own credentials need no permission for what it never has. Such a blocker still shows in a refusal.
fn is_excused(cloud: &Cloud, collection: &Collection, error: &Error) -> bool {
    let never_has = collection.exotic
        || (collection.kind == kinds::FIREWALL && cloud.site.has_user_made_firewalls());
    cloud.site.metadata.is_some()
        && never_has
        && error.kind() == ErrorKind::Denied
        && !error::is_disabled(error)
}
