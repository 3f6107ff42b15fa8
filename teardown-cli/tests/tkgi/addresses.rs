//! Floating addresses are released once, and only the cluster's.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{
    bed::{APIS, Bed},
    nsx::{alone, bed, kinds_left},
    support::{run_python, wait_until},
};

/// The API server's address.
fn first_address(bed: &Bed) -> String {
    bed.cluster["addresses"][0].as_str().unwrap().into()
}

fn releases_of(bed: &Bed, address: &str) -> usize {
    let is_it = |it: &&Value| it["body"] == format!(r#"{{"allocation_id":"{address}"}}"#);
    bed.mutations().iter().filter(is_it).count()
}

#[test]
fn killed_between_its_users_and_its_release_an_address_goes_on_the_journals_proof() {
    let bed = bed("manager");
    let address = first_address(&bed);
    bed.nsx.faults(
        &json!([{"action": "RELEASE *", "resource": address, "error": 102, "status": 429}]),
    );
    let running = alone(&bed, &[]).start();
    wait_until("its release is refused", || bed.nsx.total("faults") > 0);
    running.signal(Signal::KILL);
    running.finish();
    bed.nsx.faults(&json!([]));
    bed.nsx.reset_stats();
    alone(&bed, &[]).run().exits(0);
    assert_eq!(
        (kinds_left(&bed), releases_of(&bed, &address)),
        (Vec::new(), 1)
    );
}

#[test]
fn an_address_that_is_taken_again_after_a_lost_reply_is_not_released_twice() {
    let bed = bed("manager");
    let address = first_address(&bed);
    bed.nsx
        .faults(&json!([{"action": "RELEASE *", "resource": address, "stall": 60}]));
    let running = alone(&bed, &["--call-timeout", "8s"]).start();
    wait_until("it is released", || bed.nsx.total("faults") > 0);
    let allocate = format!(
        "Nsx({:?}).call('POST', {}, {{'allocation_id': {address:?}}}, action='ALLOCATE')",
        bed.nsx.plain_url(),
        bed.cluster["pool"]
    );
    run_python(&["-c", &format!("from tkgi_fixture import Nsx; {allocate}")]);
    running
        .finish()
        .exits(3)
        .says("someone else may have taken it");
    assert_eq!(
        (kinds_left(&bed), releases_of(&bed, &address)),
        (vec!["allocation".into()], 1)
    );
}

#[test]
fn an_address_that_stays_listed_after_its_release_is_not_released_again() {
    let bed = bed("manager");
    bed.nsx.control("config", &json!({"release-delay": 3}));
    alone(&bed, &[]).run().exits(0);
    assert_eq!(releases_of(&bed, &first_address(&bed)), 1);
}

#[test]
fn an_address_that_a_neighbour_has_taken_since_an_earlier_clean_up_stays() {
    for (api, rule) in APIS.into_iter().zip([
        "nsx.create(f'{tier0}/nat/rules', 'guest',",
        "nsx.put(f'{tier0}/nat/USER/nat-rules/guest',",
    ]) {
        let bed = bed(api);
        let address = first_address(&bed);
        bed.build(&format!(
            "{rule} theirs, action='SNAT', translated_network={address:?})"
        ));
        alone(&bed, &[]).run().exits(0);
        let left = bed.left();
        assert_eq!(
            left.iter()
                .filter(|it| it["kind"] == "allocation"
                    || it["kind"] == "infra/ip-pools/ip-allocations")
                .count(),
            1 + usize::from(api == "policy"),
            "{left:#?}"
        );
        bed.assert_none(&["damage"]);
    }
}
