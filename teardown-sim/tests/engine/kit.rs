//! The kit keeps its rules without the author's help; named providers share a run; stores of data are held.

use std::sync::{Arc, Mutex};

use teardown_core::{
    Api, Context, Data, DataPolicy, Error, ErrorKind, Gap, Item, Key, Kind, Mark, Observation,
    Outcome, Provider, Resource, Result, Sink, Step, Teardown, async_trait,
    kit::{self, Harness, KindHandler, Operation},
};
use teardown_sim::{Cloud, MARK, Thing, owned_by, owner};

use crate::{cloud, destroy, destroy_while, key, left, ours, run, untagged};

/// One kind, whose handler answers as it is told, beside a kind that is always listed.
struct Canned {
    listing: Result<Vec<Resource>>,
    reading: Mutex<Result<Option<Resource>>>,
    operation: Result<Operation>,
    changes: Mutex<Vec<String>>,
}

struct Things;
struct Others;

impl Default for Canned {
    fn default() -> Self {
        Self {
            listing: Ok(Vec::new()),
            reading: Mutex::new(Ok(None)),
            operation: Ok(Operation::Unknown),
            changes: Mutex::default(),
        }
    }
}

impl kit::ByKind for Canned {
    const NAME: &str = "canned";

    fn handlers(&self) -> &[&dyn KindHandler<Self>] {
        &[&Things, &Others]
    }

    fn marks(&self) -> Vec<Mark> {
        vec![Mark::key_prefix(MARK)]
    }
}

#[async_trait]
impl KindHandler<Canned> for Things {
    fn name(&self) -> &str {
        "thing"
    }

    async fn list(&self, canned: &Canned, _: &Context) -> Result<Vec<Resource>> {
        canned.listing.clone()
    }

    async fn get(&self, canned: &Canned, cx: &Context, _: &Key) -> Result<Option<Resource>> {
        cx.call("get", || async { canned.reading.lock().unwrap().clone() })
            .await
    }

    async fn delete(&self, canned: &Canned, cx: &Context, item: &Item) -> Result<Step> {
        cx.call(Api::new("delete").rate(1, 0.02), || async { Ok(()) })
            .await?;
        canned
            .changes
            .lock()
            .unwrap()
            .push(format!("delete {}", item.key.id()));
        Ok(Step::Progress)
    }

    async fn operation(
        &self,
        canned: &Canned,
        _: &Context,
        _: &Item,
        _: &str,
    ) -> Result<Operation> {
        canned.operation.clone()
    }

    async fn untag(&self, canned: &Canned, _: &Context, _: &Item, keys: &[&str]) -> Result<()> {
        canned
            .changes
            .lock()
            .unwrap()
            .push(format!("untag {keys:?}"));
        Ok(())
    }
}

#[async_trait]
impl KindHandler<Canned> for Others {
    fn name(&self) -> &str {
        "other"
    }

    async fn list(&self, _: &Canned, _: &Context) -> Result<Vec<Resource>> {
        Ok(vec![Resource::new(Key::new("other", "", "b"))])
    }

    async fn get(&self, _: &Canned, _: &Context, key: &Key) -> Result<Option<Resource>> {
        Ok(Some(Resource::new(key.clone())))
    }

    async fn delete(&self, _: &Canned, _: &Context, _: &Item) -> Result<Step> {
        Err(error(ErrorKind::Denied))
    }
}

fn error(kind: ErrorKind) -> Error {
    Error::new(kind, "no").with_operation("get")
}

fn version(incarnation: &str) -> Resource {
    Resource::new(key("a"))
        .tagged(owned_by("us"))
        .with_incarnation(incarnation)
}

fn harness(canned: Canned) -> (Arc<Canned>, Harness) {
    let canned = Arc::new(canned);
    (canned.clone(), Harness::new(canned, owner("us")).unwrap())
}

fn reading(reading: Result<Option<Resource>>) -> Canned {
    Canned {
        reading: Mutex::new(reading),
        ..Canned::default()
    }
}

#[tokio::test(start_paused = true)]
async fn a_listing_that_fails_in_any_way_is_a_gap_and_the_other_kinds_are_still_listed() {
    for kind in [
        ErrorKind::Denied,
        ErrorKind::NotFound,
        ErrorKind::Unsupported,
        ErrorKind::Credentials,
    ] {
        let (_, harness) = harness(Canned {
            listing: Err(error(kind)),
            ..Canned::default()
        });
        let found = harness.discover().await.unwrap();
        assert_eq!(
            (found.gaps, found.resources.len()),
            (vec![Gap::new("thing", error(kind))], 1)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn only_not_found_means_gone_and_only_for_the_resource_itself() {
    use ErrorKind::{Denied, InUse, NotFound};
    let present = || Ok(Observation::Present(Box::new(version("1"))));
    let exists = || Ok(Some(version("1")));
    for (operation, read, expected) in [
        (
            Ok(Operation::Unknown),
            Err(error(NotFound)),
            Ok(Observation::Gone),
        ),
        (Ok(Operation::Unknown), Err(error(Denied)), Err(Denied)),
        (
            Ok(Operation::Unknown),
            Ok(Some(Resource::new(key("another")))),
            Err(ErrorKind::Invalid),
        ),
        (Err(error(NotFound)), exists(), present()),
        (Ok(Operation::Failed(error(NotFound))), exists(), present()),
        (
            Ok(Operation::Failed(error(InUse))),
            exists(),
            Ok(Observation::Failed(error(InUse))),
        ),
        (
            Ok(Operation::Running),
            Ok(None),
            Ok(Observation::Deleting(None)),
        ),
        (Err(error(Denied)), Ok(None), Err(Denied)),
    ] {
        let (_, harness) = harness(Canned {
            operation,
            ..reading(read)
        });
        let item = harness
            .item(version("1"))
            .with_token(Some("operation".into()));
        assert_eq!(
            harness.observe(&item).await.map_err(|it| it.kind()),
            expected
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_delete_is_sent_only_while_the_same_version_has_the_name_and_is_ours() {
    for (read, is_sent) in [
        (Ok(Some(version("1"))), true),
        (Ok(Some(version("2"))), false),
        (
            Ok(Some(
                version("1").tagged([("cluster/us", "owned"), ("note", "new")]),
            )),
            true,
        ),
        (Ok(Some(version("1").tagged(crate::KEPT))), false),
        (Ok(Some(version("1").tagged(owned_by("them")))), false),
        (Ok(Some(version("1").tagged([("note", "new")]))), false),
        (Ok(None), false),
        (Err(error(ErrorKind::Denied)), false),
    ] {
        let (canned, harness) = harness(reading(read));
        assert_eq!(
            harness.delete(&harness.item(version("1"))).await.is_ok(),
            is_sent
        );
        assert_eq!(canned.changes.lock().unwrap().len(), usize::from(is_sent));
    }
}

#[tokio::test(start_paused = true)]
async fn a_delete_that_waits_for_its_rate_limit_goes_back_to_the_gate() {
    let canned = Arc::new(Canned {
        listing: Ok(vec![version("1")]),
        ..reading(Ok(Some(version("1"))))
    });
    let keep = || *canned.reading.lock().unwrap() = Ok(Some(version("1").tagged(crate::KEPT)));
    destroy_while(
        Teardown::builder().provider(canned.clone(), owner("us")),
        10,
        keep,
    )
    .await;
    assert_eq!(*canned.changes.lock().unwrap(), ["delete a"]);
}

#[tokio::test(start_paused = true)]
async fn release_removes_only_our_shared_marks_and_sends_nothing_without_one() {
    let (canned, harness) = harness(Canned::default());
    for value in ["owned", "shared"] {
        let item =
            harness.item(version("1").tagged([("cluster/us", value), ("cluster/them", "shared")]));
        harness
            .provider()
            .release(&harness.context(), &item)
            .await
            .unwrap();
    }
    assert_eq!(*canned.changes.lock().unwrap(), [r#"untag ["cluster/us"]"#]);
}

#[tokio::test(start_paused = true)]
async fn paging_passes_empty_pages_and_refuses_a_token_that_comes_twice() {
    let (_, harness) = harness(Canned::default());
    let cx = harness.context();
    let ending_in = |last: &'static str| {
        cx.pages("list", move |token| async move {
            Ok(match token.as_deref() {
                None => (vec![1], Some("a".into())),
                Some("a") => (vec![], Some("b".into())),
                _ => (vec![2], Some(last.into())),
            })
        })
    };
    assert_eq!(ending_in("").await.unwrap(), [1, 2]);
    assert_eq!(ending_in("a").await.unwrap_err().kind(), ErrorKind::Invalid);
    assert_eq!(harness.calls()["list"], 6);
}

#[tokio::test(start_paused = true)]
async fn two_accounts_share_a_run_under_names_of_their_own() {
    let (one, other) = (cloud([ours("a")]), cloud([ours("a"), ours("b")]));
    assert!(
        run(&one)
            .provider(other.clone(), owner("us"))
            .plan()
            .await
            .is_err()
    );
    let chosen: Box<dyn Provider> = Box::new(other.clone());
    let report = destroy(run(&one).provider_named("other", chosen, owner("us"))).await;
    assert_eq!(
        report
            .resources
            .iter()
            .filter(|it| &*it.provider == "other")
            .count(),
        2
    );
    assert!(report.outcome.is_clean() && left(&one).is_empty() && left(&other).is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_managed_store_is_held_with_what_it_needs_and_what_would_take_it_along() {
    let database = Key::new("database", "", "orders");
    let cloud = cloud([
        Thing::new(database.clone())
            .tagged(owned_by("us"))
            .needs(&key("key")),
        ours("key"),
        ours("stack").takes_along(&database),
        ours("cache"),
    ]);
    cloud.define_kind("database", Kind::default().with_data(Data::Store));
    assert_eq!(destroy(run(&cloud)).await.outcome, Outcome::Blocked);
    assert_eq!(left(&cloud), ["orders", "key", "stack"]);
    assert_eq!(
        destroy(run(&cloud).data(DataPolicy::Delete)).await.outcome,
        Outcome::Clean
    );
    assert!(left(&cloud).is_empty());
}

#[tokio::test(start_paused = true)]
async fn what_holds_data_is_never_plumbing() {
    let cloud = cloud([ours("network"), untagged("stray").uses(&key("network"))]);
    cloud.define_kind(
        "thing",
        Kind::default().with_plumbing(true).with_data(Data::Storage),
    );
    destroy(run(&cloud).remove_blockers(true)).await;
    assert_eq!(left(&cloud), ["network", "stray"]);
}

struct WithGap(Cloud, Gap);

#[async_trait]
impl Provider for WithGap {
    async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()> {
        sink.gap(self.1.clone());
        self.0.discover(cx, sink).await
    }

    async fn delete(&self, cx: &Context, item: &Item) -> Result<Step> {
        self.0.delete(cx, item).await
    }

    async fn observe(&self, cx: &Context, item: &Item) -> Result<Observation> {
        self.0.observe(cx, item).await
    }
}

#[tokio::test(start_paused = true)]
async fn a_skipped_kinds_gap_counts_only_if_its_provider_says_so_and_it_holds_something() {
    let gap = || Gap::new("disk", error(ErrorKind::Denied));
    for (gap, outcome, is_left) in [
        (gap(), Outcome::Clean, false),
        (gap().even_if_skipped(), Outcome::Incomplete, true),
        (
            gap().even_if_skipped().holding_only(["machine"]),
            Outcome::Clean,
            false,
        ),
    ] {
        let cloud = cloud([ours("a")]);
        let builder = Teardown::builder().provider(WithGap(cloud.clone(), gap), owner("us"));
        assert_eq!(destroy(builder.skip_kind("disk")).await.outcome, outcome);
        assert_eq!(left(&cloud).len(), usize::from(is_left));
    }
}

/// It cannot name its kinds, and lists only a stack that takes a database along.
struct Stacks;

#[async_trait]
impl Provider for Stacks {
    fn kind(&self, kind: &str) -> Kind {
        Kind::default().with_data(if kind == "database" {
            Data::Store
        } else {
            Data::None
        })
    }

    async fn discover(&self, _: &Context, sink: &Sink) -> Result<()> {
        sink.found(version("1").takes_along(Key::new("database", "", "orders")));
        Ok(())
    }

    async fn delete(&self, _: &Context, _: &Item) -> Result<Step> {
        Ok(Step::Gone)
    }

    async fn observe(&self, _: &Context, _: &Item) -> Result<Observation> {
        Ok(Observation::Gone)
    }
}

#[tokio::test(start_paused = true)]
async fn a_store_that_only_a_link_names_holds_what_would_take_it_along() {
    let report = destroy(Teardown::builder().provider(Stacks, owner("us"))).await;
    assert_eq!(
        (report.outcome, report.resources[0].attempts),
        (Outcome::Blocked, 0)
    );
}
