/// Why a run did not start. Nothing was changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The input is wrong. No remote call was made.
    #[error("{}", crate::util::printable(.0))]
    Input(String),
    /// A `KIND/NAME` keep rule matches nothing, which is taken for a typo.
    #[error("the keep rule {rule:?} matches nothing{}; correct or remove it", caveat(.gap.as_deref()))]
    #[non_exhaustive]
    UnmatchedKeep {
        /// The rule, as it was given.
        rule: String,
        /// A listing that failed, and that might have shown a match.
        gap: Option<String>,
    },
    /// A [skipped](crate::Builder::skip_kind) or [chosen](crate::Builder::only_kind) kind matches no kind, and is taken for a typo.
    #[error("the kind {glob:?} matches no kind; {}", advice(.nearest.as_deref()))]
    #[non_exhaustive]
    UnknownKind {
        /// The glob, as it was given.
        glob: String,
        /// A known kind with a similar spelling.
        nearest: Option<String>,
    },
    /// Another run on this machine has the [lock](crate::Builder::journal).
    #[error("{}", crate::util::printable(.message))]
    #[non_exhaustive]
    Held {
        /// Says which run, and which owner.
        message: String,
    },
    /// A sweep would delete more than [its limit](crate::Sweep::max_owners).
    #[error("{due} owners are due, but max-owners is {most}; narrow the sweep or raise the limit")]
    #[non_exhaustive]
    TooManyOwners {
        /// How many it would delete.
        due: usize,
        /// The limit.
        most: usize,
    },
}

fn caveat(gap: Option<&str>) -> String {
    gap.map(|gap| format!(" that could be listed ({gap})"))
        .unwrap_or_default()
}

fn advice(nearest: Option<&str>) -> String {
    nearest.map_or("spell the kind as a plan shows it".into(), |kind| {
        format!("did you mean {kind:?}?")
    })
}
