//! Spares one object from the deletion of another.

use serde_json::json;
use teardown_core::{Error, ErrorKind, Item, Resource, Result};

use crate::{api::kind, handling::Handling, provider::Job};

impl Job<'_> {
    /// Removes just `from`'s owner reference from `to`, so that its other dependents still go with it.
    pub(crate) async fn detach(self, from: &Item, to: &Resource) -> Result<()> {
        Handling::of(from).insist_container_may_go()?;
        self.explained(to, self.cut(from, to).await)
            .await
            .map_err(|error| {
                // The engine takes "not found" to mean that no link is left, and it applies no remedy to what stays.
                let kind = if error.kind() == ErrorKind::NotFound {
                    ErrorKind::Transient
                } else {
                    error.kind()
                };
                let failure = Error::new(
                    kind,
                    format!("{} cannot be detached from it: {error}", to.key),
                );
                error.hint().into_iter().fold(failure, Error::with_hint)
            })
    }

    /// Checks that the dependents are still detached. A controller may adopt one again while its owner waits to be
    /// deleted.
    pub(super) async fn insist_still_detached(self, owner: &Item) -> Result<()> {
        let Some(uid) = &owner.incarnation else {
            return Ok(());
        };
        for dependent in self.memory.detached_from(uid) {
            if self
                .reread(&dependent)
                .await?
                .is_some_and(|it| it.owners.iter().any(|owner| owner.uid == *uid))
            {
                let cause = format!(
                    "it has adopted {} again, so deleting it would also delete that object",
                    dependent.key
                );
                let hint =
                    "Delete it with kubectl's --cascade=orphan, then run again for the rest.";
                return Err(Error::new(ErrorKind::Protected, cause).with_hint(hint));
            }
        }
        Ok(())
    }

    async fn cut(self, from: &Item, to: &Resource) -> Result<()> {
        let Some(object) = self.reread(to).await? else {
            return Ok(());
        };
        if from.key.kind() == kind::CLAIM && object.is_reclaimed() {
            let retain = json!({ "metadata": { "uid": object.uid }, "spec": { "persistentVolumeReclaimPolicy": "Retain" } });
            self.server.patch(&object.kind, &object.key, retain).await?;
        }
        for (index, owner) in object.owners.iter().enumerate().rev() {
            if from.incarnation.as_ref() == Some(&owner.uid) {
                self.memory.note_detached(&owner.uid, &object);
                self.server
                    .remove_entry(&object, "ownerReferences", index, ("/uid", &owner.uid))
                    .await?;
            }
        }
        Ok(())
    }
}
