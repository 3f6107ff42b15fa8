//! A provider behind a pointer is a provider, so that one can be shared, or chosen at run time.

use std::sync::Arc;

use async_trait::async_trait;

use super::{Context, Provider, Sink};
use crate::model::{
    Error, Identity, Item, Kind, Mark, Observation, Remedy, Resource, Result, Snapshot, Step, Tags,
};

macro_rules! forward {
    ($($header:tt)*) => {
        #[async_trait]
        #[deny(clippy::missing_trait_methods, reason = "a default would hide the provider's own method")]
        $($header)* {
            async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()> {
                (**self).discover(cx, sink).await
            }

            async fn delete(&self, cx: &Context, item: &Item) -> Result<Step> {
                (**self).delete(cx, item).await
            }

            async fn observe(&self, cx: &Context, item: &Item) -> Result<Observation> {
                (**self).observe(cx, item).await
            }

            fn name(&self) -> &str {
                (**self).name()
            }

            async fn identify(&self, cx: &Context) -> Result<Identity> {
                (**self).identify(cx).await
            }

            fn kind(&self, kind: &str) -> Kind {
                (**self).kind(kind)
            }

            fn kinds(&self) -> Vec<String> {
                (**self).kinds()
            }

            fn marks(&self) -> Vec<Mark> {
                (**self).marks()
            }

            async fn delete_batch(&self, cx: &Context, items: &[Item]) -> Result<Vec<Result<Step>>> {
                (**self).delete_batch(cx, items).await
            }

            async fn observe_batch(&self, cx: &Context, items: &[Item]) -> Result<Vec<Result<Observation>>> {
                (**self).observe_batch(cx, items).await
            }

            async fn holders(&self, cx: &Context, item: &Item, refusal: &Error) -> Result<Vec<Resource>> {
                (**self).holders(cx, item, refusal).await
            }

            async fn release(&self, cx: &Context, item: &Item) -> Result<()> {
                (**self).release(cx, item).await
            }

            async fn detach(&self, cx: &Context, from: &Item, to: &Resource) -> Result<()> {
                (**self).detach(cx, from, to).await
            }

            async fn adopt(&self, cx: &Context, item: &Item) -> Result<()> {
                (**self).adopt(cx, item).await
            }

            fn auxiliary_kinds(&self) -> Vec<String> {
                (**self).auxiliary_kinds()
            }

            async fn annotate(&self, cx: &Context, item: &Item, tags: &Tags) -> Result<()> {
                (**self).annotate(cx, item, tags).await
            }

            async fn snapshot(&self, cx: &Context, item: &Item) -> Result<Snapshot> {
                (**self).snapshot(cx, item).await
            }

            async fn preflight(&self, cx: &Context, item: &Item) -> Result<()> {
                (**self).preflight(cx, item).await
            }

            fn remedies(&self) -> Vec<Remedy> {
                (**self).remedies()
            }

            async fn apply_remedy(&self, cx: &Context, item: &Item, remedy: &str) -> Result<String> {
                (**self).apply_remedy(cx, item, remedy).await
            }

            async fn refresh_credentials(&self) {
                (**self).refresh_credentials().await
            }
        }
    };
}

forward!(impl<P: Provider + ?Sized> Provider for Arc<P>);
forward!(impl Provider for Box<dyn Provider>);
