//! Releases that real Helm installed, judged by what `helm uninstall` leaves.

use serde_json::Value;
use teardown_testbed::testbed;

use crate::{
    bed::{Bed, teardown_at},
    manifests::*,
    support::{Run, wait_until},
};

/// The arguments of `helm` that put the chart in `testbed/k8s/chart` in place as the release `name`.
fn chart(verb: &str, name: &str, home: &str, values: &str) -> String {
    let values = String::from_iter(values.split_whitespace().map(|it| format!(" --set {it}")));
    format!(
        "{verb} {name} {}/k8s/chart --namespace {home} --create-namespace{values}",
        testbed().display()
    )
}

fn uninstall(bed: &Bed, home: &str, flags: &str) -> Run {
    bed.destroy(&format!("--helm-release web --in-namespace {home} {flags}"))
}

/// What is in a namespace or named after it, in a form that does not depend on that name.
fn inventory(bed: &Bed, home: &str) -> Vec<String> {
    let is_generated = |line: &str| {
        [
            "Pod ",
            "ReplicaSet ",
            "ControllerRevision ",
            "EndpointSlice ",
        ]
        .iter()
        .any(|it| line.starts_with(it))
    };
    let plain = |line: String| match line.rsplit_once(' ') {
        Some((kind, name)) if is_generated(&line) => {
            format!("{kind} {}", name.split('-').next().unwrap())
        }
        _ => line,
    };
    bed.inventory(home)
        .into_iter()
        .map(plain)
        .map(|line| line.replace(home, "HOME"))
        .collect()
}

/// Sets up two namespaces alike, each with a neighbour. Helm uninstalls `web` from one, and we from the other.
fn assert_as_helm(name: &str, flags: &str, set_up: impl Fn(&Bed, &str)) -> Run {
    let bed = Bed::shared();
    let (theirs, ours) = (format!("{name}-by-helm"), format!("{name}-by-us"));
    for home in [&theirs, &ours] {
        bed.helm(&chart("install", "web2", home, ""));
        set_up(bed, home);
        wait_until("the neighbour runs", || {
            bed.names(&format!("pods -n {home} -l app=web2")).len() == 2
        });
    }
    bed.helm(&format!(
        "uninstall web --namespace {theirs} --no-hooks --wait"
    ));
    let run = uninstall(bed, &ours, flags).exits(0);
    let left = inventory(bed, &ours);
    // Helm does not wait for the garbage collector.
    let settled = (0..20)
        .map(|_| inventory(bed, &theirs))
        .find(|it| *it == left);
    assert_eq!(left, settled.unwrap_or_else(|| inventory(bed, &theirs)));
    assert!(left.contains(&"Deployment HOME web2".into()));
    assert_eq!(
        bed.helm(&format!("list --namespace {ours} --short")),
        "web2"
    );
    run
}

fn install(bed: &Bed, home: &str, values: &str) {
    bed.helm(&chart("install", "web", home, values));
    wait_until("it runs", || {
        bed.names(&format!("pods -n {home} -l app=web")).len() == 2
    });
}

#[test]
fn a_release_of_many_revisions_goes_as_with_helm_and_what_stays_is_named() {
    let run = assert_as_helm("whole", "--log-level debug", |bed, home| {
        install(bed, home, "extra=old definition=true");
        // The tenth revision sorts before the ninth as text.
        (2..10).for_each(|_| {
            drop(bed.helm(&chart("upgrade", "web", home, "extra=old definition=true")))
        });
        bed.helm(&chart("upgrade", "web", home, "extra=new definition=true"));
    });
    assert!(!format!("{run}{}", run.report).contains("hunter2"));
    let run = run
        .says("secret web-kept: annotated helm.sh/resource-policy=keep")
        .says("resource-policy=retain");
    let run = run
        .says("StatefulSets: persistentvolumeclaim data-web-db-0")
        .says("hooks: configmap web-setup");
    run.says("crds/: customresourcedefinition.apiextensions.k8s.io gadgets.chart.example");
}

#[test]
fn a_failed_upgrade_goes_as_with_helm() {
    let run = assert_as_helm("failed", "", |bed, home| {
        install(bed, home, "extra=old");
        assert!(
            !bed.try_helm("secret", &chart("upgrade", "web", home, "extra=new port=0"))
                .status
                .success()
        );
        assert!(
            bed.helm(&format!("status web --namespace {home}"))
                .contains("STATUS: failed")
        );
    });
    run.says("only an earlier revision lists: configmap web-old");
}

#[test]
fn a_pending_install_goes_as_with_helm() {
    let run = assert_as_helm("pending", "", |bed, home| {
        // With no kubelet the wait never ends, so Helm is killed, as by a CI system.
        let mut helm = bed
            .helm_command("secret", &(chart("install", "web", home, "") + " --wait"))
            .spawn()
            .unwrap();
        wait_until("it runs", || {
            bed.names(&format!("pods -n {home} -l app=web")).len() == 2
        });
        helm.kill().unwrap();
        helm.wait().unwrap();
    });
    run.says("release web is pending-install");
}

#[test]
fn the_records_that_keep_history_left_go_and_nothing_else() {
    assert_as_helm("history", "", |bed, home| {
        install(bed, home, "");
        bed.helm(&format!(
            "uninstall web --namespace {home} --keep-history --wait"
        ));
        let namesake = secret(&format!("{home}/web")).annotated("meta.helm.sh/release-name", "web");
        bed.apply(&[namesake.annotated("meta.helm.sh/release-namespace", home)]);
    });
}

#[test]
fn a_release_with_delete_hooks_is_held_whole_until_they_may_be_skipped() {
    let run = assert_as_helm("hooks", "--allow k8s.skip-helm-hooks", |bed, home| {
        install(bed, home, "hooks=true");
        let before = inventory(bed, home);
        let run = uninstall(bed, home, "").exits(3);
        run.says("post-delete Job web-backup")
            .says("pre-delete Job web-backup")
            .says("--allow k8s.skip-helm-hooks");
        assert_eq!(inventory(bed, home), before);
    });
    run.says("Did not run these hooks");
}

#[test]
fn what_another_release_took_over_or_has_a_keep_mark_or_lost_helms_marks_is_left() {
    let bed = Bed::shared();
    install(bed, "taken", "extra=shared");
    bed.helm(
        &(chart("install", "other", "taken", "adopt=web-shared")
            + " --take-ownership --force-conflicts"),
    );
    bed.kubectl("label secret/web -n taken teardown-keep=true");
    bed.kubectl("annotate service/web -n taken meta.helm.sh/release-name-");

    let run = uninstall(bed, "taken", "").exits(0);
    run.says("another release has taken over: configmap web-shared")
        .says("no longer has Helm's marks: service web");
    assert!(
        ["configmap/web-shared", "secret/web", "service/web"]
            .iter()
            .all(|it| bed.has(&format!("{it} -n taken")))
    );
    assert!(!bed.has("deploy/web -n taken"));
    assert_eq!(bed.helm("list --namespace taken --short"), "other");
}

#[test]
fn a_container_with_someone_elses_objects_stays_and_so_does_the_record() {
    let bed = Bed::shared();
    install(bed, "boxes", "definition=true namespace=true");
    bed.wait_for_kind("widgets.boxes.test");
    bed.apply(&[
        secret("boxes-own/theirs"),
        custom("boxes.test", "Widget", "boxes/theirs"),
    ]);

    uninstall(bed, "boxes", "")
        .exits(3)
        .says("widget.boxes.test theirs")
        .says("secret theirs");
    assert!(bed.has("deploy/web -n boxes"));
    bed.kubectl("delete widgets.boxes.test/theirs -n boxes");
    uninstall(bed, "boxes", "")
        .exits(3)
        .says("would take along secret theirs");
    assert!(bed.has("secret/theirs -n boxes-own") && !bed.has("deploy/web -n boxes"));
    assert_eq!(bed.helm("list --namespace boxes --short"), "web");
    bed.kubectl("delete secret/theirs -n boxes-own");
    uninstall(bed, "boxes", "").exits(0);
    assert_eq!(
        (
            bed.get("ns/boxes-own"),
            bed.helm("list --namespace boxes --short")
        ),
        (Value::Null, String::new())
    );
}

#[test]
fn a_namespaces_admin_uninstalls_from_its_context_with_records_in_config_maps() {
    let bed = Bed::shared();
    assert!(
        bed.try_helm(
            "configmap",
            &chart("install", "web", "dee", "clusterRole=false")
        )
        .status
        .success()
    );
    let kubeconfig = bed.tenant("dee", "admin");
    bed.kubectl(&format!(
        "config set-context --current --namespace dee --kubeconfig {}",
        kubeconfig.display()
    ));
    let destroy = |name| {
        teardown_at(&kubeconfig, &format!("destroy --yes --helm-release {name}"))
            .run()
            .exits(0)
    };

    destroy("we").says("Helm has no record of a release we in dee");
    assert_eq!(destroy("web").report["outcome"], "clean");
    assert!(
        !bed.has("deploy/web -n dee")
            && bed
                .try_helm("configmap", "list --namespace dee --short")
                .stdout
                .is_empty()
    );
}

#[test]
fn a_release_that_cannot_be_trusted_is_left_whole() {
    let bed = Bed::shared();
    install(bed, "murky", "clusterRole=false");
    bed.destroy("--helm-release web --namespace murky")
        .exits(2)
        .logs("use --in-namespace");
    // As Helm left its objects before 3.2.
    bed.kubectl("annotate deploy,sts,svc,secrets,cm,sa -n murky --all meta.helm.sh/release-name-");
    uninstall(bed, "murky", "")
        .exits(3)
        .says("none of the release's objects has Helm's marks");
    bed.kubectl(r#"patch secret/sh.helm.release.v1.web.v1 -n murky -p {"stringData":{"release":"hunter2!"}}"#);
    let run = uninstall(bed, "murky", "")
        .exits(5)
        .says("cannot be read: it is not base64");
    assert!(bed.has("deploy/web -n murky") && !run.to_string().contains("hunter2"));
}

#[test]
fn the_record_waits_for_what_lies_outside_its_namespace() {
    let bed = Bed::shared();
    install(bed, "far", "");
    let role = bed
        .names("clusterroles")
        .into_iter()
        .find(|it| it.contains("far"))
        .unwrap();
    bed.kubectl(&format!("label {role} guard=far"));
    bed.apply(&policy("far", "DELETE", "false"));
    bed.wait_for_refusal(&format!("delete {role} --dry-run=server"), "denied request");

    for flags in ["", "--resource ns/far"] {
        uninstall(bed, "far", flags).exits(3);
        assert_eq!(bed.helm("list --namespace far --short"), "web");
    }
}

#[test]
fn a_release_stays_held_whatever_else_is_kept_or_deleted() {
    let bed = Bed::shared();
    install(bed, "firm", "hooks=true clusterRole=false");
    bed.apply(&[config_map("firm/note")]);

    uninstall(bed, "firm", "--keep secret/*")
        .exits(3)
        .says("pre-delete Job web-backup");
    assert!(bed.has("deploy/web -n firm"));
    bed.kubectl("annotate deploy,sts,svc,secrets,cm,sa -n firm --all meta.helm.sh/release-name-");
    uninstall(
        bed,
        "firm",
        "--resource cm/note --allow k8s.skip-helm-hooks",
    )
    .exits(3)
    .says("has Helm's marks");
    assert!(!bed.has("cm/note -n firm"));
    assert_eq!(bed.helm("list --namespace firm --short"), "web");
}

#[test]
fn data_delete_takes_the_claims_of_its_sets_and_no_lookalike() {
    let bed = Bed::shared();
    bed.helm(&chart("install", "web2", "claimed", ""));
    install(bed, "claimed", "");
    wait_until("both have a claim", || {
        bed.names("pvc -n claimed").len() == 2
    });
    bed.apply(&[
        claim("claimed/data-web-db-7", ""),
        claim("claimed/data-web-db-old", "").labelled("app", "web"),
    ]);
    // As a run leaves it that was killed after its first deletes.
    bed.kubectl("delete sts/web-db -n claimed");

    uninstall(bed, "claimed", "--data delete")
        .exits(0)
        .says("data-web-db-0");
    let left = bed
        .names("pvc -n claimed")
        .join(" ")
        .replace("persistentvolumeclaim/", "");
    assert_eq!(left, "data-web-db-7 data-web-db-old data-web2-db-0");
    bed.destroy("--helm-release web2 --in-namespace claimed --data delete")
        .exits(0);
    assert_eq!(bed.names("pvc -n claimed").len(), 2);
}

#[test]
fn data_keep_leaves_its_secrets_and_claims_but_not_its_records() {
    let bed = Bed::shared();
    install(bed, "hoard", "");
    uninstall(bed, "hoard", "--data keep").exits(0);
    assert!(bed.has("secret/web -n hoard") && !bed.has("deploy/web -n hoard"));
    assert_eq!(bed.helm("list --namespace hoard --short"), "");
}
