//! Decisions on hand-written listings, for the unit tests of the pure modules.

use std::sync::Arc;

use super::{Decision, Entry, Known, Past, Proofs, Rules, decide};
use crate::{
    model::{
        Error, Gap, Key, Kind, Kinds, Listing, Mark, Options, Owner, OwnerIx, Resource, ResourceIx,
        Selector, Verdict,
    },
    util::FastMap,
};

pub(crate) const OURS: [(&str, &str); 1] = [("cluster/us", "owned")];
pub(crate) const THEIRS: [(&str, &str); 1] = [("cluster/them", "owned")];
pub(crate) const SHARED: [(&str, &str); 1] = [("cluster/us", "shared")];
pub(crate) const KEPT: [(&str, &str); 2] = [("cluster/us", "owned"), ("teardown-keep", "true")];

/// What is named `pipe-...` is plumbing.
pub(crate) fn key(id: &str) -> Key {
    Key::new(
        if id.starts_with("pipe") {
            "plumbing"
        } else {
            "thing"
        },
        "",
        id,
    )
}

pub(crate) fn untagged(id: &str) -> Resource {
    Resource::new(key(id))
}

pub(crate) fn ours(id: &str) -> Resource {
    untagged(id).tagged(OURS)
}

pub(crate) fn kept(id: &str) -> Resource {
    untagged(id).tagged(KEPT)
}

pub(crate) fn theirs(id: &str) -> Resource {
    untagged(id).tagged(THEIRS)
}

pub(crate) fn shared(id: &str) -> Resource {
    untagged(id).tagged(SHARED)
}

pub(crate) fn derived(id: &str, evidence: &str) -> Resource {
    untagged(id).derived_from([key(evidence)], "it says so")
}

impl Resource {
    pub(crate) fn version(mut self, incarnation: &str) -> Self {
        self.incarnation = Some(incarnation.into());
        self
    }

    pub(crate) fn going(mut self) -> Self {
        self.draining = true;
        self
    }

    pub(crate) fn obstructed(mut self, error: Error) -> Self {
        self.obstacle = Some(error);
        self
    }
}

impl Decision {
    pub(crate) fn ix(&self, id: &str) -> ResourceIx {
        self.find(&key(id)).unwrap()
    }

    pub(crate) fn entry(&self, id: &str) -> &Entry {
        &self.entries[self.ix(id)]
    }
}

#[derive(Default)]
pub(crate) struct Earlier {
    pub(crate) deleted: Vec<Key>,
    pub(crate) deleting: Vec<Key>,
    pub(crate) released: Vec<Key>,
    pub(crate) failures: FastMap<Key, Error>,
    /// Failures after which a waiting run tries again.
    pub(crate) forgiven: FastMap<Key, Error>,
}

impl Past for Earlier {
    fn deleted(&self, key: &Key) -> Option<OwnerIx> {
        self.deleted.contains(key).then_some(OwnerIx::new(0))
    }

    fn deleting(&self, resource: &Resource) -> Option<(Verdict, OwnerIx)> {
        self.deleting
            .contains(&resource.key)
            .then_some((Verdict::Owned, OwnerIx::new(0)))
    }

    fn released(&self, resource: &Resource) -> bool {
        self.released.contains(&resource.key)
    }

    fn last_failure(&self, resource: &Resource) -> Option<&Error> {
        self.forgiven.get(&resource.key).or(self.gave_up(resource))
    }

    fn gave_up(&self, resource: &Resource) -> Option<&Error> {
        self.failures.get(&resource.key)
    }
}

/// All that a decision needs besides its listing.
pub(crate) struct Setting {
    pub(crate) rules: Rules,
    pub(crate) kinds: Kinds,
    pub(crate) proofs: Proofs,
    pub(crate) past: Earlier,
    pub(crate) caller: Vec<Key>,
    pub(crate) gaps: Vec<Gap>,
}

impl Default for Setting {
    fn default() -> Self {
        Self::with(Options::default())
    }
}

impl Setting {
    pub(crate) fn with(options: Options) -> Self {
        Self::selecting(Owner::new("us").tags(OURS).into(), options)
    }

    pub(crate) fn selecting(selector: Selector, options: Options) -> Self {
        let mut kinds = Kinds::default();
        kinds.learn("plumbing", || {
            Ok(Kind {
                plumbing: true,
                ..Kind::default()
            })
        });
        Self {
            rules: Rules::new(
                selector,
                vec![Mark::key_prefix("cluster/")],
                Arc::new(options),
            ),
            kinds,
            proofs: Proofs::default(),
            past: Earlier::default(),
            caller: Vec::new(),
            gaps: Vec::new(),
        }
    }

    /// Decides, and records the proofs as a run would.
    pub(crate) fn decide(&mut self, resources: impl IntoIterator<Item = Resource>) -> Decision {
        let mut listing = Listing::of(resources.into_iter().map(Arc::new).collect());
        listing.gaps.clone_from(&self.gaps);
        let known = Known {
            proofs: &self.proofs,
            past: &self.past,
            restriction: None,
            caller: &self.caller,
        };
        let decision = decide(listing, &self.rules, &self.kinds, &known);
        self.proofs.record(&decision, &self.rules);
        self.proofs.keep_doubts(&decision, |_| false);
        decision
    }
}

/// The ids of what is to be deleted, in the listing's order.
pub(crate) fn to_delete(decision: &Decision) -> Vec<&str> {
    let deleted = decision
        .entries
        .iter()
        .filter(|it| it.disposition == super::Disposition::Delete);
    deleted.map(|it| it.resource.key.id()).collect()
}

pub(crate) fn deleted_of(resources: impl IntoIterator<Item = Resource>) -> Vec<String> {
    to_delete(&Setting::default().decide(resources))
        .into_iter()
        .map(String::from)
        .collect()
}

pub(crate) fn removing_blockers() -> Setting {
    Setting::with(Options {
        remove_blockers: true,
        ..Options::default()
    })
}
