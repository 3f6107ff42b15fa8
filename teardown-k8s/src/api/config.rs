//! Finds the cluster as kubectl does. Unlike `Config::infer`, a broken kubeconfig never falls back to another cluster.

use std::{
    env,
    path::{Path, PathBuf},
};

use kube::{
    Config,
    config::{AuthInfo, Kubeconfig, KubeconfigError},
};
use teardown_core::{StartError, input};

use crate::Target;

const LARGEST: u64 = 16 << 20;

pub(crate) fn load(target: &Target) -> Result<Config, StartError> {
    let refuse = StartError::Input;
    let paths = paths(target);
    if paths.is_empty() {
        return match &target.context {
            Some(context) => Err(refuse(format!(
                "there is no kubeconfig in which to find the context {context:?}"
            ))),
            None => Config::incluster().map_err(|error| {
                refuse(format!(
                    "no kubeconfig was given or found, and teardown is not running in \
                     a pod with a service account: {error}"
                ))
            }),
        };
    }
    let mut merged = Kubeconfig::default();
    for path in &paths {
        merged = merged
            .merge(read(path, paths.len() > 1)?)
            .map_err(|error| unusable(path, &error))?;
    }
    merged.current_context = target
        .context
        .clone()
        .or(merged.current_context)
        .filter(|name| !name.is_empty());
    let known: Vec<_> = merged
        .contexts
        .iter()
        .map(|context| context.name.as_str())
        .collect();
    let known = if known.is_empty() {
        "none".into()
    } else {
        known.join(", ")
    };
    let mut config = Config::try_from(merged).map_err(|error| match error {
        KubeconfigError::LoadContext(name) => refuse(format!(
            "the kubeconfig has no context {name:?}; it has: {known}"
        )),
        KubeconfigError::CurrentContextNotSet => refuse(format!(
            "the kubeconfig has no current context; it has: {known}"
        )),
        error => refuse(format!("the kubeconfig cannot be used: {error}")),
    })?;
    if config.default_namespace.is_empty() {
        config.default_namespace = "default".into();
    }
    Ok(config)
}

/// A bare `HOST:PORT` has TLS if anything is set for that. Otherwise, as in kubectl, it is plain and gets no credentials.
pub(super) fn add_scheme(config: &mut Config) {
    if config.cluster_url.scheme().is_some() {
        return;
    }
    let user = &config.auth_info;
    let has_certificate =
        user.client_certificate.is_some() || user.client_certificate_data.is_some();
    let has_tls = has_certificate || config.root_cert.is_some() || config.accept_invalid_certs;
    let scheme = if has_tls { "https" } else { "http" };
    if let Ok(url) = format!("{scheme}://{}", config.cluster_url).parse() {
        config.cluster_url = url;
    }
    if !has_tls {
        config.auth_info = AuthInfo::default();
    }
}

fn paths(target: &Target) -> Vec<PathBuf> {
    if let Some(path) = &target.kubeconfig {
        return vec![path.clone()];
    }
    let variable = env::var_os("KUBECONFIG").unwrap_or_default();
    let mut listed: Vec<_> = env::split_paths(&variable)
        .filter(|path| !path.as_os_str().is_empty())
        .collect();
    if listed.is_empty() {
        return env::home_dir()
            .map(|home| home.join(".kube/config"))
            .filter(|path| path.exists())
            .into_iter()
            .collect();
    }
    // Missing files in the list are skipped, unless that leaves none.
    if listed.iter().any(|path| path.exists()) {
        listed.retain(|path| path.exists());
    }
    listed
}

fn read(path: &Path, may_be_blank: bool) -> Result<Kubeconfig, StartError> {
    let text = if may_be_blank {
        input::read_text_or_blank(path, LARGEST)?
    } else {
        input::read_text(path, LARGEST)?
    };
    let mut config = Kubeconfig::from_yaml(&text).map_err(|error| unusable(path, &error))?;
    // kubectl writes an empty one, which leaves the choice to the next file.
    config.current_context.take_if(|name| name.is_empty());
    let clusters = config
        .clusters
        .iter_mut()
        .filter_map(|named| named.cluster.as_mut());
    let mut files: Vec<_> = clusters
        .map(|cluster| &mut cluster.certificate_authority)
        .collect();
    for user in config
        .auth_infos
        .iter_mut()
        .filter_map(|named| named.auth_info.as_mut())
    {
        files.extend([
            &mut user.client_certificate,
            &mut user.client_key,
            &mut user.token_file,
        ]);
        let command = user.exec.as_mut().map(|exec| &mut exec.command);
        files.extend(command.filter(|command| {
            command
                .as_ref()
                .is_some_and(|it| it.contains(std::path::is_separator))
        }));
    }
    let beside = |file: String| {
        path.with_file_name("")
            .join(file)
            .to_string_lossy()
            .into_owned()
    };
    for file in files {
        *file = file.take().filter(|it| !it.is_empty()).map(beside);
    }
    Ok(config)
}

fn unusable(path: &Path, error: &KubeconfigError) -> StartError {
    let cause = match error {
        // The parser's own message quotes the lines around the fault, which may hold a token.
        KubeconfigError::Parse(error) => {
            let place = error
                .location()
                .map(|at| format!(" at line {}, column {}", at.line(), at.column()));
            format!("is not a valid kubeconfig{}", place.unwrap_or_default())
        }
        error => error.to_string(),
    };
    StartError::Input(format!("{}: {cause}", path.display()))
}
