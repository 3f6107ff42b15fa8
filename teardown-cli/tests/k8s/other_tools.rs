//! Other tools' keep marks, and what their controllers delete on their own.

use serde_json::Value;

use crate::{bed::Bed, manifests::*, support::wait_until};

#[test]
fn each_tools_keep_mark_keeps_until_its_own_remedy_is_allowed() {
    let bed = Bed::shared();
    let marked = |name: &str| claim(&format!("gitops/{name}"), "").labelled("app", "gitops");
    bed.apply(&[
        namespace("gitops"),
        marked("argocd").annotated(
            "argocd.argoproj.io/sync-options",
            "Prune=false, Delete=false",
        ),
        marked("flux").annotated("kustomize.toolkit.fluxcd.io/prune", "Disabled"),
        marked("flux-label").labelled("kustomize.toolkit.fluxcd.io/prune", "disabled"),
        marked("helm").annotated("helm.sh/resource-policy", "keep"),
        marked("kapp").annotated("kapp.k14s.io/delete-strategy", "orphan"),
        marked("ours")
            .annotated("helm.sh/resource-policy", "keep")
            .labelled("teardown-keep", "yes"),
        marked("plain").annotated("argocd.argoproj.io/sync-options", "Replace=true"),
    ]);
    let destroy = |flags: &str| {
        bed.destroy(&format!(
            "--selector app=gitops --in-namespace gitops {flags}"
        ))
        .exits(0)
    };
    let left = || {
        bed.names("pvc -n gitops")
            .join(" ")
            .replace("persistentvolumeclaim/", "")
    };

    destroy("").says("sync-options=Delete=false");
    assert_eq!(left(), "argocd flux flux-label helm kapp ours");
    let run = destroy("--allow k8s.ignore-keep=flux");
    assert_eq!(
        run.resource("flux")["remedies"][0]["remedy"],
        "k8s.ignore-keep=flux"
    );
    assert_eq!(left(), "argocd helm kapp ours");
    destroy("--allow k8s.ignore-keep=*");
    assert_eq!(left(), "ours");
}

#[test]
fn a_set_that_would_delete_a_kept_claim_stays_with_its_owner() {
    let bed = Bed::shared();
    bed.define(databases("retention.test"));
    bed.apply(&[
        namespace("retention"),
        database("retention.test", "retention/db"),
    ]);
    bed.apply(&[
        stateful_set("retention/db", "Delete").controlled_by(&bed.get("retention/db -n retention"))
    ]);
    let owners = |object: &str| {
        bed.get(&format!("{object} -n retention"))["metadata"]["ownerReferences"].take()
    };
    wait_until("the set owns its claim", || {
        owners("pvc/data-db-0").is_array()
    });

    let destroy = || {
        bed.destroy(
            "--resource retention/db --in-namespace retention --keep persistentvolumeclaim/data-*",
        )
    };
    destroy()
        .exits(3)
        .says("persistentVolumeClaimRetentionPolicy to Retain");
    assert!(bed.has("retention/db -n retention") && owners("sts/db").is_array());
    bed.kubectl(r#"patch sts/db -n retention -p {"spec":{"persistentVolumeClaimRetentionPolicy":{"whenDeleted":"Retain"}}}"#);
    destroy().exits(0);
    assert_eq!(
        bed.names("sts,pvc -n retention"),
        ["persistentvolumeclaim/data-db-0"]
    );
}

#[test]
fn a_finalizer_that_deletes_more_is_named_and_its_owner_held_for_what_is_kept() {
    let bed = Bed::shared();
    bed.define(databases("more.test"));
    let instance = |it: Value, name| it.labelled("app.kubernetes.io/instance", name);
    let tracked = |it: Value| {
        it.annotated(
            "argocd.argoproj.io/tracking-id",
            "more-app:/Secret:more-away/it",
        )
    };
    bed.apply(&[
        namespace("more"),
        namespace("more-away"),
        database("more.test", "more/mysql").held_by("percona.com/delete-mysql-pvc"),
        instance(claim("more/datadir", ""), "mysql"),
        instance(claim("more/other", ""), "postgres"),
        database("more.test", "more/more-app")
            .held_by("resources-finalizer.argocd.argoproj.io/background"),
        tracked(secret("more-away/deployed")),
        tracked(secret("more-away/spared"))
            .annotated("argocd.argoproj.io/sync-options", "Delete=false"),
    ]);
    let run = |command: &str, args: &str| {
        bed.teardown(&format!(
            "{command} --in-namespace more --resource more/{args}"
        ))
        .run()
    };

    let plan = run("plan", "mysql --keep persistentvolumeclaim/other").exits(0);
    plan.says("percona.com/delete-mysql-pvc")
        .says("That may be: persistentvolumeclaim datadir");
    run("plan", "more-app")
        .exits(0)
        .says("all that the application deployed. That may be: secret deployed");
    run(
        "destroy --yes",
        "mysql --keep persistentvolumeclaim/datadir",
    )
    .exits(3)
    .says("would take along persistentvolumeclaim datadir");
    run("destroy --yes", "more-app --keep secret/deployed")
        .exits(3)
        .says("would take along secret deployed");
    assert!(bed.has("more/mysql -n more") && bed.has("more/more-app -n more"));
}

#[test]
fn claims_that_a_selector_matches_are_warned_of() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("warned"),
        stateful_set("warned/db", "Retain").labelled("pod", "db"),
    ]);
    wait_until("it has a claim", || bed.has("pvc/data-db-0 -n warned"));
    let plan = bed
        .teardown("plan --selector pod=db --in-namespace warned")
        .run()
        .exits(0);
    assert!(
        plan.report["warnings"]
            .to_string()
            .contains("warned/data-db-0"),
        "{plan}"
    );
}

#[test]
fn an_application_is_held_by_what_is_kept_in_a_namespace_that_it_deployed() {
    let bed = Bed::shared();
    bed.define(databases("nested.test"));
    bed.apply(&[
        namespace("nested"),
        database("nested.test", "nested/nested-app")
            .held_by("resources-finalizer.argocd.argoproj.io"),
        namespace("nested-db").annotated(
            "argocd.argoproj.io/tracking-id",
            "nested-app:/Namespace:/nested-db",
        ),
        claim("nested-db/orders", "").labelled("teardown-keep", "true"),
    ]);

    bed.destroy("--resource nested/nested-app --in-namespace nested")
        .exits(3)
        .says("would take along persistentvolumeclaim orders");
    assert!(bed.has("nested/nested-app -n nested"));
}

#[test]
fn a_database_that_stays_for_a_kept_claim_keeps_its_operator() {
    let bed = Bed::shared();
    bed.define(databases("pinned.test"));
    bed.apply(&[
        namespace("pinned"),
        claim("pinned/data-db-0", "").labelled("teardown-keep", "true"),
    ]);
    bed.apply(&account(
        "pinned/operator",
        false,
        serde_json::json!([rule(&["pinned.test"], &["databases"], &["update"])]),
    ));
    let ours = [
        database("pinned.test", "pinned/db").held_by("percona.com/delete-mysql-pvc"),
        operator("pinned/operator"),
        deployment("pinned/web"),
    ];
    bed.apply(&ours.map(|it| it.labelled("app", "pinned")));

    bed.destroy("--selector app=pinned --in-namespace pinned")
        .exits(0)
        .says("database.pinned.test db");
    assert_eq!(
        bed.names("deployments -n pinned"),
        ["deployment.apps/operator"]
    );
    assert!(bed.has("pinned/db -n pinned"));
}
