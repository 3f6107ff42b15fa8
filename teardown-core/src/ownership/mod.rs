//! Decides whose each resource is, and what may be done to it.
//!
//! `rules` judges a resource by itself, `derive` follows evidence, and `holds` works out what has
//! to stay for the sake of something that is not being deleted.

mod derive;
mod holds;
mod keep;
mod links;
mod rules;
mod selector;

use std::{fmt, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use derive::{Memory, lapses_if_unmade};
pub use keep::Keep;
pub(crate) use keep::KindPattern;
pub(crate) use links::{Links, Tie};
pub(crate) use rules::{Rules, Standing};
pub use selector::{Mark, Owner, Selector};

use crate::{
    Error, Gap, Key, Relation, Resource,
    calls::Door,
    model::{Claim, KeyIndex},
};

pub(crate) type OwnerIndex = u32;

/// Why a stray is left, unless it has a better reason.
pub(crate) const NO_PROOF: &str = "nothing shows that it is ours";

/// Whose a resource is. It gets the first verdict that fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// It matches a keep rule, or is tagged `teardown-keep=true`. It is left.
    Kept,
    /// It has another owner's mark, or another value of a selector key. It is never deleted.
    Foreign,
    /// It is marked as shared with us. Only our mark is removed.
    Shared,
    /// Its tags match the selector, or it was named. It is deleted.
    Owned,
    /// An owned resource or its whole name shows that it is ours. It is deleted.
    Derived,
    /// None of these, but it holds something of ours. It is deleted only on request, and only if it is plumbing.
    Stray,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// What the engine means to do with a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Intent {
    /// Nothing to do with us; it appears nowhere.
    Ignore,
    Delete,
    Release,
    /// Not ours, but going by itself.
    Await,
    /// Kept, or needed by something of ours that is kept.
    Keep,
    /// Ours, but it must not be touched.
    Held,
    /// Not ours, and in the way.
    Leave,
}

impl Intent {
    pub(crate) fn is_work(self) -> bool {
        matches!(self, Self::Delete | Self::Release | Self::Await)
    }
}

#[derive(Debug)]
pub(crate) struct Judged {
    pub(crate) resource: Arc<Resource>,
    pub(crate) standing: Standing,
    pub(crate) intent: Intent,
    /// Why it is held, where no other resource explains it.
    pub(crate) reason: Option<Error>,
    pub(crate) held_by: Option<(u32, Relation)>,
    /// It is in view only because it holds something, whose owner it is listed under.
    pub(crate) outsider: bool,
}

impl Judged {
    pub(crate) fn is_ours(&self) -> bool {
        matches!(
            self.standing.verdict,
            Some(Verdict::Owned | Verdict::Derived)
        )
    }

    /// Ours, and left only until a person clears the way. Detached, it might lose all that shows it to be ours.
    fn is_ours_and_held(&self) -> bool {
        self.is_ours() && self.intent == Intent::Held
    }

    /// Whether it has to be detached from what would take it along.
    pub(crate) fn is_spared(&self) -> bool {
        self.intent != Intent::Delete && !self.is_ours_and_held()
    }

    fn is(&self, verdict: Verdict) -> bool {
        self.standing.verdict == Some(verdict)
    }
}

/// One listing, judged. Resources refer to each other by their position in `items`.
#[derive(Debug)]
pub(crate) struct Decision {
    pub(crate) items: Vec<Judged>,
    pub(crate) index: KeyIndex,
    pub(crate) links: Links,
    /// Pairs of a derived resource and its evidence.
    pub(crate) citations: Vec<(u32, u32)>,
}

/// What bears on a decision besides the listing itself.
pub(crate) struct Circumstances<'a> {
    pub(crate) door: &'a Door,
    pub(crate) gaps: &'a [Gap],
    pub(crate) caller: &'a [Key],
    pub(crate) memory: &'a dyn Memory,
}

impl Decision {
    pub(crate) fn new(
        resources: Vec<Arc<Resource>>,
        index: KeyIndex,
        around: &Circumstances<'_>,
    ) -> Self {
        let links = Links::resolve(&resources, &index);
        let judge = |resource: Arc<Resource>| {
            let mut standing = around.door.rules.standing(&resource);
            if standing.verdict.is_none() && around.memory.released(&resource) {
                (standing.verdict, standing.evidence) =
                    (Some(Verdict::Foreign), "it was only shared with us".into());
            }
            Judged {
                resource,
                standing,
                intent: Intent::Ignore,
                reason: None,
                held_by: None,
                outsider: false,
            }
        };
        let mut items: Vec<_> = resources.into_iter().map(judge).collect();
        let citations = derive::follow_evidence(&mut items, &index, around.memory);
        holds::settle(&mut items, &index, &links, around);
        Self {
            items,
            index,
            links,
            citations,
        }
    }

    /// A line for each resource that looks like ours and is left for want of proof.
    pub(crate) fn lookalikes(&self) -> impl Iterator<Item = (Key, String)> {
        self.items
            .iter()
            .filter(|item| item.standing.verdict.is_none())
            .filter_map(|item| {
                item.resource.claims.iter().find_map(|claim| match claim {
                    Claim::Resembles { reason } => Some((
                        item.resource.key.clone(),
                        format!("{} is left: {reason}", item.resource.key),
                    )),
                    _ => None,
                })
            })
    }
}
