//! What a provider says about a resource, apart from its tags and links. `Resource` documents each.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Key;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "claim", rename_all = "snake_case")]
pub(crate) enum Claim {
    DerivedFrom {
        evidence: Box<[Key]>,
        reason: Arc<str>,
        /// The claim ends when listings stop making it, even if its evidence has gone.
        #[serde(
            rename = "fleeting",
            default,
            skip_serializing_if = "std::ops::Not::not"
        )]
        while_listed: bool,
    },
    EntryInShared {
        container: Key,
        reason: Arc<str>,
    },
    NamedAfter {
        owner: Box<str>,
        suffix: Box<str>,
    },
    NamedAs {
        target: Key,
    },
    PartOfNamed {
        target: Key,
        reason: String,
    },
    Resembles {
        reason: String,
    },
    Kept {
        reason: String,
    },
    KeptByTool {
        reason: Box<str>,
        remedy: Box<str>,
    },
    ControlledBy {
        parent: Key,
        remedy: String,
    },
    ManagedBy {
        manager: Key,
        remedy: Box<str>,
    },
    AlsoCalled {
        name: Box<str>,
    },
    Foreign {
        reason: String,
    },
    MadeByRemedy,
    Size {
        bytes: u64,
    },
    WithoutData,
    Detaches {
        other: Key,
    },
    EntryOf {
        container: Key,
    },
}

impl Claim {
    /// The resources that must all be ours for this claim to hold.
    pub(crate) fn evidence(&self) -> &[Key] {
        match self {
            Self::DerivedFrom { evidence, .. } => evidence,
            _ => &[],
        }
    }

    pub(crate) fn reason(&self) -> Arc<str> {
        match self {
            Self::DerivedFrom { reason, .. } | Self::EntryInShared { reason, .. } => reason.clone(),
            _ => Arc::default(),
        }
    }

    pub(crate) fn holds_only_while_listed(&self) -> bool {
        matches!(
            self,
            Self::DerivedFrom {
                while_listed: true,
                ..
            }
        )
    }

    /// Whether this claim can prove that the resource is ours, on the basis of other resources.
    pub(crate) fn may_prove(&self) -> bool {
        matches!(self, Self::DerivedFrom { .. } | Self::EntryInShared { .. })
    }

    /// Whether it is a reason to leave the resource.
    pub(crate) fn spares(&self) -> bool {
        matches!(
            self,
            Self::Kept { .. } | Self::KeptByTool { .. } | Self::Foreign { .. }
        )
    }

    /// Whether both claims rest on the same resources, even if their reasons are worded differently.
    pub(crate) fn repeats(&self, other: &Self) -> bool {
        match (self, other) {
            (
                Self::DerivedFrom { evidence: one, .. },
                Self::DerivedFrom {
                    evidence: other, ..
                },
            ) => one == other,
            (
                Self::EntryInShared { container: one, .. },
                Self::EntryInShared {
                    container: other, ..
                },
            ) => one == other,
            (Self::PartOfNamed { target: one, .. }, Self::PartOfNamed { target: other, .. }) => {
                one == other
            }
            _ => false,
        }
    }
}
