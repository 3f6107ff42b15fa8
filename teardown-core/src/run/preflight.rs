//! Asks about every planned delete before the first is made. One refusal holds the whole run.

use std::collections::BTreeMap;

use futures::{FutureExt, StreamExt, stream};

use super::{Plan, ProviderRun, pass::Pass};
use crate::{
    graph::EdgeKind,
    model::{Error, ErrorKind, Item, Key, Result},
    ownership::{Disposition, Rules},
    provider::guarded,
    report::Fate,
    util::{FastMap, name_some},
};

const ASKED_AT_ONCE: usize = 16;

/// What one provider answered.
#[derive(Debug, Default)]
pub(super) struct Preflight {
    pub(super) refusals: FastMap<Key, Error>,
    pub(super) notes: Vec<String>,
    is_done: bool,
    had_gaps: bool,
}

impl Plan {
    pub(crate) fn preflight_notes(&self) -> impl Iterator<Item = String> {
        self.runs()
            .filter(|run| !run.was_verified_earlier)
            .flat_map(|run| run.preflight.notes.iter().cloned())
    }

    /// Why nothing at all may be changed.
    pub(crate) fn preflight_hold(&self) -> Option<Error> {
        let is_unasked = |run: &ProviderRun| run.pass.is_some() && !run.preflight.is_done;
        // The preflight did not ask about the resources that a gap hides or holds, and a later listing might allow
        // their deletes.
        let is_half_asked = self
            .runs()
            .any(|run| run.preflight.had_gaps && !run.is_optional && !run.was_verified_earlier);
        if !self.control.options.preflight {
            None
        } else if self.runs().any(|run| !run.preflight.refusals.is_empty()) {
            Some(Error::new(
                ErrorKind::Protected,
                "held, because the preflight of another delete was refused",
            ))
        } else {
            let unfinished = || {
                Error::new(
                    ErrorKind::TimedOut,
                    "held, because the preflight did not finish",
                )
            };
            (is_half_asked || self.runs().any(is_unasked)).then(unfinished)
        }
    }
}

impl ProviderRun {
    pub(super) async fn ask_about_deletes(&mut self) {
        let items = self
            .pass
            .as_ref()
            .map(|pass| own_deletes(pass, &self.rules))
            .unwrap_or_default();
        let asked: Vec<_> = items.iter().map(|item| self.ask(item).boxed()).collect();
        let answers: Vec<Result<()>> = stream::iter(asked).buffered(ASKED_AT_ONCE).collect().await;
        let mut unknown: BTreeMap<String, BTreeMap<&str, usize>> = BTreeMap::new();
        for (item, answer) in items.iter().zip(answers) {
            match answer {
                Err(error) if self.control.options.lifts(&error) => {}
                Err(error) if matches!(error.kind(), ErrorKind::Denied | ErrorKind::Protected) => {
                    self.preflight
                        .refusals
                        .insert(item.key.clone(), error.with_detail("in the preflight"));
                }
                Err(error) => {
                    *unknown
                        .entry(error.message().into())
                        .or_default()
                        .entry(item.key.kind())
                        .or_default() += 1
                }
                Ok(()) => {}
            }
        }
        for (cause, kinds) in unknown {
            let kinds = name_some(
                kinds
                    .iter()
                    .map(|(kind, number)| format!("{number} {kind}")),
            );
            self.preflight.notes.push(format!(
                "the preflight could not ask about {kinds}: {cause}"
            ));
        }
        let gap = self.all_gaps().next();
        if let Some(gap) = gap {
            self.preflight.had_gaps = true;
            self.preflight.notes.push(format!(
                "the preflight could not ask about {} {}, which could not be listed",
                gap.provider,
                gap.subject()
            ));
        }
        self.preflight.is_done = true;
    }

    async fn ask(&self, item: &Item) -> Result<()> {
        let cx = self.calls.reading_context();
        guarded(&cx, async {
            self.plugin.provider.preflight(&cx, item).await
        })
        .await
    }

    /// Records the plan as held, with each refusal.
    pub(super) fn abandon_for_preflight(&mut self, hold: &Error) {
        self.abandon(Fate::Blocked, Some(hold.clone()));
        for (key, refusal) in &self.preflight.refusals {
            self.history.blame(key, refusal.clone());
        }
    }
}

/// The deletes to ask about. A resource that is taken along, or is already being deleted, needs no permission of its
/// own.
fn own_deletes(pass: &Pass, rules: &Rules) -> Vec<Item> {
    let mut items = Vec::new();
    for (ix, entry) in pass.decision.iter() {
        let is_planned = entry.disposition == Disposition::Delete && pass.graph.can_run(ix);
        let is_taken_along = pass
            .graph
            .before(ix.into())
            .any(|(_, kind)| kind == EdgeKind::Cascade);
        if is_planned && !is_taken_along && !entry.resource.draining {
            items.push(entry.item(rules));
        }
    }
    items
}
