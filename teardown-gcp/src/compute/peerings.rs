//! A network's half of a peering. Its id is `NETWORK/PEERING`.

use std::time::Duration;

use teardown_core::{
    Context, Error, ErrorKind, Item, Key, Kind, Resource, Result, Step, async_trait, kit,
    kit::KindHandler,
};

use super::{Found, calls, changes, key_of, kinds, path::Path};
use crate::{
    Gcp,
    cloud::{Cloud, items, text},
    operations::Change,
};

pub(super) fn of<'a>(cloud: &'a Cloud, network: &'a Found) -> impl Iterator<Item = Resource> {
    items(&network.body["peerings"]).iter().map(move |peering| {
        let id = format!("{}/{}", network.name(), text(&peering["name"]));
        let mut resource = cloud
            .resource(Key::new(kinds::PEERING, network.key.scope(), &id))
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
        let network = split(&item.key).0;
        Ok(
            changes::poll(cloud, cx, Path::of(cloud, &network)?, token.into())
                .await?
                .into(),
        )
    }
}
