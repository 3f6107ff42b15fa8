//! Deletes everything that belongs to a cluster or environment, in dependency order, and says why
//! when it cannot.
//!
//! Begin at [`Teardown::builder`] to run a teardown, or at [`Provider`] to add a platform. The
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
//!         self.0.lock().unwrap().iter().for_each(|name| sink.found(queue(name)));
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

mod calls;
mod graph;
pub mod input;
mod limits;
mod model;
mod output;
mod ownership;
mod provider;
mod run;
mod scheduler;
mod settings;
mod shared;
mod sink;
mod state;
mod text;

pub use async_trait::async_trait;
pub use jiff::Timestamp;
pub use tokio_util::sync::CancellationToken;

pub use calls::{Api, Context};
pub use limits::Limits;
pub use model::{Error, ErrorKind, Key, Relation, Resource, Result, StartError, Tags};
pub use output::{
    Action, AppliedRemedy, Blocker, Drawing, Event, EventKind, Events, Fate, Finding, Level,
    Listener, Outcome, Planned, Preview, Report, Reported, Searched, SweepReport, Swept, events,
};
pub use ownership::{Keep, Mark, Owner, Selector, Verdict};
pub use provider::{Identity, Item, Kind, Observation, Provider, Remedy, Step};
pub use run::{Builder, Plan, Sweep, Teardown};
pub use sink::{Gap, Sink};
pub use state::{Journal, Leftover, RunState, RunStatus, StateDir, Tenure};
pub use text::{brief, printable};
