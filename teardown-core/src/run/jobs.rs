//! Runs one job on a provider, under the guard against a hang or panic.

use std::{collections::BTreeMap, sync::Arc};

use futures::{
    FutureExt, StreamExt,
    future::{BoxFuture, join_all},
    stream,
};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::{
    model::{Error, ErrorKind, Item, Key, Kinds, Observation, Resource, Result},
    provider::{Calls, Context, Permit, Provider, guarded},
    scheduler::{Answer, Finished, Job, Operation, may_be_one_items_fault},
    util::FastMap,
};

const OBSERVATIONS_AT_ONCE: usize = 64;

/// Cancelling `revoked` withdraws any requests of the job's change that have not been sent.
pub(super) async fn run(job: Job, calls: Arc<Calls>, revoked: CancellationToken) -> Finished {
    let started = Instant::now();
    let must_finish = matches!(job.operation, Operation::Remedy(_));
    let cx = match job.valid_until {
        Some(valid_until) => calls.changing_context(Permit {
            valid_until,
            revoked,
            must_finish,
        }),
        None => calls.reading_context(),
    };
    let provider = &*calls.plugin.provider;
    let answers = if job.operation == Operation::Observe {
        let observations = observe_each(provider, &cx, &job.items).await;
        Ok(observations
            .into_iter()
            .map(|it| it.map(Answer::Observed))
            .collect())
    } else {
        guarded(&cx, perform(provider, &cx, &job.operation, &job.items)).await
    };
    let record = cx.activity.record();
    Finished {
        job,
        answers,
        retries: record.retries,
        throttled: record.throttled.min(started.elapsed()),
        last_retried: record.last_retried.clone(),
        was_withdrawn: record.was_withdrawn,
        has_reached_the_service: record.has_reached_the_service,
    }
}

async fn perform(
    provider: &dyn Provider,
    cx: &Context,
    operation: &Operation,
    items: &[Item],
) -> Result<Vec<Result<Answer>>> {
    let answer = match (operation, items) {
        (Operation::Delete, _) => {
            let steps = one_for_each(provider.delete_batch(cx, items).await?, items)?;
            return Ok(steps
                .into_iter()
                .map(|step| step.map(Answer::Stepped))
                .collect());
        }
        (Operation::Release, [item]) => provider.release(cx, item).await.map(|()| Answer::Done),
        (Operation::Adopt, [item]) => provider.adopt(cx, item).await.map(|()| Answer::Done),
        (Operation::Snapshot, [item]) => provider.snapshot(cx, item).await.map(Answer::Copied),
        (Operation::Detach(to), [item]) => {
            provider.detach(cx, item, to).await.map(|()| Answer::Done)
        }
        (Operation::Remedy(remedy), [item]) => provider
            .apply_remedy(cx, item, remedy)
            .await
            .map(Answer::Remedied),
        (Operation::FindHolders(refusal), [item]) => provider
            .holders(cx, item, refusal)
            .await
            .map(Answer::Holders),
        _ => {
            return Err(Error::new(
                ErrorKind::Invalid,
                "this job cannot be done in a batch",
            ));
        }
    };
    Ok(vec![answer])
}

fn one_for_each<T>(answers: Vec<T>, items: &[Item]) -> Result<Vec<T>> {
    if answers.len() == items.len() {
        return Ok(answers);
    }
    let cause = format!(
        "the provider gave {} answers for {} resources",
        answers.len(),
        items.len()
    );
    Err(Error::new(ErrorKind::Invalid, cause))
}

/// Returns an answer for every item. A batch that fails as a whole is halved until the failure is traced to one item.
fn observe_each<'a>(
    provider: &'a dyn Provider,
    cx: &'a Context,
    items: &'a [Item],
) -> BoxFuture<'a, Vec<Result<Observation>>> {
    async move {
        let batch = async { one_for_each(provider.observe_batch(cx, items).await?, items) };
        match guarded(cx, batch).await {
            Ok(observations) => observations,
            Err(error) if items.len() > 1 && may_be_one_items_fault(&error) => {
                let halves = items.chunks(items.len().div_ceil(2));
                let answers = join_all(halves.map(|half| observe_each(provider, cx, half))).await;
                answers.into_iter().flatten().collect()
            }
            Err(error) => vec![Err(error); items.len()],
        }
    }
    .boxed()
}

/// Observes resources as part of a listing, in batches of one kind and scope.
pub(super) async fn observe_all(
    calls: &Arc<Calls>,
    kinds: &mut Kinds,
    resources: Vec<Arc<Resource>>,
) -> FastMap<Key, Result<Observation>> {
    let mut lanes: BTreeMap<(String, String), Vec<Item>> = BTreeMap::new();
    for resource in resources {
        let lane = (
            resource.key.kind().to_owned(),
            resource.key.scope().to_owned(),
        );
        lanes.entry(lane).or_default().push(Item {
            resource,
            owner: None,
            term: 0,
            token: None,
        });
    }
    let mut batches = Vec::new();
    for ((kind, _), items) in &lanes {
        kinds.learn(kind, || calls.plugin.kind(kind));
        for batch in items.chunks(kinds.get(kind).observe_batch) {
            batches.push(observe_batch(calls, batch));
        }
    }
    let answers = stream::iter(batches)
        .buffered(OBSERVATIONS_AT_ONCE)
        .concat()
        .await;
    answers.into_iter().collect()
}

async fn observe_batch(calls: &Arc<Calls>, items: &[Item]) -> Vec<(Key, Result<Observation>)> {
    let observations = observe_each(&*calls.plugin.provider, &calls.listing_context(), items).await;
    items
        .iter()
        .map(|item| item.key.clone())
        .zip(observations)
        .collect()
}
