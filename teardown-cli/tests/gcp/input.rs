//! `metadata.json`, flags and credentials.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
};

use serde_json::{Value, json};

use crate::{
    bed::Bed,
    support::{Server, Teardown},
};

const TARGET: [&str; 5] = ["plan", "--gcp-project", "acme-dev", "--label", "env=ci"];

fn without_credentials(server: &Server) -> Teardown {
    Teardown::new(TARGET).env("TEARDOWN_GCP_ENDPOINT", &server.url)
}

/// Answers one request for a token, and gives back its body.
fn token_service() -> (String, std::thread::JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/token", listener.local_addr().unwrap());
    let serve = move || {
        let mut stream = BufReader::new(listener.accept().unwrap().0);
        let head: Vec<_> = stream
            .by_ref()
            .lines()
            .map(Result::unwrap)
            .take_while(|line| !line.is_empty())
            .collect();
        let length = head.iter().find_map(|line| {
            line.to_lowercase()
                .strip_prefix("content-length: ")?
                .parse()
                .ok()
        });
        let mut body = vec![0; length.unwrap()];
        stream.read_exact(&mut body).unwrap();
        let reply = json!({"access_token": "dummy", "token_type": "Bearer", "expires_in": 3600})
            .to_string();
        write!(
            stream.get_mut(),
            "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{reply}",
            reply.len()
        )
        .unwrap();
        String::from_utf8(body).unwrap()
    };
    (url, std::thread::spawn(serve))
}

#[test]
fn credentials_are_taken_from_each_usual_place() {
    let server = Server::start("strict_gcp", &[]);
    for place in [
        "GOOGLE_CREDENTIALS",
        "GOOGLE_CLOUD_KEYFILE_JSON",
        "GCLOUD_KEYFILE_JSON",
        "GOOGLE_APPLICATION_CREDENTIALS",
        ".gcp/osServiceAccount.json",
        ".config/gcloud/application_default_credentials.json",
    ] {
        let (home, (url, asked)) = (tempfile::tempdir().unwrap(), token_service());
        let login = json!({
            "type": "authorized_user", "client_id": "id", "client_secret": "x", "refresh_token": "again",
            "token_uri": url,
        });
        let path = home.path().join(place);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, format!("\u{feff}{login:#}").replace('\n', "\r\n")).unwrap();
        let teardown = match place {
            "GOOGLE_CREDENTIALS" => without_credentials(&server).env(place, login.to_string()),
            _ if place.starts_with('.') => without_credentials(&server).env("HOME", home.path()),
            _ => without_credentials(&server).env(place, &path),
        };
        teardown.run().exits(0);
        assert!(asked.join().unwrap().contains("again"), "{place}");
    }
}

#[test]
fn bad_credentials_are_named_and_never_quoted() {
    let server = Server::start("strict_gcp", &[]);
    without_credentials(&server)
        .run()
        .exits(2)
        .logs("no Google credentials were found");
    let key = json!({
        "type": "service_account", "client_email": "a@b", "private_key_id": "1", "project_id": "acme-dev",
        "private_key": "-----BEGIN PRIVATE KEY----- hush -----END PRIVATE KEY-----",
    });
    for (variable, value, code, cause) in [
        ("GOOGLE_CREDENTIALS", "hush", 2, "neither JSON nor the path"),
        (
            "GOOGLE_CREDENTIALS",
            r#"{"type": "hush"}"#,
            2,
            "`type` must be one of",
        ),
        (
            "GOOGLE_CREDENTIALS",
            r#"{"type": "service_account", "private_key": "hush"}"#,
            2,
            "need `client_email`",
        ),
        (
            "GOOGLE_CREDENTIALS",
            r#"{"private_key": "hush"#,
            2,
            "is cut short",
        ),
        (
            "GOOGLE_CREDENTIALS",
            &key.to_string(),
            5,
            "private key cannot be read",
        ),
        ("CLOUDSDK_AUTH_ACCESS_TOKEN", "Bearer hush", 2, "one word"),
    ] {
        let output = without_credentials(&server)
            .env(variable, value)
            .run()
            .exits(code)
            .to_string();
        assert!(
            output.contains(cause) && !output.contains("hush"),
            "{output}"
        );
    }
    assert_eq!(server.total("calls"), 0);
}

#[test]
fn a_bad_target_is_refused_before_any_call() {
    let bed = Bed::project(&[]);
    bed.server.reset_stats();
    let good =
        json!({"infraID": "demo-x7k2p", "gcp": {"projectID": "acme-dev", "region": "us-east1"}});
    for (field, value, cause) in [
        ("infraID", json!(" "), "`infraID` is empty"),
        ("infraID", json!("demo-*"), "may hold only"),
        ("projectID", json!("acme/../other"), "`gcp.projectID`"),
        ("projectID", json!("1234567890"), "not its number"),
        ("projectID", Value::Null, "gcp.projectID"),
        ("privateZoneDomain", json!("demo..com"), "not a domain name"),
        (
            "firewallRulesManagement",
            json!("unmanged"),
            "not Managed or Unmanaged",
        ),
    ] {
        let mut metadata = good.clone();
        (if field == "infraID" {
            &mut metadata
        } else {
            &mut metadata["gcp"]
        })[field] = value;
        fs::write(bed.dir.path().join("metadata.json"), metadata.to_string()).unwrap();
        bed.plan(&[]).exits(2).logs(cause);
    }
    bed.teardown(&TARGET[..3]).run().exits(2).logs("--label");
    bed.teardown(&TARGET)
        .args(["--label", "Env=ci"])
        .run()
        .exits(2)
        .logs("lower-case");
    bed.teardown(&TARGET)
        .args(["--label", "env=qa"])
        .run()
        .exits(2)
        .logs("two values");
    bed.teardown(&TARGET)
        .env("TEARDOWN_GCP_ENDPOINT", "127.0.0.1")
        .run()
        .exits(2)
        .logs("TEARDOWN_GCP_ENDPOINT");
    assert_eq!(bed.server.total("calls"), 0);
}
