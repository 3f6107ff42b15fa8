//! Warnings for the plan and the report.

use std::collections::BTreeSet;

use teardown_core::brief;

use super::{Survey, gaps::Weight, selection::Ground};
use crate::{api::kind, blockers::overdue, listed::Entry};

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
        notes.extend(self.selected_claims());
        notes.extend(self.absent());
        notes.extend(self.not_stuck());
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

    /// A StatefulSet puts its labels on its claims, which Helm and kubectl would leave.
    fn selected_claims(&self) -> Option<String> {
        let claims = self.going_of(kind::CLAIM).into_iter();
        let selected = claims.filter(|&at| {
            matches!(
                self.selection.ground(at),
                Some(Ground::Labelled | Ground::Listed)
            )
        });
        let live = selected
            .map(|at| self.object(at))
            .filter(|it| !it.is_terminating());
        let names = some_of(
            live.map(|it| format!("{}/{}", it.key.scope(), it.key.id()))
                .collect(),
        )?;
        Some(format!(
            "these claims, and perhaps their data, are part of the target: {names}. To spare one: --keep {}/NAME",
            kind::CLAIM
        ))
    }

    /// Warnings about listed objects that do not exist. They count as gone, but may be a typo.
    fn absent(&self) -> Vec<String> {
        let (listed, memory) = (&self.snapshot.listed, self.job.memory);
        let releases = listed.unknown_releases.iter();
        let mut notes: Vec<String> = releases
            .map(|name| {
                format!(
                    "Helm has no record of a release {name} in {}",
                    self.job.home()
                )
            })
            .collect();
        let kinds: BTreeSet<_> = listed
            .unknown_kinds
            .iter()
            .filter(|it| !memory.has_known(it))
            .cloned()
            .collect();
        notes.extend(some_of(Vec::from_iter(kinds)).map(|it| {
            format!("the server has none of these kinds, so their objects count as gone: {it}")
        }));
        notes
    }

    /// A warning, with its topic, of the manifest's objects that the first listing did not find.
    pub(super) fn never_found(&self) -> Option<(String, String)> {
        if self.job.memory.has_listed() {
            return None;
        }
        let entries = self.snapshot.listed.entries.iter();
        let absent = entries.filter(|(key, entry)| {
            matches!(entry, Entry::Manifest) && self.snapshot.find(key).is_none()
        });
        let names: BTreeSet<String> = absent.map(|(key, _)| key.to_string()).collect();
        let names = some_of(Vec::from_iter(names))?;
        Some((
            "absent".into(),
            format!("the manifest lists these, which were not found: {names}"),
        ))
    }

    /// What `--all-terminating` passes over.
    fn not_stuck(&self) -> Vec<String> {
        if !self.job.scope.all_terminating {
            return Vec::new();
        }
        let objects = self.snapshot.objects.iter().enumerate();
        let others: Vec<_> = objects
            .filter(|&(at, _)| self.selection.ground(at).is_none())
            .map(|(_, it)| it)
            .collect();
        let recent = others
            .iter()
            .filter(|it| it.is_terminating())
            .map(|it| it.key.to_string());
        let limit = brief(self.job.server.cx.limits().stuck_after);
        let recent = some_of(recent.collect()).map(|it| {
            format!("these have been terminating for under {limit}, so they do not count as stuck yet (see --stuck-after): {it}")
        });
        let homeless = others
            .iter()
            .filter(|it| it.kind.namespaced && self.snapshot.lacks_namespace(it.key.scope()));
        let namespaces: BTreeSet<String> = homeless.map(|it| it.key.scope().into()).collect();
        let forced = some_of(Vec::from_iter(namespaces)).map(|it| {
            format!(
                "these namespaces are gone, but objects remain in them (use --namespace to \
                 delete those): {it}"
            )
        });
        recent.into_iter().chain(forced).collect()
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
        held.filter(move |object| !overdue::is_stuck(server, object))
            .filter_map(move |object| {
                let (age, limit) = (
                    brief(server.age(object.deleted?)),
                    brief(server.cx.limits().stuck_after),
                );
                let waiting = overdue::waiting_for(object)?;
                Some(format!(
                    "{} is {waiting}, {age} past its deletion time; it counts as stuck \
                     after {limit}",
                    object.key
                ))
            })
    }

    fn unread(&self) -> Option<String> {
        self.selection.going().next()?;
        let unrelated = self
            .snapshot
            .failures
            .iter()
            .filter(|it| self.weigh(it) == Weight::Unrelated);
        let kinds: BTreeSet<String> = unrelated.map(|failure| failure.kind.resource()).collect();
        let kinds = some_of(Vec::from_iter(kinds))?;
        Some(format!(
            "these kinds were not checked for blockers and dependents, because permission is \
             missing or their API is not working: {kinds}"
        ))
    }
}

pub(super) fn some_of(mut names: Vec<String>) -> Option<String> {
    let more = names.len().saturating_sub(MOST_NAMED);
    names.truncate(MOST_NAMED);
    let rest = if more > 0 {
        format!(" and {more} more")
    } else {
        String::new()
    };
    (!names.is_empty()).then(|| names.join(", ") + &rest)
}
