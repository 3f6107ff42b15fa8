//! What to delete, checked before any remote call.

use std::{collections::BTreeMap, path::PathBuf};

use teardown_core::{Key, Owner, Selector, StartError};

const SYSTEM_NAMESPACES: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];
const NAMESPACE_SPELLINGS: [&str; 3] = ["namespace", "namespaces", "ns"];

/// What to delete, and on which cluster. The namespaces, the selector and the resources add up.
///
/// ```
/// # use teardown_k8s::Target;
/// let database = Target::default().resource("pxc/cluster1").selector("app=cluster1").in_namespace("shop");
/// assert!(database.validate().is_ok());
/// assert!(Target::default().namespace("kube-system").validate().is_err());
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Target {
    namespaces: Vec<String>,
    selector: Option<String>,
    resources: Vec<String>,
    in_namespace: Option<String>,
    only_terminating: bool,
    pub(crate) kubeconfig: Option<PathBuf>,
    pub(crate) context: Option<String>,
    sweep: Option<String>,
}

impl Target {
    /// Adds a namespace to delete, with all its content.
    #[must_use]
    pub fn namespace(mut self, name: impl Into<String>) -> Self {
        self.namespaces.push(name.into());
        self
    }

    /// Selects the objects that have all of these labels, given as `KEY=VALUE[,KEY=VALUE...]`.
    #[must_use]
    pub fn selector(self, labels: impl Into<String>) -> Self {
        Self {
            selector: Some(labels.into()),
            ..self
        }
    }

    /// Adds one object, as `KIND/NAME`. The kind may be plural or short, and may end in its group.
    #[must_use]
    pub fn resource(mut self, kind_and_name: impl Into<String>) -> Self {
        self.resources.push(kind_and_name.into());
        self
    }

    /// Where the selector and the resources apply. Without it, the selector covers the whole
    /// cluster, and resources are in the context's namespace.
    #[must_use]
    pub fn in_namespace(self, name: impl Into<String>) -> Self {
        Self {
            in_namespace: Some(name.into()),
            ..self
        }
    }

    /// Finishes deletions that have begun, and starts no others.
    #[must_use]
    pub fn only_terminating(self, only_terminating: bool) -> Self {
        Self {
            only_terminating,
            ..self
        }
    }

    /// Replaces `KUBECONFIG`, `~/.kube/config` and the pod's own service account.
    #[must_use]
    pub fn kubeconfig(self, path: impl Into<PathBuf>) -> Self {
        Self {
            kubeconfig: Some(path.into()),
            ..self
        }
    }

    /// Replaces the kubeconfig's current context.
    #[must_use]
    pub fn context(self, name: impl Into<String>) -> Self {
        Self {
            context: Some(name.into()),
            ..self
        }
    }

    /// Makes this the target of a sweep, which names nothing itself. `labels` is any selector that kubectl takes.
    ///
    /// A [census](teardown_core::Context::is_census) then finds the namespaces that match, apart from the system's and
    /// the caller's own. In a run, each [`Owner`] names one by its key: `Key::new("namespace", "", NAME)`. One that has
    /// been replaced since the census, or no longer matches, is kept.
    #[must_use]
    pub fn sweeping(self, labels: impl Into<String>) -> Self {
        Self {
            sweep: Some(labels.into()),
            ..self
        }
    }

    /// Checks all that can be checked without a server. Making a [`Kubernetes`](crate::Kubernetes) does this too.
    pub fn validate(&self) -> Result<(), StartError> {
        Scope::of(self).map(drop)
    }
}

/// A [`Target`], parsed.
#[derive(Debug)]
pub(crate) struct Scope {
    /// Empty in a sweep, where the engine's owners name them. See `Job::namespaces`.
    pub(crate) namespaces: Vec<String>,
    pub(crate) sweep: Option<String>,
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
        let mut resources = target
            .resources
            .iter()
            .map(|text| named(text))
            .collect::<Result<Vec<_>, _>>()?;
        let mut namespaces = target.namespaces.clone();
        namespaces.extend(
            resources
                .extract_if(.., |it| NAMESPACE_SPELLINGS.contains(&&*it.kind))
                .map(|it| it.name),
        );
        namespaces.sort();
        namespaces.dedup();
        resources.sort();
        resources.dedup();
        if let Some(name) = namespaces
            .iter()
            .chain(&target.in_namespace)
            .find(|name| !is_namespace_name(name))
        {
            return Err(format!(
                "{name:?} is no namespace name: expected up to 63 lower-case letters, digits and '-'"
            ));
        }
        if let Some(name) = namespaces.iter().find(|name| is_system_namespace(name)) {
            return Err(format!(
                "{name} is a system namespace, and is never deleted"
            ));
        }
        let labels = target
            .selector
            .as_deref()
            .map(labels)
            .transpose()?
            .unwrap_or_default();
        if let Some(sweep) = &target.sweep {
            if sweep.trim().is_empty() {
                return Err("the selector for the namespaces to sweep is empty, and would match all of them".into());
            }
            let names_more = !(namespaces.is_empty() && labels.is_empty() && resources.is_empty());
            if names_more || target.in_namespace.is_some() || target.only_terminating {
                return Err(
                    "a sweep takes only a kubeconfig and a context besides its selector".into(),
                );
            }
        } else if !labels.is_empty()
            && !target.namespaces.is_empty()
            && target.in_namespace.is_none()
        {
            // With kubectl, the namespace would only say where to look.
            return Err(
                "--namespace deletes a whole namespace; to apply --selector inside one, use --in-namespace".into()
            );
        } else if labels.is_empty() && resources.is_empty() {
            if namespaces.is_empty() {
                return Err(
                    "the Kubernetes target is empty: give a namespace, a selector or a resource"
                        .into(),
                );
            }
            if target.in_namespace.is_some() {
                return Err(
                    "in-namespace applies only to a selector or a resource, and neither is given"
                        .into(),
                );
            }
        }
        let (in_namespace, only_terminating) =
            (target.in_namespace.clone(), target.only_terminating);
        Ok(Self {
            namespaces,
            sweep: target.sweep.clone(),
            resources,
            in_namespace,
            only_terminating,
            labels,
        })
    }

    /// The same for the same target, whatever the order in which it was given.
    pub(crate) fn id(&self) -> String {
        if let ([name], [], true) = (
            &self.namespaces[..],
            &self.resources[..],
            self.labels.is_empty(),
        ) {
            return name.clone();
        }
        let labels: Vec<_> = self
            .labels
            .iter()
            .map(|(key, value)| format!("{key}={value}"))
            .collect();
        let mut parts: Vec<_> = self
            .namespaces
            .iter()
            .map(|name| format!("namespace/{name}"))
            .collect();
        parts.extend(
            self.resources
                .iter()
                .map(|named| format!("{}/{}", named.kind, named.name)),
        );
        parts.extend((!labels.is_empty()).then(|| labels.join(",")));
        parts.join(" and ")
            + &self
                .in_namespace
                .as_ref()
                .map(|name| format!(" in {name}"))
                .unwrap_or_default()
    }

    /// One owner has the whole target, since the engine orders phases within an owner: an operator in one namespace
    /// has to outlive its resources in another. The others own nothing, and are there to lock each namespace.
    pub(crate) fn selector(&self) -> Selector {
        let whole = self.sweep.is_none().then(|| self.owner());
        let others = self
            .namespaces
            .iter()
            .filter(|&name| whole.as_ref().is_none_or(|whole| whole.id() != name));
        let locks: Vec<_> = others
            .map(|name| Owner::new(name).resource(Key::new("target", "-lock", name)))
            .collect();
        Selector::new(whole.into_iter().chain(locks))
    }

    /// Names are aliases and not real keys, so that the provider can withhold one whose deletion has not begun.
    fn owner(&self) -> Owner {
        let namespaces = self.namespaces.iter().map(|name| namespace_alias(name));
        let aliases = namespaces
            .chain(self.resources.iter().map(Named::alias))
            .chain([whole_target()]);
        let owner = aliases.fold(Owner::new(self.id()), Owner::resource);
        if self.labels.is_empty() {
            owner
        } else {
            owner.tags(self.labels.clone())
        }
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
        Some((kind, name)) if is_word(kind, "-.", 317) && is_name(name) => Ok(Named {
            kind: kind.to_ascii_lowercase(),
            name: name.into(),
        }),
        _ => Err(format!(
            "the resource {text:?} is not KIND/NAME, with one whole name"
        )),
    }
}

fn labels(selector: &str) -> Result<BTreeMap<String, String>, String> {
    let mut labels = BTreeMap::new();
    for term in selector.split(',') {
        let pair = term
            .split_once("==")
            .or(term.split_once('='))
            .map(|(key, value)| (key.trim(), value.trim()));
        let Some((key, value)) =
            pair.filter(|(key, value)| is_word(key, "-_./", 317) && is_word(value, "-_.", 63))
        else {
            return Err(format!(
                "{term:?} in the selector is not a label's KEY=VALUE; only equality shows that an object is ours"
            ));
        };
        if labels
            .insert(key.to_owned(), value.to_owned())
            .is_some_and(|other| other != value)
        {
            return Err(format!(
                "the selector gives {key:?} two values, and nothing can have both"
            ));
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
        let one = Target::default()
            .namespace("b")
            .namespace("a")
            .selector("x=1,y==2")
            .in_namespace("c");
        let other = Target::default()
            .resource("NS/a")
            .namespace("b")
            .namespace("b")
            .selector("y=2, x=1")
            .in_namespace("c");
        assert_eq!(
            Scope::of(&one).unwrap().id(),
            "namespace/a and namespace/b and x=1,y=2 in c"
        );
        assert_eq!(
            Scope::of(&one).unwrap().owner(),
            Scope::of(&other).unwrap().owner()
        );
    }

    #[test]
    fn each_namespace_is_an_owner_of_its_own_name() {
        let ids = |target: Target| -> Vec<String> {
            Scope::of(&target)
                .unwrap()
                .selector()
                .owners()
                .map(|owner| owner.id().into())
                .collect()
        };
        assert_eq!(ids(Target::default().namespace("a")), ["a"]);
        assert_eq!(
            ids(Target::default().namespace("b").namespace("a")),
            ["namespace/a and namespace/b", "a", "b"]
        );
    }

    #[test]
    fn a_sweep_has_a_selector_and_nothing_else() {
        let sweep = || Target::default().sweeping("env in (ci),!pinned");
        assert!(sweep().context("ci").validate().is_ok());
        for target in [
            sweep().sweeping(" "),
            sweep().namespace("a"),
            sweep().only_terminating(true),
        ] {
            assert!(target.validate().is_err(), "{target:?}");
        }
    }
}
