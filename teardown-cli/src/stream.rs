//! The lines of `destroy` and `sweep` with `--output json`.

use schemars::JsonSchema;
use serde::Serialize;
use teardown_core::{Event, Report, SweepReport};

use crate::{failure::Failure, version::Version};

/// One line of the stream. The last is the report, or an error if the run could not start.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Line<'a> {
    Event {
        version: Version,
        #[serde(flatten)]
        event: &'a Event,
    },
    Last(Last<'a>),
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Last<'a> {
    /// The run ended.
    Report(&'a Report),
    /// The sweep ended.
    SweepReport(&'a SweepReport),
    /// The run did not start, and changed nothing.
    Error {
        version: Version,
        exit_code: u8,
        message: &'a str,
    },
}

impl<'a> From<&'a Failure> for Last<'a> {
    fn from(failure: &'a Failure) -> Self {
        Self::Error {
            version: Version,
            exit_code: failure.exit_code,
            message: &failure.message,
        }
    }
}
