//! Confines a run to what an earlier plan showed, by holding everything else.

use jiff::Timestamp;

use crate::{
    model::{Claim, Error, ErrorKind, Key, Options, Verdict},
    ownership::{Entry, Forbidden, Restriction, Rules},
    report::{Action, Planned},
    util::{FastMap, name_some},
};

#[derive(Debug)]
struct Approved {
    incarnation: Option<Box<str>>,
    created: Option<Timestamp>,
    is_release: bool,
}

/// One provider's part of a plan.
#[derive(Debug)]
pub(crate) struct SavedPlanLimit {
    approved: FastMap<Key, Approved>,
    absent: Error,
    different: Error,
}

impl SavedPlanLimit {
    pub(crate) fn new<'p>(
        plan: impl IntoIterator<Item = &'p Planned>,
        provider: &str,
        options: &Options,
    ) -> Self {
        let goes = |planned: &Planned| match planned.action {
            Action::Delete | Action::Release => true,
            // A plan that waits for its blockers also approves deleting the blocked resources.
            Action::Blocked => options.wait_for_blockers && !was_unsupported(planned),
            Action::Wait | Action::Keep | Action::Leave => false,
        };
        let mut approved = FastMap::default();
        for planned in plan
            .into_iter()
            .filter(|it| &*it.provider == provider && goes(it))
        {
            if !matches!(planned.verdict, Verdict::Kept | Verdict::Foreign) {
                let version = Approved {
                    incarnation: planned.incarnation.clone(),
                    created: planned.created,
                    is_release: planned.verdict == Verdict::Shared,
                };
                approved.insert(planned.key.clone(), version);
            }
        }
        let refusal = |cause| {
            Error::new(ErrorKind::Protected, cause).with_hint("Make a new plan, and review it.")
        };
        Self {
            approved,
            absent: refusal("the plan does not delete it"),
            different: refusal("it has been replaced, or its marks have changed, since the plan"),
        }
    }

    /// Why the plan does not cover this very resource.
    fn objection(&self, entry: &Entry) -> Option<&Error> {
        let resource = &entry.resource;
        if resource.claims.contains(&Claim::MadeByRemedy) {
            return None;
        }
        let Some(approved) = self.approved.get(&resource.key) else {
            // A blocker that is disappearing by itself is only waited for, so it needs no approval.
            let is_awaited = entry.is_blocker && resource.draining;
            return (!is_awaited).then_some(&self.absent);
        };
        let is_same = approved.incarnation.as_deref() == resource.incarnation.as_deref()
            && approved
                .created
                .zip(resource.created)
                .is_none_or(|(then, now)| then == now)
            && approved.is_release == entry.is(Verdict::Shared);
        (!is_same).then_some(&self.different)
    }
}

/// Whether the plan said that this resource cannot be deleted. Its delete was then not approved, even if a later
/// version supports it.
fn was_unsupported(planned: &Planned) -> bool {
    let error = planned.error.as_ref();
    error.is_some_and(|it| it.kind() == ErrorKind::Unsupported)
}

impl Restriction for SavedPlanLimit {
    fn forbids(&self, entry: &Entry, _: &Rules) -> Option<Forbidden<'_>> {
        Some(Forbidden {
            error: self.objection(entry)?,
            keeps_its_needs: false,
        })
    }

    fn warning(&self, is_reported: &dyn Fn(&Key) -> bool) -> Option<String> {
        let mut dropped: Vec<&Key> = self
            .approved
            .keys()
            .filter(|key| !is_reported(key))
            .collect();
        dropped.sort_unstable();
        (!dropped.is_empty()).then(|| {
            format!(
                "in the plan, but gone or no longer ours: {}",
                name_some(dropped.iter())
            )
        })
    }
}
