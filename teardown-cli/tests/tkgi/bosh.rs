//! BOSH alone: errands, tasks, locks, orphans and remedies.

use serde_json::json;

use crate::{
    bed::{Bed, DEPLOYMENT},
    support::{Run, wait_until},
};

const ALONE: [&str; 2] = ["--tkgi-only", "bosh"];

fn bed() -> Bed {
    Bed::new("manager", &[])
}

fn destroy(bed: &Bed, flags: &[&str]) -> Run {
    bed.on_cluster(&ALONE).args(flags).run()
}

#[test]
fn a_failed_errand_stops_everything_until_the_remedy_is_allowed() {
    let bed = bed();
    bed.change("exit-codes", json!({"drain-cluster": [0, 7]}));
    bed.destroy(&[])
        .exits(3)
        .says("exited with 7")
        .says("bosh.skip-errands");
    assert_eq!(
        (bed.tasks(), bed.mutations().len()),
        (vec!["run errand drain-cluster".into()], 0)
    );
    destroy(&bed, &["--allow", "bosh.skip-errands"]).exits(0);
    assert_eq!(bed.count_left("bosh/vm"), 0);
}

#[test]
fn a_delete_that_is_already_running_is_adopted() {
    let bed = bed();
    bed.bosh
        .control("config", &json!({"hold": ["delete deployment"]}));
    bed.bosh.control("task", &json!({"deployment": DEPLOYMENT, "description": format!("delete deployment {DEPLOYMENT}")}));
    let running = bed.on_cluster(&ALONE).start();
    wait_until("it is polled", || {
        bed.bosh.stats()["calls"]["GET task"].as_u64() > Some(2)
    });
    bed.bosh.control("expire-tokens", &json!({}));
    bed.bosh.control("config", &json!({"hold": []}));
    running.finish().exits(0);
    assert_eq!(bed.tasks(), ["delete orphan disks"; 4]);
}

#[test]
fn a_locks_holder_is_named_and_no_task_is_queued_behind_it() {
    let bed = bed();
    let task = bed.bosh.control("task", &json!({"deployment": DEPLOYMENT}));
    let holder = format!(
        "task {} (create deployment) of pivotal-container-service",
        task["id"]
    );
    let run = destroy(&bed, &["--resource-deadline", "2s"]).says(&holder);
    assert_eq!((run.code, bed.tasks().len()), (4, 0), "{run}");
}

#[test]
fn nsx_waits_until_orphaned_vms_are_swept() {
    let bed = bed();
    bed.bosh.control("config", &json!({"hold": ["sweep"]}));
    bed.change("orphan", json!(["master/0"]));
    bed.destroy(&["--resource-deadline", "6s"])
        .exits(4)
        .says("orphaned VMs");
    assert_eq!(bed.mutations().len(), 0);
    bed.bosh.control("config", &json!({"hold": []}));
    bed.bosh.control("sweep", &json!({}));
    bed.destroy(&[]).exits(0);
    bed.assert_clean();
}

#[test]
fn forcing_is_a_remedy_and_the_network_of_a_forgotten_vm_stays() {
    let bed = bed();
    bed.change("cloud-errors", json!({"worker/1": -1}));
    destroy(&bed, &[]).exits(3).says("bosh.force");
    bed.assert_none(&["damage"]);
    bed.destroy(&["--allow", "bosh.force", "--resource-deadline", "6s"])
        .exits(4)
        .says("its VM still exists");
    assert_eq!(
        (bed.count_left("bosh/deployment"), bed.mutations().len()),
        (0, 0)
    );
}

#[test]
fn an_ignored_instance_is_named_and_force_is_not_tried() {
    let bed = bed();
    bed.change("ignore", json!(["worker/0"]));
    destroy(&bed, &["--allow", "bosh.force"])
        .exits(3)
        .says("bosh unignore");
    assert_eq!(bed.tasks().len(), 2);
}

#[test]
fn data_keep_leaves_the_disks_and_says_that_they_expire() {
    let bed = bed();
    bed.bosh
        .control("config", &json!({"auth": "basic", "redirect": 303}));
    destroy(&bed, &["--data", "keep"])
        .exits(0)
        .says("after 5 days");
    assert_eq!(
        (bed.count_left("bosh/disk"), bed.count_left("bosh/vm")),
        (4, 0)
    );
}

#[test]
fn a_kept_deployment_is_not_drained_and_keeps_its_network_even_without_vms() {
    let bed = bed();
    bed.change("tags", json!({"teardown-keep": "true"}));
    for vm in bed.cluster["vms"].as_array().unwrap() {
        bed.nsx.control("vm-gone", &json!({"cid": vm}));
    }
    let before = bed.inventory();
    bed.destroy(&[]).exits(0).says("BOSH deployment is kept");
    assert_eq!(bed.inventory(), before);
    assert_eq!(bed.tasks().len(), 0);
}

#[test]
fn errands_that_cannot_be_listed_can_be_skipped() {
    let bed = bed();
    bed.bosh
        .faults(&json!([{"action": "GET errands", "error": 40001, "status": 400}]));
    destroy(&bed, &[]).exits(3).says("bosh.skip-errands");
    destroy(&bed, &["--allow", "bosh.skip-errands"]).exits(0);
    assert_eq!(bed.count_left("bosh/deployment"), 0);
}

#[test]
fn a_delete_that_fails_before_its_lost_reply_is_missed_is_not_repeated() {
    let bed = bed();
    bed.change("cloud-errors", json!({"worker/1": -1}));
    bed.bosh
        .faults(&json!([{"action": "DELETE deployment", "stall": 60}]));
    destroy(&bed, &["--call-timeout", "5s"])
        .exits(3)
        .says("bosh.force");
    assert_eq!(
        bed.tasks(),
        ["run errand drain-cluster", "delete deployment"]
    );
}

#[test]
fn a_wrong_secret_an_untrusted_director_and_a_proxys_404_are_no_clean() {
    let bed = bed();
    bed.on_cluster(&ALONE)
        .env("BOSH_CLIENT_SECRET", "hunter2")
        .run()
        .exits(5)
        .says("refused the credentials");
    bed.on_cluster(&ALONE)
        .env("BOSH_CA_CERT", "")
        .run()
        .exits(5)
        .says("BOSH_CA_CERT");
    bed.bosh
        .faults(&json!([{"action": "GET deployment", "error": 1, "status": 404}]));
    destroy(&bed, &[]).exits(5);
    assert_eq!(bed.tasks().len(), 0);
}
