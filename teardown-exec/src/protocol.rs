//! What a plugin reads and writes. Unknown fields are refused, since a misspelt link would be a lost safeguard.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use teardown_core::{Error, Gap, Key, Snapshot, Tags};

use crate::described::Described;

pub(crate) const VERSION: u32 = 1;

#[derive(Serialize)]
pub(crate) struct Request<'a> {
    pub(crate) protocol: u32,
    pub(crate) operation: &'a str,
    pub(crate) owners: Vec<Selected<'a>>,
    /// What the operation takes. A plugin that has not described itself gets only what the first release sent.
    #[serde(flatten)]
    pub(crate) arguments: Value,
}

#[derive(Serialize)]
pub(crate) struct Selected<'a> {
    pub(crate) id: &'a str,
    pub(crate) tags: &'a [Tags],
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) resources: Option<&'a [Key]>,
}

/// The part of an answer that is read first, since another version may have other fields.
#[derive(Deserialize)]
#[serde(expecting = "an object with `protocol`")]
pub(crate) struct Versioned {
    pub(crate) protocol: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Answer {
    #[serde(rename = "protocol")]
    _protocol: Option<u32>,
    pub(crate) error: Option<Error>,
    pub(crate) resources: Option<Vec<Described>>,
    #[serde(default)]
    pub(crate) gaps: Vec<DescribedGap>,
    #[serde(default)]
    pub(crate) warnings: Vec<String>,
    pub(crate) next_page: Option<String>,
    pub(crate) state: Option<State>,
    pub(crate) resource: Option<Described>,
    pub(crate) token: Option<String>,
    pub(crate) detail: Option<String>,
    /// For a batch, one for each resource.
    pub(crate) answers: Option<Vec<Answer>>,
    pub(crate) snapshot: Option<Snapshot>,
    pub(crate) account: Option<String>,
    pub(crate) principal: Option<String>,
    #[serde(default)]
    pub(crate) caller: Vec<Key>,
}

impl Answer {
    /// An error without a `failed` state means that the request itself failed.
    pub(crate) fn unless_refused(mut self) -> Result<Self, Error> {
        let is_refusal = !matches!(self.state, Some(State::Failed));
        self.error.take_if(|_| is_refusal).map_or(Ok(self), Err)
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum State {
    Gone,
    Deleting,
    Progress,
    Present,
    Failed,
    Done,
}

#[derive(Deserialize)]
pub(crate) struct DescribedGap {
    #[serde(default)]
    kind: String,
    error: Error,
    holding_only: Option<Vec<String>>,
    within: Option<String>,
    #[serde(default)]
    even_if_skipped: bool,
}

impl From<DescribedGap> for Gap {
    fn from(it: DescribedGap) -> Self {
        let mut gap = Self::new(it.kind, it.error);
        if let Some(kinds) = it.holding_only {
            gap = gap.holding_only(kinds);
        }
        if let Some(scope) = it.within {
            gap = gap.within(scope);
        }
        if it.even_if_skipped {
            gap = gap.even_if_skipped();
        }
        gap
    }
}
