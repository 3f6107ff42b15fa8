//! Where to look, and for whose resources.

use std::collections::BTreeMap;

use teardown_core::{Owner, StartError};

use crate::{
    Metadata,
    clusters::{self, CLUSTER_LABELS},
};

const LONGEST_NAME: usize = 63;

/// A cluster from its [`Metadata`], or whatever has some [labels](Self::labelled) in one project.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub(crate) project: String,
    pub(crate) metadata: Option<Metadata>,
    owner: Owner,
}

impl Target {
    /// Whatever has all of `labels`, in any region of `project`.
    ///
    /// The single label `kubernetes-io-cluster-ID=owned` stands for that whole cluster, unlabelled parts included.
    pub fn labelled<K: AsRef<str>, V: AsRef<str>>(
        project: &str,
        labels: impl IntoIterator<Item = (K, V)>,
    ) -> Result<Self, StartError> {
        let project = check_project("the project", project).map_err(StartError::Input)?;
        let mut all = BTreeMap::new();
        for (key, value) in labels {
            let (key, value) = (check_label("key", key.as_ref())?, check_label("value", value.as_ref())?);
            if all.insert(key.clone(), value.clone()).is_some_and(|earlier| earlier != value) {
                return Err(StartError::Input(format!("the label {key} is given two values, so nothing can match")));
            }
        }
        let pairs: Vec<_> = all.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let tags = all.into();
        let owner = match clusters::owned_by(&tags) {
            Some(id) => cluster(id),
            None if tags.is_empty() => return Err(StartError::Input("a Google Cloud target needs a label".into())),
            None => Owner::new(pairs.join(",")).tags(tags),
        };
        Ok(Self { project, metadata: None, owner })
    }

    /// Whose resources these are, for the engine's selector.
    pub fn owner(&self) -> Owner {
        self.owner.clone()
    }

    /// The project that holds the machines.
    pub fn project(&self) -> &str {
        &self.project
    }

    /// The shared VPC's host, if that is another project.
    pub(crate) fn host_project(&self) -> Option<&str> {
        self.metadata.as_ref()?.network_project.as_deref().filter(|host| *host != self.project)
    }

    pub(crate) fn dns_project(&self) -> &str {
        self.metadata.as_ref().and_then(|metadata| metadata.dns_project.as_deref()).unwrap_or(&self.project)
    }

    pub(crate) fn domain(&self) -> Option<&str> {
        self.metadata.as_ref()?.domain.as_deref()
    }

    pub(crate) fn has_user_made_firewalls(&self) -> bool {
        self.metadata.as_ref().is_some_and(|metadata| metadata.user_made_firewalls)
    }

    pub(crate) fn covers(&self, project: &str) -> bool {
        project == self.project || project == self.dns_project() || Some(project) == self.host_project()
    }

    /// A key's scope: the zone, region or nothing, and in another project `PROJECT/PLACE` or `PROJECT/global`.
    pub(crate) fn scope(&self, project: &str, place: &str) -> String {
        match place {
            _ if project == self.project => place.into(),
            "" => format!("{project}/global"),
            _ => format!("{project}/{place}"),
        }
    }

    /// The project and place in a [scope](Self::scope).
    pub(crate) fn locate<'a>(&'a self, scope: &'a str) -> (&'a str, &'a str) {
        match scope.split_once('/') {
            None => (&self.project, scope),
            Some((project, "global")) => (project, ""),
            Some(both) => both,
        }
    }
}

impl From<Metadata> for Target {
    fn from(metadata: Metadata) -> Self {
        Self { project: metadata.project.clone(), owner: cluster(&metadata.infra_id), metadata: Some(metadata) }
    }
}

fn cluster(id: &str) -> Owner {
    let [kubernetes, cluster_api] = CLUSTER_LABELS;
    let mut keys = vec![format!("{kubernetes}{id}"), format!("{cluster_api}{id}")];
    let volumes = clusters::volume_prefix(id);
    if volumes.len() > id.len() {
        keys.push(format!("{kubernetes}{volumes}"));
    }
    keys.into_iter().fold(Owner::new(id), |owner, key| owner.tags([(key, "owned")]))
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-'
}

fn check(field: &str, text: &str, allowed: impl Fn(char) -> bool, alphabet: &str) -> Result<String, String> {
    match text.trim() {
        "" => Err(format!("{field} is empty")),
        text if text.chars().count() > LONGEST_NAME => Err(format!("{field} is longer than {LONGEST_NAME} characters")),
        text if text.chars().all(allowed) => Ok(text.into()),
        text => Err(format!("{field} is {text:?}, but may hold only {alphabet}")),
    }
}

pub(crate) fn check_name(field: &str, text: &str) -> Result<String, String> {
    check(field, text, is_name_character, "lower-case letters, digits and dashes")
}

pub(crate) fn check_project(field: &str, text: &str) -> Result<String, String> {
    // Old projects are called `example.com:name`.
    let scoped = text.contains(':');
    let allowed = |c| is_name_character(c) || (scoped && matches!(c, '.' | ':'));
    match check(field, text, allowed, "lower-case letters, digits and dashes")? {
        id if id.contains(|c: char| c.is_ascii_lowercase()) => Ok(id),
        number => Err(format!("{field} is {number:?}; give the project's id, not its number")),
    }
}

fn check_label(part: &str, text: &str) -> Result<String, StartError> {
    let allowed = |c: char| (c.is_alphanumeric() && !c.is_uppercase()) || matches!(c, '-' | '_');
    check(&format!("a label's {part}"), text, allowed, "lower-case letters, digits, dashes and underscores")
        .map_err(StartError::Input)
}
