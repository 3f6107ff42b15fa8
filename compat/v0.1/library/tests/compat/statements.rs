//! What the engine makes of each link and claim that a provider can state.

use teardown_core::{Key, Outcome, Owner, Resource, Teardown, Verdict};

use crate::{
    destroy, entry, key,
    store::{Store, ours, untagged},
};

fn kept(id: &str) -> Resource {
    untagged(id).tagged([("cluster/red", "owned"), ("teardown-keep", "true")])
}

#[tokio::test(start_paused = true)]
async fn three_methods_make_a_provider() {
    let store = Store::with([ours("a"), kept("b"), untagged("c")]);
    assert!(store.builder().owners().eq([("Store", "red")]));
    assert_eq!(destroy(store.builder()).await.outcome, Outcome::Clean);
    assert_eq!(store.left(), ["b", "c"]);
    assert_eq!(
        destroy(Store::default().builder()).await.outcome,
        Outcome::NothingFound
    );
}

#[tokio::test(start_paused = true)]
async fn links_set_the_order() {
    let barrier = Key::barrier("compute");
    for pair in [
        [ours("slow").uses(key("last")), ours("last")],
        [ours("slow"), ours("last").used_by(key("slow"))],
        [ours("slow").goes_before(key("last")), ours("last")],
        [ours("slow"), ours("last").goes_after(key("slow"))],
        [
            ours("slow").goes_before(barrier.clone()),
            ours("last").goes_after(barrier),
        ],
        [
            untagged("slow").derived_from([key("last")], "it is its part"),
            ours("last"),
        ],
        [
            untagged("slow").derived_while([key("last")], "it is its part"),
            ours("last"),
        ],
    ] {
        let store = Store::with(pair.clone());
        assert_eq!(
            destroy(store.builder()).await.outcome,
            Outcome::Clean,
            "{pair:?}"
        );
        assert_eq!(store.deleted(), ["slow", "last"], "{pair:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn links_hold_what_would_harm_something_kept() {
    for pair in [
        [kept("kept").uses(key("held")), ours("held")],
        [kept("kept").needs(key("held")), ours("held")],
        [kept("kept"), ours("held").needed_by(key("kept"))],
        [kept("kept"), ours("held").takes_along(key("kept"))],
        [kept("kept").goes_with(key("held")), ours("held")],
    ] {
        let store = Store::with(pair.clone());
        store.put(ours("free"));
        destroy(store.builder()).await;
        assert_eq!(store.left(), ["held", "kept"], "{pair:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn claims_prove_or_spare() {
    let store = Store::with([
        untagged("red-queue").named_after("red", "-queue"),
        untagged("red-queue-2").named_after("red", "-queue"),
        untagged("lookalike").resembles_ours("it has our prefix"),
        untagged("other"),
        untagged("others-part").derived_from([key("other")], "it is its part"),
        ours("backup").kept_because("it is a backup"),
        ours("managed").foreign_because("another tool manages it"),
    ]);
    let report = destroy(store.builder()).await;
    assert_eq!(store.deleted(), ["red-queue"]);
    assert_eq!(entry(&report, "red-queue").verdict, Verdict::Derived);
    assert_eq!(entry(&report, "backup").verdict, Verdict::Kept);
}

#[tokio::test(start_paused = true)]
async fn an_owner_may_name_its_resources() {
    let store = Store::with([
        untagged("direct"),
        untagged("resolved").named_as(key("alias")),
        untagged("remains").part_of_named(key("gone"), "it was inside"),
        untagged("other"),
    ]);
    let owner = Owner::new("named")
        .resource(key("direct"))
        .resource(key("alias"))
        .resource(key("gone"));
    let report = destroy(Teardown::builder().provider(store.clone(), owner)).await;
    assert_eq!(report.outcome, Outcome::Clean);
    assert_eq!(store.left(), ["other"]);
}

#[tokio::test(start_paused = true)]
async fn a_saved_plan_need_not_list_what_a_remedy_made() {
    let store = Store::with([ours("planned")]);
    let preview = store.builder().plan().await.unwrap().preview();
    store.put(ours("new"));
    store.put(ours("exemption").made_by_remedy());
    assert_eq!(
        destroy(store.builder().within(preview)).await.outcome,
        Outcome::Blocked
    );
    assert_eq!(store.left(), ["new"]);
}
