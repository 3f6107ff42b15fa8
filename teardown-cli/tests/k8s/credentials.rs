//! Kubeconfigs that kubectl takes, credential plugins, and manners towards the server.

use std::{
    fs,
    io::Write,
    net::TcpListener,
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use teardown_core::Timestamp;

use crate::{
    bed::{Bed, teardown_at},
    proxy::{Request, kubeconfig_for},
    support::Teardown,
};

#[test]
fn a_kubeconfig_that_kubectl_takes_works() {
    let bed = Bed::shared();
    let admin = bed.admin_config();
    let token = bed.write(
        "token",
        format!("{}\n", admin["users"][0]["user"]["token"].as_str().unwrap()),
    );
    let changed = |name: &str, pointer: &str, value: Value| {
        let mut config = admin.clone();
        *config.pointer_mut(pointer).unwrap() = value;
        bed.write(name, config.to_string()).display().to_string()
    };
    let bare = admin["clusters"][0]["cluster"]["server"]
        .as_str()
        .unwrap()
        .replace("https://", "");
    let (empty, real) = (
        bed.write("empty", "").display().to_string(),
        bed.kubeconfig().display().to_string(),
    );
    let unset = bed.write("unset", "apiVersion: v1\nkind: Config\nclusters: null\ncontexts: null\ncurrent-context: \"\"\nusers: null\n");
    for list in [
        changed(
            "token-file",
            "/users/0/user",
            json!({ "tokenFile": token, "client-key": "" }),
        ),
        changed(
            "no-namespace",
            "/contexts/0/context",
            json!({ "cluster": "local", "user": "admin", "namespace": "" }),
        ),
        format!("{empty}:{real}"),
        format!("{}:{real}", unset.display()),
    ] {
        assert!(
            bed.command(list.as_ref())
                .args(["get", "sa/default"])
                .output()
                .unwrap()
                .status
                .success(),
            "{list}"
        );
        teardown_at(list.as_ref(), "plan --resource sa/default")
            .run()
            .exits(0)
            .says("1 resource to delete");
    }
    // kubectl would try plain HTTP here.
    let bare = changed("bare", "/clusters/0/cluster/server", bare.into());
    teardown_at(bare.as_ref(), "plan --resource sa/default")
        .run()
        .exits(0);
    teardown_at(empty.as_ref(), "plan --resource sa/default")
        .run()
        .exits(2)
        .logs("is empty");
}

#[test]
fn a_plugins_short_lived_token_is_cached_and_its_complaint_is_shown() {
    let bed = Bed::shared();
    let mut config = bed.admin_config();
    let status = json!({ "token": config["users"][0]["user"]["token"], "expirationTimestamp": Timestamp::now() + Duration::from_secs(55) });
    let answer = bed.write(
        "answer",
        json!({ "kind": "ExecCredential", "status": status }).to_string(),
    );
    let runs = bed.write("runs", "");
    let mut plan = |script: String| {
        let plugin = json!({ "apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", script] });
        config["users"][0]["user"] = json!({ "exec": plugin });
        teardown_at(
            &bed.write("plugin", config.to_string()),
            "plan --namespace absent",
        )
        .run()
    };

    plan(format!(
        "echo >>{}; cat {}",
        runs.display(),
        answer.display()
    ))
    .exits(0);
    assert_eq!(fs::read_to_string(&runs).unwrap(), "\n");
    plan("echo 'Your session has expired.' >&2; exit 255".into())
        .exits(5)
        .says("Your session has expired.");
}

#[test]
fn a_request_names_its_agent_and_waits_for_as_long_as_the_server_asks() {
    let (server, file) = (
        TcpListener::bind("127.0.0.1:0").unwrap(),
        tempfile::NamedTempFile::new().unwrap(),
    );
    // With no scheme and nothing set for TLS, it is plain HTTP.
    fs::write(
        &file,
        kubeconfig_for(&server.local_addr().unwrap().to_string()).to_string(),
    )
    .unwrap();
    let serving = thread::spawn(move || {
        ["429 Busy\r\nRetry-After: 2", "400 Bad"].map(|answer| {
            let (mut stream, _) = server.accept().unwrap();
            let arrived = (Request::read(&stream).unwrap(), Instant::now());
            write!(stream, "HTTP/1.0 {answer}\r\nContent-Length: 0\r\n\r\n").unwrap();
            arrived
        })
    });
    Teardown::new(["plan", "--namespace", "any"])
        .env("KUBECONFIG", file.path())
        .run()
        .exits(5);
    let [(request, first), (_, second)] = serving.join().unwrap();
    assert!(second - first >= Duration::from_secs(2));
    assert!(
        format!("{:?}", request.headers).contains(concat!("teardown/", env!("CARGO_PKG_VERSION")))
    );
}
