//! Many owners in one scan.

use std::time::Duration;

use teardown_core::{
    CancellationToken, Fate, Finding, Gap, Key, Outcome, Reported, StartError, Sweep, SweepReport,
    Swept, Teardown, Timestamp,
};
use teardown_sim::{Cloud, Thing, owned_by};

use crate::{
    key, seconds,
    simulator::{cloud_with, left},
};

/// Its owner has the same id.
fn old(id: &str) -> Thing {
    Thing::new(key(id))
        .tagged(owned_by(id))
        .created(Timestamp::UNIX_EPOCH)
}

fn by_age() -> Sweep {
    Sweep::new().include("ci-*").older_than(seconds(86_400))
}

async fn sweep(cloud: &Cloud, rules: Sweep) -> Result<SweepReport, StartError> {
    Teardown::builder()
        .sweep(cloud.clone(), rules, CancellationToken::new())
        .await
}

#[tokio::test(start_paused = true)]
async fn only_what_is_included_and_old_is_due() {
    let young = old("ci-young").created(Timestamp::now());
    let cloud = cloud_with([old("ci-old"), old("ci-pet"), young, old("prod")]);
    let rules = by_age().exclude("*-pet");

    let listed = sweep(&cloud, rules.clone().list_in("simulated"))
        .await
        .unwrap();
    assert!(listed.listed_only);
    assert!(
        listed
            .owners
            .iter()
            .map(|it| it.due)
            .eq([true, false, false, false])
    );
    assert_eq!(left(&cloud).len(), 4);

    let report = sweep(&cloud, rules.delete_in("simulated")).await.unwrap();
    assert_eq!(left(&cloud), ["ci-pet", "ci-young", "prod"]);
    assert!(report.to_string().contains("ci-old"));
    let SweepReport {
        version,
        listed_only,
        outcome,
        elapsed,
        searched,
        owners,
        gaps,
        skipped_kinds,
        warnings,
        ..
    } = report;
    assert_eq!(
        (version, listed_only, outcome),
        (1_u32, false, Outcome::Clean)
    );
    assert!(elapsed > Duration::ZERO);
    assert_eq!(searched.provider, "sim");
    assert_eq!(
        (gaps, skipped_kinds),
        (Vec::<Gap>::new(), Vec::<String>::new())
    );
    let _: Vec<String> = warnings;

    let Swept {
        id,
        age,
        found,
        reason,
        outcome,
        blocked,
        resources,
        ..
    } = Vec::clone(&owners).remove(0);
    assert_eq!(
        (id, found, outcome),
        ("ci-old".to_owned(), 1_usize, Some(Outcome::Clean))
    );
    assert!(age > Some(seconds(86_400)));
    assert!(!String::is_empty(&reason));
    assert_eq!(blocked, Vec::<Finding>::new());
    assert_eq!(
        Vec::<Reported>::as_slice(&resources)[0].outcome,
        Fate::Deleted
    );
}

#[tokio::test(start_paused = true)]
async fn an_owner_that_has_expired_is_due() {
    let expiring = |id: &str, tag: &str, value: &str| {
        old(id).tagged([(format!("cluster/{id}").as_str(), "owned"), (tag, value)])
    };
    let cloud = cloud_with([
        expiring("date", "teardown-expires", "2020-01-01"),
        expiring("time", "expirationDate", "2020-01-01T00:00:00Z"),
        expiring("future", "teardown-expires", "2999-01-01"),
        expiring("own-tag", "until", "1600000000"),
    ]);
    sweep(&cloud, Sweep::default().delete_in("simulated"))
        .await
        .unwrap();
    assert_eq!(left(&cloud), ["future", "own-tag"]);
    sweep(
        &cloud,
        Sweep::new().expiry_tag("until").delete_in("simulated"),
    )
    .await
    .unwrap();
    assert_eq!(left(&cloud), ["future"]);
}

#[tokio::test(start_paused = true)]
async fn owners_may_come_from_a_tag_or_a_kind() {
    let space = Thing::new(Key::new("space", "", "ci-space")).created(Timestamp::UNIX_EPOCH);
    let cloud = cloud_with([
        old("a").tagged([("job", "ci-1")]),
        old("b").tagged([("job", "prod")]),
        space,
    ]);
    let report = sweep(&cloud, by_age().owners_by_tag("job").delete_in("simulated"))
        .await
        .unwrap();
    assert_eq!(report.owners[0].id, "job=ci-1");
    assert_eq!(left(&cloud), ["b", "ci-space"]);
    sweep(
        &cloud,
        by_age().owners_by_kind("space").delete_in("simulated"),
    )
    .await
    .unwrap();
    assert_eq!(left(&cloud), ["b"]);
}

#[tokio::test(start_paused = true)]
async fn a_sweep_has_limits() {
    let cloud = cloud_with([old("ci-1"), old("ci-2").takes(seconds(600))]);
    let Err(StartError::TooManyOwners { due, most, .. }) =
        sweep(&cloud, by_age().max_owners(1).delete_in("simulated")).await
    else {
        panic!("the limit was passed");
    };
    assert_eq!((due, most), (2_usize, 1_usize));
    assert_eq!(left(&cloud), ["ci-1", "ci-2"]);

    let report = sweep(
        &cloud,
        by_age().owner_deadline(seconds(60)).delete_in("simulated"),
    )
    .await
    .unwrap();
    assert_eq!(report.outcome, Outcome::TimedOut);
    assert_eq!(left(&cloud), ["ci-2"]);
}
