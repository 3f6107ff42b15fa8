//! Whole clusters, as the installer leaves them.

use rustix::process::Signal;
use serde_json::json;

use crate::{bed::Bed, support::wait_until};

#[test]
fn a_cluster_goes_beside_a_neighbour_whose_id_begins_with_its_own_and_its_tag_goes_last() {
    let bed = Bed::new();
    let before = bed.inventory();
    bed.on_cluster(&["plan"]).run().says("vsphere:volume");
    assert_eq!(bed.inventory(), before);

    let run = bed.destroy(&[]).exits(0);
    bed.assert_clean();
    bed.assert_no_refusals();
    assert!(
        !run.to_string().contains("b4n8q"),
        "the neighbour is taken for a lookalike: {run}"
    );
    let actions = Vec::from_iter(bed.mutations().into_iter().map(|it| it["action"].clone()));
    assert_eq!(
        actions[actions.len() - 2..],
        ["DELETE tag", "DELETE category"]
    );
    bed.destroy(&[]).exits(0);
}

#[test]
fn a_cluster_goes_from_each_of_its_vcenters() {
    let bed = Bed::with(2, &[], &[]);
    bed.destroy(&[]).exits(0);
    bed.assert_clean();
    bed.assert_no_refusals();
}

#[test]
fn an_old_file_serves_and_the_users_own_folder_stays() {
    let bed = Bed::with(1, &[], &["--old-metadata", "--user-folder"]);
    bed.server()
        .control("config", &json!({"stale-tags": true, "cns-filter": true}));
    bed.destroy(&[]).exits(0);
    bed.assert_clean();
}

#[test]
fn while_one_vcenter_cannot_be_read_nothing_changes_in_the_other() {
    let bed = Bed::with(2, &[], &[]);
    bed.servers[1]
        .faults(&json!([{"action": "GET category", "error": "unauthorized", "status": 403}]));
    bed.destroy(&[]).exits(5);
    assert_eq!(bed.mutations().len(), 0);
}

#[test]
fn killed_among_faults_the_next_run_ends_clean() {
    for changes in [2, 9, 16] {
        let bed = Bed::new();
        bed.server().faults(&json!([
            {"action": "Destroy_Task", "resource": "rhcos", "task-error": "TaskInProgress", "times": 2},
            {"action": "ContinueRetrievePropertiesEx", "drop": true, "probability": 0.1, "seed": changes},
            {"action": "*_Task", "forget": true, "probability": 0.2, "seed": changes},
            {"action": "*_Task", "drop": true, "probability": 0.2, "seed": changes + 100},
            {"action": "*", "status": 503, "probability": 0.1, "seed": changes + 200},
        ]));
        let running = bed.on_cluster(&["destroy", "--yes"]).start();
        wait_until("enough changes", || bed.mutations().len() >= changes);
        running.signal(Signal::KILL);
        assert!(running.finish().code < 0);
        bed.destroy(&[]).exits(0);
        assert!(bed.server().total("faults") > 10);
        bed.assert_clean();
    }
}
