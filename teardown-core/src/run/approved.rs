//! Confines a run to what an earlier plan showed, by holding everything else.

use std::{collections::HashMap, fmt, sync::Arc};

use jiff::Timestamp;

use super::recalled::cited;
use crate::{Action, Error, ErrorKind, Key, Preview, Resource, Verdict, calls::Door, model::Claim};

const MOST_NAMED: usize = 20;

struct Entry {
    incarnation: Option<Box<str>>,
    created: Option<Timestamp>,
    only_release: bool,
}

/// One provider's part of a plan.
pub(super) struct Approved {
    door: Arc<Door>,
    entries: HashMap<Key, Entry>,
    absent: Error,
    different: Error,
}

impl fmt::Debug for Approved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Approved")
            .field("entries", &self.entries.len())
            .finish_non_exhaustive()
    }
}

impl Approved {
    pub(super) fn new(door: Arc<Door>, plan: &Preview) -> Self {
        // A plan that waits for its blockers is a plan to delete what they hold.
        let goes = |action| match action {
            Action::Delete | Action::Release => true,
            Action::Blocked => door.settings.wait_for_blockers,
            Action::Wait | Action::Keep | Action::Leave => false,
        };
        let planned = plan
            .resources
            .iter()
            .filter(|it| it.provider == door.events.provider && goes(it.action));
        let entries = planned
            .filter(|it| !matches!(it.verdict, Verdict::Kept | Verdict::Foreign))
            .map(|it| {
                let only_release = it.verdict == Verdict::Shared;
                (
                    it.key.clone(),
                    Entry {
                        incarnation: it.incarnation.clone(),
                        created: it.created,
                        only_release,
                    },
                )
            });
        let refusal = |cause| {
            Error::new(ErrorKind::Protected, cause).with_hint("Make a new plan, and review it.")
        };
        Self {
            entries: entries.collect(),
            absent: refusal("the plan does not delete it"),
            different: refusal("it has been replaced or marked anew since the plan"),
            door,
        }
    }

    /// Why the plan does not cover this very resource.
    pub(super) fn objection(&self, resource: &Resource) -> Option<&Error> {
        if resource.claims.contains(&Claim::MadeByRemedy) {
            return None;
        }
        let Some(entry) = self.entries.get(&resource.key) else {
            // What is not ours and goes by itself is only waited for.
            let awaited = resource.draining
                && cited(resource).next().is_none()
                && self.door.rules.standing(resource).owner.is_none();
            return (!awaited).then_some(&self.absent);
        };
        let same = entry.incarnation.as_deref() == resource.incarnation.as_deref()
            && entry
                .created
                .zip(resource.created)
                .is_none_or(|(then, now)| then == now)
            && entry.only_release
                == self
                    .door
                    .rules
                    .shared_marks(&resource.tags)
                    .next()
                    .is_some();
        (!same).then_some(&self.different)
    }

    /// A warning about what was planned and is not in the report.
    pub(super) fn dropped(&self, is_reported: impl Fn(&Key) -> bool) -> Option<String> {
        let mut keys: Vec<_> = self
            .entries
            .keys()
            .filter(|key| !is_reported(key))
            .collect();
        keys.sort_unstable();
        let mut names: Vec<_> = keys
            .iter()
            .take(MOST_NAMED)
            .map(ToString::to_string)
            .collect();
        names.extend(
            (keys.len() > MOST_NAMED).then(|| format!("and {} more", keys.len() - MOST_NAMED)),
        );
        (!names.is_empty()).then(|| {
            format!(
                "in the plan, but gone or no longer ours: {}",
                names.join(", ")
            )
        })
    }
}
