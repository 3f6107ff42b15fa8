//! Bad usage and bad files give exit 2 with the cause, and no remote call.

use std::{fs, net::TcpListener};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Server, Teardown};

fn metadata() -> Value {
    let identifier = json!([{ "kubernetes.io/cluster/demo-x7k2p": "owned" }]);
    json!({ "infraID": "demo-x7k2p", "customFeatureSet": null, "aws": { "region": "eu-west-1", "identifier": identifier } })
}

fn with(field: &str, value: Value) -> Vec<u8> {
    let mut metadata = metadata();
    metadata["aws"][field] = value;
    metadata.to_string().into()
}

fn at(url: &str, args: &[&str]) -> Teardown {
    Teardown::new(args)
        .env("AWS_ENDPOINT_URL", url)
        .env("AWS_ACCESS_KEY_ID", "x")
        .env("AWS_SECRET_ACCESS_KEY", "x")
}

#[track_caller]
fn assert_refused(args: &[&str], content: Option<&[u8]>, cause: &str) {
    let (dir, socket) = (
        TempDir::new().unwrap(),
        TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    content
        .into_iter()
        .for_each(|content| fs::write(dir.path().join("metadata.json"), content).unwrap());
    let mut teardown = at(&format!("http://{}", socket.local_addr().unwrap()), args);
    teardown.command.current_dir(dir.path());
    teardown.run().exits(2).logs(cause);
    socket.set_nonblocking(true).unwrap();
    assert!(
        socket.accept().is_err(),
        "a call was made despite {cause:?}"
    );
    assert_eq!(
        fs::read(dir.path().join("metadata.json")).ok().as_deref(),
        content
    );
}

#[test]
fn a_bad_metadata_file_is_refused_with_its_cause() {
    let destroy = ["destroy", "cluster"];
    assert_refused(
        &destroy,
        None,
        "metadata.json: cannot be read: No such file",
    );
    let whole = metadata().to_string();
    for (content, cause) in [
        (Vec::new(), "is empty"),
        (b"\xef\xbb\xbf\r\n".into(), "is empty"),
        (whole[..whole.len() / 2].into(), "is cut short"),
        (format!("{whole}{whole}").into(), "is not valid JSON"),
        (b"[]".into(), "has the wrong content"),
        (
            b"\x1f\x8b\x08\x00\xff".into(),
            "is not UTF-8 or UTF-16 text",
        ),
        (vec![b' '; 2 << 20], "is larger than the limit"),
        (
            format!("{{\"a\":{}", "[".repeat(5000)).into(),
            "recursion limit",
        ),
        (
            json!({ "infraID": "x", "ibmcloud": { "region": "us-east" } })
                .to_string()
                .into(),
            "is for ibmcloud",
        ),
        (
            json!({ "infraID": "x" }).to_string().into(),
            "has no section for a platform",
        ),
        (with("identifier", json!([])), "`aws.identifier` is empty"),
        (
            with("identifier", json!([{ "a": "b" }, {}])),
            "would match everything",
        ),
        (
            with("identifier", json!([{ "openshiftClusterID": "" }])),
            "empty key or value",
        ),
        (
            with(
                "identifier",
                json!([{ "kubernetes.io/cluster/x": "Owned" }]),
            ),
            "but a cluster's own resources have",
        ),
        (
            with("identifier", json!("owned")),
            "has a wrong `aws.identifier`",
        ),
        (
            with("region", json!("evil.example/")),
            "not the name of a region",
        ),
        (
            with("hostedZoneRole", json!("dns")),
            "not the ARN of a role",
        ),
        (
            with(
                "serviceEndpoints",
                json!([{ "name": "ec2", "url": "ftp://x" }]),
            ),
            "not an http or https URL",
        ),
    ] {
        assert_refused(&destroy, Some(&content), cause);
    }
}

#[test]
fn bad_usage_is_refused_with_its_cause() {
    let good = metadata().to_string();
    for (args, cause) in [
        ("destroy --dir .", "pass --yes"),
        ("plan", "no target"),
        (
            "plan --dir . --aws-region eu-west-1 --tag a=b",
            "two targets",
        ),
        (
            "destroy cluster --aws-region eu-west-1 --tag a=b",
            "takes only --dir",
        ),
        ("plan --aws-region eu-west-1", "--tag"),
        ("plan --aws-region eu-west-1 --tag a=", "neither empty"),
        (
            "plan --aws-region eu-west-1 --tag a=b --tag a=c",
            "two values",
        ),
        (
            "plan --aws-region Ireland --tag a=b",
            "not the name of an AWS region",
        ),
        (
            "destroy cluster --keep secret",
            "neither KIND/NAME nor KEY=VALUE",
        ),
        (
            "destroy cluster --allow aws.disable-protections",
            "which has: aws.disable-protection",
        ),
        (
            "destroy cluster --deadline 0s",
            "deadline must be more than zero",
        ),
        ("destroy cluster --deadline 900y", "at most 365 days"),
        (
            "destroy cluster --report no/such/dir/report.json",
            "cannot be written",
        ),
        ("destroy cluster --report metadata.json", "would overwrite"),
    ] {
        assert_refused(
            &args.split(' ').collect::<Vec<_>>(),
            Some(good.as_bytes()),
            cause,
        );
    }
}

#[test]
fn metadata_opens_as_people_really_save_it() {
    let (server, dir) = (Server::start("strict_aws", &[]), TempDir::new().unwrap());
    let text = serde_json::to_string_pretty(&metadata())
        .unwrap()
        .replace('\n', "\r\n");
    let marked = format!("\u{feff}{text}");
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    for content in [
        marked.clone().into_bytes(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&text, u16::to_be_bytes),
    ] {
        fs::write(dir.path().join("metadata.json"), content).unwrap();
        at(
            &server.url,
            &["plan", "--dir", dir.path().to_str().unwrap()],
        )
        .run()
        .exits(0)
        .says("(eu-west-1)");
    }
}

#[test]
fn without_credentials_the_run_is_incomplete() {
    let server = Server::start("strict_aws", &[]);
    let teardown = Teardown::new([
        "destroy",
        "--yes",
        "--aws-region",
        "eu-west-1",
        "--tag",
        "a=b",
    ]);
    teardown
        .env("AWS_ENDPOINT_URL", &server.url)
        .run()
        .exits(5)
        .says("credentials");
    assert_eq!(server.total("calls"), 0);
}
