//! A bad network, and changes between the listing and the delete.

use std::{
    collections::BTreeSet,
    hash::{DefaultHasher, Hash, Hasher},
    sync::{
        Once, OnceLock,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use serde_json::Value;

use crate::{
    bed::Bed,
    manifests::*,
    operator::{FINALIZER, Operator},
    proxy::{Proxy, Request, Treatment},
};

/// Calls `meddle` just before the first delete of the object at `end_of_path` reaches the server.
fn meddling(end_of_path: &'static str, meddle: fn(&Bed)) -> Proxy {
    let once = Once::new();
    Proxy::start(Bed::shared(), move |request| {
        if request.is("DELETE", end_of_path) {
            once.call_once(|| meddle(Bed::shared()));
        }
        Treatment::Pass
    })
}

#[test]
fn a_run_ends_clean_through_cut_connections_throttles_and_server_errors() {
    const FAULTS: [Treatment; 4] = [
        Treatment::Answer(429),
        Treatment::Answer(500),
        Treatment::CutBefore,
        Treatment::CutAfter,
    ];
    let bed = Bed::shared();
    let operator = Operator::install(bed, "chaos", |_| ());
    bed.apply(&[
        database("chaos.test", "chaos/db").held_by(FINALIZER),
        claim("chaos/data", ""),
    ]);
    bed.apply(
        &(0..3)
            .map(|n| deployment(&format!("chaos/web{n}")))
            .collect::<Vec<_>>(),
    );
    bed.apply(
        &(0..40)
            .map(|n| secret(&format!("chaos/s{n}")).labelled("app", "chaos"))
            .collect::<Vec<_>>(),
    );
    bed.apply(&[secret("chaos/held")
        .labelled("app", "chaos")
        .held_by(DEAD_FINALIZER)]);
    bed.apply(&[secret("chaos/kept").owned_by(&[&bed.get("secret/s0 -n chaos")])]);
    let requests = AtomicU64::new(0);
    // One request in five is spoilt.
    let proxy = Proxy::start(bed, move |_| {
        let mut dice = DefaultHasher::new();
        requests.fetch_add(1, Ordering::Relaxed).hash(&mut dice);
        *FAULTS
            .get(dice.finish() as usize % 20)
            .unwrap_or(&Treatment::Pass)
    });

    let choices =
        "--keep secret/kept --stuck-after 0s --allow k8s.remove-finalizer=teardown.test/gone";
    proxy
        .teardown(&format!(
            "destroy --yes --selector app=chaos --in-namespace chaos {choices}"
        ))
        .run()
        .exits(0);
    assert_eq!(bed.names("secrets -n chaos"), ["secret/kept"]);
    proxy
        .teardown("destroy --yes --namespace chaos")
        .run()
        .exits(0);
    assert_eq!(operator.stop(), ["db"]);
    bed.assert_erased("chaos");
    let met: BTreeSet<_> = proxy
        .log()
        .into_iter()
        .map(|(_, treatment)| treatment)
        .collect();
    assert!(FAULTS.iter().all(|fault| met.contains(fault)), "{met:?}");
}

#[test]
fn a_namesake_that_is_not_ours_survives_the_delete_meant_for_its_predecessor() {
    let bed = Bed::shared();
    bed.apply(&[namespace("swap"), secret("swap/s").labelled("app", "swap")]);
    let proxy = meddling("swap/secrets/s", |bed| {
        bed.kubectl("delete secret/s -n swap");
        bed.apply(&[secret("swap/s")]);
    });

    proxy
        .teardown("destroy --yes --selector app=swap --in-namespace swap")
        .run()
        .exits(0);
    assert_eq!(bed.names("secrets -n swap -l !app"), ["secret/s"]);
}

#[test]
fn a_namesake_that_is_ours_is_judged_afresh_and_deleted() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("again"),
        secret("again/s").labelled("app", "again"),
    ]);
    let proxy = meddling("again/secrets/s", |bed| {
        bed.kubectl("delete secret/s -n again");
        bed.apply(&[secret("again/s").labelled("app", "again")]);
    });

    proxy
        .teardown("destroy --yes --selector app=again --in-namespace again")
        .run()
        .exits(0);
    assert_eq!(bed.names("secrets -n again"), [""; 0]);
    assert_eq!(
        proxy
            .changes()
            .iter()
            .map(|request| &request.body)
            .collect::<BTreeSet<_>>()
            .len(),
        2
    );
}

#[test]
fn a_keep_label_added_at_the_last_moment_is_honoured() {
    let bed = Bed::shared();
    bed.apply(&[namespace("late"), secret("late/s").labelled("app", "late")]);
    let proxy = meddling("late/secrets/s", |bed| {
        drop(bed.kubectl("label secret/s -n late teardown-keep=true"))
    });

    proxy
        .teardown("destroy --yes --selector app=late --in-namespace late")
        .run()
        .exits(0);
    assert_eq!(bed.names("secrets -n late"), ["secret/s"]);
}

#[test]
fn content_that_comes_to_be_kept_during_the_run_holds_its_namespace() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("second"),
        deployment("second/web"),
        secret("second/s"),
    ]);
    let proxy = meddling("second/deployments/web", |bed| {
        drop(bed.kubectl("label secret/s -n second teardown-keep=true"))
    });

    proxy
        .teardown("destroy --yes --namespace second")
        .run()
        .exits(3)
        .says("secret s");
    assert_eq!(bed.get("namespace/second")["status"]["phase"], "Active");
    assert_eq!(bed.names("deployments,secrets -n second"), ["secret/s"]);
}

#[test]
fn an_instance_made_during_the_run_holds_its_crd() {
    let bed = Bed::shared();
    bed.define(databases("race.test").labelled("app", "race"));
    bed.apply(&[
        namespace("race"),
        database("race.test", "race/ours").labelled("app", "race"),
    ]);
    let proxy = meddling("race/databases/ours", |bed| {
        bed.apply(&[database("race.test", "race/theirs")])
    });

    proxy
        .teardown("destroy --yes --selector app=race")
        .run()
        .exits(3)
        .says("theirs");
    assert_eq!(
        bed.get("crd/databases.race.test")["metadata"]["deletionTimestamp"],
        Value::Null
    );
}

#[test]
fn a_namespace_whose_content_cannot_be_listed_is_not_touched() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("unseen").held_by(DEAD_FINALIZER),
        secret("unseen/s"),
    ]);
    let proxy = Proxy::start(bed, |request| match request.is("GET", "/unseen/secrets") {
        true => Treatment::Answer(403),
        false => Treatment::Pass,
    });
    let destroy = "destroy --yes --namespace unseen --stuck-after 0s --allow k8s.remove-finalizer=teardown.test/gone";

    proxy.teardown(destroy).run().exits(5).says("list secrets");
    proxy
        .teardown(&format!("{destroy} --skip-kind secret"))
        .run()
        .exits(3)
        .says("skipped and cannot be listed");
    bed.kubectl("delete namespace/unseen --wait=false");
    proxy.teardown(destroy).run().exits(5);
    assert_eq!(proxy.changes().len(), 0);
}

#[test]
fn an_answer_that_is_no_list_is_never_taken_for_an_empty_one() {
    let bed = Bed::shared();
    bed.define(databases("odd.test"));
    bed.apply(&[
        namespace("odd"),
        database("odd.test", "odd/db").labelled("app", "odd"),
    ]);
    let destroy = "destroy --yes --selector app=odd --in-namespace odd";
    let listing = |request: &Request| request.is("GET", "odd.test/v1/namespaces/odd/databases");

    let hiding = Proxy::start(bed, move |it| {
        if listing(it) {
            Treatment::Answer(404)
        } else {
            Treatment::Pass
        }
    });
    hiding
        .teardown(destroy)
        .run()
        .exits(5)
        .says("has a CRD, but v1 is not served");

    let lists = AtomicU64::new(0);
    let muddling = Proxy::start(bed, move |request| match listing(request) {
        true => match lists.fetch_add(1, Ordering::Relaxed) {
            0 => Treatment::Say(
                200,
                r#"{"kind": "Status", "metadata": {}, "status": "Success"}"#,
            ),
            1 => Treatment::Answer(200),
            _ => Treatment::Pass,
        },
        false => Treatment::Pass,
    });
    muddling.teardown(destroy).run().exits(0);
    assert_eq!(bed.names("databases.odd.test -n odd"), [""; 0]);
}

#[test]
fn a_namespace_whose_delete_is_delayed_is_searched_again_for_what_is_kept() {
    let bed = Bed::shared();
    bed.apply(&[namespace("delay"), secret("delay/s")]);
    let labelled = OnceLock::new();
    let proxy = Proxy::start(bed, move |request| {
        if !request.is("DELETE", "/namespaces/delay") {
            return Treatment::Pass;
        }
        let since = labelled.get_or_init(|| {
            bed.kubectl("label secret/s -n delay teardown-keep=true");
            Instant::now()
        });
        // Long enough for the call to fail, so that the engine starts the delete anew.
        if since.elapsed() < Duration::from_secs(8) {
            Treatment::Answer(500)
        } else {
            Treatment::Pass
        }
    });

    proxy
        .teardown("destroy --yes --namespace delay")
        .run()
        .exits(3)
        .says("secret s");
    assert_eq!(bed.get("namespace/delay")["status"]["phase"], "Active");
}
