//! Predicts the remedies that an overdue deletion may need once its current blockers are cleared.

use std::collections::BTreeSet;

use teardown_core::{Result, Sink};

use super::{Survey, notes::some_of, obstacles::Obstacles};
use crate::{
    api::errors::CONVERSION_FAILED,
    blockers::{
        FORCE_PODS, REMOVE_FINALIZER,
        overdue::{RELIABLE, is_node_down, is_stuck, removable_finalizers},
        webhook::{Operation, refusals},
    },
    object::Object,
};

/// A depth limit, because owner references may form a cycle.
const DEEPEST_OWNER: usize = 8;

impl Survey<'_> {
    pub(super) async fn foresee(&self, obstacles: &Obstacles, sink: &Sink) -> Result<()> {
        if obstacles.causes.is_empty() {
            return Ok(());
        }
        let server = self.job.server;
        let unconverted = self.behind_dead_conversions().await;
        let next = self
            .selection
            .going()
            .filter(|&at| self.is_due_next(at, DEEPEST_OWNER));
        let next = next
            .map(|at| self.object(at))
            .filter(|it| !is_stuck(server, it));
        let (mut remedies, mut nodes) = (BTreeSet::new(), BTreeSet::new());
        for object in next.chain(&unconverted) {
            let labels = self.snapshot.namespace_labels(object);
            let mut refused = |operation| {
                remedies
                    .extend(refusals(self.gates, (operation, ""), object, labels).into_remedies())
            };
            refused(Operation::Delete);
            if !object.finalizers.is_empty() {
                refused(Operation::Update);
            }
            let finalizers = removable_finalizers(object).filter(|name| !RELIABLE.contains(name));
            remedies.extend(finalizers.map(|name| format!("{REMOVE_FINALIZER}={name}")));
            nodes.extend(object.details.node.as_deref());
        }
        for node in nodes {
            if !remedies.contains(FORCE_PODS) && is_node_down(server, node).await? {
                remedies.insert(FORCE_PODS.into());
            }
        }
        // A veto is shown in place of the other causes.
        let (vetoed, shown): (Vec<_>, Vec<_>) = obstacles
            .causes
            .iter()
            .partition(|(at, _)| obstacles.vetoes.contains_key(at));
        remedies.extend(
            vetoed
                .into_iter()
                .flat_map(|(_, it)| it.clone().into_remedies()),
        );
        let vetoes = obstacles
            .vetoes
            .values()
            .flat_map(|it| it.remedies().to_vec());
        for offered in shown
            .into_iter()
            .flat_map(|(_, it)| it.clone().into_remedies())
            .chain(vetoes)
        {
            remedies.remove(&offered);
        }
        if let Some(names) = some_of(remedies.iter().cloned().collect()) {
            sink.note(format!(
                "once the current blockers are cleared, the remaining objects may need these \
                 remedies: {names}"
            ));
        }
        remedies.into_iter().for_each(|remedy| sink.foresee(remedy));
        Ok(())
    }

    /// Whether it goes with something whose deletion is overdue.
    fn is_due_next(&self, at: usize, depth: usize) -> bool {
        let is_overdue = |at: usize| {
            self.object(at)
                .deleted
                .and_then(|it| self.job.server.overdue(it))
                .is_some()
        };
        let mut above = self
            .going_containers(self.object(at))
            .chain(self.selection.carried_by(at).iter().copied());
        depth > 0 && above.any(|it| is_overdue(it) || self.is_due_next(it, depth - 1))
    }

    /// Objects can still be read in the version in which they are stored.
    async fn behind_dead_conversions(&self) -> Vec<Object> {
        let mut objects = Vec::new();
        let failures = self.snapshot.failures.iter();
        for failure in failures.filter(|it| it.error.code() == Some(CONVERSION_FAILED)) {
            let versions = self.snapshot.catalog.other_versions.iter();
            for kind in versions.filter(|it| it.name == failure.kind.name) {
                objects.extend(
                    self.job
                        .server
                        .list(kind, &failure.namespace)
                        .await
                        .unwrap_or_default(),
                );
            }
        }
        objects.retain(|it| {
            self.going_containers(it)
                .any(|at| self.object(at).is_terminating())
        });
        objects
    }
}
