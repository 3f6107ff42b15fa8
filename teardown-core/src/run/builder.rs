use std::{collections::HashSet, fmt, sync::Arc};

use super::{Settings, plan::Stage, target::Target};
use crate::{Keep, Limits, Listener, Plan, Provider, Selector, calls::Door};

/// Why a run did not start. Nothing was changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The input is wrong. No remote call was made.
    #[error("{}", crate::printable(.0))]
    Input(String),
    /// A `KIND/NAME` keep rule matches nothing, which is taken for a typo.
    #[error("the keep rule {0:?} matches nothing; correct or remove it")]
    UnmatchedKeep(String),
}

/// Where a run begins.
#[derive(Debug)]
#[non_exhaustive]
pub struct Teardown;

impl Teardown {
    /// Starts describing a run. Add at least one [provider](Builder::provider), then [plan](Builder::plan).
    pub fn builder() -> Builder {
        let settings = Settings { seed: fastrand::u64(..).into(), ..Settings::default() };
        Builder { settings, providers: Vec::new(), ended_stages: Vec::new() }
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
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").field("settings", &self.settings).finish_non_exhaustive()
    }
}

impl Builder {
    /// Adds a provider to the current stage. The providers of one stage run side by side.
    pub fn provider(mut self, provider: impl Provider, selector: impl Into<Selector>) -> Self {
        self.providers.push((self.ended_stages.len(), Arc::new(provider), selector.into()));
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

    /// Keeps every resource of the kinds that match `glob`, and needs no permission to list them.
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

    /// Seeds the jitter, so that a run on a paused clock can be replayed.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed.into();
        self
    }

    /// Lists, judges and orders, changing nothing. A listing that fails is a [`Gap`](crate::Gap) in the plan.
    pub async fn plan(self) -> Result<Plan, StartError> {
        self.validate()?;
        let settings = Arc::new(self.settings);
        let optional = self.ended_stages.into_iter().chain([false]);
        let mut stages: Vec<_> = optional.map(|optional| Stage { targets: Vec::new(), optional }).collect();
        for (stage, provider, selector) in self.providers {
            stages[stage].targets.push(Target::new(Arc::new(Door::new(provider, selector, settings.clone()))));
        }
        stages.retain(|stage| !stage.targets.is_empty());
        Plan::new(stages, settings).await
    }

    fn validate(&self) -> Result<(), StartError> {
        let refuse = |cause: String| Err(StartError::Input(cause));
        self.settings.limits.validate()?;
        if self.providers.is_empty() {
            return refuse("no provider was given".into());
        }
        let mut names = HashSet::new();
        for (_, provider, selector) in &self.providers {
            selector.validate()?;
            if !names.insert(provider.name()) {
                return refuse(format!("two providers are called {:?}", provider.name()));
            }
        }
        if self.settings.skipped_kinds.iter().any(|glob| glob.trim().is_empty()) {
            return refuse("a kind to skip is empty".into());
        }
        let remedies: Vec<_> = self.providers.iter().flat_map(|(_, provider, _)| provider.remedies()).collect();
        let unknown =
            self.settings.allowed.iter().find(|allowed| !remedies.iter().any(|remedy| remedy.covers(allowed)));
        let Some(unknown) = unknown else { return Ok(()) };
        let known = remedies.iter().map(|remedy| match &remedy.argument {
            Some(argument) => format!("{}={argument}", remedy.name),
            None => remedy.name.clone(),
        });
        let known = if remedies.is_empty() { "none".into() } else { known.collect::<Vec<_>>().join(", ") };
        refuse(format!("{unknown:?} is no remedy for this target, which has: {known}"))
    }
}
