//! What each resource's fate means for the run.

use std::{
    cell::LazyCell,
    collections::{HashMap, HashSet},
};

use crate::{
    model::{ErrorKind, Key, Relation},
    report::{Blocker, Fate, Outcome, Reported},
};

/// The outcome that each entry implies by itself. An entry that only waits for others counts as timed out.
pub(super) fn of_each<'r>(
    entries: impl Iterator<Item = &'r Reported> + Clone,
) -> impl Iterator<Item = (&'r Reported, Outcome)> {
    let all = entries.clone();
    let kept = LazyCell::new(move || {
        let kept = all.filter(|it| it.outcome == Fate::Kept);
        kept.map(|it| &it.key).collect::<HashSet<&Key>>()
    });
    entries.map(move |entry| {
        let in_line = |blocker: &Blocker| {
            blocker.relation != Relation::WouldTakeAlong && !kept.contains(&blocker.key)
        };
        let is_only_waiting = || {
            !entry.blocked_by.is_empty()
                && entry.blocked_by.iter().all(in_line)
                && entry
                    .error
                    .as_ref()
                    .is_none_or(|error| error.kind() == ErrorKind::InUse)
        };
        let outcome = match entry.outcome {
            Fate::Deleted | Fate::Released | Fate::Kept => Outcome::Clean,
            Fate::TimedOut | Fate::Unfinished => Outcome::TimedOut,
            Fate::Blocked if is_only_waiting() => Outcome::TimedOut,
            Fate::Blocked | Fate::Failed | Fate::Lost | Fate::Left => Outcome::Blocked,
        };
        (entry, outcome)
    })
}

/// The outcome for each owner, from one provider's entries. A resource that waits for a blocked one is blocked too,
/// whoever owns the blocked one.
pub(crate) fn by_owner(entries: &[Reported]) -> HashMap<String, Outcome> {
    let mut waiting: HashMap<&Key, Vec<&Reported>> = HashMap::new();
    let mut outcomes: HashMap<&str, Outcome> = HashMap::new();
    let mut blocked = Vec::new();
    for (entry, outcome) in of_each(entries.iter()) {
        let worst = outcomes.entry(&entry.owner).or_insert(outcome);
        *worst = outcome.max(*worst);
        match outcome {
            Outcome::Blocked => blocked.push(entry),
            Outcome::TimedOut => {
                for blocker in &entry.blocked_by {
                    waiting.entry(&blocker.key).or_default().push(entry);
                }
            }
            _ => {}
        }
    }
    while let Some(entry) = blocked.pop() {
        outcomes.insert(&entry.owner, Outcome::Blocked);
        blocked.extend(waiting.remove(&entry.key).unwrap_or_default());
    }
    outcomes
        .into_iter()
        .map(|(owner, outcome)| (owner.into(), outcome))
        .collect()
}
