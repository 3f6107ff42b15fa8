//! Bad usage is exit 2, before any remote call.

use std::{fs, io::ErrorKind, net::TcpListener};

use tempfile::TempDir;

use crate::{bed::teardown_at, proxy::kubeconfig_for, support::Teardown};

#[test]
fn a_bad_target_is_refused_before_any_call() {
    let (server, dir) = (
        TcpListener::bind("127.0.0.1:0").unwrap(),
        TempDir::new().unwrap(),
    );
    let path = dir.path().join("kubeconfig");
    fs::write(
        &path,
        kubeconfig_for(&format!("http://{}", server.local_addr().unwrap())).to_string(),
    )
    .unwrap();
    for (args, cause) in [
        (
            "--namespace shop --namespace kube-system",
            "kube-system is a system namespace",
        ),
        (
            "--namespace default --only-terminating",
            "default is a system namespace",
        ),
        (
            "--resource NS/kube-public",
            "kube-public is a system namespace",
        ),
        ("--namespace ../shop", "is not a valid namespace name"),
        ("--namespace=", "is not a valid namespace name"),
        ("--selector=", "not a label's KEY=VALUE"),
        ("--selector app", "not a label's KEY=VALUE"),
        ("--selector app!=web", "only equality"),
        ("--selector app=a --selector app=b", "two values"),
        ("--selector app=web --namespace shop", "use --in-namespace"),
        ("--resource secret", "is not KIND/NAME"),
        ("--resource secret/..", "is not KIND/NAME"),
        ("--resource secret/*", "one whole name"),
        (
            "--namespace shop --in-namespace shop",
            "applies only to a selector or a resource",
        ),
        ("--only-terminating", "target is empty"),
        (
            "--all-terminating --namespace shop",
            "use --only-terminating",
        ),
        (
            "--helm-release web,owner!=x",
            "not a valid Helm release name",
        ),
        (
            "--namespace shop --context prod",
            "no context \"prod\"; it has: test",
        ),
        (
            "--namespace shop --allow k8s.remove-finalizer",
            "k8s.remove-finalizer=NAME",
        ),
        ("--namespace shop --kubeconfig missing", "cannot be read"),
    ] {
        teardown_at(&path, &format!("destroy --yes {args}"))
            .run()
            .exits(2)
            .logs(cause);
    }
    server.set_nonblocking(true).unwrap();
    assert_eq!(server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_broken_kubeconfig_is_named_without_quoting_it() {
    let dir = TempDir::new().unwrap();
    let path = dir.path().join("kubeconfig");
    teardown_at(&path, "plan --namespace shop")
        .run()
        .exits(2)
        .logs("kubeconfig: cannot be read");
    fs::write(
        &path,
        "users:\n- name: a\n  user: {token: hunter2\ncontexts: [",
    )
    .unwrap();
    let run = teardown_at(&path, "plan --namespace shop")
        .run()
        .exits(2)
        .logs("is not a valid kubeconfig at line");
    assert!(!run.stderr.contains("hunter2"), "{run}");
    Teardown::new(["plan", "--namespace", "shop"])
        .run()
        .exits(2)
        .logs("no kubeconfig was given or found");
}
