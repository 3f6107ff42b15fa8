//! Puts the engine's reasons for leaving a resource into words, each with its next step.

use crate::{
    model::{Cause, Doubt, Error, ErrorKind, Gap, Key, NO_PROOF, Removal, Resource},
    util::name_some,
};

/// Returns `None` if the chain of blockers is the whole explanation.
pub(crate) fn explain(cause: &Cause, resource: &Resource, gaps: &[Gap]) -> Option<Error> {
    let error = match cause {
        Cause::Another => return None,
        Cause::Obstacle => resource.obstacle.clone()?,
        Cause::Restricted(error) | Cause::GaveUp(error) => error.clone(),
        Cause::Gap(position) => {
            let gap = gaps.get(*position as usize)?;
            let message = format!("held, because {} could not be listed", gap.subject());
            Error::new(gap.error.kind(), message)
        }
        Cause::HoldsData => protected(
            "a managed store of data is deleted only if you give --data",
            "Run again with --data delete, --data snapshot or --data keep.",
        ),
        Cause::NoSnapshot => protected(
            "it holds data, and its kind has no snapshot",
            "Copy what you need, then run again with --data delete; or --keep it.",
        ),
        Cause::Caller => protected(
            "this run's own credentials depend on it",
            "Run again with other credentials.",
        ),
        Cause::TakesAlongSkipped(key) => protected(
            format!("it would take along {key}, whose kind is skipped"),
            "Detach that by hand, or do not skip its kind.",
        ),
        Cause::TakesAlongStore(key) => protected(
            format!("it would take along {key}, which holds data"),
            "Run again with --data delete to delete both, or detach that by hand.",
        ),
        Cause::Contested => protected(
            "it matches the selector, but is also marked as someone else's",
            "Tear down the other owner first, or remove its mark.",
        ),
        Cause::Unconfirmed(doubt) => protected(
            format!("it was shown to be ours, but {}", describe(doubt)),
            match **doubt {
                Doubt::Unobservable => "Deal with it by hand. Then --keep it, because teardown cannot check that it is gone.",
                _ => "Delete it if it is still ours. Otherwise --keep it.",
            },
        ),
        Cause::MarkProtectsIt(evidence) => protected(
            format!("it is marked as shared, but without that mark it would be deleted: {evidence}"),
            "Remove the shared mark if it is wrong, or else what makes it look like ours; or --keep it.",
        ),
        Cause::UnknownMark(mark) => protected(
            format!("it is marked as shared, but is also {mark}, which is neither owned nor shared"),
            "Correct or remove that tag, or --keep it.",
        ),
        Cause::MarkProtectsItsNeeds => protected(
            "its shared mark stays, because it still uses a resource that is to be deleted",
            "Remove that dependency, then run again.",
        ),
        Cause::WouldOrphan(remedy) => protected(
            "it controls something that does not match the selector, and that would be left running",
            "Select that too, or --keep it.",
        )
        .with_remedy(remedy.as_str()),
        Cause::Managed(position) => {
            let (manager, remedy) = resource.managers().nth(*position as usize)?;
            let cause = format!("{manager} manages it, and is not being deleted");
            protected(cause, "Delete the manager first, then run again.").with_remedy(remedy)
        }
        Cause::NoProof(removal) => protected(NO_PROOF, advice_on_a_stray(*removal)),
    };
    Some(error)
}

pub(crate) fn explain_cycle<'k>(members: impl Iterator<Item = &'k Key>) -> Error {
    let message = format!("these hold each other in a cycle: {}", name_some(members));
    Error::new(ErrorKind::Stuck, message)
        .with_hint("Remove one of the references between them, then run again.")
}

fn protected(message: impl Into<String>, hint: &str) -> Error {
    Error::new(ErrorKind::Protected, message).with_hint(hint)
}

fn describe(doubt: &Doubt) -> String {
    match doubt {
        Doubt::EvidenceReplaced(key) => format!("a namesake has replaced its evidence, {key}"),
        Doubt::Earlier => "its evidence has since been replaced, or could not be confirmed".into(),
        Doubt::EvidenceUnlisted(key) => format!("its evidence, {key}, is neither listed nor gone"),
        Doubt::EvidenceSkipped(key) => format!("the kind of its evidence, {key}, is skipped"),
        Doubt::EvidenceUnconfirmed(key) => format!("its evidence, {key}, is in doubt"),
        Doubt::ListingIncomplete => "a listing failed, so its evidence could not be checked".into(),
        Doubt::Changed => "its name or tags have changed, so it may be a namesake".into(),
        Doubt::Unobservable => "it is not listed, and cannot be checked".into(),
    }
}

fn advice_on_a_stray(removal: Removal) -> &'static str {
    match removal {
        Removal::Impossible => "Delete it or move it elsewhere, then run again.",
        Removal::NotRequested => "Delete it, or run again with --remove-blockers.",
        Removal::Useless => {
            "Deleting it would not help while another blocker remains. Clear that blocker, then run again."
        }
    }
}
