//! What to delete, checked before any remote call.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};
use teardown_core::{Key, Owner, StartError};

const SYSTEM_NAMESPACES: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];
const NAMESPACE_SPELLINGS: [&str; 3] = ["namespace", "namespaces", "ns"];

/// What to delete, and on which cluster. The namespaces, the selector and the resources add up.
///
/// It can be built in code, or read from a config file, in which its keys are kebab-case.
///
/// ```
/// # use teardown_k8s::Target;
/// let database = Target::default().resource("pxc/cluster1").selector("app=cluster1").in_namespace("shop");
/// assert!(database.validate().is_ok());
/// assert!(Target::default().namespace("kube-system").validate().is_err());
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Target {
    /// Namespaces to delete, with all their content.
    pub namespaces: Vec<String>,
    /// `KEY=VALUE[,KEY=VALUE...]`: objects that have all of these labels.
    pub selector: Option<String>,
    /// Single objects, as `KIND/NAME`. The kind may be plural or short, and may end in its group.
    pub resources: Vec<String>,
    /// Where the selector and the resources apply. Without it, the selector covers the whole
    /// cluster, and resources are in the context's namespace.
    pub in_namespace: Option<String>,
    /// Finishes deletions that have begun, and starts no others.
    pub only_terminating: bool,
    /// Replaces `KUBECONFIG`, `~/.kube/config` and the pod's own service account.
    pub kubeconfig: Option<PathBuf>,
    /// Replaces the kubeconfig's current context.
    pub context: Option<String>,
}

impl Target {
    /// Adds to [`namespaces`](Self::namespaces).
    #[must_use]
    pub fn namespace(mut self, name: impl Into<String>) -> Self {
        self.namespaces.push(name.into());
        self
    }

    /// Sets [`selector`](Self::selector).
    #[must_use]
    pub fn selector(self, labels: impl Into<String>) -> Self {
        Self { selector: Some(labels.into()), ..self }
    }

    /// Adds to [`resources`](Self::resources).
    #[must_use]
    pub fn resource(mut self, kind_and_name: impl Into<String>) -> Self {
        self.resources.push(kind_and_name.into());
        self
    }

    /// Sets [`in_namespace`](Self::in_namespace).
    #[must_use]
    pub fn in_namespace(self, name: impl Into<String>) -> Self {
        Self { in_namespace: Some(name.into()), ..self }
    }

    /// Sets [`only_terminating`](Self::only_terminating).
    #[must_use]
    pub fn only_terminating(self, only_terminating: bool) -> Self {
        Self { only_terminating, ..self }
    }

    /// Checks all that can be checked without a server. Making a [`Kubernetes`](crate::Kubernetes) does this too.
    pub fn validate(&self) -> Result<(), StartError> {
        Scope::of(self).map(drop)
    }
}

/// A [`Target`], parsed.
#[derive(Debug)]
pub(crate) struct Scope {
    pub(crate) namespaces: Vec<String>,
    pub(crate) resources: Vec<Named>,
    pub(crate) in_namespace: Option<String>,
    pub(crate) only_terminating: bool,
    labels: BTreeMap<String, String>,
}

/// An object as the user spelt it. Only the server can say which kind that is.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Named {
    pub(crate) kind: String,
    pub(crate) name: String,
}

impl Scope {
    pub(crate) fn of(target: &Target) -> Result<Self, StartError> {
        Self::parse(target).map_err(StartError::Input)
    }

    fn parse(target: &Target) -> Result<Self, String> {
        let mut resources = target.resources.iter().map(|text| named(text)).collect::<Result<Vec<_>, _>>()?;
        let mut namespaces = target.namespaces.clone();
        namespaces.extend(resources.extract_if(.., |it| NAMESPACE_SPELLINGS.contains(&&*it.kind)).map(|it| it.name));
        namespaces.sort();
        namespaces.dedup();
        resources.sort();
        resources.dedup();
        if let Some(name) = namespaces.iter().chain(&target.in_namespace).find(|name| !is_namespace_name(name)) {
            return Err(format!("{name:?} is no namespace name: expected up to 63 lower-case letters, digits and '-'"));
        }
        if let Some(name) = namespaces.iter().find(|name| is_system_namespace(name)) {
            return Err(format!("{name} is a system namespace, and is never deleted"));
        }
        let labels = target.selector.as_deref().map(labels).transpose()?.unwrap_or_default();
        if labels.is_empty() && resources.is_empty() {
            if namespaces.is_empty() {
                return Err("the Kubernetes target is empty: give a namespace, a selector or a resource".into());
            }
            if target.in_namespace.is_some() {
                return Err("in-namespace applies only to a selector or a resource, and neither is given".into());
            }
        }
        let (in_namespace, only_terminating) = (target.in_namespace.clone(), target.only_terminating);
        Ok(Self { namespaces, resources, in_namespace, only_terminating, labels })
    }

    pub(crate) fn has_namespace(&self, name: &str) -> bool {
        self.namespaces.iter().any(|named| named == name)
    }

    /// The same for the same target, whatever the order in which it was given.
    pub(crate) fn id(&self) -> String {
        let labels: Vec<_> = self.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let mut parts: Vec<_> = self.namespaces.iter().map(|name| format!("namespace/{name}")).collect();
        parts.extend(self.resources.iter().map(|named| format!("{}/{}", named.kind, named.name)));
        parts.extend((!labels.is_empty()).then(|| labels.join(",")));
        parts.join(" and ") + &self.in_namespace.as_ref().map(|name| format!(" in {name}")).unwrap_or_default()
    }

    /// Names are aliases and not real keys, so that the provider can withhold one whose deletion has not begun.
    pub(crate) fn owner(&self) -> Owner {
        let namespaces = self.namespaces.iter().map(|name| namespace_alias(name));
        let aliases = namespaces.chain(self.resources.iter().map(Named::alias)).chain([whole_target()]);
        let owner = aliases.fold(Owner::new(self.id()), Owner::resource);
        if self.labels.is_empty() { owner } else { owner.tags(self.labels.clone()) }
    }
}

impl Named {
    pub(crate) fn alias(&self) -> Key {
        Key::new("target", &self.kind, &self.name)
    }
}

pub(crate) fn namespace_alias(name: &str) -> Key {
    Key::new("target", "namespace", name)
}

/// Stands for the target as a whole, as the owner of what a run for it has put in place.
pub(crate) fn whole_target() -> Key {
    Key::new("target", "", "")
}

pub(crate) fn is_system_namespace(name: &str) -> bool {
    SYSTEM_NAMESPACES.contains(&name)
}

fn named(text: &str) -> Result<Named, String> {
    let is_name = |name: &str| !["", ".", ".."].contains(&name) && !name.contains(['/', '%', '*']);
    match text.split_once('/') {
        Some((kind, name)) if is_word(kind, "-.", 317) && is_name(name) => {
            Ok(Named { kind: kind.to_ascii_lowercase(), name: name.into() })
        }
        _ => Err(format!("the resource {text:?} is not KIND/NAME, with one whole name")),
    }
}

fn labels(selector: &str) -> Result<BTreeMap<String, String>, String> {
    let mut labels = BTreeMap::new();
    for term in selector.split(',') {
        let pair = term.split_once("==").or(term.split_once('=')).map(|(key, value)| (key.trim(), value.trim()));
        let Some((key, value)) = pair.filter(|(key, value)| is_word(key, "-_./", 317) && is_word(value, "-_.", 63))
        else {
            return Err(format!(
                "{term:?} in the selector is not a label's KEY=VALUE; only equality shows that an object is ours"
            ));
        };
        if labels.insert(key.to_owned(), value.to_owned()).is_some_and(|other| other != value) {
            return Err(format!("the selector gives {key:?} two values, and nothing can have both"));
        }
    }
    Ok(labels)
}

fn is_namespace_name(name: &str) -> bool {
    is_word(name, "-", 63) && !name.contains(char::is_uppercase)
}

/// Letters and digits, with `inner` characters only between them.
fn is_word(text: &str, inner: &str, longest: usize) -> bool {
    let plain = |c: char| c.is_ascii_alphanumeric();
    text.len() <= longest
        && text.starts_with(plain)
        && text.ends_with(plain)
        && text.chars().all(|c| plain(c) || inner.contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_id_does_not_depend_on_order_or_spelling() {
        let one = Target::default().namespace("b").namespace("a").selector("x=1,y==2");
        let other = Target::default().resource("NS/a").namespace("b").namespace("b").selector("y=2, x=1");
        assert_eq!(Scope::of(&one).unwrap().id(), "namespace/a and namespace/b and x=1,y=2");
        assert_eq!(Scope::of(&one).unwrap().owner(), Scope::of(&other).unwrap().owner());
    }

    #[test]
    fn a_config_file_has_kebab_case_keys_and_no_others() {
        let target: Target = serde_json::from_str(r#"{"resources": ["cm/a"], "in-namespace": "b"}"#).unwrap();
        assert_eq!(target, Target::default().resource("cm/a").in_namespace("b"));
        assert!(serde_json::from_str::<Target>(r#"{"namespace": "b"}"#).is_err());
    }
}
