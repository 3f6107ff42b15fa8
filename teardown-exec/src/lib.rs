//! External commands as teardown providers, on Unix.
//!
//! [`Steps`] runs plain commands in order. A [`Plugin`] is a program in any language that lists,
//! deletes and observes resources by a small JSON protocol. Each command runs in a process group of
//! its own, which is ended at its deadline, and also when this process dies. That needs `/bin/sh`.
//!
//! ```
//! use teardown_core::{CancellationToken, Outcome, Teardown};
//! use teardown_exec::{Command, Runner, Steps, Task};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), teardown_core::StartError> {
//! let drain = Task::new("drain", Command::new(["echo", "drained"]));
//! let delete = Task::new("delete", Command::new(["true"])).after("drain");
//! let steps = Steps::new("demo", vec![drain, delete], Runner::default())?;
//! let owner = steps.owner();
//! let report = Teardown::builder().provider(steps, owner).plan().await?.destroy(CancellationToken::new()).await;
//! assert_eq!((report.outcome, report.resources.len()), (Outcome::Clean, 2));
//! # Ok(())
//! # }
//! ```

mod answer;
mod command;
mod described;
mod description;
mod group;
mod output;
mod plugin;
mod protocol;
mod runner;
mod steps;
mod task;

pub use command::Command;
pub use plugin::Plugin;
pub use runner::Runner;
pub use steps::Steps;
pub use task::Task;
