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

#[test]
fn a_neighbours_use_of_an_address_is_seen_on_its_own_router_and_in_any_field() {
    let bed = bed("manager");
    let addresses = &bed.cluster["addresses"];
    bed.build(&format!(
        "router = nsx.create('logical-routers', 'guest', theirs + tags({{'ncp/project': 'web'}}), router_type='TIER1')\n\
         nsx.create(router['key'] + '/nat/rules', 'guest', theirs, action='SNAT', translated_network={})\n\
         nsx.create('loadbalancer/pools', 'guest', theirs, snat_translation={{'ip_addresses': [{{'ip_address': {}}}]}})",
        addresses[0], addresses[1],
    ));
    alone(&bed, &[])
        .run()
        .exits(0)
        .says("but so may someone else");
    assert_eq!(bed.count_left("allocation"), 2);
}

#[test]
fn a_policy_allocation_that_is_newer_than_its_user_is_someone_elses() {
    let bed = bed("policy");
    let address = first_address(&bed);
    bed.build(&format!(
        "import time\n\
         all = lambda: [it['key'] for it in nsx.all(pool['key'] + '/ip-allocations', include_mark_for_delete_objects=True)]\n\
         [old] = [it for it in all() if nsx.realized({{'path': it}}) == {address:?}]\n\
         nsx.call('DELETE', old)\n\
         while old in all(): time.sleep(0.05)\n\
         assert nsx.allocate(pool) == {address:?}"
    ));
    alone(&bed, &[]).run().exits(0);
    assert_eq!(bed.count_left("infra/ip-pools/ip-allocations"), 1);
}

#[test]
fn a_balancer_that_only_points_at_an_address_does_not_hold_it() {
    let bed = bed("manager");
    bed.build(&format!(
        "pods = nsx.find('pools/ip-pools', f'pks-{{uuid}}-default')\n\
         [pod] = [it['allocation_id'] for it in nsx.each(pods['key'] + '/allocations')]\n\
         nsx.create('loadbalancer/pools', 'guest', theirs, members=[{{'ip_address': it}} for it in (pod, {:?})])",
        first_address(&bed)
    ));
    alone(&bed, &[]).run().exits(0);
    assert_eq!(kinds_left(&bed), ["loadbalancer/pools"]);
}
