//! Joins the kit to our handlers, each of which works in one region and reads many resources at once.

use std::{collections::HashMap, sync::LazyLock};

use async_trait::async_trait;
use teardown_core::{
    Context, Error, ErrorKind, Item, Key, Kind, Resource, Result, Snapshot, Step, Tags,
    kit::KindHandler,
};

use super::{ALL, Handler, Query, dns, ec2, list, unsupported::Unsupported};
use crate::{Aws, copies};

pub(crate) struct Regional(&'static dyn Handler);

pub(crate) static OTHERS: Regional = Regional(&Unsupported);

pub(crate) fn all() -> &'static [&'static dyn KindHandler<Aws>] {
    static WRAPPED: LazyLock<Vec<Regional>> =
        LazyLock::new(|| ALL.iter().map(|&it| Regional(it)).collect());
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

    fn spares_namesakes(&self) -> bool {
        self.name() == dns::RECORD
    }

    fn waiting_for(&self, draining: &Resource) -> Option<String> {
        draining.data["waiting"].as_str().map(Into::into)
    }

    async fn get(&self, aws: &Aws, cx: &Context, key: &Key) -> Result<Option<Resource>> {
        let found = list(
            &aws.session(cx, key.scope()),
            key.kind(),
            Query::Ids(&[key.id().into()]),
        )
        .await?;
        Ok(found
            .into_iter()
            .map(|it| it.resource)
            .find(|it| it.key == *key))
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
        let found = list(
            &aws.session_for(cx, first).await,
            first.key.kind(),
            Query::Ids(&ids),
        )
        .await?;
        let mut found: HashMap<_, _> = found
            .into_iter()
            .map(|it| (it.resource.key.clone(), it.resource))
            .collect();
        let fresh = |item: &Item| {
            let mut fresh = found.remove(&item.key)?;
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
        if !item.key.kind().starts_with("ec2:") {
            return Ok(());
        }
        ec2::tag(&aws.session_for(cx, item).await, item, tags).await
    }

    async fn annotate(&self, aws: &Aws, cx: &Context, item: &Item, tags: &Tags) -> Result<()> {
        if !self.name().starts_with("ec2:") {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "only EC2's resources are tagged",
            ));
        }
        ec2::tag(&aws.session_for(cx, item).await, item, tags).await
    }

    async fn snapshot(&self, aws: &Aws, cx: &Context, volume: &Item) -> Result<Snapshot> {
        copies::snapshot(&aws.session_for(cx, volume).await, &volume.key).await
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
        _remedy: &str,
    ) -> Result<String> {
        self.0
            .unprotect(&aws.session_for(cx, item).await, item)
            .await?;
        Ok("Its protection was turned off.".into())
    }
}
