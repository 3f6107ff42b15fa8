//! A whole run as plain data. Flags and config files both become one, and a saved plan stores it.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use teardown_core::{Builder, Owner, Selector, Teardown};
use teardown_exec::{Command, Plugin, Runner, Steps, Task};

use crate::{
    choices::{Choices, LimitArgs, Time},
    descriptors::Demand,
    failure::Failure,
    targets::{Platforms, TargetFlags},
};

/// The default stage for steps. In this stage, the provider of the steps is called just `steps`.
pub(crate) const STEPS: &str = "steps";

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Recipe {
    /// The owner of the steps and of the plugins' resources.
    pub(crate) name: String,
    /// Where commands run.
    pub(crate) dir: PathBuf,
    pub(crate) stages: Vec<Stage>,
    pub(crate) limits: LimitArgs,
    pub(crate) choices: Choices,
    /// It is not saved, since a plan may be carried out elsewhere.
    #[serde(skip)]
    pub(crate) log_file: Option<PathBuf>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Stage {
    pub(crate) name: String,
    pub(crate) optional: bool,
    pub(crate) targets: Vec<TargetFlags>,
    pub(crate) steps: Vec<StepSpec>,
    pub(crate) plugins: Vec<PluginSpec>,
}

/// A plain command. A test exits 0 for yes and 1 for no.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a [[step]] table")]
#[schemars(rename = "Step")]
pub(crate) struct StepSpec {
    /// Letters, digits, `-`, `_` and `.`.
    pub(crate) name: String,
    /// The program and its arguments. It must be safe to repeat.
    run: Argv,
    /// The steps that must be done or skipped first.
    #[serde(default)]
    pub(crate) after: Vec<String>,
    /// A test of whether the step applies.
    applies: Option<Argv>,
    /// A test of whether its work is done.
    done: Option<Argv>,
    /// How long the step may run before its process group gets SIGTERM. Default: `limits.resource-deadline`.
    timeout: Option<Time>,
    /// The time between SIGTERM and SIGKILL. Default: 5s.
    grace: Option<Time>,
    /// Default: `steps`.
    pub(crate) stage: Option<String>,
}

/// A program that lists, deletes and observes resources.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a [[plugin]] table")]
#[schemars(rename = "Plugin")]
pub(crate) struct PluginSpec {
    /// Letters, digits, `-`, `_` and `.`.
    pub(crate) name: String,
    /// The program and its arguments.
    run: Argv,
    /// What owned resources have; all must match.
    pub(crate) tags: BTreeMap<String, String>,
    /// Whether the plugin answers `describe`, and so may have marks, remedies and further operations.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    describe: bool,
    /// Nothing is changed unless its `identify` gives this account.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) account: Option<String>,
    /// The program that makes resources for `teardown conformance`.
    #[serde(default, skip_serializing)]
    bed: Option<Argv>,
    /// The time limit for one request. Default: `limits.call-timeout`.
    timeout: Option<Time>,
    /// The time between SIGTERM and SIGKILL. Default: 5s.
    grace: Option<Time>,
    /// Default: `cloud`.
    pub(crate) stage: Option<String>,
}

/// A program and its arguments, which no shell reads.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
struct Argv(#[serde(deserialize_with = "words")] Vec<String>);

fn words<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let expected = r#"expected the program and each argument as strings in an array, such as ["./drain", "--all"]"#;
    Vec::deserialize(from).map_err(|_| serde::de::Error::custom(expected))
}

impl Recipe {
    pub(crate) fn for_target(target: TargetFlags) -> Self {
        let stages = vec![Stage {
            targets: vec![target],
            ..Stage::default()
        }];
        Self {
            name: String::new(),
            dir: ".".into(),
            stages,
            limits: LimitArgs::default(),
            choices: Choices::default(),
            log_file: None,
        }
    }

    /// Makes no remote call, and runs no command but a plugin's `describe`. The steps' locks go under `state`.
    pub(crate) async fn builder(
        &self,
        platforms: &Platforms,
        runner: &Runner,
        state: Option<&Path>,
    ) -> Result<Builder, Failure> {
        let demand = Demand {
            clouds: self.stages.iter().map(|it| it.targets.len()).sum(),
            commands: self.plugins().count()
                + self.stages.iter().filter(|it| !it.steps.is_empty()).count(),
            locks: 0,
        };
        let mut builder = self
            .choices
            .apply(Teardown::builder().limits(demand.fit(self.limits.limits())))?;
        for stage in &self.stages {
            let mut later = Vec::new();
            for target in &stage.targets {
                let target = target.open(platforms).await?;
                builder = builder.provider(target.provider, target.selector);
                later.extend(target.later);
            }
            for spec in &stage.plugins {
                let plugin = self.plugin(spec, runner).await?;
                let selector = Selector::from(Owner::new(&self.name).tags(spec.tags.clone()));
                builder = builder.provider(
                    plugin,
                    spec.account.iter().fold(selector, Selector::in_account),
                );
            }
            if !stage.steps.is_empty() {
                let tasks = stage.steps.iter().map(|step| self.task(step)).collect();
                let name = if stage.name == STEPS {
                    STEPS.into()
                } else {
                    format!("{} {STEPS}", stage.name)
                };
                let steps = Steps::new(&self.name, tasks, runner.clone())?.named(name);
                let steps = state
                    .into_iter()
                    .fold(steps, |steps, dir| steps.locks_in(dir.join("steps")));
                let owner = steps.owner();
                builder = builder.provider(steps, owner);
            }
            for (provider, selector) in later {
                if stage.optional {
                    return Err(Failure::usage(format!(
                        "the stage {:?} cannot be optional, since {} may begin only once it is clean",
                        stage.name,
                        provider.name()
                    )));
                }
                builder = builder.then().provider(provider, selector);
            }
            builder = if stage.optional {
                builder.then_regardless()
            } else {
                builder.then()
            };
        }
        Ok(builder)
    }

    pub(crate) fn plugins(&self) -> impl Iterator<Item = &PluginSpec> {
        self.stages.iter().flat_map(|stage| &stage.plugins)
    }

    pub(crate) async fn plugin(
        &self,
        spec: &PluginSpec,
        runner: &Runner,
    ) -> Result<Plugin, Failure> {
        let command = self.command(&spec.run, spec.timeout, spec.grace);
        let plugin = Plugin::new(&spec.name, command, runner.clone())?;
        Ok(if spec.describe {
            plugin.described().await?
        } else {
            plugin
        })
    }

    pub(crate) fn bed(&self, spec: &PluginSpec) -> Option<Command> {
        Some(self.command(spec.bed.as_ref()?, None, spec.grace))
    }

    fn task(&self, step: &StepSpec) -> Task {
        let test = |argv| self.command(argv, None, step.grace);
        let task = Task::new(
            &step.name,
            self.command(&step.run, step.timeout, step.grace),
        );
        let task = step.applies.iter().map(test).fold(task, Task::applies);
        let task = step.done.iter().map(test).fold(task, Task::done);
        step.after.iter().fold(task, Task::after)
    }

    fn command(&self, argv: &Argv, timeout: Option<Time>, grace: Option<Time>) -> Command {
        let command = Command::new(&argv.0).in_dir(&self.dir);
        let command = timeout
            .iter()
            .fold(command, |command, time| command.timeout(time.0));
        grace
            .iter()
            .fold(command, |command, time| command.grace(time.0))
    }
}
