//! One complete look at a provider: list, confirm what the listing leaves in doubt, judge and order.

use std::{
    collections::{BTreeMap, hash_map::Entry},
    sync::Arc,
};

use futures::{StreamExt, stream};
use tokio::time::Instant;

use super::{ledger::Ledger, recalled::cited, seat::Seat};
use crate::{
    Error, ErrorKind, EventKind, Gap, Item, Key, Level, Observation, Resource, Result, Sink,
    Verdict,
    calls::{Door, guarded},
    graph::Graph,
    model::KeyIndex,
    ownership::{Circumstances, Decision},
    scheduler::{Answer, Operation, answer_each},
    sink::Listing,
};

const OBSERVATIONS_AT_ONCE: usize = 64;

#[derive(Debug)]
pub(super) struct Survey {
    pub(super) decision: Decision,
    pub(super) graph: Graph,
    pub(super) gaps: Vec<Gap>,
    /// The kinds that could not be listed, and need not be.
    pub(super) skipped_gaps: Vec<String>,
    pub(super) notes: Vec<String>,
    pub(super) listed: Instant,
}

/// The resources of one listing, each once.
#[derive(Default)]
pub(super) struct View {
    resources: Vec<Arc<Resource>>,
    index: KeyIndex,
}

impl Survey {
    /// `None` if the run was stopped first.
    pub(super) async fn take(
        door: &Arc<Door>,
        seat: &mut Seat,
        ledger: &mut Ledger,
    ) -> Option<Self> {
        door.events.emit(Level::Info, None, || EventKind::Listing);
        let listed = Instant::now();
        let look = async {
            let Listing {
                resources,
                mut gaps,
                notes,
            } = list(door, seat, ledger).await;
            let mut view = View::default();
            view.index.reserve(resources.len());
            resources
                .into_iter()
                .for_each(|resource| view.add(resource));
            confirm(door, &mut view, ledger, &mut gaps).await;
            // After a listing that failed as a whole, everything would seem omitted.
            if gaps.iter().all(|gap| !gap.kind.is_empty()) {
                ledger.recalled.complete(door, &mut view, &mut gaps).await;
            }
            (view, gaps, notes)
        };
        let (view, mut gaps, mut notes) = door.settings.stop.run_until_cancelled(look).await?;
        if door.settings.stop.is_cancelled() {
            return None;
        }
        let skipped_gaps = settle_gaps(door, &mut gaps);
        if let Some(watch) = &mut ledger.watch {
            watch.review(door, &view.resources);
        }
        let caller = seat
            .identity
            .as_ref()
            .map_or(&[][..], |identity| &identity.caller);
        let around = Circumstances {
            door,
            gaps: &gaps,
            caller,
            memory: ledger,
        };
        let mut decision = Decision::new(view.resources, view.index, &around);
        // What it resembles may be gone by the last listing, so the warning is kept until it is judged.
        ledger.lookalikes.extend(decision.lookalikes());
        let is_unjudged = |&at: &u32| decision.items[at as usize].standing.verdict.is_none();
        ledger
            .lookalikes
            .retain(|key, _| decision.index.get(key).is_none_or(is_unjudged));
        notes.extend(
            ledger
                .lookalikes
                .values()
                .cloned()
                .chain(ledger.recalled.notes()),
        );
        let graph = Graph::new(&mut decision, door);
        Some(Self {
            decision,
            graph,
            gaps,
            skipped_gaps,
            notes,
            listed,
        })
    }

    /// Journals what is ours only by evidence that the pass may delete.
    pub(super) async fn journal_proofs(&self, door: &Door) {
        let Some(recorder) = door.events.recorder() else {
            return;
        };
        let Decision { items, index, .. } = &self.decision;
        let derived = items
            .iter()
            .filter(|item| item.standing.verdict == Some(Verdict::Derived));
        let citations = derived
            .filter_map(|item| Some((item.standing.owner?, &item.resource)))
            .flat_map(|(owner, it)| {
                cited(it).filter_map(move |key| {
                    Some((owner, it, &items[*index.get(key)? as usize].resource))
                })
            });
        let citations = citations.collect();
        recorder.prove(citations).await;
    }
}

/// Drops the gaps in skipped kinds and returns those kinds. It warns of the rest.
pub(super) fn settle_gaps(door: &Door, gaps: &mut Vec<Gap>) -> Vec<String> {
    let skipped = gaps.extract_if(.., |gap| {
        !gap.kind.is_empty() && door.rules.skips(&gap.kind)
    });
    let skipped = skipped.map(|gap| gap.kind).collect();
    for gap in gaps {
        gap.provider = door.events.provider.to_string();
        if door
            .events
            .warning_is_due(&(&gap.kind, gap.error.message()))
        {
            door.events.emit(Level::Warn, None, || EventKind::GapFound {
                gap: gap.clone(),
            });
        }
    }
    skipped
}

pub(super) async fn list(door: &Arc<Door>, seat: &mut Seat, ledger: &mut Ledger) -> Listing {
    let cx = door.listing_context();
    let sink = Sink::new(cx.activity.clone());
    let listed = async {
        seat.take(door, &mut ledger.recalled).await?;
        guarded(&cx, door.provider.discover(&cx, &sink)).await
    };
    if let Err(error) = listed.await {
        if error.kind() == ErrorKind::Credentials {
            door.refuse_credentials(&error);
        }
        sink.gap(Gap::new("", error));
    }
    sink.take()
}

/// Listings lag both ways, so the owning service is asked about whatever contradicts the last pass.
async fn confirm(door: &Arc<Door>, view: &mut View, ledger: &mut Ledger, gaps: &mut Vec<Gap>) {
    let mut doubts = ledger.doubts(|key| view.get(key));
    let mut links_only = Vec::new();
    for holder in ledger.holders(door.settings.wait_for_blockers) {
        if view.get(&holder.key).is_none() {
            doubts.push(holder.clone());
        }
        links_only.push(holder);
    }
    let mut stale = Vec::new();
    for (resource, seen) in observe_all(door, doubts).await {
        match seen {
            Ok(Observation::Gone) => {
                ledger.is_gone(&resource.key);
                stale.push(resource.key.clone());
            }
            Ok(Observation::Present(mut fresh)) => {
                if fresh.is_same_as(&resource) {
                    fresh.inherit_all_but_proof(&resource);
                } else {
                    ledger.is_gone(&resource.key);
                }
                view.add_if_absent(Arc::new(*fresh));
            }
            Ok(Observation::Deleting(_) | Observation::Failed(_)) => view.add_if_absent(resource),
            // A holder of a kind that the provider cannot observe stands as the refusal described it.
            Err(error) if error.kind() == ErrorKind::Unsupported => view.add_if_absent(resource),
            Err(error) => {
                if gaps.iter().all(|gap| gap.kind != resource.key.kind()) {
                    gaps.push(
                        Gap::new(resource.key.kind(), error).holding_only([resource.key.kind()]),
                    );
                }
                view.add_if_absent(resource);
            }
        }
    }
    view.remove(&stale);
    for holder in links_only {
        if view
            .get(&holder.key)
            .is_some_and(|listed| listed.is_same_as(&holder))
        {
            view.add(holder);
        }
    }
}

pub(super) async fn observe_all(
    door: &Arc<Door>,
    resources: Vec<Arc<Resource>>,
) -> Vec<(Arc<Resource>, Result<Observation>)> {
    let mut lanes: BTreeMap<(String, String), Vec<Item>> = BTreeMap::new();
    for resource in resources {
        let lane = (
            resource.key.kind().to_owned(),
            resource.key.scope().to_owned(),
        );
        lanes.entry(lane).or_default().push(Item {
            resource,
            owner: None,
            token: None,
        });
    }
    let mut batches = Vec::new();
    for ((kind, _), items) in &lanes {
        let size = door.provider.kind(kind).observe_batch.max(1);
        batches.extend(items.chunks(size).map(|batch| async move {
            let answers = answer_each(
                &*door.provider,
                &door.listing_context(),
                &Operation::Observe,
                batch,
            )
            .await;
            let seen = answers.into_iter().map(|answer| match answer? {
                Answer::Observed(seen) => Ok(seen),
                _ => Err(Error::new(ErrorKind::Invalid, "no observation was made")),
            });
            batch
                .iter()
                .map(|item| item.resource.clone())
                .zip(seen)
                .collect::<Vec<_>>()
        }));
    }
    stream::iter(batches)
        .buffered(OBSERVATIONS_AT_ONCE)
        .concat()
        .await
}

impl View {
    pub(super) fn get(&self, key: &Key) -> Option<&Arc<Resource>> {
        self.index.get(key).map(|&at| &self.resources[at as usize])
    }

    fn add(&mut self, resource: Arc<Resource>) {
        match self.index.entry(resource.key.clone()) {
            Entry::Occupied(at) => {
                Arc::make_mut(&mut self.resources[*at.get() as usize]).inherit(&resource)
            }
            Entry::Vacant(place) => {
                place.insert(self.resources.len() as u32);
                self.resources.push(resource);
            }
        }
    }

    pub(super) fn add_if_absent(&mut self, resource: Arc<Resource>) {
        if !self.index.contains_key(&resource.key) {
            self.add(resource);
        }
    }

    fn remove(&mut self, keys: &[Key]) {
        for key in keys {
            let Some(at) = self.index.remove(key) else {
                continue;
            };
            self.resources.swap_remove(at as usize);
            if let Some(moved) = self.resources.get(at as usize) {
                self.index.insert(moved.key.clone(), at);
            }
        }
    }
}
