//! Deletes many owners in one run. A first listing, the census, finds the owners. A policy picks those that are due,
//! and one plan covers them all.

mod begun;
mod due;
mod owners;
mod policy;
mod recheck;
mod results;

use std::sync::Arc;

use jiff::Timestamp;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use owners::Candidate;
pub use policy::Sweep;

use crate::{
    model::{Selector, StartError},
    provider::{Plugin, Provider},
    report::{Outcome, Report, SweepReport},
    run::{Builder, ProviderRun, RunControl},
};

struct SweepRun {
    sweep: Sweep,
    control: Arc<RunControl>,
    /// The listing that finds the owners. Each plan takes over its identity, rate limits and counts.
    census: ProviderRun,
    candidates: Vec<Candidate>,
    started: Instant,
    now: Timestamp,
    report: SweepReport,
}

impl Builder {
    /// Finds the owners at `provider`, and tears down those that are due. Use this instead of adding a provider with a
    /// [selector](Self::provider).
    ///
    /// All the owners share one listing, one graph and one set of rate limits. With a [journal](Self::journal), the
    /// sweep skips an owner that another run has locked.
    pub async fn sweep(
        self,
        provider: impl Provider,
        rules: Sweep,
        cancel: CancellationToken,
    ) -> Result<SweepReport, StartError> {
        SweepRun::new(self, Arc::new(provider), rules)?
            .run(cancel)
            .await
    }
}

impl SweepRun {
    fn new(
        mut builder: Builder,
        provider: Arc<dyn Provider>,
        sweep: Sweep,
    ) -> Result<Self, StartError> {
        if builder.has_targets() || builder.options.wait_for_blockers {
            let cause = "a sweep takes no other provider or saved plan, and waits for no blockers";
            return Err(StartError::Input(cause.into()));
        }
        builder.options.owner_deadline = Some(sweep.owner_deadline);
        builder.options.expiry_tags = sweep.expiry_tags().map(String::from).collect();
        builder.journal = builder.journal.filter(|_| sweep.deletes);
        let plugin = Plugin::new(provider, None)?;
        let control = builder.into_control(&plugin.remedies)?;
        sweep.validate()?;
        if sweep
            .saved
            .as_ref()
            .is_some_and(|it| it.searched.provider != *plugin.name)
        {
            return Err(StartError::Input(format!(
                "the saved plan says nothing of the provider {}",
                plugin.name
            )));
        }

        let mut selector = Selector::new([]);
        selector.account.clone_from(&sweep.account);
        let rules = plugin.rules(selector, control.options.clone());
        let rules = rules.looking_for_owners(sweep.search.marks(&plugin.marks));
        let census = ProviderRun::new(plugin, rules, control.clone());
        Ok(Self {
            report: SweepReport::new(!sweep.deletes, census.searched(1)),
            sweep,
            control,
            census,
            candidates: Vec::new(),
            started: Instant::now(),
            now: Timestamp::now(),
        })
    }

    async fn run(mut self, cancel: CancellationToken) -> Result<SweepReport, StartError> {
        let outcome = match cancel.run_until_cancelled(self.prepare()).await {
            Some(Ok(Some(plan))) => return Ok(self.destroy(plan, cancel).await),
            Some(Ok(None)) => Ok(self.report.outcome),
            Some(Err(error)) => Err(error),
            None => Ok(Outcome::Interrupted),
        };
        let mut ended = Report::empty(
            *outcome.as_ref().unwrap_or(&Outcome::Blocked),
            self.started.elapsed(),
        );
        if let Some(journal) = &self.control.journal {
            journal.close(&mut ended).await;
        }
        outcome.map(|_| self.finish(ended))
    }
}
