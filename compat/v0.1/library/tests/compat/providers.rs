//! A provider with every method. A resource's id chooses how it behaves.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
};

use teardown_core::{
    Api, Builder, CancellationToken, Context, Error, ErrorKind, Fate, Gap, Identity, Item, Key,
    Kind, Limits, Mark, Observation, Outcome, Provider, Remedy, Resource, Result, Sink, StartError,
    Step, Sweep, Tags, Teardown, async_trait,
};

use crate::{
    destroy, entry, key, seconds,
    store::{Store, ours, owner, untagged},
};

#[derive(Clone, Default)]
struct Full {
    store: Store,
    gap: Option<Gap>,
    /// What the engine has asked of it, or shown to it.
    seen: Arc<Mutex<BTreeSet<String>>>,
}

impl Full {
    fn with(resources: impl IntoIterator<Item = Resource>) -> Self {
        Self {
            store: Store::with(resources),
            ..Self::default()
        }
    }

    fn builder(&self) -> Builder {
        Teardown::builder().provider(self.clone(), owner())
    }

    /// True the first time.
    fn record(&self, fact: impl Into<String>) -> bool {
        self.seen.lock().unwrap().insert(fact.into())
    }

    fn saw(&self, fact: &str) -> bool {
        self.seen.lock().unwrap().contains(fact)
    }

    fn serve_delete(&self, id: &str) -> Result<Step> {
        let is_first = self.record(format!("delete {id}"));
        let refuse = |kind| Err(Error::new(kind, "the store says no"));
        match id {
            "in-parts" if is_first => Ok(Step::Progress),
            "flaky" if is_first => refuse(ErrorKind::Transient),
            "busy" if is_first => refuse(ErrorKind::Throttled),
            "expired" if !self.saw("refresh") => refuse(ErrorKind::Credentials),
            "locked" if !self.saw("remedy full.unlock=red") => {
                Err(Error::new(ErrorKind::Protected, "it is locked").with_remedy("full.unlock=red"))
            }
            "held" => refuse(ErrorKind::InUse),
            "awaited" | "fails-later" => Ok(Step::Accepted(Some(format!("operation {id}")))),
            _ => Ok(Step::Gone),
        }
    }
}

#[async_trait]
impl Provider for Full {
    fn name(&self) -> &str {
        "full"
    }

    async fn identify(&self, _: &Context) -> Result<Identity> {
        let mut identity = Identity::new("123", "account 123");
        identity.caller.push(key("caller"));
        Ok(identity)
    }

    fn kind(&self, name: &str) -> Kind {
        let mut kind = Kind::default();
        kind.estimate = seconds(2);
        kind.plumbing = name == "route";
        kind.foundation = name == "network";
        kind.delete_batch = if name == "batched" { 10 } else { 1 };
        kind.observe_batch = 10;
        kind.concurrency = 4_usize;
        kind
    }

    fn kinds(&self) -> Vec<String> {
        ["thing", "route", "network", "batched"]
            .map(String::from)
            .to_vec()
    }

    fn marks(&self) -> Vec<Mark> {
        vec![Mark::key_prefix("cluster/")]
    }

    fn remedies(&self) -> Vec<Remedy> {
        vec![Remedy::new("full.unlock", "It was locked on purpose.").with_argument("LOCK")]
    }

    async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()> {
        let limits: &Limits = cx.limits();
        self.record(format!("stuck after {}", limits.stuck_after.as_secs()));
        self.record(format!("census {}", cx.is_census()));
        self.record(format!("skips routes {}", cx.skips("route")));
        for owner in cx.selector().owners() {
            self.record(format!("owner {}", owner.id()));
        }
        for resource in cx.call("List", || async { Ok(self.store.all()) }).await? {
            let id = resource.key.id();
            self.record(format!("selects {id} {}", cx.selects(&resource.tags)));
            self.record(format!("keeps {id} {}", cx.keeps(&resource)));
            sink.found(resource);
        }
        if let Some(gap) = &self.gap {
            sink.gap(gap.clone());
        }
        sink.note("the store is old");
        Ok(())
    }

    async fn delete(&self, cx: &Context, item: &Item) -> Result<Step> {
        let api = Api::new("Delete")
            .bucket("changes")
            .rate(5_u32, 2.5_f64)
            .timeout(seconds(10));
        let step = cx
            .call(api, || async { self.serve_delete(item.key.id()) })
            .await?;
        if step == Step::Gone {
            self.store.remove(&item.key);
        }
        Ok(step)
    }

    async fn observe(&self, _: &Context, item: &Item) -> Result<Observation> {
        let token: Option<&str> = item.token();
        Ok(match token {
            Some("operation fails-later") => {
                Observation::Failed(Error::new(ErrorKind::Denied, "it failed"))
            }
            Some("operation awaited") if self.record("polled") => {
                Observation::Deleting(Some("draining".to_owned()))
            }
            Some("operation awaited") => {
                self.store.remove(&item.key);
                Observation::Gone
            }
            _ => self.store.get(&item.key).into(),
        })
    }

    async fn delete_batch(&self, cx: &Context, items: &[Item]) -> Result<Vec<Result<Step>>> {
        self.record(format!("deleted many {}", items.len() > 1));
        let mut steps = Vec::new();
        for item in items {
            steps.push(self.delete(cx, item).await);
        }
        Ok(steps)
    }

    async fn observe_batch(
        &self,
        cx: &Context,
        items: &[Item],
    ) -> Result<Vec<Result<Observation>>> {
        let mut observations = Vec::new();
        for item in items {
            observations.push(self.observe(cx, item).await);
        }
        Ok(observations)
    }

    async fn holders(&self, _: &Context, item: &Item, refusal: &Error) -> Result<Vec<Resource>> {
        self.record(format!(
            "refused as in use {}",
            refusal.kind() == ErrorKind::InUse
        ));
        let holder = untagged("holder").uses(item.key.clone());
        self.store.put(holder.clone());
        Ok(vec![holder])
    }

    async fn release(&self, cx: &Context, item: &Item) -> Result<()> {
        let marks: Vec<&str> = cx.shared_marks(&item.tags);
        let rest: Tags = item
            .tags
            .iter()
            .filter(|(key, _)| !marks.contains(key))
            .collect();
        self.store.put(Resource::new(item.key.clone()).tagged(rest));
        Ok(())
    }

    async fn detach(&self, _: &Context, from: &Item, to: &Resource) -> Result<()> {
        self.record(format!("detach {} {}", from.key.id(), to.key.id()));
        self.store
            .put(Resource::new(from.key.clone()).tagged(from.tags.clone()));
        Ok(())
    }

    async fn adopt(&self, _: &Context, item: &Item) -> Result<()> {
        self.record(format!(
            "adopt {} for {}",
            item.key.id(),
            item.owner().unwrap().id()
        ));
        Ok(())
    }

    async fn apply_remedy(&self, _: &Context, _: &Item, remedy: &str) -> Result<String> {
        self.record(format!("remedy {remedy}"));
        Ok("Unlocked it.".to_owned())
    }

    async fn refresh_credentials(&self) {
        self.record("refresh");
    }
}

fn of_kind(kind: &str, scope: &str, id: &str) -> Resource {
    Resource::new(Key::new(kind, scope, id)).tagged([("cluster/red", "owned")])
}

#[tokio::test(start_paused = true)]
async fn the_engine_repeats_waits_and_refreshes() {
    let full = Full::with(["in-parts", "flaky", "busy", "expired", "awaited"].map(ours));
    let report = destroy(full.builder()).await;
    assert_eq!(report.outcome, Outcome::Clean);
    assert_eq!(full.store.left(), [""; 0]);
    assert!(report.searched[0].calls["Delete"] >= 9);
    assert!(
        report
            .warnings
            .iter()
            .any(|it| it.contains("the store is old"))
    );
}

#[tokio::test(start_paused = true)]
async fn a_context_shows_the_callers_choices() {
    let full = Full::with([ours("a"), ours("b"), untagged("c")]);
    let mut limits = Limits::default();
    limits.stuck_after = seconds(7);
    destroy(
        full.builder()
            .limits(limits)
            .keep("thing/b".parse().unwrap())
            .skip_kind("route"),
    )
    .await;
    for fact in [
        "stuck after 7",
        "census false",
        "skips routes true",
        "owner red",
        "selects a true",
        "selects c false",
        "keeps a false",
        "keeps b true",
    ] {
        assert!(full.saw(fact), "{fact}");
    }

    let sweep = Teardown::builder().sweep(full.clone(), Sweep::new(), CancellationToken::new());
    assert_eq!(sweep.await.unwrap().owners[0].id, "red");
    assert!(full.saw("census true") && full.saw("skips routes false"));
}

#[tokio::test(start_paused = true)]
async fn kinds_batch_deletes_and_catch_typos() {
    let full = Full::with(["a", "b", "c"].map(|id| of_kind("batched", "", id)));
    let Err(StartError::UnknownKind { glob, nearest, .. }) =
        full.builder().skip_kind("routes").plan().await
    else {
        panic!("the typo was taken");
    };
    assert_eq!(
        (glob, nearest),
        ("routes".to_owned(), Some("route".to_owned()))
    );

    assert_eq!(destroy(full.builder()).await.outcome, Outcome::Clean);
    assert!(full.saw("deleted many true"));
}

#[tokio::test(start_paused = true)]
async fn refusals_and_the_caller_block_a_run() {
    let full = Full::with(["held", "fails-later", "caller", "free"].map(ours));
    let report = destroy(full.builder()).await;
    assert_eq!(report.outcome, Outcome::Blocked);
    assert_eq!(full.store.deleted(), ["free"]);
    assert!(full.saw("refused as in use true"));
    assert_eq!(entry(&report, "held").blocked_by[0].key, key("holder"));
    assert_eq!(entry(&report, "fails-later").outcome, Fate::Failed);
}

#[tokio::test(start_paused = true)]
async fn a_remedy_is_applied_only_if_allowed() {
    let full = Full::with([ours("locked")]);
    assert_eq!(
        destroy(full.builder().allow("full.unlock=blue"))
            .await
            .outcome,
        Outcome::Blocked
    );
    assert_eq!(full.store.left(), ["locked"]);

    let report = destroy(full.builder().allow("full.unlock=red")).await;
    assert_eq!(full.store.left(), [""; 0]);
    let applied = &entry(&report, "locked").remedies[0];
    assert_eq!(applied.remedy, "full.unlock=red".to_owned());
    assert_eq!(applied.change, "Unlocked it.".to_owned());
    assert_eq!(applied.risk, "It was locked on purpose.".to_owned());
}

#[tokio::test(start_paused = true)]
async fn what_is_shared_loses_only_our_mark_and_entries() {
    let full = Full::with([
        untagged("zone").tagged([("cluster/red", "shared"), ("cluster/blue", "shared")]),
        untagged("record").entry_in_shared(key("zone"), "it is our record"),
    ]);
    let report = destroy(full.builder()).await;
    assert_eq!(entry(&report, "zone").outcome, Fate::Released);
    assert_eq!(full.store.left(), ["zone"]);
    assert_eq!(
        full.store.all()[0].tags,
        Tags::from([("cluster/blue", "shared")])
    );
}

#[tokio::test(start_paused = true)]
async fn links_are_detached_and_derived_resources_adopted() {
    let full = Full::with([
        ours("machine").takes_along(key("disk")).detachable(),
        ours("disk").kept_because("it is precious"),
        ours("image").uses(key("snapshot")),
        untagged("snapshot").derived_from([key("image")], "it is behind our image"),
    ]);
    assert_eq!(destroy(full.builder()).await.outcome, Outcome::Clean);
    assert_eq!(full.store.left(), ["disk"]);
    assert!(full.saw("detach machine disk") && full.saw("adopt snapshot for red"));
}

#[tokio::test(start_paused = true)]
async fn stray_plumbing_is_removed_only_on_request() {
    let route = Resource::new(Key::new("route", "", "stray")).uses(key("net"));
    let full = Full::with([ours("net"), route]);
    assert_eq!(
        destroy(full.builder().remove_blockers(false)).await.outcome,
        Outcome::Blocked
    );
    assert_eq!(full.store.left(), ["net", "stray"]);
    assert_eq!(
        destroy(full.builder().remove_blockers(true)).await.outcome,
        Outcome::Clean
    );
    assert_eq!(full.store.left(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_gap_holds_what_it_says() {
    let gap = || Gap::new("network", Error::new(ErrorKind::Denied, "no"));
    for (gap, left) in [
        (gap(), vec!["east", "route", "west"]),
        (gap().holding_only(["thing"]), vec!["east", "west"]),
        (gap().within("east"), vec!["east", "route"]),
    ] {
        let mut full = Full::with([
            of_kind("thing", "east", "east"),
            of_kind("thing", "west", "west"),
            of_kind("route", "east", "route"),
        ]);
        full.gap = Some(gap);
        let report = destroy(full.builder()).await;
        assert_eq!(report.outcome, Outcome::Incomplete);
        assert_eq!(full.store.left(), left);

        let Gap {
            provider,
            kind,
            error,
            ..
        } = report.gaps[0].clone();
        assert_eq!((provider, kind), ("full".to_owned(), "network".to_owned()));
        assert_eq!(error.kind(), ErrorKind::Denied);
    }
}
