//! Which owners a sweep takes, and how they share one run.

use std::time::Duration;

use teardown_core::{
    Builder, CancellationToken, Error, ErrorKind, Key, Outcome, StartError, StateDir, Sweep,
    SweepReport, Swept, Tags, Teardown, Tenure, Timestamp,
};
use teardown_sim::{Cloud, RateLimit, Thing, Trouble, Weather, openshift, owned_by};

use crate::{cloud, cloud_in, key, left, secs, untagged};

pub(crate) const DAY: Duration = Duration::from_secs(24 * 3600);

pub(crate) fn aged(id: &str, owner: &str, days: u32) -> Thing {
    untagged(id)
        .tagged(owned_by(owner))
        .created(Timestamp::now() - DAY * days)
}

pub(crate) fn with_tag(owner: &str, key: &str, value: &str) -> Tags {
    owned_by(owner).iter().chain([(key, value)]).collect()
}

pub(crate) fn old_ci() -> Sweep {
    Sweep::new()
        .include("ci*")
        .older_than(DAY)
        .delete_in("simulated")
}

pub(crate) async fn sweep_with(
    builder: Builder,
    cloud: &Cloud,
    rules: Sweep,
) -> Result<SweepReport, StartError> {
    builder
        .seed(1)
        .sweep(cloud.clone(), rules, CancellationToken::new())
        .await
}

pub(crate) async fn sweep(cloud: &Cloud, rules: Sweep) -> SweepReport {
    sweep_with(Teardown::builder(), cloud, rules).await.unwrap()
}

#[track_caller]
pub(crate) fn swept<'r>(report: &'r SweepReport, id: &str) -> &'r Swept {
    report
        .owners
        .iter()
        .find(|owner| owner.id == id)
        .unwrap_or_else(|| panic!("{id} is not in: {report}"))
}

#[tokio::test(start_paused = true)]
async fn only_owners_that_are_included_old_dated_and_unkept_go() {
    let cloud = cloud([
        aged("leak", "ci-leak", 3),
        aged("production", "prod", 900),
        aged("old-part", "ci-young", 3),
        aged("new-part", "ci-young", 0),
        aged("old-evidence", "ci-busy", 3),
        untagged("new-derived")
            .derived_from(&key("old-evidence"))
            .created(Timestamp::now()),
        untagged("undated").tagged(owned_by("ci-undated")),
        aged("beside-kept", "ci-kept", 3),
        untagged("kept").tagged(with_tag("ci-kept", "teardown-keep", "true")),
        aged("evidence", "ci-kept-derived", 3),
        untagged("kept-derived")
            .tagged([("teardown-keep", "true")])
            .derived_from(&key("evidence")),
        aged("excluded", "ci-excluded", 3),
        untagged("lent")
            .tagged([("cluster/ci-guest", "shared")])
            .created(Timestamp::UNIX_EPOCH),
    ]);
    let mut before = left(&cloud);
    let report = sweep(&cloud, old_ci().exclude("*-excluded")).await;
    before.retain(|id| id != "leak");
    assert_eq!(
        (report.outcome, left(&cloud), cloud.stats().mutations),
        (Outcome::Clean, before, 1)
    );
    for (owner, reason) in [
        ("prod", "not included"),
        ("ci-young", "younger than 1d"),
        ("ci-busy", "younger than 1d"),
        ("ci-undated", "age is unknown"),
        ("ci-kept", "thing kept is kept"),
        ("ci-kept-derived", "thing kept-derived is kept"),
        ("ci-excluded", "excluded by *-excluded"),
    ] {
        assert!(
            !swept(&report, owner).due && swept(&report, owner).reason.contains(reason),
            "{owner}: {report}"
        );
    }
    assert_eq!(
        report.owners.len(),
        8,
        "a shared mark makes no owner: {report}"
    );
}

#[tokio::test(start_paused = true)]
async fn an_expiry_counts_once_it_has_passed_and_speaks_for_the_whole_owner() {
    let expiring = |id: &str, owner: &str, value: &str| {
        aged(id, owner, 0).tagged(with_tag(owner, "expirationDate", value))
    };
    let cloud = cloud([
        expiring("expired", "a", "2020-01-01T10:00+00:00"),
        expiring("later", "ci-b", "2999-01-01").created(Timestamp::UNIX_EPOCH),
        expiring("unreadable", "ci-c", "never").created(Timestamp::UNIX_EPOCH),
        expiring("debug-vm", "prod", "2020-01-01"),
        aged("database", "prod", 900),
        expiring("extended", "d", "2999-01-01"),
        expiring("first", "d", "2020-01-01"),
    ]);
    openshift::install(&cloud, "e");
    cloud.retag(
        &openshift::part("e", "network", "network"),
        with_tag("e", "teardown-expires", "2020-01-01"),
    );
    assert_eq!(
        sweep(&cloud, old_ci())
            .await
            .owners
            .iter()
            .filter(|owner| owner.due)
            .count(),
        0
    );
    sweep(&cloud, Sweep::new().delete_in("simulated")).await;
    assert_eq!(
        left(&cloud),
        [
            "database",
            "debug-vm",
            "extended",
            "first",
            "later",
            "unreadable"
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_mistaken_sweep_changes_nothing() {
    let cloud = cloud([aged("a", "ci-a", 3), aged("b", "ci-b", 3)]);
    let refusal = async |rules| {
        sweep_with(Teardown::builder(), &cloud, rules)
            .await
            .unwrap_err()
            .to_string()
    };
    assert!(
        refusal(Sweep::new().older_than(DAY).delete_in("simulated"))
            .await
            .contains("old does not mean leaked")
    );
    assert!(
        refusal(old_ci().include(""))
            .await
            .contains("must not be empty")
    );
    assert_eq!(cloud.stats().calls, 0);
    assert!(
        refusal(old_ci().max_owners(1))
            .await
            .contains("2 owners are due, but max-owners is 1")
    );
    let typo = sweep_with(
        Teardown::builder().keep("thing/aa".parse().unwrap()),
        &cloud,
        old_ci(),
    )
    .await;
    assert!(matches!(typo, Err(StartError::UnmatchedKeep { .. })));
    assert_eq!(
        sweep(&cloud, old_ci().delete_in("another")).await.outcome,
        Outcome::Incomplete
    );
    assert_eq!(cloud.stats().mutations, 0);
}

#[tokio::test(start_paused = true)]
async fn a_listing_that_fails_after_the_census_skips_every_owner() {
    let cloud = cloud([aged("a", "ci-a", 3)]);
    let outage = async {
        tokio::time::sleep(Duration::from_millis(50)).await;
        cloud.fail_listings(Some(Error::new(ErrorKind::Denied, "no")));
    };
    let (report, ()) = tokio::join!(sweep(&cloud, old_ci()), outage);
    assert_eq!(
        (report.outcome, cloud.stats().mutations),
        (Outcome::Incomplete, 0)
    );
    assert_eq!(
        swept(&report, "ci-a").reason,
        "resources could not be listed"
    );
}

#[tokio::test(start_paused = true)]
async fn a_list_changes_nothing_and_says_what_would_block_even_an_owner_that_is_not_due() {
    let cloud = cloud([
        aged("a", "ci-a", 3),
        aged("network", "prod", 9),
        untagged("stray").uses(&key("network")),
    ]);
    let report = sweep(&cloud, old_ci().list_in("simulated")).await;
    assert_eq!(
        (report.outcome, cloud.stats().mutations),
        (Outcome::Clean, 0)
    );
    let text = report.to_string();
    assert!(
        text.contains("ci-a     3d00h          1  due") && text.contains("└─ used by thing stray"),
        "{text}"
    );
}

#[tokio::test(start_paused = true)]
async fn any_tag_can_name_the_owners() {
    let team = |id, team| {
        untagged(id)
            .tagged([("team", team)])
            .created(Timestamp::UNIX_EPOCH)
    };
    let cloud = cloud([
        team("a", "ci-red"),
        team("b", "blue"),
        aged("c", "ci-cluster", 3),
    ]);
    let report = sweep(&cloud, old_ci().owners_by_tag("team")).await;
    assert_eq!(
        (swept(&report, "team=ci-red").outcome, left(&cloud)),
        (Some(Outcome::Clean), vec!["b".into(), "c".into()])
    );
}

#[tokio::test(start_paused = true)]
async fn a_guest_goes_before_its_host_and_a_guest_that_stays_blocks_it() {
    let lent = |host: &str, guest: &str| with_tag(host, &format!("cluster/{guest}"), "shared");
    let cloud = cloud([
        aged("network", "ci-host", 3),
        untagged("subnet")
            .tagged(lent("ci-host", "ci-guest"))
            .uses(&key("network")),
        aged("vm", "ci-guest", 3)
            .uses(&key("subnet"))
            .takes(secs(50)),
        aged("busy-subnet", "ci-landlord", 3).tagged(lent("ci-landlord", "ci-young")),
        aged("young-vm", "ci-young", 0).uses(&key("busy-subnet")),
    ]);
    let report = sweep(&cloud, old_ci()).await;
    assert_eq!(
        (left(&cloud), cloud.stats().refusals),
        (vec!["busy-subnet".into(), "young-vm".into()], 0)
    );
    let outcomes = ["ci-host", "ci-guest", "ci-landlord", "ci-young"]
        .map(|owner| swept(&report, owner).outcome);
    assert_eq!(
        outcomes,
        [
            Some(Outcome::Clean),
            Some(Outcome::Clean),
            Some(Outcome::Blocked),
            None
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn each_owner_has_its_own_outcome_and_budget() {
    let busy = Trouble::Refuses(Error::new(ErrorKind::Transient, "busy"));
    let cloud = cloud([
        aged("fine", "ci-fine", 3),
        aged("stuck", "ci-stuck", 3).with(busy),
        aged("first", "ci-slow", 3)
            .takes(secs(200))
            .uses(&key("second")),
        aged("second", "ci-slow", 3).takes(secs(200)),
        aged("a", "ci-a", 3),
        aged("b", "ci-b", 3),
        untagged("stray").uses(&key("a")).uses(&key("b")),
    ]);
    let report = sweep(&cloud, old_ci().owner_deadline(secs(300))).await;
    let outcomes = ["ci-fine", "ci-stuck", "ci-slow", "ci-a", "ci-b"]
        .map(|it| swept(&report, it).outcome.unwrap());
    use Outcome::*;
    assert_eq!(
        (outcomes, report.outcome),
        ([Clean, TimedOut, TimedOut, Blocked, Blocked], Blocked)
    );
    assert!((secs(300)..secs(305)).contains(&report.elapsed), "{report}");
    assert!(["ci-a", "ci-b"].iter().all(|owner| {
        swept(&report, owner)
            .blocked
            .iter()
            .any(|it| it.key == key("stray"))
    }));
}

#[tokio::test(start_paused = true)]
async fn queueing_behind_other_owners_costs_no_budget() {
    let mut weather = Weather::default();
    weather.delete_limit = Some(RateLimit::published(1, 0.1));
    let things =
        (0..60).map(|at| aged(&format!("vm-{at}"), &format!("ci-{at}"), 3).takes(secs(20)));
    let cloud = cloud_in(weather, things);
    let report = sweep(&cloud, old_ci().owner_deadline(secs(30))).await;
    assert!(
        report.elapsed > secs(590) && report.outcome == Outcome::Clean && left(&cloud).is_empty(),
        "{report}"
    );
}

#[tokio::test(start_paused = true)]
async fn an_owner_that_another_run_holds_is_skipped() {
    let (cloud, dir) = (
        cloud([aged("a", "ci-a", 3), aged("b", "ci-b", 3)]),
        tempfile::tempdir().unwrap(),
    );
    let (state, other) = (
        StateDir::new(dir.path()),
        StateDir::new(dir.path()).journal(),
    );
    other
        .lock(&Tenure::new("sim", Some("simulated"), "ci-b"))
        .unwrap();
    let report = sweep_with(
        Teardown::builder().journal(state.journal()),
        &cloud,
        old_ci(),
    )
    .await
    .unwrap();
    assert_eq!(
        (report.outcome, left(&cloud)),
        (Outcome::Clean, vec!["b".into()])
    );
    assert!(
        swept(&report, "ci-b")
            .reason
            .starts_with("another run holds ci-b"),
        "{report}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_sweep_calls_no_owner_clean_that_it_has_not_verified() {
    let cloud = cloud([
        aged("quick", "ci-quick", 3),
        Thing::new(Key::new("vm", "", "slow"))
            .tagged(owned_by("ci-slow"))
            .takes(secs(99))
            .created(Timestamp::UNIX_EPOCH),
    ]);
    let cancel = CancellationToken::new();
    let interrupt = async {
        tokio::time::sleep(secs(9)).await;
        cancel.cancel();
    };
    let (report, ()) = tokio::join!(
        Teardown::builder().sweep(cloud.clone(), old_ci(), cancel.clone()),
        interrupt
    );
    let outcomes: Vec<_> = report
        .unwrap()
        .owners
        .iter()
        .map(|owner| owner.outcome)
        .collect();
    assert_eq!(outcomes, [Some(Outcome::Interrupted); 2]);
}

#[tokio::test(start_paused = true)]
async fn an_owner_that_is_reborn_or_marked_keep_during_the_sweep_is_left_but_a_replacement_goes() {
    let cloud = cloud([
        aged("old", "ci-reborn", 3),
        aged("slow", "ci-slow", 3).takes(secs(25)),
        aged("creator", "ci-busy", 3)
            .takes(secs(20))
            .uses(&key("busy-network")),
        aged("busy-network", "ci-busy", 3),
        aged("vm", "ci-saved", 3)
            .takes(secs(20))
            .uses(&key("saved-network")),
        aged("saved-network", "ci-saved", 3),
    ]);
    let meanwhile = async {
        tokio::time::sleep(secs(10)).await;
        cloud.create(aged("new", "ci-reborn", 0));
        cloud.create(aged("replacement", "ci-busy", 0).uses(&key("busy-network")));
        cloud.create(aged("data", "ci-saved", 0).uses(&key("saved-network")));
        cloud.create(untagged("mark").tagged(with_tag("ci-saved", "teardown-keep", "true")));
    };
    let (report, ()) = tokio::join!(sweep(&cloud, old_ci()), meanwhile);
    assert_eq!(left(&cloud), ["data", "mark", "new", "saved-network"]);
    assert!(
        report
            .to_string()
            .contains("thing new appeared after all the rest had gone"),
        "{report}"
    );
    assert_eq!(swept(&report, "ci-busy").outcome, Some(Outcome::Clean));
}

#[tokio::test(start_paused = true)]
async fn a_tag_takes_no_owner_by_its_key_and_no_part_of_a_cluster() {
    let job = |id, tags: &[(&str, &str)]| {
        untagged(id)
            .tagged(tags.iter().copied().collect::<Tags>())
            .created(Timestamp::UNIX_EPOCH)
    };
    let cloud = cloud([
        job("production", &[("ci-job", "production")]),
        job(
            "in-cluster",
            &[("ci-job", "ci-1"), ("cluster/prod", "owned")],
        ),
        job("beside-it", &[("ci-job", "ci-1")]),
    ]);
    let report = sweep(&cloud, old_ci().owners_by_tag("ci-job")).await;
    assert_eq!(cloud.stats().mutations, 0, "{report}");
    assert!(
        swept(&report, "ci-job=ci-1")
            .reason
            .contains("is also someone else's"),
        "{report}"
    );
}

#[tokio::test(start_paused = true)]
async fn one_expired_network_of_two_condemns_nothing() {
    let cloud = cloud([]);
    openshift::install(&cloud, "web");
    cloud.create(Thing::new(Key::new("network", "", "test")).tagged(with_tag(
        "web",
        "teardown-expires",
        "2020-01-01",
    )));
    sweep(&cloud, Sweep::new().delete_in("simulated")).await;
    assert_eq!(cloud.stats().mutations, 0);
}

#[tokio::test(start_paused = true)]
async fn what_two_owners_mark_keeps_both_from_being_clean() {
    let denied = Trouble::Refuses(Error::new(ErrorKind::Denied, "no"));
    let cloud = cloud([aged("disk", "ci-a", 3)
        .tagged(with_tag("ci-a", "cluster/ci-b", "owned"))
        .with(denied)]);
    let outcomes: Vec<_> = sweep(&cloud, old_ci())
        .await
        .owners
        .iter()
        .map(|owner| owner.outcome)
        .collect();
    assert_eq!(outcomes, [Some(Outcome::Blocked); 2]);
}
