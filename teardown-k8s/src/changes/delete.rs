//! Deletes one object, and explains a refusal.

use serde_json::json;
use teardown_core::{Error, ErrorKind, Item, Resource, Result, Step};

use super::exemption::{self, Exempt, Exemption};
use crate::{
    api::{
        errors::{NOT_SERVED, failed_webhook},
        kind,
    },
    blockers::{Causes, conversion::definition_key, overdue, webhook::Gate},
    handling::Handling,
    object::{Labels, Object},
    provider::Job,
};

/// Enough to make the engine list again, and to show in a report.
const MOST_HOLDERS: usize = 20;

impl Job<'_> {
    pub(crate) async fn delete(self, item: &Item) -> Result<Step> {
        let handling = Handling::of(item);
        if handling.unproven {
            // The engine now looks at it again, and finds it kept.
            self.memory
                .note_let_go(item.incarnation.as_deref().unwrap_or_default());
            return Err(Error::new(
                ErrorKind::NotFound,
                "the evidence that it is ours no longer exists",
            ));
        }
        handling.insist_container_may_go()?;
        self.insist_still_detached(item).await?;
        match item.key.kind() {
            exemption::KIND => {
                return Exemption::of(item)?
                    .undo(self)
                    .await
                    .map(|()| Step::Accepted(None));
            }
            kind::NAMESPACE => return self.delete_namespace(item).await,
            kind::VOLUME if handling.awaited => return Ok(Step::Accepted(None)),
            kind::DEFINITION => insist_on_none(&self.instances(item).await?)?,
            _ => {}
        }
        self.send_delete(item).await.map(|()| Step::Accepted(None))
    }

    /// A precondition that fails is [`ErrorKind::NotFound`], upon which the engine looks at the object again.
    pub(super) async fn send_delete(self, item: &Item) -> Result<()> {
        let uid = item.incarnation.as_ref().filter(|uid| !uid.is_empty());
        let handling = Handling::of(item);
        let preconditions = json!({ "uid": uid, "resourceVersion": handling.version });
        let kind = self.memory.kind(item.key.kind())?;
        self.server
            .delete(&kind, &item.key, json!({ "preconditions": preconditions }))
            .await
            .map_err(|refusal| self.unless_the_collector_is_due(item, refusal))?;
        self.memory.note_deleted(item);
        if handling.grants_access {
            self.memory.lost_access.get_or_init(|| item.key.clone());
        }
        Ok(())
    }

    /// If a policy refuses our delete, the garbage collector gets `--stuck-after` to delete the object instead.
    fn unless_the_collector_is_due(self, item: &Item, refusal: Error) -> Error {
        if !Handling::of(item).collected || refusal.kind() != ErrorKind::Protected {
            return refusal;
        }
        let since = self
            .memory
            .failing_since(&item.key.to_string(), self.server.connection.now());
        match self.server.overdue(since) {
            Some(_) => refusal,
            None => refusal.with_kind(ErrorKind::Transient),
        }
    }

    pub(crate) async fn holders(self, item: &Item) -> Result<Vec<Resource>> {
        let content = match item.key.kind() {
            kind::NAMESPACE => self.content(item).await?,
            kind::DEFINITION => self.instances(item).await?,
            _ => Vec::new(),
        };
        let as_holder = |object: &Object| {
            // Drop the labels, so that only a full listing can make any of these objects ours.
            let mut holder = object.resource().tagged(Labels::new());
            // The engine would wait for a draining holder, but a stuck one will not disappear without a remedy.
            holder.draining &= !overdue::is_stuck(self.server, object);
            holder
        };
        Ok(content.iter().take(MOST_HOLDERS).map(as_holder).collect())
    }

    /// The instances of a CRD, in every namespace.
    async fn instances(self, definition: &Resource) -> Result<Vec<Object>> {
        // The listing's discovery serves every CRD, unless that version has stopped being served since.
        let mut not_served = None;
        if let Some(kind) = self.memory.kind_defined_by(&definition.key) {
            match self.list_strictly(&kind, "").await {
                Err(error) if error.code() == Some(NOT_SERVED) => not_served = Some(error),
                instances => return instances,
            }
        }
        let catalog = self.catalog().await?;
        match catalog
            .kinds
            .iter()
            .find(|kind| definition_key(kind) == definition.key)
        {
            Some(kind) => self.list_strictly(kind, "").await,
            // A CRD that serves no version may still have stored objects.
            None => match not_served {
                Some(error) => Err(error
                    .with_kind(ErrorKind::Stuck)
                    .with_hint("Set `served: true` on a version of the CRD, then run again.")),
                None => Ok(Vec::new()),
            },
        }
    }

    /// Turns a failed call to an admission webhook into its cause and remedy. Anything else passes through.
    pub(crate) async fn explained<T>(self, about: &Resource, result: Result<T>) -> Result<T> {
        let error = match result {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        let Some(name) = failed_webhook(&error) else {
            return Err(self.blame_lost_access(error));
        };
        let exempt = Exempt::covering(&about.key);
        let gates = Gate::fetch(self.server).await?;
        let overdue = self
            .server
            .overdue(
                self.memory
                    .failing_since(name, self.server.connection.now()),
            )
            .is_some();
        // A webhook that already has our exemption refuses only until the server notices the change.
        let refusing = gates
            .iter()
            .filter(|gate| gate.webhook.name == name && !exempt.is_in(&gate.webhook));
        let causes: Causes = refusing
            .filter_map(|gate| {
                Some(gate.cause(
                    "changing it",
                    gate.fault.as_deref().or(overdue.then(|| error.message()))?,
                ))
            })
            .collect();
        let unseen = overdue && gates.iter().all(|gate| gate.webhook.name != name);
        Err(causes.into_error().unwrap_or_else(|| {
            if unseen {
                error
            } else {
                error.with_kind(ErrorKind::Transient)
            }
        }))
    }
}

pub(super) fn insist_on_none(content: &[Object]) -> Result<()> {
    match content.first() {
        Some(first) => Err(Error::new(
            ErrorKind::InUse,
            format!("it still holds {}", first.key),
        )),
        None => Ok(()),
    }
}
