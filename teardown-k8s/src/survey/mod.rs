//! One look at the cluster: list (`snapshot`), find what the target covers (`selection`), put that in phases
//! (`order`), find what will hold it (`obstacles`), and tell the engine (`describe`, `notes`).
//!
//! Known weakness: when only namespaces are searched, an object in another namespace that names one of them as its
//! owner is not seen.

mod describe;
mod notes;
mod obstacles;
mod order;
mod rehearsal;
mod selection;
mod snapshot;

use teardown_core::{Result, Sink};

use crate::{blockers::webhook::Gate, changes::exemption::Exemption, provider::Job};
use obstacles::Obstacles;
use order::{Order, Phase};
use selection::Selection;
use snapshot::Snapshot;

struct Survey<'a> {
    job: Job<'a>,
    snapshot: &'a Snapshot,
    selection: &'a Selection,
    gates: &'a [Gate],
}

impl Job<'_> {
    pub(crate) async fn discover(self, sink: &Sink) -> Result<()> {
        self.confirm_swept().await?;
        let mut snapshot = Snapshot::take(self, false).await?;
        let mut selection = Selection::new(self, &snapshot);
        if !snapshot.is_cluster_wide && selection.reaches_other_namespaces(&snapshot) {
            snapshot = Snapshot::take(self, true).await?;
            selection = Selection::new(self, &snapshot);
        }
        self.memory.note_listing();
        for object in selection
            .going()
            .map(|at| &snapshot.objects[at])
            .filter(|object| object.kind.is_custom())
        {
            self.memory.note_operated(object.key.scope());
        }
        let mut gates = match selection.going().next() {
            Some(_) => Gate::among(self.server, &snapshot.objects).await?,
            None => Vec::new(),
        };
        rehearsal::confirm_faults(self, &snapshot, &selection, &mut gates).await;
        let survey = Survey {
            job: self,
            snapshot: &snapshot,
            selection: &selection,
            gates: &gates,
        };
        let obstacles = Obstacles::find(&survey, sink).await?;
        let order = Order::new(&survey, &obstacles);
        for (at, object) in snapshot.objects.iter().enumerate() {
            survey
                .describe(at, &obstacles, &order)
                .into_iter()
                .for_each(|resource| sink.found(resource));
            if object.annotations.exemptions.is_some() {
                for exemption in Exemption::on(self, object) {
                    sink.found(Phase::Exemptions.after_earlier(exemption, None));
                }
            }
        }
        survey.notes().into_iter().for_each(|note| sink.note(note));
        Ok(())
    }
}
