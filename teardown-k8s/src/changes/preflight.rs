//! Asks whether a delete would be allowed.

use http::Method;
use serde_json::{Value, json};
use teardown_core::{Error, ErrorKind, Item, Key, Result};

use super::exemption;
use crate::{
    api::{ApiKind, Call, unless_denied, unless_missing},
    handling::Handling,
    provider::Job,
};

impl Job<'_> {
    pub(crate) async fn preflight(self, item: &Item) -> Result<()> {
        let handling = Handling::of(item);
        if item.key.kind() == exemption::KIND || handling.awaited {
            return Ok(());
        }
        let kind = self.memory.kind(item.key.kind())?;
        if !self.is_served_locally(&kind).await? {
            return self.review_access(&kind, &item.key).await;
        }
        let answer = unless_missing(self.server.rehearse(&kind, &item.key, true).await);
        answer.map(drop)
    }

    /// An aggregated API is another program, which may ignore a dry run and really delete.
    async fn is_served_locally(self, kind: &ApiKind) -> Result<bool> {
        if !kind.is_custom() {
            return Ok(true);
        }
        let path = format!(
            "/apis/apiregistration.k8s.io/v1/apiservices/{}.{}",
            kind.version, kind.group
        );
        let service = unless_denied(
            self.server
                .json::<Value>(Call::get("get apiservices", path))
                .await,
        )?;
        Ok(service.is_some_and(|it| it["spec"].is_object() && it["spec"]["service"].is_null()))
    }

    /// This asks only the authorizer, and not admission.
    async fn review_access(self, kind: &ApiKind, key: &Key) -> Result<()> {
        let attributes = json!({ "verb": "delete", "group": kind.group, "resource": kind.plural, "namespace": key.scope(), "name": key.id() });
        let review = json!({ "apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "spec": { "resourceAttributes": attributes } });
        let call = Call::get(
            "create selfsubjectaccessreviews",
            "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews".into(),
        );
        let answer = self
            .server
            .json::<Value>(call.sending(Method::POST, review))
            .await;
        if answer.map_err(|it| it.with_kind(ErrorKind::Unsupported))?["status"]["allowed"] == true {
            return Ok(());
        }
        let cause = format!("the caller may not delete {}", kind.resource());
        Err(Error::new(ErrorKind::Denied, cause)
            .with_hint("Grant that permission, then run again."))
    }
}
