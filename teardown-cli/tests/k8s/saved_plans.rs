//! A plan that is reviewed now and carried out later.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    bed::{Bed, teardown_at},
    manifests::*,
    support::Teardown,
};

/// Returns the command that carries the plan out, and the directory that holds it.
fn save(bed: &Bed, target: &str) -> (Teardown, TempDir) {
    let dir = TempDir::new().unwrap();
    let file = dir.path().join("plan.json");
    bed.teardown(&format!("plan {target} --out {}", file.display()))
        .run()
        .exits(0);
    (
        bed.teardown(&format!("destroy --yes --plan {}", file.display())),
        dir,
    )
}

#[test]
fn a_new_dependent_holds_its_owner_and_is_not_orphaned() {
    let bed = Bed::shared();
    bed.apply(&[namespace("newer"), config_map("newer/owner")]);
    let (destroy, _dir) = save(bed, "--resource cm/owner --in-namespace newer");
    bed.apply(&[secret("newer/s").owned_by(&[&bed.get("configmap/owner -n newer")])]);

    destroy.run().exits(3).says("the plan does not delete it");
    assert_eq!(
        bed.get("secret/s -n newer")["metadata"]["ownerReferences"][0]["uid"],
        bed.uid("cm/owner -n newer")
    );
}

#[test]
fn a_webhook_exemption_is_undone() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("undone"),
        secret("undone/s").labelled("guard", "undone"),
    ]);
    bed.apply(&[webhook("undone", "DELETE", behind("undone", "missing"))]);
    bed.wait_for_refusal(
        "delete secret/s -n undone --dry-run=server",
        "failed calling webhook",
    );
    let webhooks = || bed.get("validatingwebhookconfiguration/undone")["webhooks"].take();
    let before = webhooks();

    let (destroy, _dir) = save(
        bed,
        "--namespace undone --allow k8s.bypass-webhook=undone.teardown.test",
    );
    destroy.run().exits(0).says("Exempted namespace undone");
    assert_eq!(webhooks(), before);
    bed.assert_erased("undone");
}

#[test]
fn a_namespace_that_a_remedy_created_is_deleted() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("remade"),
        secret("remade/held").held_by(DEAD_FINALIZER),
    ]);
    bed.kubectl("delete namespace/remade secret/held -n remade --wait=false");
    let mut forced = bed.get("namespace/remade");
    (
        forced["spec"]["finalizers"],
        forced["metadata"]["resourceVersion"],
    ) = (json!([]), Value::Null);
    bed.kubectl_with(
        "replace --raw /api/v1/namespaces/remade/finalize -f -",
        &forced.to_string(),
    );

    let target = format!(
        "--namespace remade --stuck-after 0s --allow k8s.remove-finalizer={DEAD_FINALIZER}"
    );
    let (destroy, _dir) = save(bed, &target);
    destroy.run().exits(0).says("had to be created again");
    bed.assert_erased("remade");
}

#[test]
fn a_resource_is_sought_in_the_namespace_that_the_context_had_for_the_plan() {
    let (bed, dir) = (Bed::shared(), TempDir::new().unwrap());
    bed.apply(&[
        namespace("then"),
        secret("then/s"),
        namespace("now"),
        secret("now/s"),
    ]);
    let (kubeconfig, plan) = (dir.path().join("kubeconfig"), dir.path().join("plan.json"));
    let mut config: Value =
        serde_json::from_str(&bed.kubectl("config view --flatten -o json")).unwrap();
    let mut teardown_in = |namespace: &str, args: &str| {
        config["contexts"][0]["context"]["namespace"] = namespace.into();
        fs::write(&kubeconfig, config.to_string()).unwrap();
        teardown_at(&kubeconfig, &format!("{args} {}", plan.display()))
            .run()
            .exits(0);
    };

    teardown_in("then", "plan --resource secret/s --out");
    teardown_in("now", "destroy --yes --plan");
    assert_eq!(
        (
            bed.names("secrets -n then").len(),
            bed.names("secrets -n now").len()
        ),
        (0, 1)
    );
}
