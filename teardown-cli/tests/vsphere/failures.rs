//! The three failures that look like success.

use serde_json::json;

use crate::bed::Bed;

#[test]
fn a_read_without_a_session_is_never_taken_for_an_empty_one() {
    let bed = Bed::new();
    bed.build("vc.vm('stranger', folder=ours)");
    bed.server().faults(&json!([{"action": "RetrievePropertiesEx", "resource": "childEntity", "missing": "NotAuthenticated"}]));
    bed.destroy(&[]).exits(5).says("NotAuthenticated");
    assert_eq!(bed.mutations().len(), 0);
}

#[test]
fn a_session_that_ends_in_the_middle_of_a_listing_or_a_delete_is_renewed() {
    let bed = Bed::new();
    bed.server().faults(&json!([
        {"action": "ContinueRetrievePropertiesEx", "expire": true, "times": 1},
        {"action": "RetrievePropertiesEx", "resource": "childEntity", "expire": true, "after": 1, "times": 1},
        {"action": "Destroy_Task", "expire": true, "times": 1},
    ]));
    bed.destroy(&[]).exits(0);
    assert!(bed.server().total("denials") >= 3);
    bed.assert_clean();
}

#[test]
fn a_volume_whose_task_succeeds_with_a_fault_is_reported_and_keeps_the_tag() {
    let bed = Bed::new();
    bed.server().faults(&json!([
        {"action": "CnsDeleteVolume", "resource": "detached", "volume-error": "CnsFault", "message": "the datastore is away"},
    ]));
    let run = bed
        .destroy(&["--resource-deadline", "8s"])
        .says("the datastore is away");
    assert_ne!(run.code, 0);
    let left = bed.left();
    for name in [
        "volume pvc-ID-detached",
        "policy openshift-storage-policy-ID",
        "tag ID",
    ] {
        assert!(left.iter().any(|it| it == name), "{left:?}");
    }
}

#[test]
fn a_policy_whose_refusal_is_a_result_is_reported_with_the_volume_that_holds_it() {
    let bed = Bed::new();
    bed.server().control("config", &json!({"cns-filter": true}));
    bed.build("vc.volume('pvc-guest', ['other-c5m9r'], policy=f'openshift-storage-policy-{ours}')");
    bed.destroy(&[]).exits(3).says("pvc-guest");
    assert_eq!(
        bed.server().stats()["refusals"],
        json!({"PbmDelete": {"PbmResourceInUse": 1}})
    );
    assert!(
        bed.left()
            .contains(&"policy openshift-storage-policy-ID".into())
    );
}
