//! A target, parsed and checked, and its name and owner for the engine.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};
use teardown_core::{Key, Owner, Selector, StartError};

use super::{Reference, Target};

const SYSTEM_NAMESPACES: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];
const NAMESPACE_SPELLINGS: [&str; 3] = ["namespace", "namespaces", "ns"];
/// Helm's own limit.
const LONGEST_RELEASE_NAME: usize = 53;

/// A [`Target`], parsed.
#[derive(Debug)]
pub(crate) struct Scope {
    /// Empty in a sweep, where the engine's owners name them. See `Job::namespaces`.
    pub(crate) namespaces: Vec<String>,
    pub(crate) sweep: Option<String>,
    pub(crate) resources: Vec<Named>,
    pub(crate) releases: Vec<String>,
    /// The objects of all manifests.
    pub(crate) manifest: Vec<Reference>,
    pub(crate) in_namespace: Option<String>,
    pub(crate) only_terminating: bool,
    pub(crate) all_terminating: bool,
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
                "{name:?} is not a valid namespace name: expected up to 63 lower-case letters, \
                 digits and '-'"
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
        let manifests = target.manifests.iter();
        let scope = Self {
            namespaces,
            sweep: target.sweep.clone(),
            resources,
            releases: sorted(target.helm_releases.clone()),
            manifest: sorted(manifests.flat_map(|it| it.objects.clone()).collect()),
            in_namespace: target.in_namespace.clone(),
            only_terminating: target.only_terminating || target.all_terminating,
            all_terminating: target.all_terminating,
            labels,
        };
        if let Some(name) = scope.releases.iter().find(|it| !is_release_name(it)) {
            return Err(format!(
                "{name:?} is not a valid Helm release name: expected up to \
                 {LONGEST_RELEASE_NAME} lower-case letters, digits, '-' and '.'"
            ));
        }
        scope.conflict(target).map_or(Ok(scope), Err)
    }

    /// What is wrong with this mix of targets.
    fn conflict(&self, target: &Target) -> Option<String> {
        let placed = [
            ("--selector", !self.labels.is_empty()),
            ("--helm-release", !self.releases.is_empty()),
            ("--manifest", !self.manifest.is_empty()),
        ];
        let placed = placed
            .into_iter()
            .find_map(|(flag, is_given)| is_given.then_some(flag));
        let names_objects = placed.is_some() || !self.resources.is_empty();
        let names_any = names_objects || !self.namespaces.is_empty();
        let is_placed = self.in_namespace.is_some();
        let cause = match (&self.sweep, placed) {
            (Some(sweep), _) if sweep.trim().is_empty() => {
                "the selector for the namespaces to sweep is empty, and would match all of them"
            }
            (Some(_), _) if names_any || is_placed || self.only_terminating => {
                "a sweep takes only a kubeconfig and a context besides its selector"
            }
            (Some(_), _) => return None,
            _ if self.all_terminating && (names_any || is_placed) => {
                "--all-terminating covers the whole cluster; for a part of it, use --only-terminating"
            }
            _ if self.all_terminating => return None,
            // With kubectl and Helm, the namespace would only say where to look.
            (_, Some(flag)) if !target.namespaces.is_empty() && !is_placed => {
                return Some(format!(
                    "--namespace deletes a whole namespace; to apply {flag} inside one, use --in-namespace"
                ));
            }
            _ if !names_any => {
                "the Kubernetes target is empty: give a namespace, a selector, a resource, a release or a manifest"
            }
            _ if is_placed && !names_objects => {
                "in-namespace applies only to a selector or a resource, a release or a manifest, and none is given"
            }
            _ => return None,
        };
        Some(cause.into())
    }

    /// An id that is the same for the same target, whatever the order in which its parts were given.
    pub(crate) fn id(&self) -> String {
        if self.all_terminating {
            return "all that is terminating".into();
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
        parts.extend(self.releases.iter().map(|name| format!("release/{name}")));
        parts.extend((!self.manifest.is_empty()).then(|| format!("manifest/{}", self.digest())));
        if let ([name], [_]) = (&self.namespaces[..], &parts[..]) {
            return name.clone();
        }
        parts.join(" and ")
            + &self
                .in_namespace
                .as_ref()
                .map(|name| format!(" in {name}"))
                .unwrap_or_default()
    }

    /// Tells manifests apart by what they list, wherever they were read from.
    fn digest(&self) -> String {
        let lines: Vec<String> = self
            .manifest
            .iter()
            .map(|it| format!("{} {} {}", it.kind_name(), it.namespace, it.name))
            .collect();
        hex::encode(&Sha256::digest(lines.join("\n"))[..6])
    }

    /// One owner covers the whole target, because the engine orders phases only within an owner, and an operator in one
    /// namespace has to outlive its resources in another. The other owners own nothing, and exist only to lock each
    /// namespace.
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

    /// The owner names aliases and not real keys, so that the provider can leave out an object whose deletion has not
    /// begun.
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
                "{term:?} in the selector is not a label's KEY=VALUE; only equality is \
                 supported, because no other test shows that an object is ours"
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

fn sorted<T: Ord>(mut all: Vec<T>) -> Vec<T> {
    all.sort();
    all.dedup();
    all
}

fn is_release_name(name: &str) -> bool {
    is_word(name, "-.", LONGEST_RELEASE_NAME) && !name.contains(char::is_uppercase)
}

pub(crate) fn is_namespace_name(name: &str) -> bool {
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
