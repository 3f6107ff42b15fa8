//! Lists every collection, unfiltered: what blocks us has no label or name of ours to filter by.

use std::collections::{BTreeSet, HashMap, HashSet};

use futures::future::join_all;
use serde_json::Value;
use teardown_core::{Api, Error, ErrorKind, Gap, Key, Resource, Result, Tags};

use super::{
    Found, balancers, calls,
    kinds::{self, COLLECTIONS, Collection, Rights},
    path::Path,
};
use crate::{
    cloud::{Cloud, items, last_segment, next_token, text},
    clusters::{Clusters, Sign, id_in},
    error,
    search::Search,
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
    pub(crate) async fn read(search: &Search<'_>) -> Self {
        let &Search {
            cloud, cx, sink, ..
        } = search;
        // In a shared VPC's host, a cluster makes only firewall rules.
        let in_host = cloud
            .site
            .host_project()
            .zip(kinds::by_kind(kinds::FIREWALL));
        let at_home = COLLECTIONS
            .iter()
            .map(|collection| (cloud.site.project(), collection));
        let wanted: Vec<_> = in_host.into_iter().chain(at_home).collect();
        let replies = join_all(
            wanted
                .iter()
                .map(|(project, collection)| list(search, project, collection)),
        )
        .await;
        let (mut listing, mut told) = (Self::default(), HashSet::new());
        for ((project, collection), reply) in wanted.into_iter().zip(replies) {
            let gap = match reply {
                Ok(pages) => listing.add(cloud, project, collection, pages),
                Err(error) => Some(Gap::new(collection.kind, error)),
            };
            // One outage or one disabled API fails every collection alike.
            if let Some(gap) = gap
                .filter(|gap| !cx.skips(&gap.kind) && told.insert(gap.error.message().to_owned()))
            {
                sink.gap(match collection.rights {
                    Rights::Optional => gap.holding_only(evidence_of(collection.kind)),
                    Rights::Needed | Rights::BeyondTheInstaller => gap,
                });
            }
        }
        listing.find_automatic_subnets(cloud);
        listing
    }

    fn find_automatic_subnets(&mut self, cloud: &Cloud) {
        let networks = self
            .of_kind(kinds::NETWORK)
            .filter(|it| it.body["autoCreateSubnetworks"] == true);
        let networks: HashSet<Key> = networks.map(|it| it.key.clone()).collect();
        for subnet in self.found.iter_mut().filter(|it| it.is(kinds::SUBNET)) {
            subnet.is_automatic = subnet
                .networks(cloud)
                .iter()
                .any(|it| networks.contains(it) && it.id() == subnet.name());
        }
    }

    fn add(
        &mut self,
        cloud: &Cloud,
        project: &str,
        collection: &Collection,
        pages: Vec<Value>,
    ) -> Option<Gap> {
        let (mut down, mut malformed) = (BTreeSet::new(), false);
        for page in pages {
            let bodies = unpack(page, collection.segment, &mut down).into_iter();
            for body in bodies.filter(|body| !is_system_route(body)) {
                match Found::new(cloud, with_link(body, project, collection)) {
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

    /// Whether something of ours leads, by any number of links, to a resource of this kind that the listing lacks.
    pub(crate) fn refers_to_unlisted(
        &self,
        search: &Search<'_>,
        clusters: &Clusters,
        kind: &str,
    ) -> bool {
        let cloud = search.cloud;
        let ours = self
            .found
            .iter()
            .filter(|it| search.cx.selects(&it.labels) || it.is_installers(cloud, clusters));
        let mut unexplored: Vec<&Found> = ours.collect();
        let mut seen = HashSet::new();
        while let Some(found) = unexplored.pop() {
            for key in found.used(cloud).into_iter().chain(found.creator(cloud)) {
                match self.get(&key) {
                    Some(next) if seen.insert(&next.key) => unexplored.push(next),
                    None if key.kind() == kind => return true,
                    _ => {}
                }
            }
        }
        false
    }

    /// The networks that our clusters' machines and balancers are on.
    pub(crate) fn networks_in_use(&self, cloud: &Cloud, clusters: &Clusters) -> BTreeSet<Key> {
        let ours = self.found.iter().filter(|it| {
            clusters.labelled(&it.labels).is_some() || it.is_installers(cloud, clusters)
        });
        ours.flat_map(|it| it.networks(cloud)).collect()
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
                || found.is_installers(cloud, clusters)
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

impl Found {
    fn is_installers(&self, cloud: &Cloud, clusters: &Clusters) -> bool {
        clusters
            .installers(self.key.kind(), self.place(cloud), self.name())
            .is_some()
    }

    /// Whether it is a network that one of our clusters made.
    pub(super) fn is_our_network(&self, clusters: &Clusters) -> bool {
        self.is(kinds::NETWORK)
            && (clusters
                .installers(kinds::NETWORK, "", self.name())
                .is_some()
                || clusters.labelled(&self.labels).is_some()
                || clusters.kops().is_ours(self.name()))
    }
}

/// The kinds by which a resource of this kind is traced, and which must therefore wait for its listing.
fn evidence_of(kind: &str) -> Vec<&'static str> {
    match kind {
        kinds::SNAPSHOT => Vec::new(),
        kinds::MANAGER => vec![kinds::INSTANCE, kinds::TEMPLATE],
        _ => vec![kinds::RULE],
    }
}

async fn list(search: &Search<'_>, project: &str, collection: &Collection) -> Result<Vec<Value>> {
    let &Search { cloud, cx, .. } = search;
    let api = Api::new(format!(
        "compute.{}.{}",
        collection.segment,
        calls::list_method(collection.segment)
    ));
    let listed = cx.pages(api, |token| async move {
        let page = calls::list(
            cloud,
            project,
            collection.segment,
            token.unwrap_or_default(),
        )
        .await?;
        let next = next_token(&page);
        Ok((vec![page], next))
    });
    let error = match listed.await {
        Err(error) if is_excused(search, collection, &error) => error,
        listed => return listed,
    };
    let gap = Gap::new(collection.kind, error).holding_only(evidence_of(collection.kind));
    // Before OpenShift had global backend services, its role could list only those of one region.
    match cloud
        .site
        .metadata
        .as_ref()
        .filter(|_| collection.kind == kinds::BACKEND)
    {
        Some(metadata) => {
            search.pass_over(
                format!("{} outside {}", collection.kind, metadata.region()),
                gap,
            );
            let path = Path {
                project,
                place: metadata.region(),
                collection: collection.segment,
                name: "",
            };
            super::changes::list_at(cloud, cx, path).await
        }
        None if collection.kind == kinds::BACKEND => Err(gap.error),
        None => {
            search.pass_over(collection.kind, gap);
            Ok(Vec::new())
        }
    }
}

/// An item that lacks its own link still has a name and a place.
fn with_link(mut body: Value, project: &str, collection: &Collection) -> Value {
    if Path::parse(text(&body["selfLink"])).is_none() && !text(&body["name"]).is_empty() {
        let place = body["zone"]
            .as_str()
            .or(body["region"].as_str())
            .map_or("", last_segment);
        let path = Path {
            project,
            place,
            collection: collection.segment,
            name: text(&body["name"]),
        };
        body["selfLink"] = path.url().into();
    }
    body
}

/// The resources on a plain or aggregated page. Places that it could not cover are added to `down`.
fn unpack(mut page: Value, collection: &str, down: &mut BTreeSet<String>) -> Vec<Value> {
    let is_partial = |part: &Value| {
        matches!(
            text(&part["warning"]["code"]),
            "UNREACHABLE" | "PARTIAL_SUCCESS"
        )
    };
    let place = |scope: &str| last_segment(scope).to_owned();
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
fn is_excused(search: &Search<'_>, collection: &Collection, error: &Error) -> bool {
    match collection.rights {
        Rights::Optional => error.kind() == ErrorKind::Denied && !error::is_disabled(error),
        Rights::BeyondTheInstaller => search.is_beyond_the_installer(error),
        Rights::Needed => {
            collection.kind == kinds::FIREWALL
                && search.cloud.site.has_user_made_firewalls()
                && search.is_beyond_the_installer(error)
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{Access, site::Site};

    #[test]
    fn an_odd_item_does_not_fail_its_collection() {
        let site = Site {
            project: "acme-dev".into(),
            metadata: None,
        };
        let cloud = Cloud::new(site, Access::token("dummy").unwrap());
        let disks = kinds::by_kind(kinds::DISK).unwrap();
        let read = |odd: Value| {
            let usual = json!({"name": "usual", "selfLink": "projects/acme-dev/zones/us-east1-b/disks/usual"});
            let page = json!({"items": {"zones/us-east1-b": {"disks": [odd, usual]}}});
            let mut listing = Listing::default();
            let gap = listing.add(&cloud, "acme-dev", disks, vec![page]);
            (listing.found.len(), gap.is_some())
        };
        let odd = json!({"name": "odd", "zone": "zones/us-east1-b", "sizeGb": "vast", "creationTimestamp": 3});
        assert_eq!(read(odd), (2, false));
        assert_eq!(read(json!("nameless")), (1, true));
    }
}
