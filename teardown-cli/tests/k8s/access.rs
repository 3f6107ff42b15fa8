//! Kubeconfigs, credentials and permissions.

use std::fs;

use serde_json::json;
use teardown_core::{CancellationToken, Outcome};
use teardown_k8s::{Kubernetes, Target};
use tempfile::TempDir;

use crate::{
    bed::{Bed, config_at, teardown_at},
    manifests::*,
    support::{Teardown, repository},
};

#[test]
fn the_documented_role_is_enough_for_a_stuck_namespace() {
    let bed = Bed::shared();
    let guide = fs::read_to_string(repository().join("docs/kubernetes.md")).unwrap();
    bed.kubectl_with(
        "apply -f -",
        guide
            .split("```yaml")
            .nth(1)
            .unwrap()
            .split("```")
            .next()
            .unwrap(),
    );
    bed.apply(&[
        core("ServiceAccount", "default/teardown"),
        namespace("role"),
        secret("role/s").held_by(DEAD_FINALIZER),
    ]);
    bed.kubectl("create clusterrolebinding teardown --clusterrole teardown --serviceaccount default:teardown");

    let destroy = "destroy --yes --namespace role --stuck-after 0s --allow k8s.remove-finalizer=teardown.test/gone";
    teardown_at(&bed.kubeconfig_of("default", "teardown"), destroy)
        .run()
        .exits(0);
    bed.assert_erased("role");
}

#[test]
fn rights_in_one_namespace_are_enough_there_and_the_callers_own_access_stays() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("tenant"),
        secret("tenant/s").labelled("app", "tenant"),
    ]);
    bed.apply(&account(
        "tenant/me",
        false,
        json!([rule(&["*"], &["*"], &["*"])]),
    ));
    let kubeconfig = bed.kubeconfig_of("tenant", "me");
    let destroy = |target| teardown_at(&kubeconfig, &format!("destroy --yes {target}")).run();

    destroy("--selector app=tenant").exits(5).says("forbidden");
    destroy("--selector app=tenant --in-namespace tenant")
        .exits(0)
        .says("Deleted 1 resource");
    destroy("--namespace tenant")
        .exits(3)
        .says("this run's own credentials depend on it");
    assert_eq!(
        bed.names("secrets,serviceaccounts,roles,rolebindings -n tenant")
            .len(),
        3
    );
}

#[test]
fn the_flags_choose_the_kubeconfig_and_its_context() {
    let (bed, dir) = (Bed::shared(), TempDir::new().unwrap());
    bed.apply(&[namespace("context"), secret("context/s")]);
    let mut config = bed.admin_config();
    let cluster = &mut config["clusters"][0]["cluster"];
    *cluster = json!({ "server": cluster["server"], "certificate-authority": "ca.crt" });
    fs::copy(
        bed.kubeconfig().with_file_name("ca.crt"),
        dir.path().join("ca.crt"),
    )
    .unwrap();
    let context = json!({ "name": "other", "context": { "cluster": "local", "user": "admin", "namespace": "context" } });
    config["contexts"].as_array_mut().unwrap().push(context);
    let path = dir.path().join("utf-16");
    let text = format!("\u{feff}{config:#}").replace('\n', "\r\n");
    fs::write(
        &path,
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    )
    .unwrap();

    let list = format!(
        "{}:{}",
        dir.path().join("missing").display(),
        path.display()
    );
    Teardown::new(["plan", "--resource", "secret/s"])
        .env("KUBECONFIG", list)
        .run()
        .exits(0)
        .says("Nothing found");
    let destroy = teardown_at(
        &dir.path().join("missing"),
        "destroy --yes --resource secret/s --context other",
    );
    destroy
        .args(["--kubeconfig".as_ref(), path.as_os_str()])
        .run()
        .exits(0);
    assert_eq!(bed.names("secrets -n context"), [""; 0]);
}

#[test]
fn refused_credentials_end_the_run_and_are_not_shown() {
    let (bed, dir) = (Bed::shared(), TempDir::new().unwrap());
    let args = ["-c", "echo hunter2; exit 1"];
    let plugin = json!({ "exec": { "apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": args } });
    for (user, cause) in [
        (json!({ "token": "hunter2" }), "Unauthorized"),
        (plugin, "the credential plugin failed"),
    ] {
        let (mut config, path) = (bed.admin_config(), dir.path().join("kubeconfig"));
        config["users"][0]["user"] = user;
        fs::write(&path, config.to_string()).unwrap();
        let run = teardown_at(&path, "destroy --yes --namespace any --log-level debug")
            .run()
            .exits(5)
            .says(cause);
        assert!(!format!("{run}{}", run.report).contains("hunter2"), "{run}");
    }
}

#[tokio::test]
async fn the_library_takes_a_ready_client() {
    let bed = Bed::shared();
    bed.apply(&[namespace("embed"), secret("embed/s")]);
    let target = Target::default().resource("secret/s").in_namespace("embed");
    let cluster =
        Kubernetes::with_client(config_at(&bed.kubeconfig()).try_into().unwrap(), &target).unwrap();

    let selector = cluster.selector();
    let plan = teardown_core::Teardown::builder()
        .provider(cluster, selector)
        .plan()
        .await
        .unwrap();
    assert_eq!(
        plan.destroy(CancellationToken::new()).await.outcome,
        Outcome::Clean
    );
    assert_eq!(bed.names("secrets -n embed"), [""; 0]);
}
