use std::{fmt, sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    AppliedRemedy,
    text::{count, label},
};
use crate::{
    model::{Error, Gap, Key, Snapshot},
    util::{brief, printable, seconds},
};

/// How much an [`Event`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Level {
    /// Routine, including the first retries.
    Debug,
    /// Progress, including a delete that is merely slow.
    Info,
    /// A person should look.
    Warn,
    /// The run cannot go on.
    Error,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_uppercase())
    }
}

/// Something that happened in a run. Its `Display` is one line for a log.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Event {
    /// How much it matters.
    pub level: Level,
    /// The provider that it concerns.
    pub provider: Arc<str>,
    /// The resource that it concerns, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource: Option<Key>,
    /// That resource's name, where it is not its id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// What happened.
    #[serde(flatten)]
    pub kind: EventKind,
}

/// What happened. Durations are seconds in JSON.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventKind {
    /// A listing began: the first, or one that verifies.
    Listing,
    /// A pass over what a listing found began.
    #[non_exhaustive]
    PassStarted {
        /// 1 for the first.
        pass: u32,
        /// How many resources it expects to finish.
        resources: usize,
    },
    /// Work on a resource began.
    Started,
    /// A resource is being deleted.
    #[non_exhaustive]
    Waiting {
        /// For how long so far.
        #[serde(with = "seconds")]
        #[schemars(with = "f64")]
        age: Duration,
        /// What it is waiting for, if known.
        detail: Option<String>,
    },
    /// An attempt failed, and another will follow.
    #[non_exhaustive]
    Retrying {
        /// The cause.
        error: Error,
        /// Attempts so far.
        attempts: u32,
        /// How long it has been failing.
        #[serde(with = "seconds")]
        #[schemars(with = "f64")]
        age: Duration,
        /// Until the next attempt.
        #[serde(with = "seconds")]
        #[schemars(with = "f64")]
        delay: Duration,
    },
    /// One request was throttled or failed, and will be sent again.
    #[non_exhaustive]
    CallRetried {
        /// The cause.
        error: Error,
        /// Since it was first sent.
        #[serde(with = "seconds")]
        #[schemars(with = "f64")]
        age: Duration,
    },
    /// A refusal revealed what holds a resource.
    #[non_exhaustive]
    HolderFound {
        /// The holder.
        holder: Key,
    },
    /// An allowed remedy was applied.
    #[non_exhaustive]
    RemedyApplied {
        /// What was done, and its risk.
        remedy: AppliedRemedy,
    },
    /// A resource is gone.
    #[non_exhaustive]
    Deleted {
        /// Since work on it began.
        #[serde(with = "seconds")]
        #[schemars(with = "f64")]
        took: Duration,
    },
    /// Our mark has been removed from a shared resource.
    Released,
    /// A resource cannot be deleted, and waiting will not change that.
    #[non_exhaustive]
    Blocked {
        /// What holds it.
        cause: String,
    },
    /// A resource failed in a way that retrying cannot cure.
    #[non_exhaustive]
    Failed {
        /// The cause.
        error: Error,
    },
    /// A resource's deadline passed.
    #[non_exhaustive]
    TimedOut {
        /// The last error.
        error: Error,
        /// Attempts made.
        attempts: u32,
        /// How long it was worked on.
        #[serde(with = "seconds")]
        #[schemars(with = "f64")]
        age: Duration,
    },
    /// A listing failed.
    #[non_exhaustive]
    GapFound {
        /// What could not be seen, and why.
        gap: Gap,
    },
    /// The listener was too slow, and lost events.
    #[non_exhaustive]
    Missed {
        /// How many.
        events: u64,
    },
    /// A resource is gone, and this run did not delete it.
    Vanished,
    /// A link between a resource and one that stays has been cut.
    #[non_exhaustive]
    Detached {
        /// The other end.
        other: Key,
    },
    /// A derived resource has been given our mark, if its kind can be tagged, because its evidence has to be deleted
    /// first.
    Adopted,
    /// A snapshot of a resource is under way, or has become ready.
    #[non_exhaustive]
    Snapshot {
        /// Which snapshot, and its state.
        snapshot: Snapshot,
    },
    /// A sweep has tagged a resource to record that its owner is due.
    MarkedDue,
}

impl Event {
    /// The resource's kind, name and id, safe for a terminal; empty if the event has no resource.
    pub fn label(&self) -> String {
        self.resource
            .as_ref()
            .map(|key| label(key, self.name.as_deref()))
            .unwrap_or_default()
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let it = self.label();
        let provider = printable(&self.provider);
        let tries = |attempts: &u32| count(*attempts as usize, "attempt");
        // The engine treats a step of a config file as a resource, and runs it by deleting it.
        let is_step = self
            .resource
            .as_ref()
            .is_some_and(|key| key.kind() == "step");
        match &self.kind {
            EventKind::Listing => write!(f, "Listing {provider} resources"),
            EventKind::PassStarted { pass: 1, resources } => {
                write!(f, "Deleting {}", count(*resources, "resource"))
            }
            EventKind::PassStarted { pass, resources } => {
                write!(f, "Pass {pass}: {} to go", count(*resources, "resource"))
            }
            EventKind::Started => write!(f, "Starting on {it}"),
            EventKind::Waiting { age, detail } => {
                write!(f, "Waiting for {it}")?;
                if !age.is_zero() {
                    write!(f, ", {} so far", brief(*age))?;
                }
                detail
                    .as_ref()
                    .map_or(Ok(()), |detail| write!(f, ": {}", printable(detail)))
            }
            EventKind::Retrying {
                error,
                attempts,
                age,
                delay,
            } => {
                let age = brief(*age);
                let delay = brief(*delay);
                write!(
                    f,
                    "{it} is still there after {} in {age}: {error}; next try in {delay}",
                    tries(attempts)
                )
            }
            EventKind::CallRetried { error, age } => {
                write!(f, "Retrying a request after {}: {error}", brief(*age))
            }
            EventKind::HolderFound { holder } => write!(f, "{it} is held by {holder}"),
            EventKind::RemedyApplied { remedy } => write!(f, "{it}: {remedy}"),
            EventKind::Deleted { took } if is_step => write!(f, "Ran {it} in {}", brief(*took)),
            EventKind::Deleted { took } => write!(f, "Deleted {it} in {}", brief(*took)),
            EventKind::Vanished => write!(f, "{it} has gone without a delete from this run"),
            EventKind::Released => write!(f, "Removed our mark from {it}"),
            EventKind::Detached { other } => write!(f, "Detached {other} from {it}"),
            EventKind::Adopted => write!(f, "Marked {it} as ours, if its kind can be tagged"),
            EventKind::Snapshot { snapshot } => {
                let state = if snapshot.ready { "ready" } else { "under way" };
                write!(f, "Snapshot of {it} is {state}: {}", snapshot.key)
            }
            EventKind::MarkedDue => write!(
                f,
                "Tagged {it} to record that its owner is due for deletion"
            ),
            EventKind::Blocked { cause } => write!(f, "{it} is blocked: {}", printable(cause)),
            EventKind::Failed { error } if is_step => write!(f, "Cannot finish {it}: {error}"),
            EventKind::Failed { error } => write!(f, "Cannot delete {it}: {error}"),
            EventKind::TimedOut {
                error,
                attempts,
                age,
            } => {
                write!(
                    f,
                    "Gave up on {it} after {} in {}: {error}",
                    tries(attempts),
                    brief(*age)
                )
            }
            EventKind::GapFound { gap } => {
                write!(
                    f,
                    "Cannot list {provider} {}: {}",
                    printable(gap.subject()),
                    gap.error
                )
            }
            EventKind::Missed { events } => write!(
                f,
                "Missed {events} events, which came faster than they were read"
            ),
        }
    }
}
