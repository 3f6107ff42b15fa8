//! Installs with the shape of five real projects, in `testbed/k8s/projects`. Each must go in one run.
//!
//! With no kubelet their webhooks have no backend, and their controllers run in the test. Each of those works only
//! while its workload and its role binding exist.

use std::{fs, sync::LazyLock};

use serde_json::Value;
use teardown_testbed::testbed;

use crate::{bed::Bed, controller::Controller, manifests::*, proxy::Gateway, support::wait_until};

const BINDINGS: &str = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings";

/// Their groups are real ones, and one of their webhooks catches every namespace, so they have a cluster to themselves.
fn bed() -> &'static Bed {
    static BED: LazyLock<Bed> = LazyLock::new(Bed::start);
    &BED
}

/// Applies a project, with `running` before its webhooks. Returns the flag that names its manifest.
fn install(bed: &Bed, project: &str, flags: &str, running: impl FnOnce()) -> String {
    let path = testbed().join(format!("k8s/projects/{project}.yaml"));
    let text = fs::read_to_string(&path).unwrap();
    let apply = |is_due: &dyn Fn(&str) -> bool| {
        let due: Vec<&str> = text.split("---\n").filter(|it| is_due(it)).collect();
        bed.kubectl_with(&format!("apply {flags} -f -"), &due.join("---\n"))
    };
    let definitions = apply(&|it| it.contains("kind: CustomResourceDefinition"));
    definitions
        .lines()
        .for_each(|line| bed.wait_for_kind(line.split(['/', ' ']).nth(1).unwrap()));
    apply(&|it| !it.contains("WebhookConfiguration"));
    running();
    apply(&|_| true);
    format!("--manifest {} --stuck-after 30s", path.display())
}

fn delete(api: &Gateway, path: &str) -> bool {
    api.call("DELETE", path, &Value::Null);
    true
}

#[test]
fn percona_goes_and_leaves_its_claims_and_users_as_its_operator_does() {
    let bed = bed();
    bed.apply(&[namespace("percona")]);
    let target = install(bed, "percona", "-n percona", || {
        let cluster = bed.get("perconaservermysqls/ps-cluster1 -n percona");
        let made = [
            stateful_set("percona/mysql", "Retain"),
            service("percona/mysql", "ClusterIP"),
            secret("percona/internal-ps-cluster1"),
        ];
        bed.apply(&made.map(|it| it.controlled_by(&cluster)));
        bed.apply(&[secret("percona/ps-cluster1-secrets")]);
        wait_until("it has a claim", || bed.has("pvc/data-mysql-0 -n percona"));
    });
    let needs = [
        "/apis/apps/v1/namespaces/percona/deployments/percona-server-mysql-operator",
        "/apis/rbac.authorization.k8s.io/v1/namespaces/percona/rolebindings/percona-server-mysql-operator",
    ];
    let _operator = Controller::finalizing(
        bed,
        &["/apis/ps.percona.com/v1/namespaces/percona/perconaservermysqls"],
        &needs,
    );

    bed.destroy(&format!("{target} --in-namespace percona"))
        .exits(0);
    let left = [
        "Namespace <none> percona",
        "PersistentVolumeClaim percona data-mysql-0",
        "Secret percona ps-cluster1-secrets",
    ];
    assert_eq!(bed.inventory("percona"), left);
}

#[test]
fn cert_manager_goes_with_a_challenge_under_way_and_leaves_the_issued_secret() {
    let bed = bed();
    let target = install(bed, "cert-manager", "", || {
        let challenge = custom("acme.cert-manager.io", "Challenge", "default/site-1")
            .held_by("acme.cert-manager.io/finalizer");
        bed.apply(&[challenge.controlled_by(&bed.get("certificates.cert-manager.io/site"))]);
        bed.apply(&[
            secret("default/site-tls"),
            secret("cert-manager/cert-manager-webhook-ca"),
        ]);
    });
    let needs = [
        "/apis/apps/v1/namespaces/cert-manager/deployments/cert-manager",
        &format!("{BINDINGS}/cert-manager-controller"),
        "/apis/cert-manager.io/v1/clusterissuers/letsencrypt",
    ];
    let _controller = Controller::finalizing(
        bed,
        &["/apis/acme.cert-manager.io/v1/namespaces/default/challenges"],
        &needs,
    );

    // The webhook made a Secret of its own, so the namespace is named too.
    bed.destroy(&format!("{target} --resource ns/cert-manager"))
        .exits(0);
    assert_eq!(bed.inventory("cert-manager"), [""; 0]);
    assert!(bed.has("secret/site-tls"));
}

#[test]
fn argo_cd_goes_after_its_application_and_what_it_was_told_to_keep_stays() {
    let bed = bed();
    bed.apply(&[namespace("argocd"), namespace("guestbook")]);
    let target = install(bed, "argo-cd", "-n argocd", || {
        let ours = |kind, name: &str| {
            object(
                "argoproj.io/v1alpha1",
                kind,
                &format!("argocd/{name}"),
                serde_json::json!({}),
            )
        };
        let tracked = |it: Value| {
            it.annotated(
                "argocd.argoproj.io/tracking-id",
                "guestbook:/Any:guestbook/any",
            )
        };
        bed.apply(&[
            ours("AppProject", "default"),
            ours("Application", "guestbook").held_by("resources-finalizer.argocd.argoproj.io"),
            tracked(config_map("guestbook/ui")),
            tracked(claim("guestbook/entries", ""))
                .annotated("argocd.argoproj.io/sync-options", "Delete=false"),
        ]);
    });
    let needs = [
        "/apis/apps/v1/namespaces/argocd/statefulsets/argocd-application-controller",
        &format!("{BINDINGS}/argocd-application-controller"),
        // finalizeApplicationDeletion in controller/appcontroller.go reads the application's project.
        "/apis/argoproj.io/v1alpha1/namespaces/argocd/appprojects/default",
    ];
    let prune =
        |api: &Gateway, _: &Value| delete(api, "/api/v1/namespaces/guestbook/configmaps/ui");
    let _controller = Controller::finalizing_with(
        bed,
        &["/apis/argoproj.io/v1alpha1/namespaces/argocd/applications"],
        &needs,
        prune,
    );

    bed.destroy(&format!(
        "{target} --in-namespace argocd --namespace argocd"
    ))
    .exits(0)
    .says("That may be: configmap ui");
    assert_eq!(bed.inventory("argo"), [""; 0]);
    assert_eq!(
        bed.names("cm,pvc -n guestbook"),
        ["persistentvolumeclaim/entries"]
    );
}

#[test]
fn knative_goes_with_a_running_service() {
    let bed = bed();
    let target = install(bed, "knative", "", || {
        let made = |group: &str, kind: &str, owner: &str| {
            custom(group, kind, "default/hello")
                .controlled_by(&bed.get(&format!("{owner}.serving.knative.dev/hello")))
        };
        bed.apply(&[
            made("serving.knative.dev", "Revision", "services"),
            made("serving.knative.dev", "Route", "services").held_by("routes.serving.knative.dev"),
        ]);
        bed.apply(&[
            made("networking.internal.knative.dev", "Ingress", "routes")
                .held_by("ingresses.networking.internal.knative.dev"),
            deployment("default/hello")
                .controlled_by(&bed.get("revisions.serving.knative.dev/hello")),
        ]);
    });
    // Its webhook makes the namespace the owner of its configuration.
    let hook = "validatingwebhookconfiguration/validation.webhook.serving.knative.dev";
    bed.apply(&[bed.get(hook).owned_by(&[&bed.get("ns/knative-serving")])]);
    let collections = [
        "/apis/serving.knative.dev/v1/namespaces/default/routes",
        "/apis/networking.internal.knative.dev/v1/namespaces/default/ingresses",
    ];
    let needs = [
        "/apis/apps/v1/namespaces/knative-serving/deployments/controller",
        &format!("{BINDINGS}/knative-serving-admin"),
    ];
    let _controller = Controller::finalizing(bed, &collections, &needs);

    bed.destroy(&target).exits(0);
    assert_eq!(
        [bed.inventory("knative"), bed.inventory("hello")].concat(),
        [""; 0]
    );
}

#[test]
fn rancher_outlives_the_finalizers_of_its_namespaces() {
    let bed = Bed::start();
    let target = install(&bed, "rancher", "", || ());
    let collections = [
        "/apis/management.cattle.io/v3/globalroles",
        "/apis/management.cattle.io/v3/namespaces/cattle-global-data/projects",
        "/api/v1/namespaces",
    ];
    let needs = [
        "/apis/apps/v1/namespaces/cattle-system/deployments/rancher",
        &format!("{BINDINGS}/rancher"),
    ];
    let _rancher = Controller::finalizing(&bed, &collections, &needs);

    bed.destroy(&target).exits(0);
    assert_eq!(
        [bed.inventory("cattle"), bed.inventory("rancher")].concat(),
        [""; 0]
    );
}
