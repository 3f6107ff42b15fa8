//! The kinds that the server offers. kube's own discovery either fails on one dead group or shows it as empty.

use std::{collections::HashSet, sync::Arc};

use futures::future::join_all;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResourceList};
use kube::core::discovery::v2::APIGroupDiscovery;
use serde::Deserialize;
use teardown_core::{Error, ErrorKind, Result};

use super::{
    ApiKind, Call, Server,
    kind::{group_path, kind_name},
};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

/// The same objects as the core group's events.
const DUPLICATE: &str = "event.events.k8s.io";

#[derive(Debug, Default)]
pub(crate) struct Catalog {
    /// Whatever can be listed and deleted, each kind at its most preferred version.
    pub(crate) kinds: Vec<Arc<ApiKind>>,
    /// `VERSION.GROUP` of each API whose kinds are unknown. That is also the name of its APIService.
    pub(crate) silent: Vec<String>,
    /// The same kinds at their other versions.
    pub(crate) other_versions: Vec<Arc<ApiKind>>,
    seen: HashSet<String>,
    unusable: Vec<ApiKind>,
}

/// An answer in the aggregated form, or in the older one that takes a request for each group.
#[derive(Deserialize)]
#[serde(tag = "kind")]
enum Root {
    #[serde(rename = "APIGroupDiscoveryList")]
    Aggregated { items: Vec<APIGroupDiscovery> },
    #[serde(rename = "APIGroupList")]
    Groups { groups: Vec<APIGroup> },
    #[serde(rename = "APIVersions")]
    Core { versions: Vec<String> },
}

impl Catalog {
    pub(crate) async fn fetch(server: Server<'_>) -> Result<Self> {
        let root = |path: &str| {
            server.json::<Root>(Call::get("discovery", path.into()).accepting(AGGREGATED))
        };
        let (core, others) = futures::try_join!(root("/api"), root("/apis"))?;
        let (mut catalog, mut unexplored) = (Self::default(), Vec::new());
        for root in [core, others] {
            match root {
                Root::Aggregated { items } => {
                    items.into_iter().for_each(|group| catalog.add_group(group))
                }
                Root::Core { versions } => {
                    unexplored.extend(versions.into_iter().map(|it| (String::new(), it)))
                }
                Root::Groups { groups } => {
                    for APIGroup { name, versions, .. } in groups {
                        unexplored
                            .extend(versions.into_iter().map(|it| (name.clone(), it.version)));
                    }
                }
            }
        }
        let lists = unexplored.iter().map(|(group, version)| {
            server.json::<APIResourceList>(
                Call::get("discovery", group_path(group, version)).unavailable_is_final(),
            )
        });
        for (list, (group, version)) in join_all(lists).await.into_iter().zip(unexplored) {
            match list {
                Ok(list) => catalog.add_list(&group, &version, list),
                Err(error) if error.kind() == ErrorKind::Stuck => {
                    catalog.silent.push(format!("{version}.{group}"))
                }
                Err(error) if error.kind() == ErrorKind::NotFound && !group.is_empty() => {}
                Err(error) => return Err(error),
            }
        }
        if !catalog.seen.contains(super::kind::NAMESPACE) {
            return Err(Error::new(
                ErrorKind::Transient,
                "the server's discovery does not show the core API",
            ));
        }
        Ok(catalog)
    }

    fn add_group(&mut self, group: APIGroupDiscovery) {
        let name = group
            .metadata
            .and_then(|metadata| metadata.name)
            .unwrap_or_default();
        for offered in group.versions {
            let version = offered.version.unwrap_or_default();
            if offered.freshness.as_deref() == Some("Stale") {
                self.silent.push(format!("{version}.{name}"));
                continue;
            }
            for resource in offered.resources {
                let Some((kind, plural)) = resource
                    .response_kind
                    .and_then(|it| it.kind)
                    .zip(resource.resource)
                else {
                    continue;
                };
                let kind = ApiKind {
                    name: kind_name(&kind, &name),
                    group: name.clone(),
                    version: version.clone(),
                    plural,
                    short_names: resource.short_names,
                    namespaced: resource.scope.as_deref() == Some("Namespaced"),
                };
                self.add(kind, &resource.verbs);
            }
        }
    }

    fn add_list(&mut self, group: &str, version: &str, list: APIResourceList) {
        for resource in list
            .resources
            .into_iter()
            .filter(|resource| !resource.name.contains('/'))
        {
            let kind = ApiKind {
                name: kind_name(&resource.kind, group),
                group: group.into(),
                version: version.into(),
                plural: resource.name,
                short_names: resource.short_names.unwrap_or_default(),
                namespaced: resource.namespaced,
            };
            self.add(kind, &resource.verbs);
        }
    }

    fn add(&mut self, kind: ApiKind, verbs: &[String]) {
        let usable = ["list", "delete"]
            .iter()
            .all(|needed| verbs.iter().any(|verb| verb == needed));
        if !usable || kind.name == DUPLICATE {
            self.unusable.push(kind);
        } else if self.seen.insert(kind.name.clone()) {
            self.kinds.push(Arc::new(kind));
        } else {
            self.other_versions.push(Arc::new(kind));
        }
    }

    /// The kind that the user means. A built-in kind wins, as in kubectl; any other doubt is an error.
    pub(crate) fn resolve(&self, spelling: &str) -> Result<Option<&Arc<ApiKind>>> {
        let mut fitting: Vec<_> = self
            .kinds
            .iter()
            .filter(|kind| kind.answers_to(spelling))
            .collect();
        if fitting.iter().any(|kind| !kind.is_custom()) {
            fitting.retain(|kind| !kind.is_custom());
        }
        if fitting.len() > 1 {
            let names: Vec<_> = fitting.iter().map(|kind| kind.name.as_str()).collect();
            let error = Error::new(
                ErrorKind::Invalid,
                format!("{spelling} could mean {}", names.join(" or ")),
            );
            return Err(error.with_hint("Give the kind with its group."));
        }
        if fitting.is_empty() {
            self.insist_not_unusable(spelling)?;
        }
        Ok(fitting.pop())
    }

    pub(crate) fn insist_not_unusable(&self, spelling: &str) -> Result<()> {
        let Some(kind) = self.unusable.iter().find(|kind| kind.answers_to(spelling)) else {
            return Ok(());
        };
        let cause = format!("{} is not a kind that can be listed and deleted", kind.name);
        Err(Error::new(ErrorKind::Unsupported, cause))
    }
}
