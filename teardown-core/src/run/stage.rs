//! Providers that run side by side.

use futures::future::join_all;

use super::ProviderRun;
use crate::{
    model::{Error, ErrorKind},
    report::Outcome,
};

pub(crate) struct Stage {
    pub(super) runs: Vec<ProviderRun>,
    is_optional: bool,
}

impl Stage {
    pub(crate) fn new(mut runs: Vec<ProviderRun>, is_optional: bool) -> Self {
        for run in &mut runs {
            run.is_optional = is_optional;
        }
        Self { runs, is_optional }
    }

    /// Deletes until every provider has been listed after the last change at any of them.
    ///
    /// A delete at one provider may leave something at another, such as a database's final snapshot.
    pub(super) async fn destroy(&mut self, has_fresh_listings: bool) {
        join_all(
            self.runs
                .iter_mut()
                .map(|run| run.destroy(has_fresh_listings)),
        )
        .await;
        while self.runs.iter().any(ProviderRun::needs_another_listing) {
            let outdated = self
                .runs
                .iter_mut()
                .filter(|run| run.needs_another_listing());
            join_all(outdated.map(|run| run.destroy(false))).await;
        }
        for run in &mut self.runs {
            run.end_stage();
        }
    }

    pub(super) fn outcome(&self) -> Outcome {
        self.runs
            .iter()
            .map(ProviderRun::outcome)
            .max()
            .unwrap_or(Outcome::Clean)
    }

    /// Why the later stages must not run, if this one ends with `outcome`.
    pub(super) fn holds_the_rest(&self, outcome: Outcome) -> Option<Error> {
        if self.is_optional || outcome.is_clean() {
            return None;
        }
        let names: Vec<&str> = self.runs.iter().map(|run| &*run.plugin.name).collect();
        let cause = format!(
            "held, because the earlier stage ({}) is not clean",
            names.join(", ")
        );
        Some(Error::new(ErrorKind::InUse, cause))
    }
}
