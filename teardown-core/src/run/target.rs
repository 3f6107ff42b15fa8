//! One provider and selector, from its first listing to its verified end.

use std::{collections::HashSet, sync::Arc, time::Duration};

use tokio::time::sleep;

use super::{
    ledger::{Ledger, Pass},
    survey::Survey,
};
use crate::{
    Blocker, Error, ErrorKind, EventKind, Fate, Gap, Identity, Level, Outcome, Relation, Reported, Searched,
    calls::{Door, backoff},
    scheduler::{Scheduler, drive},
};

pub(super) struct Target {
    pub(super) door: Arc<Door>,
    identity: Option<Identity>,
    /// The latest survey, until it is run or recorded.
    pub(super) survey: Option<Survey>,
    pub(super) ledger: Ledger,
    pub(super) gaps: Vec<Gap>,
    pub(super) notes: Vec<String>,
    /// Whether the ledger rests on a listing that nothing has been deleted since.
    pub(super) verified: bool,
}

impl Target {
    pub(super) fn new(door: Arc<Door>) -> Self {
        let (ledger, gaps, notes) = Default::default();
        Self { door, identity: None, survey: None, ledger, gaps, notes, verified: false }
    }

    /// Replaces the survey with a new one, unless the run is stopped first.
    pub(super) async fn look(&mut self) {
        if let Some(mut survey) = Survey::take(&self.door, &mut self.identity, &mut self.ledger).await {
            self.gaps.clone_from(&survey.gaps);
            self.notes = std::mem::take(&mut survey.notes);
            self.survey = Some(survey);
        }
    }

    /// Deletes and lists again, until a listing leaves nothing to do or the run is stopped.
    pub(super) async fn destroy(&mut self) {
        let door = self.door.clone();
        let (settings, stop) = (&door.settings, &door.settings.stop);
        let mut pauses = backoff(Duration::from_secs(1), Duration::from_secs(8), settings.next_seed());
        let (mut passes, mut passes_allowed) = (0, settings.limits.passes);
        while !stop.is_cancelled()
            && let Some(mut survey) = self.survey.take()
        {
            survey.warn_of_blockers(&door);
            self.verified = !survey.graph.has_work() || passes == passes_allowed;
            if self.verified {
                self.ledger.record(&door, &survey, Pass::NotRun(Fate::Blocked, Some(keeps_coming(passes))));
                drop(survey);
                if !settings.wait_for_blockers || self.outcome().is_clean() {
                    return;
                }
                passes_allowed = passes + settings.limits.passes;
                stop.run_until_cancelled(sleep(pauses.next().unwrap_or_default())).await;
            } else {
                passes += 1;
                let resources = survey.relevant().filter(|&(at, _)| survey.graph.is_reachable(at)).count();
                door.events.emit(Level::Info, None, || EventKind::PassStarted { pass: passes, resources });
                let mut scheduler = Scheduler::new(&door, &mut survey.decision, &mut survey.graph, survey.listed);
                drive(&mut scheduler, &door).await;
                let results = scheduler.into_results();
                self.ledger.record(&door, &survey, Pass::Ran(results));
                drop(survey);
            }
            if !stop.is_cancelled() {
                self.look().await;
            }
        }
    }

    /// Records a survey that will not be run.
    pub(super) fn abandon(&mut self, fate: Fate, cause: Option<Error>) {
        if let Some(survey) = self.survey.take() {
            self.ledger.record(&self.door, &survey, Pass::NotRun(fate, cause));
        }
    }

    /// The outcome by what is known; never clean without a verifying listing.
    pub(super) fn outcome(&self) -> Outcome {
        let kept: HashSet<_> = self.ledger.entries().filter(|it| it.outcome == Fate::Kept).map(|it| &it.key).collect();
        let is_only_waiting = |entry: &Reported| {
            let in_line =
                |blocker: &Blocker| blocker.relation != Relation::WouldTakeAlong && !kept.contains(&blocker.key);
            !entry.blocked_by.is_empty()
                && entry.blocked_by.iter().all(in_line)
                && entry.error.as_ref().is_none_or(|error| error.kind() == ErrorKind::InUse)
        };
        let by_resource = self.ledger.entries().map(|entry| match entry.outcome {
            Fate::Deleted | Fate::Released | Fate::Kept => Outcome::Clean,
            Fate::TimedOut | Fate::Unfinished => Outcome::TimedOut,
            // It is only waiting, so its blockers decide.
            Fate::Blocked if is_only_waiting(entry) => Outcome::TimedOut,
            Fate::Blocked | Fate::Failed | Fate::Lost | Fate::Left => Outcome::Blocked,
        });
        let unseen = !self.gaps.is_empty() || self.door.refused_credentials().is_some();
        let by_view = [unseen.then_some(Outcome::Incomplete), (!self.verified).then_some(Outcome::TimedOut)];
        by_resource.chain(by_view.into_iter().flatten()).max().unwrap_or(Outcome::NothingFound)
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
        let (provider, identity) = (self.door.events.provider.to_string(), self.identity.clone().unwrap_or_default());
        Searched { provider, stage, identity, calls: self.door.counts() }
    }
}

fn keeps_coming(passes: u32) -> Error {
    Error::new(ErrorKind::Stuck, format!("still being recreated after {passes} passes"))
        .with_hint("Stop whatever creates it, then run again.")
}
