//! Converts proofs to and from the lines of their files.

use std::sync::Arc;

use thin_vec::ThinVec;

use super::{EvidenceState, Proof, Proofs, Standing, Status, add_evidence};
use crate::{
    model::{Key, OwnerIx, ProofLine, Resource, Verdict},
    ownership::Rules,
    util::{FastMap, FastSet},
};

/// The latest line about a piece of evidence.
struct Filed {
    position: u32,
    resource: Arc<Resource>,
}

/// One owner's file, as far as it has been read.
struct Reading<'a> {
    owner: OwnerIx,
    rules: &'a Rules,
    filed: FastMap<Key, Filed>,
    /// Every key that any line of the file records as derived.
    derived: FastSet<Key>,
}

impl Proof {
    /// Whether storing `other` would add nothing.
    pub(super) fn is_stored_as(&self, other: &Self) -> bool {
        let (one, another) = (&self.resource, &other.resource);
        (self.status, self.owner, &self.evidence) == (other.status, other.owner, &other.evidence)
            && (&one.incarnation, one.created, &one.name)
                == (&another.incarnation, another.created, &another.name)
            && (&one.tags, &one.claims) == (&another.tags, &another.claims)
    }

    /// The line to store. The claim that held is put first, because a reader prefers the first claim.
    pub(super) fn line(&self) -> ProofLine {
        let mut resource = self.resource.clone();
        if self.claim > 0 {
            Arc::make_mut(&mut resource)
                .claims
                .swap(0, self.claim as usize);
        }
        match self.status {
            Status::Kept => ProofLine::Kept(resource),
            _ => ProofLine::Derived(resource),
        }
    }
}

impl Proofs {
    /// From now on, each change leaves a line for [`take_lines`](Self::take_lines).
    pub(crate) fn begin_storing(&mut self) {
        self.unstored = Some(Vec::new());
    }

    pub(crate) fn take_lines(&mut self) -> Vec<(OwnerIx, ProofLine)> {
        self.unstored
            .as_mut()
            .map(std::mem::take)
            .unwrap_or_default()
    }

    pub(super) fn store(&mut self, owner: OwnerIx, line: impl FnOnce() -> ProofLine) {
        if let Some(unstored) = &mut self.unstored {
            unstored.push((owner, line()));
        }
    }

    /// Adds what earlier runs proved for `owner`.
    pub(crate) fn load(&mut self, owner: OwnerIx, lines: Vec<ProofLine>, rules: &Rules) {
        let derived = lines.iter().filter_map(|line| match line {
            ProofLine::Derived(resource) => Some(resource.key.clone()),
            _ => None,
        });
        let mut reading = Reading {
            owner,
            rules,
            filed: FastMap::default(),
            derived: derived.collect(),
        };
        for line in lines {
            match line {
                ProofLine::Evidence(resource) => self.load_evidence(resource, &mut reading),
                ProofLine::EvidenceGone(key) => self.load_gone_evidence(key, &mut reading),
                ProofLine::Derived(resource) => {
                    self.load_proof(resource, Status::Derived, &reading)
                }
                ProofLine::Kept(resource) => self.load_proof(resource, Status::Kept, &reading),
                ProofLine::Unconfirmed(key) => {
                    if let Some(proof) = self.by_key.get_mut(&key) {
                        proof.status = Status::Unconfirmed;
                    }
                }
                ProofLine::Gone(key) => {
                    if self.by_key.get(&key).is_some_and(|it| it.owner == owner) {
                        self.by_key.remove(&key);
                    }
                }
                ProofLine::Verified(_) => {}
            }
        }
        self.forget_uncited_evidence();
    }

    fn load_evidence(&mut self, resource: Arc<Resource>, reading: &mut Reading<'_>) {
        let key = resource.key.clone();
        if self
            .standing
            .get(&key)
            .is_some_and(|it| !it.resource.is_same_as(&resource))
        {
            self.end_evidence(&key, EvidenceState::Replaced);
        }
        let mut standing = self.standing.remove(&key).unwrap_or_else(|| Standing {
            position: add_evidence(&mut self.evidence, &resource, EvidenceState::Exists),
            resource: resource.clone(),
            filed_under: ThinVec::new(),
        });
        standing.filed_under.push(reading.owner);
        reading.filed.insert(
            key.clone(),
            Filed {
                position: standing.position,
                resource,
            },
        );
        self.standing.insert(key, standing);
    }

    fn load_gone_evidence(&mut self, key: Key, reading: &mut Reading<'_>) {
        self.standing.remove(&key);
        let filed = reading.filed.entry(key.clone()).or_insert_with(|| {
            let resource = Arc::new(Resource::new(key));
            Filed {
                position: add_evidence(&mut self.evidence, &resource, EvidenceState::Gone),
                resource,
            }
        });
        self.evidence[filed.position as usize].state = EvidenceState::Gone;
    }

    fn load_proof(&mut self, resource: Arc<Resource>, status: Status, reading: &Reading<'_>) {
        // Version 0.1 stored all of a resource's claims, whether they held or not.
        let ranked = resource
            .claims
            .iter()
            .enumerate()
            .filter_map(|(position, claim)| {
                let doubts = self.doubts_about(claim.evidence(), reading)?;
                Some((doubts, claim.holds_only_while_listed(), position))
            });
        let Some((_, _, claim)) = ranked.min() else {
            return;
        };
        let position_of = |key: &Key| match reading.filed.get(key) {
            Some(filed) => filed.position,
            // Version 0.1 did not store evidence that had gone already.
            None => add_evidence(
                &mut self.evidence,
                &Resource::new(key.clone()),
                EvidenceState::Gone,
            ),
        };
        let evidence = resource.claims[claim]
            .evidence()
            .iter()
            .map(position_of)
            .collect();
        let proof = Proof {
            claim: claim as u32,
            owner: reading.owner,
            evidence,
            status,
            is_loaded: true,
            resource,
        };
        self.by_key.insert(proof.resource.key.clone(), proof);
    }

    /// How many of `evidence` the file does not show to have been ours. `None` if the claim cannot have held.
    fn doubts_about(&self, evidence: &[Key], reading: &Reading<'_>) -> Option<usize> {
        let filed: Vec<&Filed> = evidence
            .iter()
            .filter_map(|key| reading.filed.get(key))
            .collect();
        let mut doubts = evidence.len() - filed.len();
        for Filed { position, resource } in &filed {
            let ownership = reading.rules.ownership(resource);
            let was_derived = reading.derived.contains(&resource.key);
            if ownership.verdict == Some(Verdict::Foreign) && !was_derived {
                return None;
            }
            let went = self.evidence[*position as usize].state == EvidenceState::Gone;
            doubts += usize::from(ownership.owner.is_none() && !was_derived && !went);
        }
        (!filed.is_empty()).then_some(doubts)
    }
}
