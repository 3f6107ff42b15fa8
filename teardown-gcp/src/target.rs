//! Where to look, and for whose resources.

use std::collections::BTreeMap;

use teardown_core::{Mark, Owner, StartError, Tags};

use crate::{
    Metadata,
    clusters::{self, CLUSTER_LABELS},
    names::{check_label, check_project},
    site::Site,
};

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
            let (key, value) = (
                check_label("key", key.as_ref())?,
                check_label("value", value.as_ref())?,
            );
            if all
                .insert(key.clone(), value.clone())
                .is_some_and(|earlier| earlier != value)
            {
                return Err(StartError::Input(format!(
                    "the label {key} is given two values, so nothing can match"
                )));
            }
        }
        let pairs: Vec<_> = all
            .iter()
            .map(|(key, value)| format!("{key}={value}"))
            .collect();
        let tags = all.into();
        let owner = match clusters::owned_by(&tags) {
            Some(id) => cluster(id),
            None if tags.is_empty() => {
                return Err(StartError::Input(
                    "a Google Cloud target needs a label".into(),
                ));
            }
            None => Owner::new(marked_owner(&tags).map_or_else(|| pairs.join(","), str::to_owned))
                .tags(tags),
        };
        Ok(Self {
            site: Site {
                project,
                metadata: None,
            },
            owner,
        })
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
        Self {
            site: Site {
                project: metadata.project.clone(),
                metadata: Some(metadata),
            },
            owner,
        }
    }
}

fn cluster(id: &str) -> Owner {
    Owner::marked(id, &CLUSTER_LABELS.map(Mark::key_prefix))
}

/// Locks go by the owner's id, so a lone mark must give the id that a sweep would give.
fn marked_owner(labels: &Tags) -> Option<&str> {
    match labels.iter().collect::<Vec<_>>()[..] {
        [(key, id)] if clusters::NAME_LABELS.contains(&key) => Some(id),
        _ => None,
    }
}
