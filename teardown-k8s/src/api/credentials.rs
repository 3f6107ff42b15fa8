//! Turns a token file or a credential plugin into fixed credentials.
//!
//! kube would send a file's line end along, and run a plugin for every request once its token has under a minute left.

use std::{
    io::{self, IsTerminal},
    path::Path,
    process::Stdio,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::{SignedDuration, Timestamp};
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;
use teardown_core::{Error, ErrorKind, Result, input};
use tokio::process::Command;

const LARGEST_TOKEN: u64 = 1 << 20;
const LONGEST_COMPLAINT: usize = 600;
/// A clock that is ahead must not make every request run the plugin.
const SHORTEST_LIFE: SignedDuration = SignedDuration::from_secs(10);

#[derive(Deserialize)]
struct Answer {
    status: Credential,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Credential {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<Timestamp>,
}

/// Returns when they expire, if that is known. Otherwise they serve until the server refuses them.
pub(super) async fn resolve(user: &mut AuthInfo) -> Result<Option<Timestamp>> {
    if let Some(path) = user.token_file.take() {
        match input::read_text(Path::new(&path), LARGEST_TOKEN) {
            Ok(token) => user.token = Some(token.trim().into()),
            Err(_) if user.token.is_some() => {}
            Err(error) => return Err(refusal(format!("the token file {error}"))),
        }
    }
    let has_others = user.token.is_some() || user.username.is_some();
    let Some(plugin) = user.exec.take().filter(|_| !has_others) else {
        return Ok(None);
    };
    let credential = run(&plugin).await?;
    let given = |text: Option<String>| text.filter(|it| !it.is_empty());
    user.token = given(credential.token).map(Into::into);
    match given(credential.client_certificate_data).zip(given(credential.client_key_data)) {
        Some((certificate, key)) => {
            user.client_certificate_data = Some(BASE64_STANDARD.encode(certificate));
            user.client_key_data = Some(BASE64_STANDARD.encode(key).into());
        }
        None if user.token.is_none() => return Err(no_answer()),
        None => {}
    }
    let soonest = Timestamp::now().checked_add(SHORTEST_LIFE).ok();
    Ok(credential
        .expiration_timestamp
        .and_then(|it| Some(it).max(soonest)))
}

async fn run(plugin: &ExecConfig) -> Result<Credential> {
    let program = plugin.command.as_deref().unwrap_or_default();
    let is_interactive =
        plugin.interactive_mode != Some(ExecInteractiveMode::Never) && io::stdin().is_terminal();
    let mut spec = json!({ "interactive": is_interactive });
    if plugin.provide_cluster_info {
        spec["cluster"] = json!(plugin.cluster);
    }
    let request =
        json!({ "apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec });
    let variables = plugin
        .env
        .iter()
        .flatten()
        .filter_map(|it| it.get("name").zip(it.get("value")));
    let mut command = Command::new(program);
    command
        .args(plugin.args.iter().flatten())
        .envs(variables)
        .env("KUBERNETES_EXEC_INFO", request.to_string());
    for name in plugin.drop_env.iter().flatten() {
        command.env_remove(name);
    }
    command.stdin(if is_interactive {
        Stdio::inherit()
    } else {
        Stdio::null()
    });
    // A plugin may ask a person to log in.
    command.stderr(if io::stderr().is_terminal() {
        Stdio::inherit()
    } else {
        Stdio::piped()
    });
    let ended = async {
        command
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?
            .wait_with_output()
            .await
    };
    let output = ended.await.map_err(|error: io::Error| {
        let refusal = refusal(format!(
            "the credential plugin {program:?} cannot be run: {error}"
        ));
        plugin.install_hint.iter().fold(refusal, Error::with_hint)
    })?;
    if !output.status.success() {
        // Its stdout would be a credential, so only stderr is shown.
        let complaint = String::from_utf8_lossy(&output.stderr);
        let mut complaint = complaint.split_whitespace().collect::<Vec<_>>().join(" ");
        complaint.truncate(complaint.floor_char_boundary(LONGEST_COMPLAINT));
        let colon = if complaint.is_empty() { "" } else { ": " };
        return Err(refusal(format!(
            "the credential plugin failed ({}){colon}{complaint}",
            output.status
        )));
    }
    let answer: Answer = serde_saphyr::from_slice(&output.stdout).map_err(|_| no_answer())?;
    Ok(answer.status)
}

fn no_answer() -> Error {
    refusal("the credential plugin gave no usable answer".into())
}

fn refusal(cause: String) -> Error {
    Error::new(ErrorKind::Credentials, cause).with_hint("Check the kubeconfig's user with kubectl.")
}
