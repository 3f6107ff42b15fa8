//! How many requests a run makes.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use crate::{
    bed::Bed,
    manifests::*,
    proxy::{Proxy, Treatment},
};

fn gets_of(proxy: &Proxy, end_of_path: &str) -> usize {
    let is_it = |path: &str| path.split('?').next().unwrap().ends_with(end_of_path);
    proxy
        .log()
        .iter()
        .filter(|(it, _)| it.method == "GET" && is_it(&it.path))
        .count()
}

#[test]
fn the_last_listing_for_a_named_object_reads_only_its_kinds() {
    // Another test's broken API would call for a whole listing.
    let bed = Arc::new(Bed::start());
    bed.apply(&[namespace("few"), config_map("few/parent")]);
    bed.apply(&[secret("few/child").owned_by(&[&bed.get("configmap/parent -n few")])]);
    let proxy = Proxy::recording(&bed);
    proxy
        .teardown("destroy --yes --resource configmap/parent --in-namespace few")
        .run()
        .exits(0);
    assert!(!bed.has("configmap/parent -n few") && !bed.has("secret/child -n few"));
    let lists = ["/few/configmaps", "/few/secrets", "/few/pods"].map(|it| gets_of(&proxy, it));
    assert_eq!(lists, [2, 2, 1]);

    // What comes back in the meantime is still seen.
    bed.apply(&[config_map("few/again")]);
    let (lists, meddler) = (AtomicUsize::new(0), bed.clone());
    let proxy = Proxy::start(&bed, move |request| {
        if request.path.contains("/few/configmaps?") && lists.fetch_add(1, Ordering::SeqCst) == 1 {
            meddler.apply(&[config_map("few/again")]);
        }
        Treatment::Pass
    });
    let run = proxy
        .teardown("destroy --yes --resource configmap/again --in-namespace few")
        .run();
    assert!(gets_of(&proxy, "/few/pods") > 1, "{run}");
    assert_eq!(run.code == 0, !bed.has("configmap/again -n few"), "{run}");
}

#[test]
fn deleting_many_definitions_shares_the_listings_discovery() {
    let bed = Bed::start();
    let kinds = (0..12).map(|n| {
        definition("many.test", &format!("Kind{n}"), "Namespaced").labelled("set", "many")
    });
    bed.apply(&Vec::from_iter(kinds));
    let proxy = Proxy::recording(&bed);
    proxy
        .teardown("destroy --yes --selector set=many")
        .run()
        .exits(0);
    assert!(!bed.has("crd/kind0s.many.test"));
    assert_eq!(gets_of(&proxy, "/apis"), gets_of(&proxy, "/clusterroles"));
}
