//! Checks of what a provider says of one resource, while the bed changes it or denies access to it.

use teardown_core::{
    Error, ErrorKind, Item, Key, Observation, Resource, Result, Step, Verdict, kit::Harness,
};

use super::{
    Bed,
    checks::Suite,
    probe::{POLL_INTERVAL, POLLS},
};

const READ: &str = "conform-g7k2p";
const REPLACED: &str = "conform-h7k2p";
const KEEP: &str = "teardown-keep";
const NOTE: (&str, &str) = ("conform-note", "changed");

impl<B: Bed> Suite<B> {
    pub(super) async fn harness(&self, owner: &str) -> Option<Harness> {
        let (provider, selector) = self.bed.target(owner).await;
        let harness = Harness::new(provider, selector);
        harness
            .map_err(|error| self.log.fail("planning", error.to_string()))
            .ok()
    }

    /// `key` as a new listing has it.
    pub(super) async fn listed(
        &self,
        harness: &Harness,
        key: &Key,
        check: &'static str,
    ) -> Option<Resource> {
        let fault = match harness.discover().await {
            Ok(found) => match found.resources.into_iter().find(|it| it.key == *key) {
                Some(resource) => return Some(resource),
                None => format!("discover did not send {key}"),
            },
            Err(error) => format!("discover failed: {error}"),
        };
        self.log.fail(check, fault);
        None
    }

    /// A new resource of `owner`'s, as the provider lists it.
    async fn subject(&self, owner: &str) -> Option<(Harness, Item)> {
        let key = self.create(owner, 1).await.pop()?;
        let harness = self.harness(owner).await?;
        let item = harness.item(self.listed(&harness, &key, "listing").await?);
        Some((harness, item))
    }

    pub(super) async fn readings(&self) {
        let Some((harness, item)) = self.subject(READ).await else {
            return;
        };
        self.counted_calls(&harness, &item).await;
        self.denials(&harness, &item).await;
        self.tags(&harness, &item).await;
        self.reads_after_cancellation(&harness, &item).await;
    }

    async fn counted_calls(&self, harness: &Harness, item: &Item) {
        let calls = || harness.calls().values().sum::<u64>();
        let calls_before = calls();
        let requests_before = self.bed.requests().await;
        if requests_before.is_none() {
            return self.log.skip("counted calls", "the bed has no `requests`");
        }
        let _ = harness.discover().await;
        let _ = harness.observe(item).await;
        self.expect_counted(
            "discover and observe",
            requests_before,
            calls() - calls_before,
        )
        .await;
    }

    async fn denials(&self, harness: &Harness, item: &Item) {
        if !self.bed.deny_reads(true).await {
            return self.log.skip("denied reads", "the bed has no `deny_reads`");
        }
        let listing = harness.discover().await;
        let observations = observe_both_ways(harness, item).await;
        self.bed.deny_reads(false).await;

        let errors: Vec<Error> = match listing {
            Ok(found) => found.gaps.into_iter().map(|gap| gap.error).collect(),
            Err(error) => vec![error],
        };
        let is_denial = |error: &Error| error.kind() == ErrorKind::Denied;
        match errors.first() {
            None => self.log.fail(
                "denied listing",
                "discover gave no gap and no error, so a denied listing passes for an empty one"
                    .into(),
            ),
            Some(error) if !errors.iter().any(is_denial) => {
                self.log.fail(
                    "denied listing",
                    format!(
                        "it is ErrorKind::Denied, but discover gave {:?}: {error}",
                        error.kind()
                    ),
                );
            }
            Some(_) => {}
        }
        for (method, observation) in observations {
            let key = &item.key;
            let fault = match observation {
                Err(error) if is_denial(&error) => continue,
                Err(error) => format!(
                    "it is ErrorKind::Denied, but {method} gave {:?}: {error}",
                    error.kind()
                ),
                Ok(Observation::Gone) => {
                    format!("{method} called {key} gone, though it could not be read")
                }
                Ok(_) => format!("{method} answered for {key}, though it could not be read"),
            };
            self.log.fail("denied read", fault);
        }
    }

    async fn tags(&self, harness: &Harness, item: &Item) {
        let (key, (name, value)) = (&item.key, NOTE);
        if !self.bed.retag(key, name, value).await {
            return self.log.skip("tags", "the bed has no `retag`");
        }
        let observed = self.observed(harness, item, "fresh tags").await;
        if observed.is_none_or(|it| it.tags.get(name) != Some(value)) {
            let fault = format!(
                "{key} was given the tag {name}, and observe does not show it; it must ask the service anew"
            );
            return self.log.fail("fresh tags", fault);
        }
        self.bed.retag(key, KEEP, "true").await;
        let observed = self.observed(harness, item, "keep mark").await;
        let listed = self.listed(harness, key, "keep mark").await;
        for (method, sighting) in [("observe", observed), ("discover", listed)] {
            if sighting.is_some_and(|it| harness.verdict(&it) != Some(Verdict::Kept)) {
                self.log.fail(
                    "keep mark",
                    format!("{key} has the tag {KEEP}, and {method} drops it"),
                );
            }
        }
    }

    async fn observed(
        &self,
        harness: &Harness,
        item: &Item,
        check: &'static str,
    ) -> Option<Resource> {
        let key = &item.key;
        let fault = match observe_both_ways(harness, item).await {
            [
                (_, Ok(Observation::Present(alone))),
                (_, Ok(Observation::Present(batched))),
            ] => {
                if (&alone.tags, &alone.incarnation) == (&batched.tags, &batched.incarnation) {
                    return Some(*alone);
                }
                format!("observe and observe_batch give {key} different tags or incarnations")
            }
            [(_, Ok(Observation::Present(_))), (method, other)] | [(method, other), _] => {
                format!("{key} exists, but {method} gave {other:?}")
            }
        };
        self.log.fail(check, fault);
        None
    }

    async fn reads_after_cancellation(&self, harness: &Harness, item: &Item) {
        harness.cancel();
        let has_listed = harness
            .discover()
            .await
            .is_ok_and(|it| it.resources.iter().any(|it| it.key == item.key));
        let has_observed = harness.observe(item).await.is_ok();
        for (method, has_answered) in [("discover", has_listed), ("observe", has_observed)] {
            if has_answered {
                let fault = format!(
                    "{method} answered after the run was cancelled; send every request through Context::call"
                );
                self.log.fail("cancelled reads", fault);
            }
        }
    }

    pub(super) async fn namesakes(&self) {
        let Some((harness, old)) = self.subject(REPLACED).await else {
            return;
        };
        let key = &old.key;
        let again = self.observed(&harness, &old, "incarnations").await;
        if again.is_some_and(|it| it.incarnation != old.incarnation) {
            self.log.fail(
                "incarnations",
                format!("discover and observe give {key} different incarnations"),
            );
        }
        if self.bed.recreate(key).await {
            self.namesake(&harness, &old).await;
        } else {
            self.log.skip("namesakes", "the bed has no `recreate`");
        }
        self.destroy_counted(REPLACED).await;
    }

    async fn namesake(&self, harness: &Harness, old: &Item) {
        let key = &old.key;
        let Some(new) = self.listed(harness, key, "incarnations").await else {
            return;
        };
        if new.incarnation == old.incarnation {
            let fault = format!(
                "{key} was replaced, and its incarnation is still {:?}",
                new.incarnation
            );
            return self.log.fail("incarnations", fault);
        }
        let new = harness.item(new);
        wait_for(harness, old, harness.delete(old).await).await;
        let cx = harness.context();
        let batch = harness
            .provider()
            .delete_batch(&cx, std::slice::from_ref(old))
            .await;
        for step in batch.unwrap_or_default() {
            wait_for(harness, old, step).await;
        }
        let is_whole =
            matches!(harness.observe(&new).await, Ok(Observation::Present(it)) if !it.draining);
        if !is_whole || self.existing(std::slice::from_ref(key)).await.is_empty() {
            let fault = format!(
                "a delete of the old {key} hit the new one; delete by a unique id, or on a condition"
            );
            self.log.fail("namesakes", fault);
        }
    }
}

/// Polls a delete that goes on in the background, until it has ended or time is up.
async fn wait_for(harness: &Harness, item: &Item, step: Result<Step>) {
    let Ok(Step::Accepted(token)) = step else {
        return;
    };
    let item = item.clone().with_token(token);
    for _ in 0..POLLS {
        let seen = harness.observe(&item).await;
        if !matches!(seen, Ok(Observation::Deleting(_) | Observation::Present(_))) {
            return;
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

/// The engine uses either method, so each answer comes with that method's name.
async fn observe_both_ways(
    harness: &Harness,
    item: &Item,
) -> [(&'static str, Result<Observation>); 2] {
    let alone = harness.observe(item).await;
    let cx = harness.context();
    let batch = harness
        .provider()
        .observe_batch(&cx, std::slice::from_ref(item))
        .await;
    let no_answer = || Err(Error::new(ErrorKind::Invalid, "it gave no answer"));
    let batched = batch.and_then(|mut answers| answers.pop().unwrap_or_else(no_answer));
    [("observe", alone), ("observe_batch", batched)]
}
