//! Describes a run, and checks that description before any call is made.

use std::{collections::HashSet, fmt, sync::Arc};

use tokio::time::Instant;

use super::{Plan, ProviderRun, RunControl, Stage, saved_plan::SavedPlanLimit};
use crate::{
    model::{DataPolicy, Keep, Limits, Options, Remedy, Selector, StartError},
    provider::{Plugin, Provider},
    report::{Listener, Preview},
    store::{Journal, StateDir},
};

/// Where a run begins.
#[derive(Debug)]
#[non_exhaustive]
pub struct Teardown;

impl Teardown {
    /// Starts describing a run. Add at least one [provider](Builder::provider), then [plan](Builder::plan).
    pub fn builder() -> Builder {
        Builder {
            options: Options::default(),
            providers: Vec::new(),
            ended_stages: Vec::new(),
            saved_plan: None,
            listener: None,
            journal: None,
            state: None,
            seed: fastrand::u64(..),
        }
    }
}

/// Describes a run.
#[must_use]
pub struct Builder {
    pub(crate) options: Options,
    pub(crate) journal: Option<Journal>,
    providers: Vec<Given>,
    /// For each stage that has been ended, whether it is optional.
    ended_stages: Vec<bool>,
    saved_plan: Option<Preview>,
    listener: Option<Listener>,
    state: Option<StateDir>,
    seed: u64,
}

struct Given {
    stage: usize,
    /// A name to use in place of the provider's own.
    name: Option<String>,
    provider: Arc<dyn Provider>,
    selector: Selector,
}

struct Target {
    stage: usize,
    plugin: Arc<Plugin>,
    selector: Selector,
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}

impl Builder {
    /// Adds a provider to the current stage. The providers of one stage run side by side.
    pub fn provider(self, provider: impl Provider, selector: impl Into<Selector>) -> Self {
        self.add(None, Arc::new(provider), selector.into())
    }

    /// Adds a provider under another name, so that two providers of one type can share a run, as for two accounts.
    ///
    /// Locks, proofs and saved plans refer to the provider by this name, so give the same name in each run.
    pub fn provider_named(
        self,
        name: impl Into<String>,
        provider: impl Provider,
        selector: impl Into<Selector>,
    ) -> Self {
        self.add(Some(name.into()), Arc::new(provider), selector.into())
    }

    fn add(
        mut self,
        name: Option<String>,
        provider: Arc<dyn Provider>,
        selector: Selector,
    ) -> Self {
        let stage = self.ended_stages.len();
        self.providers.push(Given {
            stage,
            name,
            provider,
            selector,
        });
        self
    }

    /// Ends the current stage and begins a new one. The new stage runs only if the current one is verified clean. After
    /// that, the current stage is never listed again.
    pub fn then(mut self) -> Self {
        self.ended_stages.push(false);
        self
    }

    /// Like [`then`](Self::then), but makes the current stage optional: the next stage runs whatever the outcome.
    pub fn then_regardless(mut self) -> Self {
        self.ended_stages.push(true);
        self
    }

    /// Replaces the default deadlines and limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.options.limits = limits;
        self
    }

    /// Keeps the resources that match `rule`, and everything that they need in order to work.
    pub fn keep(mut self, rule: Keep) -> Self {
        self.options.keeps.push(rule);
        self
    }

    /// Keeps every resource of the kinds that match `glob`. The run then needs no permission to list those kinds,
    /// unless their provider requires the listing.
    ///
    /// A glob that looks like a typo is [refused](StartError::UnknownKind).
    pub fn skip_kind(mut self, glob: impl Into<String>) -> Self {
        self.options.skipped_kinds.push(glob.into().trim().into());
        self
    }

    /// [Skips](Self::skip_kind) every kind that matches none of the globs given here.
    pub fn only_kind(mut self, glob: impl Into<String>) -> Self {
        self.options.only_kinds.push(glob.into().trim().into());
        self
    }

    /// [Asks](Provider::preflight) about every planned delete while planning. If any is refused, nothing is changed.
    pub fn preflight(mut self, preflight: bool) -> Self {
        self.options.preflight = preflight;
        self
    }

    /// Adds an [`Audit`](crate::Audit) to the report, with this command line. Remove any secrets from the command line
    /// first.
    pub fn audit(mut self, command: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.options.audit = Some(command.into_iter().map(Into::into).collect());
        self
    }

    /// Allows a [`Remedy`](crate::Remedy), given as `NAME` or `NAME=ARGUMENT`.
    pub fn allow(mut self, remedy: impl Into<String>) -> Self {
        self.options.allowed.push(remedy.into());
        self
    }

    /// Chooses what to do with resources that hold data. By default, [managed stores](crate::Data::Store) are held,
    /// along with what they need.
    pub fn data(mut self, policy: DataPolicy) -> Self {
        self.options.data = Some(policy);
        self
    }

    /// Deletes strays that block us, if they are [plumbing](crate::Kind::plumbing) and nothing foreign needs them.
    pub fn remove_blockers(mut self, remove: bool) -> Self {
        self.options.remove_blockers = remove;
        self
    }

    /// Keeps listing until someone clears the blockers. Only the run's deadline then limits the wait.
    pub fn wait_for_blockers(mut self, wait: bool) -> Self {
        self.options.wait_for_blockers = wait;
        self
    }

    /// Sends the run's [events](crate::events) to `listener`. They also go to `tracing`, with target `teardown`.
    pub fn listener(mut self, listener: Listener) -> Self {
        self.listener = Some(listener);
        self
    }

    /// Locks each owner at each provider before listing, journals the run, and [recalls](Self::recall) earlier ones.
    pub fn journal(mut self, journal: Journal) -> Self {
        self.state = Some(journal.dir().clone());
        self.journal = Some(journal);
        self
    }

    /// Loads the proofs that earlier runs stored. A resource that was proven to be derived still counts as derived
    /// after its evidence has been deleted. This writes nothing to `state`.
    pub fn recall(mut self, state: StateDir) -> Self {
        self.state = Some(state);
        self
    }

    /// Limits the run to the deletes in `plan`, and to the accounts in which `plan` was made.
    ///
    /// Ownership and keep rules are still checked again. A resource of ours that is not in the plan is reported as
    /// blocked, and so is a namesake of a planned resource. Any delete that would take such a resource along is held.
    pub fn within(mut self, plan: Preview) -> Self {
        self.saved_plan = Some(plan);
        self
    }

    /// The name of each provider so far, with the id of each of its owners.
    pub fn owners(&self) -> impl Iterator<Item = (&str, &str)> {
        self.providers.iter().flat_map(|given| {
            let name = given
                .name
                .as_deref()
                .unwrap_or_else(|| given.provider.name());
            given.selector.owners().map(move |owner| (name, owner.id()))
        })
    }

    /// Seeds the jitter, so that a run on a paused clock can be replayed.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Lists the resources, decides their verdicts and orders the deletes. This changes nothing. A listing that fails
    /// is a [`Gap`](crate::Gap) in the plan.
    pub async fn plan(mut self) -> Result<Plan, StartError> {
        let mut targets = self.take_targets()?;
        let saved_plan = self.saved_plan.take();
        if let Some(plan) = &saved_plan {
            insist_on_planned_accounts(plan, &mut targets)?;
        }
        let mut are_optional = std::mem::take(&mut self.ended_stages);
        are_optional.push(false);
        let remedies: Vec<Remedy> = targets
            .iter()
            .flat_map(|it| it.plugin.remedies.clone())
            .collect();
        let control = self.into_control(&remedies)?;

        let mut runs_by_stage: Vec<Vec<ProviderRun>> =
            are_optional.iter().map(|_| Vec::new()).collect();
        for Target {
            stage,
            plugin,
            selector,
        } in targets
        {
            let rules = plugin.rules(selector, control.options.clone());
            let mut run = ProviderRun::new(plugin, rules, control.clone());
            if let Some(plan) = &saved_plan {
                run.restriction = Some(Box::new(SavedPlanLimit::new(
                    &plan.resources,
                    &run.plugin.name,
                    &control.options,
                )));
            }
            runs_by_stage[stage].push(run);
        }
        drop(saved_plan);
        let stages = runs_by_stage
            .into_iter()
            .zip(are_optional)
            .filter(|(runs, _)| !runs.is_empty());
        let stages = stages
            .map(|(runs, is_optional)| Stage::new(runs, is_optional))
            .collect();
        let plan = Plan::new(stages, control, Instant::now()).await?;
        plan.check_spelling()?;
        Ok(plan)
    }

    /// Whether a provider or a saved plan has been given.
    pub(crate) fn has_targets(&self) -> bool {
        !self.providers.is_empty() || self.saved_plan.is_some()
    }

    fn take_targets(&mut self) -> Result<Vec<Target>, StartError> {
        if self.providers.is_empty() {
            return Err(StartError::Input("no provider was given".into()));
        }
        let mut names = HashSet::new();
        let mut targets = Vec::new();
        for Given {
            stage,
            name,
            provider,
            selector,
        } in std::mem::take(&mut self.providers)
        {
            if name.as_ref().is_some_and(|name| name.trim().is_empty()) {
                return Err(StartError::Input("a provider's name is empty".into()));
            }
            let plugin = Plugin::new(provider, name.as_deref())?;
            selector.validate(&plugin.marks)?;
            if !names.insert(plugin.name.clone()) {
                return Err(StartError::Input(format!(
                    "two providers are called {:?}",
                    plugin.name
                )));
            }
            targets.push(Target {
                stage,
                plugin,
                selector,
            });
        }
        Ok(targets)
    }

    /// Checks the options against the providers' `remedies`.
    pub(crate) fn into_control(self, remedies: &[Remedy]) -> Result<Arc<RunControl>, StartError> {
        self.options.limits.validate()?;
        if self
            .options
            .skipped_kinds
            .iter()
            .any(|glob| glob.trim().is_empty())
        {
            return Err(StartError::Input("a kind to skip is empty".into()));
        }
        if self.options.only_kinds.iter().any(String::is_empty) {
            return Err(StartError::Input("an entry of only-kinds is empty".into()));
        }
        let is_unknown = |allowed: &&String| !remedies.iter().any(|remedy| remedy.covers(allowed));
        if let Some(unknown) = self.options.allowed.iter().find(is_unknown) {
            let cause = format!(
                "{unknown:?} is not a remedy for this target, which has: {}",
                spellings(remedies)
            );
            return Err(StartError::Input(cause));
        }
        Ok(RunControl::new(
            self.options,
            self.journal,
            self.state,
            self.listener,
            self.seed,
        ))
    }
}

fn spellings(remedies: &[Remedy]) -> String {
    if remedies.is_empty() {
        return "none".into();
    }
    let spell = |remedy: &Remedy| match &remedy.argument {
        Some(argument) => format!("{}={argument}", remedy.name),
        None => remedy.name.clone(),
    };
    remedies.iter().map(spell).collect::<Vec<_>>().join(", ")
}

fn insist_on_planned_accounts(plan: &Preview, targets: &mut [Target]) -> Result<(), StartError> {
    let refuse = |cause: String| Err(StartError::Input(format!("the saved plan {cause}")));
    if plan.version != Preview::new(Vec::new()).version {
        return refuse(format!("has the unknown version {}", plan.version));
    }
    for Target {
        plugin, selector, ..
    } in targets
    {
        let Some(searched) = plan.searched.iter().find(|it| it.provider == *plugin.name) else {
            return refuse(format!("says nothing of the provider {}", plugin.name));
        };
        let Some(planned) = &searched.identity.account else {
            continue;
        };
        let wanted = selector.account.get_or_insert_with(|| planned.clone());
        if wanted != planned {
            return refuse(format!("was made in {planned}, not in {wanted}"));
        }
    }
    Ok(())
}
