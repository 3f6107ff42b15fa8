//! The `teardown` command as a library, so that a program can add [platforms](Platform) of its own to it.
//!
//! ```no_run
//! # use teardown_cli::{NoFlags, Platform, Target};
//! # use teardown_core::{StartError, async_trait};
//! # struct Acme;
//! # #[async_trait]
//! # impl Platform for Acme {
//! #     const NAME: &str = "acme";
//! #     type Flags = NoFlags;
//! #     type SweepFlags = NoFlags;
//! #     async fn target(&self, _: NoFlags) -> Result<Target, StartError> {
//! #         Err(StartError::Input("no target".into()))
//! #     }
//! # }
//! fn main() -> std::process::ExitCode {
//!     teardown_cli::App::new().platform(Acme).run()
//! }
//! ```
//!
//! Without its default features this crate builds no cloud SDK. It uses only the other crates' public API.

mod app;
mod args;
mod built_in;
mod choices;
mod command_line;
mod commands;
mod config;
mod console;
mod descriptors;
mod failure;
mod helpers;
mod metrics;
mod platform;
mod recipe;
mod report_file;
mod saved_plan;
mod saved_sweep;
mod signals;
mod state;
mod stream;
mod targets;
mod version;

/// The argument parser with which a platform declares its flags.
pub use clap;
pub use teardown_openshift::Metadata;

pub use app::App;
pub use platform::{NoFlags, Platform, SweepTarget, Target, parse_pair, tags_of};
