//! One look at the cluster, in these steps:
//!
//! 1. `snapshot` lists, and `selection` finds what the target covers.
//! 2. `gaps` weighs what could not be listed. `obstacles`, `containers` and `releases` find what will hold a delete.
//! 3. `operators` and `side_effects` find ties that no owner reference shows, and `order` puts all in phases.
//! 4. `describe`, `carriers`, `notes`, `dangling` and `foresight` tell the engine.
//!
//! Once named objects have been deleted, `last_look` may stand in for all of that.
//!
//! Known weakness: when only namespaces are searched, an object in another namespace that names one of them as its
//! owner is not seen.

mod carriers;
mod containers;
mod dangling;
mod describe;
mod foresight;
mod gaps;
mod last_look;
mod notes;
mod obstacles;
mod operators;
mod order;
mod phase;
mod rehearsal;
mod releases;
mod selection;
mod side_effects;
mod snapshot;

use teardown_core::{Key, Result, Sink};

use crate::{
    api::kind, blockers::webhook::Gate, changes::exemption::Exemption, object::Object,
    provider::Job,
};
use describe::Findings;
pub(crate) use last_look::Footprint;
use obstacles::Obstacles;
use operators::Operators;
use order::Order;
use phase::Phase;
use selection::{Ground, Selection};
use side_effects::SideEffects;
use snapshot::{Extent, Precaution, Snapshot};

struct Survey<'a> {
    job: Job<'a>,
    snapshot: &'a Snapshot,
    selection: &'a Selection,
    gates: &'a [Gate],
}

impl Job<'_> {
    pub(crate) async fn discover(self, sink: &Sink) -> Result<()> {
        self.confirm_swept().await?;
        if let Some(footprint) = self.memory.take_footprint()
            && footprint.has_gone(self).await?
        {
            self.memory
                .lasting_notes(Vec::new())
                .into_iter()
                .for_each(|note| sink.note(note));
            self.memory.note_listing();
            return Ok(());
        }
        let (snapshot, selection) = self.look().await?;
        for (at, object) in snapshot.objects.iter().enumerate() {
            // A stuck object loses its ground once its own owner has gone, and is still ours by the engine's proof.
            let is_still_going = object.is_terminating() && self.memory.was_going(object);
            self.memory
                .note_going(object, selection.is_going(at) || is_still_going);
        }
        for at in selection.going() {
            let object = &snapshot.objects[at];
            if object.kind.is_custom() {
                self.memory.note_operated(object.key.scope());
            }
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
        survey.note_unproven_owners();
        survey.report(sink).await?;
        self.memory
            .note_footprint(Footprint::of(self, &snapshot, &selection));
        self.memory.note_listing();
        Ok(())
    }

    /// Lists as far as the target turns out to reach.
    async fn look(self) -> Result<(Snapshot, Selection)> {
        let mut snapshot = Snapshot::take(self, Extent::Target).await?;
        let mut selection = Selection::new(self, &snapshot);
        let is_needed = selection.reaches_other_namespaces(&snapshot);
        let precaution = precaution(&snapshot, &selection);
        if !snapshot.is_cluster_wide && (is_needed || precaution.is_some()) {
            let wide = Snapshot::take(self, Extent::Cluster).await?;
            if is_needed || wide.has_listed(kind::NAMESPACE) {
                snapshot = wide;
                snapshot.precaution = precaution.filter(|_| !is_needed);
            }
            self.memory.note_listed(snapshot.listed.clone());
            selection = Selection::new(self, &snapshot);
        }
        let going = selection.going().map(|at| &snapshot.objects[at]);
        let namespaces = going
            .filter(|it| it.is(kind::NAMESPACE))
            .map(|it| it.key.id().into());
        if snapshot.list_again_in(self, namespaces.collect()).await {
            selection = Selection::new(self, &snapshot);
        }
        Ok((snapshot, selection))
    }
}

fn precaution(snapshot: &Snapshot, selection: &Selection) -> Option<Precaution> {
    let mut going = selection.going().map(|at| &snapshot.objects[at]);
    if going.any(side_effects::reaches_other_namespaces) {
        return Some(Precaution::Finalizer);
    }
    selection::has_stranded_cluster_object(snapshot).then_some(Precaution::StrandedOwner)
}

impl Survey<'_> {
    /// Remembers the owners through which the engine may find an object ours, so that it stays if they let go of it.
    fn note_unproven_owners(&self) {
        for (at, object) in self.snapshot.objects.iter().enumerate() {
            let rests_on_them = match self.selection.ground(at) {
                Some(ground) => ground == Ground::Late && self.selection.is_going(at),
                None => !self.carriers_by_proof(at).is_empty(),
            };
            if rests_on_them {
                self.job.memory.note_unproven_owners(object);
            }
        }
    }

    async fn report(&self, sink: &Sink) -> Result<()> {
        let obstacles = Obstacles::find(self, sink).await?;
        let operators = Operators::find(self);
        let findings = Findings {
            order: Order::new(self, &obstacles, &operators),
            side_effects: SideEffects::find(self),
            obstacles,
            operators,
        };
        for (at, object) in self.snapshot.objects.iter().enumerate() {
            if let Some(resource) = self.describe(at, &findings) {
                sink.found(resource);
            }
            if object.annotations.exemptions.is_some() {
                for exemption in Exemption::on(self.job, object) {
                    sink.found(Phase::Exemptions.after_earlier(exemption, None));
                }
            }
        }
        let mut lasting = self.dangling(&findings).await?;
        lasting.extend(self.left_by_releases());
        lasting.extend(self.never_found());
        lasting.extend(findings.side_effects.notes(self));
        let notes = self
            .notes()
            .into_iter()
            .chain(self.job.memory.lasting_notes(lasting));
        notes.for_each(|note| sink.note(note));
        self.foresee(&findings.obstacles, sink).await
    }

    fn object(&self, at: usize) -> &Object {
        &self.snapshot.objects[at]
    }

    fn key(&self, at: usize) -> Key {
        self.object(at).key.clone()
    }

    fn find_going(&self, key: &Key) -> Option<usize> {
        self.snapshot
            .find(key)
            .filter(|&at| self.selection.is_going(at))
    }

    fn going_of(&self, kind: &str) -> Vec<usize> {
        self.selection
            .going()
            .filter(|&at| self.object(at).is(kind))
            .collect()
    }

    /// The namespace and the CRD that an object is in, where they are going.
    fn going_containers(&self, object: &Object) -> impl Iterator<Item = usize> {
        let all = [
            self.snapshot.namespace_of(object),
            self.snapshot.definition_of(object),
        ];
        all.into_iter()
            .flatten()
            .filter(|&at| self.selection.is_going(at))
    }
}
