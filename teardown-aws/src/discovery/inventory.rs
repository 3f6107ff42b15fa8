//! Everything that one listing has found so far, and what it could not see.

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use futures::future::join_all;
use teardown_core::{Context, Error, Key, Resource, Result, Sink};

use super::{
    list,
    optional::{self, Missed},
};
use crate::{
    Aws,
    kinds::{self, AUTO_SCALING_GROUP, Found, Query},
    marks,
};

pub(crate) struct Inventory<'a> {
    pub(crate) aws: &'a Aws,
    pub(crate) cx: &'a Context,
    pub(crate) sink: &'a Sink,
    pub(crate) found: BTreeMap<Key, Found>,
    pub(crate) unlisted: Vec<(&'static str, String)>,
    /// Second sightings, whose links the engine adds to the first.
    pub(super) more_links: Vec<Found>,
    /// What is listed with its links, but not with its tags.
    pub(crate) unread: Vec<Resource>,
    pub(super) missed: Vec<Missed>,
    /// The ARNs in the tag index, by kind and region.
    pub(super) indexed: BTreeMap<(&'static str, String), Vec<String>>,
    asked: BTreeSet<(&'static str, String)>,
}

/// The answer to one listing of one kind in one region.
pub(crate) struct Listed {
    pub(crate) kind: &'static str,
    pub(crate) region: String,
    pub(crate) result: Result<Vec<Found>>,
}

impl<'a> Inventory<'a> {
    pub(super) fn new(aws: &'a Aws, cx: &'a Context, sink: &'a Sink) -> Self {
        Self {
            aws,
            cx,
            sink,
            found: BTreeMap::new(),
            unlisted: Vec::new(),
            more_links: Vec::new(),
            unread: Vec::new(),
            missed: Vec::new(),
            indexed: BTreeMap::new(),
            asked: BTreeSet::new(),
        }
    }

    pub(super) fn indexed(&self, kind: &'static str, scope: &str) -> &[String] {
        self.indexed
            .get(&(kind, scope.into()))
            .map_or(&[], Vec::as_slice)
    }

    /// Whether a kind is to be searched by tag.
    pub(crate) fn wants(&self, kind: &'static str, scope: &str) -> bool {
        let (spec, aws) = (
            kinds::handler(kind).spec(),
            self.aws.session(self.cx, scope),
        );
        if !self.indexed(kind, scope).is_empty() {
            return true;
        }
        if spec.of_applications {
            return !aws.is_for_clusters();
        }
        // With no tag to search by, a kind matters only if nothing else shows that it holds something of ours.
        let has_terms = self.cx.is_census() || !marks::search_terms(&aws).is_empty();
        (has_terms || kind == AUTO_SCALING_GROUP) && (!spec.rare || self.aws.cluster.is_none())
    }

    /// Searches each kind in its region.
    pub(crate) async fn ask(&mut self, pairs: Vec<(&'static str, &str)>) -> Vec<Listed> {
        self.asked
            .extend(pairs.iter().map(|&(kind, scope)| (kind, scope.into())));
        let this = &*self;
        let listings = pairs.into_iter().map(|(kind, scope)| async move {
            list(
                &this.aws.session(this.cx, scope),
                kind,
                Query::Ours(this.indexed(kind, scope)),
            )
            .await
        });
        join_all(listings).await
    }

    pub(crate) fn has_asked(&self, kind: &'static str, scope: &str) -> bool {
        self.asked.contains(&(kind, scope.into()))
    }

    pub(crate) fn of_kind(&self, kind: &'static str) -> impl Iterator<Item = &Found> {
        self.found
            .values()
            .filter(move |it| it.resource.key.kind() == kind)
    }

    pub(crate) fn edit(&mut self, key: &Key, change: impl FnOnce(Found) -> Found) {
        if let Some(found) = self.found.remove(key) {
            self.found.insert(key.clone(), change(found));
        }
    }

    pub(crate) fn edit_all(&mut self, mut change: impl FnMut(Found) -> Found) {
        let all = std::mem::take(&mut self.found).into_iter();
        self.found = all.map(|(key, found)| (key, change(found))).collect();
    }

    pub(crate) fn has_failed_anywhere(&self, kind: &str) -> bool {
        self.unlisted.iter().any(|(failed, _)| *failed == kind)
    }

    pub(crate) fn selected(&self) -> impl Iterator<Item = &Found> {
        self.found
            .values()
            .filter(|found| self.cx.selects(&found.resource.tags))
    }

    /// Returns the keys that were listed, whether new or not.
    pub(crate) fn add(&mut self, listed: Listed) -> Vec<Key> {
        match listed.result {
            Ok(found) => self.add_all(found),
            Err(error) => {
                self.gap(listed.kind, listed.region, error);
                Vec::new()
            }
        }
    }

    pub(crate) fn add_all(&mut self, all: impl IntoIterator<Item = Found>) -> Vec<Key> {
        let add = |found: Found| {
            let key = found.resource.key.clone();
            match self.found.entry(key.clone()) {
                Entry::Vacant(place) => drop(place.insert(found)),
                // An IAM group is listed once for each policy that it holds.
                Entry::Occupied(mut known) if key.kind() == "iam:group" => {
                    let merged = known.get().clone().uses(found.resource.used().cloned());
                    known.insert(merged);
                }
                Entry::Occupied(_) => {}
            }
            key
        };
        let (unread, read): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| it.is_unread);
        let keys = read.into_iter().map(add).collect();
        self.unread.extend(unread.into_iter().map(|it| it.resource));
        keys
    }

    pub(crate) fn gap(&mut self, kind: &'static str, region: String, error: Error) {
        if self.has_failed(kind, &region) {
            return;
        }
        if optional::may_excuse(self, kind, &error) {
            return self.excuse(kind, region, error);
        }
        self.report_gap(kind, &region, error);
        self.unlisted.push((kind, region));
    }

    /// Notes a failed listing that is a gap only if there turns out to be a sign of the kind.
    pub(crate) fn excuse(&mut self, kind: &'static str, region: String, error: Error) {
        self.unlisted.push((kind, region.clone()));
        self.missed.push(Missed {
            kind,
            region,
            error,
        });
    }

    pub(crate) fn report_gap(&self, kind: &str, region: &str, error: Error) {
        let error = self.aws.in_region(region, error);
        let gap = kinds::handler(kind)
            .spec()
            .gap(kind, error, self.cx.skips(kind));
        self.sink.gap(if region.is_empty() {
            gap
        } else {
            gap.within(region)
        });
    }

    pub(crate) fn has_failed(&self, kind: &str, region: &str) -> bool {
        self.unlisted
            .iter()
            .any(|(failed, at)| *failed == kind && (at == region || at.is_empty()))
    }
}
