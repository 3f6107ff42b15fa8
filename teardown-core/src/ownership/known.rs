//! The inputs to a decision other than the listing itself.

use std::fmt::Debug;

use super::{Decision, Entry, Proofs, Rules};
use crate::model::{Error, Key, Kinds, Listing, OwnerIx, Resource, Verdict};

pub(crate) struct Known<'a> {
    pub(crate) proofs: &'a Proofs,
    pub(crate) past: &'a dyn Past,
    pub(crate) restriction: Option<&'a dyn Restriction>,
    /// What the run's own credentials depend on.
    pub(crate) caller: &'a [Key],
}

/// What this run's earlier passes did.
pub(crate) trait Past {
    /// The owner of a resource of ours that is known to be gone.
    fn deleted(&self, key: &Key) -> Option<OwnerIx>;

    /// What this very resource was judged to be, if a delete of it may be under way.
    fn deleting(&self, resource: &Resource) -> Option<(Verdict, OwnerIx)>;

    /// Whether this very resource was shared with us until we removed our mark.
    fn released(&self, resource: &Resource) -> bool;

    /// The refusal that showed this very resource to be protected, even if it is to be tried again.
    fn last_failure(&self, resource: &Resource) -> Option<&Error>;

    /// Why this very resource is not to be tried again.
    fn gave_up(&self, resource: &Resource) -> Option<&Error>;
}

/// Narrows what a run may change: a saved plan, or a sweep's rules.
pub(crate) trait Restriction: Debug + Send + Sync {
    /// Sees each listing before it is judged.
    fn review(&mut self, _listing: &Listing, _rules: &Rules, _kinds: &Kinds) {}

    /// Sees the decision that was made from that listing.
    fn take_note(&mut self, _decision: &Decision) {}

    fn forbids(&self, entry: &Entry, rules: &Rules) -> Option<Forbidden<'_>>;

    /// What the report should add, given which resources it has.
    fn warning(&self, _is_reported: &dyn Fn(&Key) -> bool) -> Option<String> {
        None
    }
}

pub(crate) struct Forbidden<'a> {
    pub(crate) error: &'a Error,
    /// Whether the resources that the forbidden one needs are held too. False if the user has approved their deletion.
    pub(crate) keeps_its_needs: bool,
}
