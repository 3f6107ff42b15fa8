use std::{collections::HashSet, fmt, sync::Arc};

use super::{Settings, approved::Approved, stage::Stage, target::Target};
use crate::{
    CancellationToken, Journal, Keep, Limits, Listener, Plan, Preview, Provider, Selector,
    StartError, StateDir, Sweep, SweepReport, calls::Door,
};

/// Where a run begins.
#[derive(Debug)]
#[non_exhaustive]
pub struct Teardown;

impl Teardown {
    /// Starts describing a run. Add at least one [provider](Builder::provider), then [plan](Builder::plan).
    pub fn builder() -> Builder {
        let settings = Settings {
            seed: fastrand::u64(..).into(),
            ..Settings::default()
        };
        Builder {
            settings,
            providers: Vec::new(),
            ended_stages: Vec::new(),
            approved: None,
        }
    }
}

/// Describes a run.
#[must_use]
pub struct Builder {
    settings: Settings,
    /// Each with the number of its stage.
    providers: Vec<(usize, Arc<dyn Provider>, Selector)>,
    /// Whether each is optional.
    ended_stages: Vec<bool>,
    approved: Option<Preview>,
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}

impl Builder {
    /// Adds a provider to the current stage. The providers of one stage run side by side.
    pub fn provider(mut self, provider: impl Provider, selector: impl Into<Selector>) -> Self {
        self.providers
            .push((self.ended_stages.len(), Arc::new(provider), selector.into()));
        self
    }

    /// Begins a new stage, which runs only if this one is verified clean. This one is never listed again.
    pub fn then(mut self) -> Self {
        self.ended_stages.push(false);
        self
    }

    /// Like [`then`](Self::then), but this stage is optional: the next runs however it ends.
    pub fn then_regardless(mut self) -> Self {
        self.ended_stages.push(true);
        self
    }

    /// Replaces the default deadlines and limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.settings.limits = limits;
        self
    }

    /// Leaves what matches `rule`, and all that it needs in order to work.
    pub fn keep(mut self, rule: Keep) -> Self {
        self.settings.keeps.push(rule);
        self
    }

    /// Keeps every resource of the kinds that match `glob`, which then need no permission to be listed unless their provider says so.
    ///
    /// A glob that looks like a typo is [refused](StartError::UnknownKind).
    pub fn skip_kind(mut self, glob: impl Into<String>) -> Self {
        self.settings.skipped_kinds.push(glob.into());
        self
    }

    /// Allows a [`Remedy`](crate::Remedy), given as `NAME` or `NAME=ARGUMENT`.
    pub fn allow(mut self, remedy: impl Into<String>) -> Self {
        self.settings.allowed.push(remedy.into());
        self
    }

    /// Deletes strays that block us, if they are [plumbing](crate::Kind::plumbing) and nothing foreign needs them.
    pub fn remove_blockers(mut self, remove: bool) -> Self {
        self.settings.remove_blockers = remove;
        self
    }

    /// Keeps looking until someone clears the blockers. Only the run's deadline then applies.
    pub fn wait_for_blockers(mut self, wait: bool) -> Self {
        self.settings.wait_for_blockers = wait;
        self
    }

    /// Sends the run's [events](crate::events) to `listener`. They also go to `tracing`, with target `teardown`.
    pub fn listener(mut self, listener: Listener) -> Self {
        self.settings.listener = Some(listener);
        self
    }

    /// Locks each owner at each provider before listing, journals the run, and [recalls](Self::recall) earlier ones.
    pub fn journal(mut self, journal: Journal) -> Self {
        (self.settings.state, self.settings.journal) = (Some(journal.dir().clone()), Some(journal));
        self
    }

    /// Counts as derived what earlier runs proved to be, though its evidence has since gone. This writes nothing.
    pub fn recall(mut self, state: StateDir) -> Self {
        self.settings.state = Some(state);
        self
    }

    /// Deletes nothing beyond what `plan` would, and only in its accounts.
    ///
    /// Ownership and keep rules are still judged afresh. Whatever else is ours, or is a namesake of
    /// something planned, is reported as blocked, and holds all that would take it along.
    pub fn within(mut self, plan: Preview) -> Self {
        self.approved = Some(plan);
        self
    }

    /// The name of each provider so far, with the id of each of its owners.
    pub fn owners(&self) -> impl Iterator<Item = (&str, &str)> {
        self.providers.iter().flat_map(|(_, provider, selector)| {
            selector.owners().map(|it| (provider.name(), it.id()))
        })
    }

    /// Seeds the jitter, so that a run on a paused clock can be replayed.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed.into();
        self
    }

    /// Lists, judges and orders, changing nothing. A listing that fails is a [`Gap`](crate::Gap) in the plan.
    pub async fn plan(mut self) -> Result<Plan, StartError> {
        self.validate()?;
        self.insist_on_planned_accounts()?;
        let settings = Arc::new(self.settings);
        let optional = self.ended_stages.into_iter().chain([false]);
        let mut stages: Vec<_> = optional
            .map(|optional| Stage {
                targets: Vec::new(),
                optional,
            })
            .collect();
        for (stage, provider, selector) in self.providers {
            let mut target = Target::new(Arc::new(Door::new(provider, selector, settings.clone())));
            target.ledger.approved = self
                .approved
                .as_ref()
                .map(|plan| Approved::new(target.door.clone(), plan));
            stages[stage].targets.push(target);
        }
        drop(self.approved);
        stages.retain(|stage| !stage.targets.is_empty());
        let mut plan = Plan::new(stages, settings, tokio::time::Instant::now()).await?;
        plan.warnings = plan.check_for_typos(&HashSet::new())?;
        Ok(plan)
    }

    /// Finds the owners at `provider`, in place of a [selector](Self::provider), and tears down those that are due.
    ///
    /// One listing, one graph and one set of rate limits serve them all. With a
    /// [journal](Self::journal), an owner that another run holds is skipped.
    pub async fn sweep(
        self,
        provider: impl Provider,
        rules: Sweep,
        cancel: CancellationToken,
    ) -> Result<SweepReport, StartError> {
        if !self.providers.is_empty() || self.approved.is_some() || self.settings.wait_for_blockers
        {
            return Err(StartError::Input(
                "a sweep takes no other provider or saved plan, and waits for no blockers".into(),
            ));
        }
        self.validate_settings(&provider.remedies())?;
        super::sweep::run(Arc::new(provider), self.settings, rules, cancel).await
    }

    fn insist_on_planned_accounts(&mut self) -> Result<(), StartError> {
        let Some(plan) = &self.approved else {
            return Ok(());
        };
        let refuse = |cause: String| Err(StartError::Input(format!("the saved plan {cause}")));
        if plan.version != Preview::new(Vec::new()).version {
            return refuse(format!("has the unknown version {}", plan.version));
        }
        for (_, provider, selector) in &mut self.providers {
            let Some(searched) = plan
                .searched
                .iter()
                .find(|searched| searched.provider == provider.name())
            else {
                return refuse(format!("says nothing of the provider {}", provider.name()));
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

    fn validate(&self) -> Result<(), StartError> {
        let refuse = |cause: String| Err(StartError::Input(cause));
        if self.providers.is_empty() {
            return refuse("no provider was given".into());
        }
        let mut names = HashSet::new();
        for (_, provider, selector) in &self.providers {
            selector.validate(&provider.marks())?;
            if !names.insert(provider.name()) {
                return refuse(format!("two providers are called {:?}", provider.name()));
            }
        }
        self.validate_settings(
            &self
                .providers
                .iter()
                .flat_map(|(_, provider, _)| provider.remedies())
                .collect::<Vec<_>>(),
        )
    }

    fn validate_settings(&self, remedies: &[crate::Remedy]) -> Result<(), StartError> {
        let refuse = |cause: String| Err(StartError::Input(cause));
        self.settings.limits.validate()?;
        if self
            .settings
            .skipped_kinds
            .iter()
            .any(|glob| glob.trim().is_empty())
        {
            return refuse("a kind to skip is empty".into());
        }
        let unknown = self
            .settings
            .allowed
            .iter()
            .find(|allowed| !remedies.iter().any(|remedy| remedy.covers(allowed)));
        let Some(unknown) = unknown else {
            return Ok(());
        };
        let known = remedies.iter().map(|remedy| match &remedy.argument {
            Some(argument) => format!("{}={argument}", remedy.name),
            None => remedy.name.clone(),
        });
        let known = if remedies.is_empty() {
            "none".into()
        } else {
            known.collect::<Vec<_>>().join(", ")
        };
        refuse(format!(
            "{unknown:?} is no remedy for this target, which has: {known}"
        ))
    }
}
