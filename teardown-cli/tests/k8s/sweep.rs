//! One provider for many owners, each of which names one namespace.

use std::{
    sync::{
        Once,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use serde_json::json;
use teardown_core::{CancellationToken, Fate, Key, Limits, Owner, Selector, Sweep, Teardown};
use teardown_k8s::{Kubernetes, Target};

use crate::{
    bed::{Bed, config_at},
    manifests::*,
    proxy::{Proxy, Treatment},
};

#[tokio::test]
async fn each_swept_namespace_is_its_own_owner_and_a_stuck_one_holds_no_other() {
    let bed = Bed::shared();
    bed.define(databases("swept.test"));
    let names = ["swept-free", "swept-stuck", "swept-withdrawn"];
    bed.apply(&names.map(|name| namespace(name).labelled("swept", "yes")));
    bed.apply(&names.map(|name| secret(&format!("{name}/s"))));
    bed.apply(&[
        deployment("swept-free/web"),
        database("swept.test", "swept-stuck/db").held_by(DEAD_FINALIZER),
    ]);
    bed.kubectl("label namespace/swept-withdrawn swept-");
    let target = Target::default().sweeping("swept in (yes)");
    let cluster = Kubernetes::with_config(config_at(&bed.kubeconfig()), &target).unwrap();
    let owners =
        Selector::new(names.map(|name| Owner::new(name).resource(Key::new("namespace", "", name))));
    let mut limits = Limits::default();
    limits.stuck_after = Duration::ZERO;

    let plan = Teardown::builder()
        .provider(cluster, owners)
        .limits(limits)
        .plan()
        .await
        .unwrap();
    let report = plan.destroy(CancellationToken::new()).await;
    for entry in &report.resources {
        let home = if entry.key.scope().is_empty() {
            entry.key.id()
        } else {
            entry.key.scope()
        };
        assert_eq!(&*entry.owner, home, "{}", entry.key);
    }
    let fate = |name| {
        report
            .resources
            .iter()
            .find(|entry| entry.key.id() == name)
            .map(|entry| entry.outcome)
    };
    // A named target that remains is blocked, even if it is kept.
    assert_eq!(
        names.map(fate),
        [Fate::Deleted, Fate::Blocked, Fate::Blocked].map(Some),
        "{report}"
    );
    assert!(
        report
            .to_string()
            .contains("swept-withdrawn, which is kept (it does not match the sweep"),
        "{report}"
    );
    bed.assert_erased("swept-free");
    bed.uid("secret/s -n swept-stuck");
    bed.uid("secret/s -n swept-withdrawn");
}

#[tokio::test]
async fn a_census_leaves_out_the_systems_namespaces_and_the_callers_own() {
    let bed = Bed::shared();
    let names = [
        "census-found",
        "census-home",
        "kube-census",
        "openshift-census",
    ];
    bed.apply(&names.map(|name| namespace(name).labelled("census", "yes")));
    bed.apply(&account(
        "census-home/census",
        true,
        json!([rule(&["*"], &["*"], &["get", "list"])]),
    ));
    let target = Target::default().sweeping("census");
    let cluster = Kubernetes::with_config(
        config_at(&bed.kubeconfig_of("census-home", "census")),
        &target,
    )
    .unwrap();

    let rules = Sweep::new().owners_by_kind("namespace");
    let report = Teardown::builder()
        .sweep(cluster, rules, CancellationToken::new())
        .await
        .unwrap();
    let found: Vec<_> = report
        .owners
        .iter()
        .map(|owner| (&*owner.id, owner.age.is_some()))
        .collect();
    assert_eq!(found, [("census-found", true)]);
}

#[tokio::test]
async fn a_namespace_that_is_replaced_after_the_census_is_not_swept() {
    let bed = Bed::shared();
    let made = || namespace("renewed").labelled("renewed", "yes");
    bed.apply(&[made()]);
    let (lists, once) = (AtomicUsize::new(0), Once::new());
    let proxy = Proxy::start(bed, move |request| {
        if request.is("GET", "/v1/namespaces") && lists.fetch_add(1, Ordering::Relaxed) > 0 {
            once.call_once(|| {
                bed.kubectl("delete namespace/renewed");
                bed.apply(&[made(), secret("renewed/s")]);
            });
        }
        Treatment::Pass
    });
    let config = proxy.config();
    let rules = Sweep::new()
        .owners_by_kind("namespace")
        .include("*")
        .older_than(Duration::from_millis(1));
    let rules = rules.delete_in(config.cluster_url.to_string().trim_end_matches('/'));
    let cluster = Kubernetes::with_config(config, &Target::default().sweeping("renewed")).unwrap();

    let report = Teardown::builder()
        .sweep(cluster, rules, CancellationToken::new())
        .await
        .unwrap();
    assert!(
        report.owners[0]
            .reason
            .contains("has replaced the namespace"),
        "{report:?}"
    );
    assert_eq!(proxy.changes().len(), 0);
    bed.uid("secret/s -n renewed");
}
