//! One piece of provider work, and how its results become answers.

use futures::{FutureExt, future::BoxFuture};
use std::{sync::Arc, time::Duration};
use tokio::time::Instant;

use crate::{
    Context, Error, ErrorKind, Item, Observation, Provider, Resource, Result, Step,
    calls::{Door, guarded},
};

#[derive(Clone, Debug)]
pub(crate) enum Operation {
    Delete,
    Observe,
    Release,
    Adopt,
    Detach(Arc<Resource>),
    Remedy(String),
}

#[derive(Debug)]
pub(crate) enum Answer {
    Stepped(Step),
    Observed(Observation),
    /// A release, adoption or detach is done.
    Done,
    Remedied {
        remedy: String,
        change: String,
    },
    /// A change failed, at once or in the background; with the holders, if any are known.
    Refused(Error, Vec<Resource>),
    /// The observation itself failed.
    Unseen(Error),
}

#[derive(Debug)]
pub(crate) struct Job {
    pub(crate) operation: Operation,
    pub(crate) lane: u32,
    pub(crate) nodes: Vec<u32>,
    pub(crate) items: Vec<Item>,
}

#[derive(Debug)]
pub(crate) struct Finished {
    pub(crate) job: Job,
    /// One for each of the job's nodes.
    pub(crate) answers: Vec<Answer>,
    pub(crate) retries: u32,
    pub(crate) throttled: Duration,
}

impl Job {
    pub(crate) async fn run(self, door: Arc<Door>) -> Finished {
        let (cx, started) = (door.resource_context(), Instant::now());
        let provider = &*door.provider;
        let results = answer_each(provider, &cx, &self.operation, &self.items).await;
        let mut answers = Vec::with_capacity(results.len());
        for (item, result) in self.items.iter().zip(results) {
            answers.push(match result {
                Err(error) if matches!(self.operation, Operation::Observe) => Answer::Unseen(error),
                Ok(Answer::Observed(Observation::Failed(error))) | Err(error) => {
                    let holders = match error.kind() {
                        // Not knowing who holds it only means backing off.
                        ErrorKind::InUse => guarded(&cx, provider.holders(&cx, item, &error))
                            .await
                            .unwrap_or_default(),
                        _ => Vec::new(),
                    };
                    Answer::Refused(error, holders)
                }
                Ok(answer) => answer,
            });
        }
        let (retries, throttled) = cx.activity.cost();
        Finished {
            job: self,
            answers,
            retries,
            throttled: throttled.min(started.elapsed()),
        }
    }
}

/// Answers for every item. A batch that fails as a whole is halved, until the failure has one owner.
pub(crate) fn answer_each<'a>(
    provider: &'a dyn Provider,
    cx: &'a Context,
    operation: &'a Operation,
    items: &'a [Item],
) -> BoxFuture<'a, Vec<Result<Answer>>> {
    async move {
        let error = match guarded(cx, perform(provider, cx, operation, items)).await {
            Ok(answers) if answers.len() == items.len() => return answers,
            Ok(answers) => {
                let cause = format!(
                    "the provider gave {} answers for {} resources",
                    answers.len(),
                    items.len()
                );
                Error::new(ErrorKind::Invalid, cause)
            }
            Err(error) => error,
        };
        // Splitting would multiply the load on a service that is already failing.
        let outage = error.kind() == ErrorKind::Transient && error.operation().is_some();
        if items.len() == 1
            || outage
            || matches!(error.kind(), ErrorKind::Cancelled | ErrorKind::Credentials)
        {
            return vec![error; items.len()].into_iter().map(Err).collect();
        }
        let (left, right) = items.split_at(items.len() / 2);
        let halves = [left, right].map(|half| answer_each(provider, cx, operation, half));
        futures::future::join_all(halves)
            .await
            .into_iter()
            .flatten()
            .collect()
    }
    .boxed()
}

async fn perform(
    provider: &dyn Provider,
    cx: &Context,
    operation: &Operation,
    items: &[Item],
) -> Result<Vec<Result<Answer>>> {
    let Some(item) = items.first() else {
        return Ok(Vec::new());
    };
    let answer = match operation {
        Operation::Delete => {
            let steps = provider.delete_batch(cx, items).await?;
            return Ok(steps
                .into_iter()
                .map(|step| step.map(Answer::Stepped))
                .collect());
        }
        Operation::Observe => {
            let seen = provider.observe_batch(cx, items).await?;
            return Ok(seen
                .into_iter()
                .map(|seen| seen.map(Answer::Observed))
                .collect());
        }
        Operation::Release => provider.release(cx, item).await.map(|()| Answer::Done),
        Operation::Adopt => provider.adopt(cx, item).await.map(|()| Answer::Done),
        Operation::Detach(to) => provider.detach(cx, item, to).await.map(|()| Answer::Done),
        Operation::Remedy(remedy) => {
            let change = provider.apply_remedy(cx, item, remedy).await?;
            Ok(Answer::Remedied {
                remedy: remedy.clone(),
                change,
            })
        }
    };
    Ok(vec![answer])
}
