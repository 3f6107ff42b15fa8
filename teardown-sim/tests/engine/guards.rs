//! Each rule by which something that looks like ours is left, on a world that does not change.

use teardown_core::{
    CancellationToken, Context, Error, ErrorKind, Fate, Item, Key, Kind, Mark, Observation,
    Outcome, Owner, Provider, Remedy, Result, Sink, StartError, Step, Tags, Teardown, Verdict,
    async_trait,
};
use teardown_sim::{Cloud, Thing, Trouble, UNPROTECT, owned_by, owner};

use crate::{cloud, denied, destroy, entry, key, left, ours, run, secs, untagged};

const SHARED: [(&str, &str); 1] = [("cluster/us", "shared")];

#[tokio::test(start_paused = true)]
async fn a_gap_holds_deletes() {
    let cloud = cloud([
        ours("a"),
        Thing::new(Key::new("hidden", "", "b")).needs(&key("a")),
    ]);
    cloud.fail_listing_of("hidden", Some(Error::new(ErrorKind::Denied, "no")));
    assert_eq!(destroy(run(&cloud)).await.outcome, Outcome::Incomplete);
    assert_eq!(cloud.stats().mutations, 0);
}

#[tokio::test(start_paused = true)]
async fn the_callers_identity_stays_with_what_it_needs() {
    let cloud = cloud([
        ours("user").needs(&key("policy")),
        ours("policy"),
        ours("other"),
    ]);
    cloud.acting_as(&key("user"));
    assert_eq!(destroy(run(&cloud)).await.outcome, Outcome::Blocked);
    assert_eq!(left(&cloud), ["policy", "user"]);
}

#[tokio::test(start_paused = true)]
async fn a_name_proves_ownership_only_as_a_whole() {
    let names = ["us-role", "us-role-2", "bus-role", "us2-role"];
    let cloud = cloud(names.map(|id| untagged(id).described(|it| it.named_after("us", "-role"))));
    destroy(run(&cloud)).await;
    assert_eq!(left(&cloud), ["bus-role", "us-role-2", "us2-role"]);
}

#[tokio::test(start_paused = true)]
async fn an_entry_is_ours_only_in_a_shared_container() {
    let entry_in = |zone: &'static str| {
        untagged(&format!("in-{zone}"))
            .described(move |it| it.entry_in_shared(key(zone), "a record"))
    };
    let cloud = cloud([
        untagged("shared").tagged(SHARED),
        untagged("other"),
        ours("owned"),
    ]);
    for zone in ["shared", "other", "owned"] {
        cloud.create(entry_in(zone));
    }
    destroy(run(&cloud)).await;
    assert_eq!(left(&cloud), ["in-other", "in-owned", "other", "shared"]);
}

#[tokio::test(start_paused = true)]
async fn what_was_released_stays_though_it_cites_what_was_ours() {
    let snapshot = untagged("snapshot")
        .tagged(SHARED)
        .described(|it| it.derived_from([key("image")], "behind it"));
    let cloud = cloud([ours("image"), snapshot]);
    assert_eq!(destroy(run(&cloud)).await.outcome, Outcome::Clean);
    assert_eq!(cloud.tags(&key("snapshot")), Some(Tags::default()));
}

#[tokio::test(start_paused = true)]
async fn a_shared_mark_stays_while_the_evidence_that_it_cites_does() {
    for image in [
        ours("image").with(denied()),
        ours("image").with(Trouble::Protected),
    ] {
        let cloud = cloud([
            image,
            untagged("snapshot")
                .tagged(SHARED)
                .derived_from(&key("image")),
        ]);
        for _ in 0..2 {
            assert_eq!(destroy(run(&cloud)).await.outcome, Outcome::Blocked);
            assert_eq!(cloud.tags(&key("snapshot")), Some(SHARED.into()));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn what_is_ours_is_never_detached() {
    let cloud = cloud([
        ours("vm").takes_along_unless_detached(&key("disk")),
        ours("disk").with(Trouble::Protected),
    ]);
    assert_eq!(destroy(run(&cloud)).await.outcome, Outcome::Blocked);
    assert_eq!(cloud.stats().mutations, 0);
}

#[tokio::test(start_paused = true)]
async fn a_saved_plan_confines_the_run() {
    let cloud = cloud([ours("planned"), ours("replaced")]);
    let plan = run(&cloud).plan().await.unwrap().preview();
    cloud.create(ours("new"));
    cloud.create(ours("replaced"));
    assert_eq!(
        destroy(run(&cloud).within(plan)).await.outcome,
        Outcome::Blocked
    );
    assert_eq!(left(&cloud), ["new", "replaced"]);
}

#[tokio::test(start_paused = true)]
async fn a_keep_mark_keeps_in_any_case_and_with_any_value_but_no() {
    let marked = |(key, value): (&str, &str)| {
        untagged(&format!("{key}={value}")).tagged([("cluster/us", "owned"), (key, value)])
    };
    let keeping = [
        ("TEARDOWN-KEEP", "please"),
        ("Teardown-Keep", "true"),
        ("teardown-keep", ""),
        ("teardown-keep", "1"),
        ("teardown-keep", "yes"),
    ];
    let others = [
        ("teardown-keep", "false"),
        ("teardown-keep", "No"),
        ("teardown-keep", "0"),
        ("teardown-keeper", "true"),
    ];
    let cloud = cloud(keeping.into_iter().chain(others).map(marked));
    assert_eq!(destroy(run(&cloud)).await.outcome, Outcome::Clean);
    assert_eq!(
        left(&cloud),
        keeping.map(|(key, value)| format!("{key}={value}"))
    );
}

#[tokio::test(start_paused = true)]
async fn a_keep_rule_is_trimmed() {
    let cloud = cloud([
        untagged("a").tagged([("cluster/us", "owned"), ("env", "prod")]),
        ours("b"),
        ours("c"),
    ]);
    destroy(
        run(&cloud)
            .keep("env = prod".parse().unwrap())
            .keep(" thing / b ".parse().unwrap()),
    )
    .await;
    assert_eq!(left(&cloud), ["a", "b"]);
}

#[tokio::test(start_paused = true)]
async fn a_key_with_our_value_and_anothers_is_foreign() {
    for values in [["red", "blue"], ["red", "yellow"]] {
        let mut tags = Tags::default();
        for value in values {
            tags.insert_also("team", value);
        }
        let cloud = cloud([untagged("segment").tagged(tags)]);
        let report = destroy(
            Teardown::builder().provider(cloud.clone(), Owner::new("red").tags([("team", "red")])),
        )
        .await;
        assert_eq!(entry(&report, "segment").verdict, Verdict::Foreign);
        assert_eq!(left(&cloud), ["segment"]);
    }
}

#[tokio::test(start_paused = true)]
async fn another_tools_mark_keeps_until_its_remedy_is_allowed_and_ours_always_does() {
    let backup = |thing: Thing| thing.described(|it| it.kept_by_tool("it is a backup", UNPROTECT));
    let cloud = cloud([backup(ours("backup")), backup(crate::kept("pinned"))]);
    let report = destroy(run(&cloud)).await;
    assert_eq!(&*entry(&report, "backup").evidence, "it is a backup");
    assert_eq!(left(&cloud), ["backup", "pinned"]);
    destroy(run(&cloud).allow(UNPROTECT)).await;
    assert_eq!(left(&cloud), ["pinned"]);
}

#[tokio::test(start_paused = true)]
async fn a_controlled_dependent_holds_its_parent_until_a_remedy_lets_both_go() {
    let shop = || Owner::new("shop").tags([("app", "shop")]);
    let database = untagged("database")
        .tagged([("app", "postgres")])
        .derived_from(&key("cluster"));
    let cloud = cloud([
        untagged("cluster")
            .tagged([("app", "shop")])
            .takes_along_unless_detached(&key("database")),
        database.described(|it| it.controlled_by(key("cluster"), UNPROTECT)),
    ]);
    let report = destroy(Teardown::builder().provider(cloud.clone(), shop())).await;
    assert_eq!(
        entry(&report, "cluster").error.as_ref().unwrap().remedies(),
        [UNPROTECT]
    );
    assert_eq!(entry(&report, "database").outcome, Fate::Left);
    assert_eq!(cloud.stats().mutations, 0);

    let report = destroy(
        Teardown::builder()
            .provider(cloud.clone(), shop())
            .allow(UNPROTECT),
    )
    .await;
    assert_eq!(report.outcome, Outcome::Clean);
    assert!(left(&cloud).is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_misspelt_keep_is_refused_at_once_if_the_run_would_wait() {
    let cloud = cloud([ours("database"), untagged("client").uses(&key("database"))]);
    let refused = run(&cloud)
        .keep("thing/databse".parse().unwrap())
        .wait_for_blockers(true)
        .plan()
        .await;
    assert!(
        matches!(refused, Err(StartError::UnmatchedKeep { .. })),
        "{refused:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_misspelt_keep_is_refused_before_a_change_that_only_a_later_listing_allows() {
    let cloud = cloud([ours("database"), untagged("client").uses(&key("database"))]);
    let plan = run(&cloud)
        .keep("thing/databse".parse().unwrap())
        .plan()
        .await
        .unwrap();
    cloud.remove(&key("client"));
    tokio::time::sleep(secs(5)).await;
    let report = plan.destroy(CancellationToken::new()).await;
    assert_eq!(report.outcome.exit_code(), 1);
    assert!(report.to_string().contains("thing/databse"), "{report}");
    assert_eq!(cloud.stats().mutations, 0);
}

/// Panics in whichever of its declarations is named.
struct Buggy(Cloud, &'static str);

impl Buggy {
    fn fail_in(&self, method: &str) {
        if self.1 == method {
            std::panic::resume_unwind(Box::new("planted bug"));
        }
    }
}

#[async_trait]
impl Provider for Buggy {
    async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()> {
        self.0.discover(cx, sink).await
    }

    async fn delete(&self, cx: &Context, item: &Item) -> Result<Step> {
        self.0.delete(cx, item).await
    }

    async fn observe(&self, cx: &Context, item: &Item) -> Result<Observation> {
        self.0.observe(cx, item).await
    }

    fn kind(&self, kind: &str) -> Kind {
        self.fail_in(kind);
        self.0.kind(kind)
    }

    fn marks(&self) -> Vec<Mark> {
        self.fail_in("marks");
        self.0.marks()
    }

    fn remedies(&self) -> Vec<Remedy> {
        self.fail_in("remedies");
        Vec::new()
    }
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_a_providers_declarations_does_not_reach_the_embedder() {
    let cloud = cloud([
        ours("a"),
        Thing::new(Key::new("odd", "", "b")).tagged(owned_by("us")),
    ]);
    let run = |bug| Teardown::builder().provider(Buggy(cloud.clone(), bug), owner("us"));
    for bug in ["marks", "remedies"] {
        let refused = run(bug).plan().await.unwrap_err();
        assert!(refused.to_string().contains("planted bug"), "{refused}");
    }
    let report = destroy(run("odd")).await;
    assert!(
        report
            .to_string()
            .contains("the provider panicked: planted bug"),
        "{report}"
    );
    assert_eq!(left(&cloud), ["b"]);
}
