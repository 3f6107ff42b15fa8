//! Deletes everything that belongs to a cluster or environment, in dependency order, and says why
//! when it cannot.
//!
//! Begin at [`Teardown::builder`] to run a teardown, or at [`kit`] to add a platform. The
//! library has no global state, prints nothing and installs no signal handlers.
//!
//! ```
//! use std::{collections::BTreeSet, sync::Mutex};
//! use teardown_core::*;
//!
//! struct Queues(Mutex<BTreeSet<&'static str>>);
//!
//! fn queue(name: &str) -> Resource {
//!     let team = name.split('-').next().unwrap_or_default();
//!     Resource::new(Key::new("queue", "", name)).tagged([("team", team)])
//! }
//!
//! #[async_trait]
//! impl Provider for Queues {
//!     async fn discover(&self, _: &Context, sink: &Sink) -> Result<()> {
//!         for name in self.0.lock().unwrap().iter() {
//!             sink.found(queue(name));
//!         }
//!         Ok(())
//!     }
//!
//!     async fn delete(&self, _: &Context, item: &Item) -> Result<Step> {
//!         self.0.lock().unwrap().remove(item.key.id());
//!         Ok(Step::Gone)
//!     }
//!
//!     async fn observe(&self, _: &Context, item: &Item) -> Result<Observation> {
//!         Ok(self.0.lock().unwrap().get(item.key.id()).map(|name| queue(name)).into())
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), StartError> {
//! let queues = Queues(Mutex::new(["red-jobs", "red-mail", "blue-jobs"].into()));
//! let plan = Teardown::builder().provider(queues, Owner::new("red").tags([("team", "red")])).plan().await?;
//! let report = plan.destroy(CancellationToken::new()).await;
//! assert_eq!((report.outcome, report.resources.len()), (Outcome::Clean, 2));
//! # Ok(())
//! # }
//! ```

// Each module imports only from those above it in this list. `tests/layers.rs` checks that.
mod util;

mod model;

pub mod input;
mod report;

mod ownership;

mod graph;

mod scheduler;

mod provider;
mod store;

pub mod kit;
mod run;

mod sweep;

pub use async_trait::async_trait;
pub use jiff::Timestamp;
pub use serde_json;
pub use tokio_util::sync::CancellationToken;

pub use model::{
    Data, DataPolicy, Error, ErrorKind, Gap, Identity, Item, Keep, Key, Kind, Limits, LinkKind,
    Mark, Observation, Owner, Relation, Remedy, Resource, Result, Selector, Snapshot, StartError,
    Step, Tags, Verdict,
};
pub use provider::{Api, Context, Provider, Sink};
pub use report::{
    Action, AppliedRemedy, Audit, Blocker, Change, ChangeKind, Copied, Drawing, Event, EventKind,
    Events, Fate, Finding, Layout, Level, Listener, Outcome, Planned, Preview, Report, Reported,
    Searched, SweepReport, Swept, events,
};
pub use run::{Builder, Plan, Teardown};
pub use store::{Journal, Leftover, RunState, RunStatus, StateDir, Tenure};
pub use sweep::Sweep;
pub use util::{brief, printable};
