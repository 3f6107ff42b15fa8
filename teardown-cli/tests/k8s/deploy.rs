//! The manifests in `deploy/`. With no kubelet, a test runs the pod's command itself, with the pod's identity.

use std::{collections::BTreeSet, fs};

use crate::{
    bed::{Bed, config_at},
    manifests::*,
    support::{Teardown, repository},
};

fn manifest(name: &str) -> String {
    fs::read_to_string(repository().join(format!("deploy/{name}.yaml"))).unwrap()
}

#[test]
fn the_manifests_are_accepted_and_their_accounts_have_just_the_rights_to_sweep() {
    let bed = Bed::shared();
    // A dry run creates no namespace, and Pod Security reads the stored one.
    bed.kubectl_with(
        "apply -f -",
        manifest("clouds").split("\n---").next().unwrap(),
    );
    let dry_run = "apply --dry-run=server --validate=strict --warnings-as-errors -f -";
    for name in ["clouds", "namespaces"] {
        bed.kubectl_with(dry_run, &manifest(name));
        let lax = manifest(name).replace(
            "allowPrivilegeEscalation: false",
            "allowPrivilegeEscalation: true",
        );
        assert!(
            String::from_utf8_lossy(&bed.attempt(dry_run, &lax).stderr)
                .contains("would violate PodSecurity")
        );
        bed.kubectl_with("apply -f -", &manifest(name));
    }
    let rights = |account: &str| {
        let listed = bed.kubectl(&format!(
            "auth can-i --list -n teardown --as system:serviceaccount:teardown:{account}"
        ));
        listed.lines().map(String::from).collect::<BTreeSet<_>>()
    };
    assert_eq!(rights("sweep-clouds"), rights("nobody"));
    assert_ne!(rights("sweep-namespaces"), rights("nobody"));

    let made = |name| namespace(name).labelled("purpose", "e2e");
    let expired = |name| made(name).labelled("teardown-expires", "2020-01-01");
    bed.apply(&[
        expired("e2e-leaked"),
        expired("e2e-kept"),
        expired("other-name"),
        made("e2e-young"),
    ]);
    bed.apply(&[
        deployment("e2e-leaked/web"),
        secret("e2e-leaked/s"),
        secret("e2e-kept/other"),
    ]);
    bed.apply(&[secret("e2e-kept/s").labelled("teardown-keep", "true")]);
    let job = bed.get("cronjob/sweep-namespaces -n teardown");
    let pod = &job["spec"]["jobTemplate"]["spec"]["template"]["spec"];
    let kubeconfig = bed.kubeconfig_of("teardown", pod["serviceAccountName"].as_str().unwrap());
    let server = config_at(&kubeconfig)
        .cluster_url
        .authority()
        .unwrap()
        .to_string();
    let words = ["command", "args"]
        .into_iter()
        .flat_map(|field| pod["containers"][0][field].as_array().unwrap());
    let args = words.skip(1).map(|word| {
        word.as_str()
            .unwrap()
            .replace("$(KUBERNETES_SERVICE_HOST)", &server)
    });

    Teardown::new(args)
        .env("KUBECONFIG", kubeconfig)
        .run()
        .exits(0)
        .says("teardown-keep");
    let left =
        bed.kubectl("get namespaces -l purpose=e2e --field-selector status.phase=Active -o name");
    assert_eq!(
        left,
        "namespace/e2e-kept\nnamespace/e2e-young\nnamespace/other-name"
    );
    assert_eq!(
        bed.names("secrets -n e2e-kept"),
        ["secret/other", "secret/s"]
    );
    bed.assert_erased("e2e-leaked");
}
