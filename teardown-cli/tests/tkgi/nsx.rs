//! NSX alone: what must stay, protection, and listings that fail.

use serde_json::json;

use crate::{
    bed::{APIS, Bed, UUID, tls},
    support::{Run, Teardown},
};

pub(crate) fn bed(api: &str) -> Bed {
    Bed::new(api, &["--no-deployment"])
}

pub(crate) fn alone(bed: &Bed, flags: &[&str]) -> Teardown {
    bed.on_cluster(&["--tkgi-only", "nsx"]).args(flags)
}

fn as_user(bed: &Bed, user: &str, flags: &[&str]) -> Run {
    alone(bed, flags)
        .env("NSXT_USERNAME", user)
        .env("NSXT_PASSWORD", "strict-nsx-password")
        .run()
}

/// The kinds of what is left in NSX, sorted.
#[track_caller]
pub(crate) fn kinds_left(bed: &Bed) -> Vec<String> {
    let kinds = bed
        .left()
        .into_iter()
        .map(|it| it["kind"].as_str().unwrap().to_owned());
    kinds.filter(|it| !it.starts_with("bosh/")).collect()
}

#[test]
fn nothing_goes_while_the_clusters_vms_have_ports() {
    for api in APIS {
        let bed = Bed::new(api, &[]);
        alone(&bed, &[])
            .run()
            .exits(3)
            .says("a VM is attached")
            .says("nsx.delete-node-ports");
        assert_eq!(bed.mutations().len(), 0);
    }
}

#[test]
fn a_node_port_whose_vm_has_gone_takes_a_remedy() {
    let bed = bed("manager");
    bed.build("nsx.port(switch, 'stale', ours, vif='PARENT')");
    alone(&bed, &["--allow", "nsx.delete-node-ports"])
        .run()
        .exits(0);
    assert_eq!(kinds_left(&bed), [""; 0]);
}

#[test]
fn a_neighbours_or_an_untagged_port_holds_the_switch_with_its_router_and_range() {
    for (api, router, range) in [
        ("manager", "logical-routers", "pools/ip-subnets"),
        ("policy", "infra/tier-1s", "infra/ip-pools/ip-subnets"),
    ] {
        let bed = bed(api);
        bed.build("nsx.port(switch, 'guest', theirs); nsx.port(switch, 'untagged')");
        alone(&bed, &["--remove-blockers"])
            .run()
            .exits(3)
            .says("guest");
        let left = bed.left();
        assert!(
            ["guest", "untagged"]
                .iter()
                .all(|name| left.iter().any(|it| it["name"] == *name))
        );
        let nodes_router = format!("pks-{UUID}-cluster-router");
        assert!(
            left.iter()
                .any(|it| it["kind"] == router && it["name"] == nodes_router)
        );
        assert_eq!(bed.count_left(range), 1, "{:?}", kinds_left(&bed));
        bed.assert_none(&["damage", "refusals"]);
    }
}

#[test]
fn a_neighbours_rule_is_named_and_holds_what_it_uses() {
    let bed = bed("manager");
    bed.build(
        "section = nsx.create('firewall/sections', 'guest-section', theirs)\n\
         target = {'target_id': nsx.find('ip-sets', f'pks-{uuid}-sources')['id'], 'target_type': 'IPSet'}\n\
         nsx.create(section['key'] + '/rules', 'rule', action='ALLOW', sources=[target])",
    );
    alone(&bed, &[]).run().exits(3).says("guest-section");
    assert_eq!(
        kinds_left(&bed),
        ["firewall/sections", "firewall/sections/rules", "ip-sets"]
    );
}

#[test]
fn a_stranger_in_the_clusters_domain_holds_it_and_a_rare_part_goes() {
    let bed = bed("policy");
    bed.build(
        "nsx.put(f'/infra/domains/pks-{uuid}/gateway-policies/edge')\n\
         nsx.put(switch['key'] + '/segment-monitoring-profile-binding-maps/default')",
    );
    alone(&bed, &[]).run().exits(3).says("edge");
    assert_eq!(
        kinds_left(&bed),
        ["infra/domains", "infra/domains/gateway-policies"]
    );
}

#[test]
fn untagged_parts_go_and_lookalikes_and_kept_objects_stay() {
    let bed = bed("manager");
    bed.build(
        "unlinked = {'linked_logical_router_port_id': None}\n\
         for port in nsx.all('logical-router-ports') + nsx.all('logical-ports'):\n\
         \x20   if uuid in port['display_name'] and '-to-' in port['display_name']: nsx.update(port, tags=[], **(unlinked if 't0-to' in port['display_name'] else {}))\n\
         nsx.create('ip-sets', f'copy-of-pks-{uuid}')\n\
         nsx.create('ip-sets', 'saved', ours + [{'scope': '', 'tag': 'teardown-keep'}])\n\
         nsx.create('ip-sets', 'spelt', tags({'owner': 'blue'}))",
    );
    alone(&bed, &["--nsx-tag", "owner=blue"])
        .run()
        .exits(0)
        .says("copy-of-pks");
    assert_eq!(kinds_left(&bed), ["ip-sets"; 2]);
}

#[test]
fn another_principals_objects_need_the_remedy() {
    for api in APIS {
        let bed = bed(api);
        as_user(&bed, "operator", &["--allow", "nsx.override-protection"])
            .exits(3)
            .says("NSX protects it");
        as_user(&bed, "admin", &[])
            .exits(3)
            .says("nsx.override-protection");
        assert!(bed.mutations().iter().all(|it| it["overwrite"] == false));
        as_user(&bed, "admin", &["--allow", "nsx.override-protection"]).exits(0);
        assert_eq!(kinds_left(&bed), [""; 0]);
    }
}

#[test]
fn a_failed_page_a_missing_api_and_an_untrusted_certificate_change_nothing() {
    let bed = bed("manager");
    let stranger = alone(&bed, &[]).env("NSXT_CLIENT_AUTH_CERT_FILE", tls("stranger.crt"));
    stranger
        .env("NSXT_CLIENT_AUTH_KEY_FILE", tls("stranger.key"))
        .run()
        .exits(5);
    alone(&bed, &[])
        .env("NSXT_CLIENT_AUTH_KEY_FILE", tls("stranger.key"))
        .run()
        .exits(2)
        .logs("is not that of");
    for fault in [
        json!({"action": "GET logical-routers/nat/rules", "resource": "cursor", "error": 401, "status": 403}),
        json!({"action": "GET logical-switches", "error": 202, "status": 404}),
    ] {
        bed.nsx.faults(&json!([fault]));
        alone(&bed, &[]).run().exits(5);
    }
    assert_eq!(bed.mutations().len(), 0);
}

#[test]
fn an_object_that_stays_marked_for_deletion_is_no_clean() {
    let bed = bed("policy");
    bed.nsx
        .control("config", &json!({"stuck": ["/infra/certificates"]}));
    alone(&bed, &["--resource-deadline", "5s"])
        .run()
        .exits(4)
        .says("marked for deletion");
}

#[test]
fn a_node_port_that_is_kept_skipped_or_not_yet_marked_still_guards_the_network() {
    let bed = Bed::new("manager", &[]);
    alone(&bed, &["--skip-kind", "manager:logical-port"])
        .run()
        .exits(0);
    alone(&bed, &["--only-kind", "manager:lb-*"]).run().exits(0);
    bed.build(
        "for port in nsx.all('logical-ports', logical_switch_id=switch['id']):\n\
         \x20   if 'vmx' in port['display_name']: nsx.update(port, tags=port['tags'][:1])",
    );
    alone(&bed, &[]).run().exits(3).says("a VM is attached");
    assert_eq!(bed.mutations().len(), 0);
}

#[test]
fn overriding_protection_never_cuts_off_a_vm() {
    let bed = bed("manager");
    bed.build("nsx.port(switch, 'node', ours, vm='vm-1', vif='INDEPENDENT')");
    let command = bed.on_cluster(&[
        "--allow",
        "nsx.override-protection",
        "--resource-deadline",
        "3s",
    ]);
    command
        .env("NSXT_USERNAME", "admin")
        .env("NSXT_PASSWORD", "strict-nsx-password")
        .run()
        .exits(4);
    assert_eq!(bed.mutations().len(), 0);
}

#[test]
fn a_pool_that_only_has_the_clusters_mark_stays_in_every_run() {
    let bed = bed("manager");
    bed.build(
        "subnet = {'cidr': '10.9.0.0/24', 'allocation_ranges': [{'start': '10.9.0.2', 'end': '10.9.0.9'}]}\n\
         nsx.allocate(nsx.create('pools/ip-pools', 'lent', ours, subnets=[subnet]))",
    );
    alone(&bed, &[])
        .run()
        .exits(0)
        .says("may serve other clusters");
    assert_eq!(kinds_left(&bed), ["allocation", "pools/ip-pools"]);
}

#[test]
fn skipping_a_kind_that_cannot_be_listed_does_not_hide_a_living_cluster() {
    let bed = Bed::new("policy", &[]);
    bed.nsx
        .faults(&json!([{"action": "GET infra/segments", "error": 401, "status": 403}]));
    alone(&bed, &["--only-kind", "policy:lb-*"]).run().exits(5);
    bed.bosh
        .faults(&json!([{"action": "GET deployment", "error": 600000, "status": 401}]));
    bed.destroy(&["--tkgi-only", "bosh", "--skip-kind", "bosh:deployment"])
        .exits(5);
    assert_eq!(
        (bed.nsx.total("mutations"), bed.bosh.total("mutations")),
        (0, 0)
    );
}
