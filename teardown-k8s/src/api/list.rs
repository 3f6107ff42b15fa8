//! Reads a collection to its end. Only an answer that is a list counts as one.

use std::sync::Arc;

use serde::Deserialize;
use teardown_core::{Error, ErrorKind, Result};

use super::{ApiKind, Call, JSON, Server, errors, kind::escape, unless_denied};
use crate::{
    blockers::conversion::{definition_key, definition_kind},
    object::{Object, RawObject, has_details},
};

const METADATA_LIST: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
const PAGE: usize = 500;
const MOST_RESTARTS: usize = 3;

#[derive(Deserialize)]
struct Page {
    metadata: kube::core::ListMeta,
    /// An empty list may have null here. A `Status` has no such field, and must not pass for an empty list.
    #[serde(deserialize_with = "Option::deserialize")]
    items: Option<Vec<RawObject>>,
}

impl Server<'_> {
    /// An empty `namespace` means all of them. A kind that has gone, with its CRD, has no objects.
    pub(crate) async fn list(self, kind: &Arc<ApiKind>, namespace: &str) -> Result<Vec<Object>> {
        match self
            .pages(kind, format!("{}?limit={PAGE}", kind.collection(namespace)))
            .await
        {
            Err(error) if error.kind() == ErrorKind::NotFound && kind.is_custom() => {
                let definition = unless_denied(
                    self.get(&Arc::new(definition_kind()), &definition_key(kind))
                        .await,
                )?;
                if definition
                    .flatten()
                    .is_none_or(|definition| definition.is_terminating())
                {
                    return Ok(Vec::new());
                }
                let cause = format!(
                    "{} has a CRD, but {} is not served",
                    kind.resource(),
                    kind.version
                );
                Err(Error::new(ErrorKind::Transient, cause).with_code(errors::NOT_SERVED))
            }
            listed => listed,
        }
    }

    /// An empty `namespace` means all of them. The server reads `selector`.
    pub(crate) async fn list_matching(
        self,
        kind: &Arc<ApiKind>,
        namespace: &str,
        selector: &str,
    ) -> Result<Vec<Object>> {
        self.pages(
            kind,
            format!(
                "{}?limit={PAGE}&labelSelector={}",
                kind.collection(namespace),
                escape(selector)
            ),
        )
        .await
    }

    async fn pages(self, kind: &Arc<ApiKind>, first: String) -> Result<Vec<Object>> {
        let (mut objects, mut path, mut restarts) = (Vec::new(), first.clone(), 0);
        loop {
            let call = Call::on("list", kind, path).accepting(if has_details(kind) {
                JSON
            } else {
                METADATA_LIST
            });
            let page: Page = match self.json(call).await {
                // Compaction has voided the token for good.
                Err(error) if error.code() == Some(errors::EXPIRED) => {
                    if restarts == MOST_RESTARTS {
                        return Err(error.with_kind(ErrorKind::Transient));
                    }
                    (objects, path, restarts) = (Vec::new(), first.clone(), restarts + 1);
                    continue;
                }
                page => page?,
            };
            objects.extend(
                page.items
                    .into_iter()
                    .flatten()
                    .map(|raw| Object::new(kind, raw)),
            );
            match page.metadata.continue_.filter(|token| !token.is_empty()) {
                Some(token) => path = format!("{first}&continue={}", escape(&token)),
                None => return Ok(objects),
            }
        }
    }
}
