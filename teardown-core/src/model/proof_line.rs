//! The stored form of proofs.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Key, Resource};

/// One line of an owner's file. A later line about a key replaces an earlier one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ProofLine {
    /// A piece of evidence, as it was listed. Its line comes before the lines that cite it.
    Evidence(Arc<Resource>),
    /// A run saw this piece of evidence disappear.
    EvidenceGone(Key),
    /// A derived resource, with its claims.
    Derived(Arc<Resource>),
    /// A resource that would be derived, were it not kept.
    Kept(Arc<Resource>),
    /// A namesake has replaced the evidence of this proof.
    Unconfirmed(Key),
    /// The resource is gone, or its proof no longer holds.
    Gone(Key),
    /// A stage had nothing left at this time, and a later stage has begun to delete.
    Verified(Timestamp),
}
