//! Warnings for the plan and the report.

use teardown_core::brief;

use super::{Survey, selection::Ground};
use crate::{api::kind, blockers::overdue};

const MOST_NAMED: usize = 8;

impl Survey<'_> {
    pub(super) fn notes(&self) -> Vec<String> {
        let unknown = self
            .snapshot
            .unknown_kinds
            .iter()
            .map(|kind| format!("the server has no kind {kind:?}"));
        let mut notes: Vec<_> = unknown.collect();
        notes.extend(self.taken_along(kind::SECRET, "Secrets"));
        notes.extend(self.taken_along(kind::CLAIM, "claims, and perhaps their data,"));
        notes.extend(self.volumes_left().take(MOST_NAMED));
        notes.extend(self.still_waited_for().take(MOST_NAMED));
        notes.extend(self.unread());
        notes
    }

    fn taken_along(&self, kind: &str, what: &str) -> Option<String> {
        let indirect = |&at: &usize| {
            matches!(
                self.selection.ground(at),
                Some(Ground::Content | Ground::Dependent)
            )
        };
        let objects = self
            .going_of(kind)
            .into_iter()
            .filter(indirect)
            .map(|at| &self.snapshot.objects[at]);
        let live = objects.filter(|object| !object.is_terminating());
        let names = some_of(
            live.map(|object| format!("{}/{}", object.key.scope(), object.key.id()))
                .collect(),
        )?;
        Some(format!(
            "these {what} go with their owner or namespace: {names}. To spare one: --keep {kind}/NAME"
        ))
    }

    /// Disks that outlive their claims, since no provisioner will delete them.
    fn volumes_left(&self) -> impl Iterator<Item = String> {
        let objects = self
            .snapshot
            .objects
            .iter()
            .enumerate()
            .filter(|&(at, _)| self.selection.ground(at).is_none());
        objects
            .filter(|(_, object)| !object.is_reclaimed())
            .filter_map(move |(_, object)| {
                let volume = object.details.volume.as_ref()?;
                let ours = match self.snapshot.claim_of(object) {
                    Some(claim) => self.selection.is_going(claim),
                    None => {
                        self.job.has_namespace(volume.claim.scope())
                            || self.snapshot.named.contains_key(&volume.claim)
                    }
                };
                let why = if volume.policy == "Delete" {
                    "it has no provisioner"
                } else {
                    "its reclaim policy keeps it"
                };
                ours.then(|| {
                    format!(
                        "{} and its disk outlive {}: {why}",
                        object.key, volume.claim
                    )
                })
            })
    }

    fn still_waited_for(&self) -> impl Iterator<Item = String> {
        let server = self.job.server;
        let objects = self.selection.going().map(|at| &self.snapshot.objects[at]);
        let held = objects.filter(|it| {
            it.awaited_node().is_some() || overdue::removable_finalizers(it).next().is_some()
        });
        held.filter(move |object| !overdue::is_stuck(server, object)).filter_map(move |object| {
            let (age, limit) = (brief(server.age(object.deleted?)), brief(server.cx.limits().stuck_after));
            let waiting = overdue::waiting_for(object)?;
            Some(format!("{} is {waiting}, {age} past its deletion time; that is a blocker after {limit}", object.key))
        })
    }

    fn unread(&self) -> Option<String> {
        self.selection.going().next()?;
        let excused = self
            .snapshot
            .failures
            .iter()
            .filter(|failure| failure.excusable);
        let kinds = some_of(excused.map(|failure| failure.kind.resource()).collect())?;
        Some(format!(
            "blockers and dependents among these cluster-wide kinds are unseen, for lack of permission: {kinds}"
        ))
    }
}

fn some_of(mut names: Vec<String>) -> Option<String> {
    let more = names.len().saturating_sub(MOST_NAMED);
    names.truncate(MOST_NAMED);
    let rest = if more > 0 {
        format!(" and {more} more")
    } else {
        String::new()
    };
    (!names.is_empty()).then(|| names.join(", ") + &rest)
}
