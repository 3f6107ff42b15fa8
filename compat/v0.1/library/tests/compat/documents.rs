//! Every field of a plan and a report, and the files that the released command wrote.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use serde_json::Value;
use teardown_core::{
    Action, AppliedRemedy, Blocker, CancellationToken, Drawing, Error, Fate, Finding, Gap, Key,
    Outcome, Planned, Preview, Relation, Report, Reported, RunState, RunStatus, Searched,
    SweepReport, Timestamp, Verdict,
};
use teardown_sim::Thing;

use crate::{
    entry, key, seconds,
    simulator::{builder, cloud_with, ours},
    store::{self, Store},
};

#[track_caller]
fn planned(preview: &Preview, id: &str) -> Planned {
    preview
        .resources
        .iter()
        .find(|it| it.key.id() == id)
        .unwrap()
        .clone()
}

#[tokio::test(start_paused = true)]
async fn a_preview_and_a_report_describe_the_run() {
    let cloud = cloud_with([
        ours("machine")
            .created(Timestamp::UNIX_EPOCH)
            .uses(&key("subnet"))
            .takes_along(&key("interface"))
            .takes_along_unless_detached(&key("disk")),
        ours("subnet"),
        ours("interface"),
        ours("disk"),
        ours("network"),
        Thing::new(key("stray")).uses(&key("network")),
    ]);
    let builder = builder(&cloud)
        .keep("thing/disk".parse().unwrap())
        .skip_kind("rds:*");
    let plan = builder.plan().await.unwrap();

    let preview: Preview = plan.preview();
    assert_eq!(
        (preview.version, preview.outcome),
        (1_u32, Outcome::Blocked)
    );
    assert!(preview.estimate > Duration::ZERO);
    assert_eq!(preview.gaps, Vec::<Gap>::new());
    assert_eq!(preview.skipped_kinds, vec!["rds:*".to_owned()]);
    assert!(
        preview
            .warnings
            .iter()
            .any(|it: &String| it.contains("rds:*"))
    );
    assert_eq!(preview.changes(), 3);
    assert!(
        preview.to_string().contains("stray")
            && preview.explanation().to_string().contains("stray")
    );
    let actions = ["machine", "disk", "network", "stray"].map(|id| planned(&preview, id).action);
    assert_eq!(
        actions,
        [Action::Delete, Action::Keep, Action::Blocked, Action::Leave]
    );

    let Planned {
        step,
        created,
        estimate,
        uses,
        takes_along,
        detaches,
        ..
    } = planned(&preview, "machine");
    assert!(1_u32 <= step && step < planned(&preview, "subnet").step);
    assert_eq!(
        (created, estimate),
        (Some(Timestamp::UNIX_EPOCH), seconds(1))
    );
    assert_eq!(
        (uses, takes_along, detaches),
        (
            vec![key("subnet")],
            vec![key("interface")],
            vec![key("disk")]
        )
    );

    let Searched {
        provider,
        stage,
        identity,
        calls,
        ..
    } = Vec::clone(&preview.searched).remove(0);
    assert_eq!((provider, stage), ("sim".to_owned(), 1_u32));
    assert_eq!(identity.account.as_deref(), Some("simulated"));
    assert!(BTreeMap::<String, u64>::into_values(calls).sum::<u64>() > 0);

    let drawing: Drawing = plan.drawing();
    let dot = drawing.dot().to_string();
    let mermaid = drawing.mermaid().to_string();
    assert!(dot.contains("digraph") && dot.contains("subnet"));
    assert!(mermaid.contains("flowchart") && mermaid.contains("subnet"));

    let report = plan.destroy(CancellationToken::new()).await;
    assert_eq!((report.version, report.outcome), (1_u32, Outcome::Blocked));
    assert_eq!(report.skipped_kinds, vec!["rds:*".to_owned()]);
    assert!(report.to_string().contains("stray"));
    let fates = ["machine", "disk", "network", "stray"].map(|id| entry(&report, id).outcome);
    assert_eq!(
        fates,
        [Fate::Deleted, Fate::Kept, Fate::Blocked, Fate::Left]
    );
    assert_eq!(entry(&report, "machine").attempts, 1_u32);

    let Reported {
        finding, remedies, ..
    } = entry(&report, "network").clone();
    assert_eq!(remedies, Vec::<AppliedRemedy>::new());
    let Blocker {
        key: holder,
        relation,
        ..
    } = Vec::clone(&finding.blocked_by).remove(0);
    assert_eq!((holder, relation), (key("stray"), Relation::UsedBy));
}

#[tokio::test(start_paused = true)]
async fn a_finding_repeats_what_the_provider_said() {
    let obstacle = Error::new(teardown_core::ErrorKind::Protected, "it is locked");
    let mut resource = store::ours("a").named("Alpha");
    resource.account = Some("other".to_owned());
    resource.incarnation = Some("7".to_owned());
    resource.obstacle = Some(obstacle);
    let preview = Store::with([resource])
        .builder()
        .plan()
        .await
        .unwrap()
        .preview();

    let finding: Finding = planned(&preview, "a").finding;
    assert!(finding.to_string().contains("Alpha"));
    assert_eq!(
        (finding.provider, finding.owner),
        (Arc::<str>::from("Store"), Arc::<str>::from("red"))
    );
    assert_eq!((finding.key, finding.verdict), (key("a"), Verdict::Owned));
    let texts: [Option<Box<str>>; 3] = [finding.name, finding.account, finding.incarnation];
    assert_eq!(
        texts.map(|text| text.unwrap().into_string()),
        ["Alpha", "other", "7"]
    );
    let evidence: Arc<str> = finding.evidence;
    assert!(evidence.contains("cluster/red"));
    assert_eq!(
        finding.error.unwrap().kind(),
        teardown_core::ErrorKind::Protected
    );
}

#[test]
fn a_report_can_be_empty() {
    let report = Report::empty(Outcome::Interrupted, seconds(2));
    assert_eq!(
        (report.outcome, report.elapsed),
        (Outcome::Interrupted, seconds(2))
    );
    assert_eq!(report.resources, Vec::<Reported>::new());
}

#[test]
fn a_released_report_and_plan_open() {
    let report: Report =
        serde_json::from_str(include_str!("../../../written/plugin/report.json")).unwrap();
    assert_eq!(report.outcome, Outcome::Blocked);
    assert_eq!(entry(&report, "net").blocked_by[0].key, key("stray"));
    assert_eq!(
        entry(&report, "zone").error.as_ref().unwrap().request_id(),
        Some("r-1")
    );

    let preview: Preview =
        serde_json::from_str(include_str!("../../../written/plugin/plan.json")).unwrap();
    let pool = planned(&preview, "pool");
    assert_eq!(
        (&pool.key, pool.action),
        (&Key::new("thing", "east", "pool"), Action::Delete)
    );
    assert_eq!(pool.incarnation.as_deref(), Some("p1"));
    assert!(pool.uses.contains(&key("net")));
}

#[test]
fn a_released_status_and_sweep_report_open() {
    let status: Value =
        serde_json::from_str(include_str!("../../../written/plugin/status.json")).unwrap();
    let runs: Vec<RunStatus> = serde_json::from_value(status["runs"].clone()).unwrap();
    assert_eq!(
        (runs[0].state, runs[0].outcome),
        (RunState::Ended, Some(Outcome::Blocked))
    );

    let sweep: SweepReport =
        serde_json::from_str(include_str!("../../../written/gcp/sweep-report.json")).unwrap();
    let owners: Vec<_> = sweep
        .owners
        .iter()
        .map(|it| (it.id.as_str(), it.outcome))
        .collect();
    assert_eq!(
        owners,
        [
            ("job=ci-1", Some(Outcome::Clean)),
            ("job=ci-2", Some(Outcome::Blocked)),
            ("job=prod", None)
        ]
    );
}
