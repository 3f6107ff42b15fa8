//! Limits and choices, which flags, config files and saved plans all state.

use std::{borrow::Cow, str::FromStr, time::Duration};

use clap::{Args, ValueEnum};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use teardown_core::{Builder, DataPolicy, Keep, Limits, StartError};

use crate::failure::Failure;

/// A duration such as `90s` or `1h 30m`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Time(pub(crate) Duration);

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
#[command(next_help_heading = "Limits")]
#[serde(
    deny_unknown_fields,
    rename_all = "kebab-case",
    expecting = "a table of limits"
)]
#[schemars(rename = "Limits")]
pub(crate) struct LimitArgs {
    /// The time limit for the whole run [default: 1h]
    #[arg(long, value_name = "TIME")]
    deadline: Option<Time>,
    /// The time limit for one resource, counted from its first attempt or last progress [default: 20m]
    #[arg(long, value_name = "TIME")]
    resource_deadline: Option<Time>,
    /// How long a retried error stays at DEBUG before it is logged at WARN [default: 1m]
    #[arg(long, value_name = "TIME")]
    warn_after: Option<Time>,
    /// The time limit for one request [default: 30s]
    #[arg(long, value_name = "TIME")]
    call_timeout: Option<Time>,
    /// How long a finalizer or pod may be overdue before it counts as a blocker [default: 5m]
    #[arg(long, value_name = "TIME")]
    stuck_after: Option<Time>,
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
#[command(next_help_heading = "Choices")]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Choices {
    /// Keep the matching resources, and what they need in order to work; repeatable
    #[arg(long, value_name = "KIND/NAME-GLOB|K=V", value_parser = |rule: &str| rule.parse().map(|it: Keep| it.to_string()))]
    pub(crate) keep: Vec<String>,
    /// Leave every resource of these kinds; repeatable
    #[arg(long = "skip-kind", value_name = "GLOB")]
    pub(crate) skip_kinds: Vec<String>,
    /// Leave every resource but those of these kinds; repeatable
    #[arg(long = "only-kind", value_name = "GLOB")]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) only_kinds: Vec<String>,
    /// First ask whether each delete would be allowed, and change nothing if any is refused
    #[arg(long)]
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) preflight: bool,
    /// Also delete unmarked network plumbing that blocks the target; never anything that holds data
    #[arg(long)]
    pub(crate) remove_blockers: bool,
    /// Keep listing until someone clears the blockers; only --deadline then limits the run
    #[arg(long)]
    pub(crate) wait_for_blockers: bool,
    /// What to do with resources that hold data [default: delete a cluster's storage, and hold managed stores]
    #[arg(long, value_enum, value_name = "CHOICE")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) data: Option<DataChoice>,
    /// Allow a risky fix, such as aws.disable-protection; repeatable
    #[arg(long, value_name = "REMEDY[=ARG]")]
    pub(crate) allow: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Data")]
pub(crate) enum DataChoice {
    /// Managed stores, such as databases, are deleted too
    Delete,
    /// A resource with data is deleted once its snapshot is ready, and is held if its kind has no snapshots
    Snapshot,
    /// All data is kept, with what it needs
    Keep,
}

impl LimitArgs {
    pub(crate) fn override_with(&mut self, given: &Self) {
        self.deadline = given.deadline.or(self.deadline);
        self.resource_deadline = given.resource_deadline.or(self.resource_deadline);
        self.warn_after = given.warn_after.or(self.warn_after);
        self.call_timeout = given.call_timeout.or(self.call_timeout);
        self.stuck_after = given.stuck_after.or(self.stuck_after);
    }

    pub(crate) fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        for (limit, given) in [
            (&mut limits.deadline, self.deadline),
            (&mut limits.resource_deadline, self.resource_deadline),
            (&mut limits.warn_after, self.warn_after),
            (&mut limits.call_timeout, self.call_timeout),
            (&mut limits.stuck_after, self.stuck_after),
        ] {
            *limit = given.map_or(*limit, |time| time.0);
        }
        limits
    }
}

impl Choices {
    pub(crate) fn add(&mut self, more: &Self) {
        self.keep.extend_from_slice(&more.keep);
        self.skip_kinds.extend_from_slice(&more.skip_kinds);
        self.only_kinds.extend_from_slice(&more.only_kinds);
        self.preflight |= more.preflight;
        self.allow.extend_from_slice(&more.allow);
        self.data = more.data.or(self.data);
        self.remove_blockers |= more.remove_blockers;
        self.wait_for_blockers |= more.wait_for_blockers;
    }

    /// Refuses the first of these flags that would let a run do more than `planned` does. The kinds from `--only-kind`
    /// replace those of `planned`, since adding to that list would not narrow the run.
    pub(crate) fn narrow(&self, planned: &mut Self) -> Result<(), Failure> {
        let is_other_data = |data| data != DataChoice::Keep && Some(data) != planned.data;
        let is_other_kind =
            |kind| !planned.only_kinds.is_empty() && !planned.only_kinds.contains(kind);
        let flags = [
            ("--data", self.data.is_some_and(is_other_data)),
            ("--only-kind", self.only_kinds.iter().any(is_other_kind)),
            (
                "--remove-blockers",
                self.remove_blockers && !planned.remove_blockers,
            ),
            (
                "--wait-for-blockers",
                self.wait_for_blockers && !planned.wait_for_blockers,
            ),
            (
                "--allow",
                self.allow
                    .iter()
                    .any(|remedy| !planned.allow.contains(remedy)),
            ),
        ];
        match flags.into_iter().find(|&(_, exceeds)| exceeds) {
            Some((flag, _)) => Err(Failure::usage(format!(
                "{flag} goes beyond the saved plan; make a new plan with it"
            ))),
            None => {
                planned.only_kinds.retain(|_| self.only_kinds.is_empty());
                Ok(())
            }
        }
    }

    pub(crate) fn apply(&self, builder: Builder) -> Result<Builder, StartError> {
        let builder = builder
            .remove_blockers(self.remove_blockers)
            .wait_for_blockers(self.wait_for_blockers)
            .preflight(self.preflight);
        let builder = match self.data {
            Some(DataChoice::Delete) => builder.data(DataPolicy::Delete),
            Some(DataChoice::Snapshot) => builder.data(DataPolicy::Snapshot),
            Some(DataChoice::Keep) => builder.data(DataPolicy::Keep),
            None => builder,
        };
        let builder = self.skip_kinds.iter().fold(builder, Builder::skip_kind);
        let builder = self.only_kinds.iter().fold(builder, Builder::only_kind);
        let builder = self.allow.iter().fold(builder, Builder::allow);
        self.keep
            .iter()
            .try_fold(builder, |builder, rule| Ok(builder.keep(rule.parse()?)))
    }
}

impl FromStr for Time {
    type Err = humantime::DurationError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        humantime::parse_duration(text.trim()).map(Self)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(&humantime::format_duration(self.0))
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let time = String::deserialize(from)
            .ok()
            .and_then(|text| text.parse().ok());
        time.ok_or_else(|| {
            de::Error::custom(
                r#"expected a time with its unit, in quotes, such as "90s" or "1h 30m""#,
            )
        })
    }
}

impl JsonSchema for Time {
    fn schema_name() -> Cow<'static, str> {
        "Time".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "description": "A duration with its unit.", "examples": ["90s", "1h 30m"] })
    }
}
