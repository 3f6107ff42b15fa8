//! Each kind of credential but a managed identity, which would dial a fixed address.

use std::{
    fs,
    io::{BufRead, BufReader},
    os::unix::fs::PermissionsExt,
    process::{Child, Stdio},
};

use serde_json::{Value, json};

use crate::{
    bed::{BY_TAG, Bed, SUBSCRIPTION, TOKEN},
    support::{Teardown, python, run_python},
};

const TENANT: &str = "99999999-9999-4999-8999-999999999999";
const CLIENT: &str = "33333333-3333-4333-8333-333333333333";
const PRINCIPAL: &str = "44444444-4444-4444-8444-444444444444";
const SECRET: &str = "strict-azure-secret";

/// The bed's login service over TLS. It ends when its input closes.
struct Login {
    bed: Bed,
    url: String,
    _front: Child,
}

impl Login {
    fn to(bed: Bed) -> Self {
        let mut command = python();
        command
            .arg("tls_front.py")
            .arg(&bed.server.url)
            .arg(bed.dir.path());
        let mut front = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let url = BufReader::new(front.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        Self {
            bed,
            url,
            _front: front,
        }
    }

    fn write(&self, name: &str, text: &str) -> String {
        let path = self.bed.dir.path().join(name);
        fs::write(&path, text).unwrap();
        path.to_str().unwrap().into()
    }

    fn teardown(&self, args: &[&str]) -> Teardown {
        Teardown::new(args)
            .env("TEARDOWN_AZURE_ENDPOINT", &self.bed.server.url)
            .env("AZURE_AUTHORITY_HOST", &self.url)
            .env("SSL_CERT_FILE", self.bed.dir.path().join("front.crt"))
    }

    fn plan(&self) -> Teardown {
        self.teardown(&["plan"]).args(BY_TAG)
    }

    fn plan_with_variable(&self, name: &str, value: &str) -> Teardown {
        self.plan()
            .env("AZURE_TENANT_ID", TENANT)
            .env("AZURE_CLIENT_ID", CLIENT)
            .env(name, value)
    }

    fn installers_file(&self, proof: &Value) -> String {
        let mut file =
            json!({ "subscriptionId": SUBSCRIPTION, "tenantId": TENANT, "clientId": CLIENT });
        file.as_object_mut()
            .unwrap()
            .extend(proof.as_object().unwrap().clone());
        self.write("osServicePrincipal.json", &file.to_string())
    }
}

#[test]
fn a_secret_a_federated_token_and_a_certificate_each_sign_in() {
    let login = Login::to(Bed::with("az.group('app', env)"));
    let token_file = login.write("token", "strict-azure-assertion\n");
    let base = login.bed.dir.path().join("client");
    run_python(&[
        "-c",
        &format!("from werkzeug.serving import make_ssl_devcert; make_ssl_devcert({base:?})"),
    ]);
    let [certificate, key] =
        ["crt", "key"].map(|it| fs::read_to_string(base.with_extension(it)).unwrap());
    login
        .bed
        .server
        .control("certificate", &json!({ "pem": certificate }));
    let pem = login.write("client.pem", &format!("{key}{certificate}"));
    for (name, value) in [
        ("AZURE_CLIENT_SECRET", SECRET),
        ("AZURE_FEDERATED_TOKEN_FILE", &token_file),
        ("AZURE_CLIENT_CERTIFICATE_PATH", &pem),
    ] {
        login
            .plan_with_variable(name, value)
            .run()
            .exits(0)
            .says(PRINCIPAL);
    }
    let file = login.installers_file(&json!({ "clientSecret": "stale", "clientCertificate": pem }));
    login
        .plan()
        .env("AZURE_AUTH_LOCATION", file)
        .run()
        .exits(0)
        .says(PRINCIPAL);

    let refused = login
        .plan_with_variable("AZURE_CLIENT_SECRET", "hunter2")
        .run()
        .exits(5)
        .says("cannot sign in to Azure");
    assert!(!refused.to_string().contains("hunter2"));
}

#[test]
fn the_installers_file_gives_a_cluster_its_subscription_unless_a_variable_disagrees() {
    let login = Login::to(Bed::with_cluster(&[]));
    let file = login.installers_file(&json!({ "clientSecret": SECRET }));
    let destroy = || {
        login
            .teardown(&["destroy", "cluster", "--dir"])
            .args([login.bed.dir.path()])
            .env("AZURE_AUTH_LOCATION", &file)
    };
    let other = "22222222-2222-4222-8222-222222222222";
    destroy()
        .env("AZURE_SUBSCRIPTION_ID", other)
        .run()
        .exits(2)
        .logs("name different subscriptions");
    destroy().run().exits(0);
    login.bed.assert_at_baseline();
}

#[test]
fn with_nothing_else_the_token_comes_from_az() {
    let login = Login::to(Bed::with("az.group('app', env)"));
    let reply =
        json!({ "accessToken": TOKEN, "expires_on": 4_000_000_000_u64, "tokenType": "Bearer" });
    let az = login.write("az", &format!("#!/bin/sh\necho '{reply}'\n"));
    fs::set_permissions(az, fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:/bin", login.bed.dir.path().display());
    login.plan().env("PATH", path).run().exits(0).says("app");
}

#[test]
fn bad_input_is_refused_with_its_cause_before_any_call() {
    let login = Login::to(Bed::with(""));
    let junk = login.write("junk.pem", "junk\n");
    for (proof, cause) in [
        (
            json!({ "clientSecret": 12345 }),
            "`clientSecret` that is not a string",
        ),
        (
            json!({ "clientSecret": SECRET, "tenantId": "" }),
            "has no `tenantId`",
        ),
        (json!({ "clientCertificate": junk }), "openssl pkcs12"),
    ] {
        login
            .plan()
            .env("AZURE_AUTH_LOCATION", login.installers_file(&proof))
            .run()
            .exits(2)
            .logs(cause);
    }
    for (section, cause) in [
        (
            json!({ "cloudName": "AzureStackCloud" }),
            "Azure Stack is not supported",
        ),
        (
            json!({ "resourceGroupName": "a/../b" }),
            "not a valid resource group name",
        ),
    ] {
        login.write(
            "metadata.json",
            &json!({ "infraID": "demo-x7k2p", "azure": section }).to_string(),
        );
        login.bed.destroy(&[]).exits(2).logs(cause);
    }
    let by_name = [
        "plan",
        "--azure-subscription",
        "acme-dev",
        "--tag",
        "env=pr-1",
    ];
    login
        .bed
        .teardown(&by_name)
        .run()
        .exits(2)
        .logs("and not its name");
    assert_eq!(login.bed.server.total("calls"), 0);
}
