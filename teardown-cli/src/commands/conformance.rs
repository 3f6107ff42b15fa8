//! `conformance`: the simulator crate's checks, on a command plugin and a command that is its bed.

use std::{
    path::Path,
    sync::{Arc, OnceLock},
    time::Duration,
};

use serde::Deserialize;
use serde_json::{Value, json};
use teardown_core::{Error, Key, Outcome, Owner, Provider, Selector, Tags, async_trait, printable};
use teardown_exec::{Command, Plugin, Runner};
use teardown_sim::conformance::{Bed, check_all};

use super::Setting;
use crate::{config, console, failure::Failure};

const BED_TIMEOUT: Duration = Duration::from_secs(300);
const LAST_REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) async fn run(path: &Path, setting: &Setting<'_>) -> Result<u8, Failure> {
    let recipe = config::read(path, setting.platforms)?;
    let beds: Vec<_> = recipe
        .plugins()
        .filter_map(|spec| Some((spec, recipe.bed(spec)?)))
        .collect();
    if beds.is_empty() {
        return Err(Failure::usage(format!(
            "{}: no [[plugin]] has a `bed`",
            path.display()
        )));
    }
    let mut exit_code = 0;
    for (spec, command) in beds {
        let mut bed = CommandBed {
            plugin: recipe.plugin(spec, &setting.runner).await?,
            tag_keys: spec.tags.keys().cloned().collect(),
            account: spec.account.clone(),
            command: command.clone(),
            runner: setting.runner.clone(),
            page_size: 1,
            failure: Arc::default(),
        };
        let failure = bed.failure.clone();
        let checks = async {
            bed.page_size = bed
                .ask("page_size", json!({}))
                .await
                .page_size
                .map_or(1, usize::from);
            check_all(bed).await
        };
        let Some(result) = setting.signals.cancel.run_until_cancelled(checks).await else {
            // The checks may have been cancelled while the bed was denying reads, so allow reads again.
            let allow = json!({"protocol": 1, "operation": "deny_reads", "deny": false});
            let _: Result<Answer, Error> = setting
                .runner
                .ask(&command, LAST_REQUEST_TIMEOUT, &allow)
                .await;
            return Ok(setting.signals.exit_code(Outcome::Interrupted));
        };
        if let Some(error) = failure.get() {
            return Err(Failure::other(format!(
                "the bed of {} failed: {error}",
                spec.name
            )));
        }
        let text = match result {
            Ok(skipped) => format!("{}: it conforms, and {skipped}", spec.name),
            Err(failures) => {
                exit_code = Outcome::Blocked.exit_code();
                format!("{}: {failures}", spec.name)
            }
        };
        text.lines()
            .for_each(|line| console::print(format_args!("{}\n", printable(line))));
    }
    Ok(exit_code)
}

struct CommandBed {
    plugin: Plugin,
    /// The keys of the config's `tags`. Their values are never used, so that no real owner is selected.
    tag_keys: Vec<String>,
    account: Option<String>,
    command: Command,
    runner: Runner,
    page_size: usize,
    /// The bed's first failure, after which it is asked nothing more.
    failure: Arc<OnceLock<Error>>,
}

/// An answer without the expected field says that the bed cannot do what was asked.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Answer {
    #[serde(rename = "protocol")]
    _protocol: u32,
    keys: Option<Vec<Key>>,
    tags: Option<Tags>,
    page_size: Option<u16>,
    requests: Option<u64>,
    done: bool,
}

impl CommandBed {
    async fn ask(&self, operation: &'static str, mut request: Value) -> Answer {
        if self.failure.get().is_some() {
            return Answer::default();
        }
        request["protocol"] = 1.into();
        request["operation"] = operation.into();
        let answer = self.runner.ask(&self.command, BED_TIMEOUT, &request).await;
        answer.unwrap_or_else(|error| {
            self.failure.get_or_init(|| error.with_operation(operation));
            Answer::default()
        })
    }

    /// An owner that is selected by the plugin's first mark. If there is no mark, each of the config's tag keys gets
    /// `id` as its value.
    fn owner(&self, id: &str) -> Owner {
        match self.plugin.marks().get(..1) {
            Some(mark) => Owner::marked(id, mark),
            None => Owner::new(id).tags(Tags::from_iter(self.tag_keys.iter().map(|key| (key, id)))),
        }
    }

    fn tags_of(&self, owner: &str) -> Option<Tags> {
        self.owner(owner).terms().first().cloned()
    }

    /// `None` unless the plugin has a mark that can say `shared`.
    fn shared_mark(&self, owner: &str) -> Option<(String, &str)> {
        let marked = Owner::marked(owner, &self.plugin.marks());
        let mut marks = marked.terms().iter().flat_map(Tags::iter);
        marks
            .find(|&(_, value)| value == "owned")
            .map(|(key, _)| (key.into(), "shared"))
    }
}

#[async_trait]
impl Bed for CommandBed {
    type Provider = Plugin;

    async fn target(&self, owner: &str) -> (Plugin, Selector) {
        let selector = self
            .account
            .iter()
            .fold(self.owner(owner).into(), Selector::in_account);
        (self.plugin.clone(), selector)
    }

    async fn create(&self, owner: &str, count: usize) -> Vec<Key> {
        let request = json!({"owner": owner, "tags": self.tags_of(owner), "count": count});
        self.ask("create", request).await.keys.unwrap_or_default()
    }

    async fn inventory(&self) -> Vec<Key> {
        self.ask("inventory", json!({}))
            .await
            .keys
            .unwrap_or_default()
    }

    fn page_size(&self) -> usize {
        self.page_size
    }

    async fn hold(&self, key: &Key) -> bool {
        self.ask("hold", json!({"key": key})).await.done
    }

    async fn deny_reads(&self, deny: bool) -> bool {
        self.ask("deny_reads", json!({"deny": deny})).await.done
    }

    async fn retag(&self, key: &Key, name: &str, value: &str) -> bool {
        self.ask("retag", json!({"key": key, "tags": {name: value}}))
            .await
            .done
    }

    async fn recreate(&self, key: &Key) -> bool {
        self.ask("recreate", json!({"key": key})).await.done
    }

    async fn create_chain(&self, owner: &str) -> Option<Vec<Key>> {
        self.ask(
            "create_chain",
            json!({"owner": owner, "tags": self.tags_of(owner)}),
        )
        .await
        .keys
    }

    async fn share(&self, owner: &str, neighbour: &str) -> Option<Key> {
        let tags = Tags::from([self.shared_mark(owner)?, self.shared_mark(neighbour)?]);
        self.ask("create", json!({"owner": owner, "tags": tags, "count": 1}))
            .await
            .keys?
            .pop()
    }

    async fn tags(&self, key: &Key) -> Option<Tags> {
        self.ask("tags", json!({"key": key})).await.tags
    }

    async fn requests(&self) -> Option<u64> {
        self.ask("requests", json!({})).await.requests
    }
}
