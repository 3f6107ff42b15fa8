//! Where to look, and for whose resources.

use std::collections::BTreeMap;

use teardown_core::{Owner, StartError, Tags};

use crate::{
    Metadata,
    clusters::{self, CLUSTER_LABELS},
    site::Site,
};

const LONGEST_NAME: usize = 63;

/// A cluster from its [`Metadata`], or whatever has some [labels](Self::labelled) in one project.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub(crate) site: Site,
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
            None => Owner::new(marked_owner(&tags).map_or_else(|| pairs.join(","), str::to_owned)).tags(tags),
        };
        Ok(Self { site: Site { project, metadata: None }, owner })
    }

    /// Whose resources these are, for the engine's selector.
    ///
    /// Its id is the cluster's, or else the labels as `KEY=VALUE,KEY=VALUE`.
    ///
    /// ```
    /// # use teardown_gcp::Target;
    /// let id = |label| Target::labelled("acme-dev", [label]).map(|target| target.owner().id().to_owned());
    /// assert_eq!(id(("kubernetes-io-cluster-demo-x7k2p", "owned"))?, "demo-x7k2p");
    /// assert_eq!(id(("k8s-io-cluster-name", "demo-k8s-local"))?, "demo-k8s-local");
    /// assert_eq!(id(("env", "ci"))?, "env=ci");
    /// # Ok::<(), teardown_core::StartError>(())
    /// ```
    pub fn owner(&self) -> Owner {
        self.owner.clone()
    }

    /// The project that holds the machines.
    pub fn project(&self) -> &str {
        &self.site.project
    }
}

impl From<Metadata> for Target {
    fn from(metadata: Metadata) -> Self {
        let owner = cluster(&metadata.infra_id);
        Self { site: Site { project: metadata.project.clone(), metadata: Some(metadata) }, owner }
    }
}

fn cluster(id: &str) -> Owner {
    CLUSTER_LABELS.iter().fold(Owner::new(id), |owner, prefix| owner.tags([(format!("{prefix}{id}"), "owned")]))
}

/// Locks go by the owner's id, so a lone mark must give the id that a sweep would give.
fn marked_owner(labels: &Tags) -> Option<&str> {
    match labels.iter().collect::<Vec<_>>()[..] {
        [(key, id)] if clusters::NAME_LABELS.contains(&key) => Some(id),
        _ => None,
    }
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
