//! Deletes a namespace. Its `kubernetes` finalizer is never removed: only its controller may call it empty.

use std::{future::ready, sync::Arc, time::Duration};

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Namespace;
use serde_json::json;
use teardown_core::{Error, ErrorKind, Item, Observation, Resource, Result, Step};
use tokio::time::Instant;

use super::delete::insist_on_none;
use crate::{
    api::{ApiKind, Catalog, DELETES_AT_ONCE, LISTS_AT_ONCE, kind::namespace_key, unless_missing},
    blockers::{
        Causes,
        apiservice::{self, Outage},
        conversion,
    },
    handling::{Handling, LastLook},
    object::Object,
    provider::Job,
};

/// The controller begins this long after a namespace changes.
const CONTROLLER_DELAY: Duration = Duration::from_secs(5);
/// The namespace controller gets `--stuck-after`, clamped to these bounds, before we look at the content ourselves.
const CONTROLLER_TURN: (Duration, Duration) = (Duration::from_secs(20), Duration::from_secs(60));

impl Job<'_> {
    pub(super) async fn delete_namespace(self, item: &Item) -> Result<Step> {
        let Some(namespace) = self.reread(item).await? else {
            return Ok(Step::Gone);
        };
        self.insist_on_no_outage().await?;
        if namespace.is_terminating() {
            self.nudge(&namespace).await?;
        } else {
            let Handling {
                last_look: look,
                bulk,
                riders,
                ..
            } = Handling::of(item);
            let known = look == LastLook::Needless && self.memory.is_listing_fresh();
            let mut content = if known {
                Vec::new()
            } else {
                self.content(item).await?
            };
            content.retain(|object| !self.may_ride(object, look, &riders));
            insist_on_none(&content)?;
            self.send_delete(item).await?;
            // Whatever this fails to delete, the controller will.
            self.head_start(item, &bulk).await.ok();
        }
        Ok(Step::Accepted(Some(
            self.server.connection.now().to_string(),
        )))
    }

    /// While an API is down, no namespace can be shown to be empty.
    pub(super) async fn insist_on_no_outage(self) -> Result<()> {
        let outages = Outage::all(self.server, &apiservice::list(self.server).await?, &[]);
        let causes: Causes = outages.into_iter().map(|outage| outage.causes).collect();
        causes.into_error().map_or(Ok(()), Err)
    }

    /// Whether an object that is still in a namespace may go with it.
    fn may_ride(self, object: &Object, look: LastLook, riders: &[String]) -> bool {
        let may_be_ours = look != LastLook::ForAnything || self.memory.was_put_back(object);
        let is_plain = may_be_ours && object.finalizers.is_empty();
        (is_plain || riders.contains(&object.uid)) && !self.keeps(object)
    }

    /// Deletes plain content concurrently while the namespace controller is still idle. The controller would delete
    /// those objects one at a time.
    async fn head_start(self, namespace: &Item, kinds: &[String]) -> Result<()> {
        let (started, mut content) = (Instant::now(), Vec::new());
        for kind in kinds {
            content.extend(
                self.server
                    .list(&self.memory.kind(kind)?, namespace.key.id())
                    .await?,
            );
        }
        // Reading the namespace after the lists shows that they belong to our namespace, and not to a namesake.
        if content.is_empty()
            || !self
                .reread(namespace)
                .await?
                .is_some_and(|it| it.is_terminating())
        {
            return Ok(());
        }
        let delete = |object: Object| async move {
            let options = json!({ "preconditions": { "uid": object.uid } });
            unless_missing(self.server.delete(&object.kind, &object.key, options).await).map(drop)
        };
        let in_time =
            stream::iter(content).take_while(|_| ready(started.elapsed() < CONTROLLER_DELAY));
        in_time
            .map(Ok)
            .try_for_each_concurrent(DELETES_AT_ONCE, delete)
            .await
    }

    /// Changes an annotation, because any change ends the controller's backoff, which grows to a minute. If the change
    /// is refused, the deletion only takes longer.
    pub(super) async fn nudge(self, namespace: &Object) -> Result<()> {
        let annotations = json!({ "teardown-nudged": self.server.connection.now() });
        let patch = json!({ "metadata": { "uid": namespace.uid, "annotations": annotations } });
        match self
            .server
            .patch(&namespace.kind, &namespace.key, patch)
            .await
        {
            Err(error) if matches!(error.kind(), ErrorKind::Transient | ErrorKind::Cancelled) => {
                Err(error)
            }
            _ => Ok(()),
        }
    }

    pub(crate) async fn namespace(self, name: &str) -> Result<Option<Object>> {
        self.server
            .get(&Arc::new(ApiKind::of::<Namespace>()), &namespace_key(name))
            .await
    }

    /// How a terminating namespace is doing, `since` it was deleted or nudged.
    pub(super) fn namespace_progress(self, since: Timestamp) -> Observation {
        if self.server.age(since)
            < self
                .server
                .cx
                .limits()
                .stuck_after
                .clamp(CONTROLLER_TURN.0, CONTROLLER_TURN.1)
        {
            return Observation::Deleting(Some("waiting for the namespace controller".into()));
        }
        let error = Error::new(
            ErrorKind::InUse,
            "the namespace controller has not finished it",
        );
        Observation::Failed(
            error.with_hint("If it is empty, check that kube-controller-manager is running."),
        )
    }

    /// The objects in a namespace, apart from those that a live namespace always has. It is an error if any kind cannot
    /// be listed.
    pub(super) async fn content(self, namespace: &Resource) -> Result<Vec<Object>> {
        let live = self
            .reread(namespace)
            .await?
            .is_some_and(|namespace| !namespace.is_terminating());
        let catalog = self.catalog().await?;
        if let Some(name) = catalog.silent.first() {
            return Err(Error::new(
                ErrorKind::Transient,
                format!("APIService {name} does not answer"),
            ));
        }
        let kinds = catalog.kinds.iter().filter(|kind| kind.namespaced);
        let lists: Vec<_> = kinds
            .map(|kind| self.list_strictly(kind, namespace.key.id()))
            .collect();
        let mut content: Vec<_> = stream::iter(lists)
            .buffered(LISTS_AT_ONCE)
            .try_concat()
            .await?;
        content.retain(|object| !(live && object.is_furniture()) || self.keeps(object));
        Ok(content)
    }

    pub(crate) async fn catalog(self) -> Result<Catalog> {
        Catalog::fetch(self.server)
            .await
            .inspect(|catalog| self.memory.learn(catalog))
    }

    /// Names a dead conversion webhook, with its remedy.
    pub(super) async fn list_strictly(
        self,
        kind: &Arc<ApiKind>,
        namespace: &str,
    ) -> Result<Vec<Object>> {
        let error = match self.server.list(kind, namespace).await {
            Ok(objects) => return Ok(objects),
            Err(error) => error,
        };
        // The server takes a moment to notice the remedy.
        if error.kind() == ErrorKind::Stuck && self.memory.is_conversion_disabled(&kind.resource())
        {
            return Err(error.with_kind(ErrorKind::Transient));
        }
        Err(conversion::diagnose(self.server, kind, &error)
            .await?
            .and_then(Causes::into_error)
            .unwrap_or(error))
    }
}
