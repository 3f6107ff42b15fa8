//! The conformance suite passes the simulated cloud, and names each fault that is planted in a provider.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use teardown_core::{
    Context, Error, ErrorKind, Item, Key, Observation, Owner, Provider, Resource, Result, Selector,
    Sink, Step, async_trait,
};
use teardown_sim::{
    Cloud, Thing, Weather,
    conformance::{Bed, check},
    owned_by, owner,
};
use tokio::time::Instant;

use crate::{key, secs, untagged};

struct Simulated(Cloud);

#[async_trait]
impl Bed for Simulated {
    type Provider = Cloud;

    async fn target(&self, id: &str) -> (Cloud, Selector) {
        (self.0.clone(), owner(id).into())
    }

    async fn create(&self, owner: &str, count: usize) -> Vec<Key> {
        let keys: Vec<_> = (0..count).map(|at| key(&format!("{owner}.{at}"))).collect();
        keys.iter().for_each(|key| {
            self.0.create(
                Thing::new(key.clone())
                    .tagged(owned_by(owner))
                    .takes(secs(5)),
            )
        });
        keys
    }

    async fn inventory(&self) -> Vec<Key> {
        self.0.inventory().into_iter().collect()
    }

    fn page_size(&self) -> usize {
        Weather::default().page_size
    }

    async fn hold(&self, key: &Key) -> bool {
        self.0.create(untagged("holder").uses(key));
        true
    }
}

#[tokio::test(start_paused = true)]
async fn the_simulated_cloud_conforms() {
    check(Simulated(Cloud::new(Weather::default())))
        .await
        .unwrap();
}

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    DropsSecondPage,
    GoneTooEarly,
    DeleteErrorsOnNotFound,
    ObserveErrorsOnNotFound,
    SecondDeleteFails,
    MatchesByPrefix,
    DeletesNeighbours,
    BypassesTheContext,
    MisreadsRefusals,
}

#[derive(Clone)]
struct Queue {
    owner: String,
    held: bool,
    ends: Option<Instant>,
}

/// Queues that take five seconds to go, and their provider.
#[derive(Clone)]
struct Queues(Arc<Mutex<BTreeMap<Key, Queue>>>, Fault);

impl Queues {
    fn with<T>(&self, act: impl FnOnce(&mut BTreeMap<Key, Queue>) -> T) -> T {
        let mut all = self.0.lock().unwrap();
        all.retain(|_, queue| queue.ends.is_none_or(|end| end > Instant::now()));
        act(&mut all)
    }

    fn describe(&self, cx: &Context, key: &Key, queue: &Queue) -> Resource {
        let wanted = cx.selector().owners().next().unwrap().id();
        let by_prefix = self.1 == Fault::MatchesByPrefix && queue.owner.starts_with(wanted);
        let mut resource = Resource::new(key.clone())
            .tagged([("owner", if by_prefix { wanted } else { &queue.owner })]);
        resource.draining = queue.ends.is_some();
        resource
    }

    fn remove(&self, key: &Key) -> Result<Step> {
        let refuse = |fault, kind, cause| {
            Err(Error::new(
                if self.1 == fault {
                    ErrorKind::Invalid
                } else {
                    kind
                },
                cause,
            ))
        };
        self.with(|all| {
            all.retain(|_, queue| {
                self.1 != Fault::DeletesNeighbours || !queue.owner.ends_with("-eu")
            });
            match all.get_mut(key) {
                None => refuse(
                    Fault::DeleteErrorsOnNotFound,
                    ErrorKind::NotFound,
                    "no such queue",
                ),
                Some(Queue { held: true, .. }) => refuse(
                    Fault::MisreadsRefusals,
                    ErrorKind::InUse,
                    "it has consumers",
                ),
                Some(Queue { ends: Some(_), .. }) => {
                    refuse(Fault::SecondDeleteFails, ErrorKind::InUse, "it is going")
                }
                Some(queue) => {
                    queue.ends = Some(Instant::now() + secs(5));
                    Ok(if self.1 == Fault::GoneTooEarly {
                        Step::Gone
                    } else {
                        Step::Accepted(None)
                    })
                }
            }
        })
    }
}

#[async_trait]
impl Provider for Queues {
    async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()> {
        let most = if self.1 == Fault::DropsSecondPage {
            self.page_size()
        } else {
            usize::MAX
        };
        self.with(|all| {
            all.iter()
                .take(most)
                .for_each(|(key, queue)| sink.found(self.describe(cx, key, queue)))
        });
        Ok(())
    }

    async fn delete(&self, cx: &Context, item: &Item) -> Result<Step> {
        match self.1 {
            Fault::BypassesTheContext => self.remove(&item.key),
            _ => cx.call("delete", || async { self.remove(&item.key) }).await,
        }
    }

    async fn observe(&self, cx: &Context, item: &Item) -> Result<Observation> {
        match self.with(|all| {
            all.get(&item.key)
                .map(|queue| self.describe(cx, &item.key, queue))
        }) {
            None if self.1 == Fault::ObserveErrorsOnNotFound => {
                Err(Error::new(ErrorKind::NotFound, "no such queue"))
            }
            found => Ok(found.into()),
        }
    }
}

#[async_trait]
impl Bed for Queues {
    type Provider = Self;

    async fn target(&self, owner: &str) -> (Self, Selector) {
        (
            self.clone(),
            Owner::new(owner).tags([("owner", owner)]).into(),
        )
    }

    async fn create(&self, owner: &str, count: usize) -> Vec<Key> {
        let keys: Vec<_> = (0..count).map(|at| key(&format!("{owner}.{at}"))).collect();
        let queue = Queue {
            owner: owner.into(),
            held: false,
            ends: None,
        };
        self.with(|all| all.extend(keys.iter().map(|key| (key.clone(), queue.clone()))));
        keys
    }

    async fn inventory(&self) -> Vec<Key> {
        self.with(|all| all.keys().cloned().collect())
    }

    fn page_size(&self) -> usize {
        10
    }

    async fn hold(&self, key: &Key) -> bool {
        self.with(|all| all.get_mut(key).unwrap().held = true);
        true
    }
}

#[tokio::test(start_paused = true)]
async fn each_planted_fault_is_named() {
    check(Queues(Arc::default(), Fault::None)).await.unwrap();
    for (fault, message) in [
        (
            Fault::DropsSecondPage,
            "paging: discover sent 8 of 12 resources",
        ),
        (Fault::GoneTooEarly, "gone too early"),
        (
            Fault::DeleteErrorsOnNotFound,
            "deleting what is gone: delete errors on",
        ),
        (
            Fault::ObserveErrorsOnNotFound,
            "deleting what is gone: observe must answer Gone",
        ),
        (Fault::SecondDeleteFails, "deleting twice"),
        (
            Fault::MatchesByPrefix,
            "selector handling: thing conform-b7k2p-eu.0 is another owner's",
        ),
        (Fault::DeletesNeighbours, "neighbours untouched"),
        (
            Fault::BypassesTheContext,
            "cancellation: delete changed the service",
        ),
        (Fault::MisreadsRefusals, "which is ErrorKind::InUse"),
    ] {
        let failures = check(Queues(Arc::default(), fault))
            .await
            .expect_err(message)
            .to_string();
        assert!(failures.contains(message), "{message}: {failures}");
    }
}
