//! Joins the kit to our handlers, each of which works in one region and reads many resources at once.

use std::{collections::HashMap, sync::LazyLock};

use async_trait::async_trait;
use teardown_core::{
    Context, Data, Error, ErrorKind, Item, Key, Kind, Resource, Result, Snapshot, Step, Tags,
    kit::{KindHandler, Operation},
};

use super::{Handler, Query, dns, ec2, list};
use crate::{Aws, environments};

pub(crate) struct Regional(&'static dyn Handler);

pub(crate) static OTHERS: Regional = Regional(&environments::OTHERS);

pub(crate) fn all() -> &'static [&'static dyn KindHandler<Aws>] {
    static WRAPPED: LazyLock<Vec<Regional>> =
        LazyLock::new(|| super::all().map(Regional).collect());
    static HANDLERS: LazyLock<Vec<&dyn KindHandler<Aws>>> =
        LazyLock::new(|| WRAPPED.iter().map(|it| it as _).collect());
    &HANDLERS
}

#[async_trait]
impl KindHandler<Aws> for Regional {
    fn name(&self) -> &str {
        self.0.spec().name
    }

    fn kind(&self) -> Kind {
        self.0.spec().kind
    }

    fn kind_called(&self, name: &str) -> Kind {
        match self.name().is_empty() && environments::holds_data(name) {
            true => self.kind().with_data(Data::Store),
            false => self.kind(),
        }
    }

    fn spares_namesakes(&self) -> bool {
        self.name() == dns::RECORD
    }

    fn waiting_for(&self, draining: &Resource) -> Option<String> {
        draining.data["waiting"].as_str().map(Into::into)
    }

    async fn get(&self, aws: &Aws, cx: &Context, key: &Key) -> Result<Option<Resource>> {
        let aws = aws.session(cx, key.scope());
        let found = list(&aws, key.kind(), Query::Ids(&[key.id().into()])).await?;
        let found = found
            .into_iter()
            .map(|it| it.resource)
            .find(|it| it.key == *key);
        Ok(found.map(|it| environments::explain(&aws, it)))
    }

    async fn get_batch(
        &self,
        aws: &Aws,
        cx: &Context,
        items: &[Item],
    ) -> Result<Vec<Result<Option<Resource>>>> {
        let Some(first) = items.first() else {
            return Ok(Vec::new());
        };
        let ids: Vec<String> = items.iter().map(|item| item.key.id().into()).collect();
        let aws = aws.session_for(cx, first).await;
        let found = list(&aws, first.key.kind(), Query::Ids(&ids)).await?;
        let mut found: HashMap<_, _> = found
            .into_iter()
            .map(|it| (it.resource.key.clone(), it.resource))
            .collect();
        let fresh = |item: &Item| {
            let mut fresh = environments::explain(&aws, found.remove(&item.key)?);
            // A token says that this kind goes on looking whole while it is being deleted.
            fresh.draining |= item.token().is_some();
            fresh.account.clone_from(&item.account);
            Some(fresh)
        };
        Ok(items.iter().map(fresh).map(Ok).collect())
    }

    async fn delete(&self, aws: &Aws, cx: &Context, item: &Item) -> Result<Step> {
        self.0.delete(&aws.session_for(cx, item).await, item).await
    }

    async fn delete_batch(
        &self,
        aws: &Aws,
        cx: &Context,
        items: &[Item],
    ) -> Result<Vec<Result<Step>>> {
        match items.first() {
            Some(first) => {
                self.0
                    .delete_batch(&aws.session_for(cx, first).await, items)
                    .await
            }
            None => Ok(Vec::new()),
        }
    }

    async fn untag(&self, aws: &Aws, cx: &Context, item: &Item, keys: &[&str]) -> Result<()> {
        let keys: Vec<String> = keys.iter().map(|&key| key.into()).collect();
        self.0
            .untag(&aws.session_for(cx, item).await, item, &keys)
            .await
    }

    async fn tag(&self, aws: &Aws, cx: &Context, item: &Item, tags: &Tags) -> Result<()> {
        self.0
            .tag(&aws.session_for(cx, item).await, item, tags)
            .await
    }

    async fn operation(
        &self,
        aws: &Aws,
        cx: &Context,
        item: &Item,
        token: &str,
    ) -> Result<Operation> {
        self.0
            .operation(&aws.session_for(cx, item).await, item, token)
            .await
    }

    async fn annotate(&self, aws: &Aws, cx: &Context, item: &Item, tags: &Tags) -> Result<()> {
        if !self.name().starts_with("ec2:") {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "teardown can add tags only to EC2 resources",
            ));
        }
        ec2::tag(&aws.session_for(cx, item).await, item, tags).await
    }

    async fn snapshot(&self, aws: &Aws, cx: &Context, item: &Item) -> Result<Snapshot> {
        self.0
            .snapshot(&aws.session_for(cx, item).await, item)
            .await
    }

    async fn detach(&self, aws: &Aws, cx: &Context, item: &Item, other: &Resource) -> Result<()> {
        self.0
            .detach(&aws.session_for(cx, item).await, item, other)
            .await
    }

    async fn apply_remedy(
        &self,
        aws: &Aws,
        cx: &Context,
        item: &Item,
        remedy: &str,
    ) -> Result<String> {
        if remedy == environments::CLOUD_CONTROL {
            return Ok("It was handed to Cloud Control.".into());
        }
        self.0
            .unprotect(&aws.session_for(cx, item).await, item)
            .await?;
        Ok("Its protection was turned off.".into())
    }
}
