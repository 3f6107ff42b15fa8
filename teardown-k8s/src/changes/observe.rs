//! Sees what has become of objects of one kind and namespace. Gone means absent, or there with another UID.

use std::collections::HashMap;

use futures::future::try_join_all;
use teardown_core::{Item, Key, Observation, Result};

use super::exemption::{self, Exemption};
use crate::{
    api::{errors::NOT_SERVED, kind, unless_denied},
    blockers::{
        overdue::{self, Inspector},
        policy,
        webhook::Gate,
    },
    handling::Handling,
    object::{Labels, Object},
    provider::Job,
};

/// For more than this, one list is cheaper than a request each.
const MOST_READ_SINGLY: usize = 8;

impl Job<'_> {
    pub(crate) async fn observe(self, items: &[Item]) -> Result<Vec<Observation>> {
        let Some(first) = items.first() else {
            return Ok(Vec::new());
        };
        if first.key.kind() == exemption::KIND {
            return try_join_all(items.iter().map(|item| Exemption::observe(self, item))).await;
        }
        let found = self.read(first, items).await?;
        let ours = |item: &Item| {
            found
                .get(&item.key)
                .filter(|object| item.incarnation.as_ref() == Some(&object.uid))
        };
        // An object may be ours by an earlier run's proof, which no listing shows.
        for item in items {
            if let Some(object) = ours(item) {
                self.memory.note_going(object, true);
            } else if !found.contains_key(&item.key) {
                self.memory.note_gone(item);
            }
        }
        let stuck: Vec<_> = items
            .iter()
            .filter_map(ours)
            .filter(|object| overdue::is_stuck(self.server, object))
            .collect();
        let gates = if stuck.is_empty() {
            Vec::new()
        } else {
            Gate::fetch(self.server).await?
        };
        let namespace = match first.key.scope() {
            name if !name.is_empty() && !gates.is_empty() => {
                unless_denied(self.namespace(name).await)?.flatten()
            }
            _ => None,
        };
        let inspector = Inspector::new(self.server, &gates, &stuck).await?;
        let mut suspects = items
            .iter()
            .filter_map(ours)
            .filter(|it| policy::is_suspect(self.server, it));
        let refused = match suspects.find(|it| !overdue::is_stuck(self.server, it)) {
            Some(object) => policy::refusal(self.server, object)
                .await
                .into_error()
                .map(|error| (&object.key, error)),
            None => None,
        };
        let observation = |item: &Item| match (ours(item), found.get(&item.key)) {
            (Some(object), _) => match refused.as_ref().filter(|(key, _)| **key == object.key) {
                Some((_, error)) => Observation::Failed(error.clone()),
                None => self.progress(
                    item,
                    object,
                    &inspector,
                    namespace.as_ref().map(|it| &it.labels),
                ),
            },
            // Drop the labels, so that only a full listing can make the new object ours.
            (None, Some(namesake)) => {
                Observation::Present(Box::new(namesake.resource().tagged(Labels::new())))
            }
            (None, None) => Observation::Gone,
        };
        Ok(items.iter().map(observation).collect())
    }

    async fn read(self, first: &Item, items: &[Item]) -> Result<HashMap<Key, Object>> {
        let kind = self.memory.kind(first.key.kind())?;
        let listed = match items.len() > MOST_READ_SINGLY {
            true => match self.server.list(&kind, first.key.scope()).await {
                // Only the next listing can learn which version is served now.
                Err(error) if error.code() == Some(NOT_SERVED) => None,
                listed => unless_denied(listed)?,
            },
            false => None,
        };
        let objects = match listed {
            Some(objects) => objects,
            None => {
                let reads = items.iter().map(|item| self.server.get(&kind, &item.key));
                try_join_all(reads).await?.into_iter().flatten().collect()
            }
        };
        Ok(objects
            .into_iter()
            .map(|object| (object.key.clone(), object))
            .collect())
    }

    fn progress(
        self,
        item: &Item,
        object: &Object,
        inspector: &Inspector<'_>,
        namespace: Option<&Labels>,
    ) -> Observation {
        let handling = Handling {
            version: None,
            ..Handling::of(item)
        };
        let awaited = handling.awaited && object.is_reclaimed();
        let mut causes = inspector.causes(object, namespace);
        if awaited {
            causes.add(overdue::unreclaimed(self.server, object));
        }
        let present = || Observation::Present(Box::new(handling.attach(self.facts(object))));
        // A namespace's other finalizers hold it only once its controller is done.
        if object.is(kind::NAMESPACE)
            && object
                .details
                .spec_finalizers
                .iter()
                .any(|name| name == "kubernetes")
        {
            let since = item
                .token()
                .and_then(|token| token.parse().ok())
                .filter(|_| object.is_terminating());
            return since.map_or_else(present, |since| self.namespace_progress(since));
        }
        match causes.into_error() {
            Some(error) => Observation::Failed(error),
            None if object.is_terminating() => Observation::Deleting(overdue::waiting_for(object)),
            None if awaited => Observation::Deleting(Some("waiting for its provisioner".into())),
            None => present(),
        }
    }
}
