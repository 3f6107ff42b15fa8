//! OpenID Connect providers.

use async_trait::async_trait;
use futures::FutureExt;
use teardown_core::{Item, Result, Step};

use super::{OIDC_PROVIDER, key};
use crate::{
    errors::Tolerate,
    kinds::{Found, Handler, Query, Spec, candidates, compute, gather, tags},
    session::Session,
};

pub(crate) struct OidcProviders;

#[async_trait]
impl Handler for OidcProviders {
    fn spec(&self) -> Spec {
        Spec::new(OIDC_PROVIDER).global().rare().vetoes(&[])
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let arns = match query {
            Query::Ours(indexed) => {
                // This call does not page.
                let request = || aws.iam().list_open_id_connect_providers().send();
                let all = aws
                    .send("iam:ListOpenIDConnectProviders", request)
                    .await?
                    .open_id_connect_provider_list;
                candidates(
                    indexed.iter().cloned(),
                    all.into_iter().flatten().filter_map(|it| it.arn).collect(),
                )
            }
            other => other.values().into(),
        };
        gather(arns.iter().map(|arn| read(aws, arn).boxed()).collect()).await
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let request = || {
            aws.iam()
                .delete_open_id_connect_provider()
                .open_id_connect_provider_arn(item.key.id())
                .send()
        };
        aws.remove("iam:DeleteOpenIDConnectProvider", request).await
    }
}

async fn read(aws: &Session<'_>, arn: &str) -> Result<Option<Found>> {
    let request = || {
        aws.iam()
            .get_open_id_connect_provider()
            .open_id_connect_provider_arn(arn)
            .send()
    };
    let reply = aws
        .send("iam:GetOpenIDConnectProvider", request)
        .await
        .if_found()?;
    Ok(reply.map(|it| {
        Found::new(key(OIDC_PROVIDER, arn), tags!(it.tags()))
            .created(it.create_date())
            .with(|it| it.goes_after(compute()))
    }))
}
