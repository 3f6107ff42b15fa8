//! Why the engine leaves a resource. Only `report::text` puts these into words.

use std::sync::Arc;

use super::{Error, Key};

/// The reason given for leaving a stray, if there is no more specific one.
pub(crate) const NO_PROOF: &str = "nothing shows that it is ours";

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Cause {
    /// Another resource needs this one, or would be deleted with it. The entry's `held_by` says which.
    Another,
    /// The gap at this position in the listing might hide a reason to leave the resource.
    Gap(u32),
    /// The provider states an obstacle that no allowed remedy lifts.
    Obstacle,
    /// The run's own credentials depend on it.
    Caller,
    /// It would take along this resource of a skipped kind, which is not listed.
    TakesAlongSkipped(Key),
    /// It would take along this resource with data, which is not listed.
    TakesAlongStore(Key),
    /// It is a managed store, and the user has not said what is to become of data.
    HoldsData,
    /// It holds data, of which the user wants a snapshot that cannot be made.
    NoSnapshot,
    /// It has our mark and someone else's.
    Contested,
    /// The resource was proven to be ours, but the proof can be neither confirmed nor refuted now.
    Unconfirmed(Arc<Doubt>),
    /// A saved plan or a sweep's rules do not cover it.
    Restricted(Error),
    /// The resource failed permanently in an earlier pass, or its provider cannot describe its kind.
    GaveUp(Error),
    /// The resource is shared. If our shared mark were removed, this evidence would cause it to be deleted.
    MarkProtectsIt(Arc<String>),
    /// It is shared, and has this other mark of ours, whose value is not known.
    UnknownMark(Arc<String>),
    /// The resource is shared. If our shared mark were removed, the resources of ours that it needs would lose their
    /// protection.
    MarkProtectsItsNeeds,
    /// The resource controls another that would have to be detached and left running. This remedy allows both to be
    /// deleted.
    WouldOrphan(Arc<String>),
    /// The resource's manager stays. The number is that manager's position in `Resource::managers`.
    Managed(u32),
    /// It is a stray.
    NoProof(Removal),
}

/// Why a resource's proof cannot be confirmed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Doubt {
    /// Its evidence has been replaced by a namesake.
    EvidenceReplaced(Key),
    /// An earlier listing put its evidence in doubt, and no fresh claim has ended that.
    Earlier,
    /// Its evidence is not listed, and is not known to be gone.
    EvidenceUnlisted(Key),
    /// Its evidence was deleted, but the evidence's kind is skipped, so a namesake would not be seen.
    EvidenceSkipped(Key),
    /// Its evidence is itself in doubt.
    EvidenceUnconfirmed(Key),
    /// The provider no longer cites its evidence, but a gap may be the reason.
    ListingIncomplete,
    /// It has no incarnation, and its name or tags are no longer the same.
    Changed,
    /// It is not listed, and the provider cannot observe it.
    Unobservable,
}

/// Whether a stray can be removed on request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Removal {
    Impossible,
    NotRequested,
    /// Removal was requested, but would not unblock anything yet.
    Useless,
}
