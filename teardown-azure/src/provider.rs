//! The provider: its kinds, its caller, and who holds what it could not delete.

use std::{fmt, sync::LazyLock};

use teardown_core::{
    Context, Error, ErrorKind, Identity, Item, Key, LinkKind, Mark, Remedy, Resource, Result, Sink,
    StartError, async_trait,
    kit::{ByKind, KindHandler},
};

use crate::{
    Access, Cloud, Metadata,
    client::Client,
    discovery, groups,
    handler::Handler,
    id, marks,
    operations::Operations,
    reading,
    rights::{self, Rights},
    types::{self, APPLICATION, GROUP, SUBNET_LINK},
};

pub(crate) const DELETE_BACKUPS: &str = "azure.delete-backups";
pub(crate) const DELETE_CONTENTS: &str = "azure.delete-group-contents";
pub(crate) const DELETE_KOPS_SHARED: &str = "azure.delete-kops-shared";
pub(crate) const DELETE_MANAGED: &str = "azure.delete-managed";

const MOST_HOLDERS: usize = 20;

static OWN: LazyLock<Vec<Handler>> = LazyLock::new(|| {
    let kinds = types::ALL
        .iter()
        .map(|it| it.kind)
        .chain(types::USUAL_RECORDS);
    kinds.map(Handler).collect()
});
static HANDLERS: LazyLock<Vec<&dyn KindHandler<Azure>>> =
    LazyLock::new(|| OWN.iter().map(|it| it as _).collect());

/// The provider for one subscription. It connects on first use.
pub struct Azure {
    pub(crate) client: Client,
    pub(crate) cluster: Option<Metadata>,
    pub(crate) operations: Operations,
    pub(crate) rights: Rights,
    pub(crate) groups: groups::Memory,
}

impl Azure {
    /// Looks in the whole subscription that `access` names, for any number of owners.
    pub fn new(cloud: Cloud, access: impl Into<Access>) -> Result<Self, StartError> {
        Ok(Self {
            client: Client::new(cloud, access.into())?,
            cluster: None,
            operations: Operations::default(),
            rights: Rights::default(),
            groups: groups::Memory::default(),
        })
    }

    /// Like [`new`](Self::new), for [one cluster](Metadata::owner). Rights on that cluster's groups are then enough.
    pub fn for_cluster(cluster: &Metadata, access: impl Into<Access>) -> Result<Self, StartError> {
        Ok(Self {
            cluster: Some(cluster.clone()),
            ..Self::new(cluster.cloud, access)?
        })
    }

    /// The listed resource that an id names, or names a part of.
    async fn holder(&self, cx: &Context, named: &Key) -> Result<Option<Resource>> {
        let Some(key) = id::lineage(named).last() else {
            return Ok(None);
        };
        Ok(self
            .client
            .get(cx, &key)
            .await?
            .map(|body| reading::resource(cx, &key, &body)))
    }
}

impl fmt::Debug for Azure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Azure")
            .field(&self.client.subscription)
            .finish()
    }
}

#[async_trait]
impl ByKind for Azure {
    const NAME: &str = "azure";

    fn handlers(&self) -> &[&dyn KindHandler<Self>] {
        &HANDLERS
    }

    fn other_kinds(&self) -> Option<&dyn KindHandler<Self>> {
        Some(&Handler("other"))
    }

    fn other_listings(&self) -> &[&str] {
        &[discovery::UNREADABLE, discovery::RECORDS]
    }

    fn marks(&self) -> Vec<Mark> {
        marks::all()
    }

    async fn identify(&self, cx: &Context) -> Result<Identity> {
        let request = self.client.read(
            &self.client.subscription,
            "2022-12-01",
            "microsoft.resources/subscriptions",
        );
        let id = self
            .client
            .subscription
            .trim_start_matches("/subscriptions/");
        let about = self.client.call(cx, &request).await?.body;
        let description = match about["displayName"].as_str() {
            Some(name) => format!("Azure subscription {id} ({name})"),
            None => format!("Azure subscription {id}"),
        };
        Ok(Identity::new(id, description).with_principal(self.client.tokens.principal().await))
    }

    async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()> {
        discovery::discover(self, cx, sink).await
    }

    async fn holders(&self, cx: &Context, item: &Item, refusal: &Error) -> Result<Vec<Resource>> {
        if item.key.kind() == GROUP {
            let newcomers = groups::newcomers(self, cx, &item.key).await?;
            if !newcomers.is_empty() {
                return Ok(newcomers);
            }
        }
        let is_other = |it: &Key| {
            !id::is_within(it.id(), item.key.id()) && !id::is_within(item.key.id(), it.id())
        };
        let named = id::all_in(refusal.message()).filter(is_other);
        let mut holders = Vec::new();
        for key in named
            .filter(|it| id::is_within(it.id(), &self.client.subscription))
            .take(MOST_HOLDERS)
        {
            holders.extend(self.holder(cx, &key).await?);
        }
        Ok(holders)
    }

    async fn preflight(&self, cx: &Context, item: &Item) -> Result<()> {
        let taker = item
            .links()
            .find(|(link, _)| *link == LinkKind::GoesWith)
            .map(|(_, key)| key);
        let is_ordered = item
            .links()
            .any(|(link, key)| link == LinkKind::GoesBefore && Some(key) == taker);
        let action = match item.key.kind() {
            APPLICATION => {
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    "Microsoft Graph has no way to ask whether a delete is allowed",
                ));
            }
            SUBNET_LINK => "microsoft.network/virtualnetworks/subnets/write".to_owned(),
            // A resource that is deleted along with another needs no permission of its own.
            _ if taker.is_some() && !is_ordered => return Ok(()),
            _ => rights::action(&item.key, "delete"),
        };
        let group = id::group_of(&item.key);
        let scope = group.as_ref().unwrap_or(&item.key);
        match self
            .rights
            .at(&self.client, cx, scope.id())
            .await?
            .cover(&action)
        {
            true => Ok(()),
            false => Err(Error::new(
                ErrorKind::Denied,
                format!("no role on the group {} allows {action}", scope.scope()),
            )),
        }
    }

    fn remedies(&self) -> Vec<Remedy> {
        vec![
            Remedy::new(
                DELETE_BACKUPS,
                "They may be the only copy of a volume's data.",
            ),
            Remedy::new(
                DELETE_CONTENTS,
                "Nothing shows that they are ours, except that they are in our group.",
            ),
            Remedy::new(
                DELETE_KOPS_SHARED,
                "It may have been there before the cluster, and have other users.",
            ),
            Remedy::new(
                DELETE_MANAGED,
                "The resource that manages it stays, and may break or create the resource again.",
            ),
        ]
    }

    async fn refresh_credentials(&self) {
        self.client.tokens.forget().await;
    }
}
