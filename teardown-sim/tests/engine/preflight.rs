//! Asking first, and choosing kinds.

use teardown_core::{Error, ErrorKind, Key, Outcome, StartError};
use teardown_sim::{Thing, Trouble, owned_by, owner};

use crate::{cloud, denied, destroy, entry, key, left, ours, run};

#[tokio::test(start_paused = true)]
async fn a_refusal_in_the_last_stage_holds_every_stage() {
    let first = cloud([
        ours("app"),
        crate::untagged("lent").tagged([("cluster/us", "shared")]),
    ]);
    let last = cloud([
        ours("machine").uses(&key("net")),
        ours("net").with(denied()),
    ])
    .named("last");
    let builder = || {
        run(&first)
            .then()
            .provider(last.clone(), owner("us"))
            .preflight(true)
    };
    let preview = builder().plan().await.unwrap().preview();
    assert_eq!(
        (preview.outcome, preview.changes()),
        (Outcome::Blocked, 0),
        "{preview}"
    );
    let report = destroy(builder()).await;
    assert_eq!(
        (
            report.outcome,
            first.stats().mutations,
            last.stats().mutations
        ),
        (Outcome::Blocked, 0, 0)
    );
    assert_eq!(
        entry(&report, "net").error.as_ref().unwrap().kind(),
        ErrorKind::Denied
    );
}

#[tokio::test(start_paused = true)]
async fn what_could_not_be_asked_is_said_and_holds_nothing() {
    let cloud = cloud([
        ours("plain"),
        ours("odd").with(Trouble::Refuses(Error::new(
            ErrorKind::Unsupported,
            "no dry run",
        ))),
    ]);
    let report = destroy(run(&cloud).preflight(true)).await;
    assert_eq!(left(&cloud), ["odd"]);
    assert!(
        report
            .warnings
            .iter()
            .any(|it| it.contains("could not ask about 1 thing: no dry run")),
        "{report}"
    );
}

#[tokio::test(start_paused = true)]
async fn choosing_a_kind_is_skipping_all_others() {
    let of = |kind, id| Thing::new(Key::new(kind, "", id)).tagged(owned_by("us"));
    let world = || {
        cloud([
            of("machine", "m").uses(&Key::new("network", "", "n")),
            of("network", "n"),
            of("bucket", "b"),
        ])
    };
    for (only, others) in [
        ("machine", ["network", "bucket"]),
        ("network", ["machine", "bucket"]),
        ("bucket", ["machine", "network"]),
    ] {
        let (one, other) = (world(), world());
        let chosen = destroy(run(&one).only_kind(only)).await;
        let skipped = destroy(run(&other).skip_kind(others[0]).skip_kind(others[1])).await;
        assert_eq!(
            (chosen.outcome, left(&one)),
            (skipped.outcome, left(&other)),
            "{only}"
        );
    }
    let slip = run(&world()).only_kind("machines").plan().await;
    assert!(matches!(slip, Err(StartError::UnknownKind { .. })));
}

#[tokio::test(start_paused = true)]
async fn a_required_stage_that_could_not_be_listed_holds_those_before_it() {
    let (first, last) = (
        cloud([ours("app")]),
        cloud([ours("net").with(denied())]).named("last"),
    );
    last.fail_listings(Some(Error::new(ErrorKind::Denied, "not yet")));
    let plan = run(&first)
        .then()
        .provider(last.clone(), owner("us"))
        .preflight(true)
        .plan()
        .await
        .unwrap();
    last.fail_listings(None);
    let report = plan.destroy(Default::default()).await;
    assert_eq!(
        (report.outcome, left(&first)),
        (Outcome::Incomplete, vec!["app".into()]),
        "{report}"
    );
}
