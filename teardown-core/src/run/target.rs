//! One provider and selector, from its first listing to its verified end.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use tokio::time::sleep;

use super::{
    ledger::{Ledger, Pass},
    outcome,
    seat::Seat,
    survey::Survey,
};
use crate::{
    Error, ErrorKind, EventKind, Fate, Gap, Level, Outcome, Searched,
    calls::{Door, backoff},
    scheduler::{Scheduler, drive},
};

pub(super) struct Target {
    pub(super) door: Arc<Door>,
    pub(super) seat: Seat,
    /// The latest survey, until it is run or recorded.
    pub(super) survey: Option<Survey>,
    pub(super) ledger: Ledger,
    pub(super) gaps: Vec<Gap>,
    pub(super) notes: Vec<String>,
    /// Whether the ledger rests on a listing that nothing has been deleted since.
    pub(super) verified: bool,
    /// The owners for which the last listing found something to do.
    busy: HashSet<u32>,
}

impl Target {
    pub(super) fn new(door: Arc<Door>) -> Self {
        let (seat, ledger, gaps, notes, busy) = Default::default();
        Self {
            door,
            seat,
            survey: None,
            ledger,
            gaps,
            notes,
            verified: false,
            busy,
        }
    }

    /// Replaces the survey with a new one, unless the run is stopped first.
    pub(super) async fn look(&mut self) {
        if !self.seat.excused
            && let Some(mut survey) =
                Survey::take(&self.door, &mut self.seat, &mut self.ledger).await
        {
            self.gaps.clone_from(&survey.gaps);
            self.notes = std::mem::take(&mut survey.notes);
            self.busy = survey
                .work()
                .filter_map(|item| item.standing.owner)
                .collect();
            self.survey = Some(survey);
        }
    }

    /// Deletes and lists again, until a listing leaves nothing to do or the run is stopped.
    pub(super) async fn destroy(&mut self) {
        let door = self.door.clone();
        let (settings, stop) = (&door.settings, &door.settings.stop);
        let mut pauses = backoff(
            Duration::from_secs(1),
            Duration::from_secs(8),
            settings.next_seed(),
        );
        let (mut passes, mut passes_allowed, mut spent) =
            (0, settings.limits.passes, HashMap::new());
        while !stop.is_cancelled()
            && let Some(mut survey) = self.survey.take()
        {
            survey.warn_of_blockers(&door);
            self.verified = !survey.graph.has_work() || passes == passes_allowed;
            if self.verified {
                self.ledger.record(
                    &door,
                    survey,
                    Pass::NotRun(Fate::Blocked, Some(keeps_coming(passes))),
                );
                if !settings.wait_for_blockers || self.outcome().is_clean() {
                    return;
                }
                passes_allowed = passes + settings.limits.passes;
                stop.run_until_cancelled(sleep(pauses.next().unwrap_or_default()))
                    .await;
            } else {
                passes += 1;
                stop.run_until_cancelled(survey.journal_proofs(&door)).await;
                let (resources, repeats) = (
                    survey.work().count(),
                    survey
                        .work()
                        .all(|it| self.ledger.has_done(&it.resource.key)),
                );
                door.events
                    .emit(Level::Info, None, || EventKind::PassStarted {
                        pass: passes,
                        resources,
                    });
                // Only a plan reads these, and they are large.
                (survey.decision.links, survey.decision.citations) = Default::default();
                let mut scheduler = Scheduler::new(
                    &door,
                    &mut survey.decision,
                    &mut survey.graph,
                    survey.listed,
                    &spent,
                );
                drive(&mut scheduler, &door).await;
                let mut results = scheduler.into_results();
                spent.extend(results.spent.drain());
                self.ledger.record(&door, survey, Pass::Ran(results));
                // A service that lags needs time, and the passes are few.
                if repeats {
                    stop.run_until_cancelled(sleep(pauses.next().unwrap_or_default()))
                        .await;
                }
            }
            if !stop.is_cancelled() {
                self.look().await;
            }
        }
    }

    /// Once all is verified gone, no later run needs this one's proofs.
    pub(super) fn retire_proofs(&self) {
        if let Some(recorder) = self.door.events.recorder()
            && self.outcome().is_clean()
            && self.ledger.recalled.is_settled()
        {
            recorder.forget_all();
        }
    }

    /// Records a survey that will not be run.
    pub(super) fn abandon(&mut self, fate: Fate, cause: Option<Error>) {
        if let Some(survey) = self.survey.take() {
            self.ledger
                .record(&self.door, survey, Pass::NotRun(fate, cause));
        }
    }

    /// The outcome by what is known; never clean without a verifying listing.
    pub(super) fn outcome(&self) -> Outcome {
        let by_resource = outcome::of_each(self.ledger.entries()).map(|(_, outcome)| outcome);
        let unseen = !self.gaps.is_empty() || self.door.refused_credentials().is_some();
        let by_view = [
            unseen.then_some(Outcome::Incomplete),
            (!self.verified).then_some(Outcome::TimedOut),
        ];
        by_resource
            .chain(by_view.into_iter().flatten())
            .max()
            .unwrap_or(Outcome::NothingFound)
    }

    pub(super) fn unverified_owners(&self) -> impl Iterator<Item = Arc<str>> {
        let busy = self.busy.iter().filter(|_| !self.verified);
        busy.filter_map(|&owner| Some(self.door.rules.owner(Some(owner))?.shared_id()))
    }

    /// The gaps of the last listing, and a refusal of the credentials since.
    pub(super) fn all_gaps(&self) -> impl Iterator<Item = Gap> {
        let refused = self.door.refused_credentials().map(|error| self.gap(error));
        self.gaps.iter().cloned().chain(refused)
    }

    pub(super) fn gap(&self, error: Error) -> Gap {
        let mut gap = Gap::new("", error);
        gap.provider = self.door.events.provider.to_string();
        gap
    }

    pub(super) fn searched(&self, stage: u32) -> Searched {
        let (provider, identity) = (
            self.door.events.provider.to_string(),
            self.seat.identity.clone().unwrap_or_default(),
        );
        Searched {
            provider,
            stage,
            identity,
            calls: self.door.counts(),
        }
    }
}

fn keeps_coming(passes: u32) -> Error {
    Error::new(
        ErrorKind::Stuck,
        format!("still being recreated after {passes} passes"),
    )
    .with_hint("Stop whatever creates it, then run again.")
}
