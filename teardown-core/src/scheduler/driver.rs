//! The Tokio side of the scheduler: it spawns jobs and tells the time.

use std::{sync::Arc, time::Duration};

use tokio::{
    task::JoinSet,
    time::{Instant, sleep_until, timeout_at},
};

use super::Scheduler;
use crate::calls::Door;

/// How long a stopped run waits for requests already sent, so that the report can count them.
const GRACE: Duration = Duration::from_secs(2);

/// Runs until nothing more can move, or the run is stopped. Dropping the future aborts every job.
pub(crate) async fn drive(scheduler: &mut Scheduler<'_>, door: &Arc<Door>) {
    let stop = &door.settings.stop;
    let mut jobs = JoinSet::new();
    while !stop.is_cancelled() {
        for job in scheduler.next_jobs(Instant::now()) {
            jobs.spawn(job.run(door.clone()));
        }
        let timer = scheduler.next_timer();
        if jobs.is_empty() && timer.is_none() {
            return;
        }
        tokio::select! {
            biased;
            () = stop.cancelled() => {}
            Some(joined) = jobs.join_next() => {
                // Taking all that is ready lets the next jobs form full batches.
                for finished in std::iter::once(joined).chain(std::iter::from_fn(|| jobs.try_join_next())).flatten() {
                    scheduler.handle(finished, Instant::now());
                }
            }
            () = sleep_until(timer.unwrap_or_else(Instant::now)), if timer.is_some() => {}
        }
    }
    let end = Instant::now() + GRACE;
    while let Ok(Some(joined)) = timeout_at(end, jobs.join_next()).await {
        joined
            .into_iter()
            .for_each(|finished| scheduler.handle(finished, Instant::now()));
    }
}
