//! What a plugin says of itself, in answer to `describe`.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use teardown_core::{Data, Error, ErrorKind, Gap, Key, Kind, LinkKind, Mark, Remedy, Resource};

const PROCESSES_FOR_A_KIND: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Operation {
    Discover,
    Delete,
    Observe,
    Identify,
    DeleteBatch,
    ObserveBatch,
    Holders,
    Release,
    Detach,
    Adopt,
    Annotate,
    Snapshot,
    Preflight,
    ApplyRemedy,
    RefreshCredentials,
}

impl Operation {
    pub(crate) fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().into()
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Description {
    #[serde(rename = "protocol")]
    _protocol: u32,
    error: Option<Error>,
    /// The operations that the plugin supports besides `discover`, `delete` and `observe`.
    pub(crate) operations: Vec<Operation>,
    pub(crate) kinds: BTreeMap<String, DescribedKind>,
    pub(crate) rates: BTreeMap<Operation, Rate>,
    marks: Vec<DescribedMark>,
    remedies: Vec<DescribedRemedy>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct DescribedKind {
    /// In seconds.
    estimate: Option<u32>,
    plumbing: bool,
    foundation: bool,
    container: bool,
    data: Data,
    snapshots: bool,
    pub(crate) auxiliary: bool,
    delete_batch: Option<usize>,
    observe_batch: Option<usize>,
    concurrency: Option<usize>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rate {
    pub(crate) burst: u32,
    pub(crate) per_second: f64,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct MarkFields {
    key_prefix: Option<String>,
    value_of: Option<String>,
    written_by: Option<Writer>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Writer {
    Creator,
    Controller,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "MarkFields")]
struct DescribedMark(Mark);

impl TryFrom<MarkFields> for DescribedMark {
    type Error = &'static str;

    fn try_from(fields: MarkFields) -> Result<Self, Self::Error> {
        let mark = match (fields.key_prefix, fields.value_of) {
            (Some(prefix), None) => Mark::key_prefix(prefix),
            (None, Some(key)) => Mark::value_of(key),
            _ => return Err("a mark needs either `key_prefix` or `value_of`"),
        };
        Ok(Self(match fields.written_by {
            Some(Writer::Creator) => mark.of_creator(),
            Some(Writer::Controller) => mark.of_controller(),
            None => mark,
        }))
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct DescribedRemedy {
    name: String,
    risk: String,
    argument: Option<String>,
}

impl Description {
    pub(crate) fn unless_refused(mut self) -> Result<Self, Error> {
        self.error.take().map_or(Ok(self), Err)
    }

    /// A gap for each kind that the plugin lists or takes along, but does not declare.
    ///
    /// Such a kind may be a store whose name is misspelt. A store protects the resources that it needs, so the gap
    /// holds every delete.
    pub(crate) fn undeclared_among(&self, resources: &[Resource]) -> impl Iterator<Item = Gap> {
        let links = resources.iter().flat_map(Resource::links);
        let taken = links.filter_map(|(link, key)| (link == LinkKind::TakesAlong).then_some(key));
        let keys = resources.iter().map(|it| &it.key).chain(taken);
        let kinds: BTreeSet<&str> = keys.map(Key::kind).collect();
        let is_undeclared = |kind: &&str| !self.kinds.is_empty() && !self.kinds.contains_key(*kind);
        kinds.into_iter().filter(is_undeclared).map(|kind| {
            let error = Error::new(
                ErrorKind::Invalid,
                "the plugin names this kind, but its `kinds` do not declare it",
            );
            Gap::new(kind, error)
        })
    }

    /// An undeclared kind may be a misspelt store, so it is treated as a store.
    pub(crate) fn kind(&self, name: &str) -> Kind {
        let undeclared = DescribedKind {
            data: if self.kinds.is_empty() {
                Data::None
            } else {
                Data::Store
            },
            ..DescribedKind::default()
        };
        self.kinds.get(name).cloned().unwrap_or(undeclared).into()
    }

    pub(crate) fn marks(&self) -> Vec<Mark> {
        self.marks.iter().map(|it| it.0.clone()).collect()
    }

    pub(crate) fn remedies(&self) -> Vec<Remedy> {
        let remedy = |it: &DescribedRemedy| {
            let mut remedy = Remedy::new(&it.name, &it.risk);
            remedy.argument.clone_from(&it.argument);
            remedy
        };
        self.remedies.iter().map(remedy).collect()
    }
}

impl From<DescribedKind> for Kind {
    fn from(it: DescribedKind) -> Self {
        Self::default()
            .with_estimate(Duration::from_secs(it.estimate.unwrap_or(1).into()))
            .with_plumbing(it.plumbing)
            .with_foundation(it.foundation)
            .with_container(it.container)
            .with_data(it.data)
            .with_snapshots(it.snapshots)
            .with_delete_batch(it.delete_batch.unwrap_or(1))
            .with_observe_batch(it.observe_batch.unwrap_or(1))
            .with_concurrency(it.concurrency.unwrap_or(PROCESSES_FOR_A_KIND))
    }
}
