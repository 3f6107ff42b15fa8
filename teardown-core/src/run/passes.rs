//! One provider's loop: delete and list again, until a listing leaves nothing to do.

use std::time::Duration;

use backon::ExponentialBackoff;
use tokio::time::{Instant, sleep};

use super::{ProviderRun, RunControl, history::PassResult, overrides, pass::Pass};
use crate::{
    model::{Error, ErrorKind},
    report::{EventKind, Fate, Level},
    util::{backoff, brief},
};

/// Counts passes, to tell endless recreation and a stall from progress.
#[derive(Debug)]
pub(super) struct Rounds {
    passes: u32,
    /// The number of passes that found new resources after the previous pass had done all that it could.
    rounds: u32,
    rounds_allowed: u32,
    last_was_cut_short: bool,
    stalled_since: Option<Instant>,
    pauses: ExponentialBackoff,
}

impl Rounds {
    pub(super) fn new(control: &RunControl) -> Self {
        Self {
            passes: 0,
            rounds: 0,
            rounds_allowed: control.options.limits.passes,
            last_was_cut_short: false,
            stalled_since: None,
            pauses: backoff(
                Duration::from_secs(1),
                Duration::from_secs(8),
                control.seeds.next(),
            ),
        }
    }
}

impl ProviderRun {
    /// Ends when a listing leaves nothing to do, or the run is stopped.
    pub(super) async fn destroy(&mut self, has_fresh_listing: bool) {
        // Time spent waiting for another provider is no stall.
        self.rounds.stalled_since = None;
        if !has_fresh_listing {
            self.list_again().await;
        }
        while !self.stop.is_cancelled()
            && let Some(pass) = self.pass.take()
        {
            pass.warn_of_blockers(&self.rules, &self.events);
            self.store_proofs().await;
            let is_new_round = self.is_new_round(&pass);
            if let Some(result) = self.reason_not_to_run(&pass, is_new_round) {
                self.history.record(pass, result, &self.rules);
                self.is_verified = true;
                if !self.control.options.wait_for_blockers || self.outcome().is_clean() {
                    return;
                }
                self.wait_for_blockers().await;
            } else if self.control.spelling.lock().allows_changes() {
                self.rounds.rounds += u32::from(is_new_round);
                self.run_pass(pass).await;
            } else {
                self.pass = Some(pass);
                return self.control.stop.cancel();
            }
            self.list_again().await;
        }
    }

    /// A proof must be on disk before its evidence goes.
    pub(super) async fn store_proofs(&mut self) {
        if let Some(recorder) = &self.recorder
            && recorder.store(self.proofs.take_lines())
        {
            self.stop.run_until_cancelled(recorder.flush()).await;
        }
    }

    /// Whether this pass counts as a new round. New resources do not count if the previous pass was cut short.
    /// Recreated ones always count, since they may be why it was cut short.
    fn is_new_round(&self, pass: &Pass) -> bool {
        let mut new = pass
            .work()
            .map(|it| &it.resource)
            .filter(|it| !self.history.is_leftover(it));
        new.any(|it| !self.rounds.last_was_cut_short || self.history.has_done_namesake_of(it))
    }

    fn reason_not_to_run(&self, pass: &Pass, is_new_round: bool) -> Option<PassResult> {
        let options = &self.control.options;
        let stalled_for = self.rounds.stalled_since.map(|since| since.elapsed());
        if !pass.graph.has_work() {
            Some(PassResult::NotRun(Fate::Blocked, None))
        } else if is_new_round && self.rounds.rounds >= self.rounds.rounds_allowed {
            let cause = format!("still being recreated after {} passes", self.rounds.rounds);
            let error = Error::new(ErrorKind::Stuck, cause)
                .with_hint("Stop whatever creates it, then run again.");
            Some(PassResult::NotRun(Fate::Blocked, Some(error)))
        } else if let Some(time) = stalled_for
            .filter(|&it| it > options.limits.resource_deadline && !options.wait_for_blockers)
        {
            let cause = format!(
                "its listings and observations have not agreed for {}",
                brief(time)
            );
            let error = Error::new(ErrorKind::TimedOut, cause).with_hint("Run again later.");
            Some(PassResult::NotRun(Fate::TimedOut, Some(error)))
        } else {
            None
        }
    }

    async fn run_pass(&mut self, pass: Pass) {
        self.control.store_verified_stages();
        self.is_verified = false;
        self.rounds.passes += 1;
        let resources = pass.work().count();
        let is_repeated = pass
            .work()
            .all(|it| self.history.has_done(&it.resource.key));
        if let Some(recorder) = &self.recorder {
            recorder.pass_started(resources);
        }
        self.events.emit(
            Level::Info,
            None,
            EventKind::PassStarted {
                pass: self.rounds.passes,
                resources,
            },
        );

        let mut results = self.execute(&pass).await;
        self.control.end_pass();
        overrides::record(&pass, &mut results, &self.rules, &self.plugin.remedies);
        self.watchlist
            .add_holders(std::mem::take(&mut results.holders));
        for reading in std::mem::take(&mut results.contradictions) {
            self.watchlist.watch(reading);
        }
        let is_stalled_again = !results.has_progressed && self.rounds.stalled_since.is_some();
        self.rounds.last_was_cut_short = results.was_cut_short;
        if results.has_progressed {
            self.rounds.stalled_since = None;
        } else {
            self.rounds.stalled_since.get_or_insert_with(Instant::now);
        }
        self.history
            .record(pass, PassResult::Ran(results), &self.rules);
        // Pause, because a lagging service needs time and only a few rounds are allowed.
        if is_repeated || is_stalled_again {
            self.pause().await;
        }
    }

    async fn wait_for_blockers(&mut self) {
        self.rounds.rounds_allowed = self
            .rounds
            .rounds
            .saturating_add(self.control.options.limits.passes);
        self.pause().await;
    }

    async fn pause(&mut self) {
        let pause = self.rounds.pauses.next().unwrap_or_default();
        self.stop.run_until_cancelled(sleep(pause)).await;
    }
}
