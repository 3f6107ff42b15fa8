//! One owner's derived resources, written down before their evidence is deleted.

use std::{collections::HashMap, path::Path, sync::Arc};

use serde::{Deserialize, Serialize};

use super::lines::Reader;
use crate::{Key, Resource, Timestamp};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Proof {
    /// It precedes whatever cites it.
    Evidence(Arc<Resource>),
    Derived(Arc<Resource>),
    Gone(Key),
    /// Nothing was left then.
    Verified(Timestamp),
}

/// What earlier runs proved and did not see go.
#[derive(Debug, Default)]
pub(crate) struct Proofs {
    pub(crate) derived: HashMap<Key, Arc<Resource>>,
    pub(crate) evidence: HashMap<Key, Arc<Resource>>,
    pub(crate) verified: Option<Timestamp>,
}

impl Proofs {
    pub(super) fn read(path: &Path) -> Self {
        let mut proofs = Self::default();
        for proof in Reader::open(path).into_iter().flat_map(Reader::records) {
            match proof {
                Proof::Evidence(resource) => {
                    drop(proofs.evidence.insert(resource.key.clone(), resource))
                }
                Proof::Derived(resource) => {
                    drop(proofs.derived.insert(resource.key.clone(), resource))
                }
                Proof::Gone(key) => drop(proofs.derived.remove(&key)),
                Proof::Verified(at) => proofs.verified = Some(at),
            }
        }
        proofs
    }
}
