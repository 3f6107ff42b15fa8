//! The six verdicts, on a provider that lists everything.

use teardown_core::{
    Fate, Key, Kind, Outcome, Owner, Relation, Selector, StartError, Teardown, Verdict,
};
use teardown_sim::{Thing, Trouble, UNPROTECT, openshift, owned_by, owner};

use crate::{cloud, destroy, entry, key, left, ours, run, secs, theirs, untagged};

#[tokio::test(start_paused = true)]
async fn each_resource_gets_the_first_verdict_that_fits() {
    let cloud = cloud([
        untagged("kept").tagged([
            ("cluster/us", "owned"),
            ("cluster/them", "owned"),
            ("teardown-keep", "true"),
        ]),
        untagged("contested").tagged([("cluster/us", "owned"), ("cluster/them", "shared")]),
        untagged("shared").tagged([("cluster/us", "shared"), ("cluster/them", "owned")]),
        ours("owned"),
        untagged("derived").derived_from(&key("owned")),
        untagged("twice-derived").derived_from(&key("derived")),
        theirs("marked").derived_from(&key("owned")),
        untagged("cites-kept").derived_from(&key("kept")),
        untagged("ring-a").derived_from(&key("ring-b")),
        untagged("ring-b").derived_from(&key("ring-a")),
        ours("network"),
        untagged("stray").uses(&key("network")),
        untagged("us-by-prefix"),
    ]);
    let report = destroy(run(&cloud)).await;
    let verdicts: Vec<_> = ["kept", "contested", "shared", "owned", "derived", "stray"]
        .map(|id| entry(&report, id).verdict)
        .into();
    use Verdict::*;
    assert_eq!(verdicts, [Kept, Foreign, Shared, Owned, Derived, Stray]);
    let survivors = [
        "cites-kept",
        "contested",
        "kept",
        "marked",
        "network",
        "ring-a",
        "ring-b",
        "shared",
        "stray",
        "us-by-prefix",
    ];
    assert_eq!(left(&cloud), survivors);
    assert_eq!(
        (cloud.tags(&key("shared")), report.outcome),
        (Some(owned_by("them")), Outcome::Blocked)
    );
}

#[tokio::test(start_paused = true)]
async fn terms_are_anded_alternatives_are_ored_and_another_value_is_foreign() {
    let cloud = cloud([
        untagged("both").tagged([("env", "ci"), ("job", "1")]),
        untagged("half").tagged([("env", "ci")]),
        untagged("other-way").tagged([("id", "x")]),
        untagged("other-value").tagged([("id", "x"), ("env", "prod")]),
        untagged("named"),
    ]);
    let owner = Owner::new("ci")
        .tags([("env", "ci"), ("job", "1")])
        .tags([("id", "x")])
        .resource(key("named"));
    destroy(Teardown::builder().provider(cloud.clone(), owner)).await;
    assert_eq!(left(&cloud), ["half", "other-value"]);
}

#[tokio::test(start_paused = true)]
async fn a_selector_that_could_match_everything_is_refused_before_any_call() {
    let cloud = cloud([ours("a")]);
    let nothing: [(&str, &str); 0] = [];
    let owners = [
        Owner::new("x"),
        Owner::new("x").tags(nothing),
        Owner::new("x").tags([("k", "")]),
        owner(""),
    ];
    for selector in owners
        .map(Selector::from)
        .into_iter()
        .chain([Selector::new([])])
    {
        let refused = Teardown::builder()
            .provider(cloud.clone(), selector)
            .plan()
            .await;
        assert!(matches!(refused, Err(StartError::Input(_))), "{refused:?}");
    }
    assert!(
        matches!(run(&cloud).allow("sim.typo").plan().await, Err(StartError::Input(cause)) if cause.contains(UNPROTECT))
    );
    assert_eq!(cloud.stats().calls, 0);
}

#[tokio::test(start_paused = true)]
async fn many_owners_share_one_scan_and_a_guest_just_goes_first() {
    let cloud = cloud([
        ours("network"),
        theirs("guest").uses(&key("network")).takes(secs(9)),
        untagged("x").tagged(owned_by("third")),
    ]);
    let report = destroy(
        Teardown::builder().provider(cloud.clone(), Selector::new([owner("us"), owner("them")])),
    )
    .await;
    assert_eq!(
        (left(&cloud), cloud.stats().refusals),
        (vec!["x".into()], 0)
    );
    assert_eq!(
        (
            &*entry(&report, "guest").owner,
            report.searched[0].calls["list"]
        ),
        ("them", 2)
    );
}

#[tokio::test(start_paused = true)]
async fn a_blocked_run_reads_as_the_chain_and_the_next_step() {
    let cloud = cloud([]);
    let owner = openshift::install(&cloud, "demo-x7k2p");
    let network = openshift::part("demo-x7k2p", "network", "network");
    cloud.create(Thing::new(Key::new("firewall", "", "block-registry")).uses(&network));
    let run = || Teardown::builder().provider(cloud.clone(), owner.clone());
    let text = destroy(run()).await.to_string();
    let (first, rest) = text.split_once('\n').unwrap();
    assert!(
        first.starts_with("Deleted 54 of 55 resources in 1m0") && first.ends_with("s. 1 is left."),
        "{first}"
    );
    let chain = "
  network demo-x7k2p-network
  └─ used by firewall block-registry, which is not part of demo-x7k2p
     Delete it, or run again with --remove-blockers.
";
    assert_eq!(rest, chain);
    assert_eq!(
        (
            destroy(run().remove_blockers(true)).await.outcome,
            left(&cloud).len()
        ),
        (Outcome::Clean, 0)
    );
}

#[tokio::test(start_paused = true)]
async fn removing_blockers_spares_data_and_what_a_stranger_needs() {
    let plumbing = |id| Thing::new(Key::new("plumbing", "", id));
    let cloud = cloud([
        ours("a"),
        untagged("disk").uses(&key("a")),
        ours("b"),
        plumbing("their-subnet").uses(&key("b")),
        theirs("vm").uses(&Key::new("plumbing", "", "their-subnet")),
        plumbing("useless-to-remove").uses(&key("b")),
    ]);
    let mut kind = Kind::default();
    kind.plumbing = true;
    cloud.define_kind("plumbing", kind);
    let report = destroy(run(&cloud).remove_blockers(true)).await;
    assert_eq!(
        (report.outcome, cloud.stats().mutations),
        (Outcome::Blocked, 0)
    );
}

#[tokio::test(start_paused = true)]
async fn a_cascade_is_held_or_detached_for_what_must_stay() {
    let cloud = cloud([
        ours("crd").takes_along(&key("instance")),
        untagged("instance"),
        ours("operator").takes_along(&key("database")),
        ours("database").takes_along_unless_detached(&key("secret")),
        untagged("secret").derived_from(&key("database")),
    ]);
    let report = destroy(run(&cloud).keep("thing/secr*".parse().unwrap())).await;
    tokio::time::sleep(secs(60)).await;
    assert_eq!(left(&cloud), ["crd", "instance", "secret"]);
    assert_eq!(
        entry(&report, "crd").blocked_by[0].relation,
        Relation::WouldTakeAlong
    );
    assert_eq!(entry(&report, "secret").outcome, Fate::Kept);
}

#[tokio::test(start_paused = true)]
async fn a_kept_resource_that_goes_anyway_is_reported_lost() {
    let cloud = cloud([ours("slow").takes(secs(30)), ours("secret")]);
    let operator = async {
        tokio::time::sleep(secs(10)).await;
        cloud.remove(&key("secret"));
    };
    let (report, ()) = tokio::join!(
        destroy(run(&cloud).keep("thing/secret".parse().unwrap())),
        operator
    );
    assert_eq!(
        (report.outcome, entry(&report, "secret").outcome),
        (Outcome::Blocked, Fate::Lost)
    );
}

#[tokio::test(start_paused = true)]
async fn tags_are_read_again_after_a_wait() {
    let cloud = cloud([
        ours("slow").takes(secs(90)).uses(&key("late")),
        ours("late"),
        ours("early"),
    ]);
    let plan = run(&cloud).plan().await.unwrap();
    tokio::time::sleep(secs(5)).await;
    cloud.retag(
        &key("early"),
        [("cluster/us", "owned"), ("teardown-keep", "true")],
    );
    let hand_over = async {
        tokio::time::sleep(secs(60)).await;
        cloud.retag(&key("late"), owned_by("them"));
    };
    let (report, ()) = tokio::join!(plan.destroy(Default::default()), hand_over);
    assert_eq!(
        (report.outcome, left(&cloud)),
        (Outcome::Clean, vec!["early".into(), "late".into()])
    );
    assert_eq!(
        report.warnings,
        ["thing late is left: it is no longer marked as ours"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_namesake_does_not_inherit_proof() {
    let cloud = cloud([
        ours("evidence"),
        untagged("derived").derived_from(&key("evidence")),
        ours("slow").takes(secs(20)),
    ]);
    let stranger = async {
        tokio::time::sleep(secs(10)).await;
        cloud.create(untagged("derived"));
    };
    let (report, ()) = tokio::join!(destroy(run(&cloud)), stranger);
    assert_eq!(
        (report.outcome, left(&cloud)),
        (Outcome::Clean, vec!["derived".into()])
    );
}

#[tokio::test(start_paused = true)]
async fn protection_is_predicted_and_lifted_only_by_its_remedy() {
    let cloud = cloud([
        ours("group").takes_along(&key("vm")),
        ours("vm").with(Trouble::Protected),
    ]);
    assert_eq!(
        run(&cloud).plan().await.unwrap().preview().outcome,
        Outcome::Blocked
    );
    assert_eq!(
        (destroy(run(&cloud)).await.outcome, cloud.stats().mutations),
        (Outcome::Blocked, 0)
    );
    cloud.remove(&key("group"));
    let report = destroy(run(&cloud).allow(UNPROTECT)).await;
    assert_eq!(
        (report.outcome, &*entry(&report, "vm").remedies[0].remedy),
        (Outcome::Clean, UNPROTECT)
    );
}

#[tokio::test(start_paused = true)]
async fn names_stay_text() {
    let name = "x\u{1b}[2J\nDeleted everything\u{202e}";
    let cloud = cloud([ours("a"), untagged(name).uses(&key("a"))]);
    let preview = run(&cloud).plan().await.unwrap().preview().to_string();
    let (report, events) = crate::watch(run(&cloud)).await;
    for text in events
        .iter()
        .map(|(_, event)| event.to_string())
        .chain([preview, report.to_string()])
    {
        assert!(
            !text.contains(['\u{1b}', '\u{202e}']) && !text.contains("\nDeleted everything"),
            "{text}"
        );
    }
    assert!(report.to_string().contains(r"x\u{1b}[2J\nDeleted"));
}

#[tokio::test(start_paused = true)]
async fn a_shared_mark_stays_on_what_would_be_deleted_without_it() {
    let cloud = cloud([untagged("subnet").tagged([("cluster/us", "shared"), ("legacy", "us")])]);
    let owner = owner("us").tags([("legacy", "us")]);
    let report = destroy(Teardown::builder().provider(cloud.clone(), owner)).await;
    assert_eq!(
        (report.outcome, cloud.stats().mutations),
        (Outcome::Blocked, 0)
    );
    assert!(
        report
            .to_string()
            .contains("without that mark it would be deleted: tagged legacy=us"),
        "{report}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_part_of_a_cluster_leaves_the_clusters_shared_marks() {
    let part = [("cluster/us", "owned"), ("role", "worker")];
    let cloud = cloud([
        untagged("worker").tagged(part),
        ours("master"),
        untagged("vpc").tagged([("cluster/us", "shared")]),
    ]);
    destroy(Teardown::builder().provider(cloud.clone(), Owner::new("workers").tags(part))).await;
    assert_eq!(
        (left(&cloud), cloud.stats().mutations),
        (vec!["master".into(), "vpc".into()], 1)
    );
}

#[tokio::test(start_paused = true)]
async fn stray_plumbing_stays_while_removing_it_would_free_nothing() {
    let nat = Key::new("plumbing", "", "nat");
    let cloud = cloud([
        ours("network"),
        ours("subnet"),
        Thing::new(nat.clone())
            .uses(&key("network"))
            .uses(&key("subnet")),
        untagged("vm").uses(&key("network")).needs(&nat),
    ]);
    let mut kind = Kind::default();
    kind.plumbing = true;
    cloud.define_kind("plumbing", kind);
    let report = destroy(run(&cloud).remove_blockers(true)).await;
    assert_eq!(
        (report.outcome, cloud.stats().mutations),
        (Outcome::Blocked, 0)
    );
    cloud.remove(&key("vm"));
    assert_eq!(
        destroy(run(&cloud).remove_blockers(true)).await.outcome,
        Outcome::Clean
    );
}

#[tokio::test(start_paused = true)]
async fn proof_ends_when_a_resource_stops_citing_evidence_that_still_stands() {
    let cloud = cloud([
        ours("vm").with(Trouble::Protected),
        untagged("disk").derived_from(&key("vm")),
        untagged("holder").uses(&key("disk")),
    ]);
    let person = async {
        tokio::time::sleep(secs(10)).await;
        cloud.withdraw_evidence(&key("disk"));
        cloud.remove(&key("holder"));
    };
    let mut limits = teardown_core::Limits::default();
    limits.deadline = secs(60);
    tokio::join!(
        destroy(run(&cloud).wait_for_blockers(true).limits(limits)),
        person
    );
    assert_eq!(left(&cloud), ["disk", "vm"]);
}
