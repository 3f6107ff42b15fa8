//! A network's half of a peering. Its id is `NETWORK/PEERING`.

use std::time::Duration;

use teardown_core::{
    Context, Error, ErrorKind, Item, Key, Kind, Resource, Result, Step, async_trait, kit,
    kit::KindHandler,
};

use super::{Found, Listing, calls, changes, key_of, kinds, path::Path};
use crate::{
    Gcp,
    cloud::{Cloud, items, text, texts},
    clusters::Clusters,
    filestore,
    operations::Change,
    search::Search,
    services::{self, connection},
};

const FILESTORE_PEERING: &str = "filestore-peer-";
/// The name prefixes of the peerings that a service makes for its instances, each with the kind of those instances.
const OF_SERVICES: [(&str, &str); 2] = [
    (FILESTORE_PEERING, filestore::INSTANCE),
    ("redis-peer-", services::REDIS),
];

pub(crate) fn key_on(network: &Key, peering: &str) -> Key {
    Key::new(
        kinds::PEERING,
        network.scope(),
        &format!("{}/{peering}", network.id()),
    )
}

/// The peering by which a network reaches Cloud SQL and other services on private addresses.
pub(crate) fn connection_of(network: &Key) -> Key {
    key_on(network, connection::PEERING)
}

pub(crate) fn is_connection(key: &Key) -> bool {
    split(key).1 == connection::PEERING
}

/// A private connection has no labels, but the ranges that were reserved for it have.
pub(super) fn add_ranges(on_its_network: &[&Found], peering: Resource) -> Resource {
    let ranges = on_its_network
        .iter()
        .filter(|it| it.body["purpose"] == "VPC_PEERING");
    let ranges: Vec<Key> = ranges.map(|it| it.key.clone()).collect();
    if !is_connection(&peering.key) || ranges.is_empty() {
        return peering;
    }
    peering
        .uses_all(ranges.clone())
        .derived_from(ranges, "all its reserved ranges are ours")
}

/// A service's own peering is ours if the network is, and all of that service's instances on it.
pub(crate) fn add_users(
    search: &Search<'_>,
    instances: &[Resource],
    resource: Resource,
) -> Resource {
    if resource.key.kind() != kinds::PEERING {
        return resource;
    }
    let (network, name) = split(&resource.key);
    let is_its = |(prefix, _): &(&str, &str)| {
        name.strip_prefix(prefix)
            .is_some_and(|it| it.parse::<u64>().is_ok())
    };
    let Some((_, kind)) = OF_SERVICES
        .into_iter()
        .find(is_its)
        .filter(|(_, kind)| search.has_searched(kind))
    else {
        return resource;
    };
    let users = instances
        .iter()
        .filter(|it| it.key.kind() == kind && it.used().any(|used| *used == network));
    let users: Vec<Key> = users.map(|it| it.key.clone()).collect();
    let resource = users.iter().cloned().fold(resource, Resource::used_by);
    resource.derived_from(
        users.into_iter().chain([network]),
        format!("Google made it for our network's {kind}"),
    )
}

impl Listing {
    pub(crate) fn has_filestore_peering(&self, clusters: &Clusters) -> bool {
        let ours = self.found.iter().filter(|it| it.is_our_network(clusters));
        ours.flat_map(|it| texts(&it.body, "peerings.name"))
            .any(|it| it.starts_with(FILESTORE_PEERING))
    }
}

pub(super) fn of<'a>(cloud: &'a Cloud, network: &'a Found) -> impl Iterator<Item = Resource> {
    items(&network.body["peerings"]).iter().map(move |peering| {
        let mut resource = cloud
            .resource(key_on(&network.key, text(&peering["name"])))
            .entry_of(network.key.clone())
            .uses(network.key.clone());
        let peer = text(&peering["network"]);
        resource.incarnation = Some(
            peer.find("projects/")
                .map_or(peer, |at| &peer[at..])
                .to_owned(),
        );
        let agreed =
            peering["connectionStatus"]["consensusState"]["deleteStatus"] == "DELETE_ACKNOWLEDGED";
        if peering["updateStrategy"] == "CONSENSUS" && peering["state"] == "ACTIVE" && !agreed {
            let error = Error::new(
                ErrorKind::Protected,
                format!("removing it needs the consent of {peer}"),
            );
            resource.obstacle = Some(
                error.with_hint("Request the peering's deletion on both networks, then run again."),
            );
        }
        resource
    })
}

fn split(key: &Key) -> (Key, &str) {
    let (network, peering) = key.id().split_once('/').unwrap_or_default();
    (Key::new(kinds::NETWORK, key.scope(), network), peering)
}

/// Compute blames the peer's network for a refusal, but what has to go is only its half of the peering.
pub(crate) async fn holding(
    cloud: &Cloud,
    cx: &Context,
    ours: &Key,
    peer: Key,
    refusal: &Error,
) -> Result<Vec<Resource>> {
    let is_with_ours = |half: &Resource| {
        half.incarnation
            .as_ref()
            .and_then(|url| key_of(cloud, url))
            .as_ref()
            == Some(ours)
    };
    match changes::read(cloud, cx, &peer).await {
        Ok(network) => Ok(network
            .iter()
            .flat_map(|network| of(cloud, network))
            .filter(is_with_ours)
            .collect()),
        Err(error) if error.kind() == ErrorKind::Denied => {
            let mut unread = cloud.resource(peer);
            let hint =
                "Ask that network's owner to remove its peering with this one, then run again.";
            unread.obstacle = Some(
                refusal
                    .clone()
                    .with_kind(ErrorKind::Protected)
                    .with_hint(hint),
            );
            Ok(vec![unread])
        }
        Err(error) => Err(error),
    }
}

async fn get(cloud: &Cloud, cx: &Context, key: &Key) -> Result<Option<Resource>> {
    let network = changes::read(cloud, cx, &split(key).0).await?;
    Ok(network.and_then(|network| of(cloud, &network).find(|peering| peering.key == *key)))
}

pub(crate) struct Peerings;

#[async_trait]
impl KindHandler<Gcp> for Peerings {
    fn name(&self) -> &str {
        kinds::PEERING
    }

    /// A network takes one peering operation at a time.
    fn kind(&self) -> Kind {
        Kind::default()
            .with_estimate(Duration::from_secs(10))
            .with_plumbing(true)
            .with_concurrency(1)
    }

    async fn get(
        &self,
        Gcp { cloud, .. }: &Gcp,
        cx: &Context,
        key: &Key,
    ) -> Result<Option<Resource>> {
        get(cloud, cx, key).await
    }

    async fn delete(&self, Gcp { cloud, .. }: &Gcp, cx: &Context, item: &Item) -> Result<Step> {
        let (network, peering) = split(&item.key);
        if is_connection(&item.key) {
            return connection::delete(cloud, cx, &network).await;
        }
        let path = Path::of(cloud, &network)?;
        let send = |id| calls::remove_peering(cloud, path, peering, id);
        match changes::start(
            cloud,
            cx,
            &Change::new(item, "delete"),
            path,
            "removePeering",
            send,
        )
        .await
        {
            // A peering that is gone gives a plain 400.
            Err(error)
                if error.kind() == ErrorKind::Invalid
                    && get(cloud, cx, &item.key).await?.is_none() =>
            {
                Ok(Step::Gone)
            }
            started => Ok(Step::Accepted(Some(started?))),
        }
    }

    async fn operation(
        &self,
        Gcp { cloud, .. }: &Gcp,
        cx: &Context,
        item: &Item,
        token: &str,
    ) -> Result<kit::Operation> {
        if is_connection(&item.key) {
            return connection::operation(cloud, cx, token).await;
        }
        let network = split(&item.key).0;
        Ok(
            changes::poll(cloud, cx, Path::of(cloud, &network)?, token.into())
                .await?
                .into(),
        )
    }

    async fn apply_remedy(
        &self,
        Gcp { cloud, .. }: &Gcp,
        cx: &Context,
        item: &Item,
        _remedy: &str,
    ) -> Result<String> {
        if get(cloud, cx, &item.key).await?.is_some() {
            let (network, peering) = split(&item.key);
            let (path, change) = (Path::of(cloud, &network)?, Change::new(item, "remove"));
            let send = |id| calls::remove_peering(cloud, path, peering, id);
            let start = changes::start(cloud, cx, &change, path, "removePeering", send);
            cloud
                .pending
                .finish(&change, start, |operation| {
                    changes::poll(cloud, cx, path, operation)
                })
                .await?;
        }
        Ok("Removed the network's half of the private connection.".into())
    }
}
