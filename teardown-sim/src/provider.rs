//! The cloud's API, and the provider that speaks it.

use std::time::Duration;

use async_trait::async_trait;
use teardown_core::{
    Api, Context, Error, ErrorKind, Gap, Identity, Item, Key, Kind, Mark, Observation, Provider,
    Remedy, Resource, Result, Sink, Snapshot, Step, Tags,
};
use tokio::time::{Instant, sleep};

use crate::{
    Cloud, MARK, RateLimit, Thing, Trouble, UNPROTECT, Weather, cloud::State, trace::Happening,
};

const SNAPSHOT_TAKES: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Read,
    Write,
}

/// Counts a call as open until it ends or is dropped.
struct Open<'a>(&'a Cloud);

impl Drop for Open<'_> {
    fn drop(&mut self) {
        self.0.state().calls_open -= 1;
    }
}

impl Cloud {
    async fn call<T>(
        &self,
        cx: &Context,
        access: Access,
        (verb, kind): (&str, &str),
        effect: impl Fn(&mut State) -> Result<T> + Sync,
    ) -> Result<T> {
        let limit = if access == Access::Write {
            self.delete_limit(kind)
        } else {
            self.weather.read_limit
        };
        let name = if kind.is_empty() {
            verb.into()
        } else {
            [verb, kind].join(" ")
        };
        let mut api = Api::new(name.clone());
        if let Some(limit) = limit.filter(|limit| limit.published) {
            api = api.rate(limit.burst, limit.per_second);
        }
        cx.call(api, || self.serve(access, &name, limit, &effect))
            .await
    }

    async fn serve<T>(
        &self,
        access: Access,
        name: &str,
        limit: Option<RateLimit>,
        effect: &(impl Fn(&mut State) -> Result<T> + Sync),
    ) -> Result<T> {
        let faults = self.weather.faults;
        let (hangs, reply) = {
            let mut state = self.state();
            state.calls_open += 1;
            state.stats.peak_calls = state.stats.peak_calls.max(state.calls_open);
            state.stats.calls += 1;
            state.stats.mutations += u64::from(access == Access::Write);
            let [throttle, error, lost, hang] = [
                faults.throttle,
                faults.error,
                faults.lost_reply,
                faults.hang,
            ]
            .map(|chance| chance > 0.0 && state.dice.f64() < chance);
            let reply = if let Some(failure) = &state.failure {
                Err(failure.clone())
            } else if throttle || limit.is_some_and(|limit| !state.admit(name, limit)) {
                Err(Error::new(ErrorKind::Throttled, "rate exceeded"))
            } else if error {
                Err(Error::new(ErrorKind::Transient, "internal error"))
            } else {
                effect(&mut state).and_then(|reply| match lost {
                    true => Err(Error::new(ErrorKind::Transient, "connection reset")),
                    false => Ok(reply),
                })
            };
            (hang, reply)
        };
        let _open = Open(self);
        if hangs {
            std::future::pending::<()>().await;
        }
        if !self.weather.latency.is_zero() {
            sleep(self.weather.latency).await;
        }
        reply
    }

    async fn change(
        &self,
        cx: &Context,
        verb: &str,
        item: &Item,
        effect: impl Fn(&mut State) + Sync,
    ) -> Result<()> {
        let effect = |state: &mut State| {
            effect(state);
            Ok(())
        };
        self.call(cx, Access::Write, (verb, item.key.kind()), effect)
            .await
    }
}

struct Page {
    resources: Vec<Resource>,
    gaps: Vec<Gap>,
    next: Option<usize>,
}

impl State {
    fn page(&mut self, from: usize, weather: &Weather) -> Result<Page> {
        if let Some(failure) = &self.listing_failure {
            return Err(failure.clone());
        }
        let (mut resources, next, as_of) = match &self.snapshot {
            Some((resources, taken)) => (resources.clone(), None, *taken),
            None => {
                let now = Instant::now();
                let (resources, next) =
                    self.world
                        .page(from, weather.page_size.max(1), weather.stale_for, now);
                (
                    resources,
                    Some(next).filter(|&next| next < self.world.len()),
                    now,
                )
            }
        };
        let mut gaps = Vec::new();
        for (kind, error) in &self.failing_kinds {
            resources.retain(|resource| resource.key.kind() != kind);
            gaps.push(Gap::new(kind, error.clone()));
        }
        self.trace(|| Happening::Listed(resources.clone(), as_of));
        if !gaps.is_empty() {
            self.trace(|| Happening::Gap);
        }
        Ok(Page {
            resources,
            gaps,
            next,
        })
    }

    fn delete(&mut self, item: &Item) -> Result<Step> {
        if self.is_traced() && self.world.target_of(item).is_some() {
            self.trace(|| Happening::Deleted(item.key.clone()));
        }
        self.world.delete(item, Instant::now())
    }

    /// A snapshot is a thing of the kind `snapshot`, with its source's id.
    fn copy(&mut self, source: &Item, takes: Duration) -> Result<Snapshot> {
        if self.world.target_of(source).is_none() {
            return Err(Error::new(ErrorKind::NotFound, "no such thing"));
        }
        let (key, now) = (
            Key::new("snapshot", source.key.kind(), source.key.id()),
            Instant::now(),
        );
        if self.world.observe(&key).is_none() {
            self.world.create(
                Thing::new(key.clone()).tagged(Snapshot::tags(source.key.id())),
                now,
            );
            self.copies.insert(key.clone(), now + takes);
        }
        let is_ready = self.copies.get(&key).is_some_and(|&ready| ready <= now);
        Ok(Snapshot::new(key, is_ready))
    }

    fn observe(&mut self, key: &Key) -> Result<Observation> {
        if let Some(failure) = &self.observation_failure {
            return Err(failure.clone());
        }
        let found = self.world.observe(key);
        self.trace(|| Happening::Observed(key.clone(), found.clone().map(Box::new)));
        Ok(found.into())
    }

    fn admit(&mut self, name: &str, limit: RateLimit) -> bool {
        let now = Instant::now();
        let burst = f64::from(limit.burst);
        let (tokens, counted) = self.buckets.entry(name.into()).or_insert((burst, now));
        *tokens = (*tokens + (now - *counted).as_secs_f64() * limit.per_second).min(burst);
        *counted = now;
        // Allows for rounding, so that a client that keeps exactly to the limit is not throttled.
        let admitted = *tokens >= 1.0 - 1e-6;
        *tokens -= f64::from(u8::from(admitted));
        self.stats.throttles += u64::from(!admitted);
        admitted
    }
}

fn kind_of(items: &[Item]) -> &str {
    items.first().map_or("", |item| item.key.kind())
}

fn only<T>(answers: Result<Vec<Result<T>>>) -> Result<T> {
    answers?
        .pop()
        .unwrap_or_else(|| Err(Error::new(ErrorKind::Invalid, "no answer")))
}

#[async_trait]
impl Provider for Cloud {
    fn name(&self) -> &str {
        &self.name
    }

    async fn identify(&self, _cx: &Context) -> Result<Identity> {
        let mut identity = Identity::new("simulated", "the simulated cloud");
        identity.caller.clone_from(&self.state().caller);
        Ok(identity)
    }

    fn kind(&self, kind: &str) -> Kind {
        self.state().kinds.get(kind).cloned().unwrap_or_default()
    }

    fn marks(&self) -> Vec<Mark> {
        vec![Mark::key_prefix(MARK)]
    }

    /// Lists everything, whoever's it is: ownership is the engine's business.
    async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()> {
        let mut from = Some(0);
        while let Some(start) = from {
            let list = |state: &mut State| state.page(start, &self.weather);
            let page = self.call(cx, Access::Read, ("list", ""), list).await?;
            for resource in page.resources {
                sink.found(resource);
            }
            for gap in page.gaps {
                sink.gap(gap);
            }
            from = page.next;
        }
        Ok(())
    }

    async fn delete(&self, cx: &Context, item: &Item) -> Result<Step> {
        only(self.delete_batch(cx, std::slice::from_ref(item)).await)
    }

    async fn delete_batch(&self, cx: &Context, items: &[Item]) -> Result<Vec<Result<Step>>> {
        for item in items {
            let trouble = self
                .state()
                .world
                .trouble_mut(&item.key)
                .and_then(|trouble| trouble.clone());
            match trouble.as_deref() {
                Some(Trouble::Hangs) => std::future::pending().await,
                Some(Trouble::Panics) => std::panic::resume_unwind(Box::new("planted bug")),
                _ => {}
            }
        }
        let delete = |state: &mut State| {
            let steps: Vec<_> = items.iter().map(|item| state.delete(item)).collect();
            let refused = steps
                .iter()
                .filter(|step| step.as_ref().is_err_and(|it| it.kind() == ErrorKind::InUse));
            state.stats.refusals += refused.count() as u64;
            Ok(steps)
        };
        self.call(cx, Access::Write, ("delete", kind_of(items)), delete)
            .await
    }

    async fn observe(&self, cx: &Context, item: &Item) -> Result<Observation> {
        only(self.observe_batch(cx, std::slice::from_ref(item)).await)
    }

    async fn observe_batch(
        &self,
        cx: &Context,
        items: &[Item],
    ) -> Result<Vec<Result<Observation>>> {
        let observe =
            |state: &mut State| Ok(items.iter().map(|item| state.observe(&item.key)).collect());
        self.call(cx, Access::Read, ("describe", kind_of(items)), observe)
            .await
    }

    async fn holders(&self, cx: &Context, item: &Item, _refusal: &Error) -> Result<Vec<Resource>> {
        self.call(cx, Access::Read, ("list", "holders"), |state| {
            let holders = state.world.holders(&item.key);
            for holder in &holders {
                state
                    .trace(|| Happening::Observed(holder.key.clone(), Some(holder.clone().into())));
            }
            Ok(holders)
        })
        .await
    }

    async fn release(&self, cx: &Context, item: &Item) -> Result<()> {
        let ours = cx.shared_marks(&item.tags);
        let untag = |state: &mut State| {
            state.trace(|| Happening::Released(item.key.clone()));
            if let Some(tags) = state.world.tags_mut(&item.key) {
                *tags = tags.without(&ours);
            }
        };
        self.change(cx, "untag", item, untag).await
    }

    async fn detach(&self, cx: &Context, from: &Item, to: &Resource) -> Result<()> {
        self.change(cx, "detach", from, |state| {
            state.trace(|| Happening::Detached(from.key.clone(), to.key.clone()));
            state.world.detach(&from.key, &to.key, Instant::now());
        })
        .await
    }

    async fn adopt(&self, cx: &Context, item: &Item) -> Result<()> {
        let term = item.owner_tags();
        let Some(term) = term.filter(|_| self.weather.adopts) else {
            return Ok(());
        };
        let tag = |state: &mut State| {
            state.trace(|| Happening::Adopted(item.key.clone()));
            if let Some(tags) = state.world.tags_mut(&item.key) {
                for (key, value) in term.iter() {
                    tags.insert_also(key, value);
                }
            }
        };
        self.change(cx, "tag", item, tag).await
    }

    async fn annotate(&self, cx: &Context, item: &Item, notes: &Tags) -> Result<()> {
        if !self.weather.adopts {
            return Err(Error::new(ErrorKind::Denied, "no permission to tag"));
        }
        let tag = |state: &mut State| {
            if let Some(tags) = state.world.tags_mut(&item.key) {
                let others = tags.iter().filter(|(key, _)| notes.get(key).is_none());
                *tags = others.chain(notes.iter()).collect();
            }
        };
        self.change(cx, "tag", item, tag).await
    }

    async fn snapshot(&self, cx: &Context, item: &Item) -> Result<Snapshot> {
        let takes = SNAPSHOT_TAKES.mul_f64(self.weather.time_scale.max(0.0));
        self.call(cx, Access::Write, ("snapshot", item.key.kind()), |state| {
            state.copy(item, takes)
        })
        .await
    }

    async fn preflight(&self, cx: &Context, item: &Item) -> Result<()> {
        let ask = |state: &mut State| match state
            .world
            .trouble_mut(&item.key)
            .and_then(|it| it.as_deref())
        {
            Some(Trouble::Refuses(error)) => Err(error.clone()),
            _ => Ok(()),
        };
        self.call(cx, Access::Read, ("preflight", item.key.kind()), ask)
            .await
    }

    fn remedies(&self) -> Vec<Remedy> {
        vec![Remedy::new(UNPROTECT, "Someone protected it on purpose.")]
    }

    async fn apply_remedy(&self, cx: &Context, item: &Item, _remedy: &str) -> Result<String> {
        let unprotect = |state: &mut State| {
            state.trace(|| Happening::Unprotected(item.key.clone()));
            if let Some(trouble) = state.world.trouble_mut(&item.key) {
                *trouble = None;
            }
        };
        self.change(cx, "unprotect", item, unprotect).await?;
        Ok("Turned deletion protection off.".into())
    }
}
