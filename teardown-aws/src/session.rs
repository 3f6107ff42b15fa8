//! What a kind needs in order to make calls: the clients of one region, and the engine's context.

use std::{error::Error as StdError, ops::Deref, sync::Arc};

use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use futures::{FutureExt, TryFutureExt, future::BoxFuture};
use teardown_core::{Api, Context, Key, Owner, Resource, Result, Step, Tags};
use teardown_openshift::names::{self, InfraIds};

use crate::{
    Aws,
    clients::Clients,
    environments,
    errors::{SdkResult, Tolerate, from_sdk},
    marks,
};

/// Who the credentials belong to.
#[derive(Clone, Debug, Default)]
pub(crate) struct Caller {
    pub(crate) partition: String,
    pub(crate) account: String,
    pub(crate) arn: String,
}

#[derive(Clone)]
pub(crate) struct Session<'a> {
    pub(crate) provider: &'a Aws,
    pub(crate) cx: &'a Context,
    pub(crate) caller: &'a Caller,
    pub(crate) clients: Arc<Clients>,
}

impl Deref for Session<'_> {
    type Target = Clients;

    fn deref(&self) -> &Clients {
        &self.clients
    }
}

impl Session<'_> {
    /// The key of a resource in this region.
    pub(crate) fn key(&self, kind: &str, id: &str) -> Key {
        Key::new(kind, &self.region, id)
    }

    /// Our owners' ids, for the installer's naming rules.
    pub(crate) fn infra_ids(&self) -> InfraIds {
        let installed = self
            .provider
            .cluster
            .as_ref()
            .map(|it| it.infra_id.as_str());
        let mut ids = InfraIds::new(&names::AWS, installed);
        for owner in self.cx.selector().owners() {
            ids.add_ours(owner.id());
        }
        ids
    }

    /// Makes one call. `action` is the IAM action that it needs, so that a denial can name it.
    pub(crate) async fn send<T, E, F>(
        &self,
        action: &'static str,
        request: impl Fn() -> F + Sync,
    ) -> Result<T>
    where
        F: Future<Output = SdkResult<T, E>> + Send,
        E: ProvideErrorMetadata + StdError + 'static,
    {
        self.cx
            .call(self.api(action), || translated(action, request()))
            .await
    }

    /// Makes the last call of a delete. "Not found" is passed on, since it may be about something else.
    pub(crate) async fn remove<T, E, F>(
        &self,
        action: &'static str,
        request: impl Fn() -> F + Sync,
    ) -> Result<Step>
    where
        F: Future<Output = SdkResult<T, E>> + Send,
        E: ProvideErrorMetadata + StdError + 'static,
    {
        self.send(action, request).await.map(|_| Step::Gone)
    }

    /// Removes a part of a resource, unless that has gone already.
    pub(crate) async fn unlink<T, E, F>(
        &self,
        action: &'static str,
        request: impl Fn() -> F + Sync,
    ) -> Result<()>
    where
        F: Future<Output = SdkResult<T, E>> + Send,
        E: ProvideErrorMetadata + StdError + 'static,
    {
        self.send(action, request).await.if_found().map(drop)
    }

    /// Whether these tags make a resource ours, and not only shared with us. It is no verdict.
    pub(crate) fn owns(&self, tags: &Tags) -> bool {
        self.cx.selects(tags) && self.cx.shared_marks(tags).is_empty()
    }

    /// Whether a resource has our tags, is named as a target, or belongs to a stack or EKS cluster of ours.
    pub(crate) fn is_ours(&self, resource: &Resource) -> bool {
        self.owns(&resource.tags) || environments::claims(self, resource)
    }

    /// Whether a resource is worth the calls that only ours are: it is ours, or shared with us.
    pub(crate) fn may_be_ours(&self, resource: &Resource) -> bool {
        self.cx.selects(&resource.tags) || environments::claims(self, resource)
    }

    /// Whether every owner is a cluster selected by its marks. The run must then work with the rights that made the
    /// cluster.
    pub(crate) fn is_for_clusters(&self) -> bool {
        if self.cx.is_census() {
            return self
                .cx
                .selects(&[(marks::cluster_key("any"), "owned")].into());
        }
        let is_cluster = |owner: &Owner| marks::is_cluster(owner) && owner.resources().is_empty();
        self.provider.cluster.is_some() || self.cx.selector().owners().all(is_cluster)
    }

    /// The cluster's own domain, if `metadata.json` shows it.
    pub(crate) fn domain(&self) -> Option<&str> {
        self.provider.cluster.as_ref()?.domain.as_deref()
    }

    /// Gets every page of a listing. `split` takes a page apart into its items and the next token.
    pub(crate) async fn pages<T, I, E, F>(
        &self,
        action: &'static str,
        request: impl Fn(Option<String>) -> F + Sync,
        split: impl Fn(T) -> (Option<Vec<I>>, Option<String>),
    ) -> Result<Vec<I>>
    where
        F: Future<Output = SdkResult<T, E>> + Send,
        E: ProvideErrorMetadata + StdError + 'static,
    {
        let split = &split;
        let page = |token| {
            translated(action, request(token)).map_ok(move |reply| {
                let (items, next) = split(reply);
                (items.unwrap_or_default(), next)
            })
        };
        self.cx.pages(self.api(action), page).await
    }

    /// The published limits. The engine learns the rest, and lower ones, from throttles.
    pub(crate) fn api(&self, action: &'static str) -> Api {
        let (service, verb) = action.split_once(':').unwrap_or_default();
        let api = Api::new(action).bucket(format!("{} {action}", self.region));
        match (service, verb) {
            ("iam", _) => api.bucket(service),
            ("route53", _) => api.bucket(service).rate(5, 5.0),
            ("dynamodb", "ListTagsOfResource") | ("logs", "DescribeLogGroups") => {
                api.rate(10, 10.0)
            }
            ("ec2", "DeleteVpcEndpoints") => api.rate(4, 0.3),
            (
                "ec2",
                "DeleteNatGateway"
                | "DeleteVpcEndpointServiceConfigurations"
                | "RejectVpcEndpointConnections",
            ) => api.rate(10, 1.0),
            (
                "ec2",
                "DeleteVolume" | "DeleteSnapshot" | "DeleteNetworkInterface" | "DeregisterImage",
            ) => api.rate(100, 5.0),
            ("ec2", _) if verb.starts_with("Describe") => api.rate(100, 20.0),
            ("ec2", _) => api.rate(50, 5.0),
            _ => api,
        }
    }
}

/// The SDK's futures are large; boxed, they do not pile up on the stack.
fn translated<'a, T, E>(
    action: &'static str,
    reply: impl Future<Output = SdkResult<T, E>> + Send + 'a,
) -> BoxFuture<'a, Result<T>>
where
    E: ProvideErrorMetadata + StdError + 'static,
{
    reply
        .map(move |result| result.map_err(|error| from_sdk(action, &error)))
        .boxed()
}
