//! Why the engine leaves a resource. Only `report::text` puts these into words.

use std::sync::Arc;

use super::{Error, Key};

/// Why a stray is left, unless it has a better reason.
pub(crate) const NO_PROOF: &str = "nothing shows that it is ours";

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Cause {
    /// Another resource needs it or would go with it. The entry's `held_by` says which.
    Another,
    /// The listing's gap at this position might hide a reason to leave it.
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
    /// It was proven ours, and that can be neither confirmed nor refuted now.
    Unconfirmed(Arc<Doubt>),
    /// A saved plan or a sweep's rules do not cover it.
    Restricted(Error),
    /// An earlier pass failed on it for good, or its provider cannot describe its kind.
    GaveUp(Error),
    /// It is shared. Without our mark, this evidence would get it deleted.
    MarkProtectsIt(Arc<String>),
    /// It is shared, and has this other mark of ours, whose value is not known.
    UnknownMark(Arc<String>),
    /// It is shared. Without our mark, it would no longer protect what it needs of ours.
    MarkProtectsItsNeeds,
    /// It controls something that would have to be detached and left running. This remedy lets both go.
    WouldOrphan(Arc<String>),
    /// Its manager stays. The claim that says so is at this position among its managers.
    Managed(u32),
    /// It is a stray.
    NoProof(Removal),
}

/// What stands between a proof and its resource.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Doubt {
    /// Its evidence has been replaced by a namesake.
    EvidenceReplaced(Key),
    /// An earlier listing put its evidence in doubt, and no fresh claim has ended that.
    Earlier,
    /// Its evidence is not listed, and is not known to be gone.
    EvidenceUnlisted(Key),
    /// Its evidence went, but its kind is skipped, so that a namesake would not be seen.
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
    /// It was requested, but would free nothing yet.
    Useless,
}
