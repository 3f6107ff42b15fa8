//! The builder's choices, events and journals, on the simulated cloud.

use std::{sync::Arc, time::Duration};

use teardown_core::{
    AppliedRemedy, Builder, CancellationToken, Error, ErrorKind, Event, EventKind, Fate, Journal,
    Key, Leftover, Level, Limits, Outcome, RunState, RunStatus, Selector, StartError, StateDir,
    Teardown, Tenure, Timestamp, events,
};
use teardown_sim::{Cloud, Thing, Trouble, UNPROTECT, Weather, owned_by, owner};
use tokio::time::sleep;

use crate::{
    destroy, entry, key, seconds,
    simulator::{builder, cloud_with, left, ours},
    store::{self, Store},
};

fn refuses(kind: ErrorKind) -> Trouble {
    Trouble::Refuses(Error::new(kind, "the cloud says no"))
}

#[tokio::test(start_paused = true)]
async fn a_stage_holds_the_next_unless_it_is_optional() {
    let guest = cloud_with([ours("stuck").with(refuses(ErrorKind::Denied))]).named("guest");
    let host = cloud_with([ours("machine")]).named("host");

    let report = destroy(builder(&guest).then().provider(host.clone(), owner("red"))).await;
    assert_eq!(entry(&report, "machine").outcome, Fate::Unfinished);
    assert_eq!(left(&host), ["machine"]);

    let report = destroy(
        builder(&guest)
            .then_regardless()
            .provider(host.clone(), owner("red")),
    )
    .await;
    assert_eq!(report.outcome, Outcome::Blocked);
    assert_eq!(left(&host), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn keep_rules_and_skipped_kinds_spare() {
    let bucket = Thing::new(Key::new("s3:bucket", "", "logs")).tagged(owned_by("red"));
    let gold = ours("gold").tagged([("cluster/red", "owned"), ("tier", "gold")]);
    let cloud = cloud_with([ours("db-1"), ours("web"), gold, bucket]);

    let typo = builder(&cloud)
        .keep("thing/bd-*".parse().unwrap())
        .plan()
        .await;
    let Err(StartError::UnmatchedKeep { rule, .. }) = typo else {
        panic!("the typo was taken")
    };
    assert_eq!(rule, "thing/bd-*".to_owned());

    let sparing = builder(&cloud)
        .keep("thing/db-*".parse().unwrap())
        .keep("tier=gold".parse().unwrap());
    assert_eq!(
        destroy(sparing.skip_kind("bucket").seed(7_u64))
            .await
            .outcome,
        Outcome::Clean
    );
    assert_eq!(left(&cloud), ["db-1", "gold", "logs"]);
}

#[tokio::test(start_paused = true)]
async fn another_account_is_not_touched() {
    let cloud = cloud_with([ours("a")]);
    let at = |account: &str| {
        Teardown::builder().provider(
            cloud.clone(),
            Selector::from(owner("red")).in_account(account),
        )
    };
    assert_eq!(destroy(at("production")).await.outcome, Outcome::Incomplete);
    assert_eq!(left(&cloud), ["a"]);
    assert_eq!(destroy(at("simulated")).await.outcome, Outcome::Clean);
}

#[tokio::test(start_paused = true)]
async fn a_confined_plan_leaves_what_came_later() {
    let cloud = cloud_with([ours("planned")]);
    let plan = builder(&cloud).plan().await.unwrap().confined();
    cloud.create(ours("new"));
    assert_eq!(
        plan.destroy(CancellationToken::new()).await.outcome,
        Outcome::Blocked
    );
    assert_eq!(left(&cloud), ["new"]);
}

#[tokio::test(start_paused = true)]
async fn a_run_can_wait_for_its_blockers() {
    let cloud = cloud_with([ours("net"), Thing::new(key("stray")).uses(&key("net"))]);
    let person = async {
        sleep(seconds(100)).await;
        cloud.remove(&key("stray"));
    };
    let (report, ()) = tokio::join!(destroy(builder(&cloud).wait_for_blockers(true)), person);
    assert_eq!(report.outcome, Outcome::Clean);
    assert_eq!(left(&cloud), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_run_ends_at_its_deadline_or_when_cancelled() {
    let cloud = cloud_with([ours("slow").takes(seconds(1000))]);
    let mut limits = Limits::default();
    limits.deadline = seconds(60);
    let report = destroy(builder(&cloud).limits(limits)).await;
    assert_eq!(report.outcome, Outcome::TimedOut);
    assert!(report.elapsed < seconds(120));

    let cloud = cloud_with([ours("a")]);
    let cancel = CancellationToken::new();
    let plan = builder(&cloud).plan().await.unwrap();
    cancel.cancel();
    assert_eq!(plan.destroy(cancel).await.outcome, Outcome::Interrupted);
    assert_eq!(left(&cloud), ["a"]);
}

#[tokio::test(start_paused = true)]
async fn limits_bound_calls_and_passes() {
    let mut limits = Limits::default();
    limits.concurrent_calls = 2_usize;
    limits.passes = 2_u32;
    let cloud = cloud_with(["a", "b", "c", "d"].map(ours));
    cloud.create(ours("weed").with(Trouble::Recreated(4)));
    assert!(
        !destroy(builder(&cloud).limits(limits).seed(1))
            .await
            .outcome
            .is_clean()
    );
    assert_eq!(left(&cloud), ["weed"]);
    assert!(cloud.stats().peak_calls <= 2);
}

/// Binds each field of each event with its type.
fn name_of(kind: EventKind) -> &'static str {
    match kind {
        EventKind::Listing => "listing",
        EventKind::Started => "started",
        EventKind::Released => "released",
        EventKind::PassStarted {
            pass, resources, ..
        } => {
            let _: (u32, usize) = (pass, resources);
            "pass_started"
        }
        EventKind::Waiting { age, detail, .. } => {
            let _: (Duration, Option<String>) = (age, detail);
            "waiting"
        }
        EventKind::Retrying {
            error,
            attempts,
            age,
            delay,
            ..
        } => {
            let _: (Error, u32, Duration, Duration) = (error, attempts, age, delay);
            "retrying"
        }
        EventKind::CallRetried { error, age, .. } => {
            let _: (Error, Duration) = (error, age);
            "call_retried"
        }
        EventKind::HolderFound { holder, .. } => {
            let _: Key = holder;
            "holder_found"
        }
        EventKind::RemedyApplied { remedy, .. } => {
            let _: AppliedRemedy = remedy;
            "remedy_applied"
        }
        EventKind::Deleted { took, .. } => {
            let _: Duration = took;
            "deleted"
        }
        EventKind::Blocked { cause, .. } => {
            let _: String = cause;
            "blocked"
        }
        EventKind::Failed { error, .. } => {
            let _: Error = error;
            "failed"
        }
        EventKind::TimedOut {
            error,
            attempts,
            age,
            ..
        } => {
            let _: (Error, u32, Duration) = (error, attempts, age);
            "timed_out"
        }
        EventKind::GapFound { gap, .. } => {
            let _: teardown_core::Gap = gap;
            "gap_found"
        }
        EventKind::Missed { events, .. } => {
            let _: u64 = events;
            "missed"
        }
        _ => "unknown",
    }
}

async fn events_of(builder: Builder) -> Vec<Event> {
    let (listener, mut events) = events();
    let reader = async move {
        let mut all = Vec::new();
        while let Some(event) = events.next().await {
            all.push(event);
        }
        all
    };
    tokio::join!(destroy(builder.listener(listener)), reader).1
}

#[tokio::test(start_paused = true)]
async fn a_listener_hears_what_happens() {
    let cloud = cloud_with([
        ours("slow").takes(seconds(200)),
        ours("protected").with(Trouble::Protected),
        ours("denied").with(refuses(ErrorKind::Denied)),
        ours("flaky").with(refuses(ErrorKind::Transient)),
        ours("held"),
        Thing::new(key("holder"))
            .uses(&key("held"))
            .with(Trouble::Unlisted),
        ours("net"),
        Thing::new(key("stray")).uses(&key("net")),
        Thing::new(key("shared")).tagged([("cluster/red", "shared")]),
    ]);
    let mut heard = events_of(builder(&cloud).allow(UNPROTECT)).await;
    let dark = Cloud::new(Weather::default());
    dark.fail_listings(Some(Error::new(ErrorKind::Transient, "it is down")));
    heard.extend(events_of(builder(&dark)).await);

    let find = |name: &str| {
        let found = heard
            .iter()
            .find(|event| name_of(event.kind.clone()) == name);
        found
            .unwrap_or_else(|| panic!("no {name} in {heard:#?}"))
            .clone()
    };
    for name in [
        "listing",
        "pass_started",
        "started",
        "waiting",
        "retrying",
        "call_retried",
        "holder_found",
        "remedy_applied",
        "deleted",
        "released",
        "blocked",
        "failed",
        "timed_out",
        "gap_found",
    ] {
        assert_eq!(serde_json::to_value(find(name)).unwrap()["event"], name);
    }

    let is_denial =
        |it: &&Event| name_of(it.kind.clone()) == "failed" && it.resource == Some(key("denied"));
    let failed = heard.iter().find(is_denial).unwrap().clone();
    let label: String = failed.label();
    assert!(label.contains("denied") && failed.to_string().contains("denied"));
    assert!(failed.level >= Level::Warn);
    assert_eq!(failed.provider, Arc::<str>::from("sim"));
    assert_eq!(failed.name, None::<String>);
}

#[tokio::test]
async fn a_journal_locks_its_owner_and_records_the_run() {
    let dir = tempfile::tempdir().unwrap();
    let state = StateDir::new(dir.path());
    let store = Store::with([
        store::ours("a"),
        store::ours("net"),
        store::untagged("stray").uses(key("net")),
    ]);
    let tenure = Tenure::new("Store", None, "red");

    let other: Journal = StateDir::new(dir.path()).journal();
    other.lock(&tenure).unwrap();
    let Err(StartError::Held { message, .. }) =
        store.builder().journal(state.journal()).plan().await
    else {
        panic!("the lock did not hold");
    };
    assert!(String::as_str(&message).contains("red"));

    // The holder of the lock may use it.
    destroy(store.builder().journal(other)).await;
    let runs: Vec<RunStatus> = state.runs();
    let run = runs
        .iter()
        .find(|run| run.outcome == Some(Outcome::Blocked))
        .unwrap();
    assert_eq!((run.state, run.pid), (RunState::Ended, std::process::id()));
    assert!(Timestamp::UNIX_EPOCH < run.began && run.began <= run.updated);
    assert_eq!((run.finished, run.remaining), (1_usize, 1_usize));
    assert_eq!(run.targets, vec![tenure.clone()]);

    let Leftover {
        provider,
        key: left,
        outcome,
        cause,
        ..
    } = Vec::clone(&run.left).remove(0);
    assert_eq!(
        (provider, left, outcome),
        (Arc::<str>::from("Store"), key("net"), Fate::Blocked)
    );
    assert!(String::as_str(&cause.unwrap()).contains("stray"));
    let Tenure {
        provider,
        account,
        owner,
        ..
    } = tenure;
    assert_eq!(
        (provider, account, owner),
        ("Store".to_owned(), None::<String>, "red".to_owned())
    );
}

#[tokio::test]
async fn a_later_plan_recalls_a_proof() {
    let dir = tempfile::tempdir().unwrap();
    let state = StateDir::new(dir.path());
    let store = Store::with([
        store::ours("pool").uses(key("refused")),
        store::untagged("refused").derived_from([key("pool")], "it checks our pool"),
    ]);
    destroy(store.builder().journal(state.journal())).await;
    assert_eq!(store.deleted(), ["pool"]);
    store.put(store::untagged("refused"));

    assert_eq!(
        store.builder().plan().await.unwrap().preview().changes(),
        0_usize
    );
    assert_eq!(
        store
            .builder()
            .recall(state)
            .plan()
            .await
            .unwrap()
            .preview()
            .changes(),
        1
    );
}
