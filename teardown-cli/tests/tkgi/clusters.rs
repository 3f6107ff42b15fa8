//! Whole clusters, through BOSH and then NSX.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{
    bed::{Bed, UUID},
    support::{all_text_below, wait_until},
};

const DISKS: [&str; 4] = ["delete orphan disks"; 4];

#[test]
fn three_runs_meet_a_slow_nsx_after_the_deployment_has_gone_and_one_does_the_work() {
    let bed = Bed::new("manager", &["--no-deployment"]);
    bed.nsx.control("config", &json!({"latency": 300}));
    let running = [(); 3].map(|()| bed.on_cluster(&[]).start());
    let mut codes = running.map(|it| it.finish().code);
    codes.sort_unstable();
    assert_eq!(codes, [0, 6, 6]);
    bed.assert_clean();
    assert_eq!(bed.tasks(), DISKS);

    let status = bed
        .teardown(&["status", "--output", "json", "--tkgi-cluster", UUID])
        .run()
        .exits(0);
    let runs: Value = serde_json::from_str(&status.stdout).unwrap();
    let ends = runs["runs"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| (&it["state"], &it["outcome"]));
    assert_eq!(
        Vec::from_iter(ends),
        [(&json!("ended"), &json!("clean"))],
        "{status}"
    );
}

fn goes_whole(api: &str) {
    let mut bed = Bed::new(api, &["--tag-shared"]);
    bed.accept_tags_on_shared_objects();
    bed.destroy(&[]).exits(0);
    bed.assert_clean();
    bed.assert_none(&["refusals", "throttles"]);
    assert_eq!(
        bed.tasks(),
        [
            &["run errand drain-cluster", "delete deployment"],
            &DISKS[..]
        ]
        .concat()
    );
    assert!(
        bed.mutations()
            .iter()
            .all(|it| it["overwrite"] == false && it["query"].get("force").is_none())
    );
}

#[test]
fn a_cluster_goes_by_the_manager_api_and_the_shared_objects_that_have_its_tag_stay() {
    goes_whole("manager");
}

#[test]
fn a_cluster_goes_by_the_policy_api_and_the_shared_objects_that_have_its_tag_stay() {
    goes_whole("policy");
}

#[test]
fn a_saved_plan_covers_the_disks_and_the_network_and_no_secret_is_written() {
    let bed = Bed::new("policy", &["--windows", "--shared-tier1"]);
    bed.nsx.control("config", &json!({"nsx9": true}));
    let (config, plan) = (
        bed.state.path().join("teardown.toml"),
        bed.state.path().join("plan.json"),
    );
    fs::write(&config, format!("[tkgi]\ncluster = {UUID:?}")).unwrap();
    let planned = bed
        .teardown(&["plan", "-v", "--config"])
        .args([&config])
        .args(["--out"])
        .args([&plan])
        .run();
    let planned = planned
        .exits(0)
        .says("bosh:disks")
        .says("drain-cluster-windows");
    assert_eq!((bed.tasks().len(), bed.mutations().len()), (0, 0));

    let run = bed
        .teardown(&["destroy", "--yes", "-v", "--plan"])
        .args([&plan])
        .run()
        .exits(0);
    bed.assert_clean();
    assert_eq!(
        bed.tasks()[..3],
        [
            "run errand drain-cluster",
            "run errand drain-cluster-windows",
            "delete deployment"
        ]
    );
    let written = format!("{planned}{run}{}", all_text_below(bed.state.path()));
    for secret in ["MANIFEST-SECRET", "strict-bosh-secret", "PRIVATE KEY"] {
        assert!(!written.contains(secret), "{written}");
    }
}

/// Five runs in turn are killed, each just after a change of its kind has taken effect unanswered.
fn killed_five_times(api: &str, points: [&str; 3]) {
    let bed = Bed::new(api, &[]);
    let in_bosh = ["POST errand", "DELETE deployment"].map(|it| (&bed.bosh, it));
    for (server, action) in in_bosh.into_iter().chain(points.map(|it| (&bed.nsx, it))) {
        let stalls = server.total("faults");
        server.faults(&json!([{"action": action, "stall": 60, "times": 1}]));
        let mut running = bed.on_cluster(&[]).start();
        wait_until(action, || {
            running.has_ended() || server.total("faults") > stalls
        });
        assert!(!running.has_ended(), "{action}: {}", running.log());
        running.signal(Signal::KILL);
        running.finish();
    }
    bed.destroy(&[]).exits(0);
    bed.assert_clean();
    assert_eq!(
        bed.tasks(),
        [
            &["run errand drain-cluster", "delete deployment"],
            &DISKS[..]
        ]
        .concat()
    );
}

#[test]
fn killed_at_five_points_a_manager_cluster_still_goes() {
    killed_five_times(
        "manager",
        [
            "DELETE loadbalancer/services",
            "DELETE loadbalancer/virtual-servers",
            "DELETE logical-switches",
        ],
    );
}

#[test]
fn killed_at_five_points_a_policy_cluster_still_goes() {
    killed_five_times(
        "policy",
        [
            "DELETE infra/lb-virtual-servers",
            "DELETE infra/segments",
            "DELETE infra/tier-1s",
        ],
    );
}

#[test]
fn errors_throttles_and_lost_replies_repeat_no_task() {
    let bed = Bed::new("policy", &[]);
    for server in [&bed.nsx, &bed.bosh] {
        server.faults(&json!([
            {"action": "POST errand", "drop": true},
            {"action": "DELETE d*", "drop": true},
            {"action": "*", "error": 607, "status": 500, "probability": 0.08, "seed": 1},
            {"action": "*", "throttle": true, "retry-after": 0, "probability": 0.01, "seed": 2},
            {"action": "*", "drop": true, "probability": 0.1, "seed": 3},
        ]));
    }
    bed.destroy(&[]).exits(0);
    bed.assert_clean();
    assert_eq!(
        bed.tasks(),
        [
            &["run errand drain-cluster", "delete deployment"],
            &DISKS[..]
        ]
        .concat()
    );
}

#[test]
fn a_part_without_its_variables_is_never_left_out_in_silence() {
    let bed = Bed::new("manager", &[]);
    let run = bed.on_cluster(&[]).env("NSXT_MANAGER_HOST", "").run();
    run.exits(2)
        .logs("NSXT_MANAGER_HOST is not set")
        .logs("--tkgi-only bosh");
    assert_eq!(bed.bosh.total("calls"), 0);
}
