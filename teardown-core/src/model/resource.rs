use jiff::Timestamp;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use thin_vec::ThinVec;

use super::{Claim, Error, Key, Link, LinkKind, Tags};

/// What a provider knows about one resource. It must never hold a secret's value.
///
/// A provider states facts: tags, links and evidence. The engine decides whose the resource is.
/// Links and evidence may name resources that do not exist; those count for nothing.
///
/// ```
/// # use teardown_core::{Key, Resource};
/// let firewall = Resource::new(Key::new("firewall", "", "demo-api"))
///     .tagged([("cluster", "demo")])
///     .uses(Key::new("network", "", "demo"));
/// assert_eq!(firewall.tags.get("cluster"), Some("demo"));
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Resource {
    /// Its identity within the provider.
    #[serde(flatten)]
    pub key: Key,
    /// What people call it, where that is not its id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Its account or project, where that is not the one in the provider's [`Identity`](crate::Identity).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
    /// Tells it from a later resource with the same id: a UID, say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[doc(alias = "uid")]
    pub incarnation: Option<String>,
    /// Its tags, fresh from the service that owns it.
    #[serde(default, skip_serializing_if = "Tags::is_empty")]
    pub tags: Tags,
    /// When it was created.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub created: Option<Timestamp>,
    /// It is going by itself. The engine waits for it, whoever it belongs to, and sends no delete.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[doc(alias = "terminating")]
    pub draining: bool,
    /// Why a delete would fail or must not be tried. The plan shows it, and only a remedy lifts it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<Error>,
    /// Whatever the provider needs later. The engine does not read it.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub data: Value,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) links: Vec<Link>,
    /// Most resources have none, and this takes one pointer.
    #[serde(default, skip_serializing_if = "ThinVec::is_empty")]
    pub(crate) claims: ThinVec<Claim>,
}

impl Resource {
    /// A resource with no tags, links or evidence.
    pub fn new(key: Key) -> Self {
        Self {
            key,
            name: None,
            account: None,
            incarnation: None,
            tags: Tags::default(),
            created: None,
            draining: false,
            obstacle: None,
            data: Value::Null,
            links: Vec::new(),
            claims: ThinVec::new(),
        }
    }

    /// Sets [`tags`](Self::tags).
    #[must_use]
    pub fn tagged(mut self, tags: impl Into<Tags>) -> Self {
        self.tags = tags.into();
        self
    }

    /// Sets [`name`](Self::name).
    #[must_use]
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Sets [`data`](Self::data).
    #[must_use]
    pub fn with_data(mut self, data: impl Into<Value>) -> Self {
        self.data = data.into();
        self
    }

    /// Sets [`account`](Self::account).
    #[must_use]
    pub fn with_account(mut self, account: impl Into<String>) -> Self {
        self.account = Some(account.into());
        self
    }

    /// Sets [`incarnation`](Self::incarnation).
    #[must_use]
    pub fn with_incarnation(mut self, incarnation: impl Into<String>) -> Self {
        self.incarnation = Some(incarnation.into());
        self
    }

    /// Sets [`created`](Self::created).
    #[must_use]
    pub fn with_created(mut self, created: Timestamp) -> Self {
        self.created = Some(created);
        self
    }

    /// Sets [`draining`](Self::draining).
    #[must_use]
    pub fn with_draining(mut self, draining: bool) -> Self {
        self.draining = draining;
        self
    }

    /// Sets [`obstacle`](Self::obstacle).
    #[must_use]
    pub fn with_obstacle(mut self, obstacle: Error) -> Self {
        self.obstacle = Some(obstacle);
        self
    }

    /// This must be gone before `other` can go, as a firewall before its network.
    #[must_use]
    pub fn uses(self, other: Key) -> Self {
        self.link(LinkKind::Uses, other)
    }

    /// This [`uses`](Self::uses) each of `others`.
    #[must_use]
    pub fn uses_all(self, others: impl IntoIterator<Item = Key>) -> Self {
        others.into_iter().fold(self, Self::uses)
    }

    /// [`uses`](Self::uses), seen from the other end.
    #[must_use]
    pub fn used_by(self, other: Key) -> Self {
        self.link(LinkKind::UsedBy, other)
    }

    /// If this is kept or foreign, `other` must stay for it to work, as a subnet's NAT gateway. It sets no order.
    #[must_use]
    pub fn needs(self, other: Key) -> Self {
        self.link(LinkKind::Needs, other)
    }

    /// [`needs`](Self::needs), seen from the other end.
    #[must_use]
    pub fn needed_by(self, other: Key) -> Self {
        self.link(LinkKind::NeededBy, other)
    }

    /// Deleting this deletes `other`, so this is held unless `other` may go too.
    ///
    /// Unless another link orders the two, `other` is checked once this is gone, and deleted if it is still there.
    #[must_use]
    pub fn takes_along(self, other: Key) -> Self {
        self.link(LinkKind::TakesAlong, other)
    }

    /// [`takes_along`](Self::takes_along), seen from the other end.
    #[must_use]
    pub fn goes_with(self, other: Key) -> Self {
        self.link(LinkKind::GoesWith, other)
    }

    /// If both are ours, `other` waits until this is gone. It may be a [barrier](Key::barrier).
    #[must_use]
    pub fn goes_before(self, other: Key) -> Self {
        self.link(LinkKind::GoesBefore, other)
    }

    /// [`goes_before`](Self::goes_before), seen from the other end.
    #[must_use]
    pub fn goes_after(self, other: Key) -> Self {
        self.link(LinkKind::GoesAfter, other)
    }

    /// Says that [`Provider::detach`](crate::Provider::detach) can cut the link just added.
    ///
    /// The engine cuts a *uses* link to break a cycle, and a *takes along* link to spare what must stay.
    #[must_use]
    pub fn detachable(mut self) -> Self {
        if let Some(link) = self.links.last_mut() {
            link.detachable = true;
        }
        self
    }

    /// This is ours if all of `evidence` is, as the snapshot behind our image. One claim that holds is enough.
    ///
    /// `reason` completes "derived: ...". The engine deletes this before its evidence where it can.
    #[must_use]
    pub fn derived_from(
        self,
        evidence: impl IntoIterator<Item = Key>,
        reason: impl Into<String>,
    ) -> Self {
        self.claim(Claim::DerivedFrom {
            evidence: evidence.into_iter().collect(),
            reason: Arc::from(reason.into()),
            while_listed: false,
        })
    }

    /// Like [`derived_from`](Self::derived_from), but only for as long as listings say so.
    ///
    /// It suits a disk that its machine [takes along](Self::takes_along): one that outlives the machine has been rescued.
    #[must_use]
    pub fn derived_while(
        self,
        evidence: impl IntoIterator<Item = Key>,
        reason: impl Into<String>,
    ) -> Self {
        self.claim(Claim::DerivedFrom {
            evidence: evidence.into_iter().collect(),
            reason: Arc::from(reason.into()),
            while_listed: true,
        })
    }

    /// This is ours if `container` is shared with us, as our records in someone's DNS zone.
    #[must_use]
    pub fn entry_in_shared(self, container: Key, reason: impl Into<String>) -> Self {
        self.claim(Claim::EntryInShared {
            container,
            reason: Arc::from(reason.into()),
        })
    }

    /// This is ours if its whole id or name is `owner`'s id followed by a `suffix` that the installer is known to use.
    #[must_use]
    pub fn named_after(self, owner: impl Into<String>, suffix: impl Into<String>) -> Self {
        self.claim(Claim::NamedAfter {
            owner: owner.into().into_boxed_str(),
            suffix: suffix.into().into_boxed_str(),
        })
    }

    /// This is what the user meant by `target`, a [named](crate::Owner::resource) key that only the provider can resolve.
    #[must_use]
    pub fn named_as(self, target: Key) -> Self {
        self.claim(Claim::NamedAs { target })
    }

    /// This is ours if `target` was [named](crate::Owner::resource), even if that is gone, as what a namespace left behind.
    #[must_use]
    pub fn part_of_named(self, target: Key, reason: impl Into<String>) -> Self {
        self.claim(Claim::PartOfNamed {
            target,
            reason: reason.into(),
        })
    }

    /// This looks like ours, without proof. Unless something else proves it, it is left and reported.
    #[must_use]
    pub fn resembles_ours(self, reason: impl Into<String>) -> Self {
        self.claim(Claim::Resembles {
            reason: reason.into(),
        })
    }

    /// This must stay, by a convention of its platform.
    #[must_use]
    pub fn kept_because(self, reason: impl Into<String>) -> Self {
        self.claim(Claim::Kept {
            reason: reason.into(),
        })
    }

    /// This has another tool's mark that means "outlive the cluster", as a backup has.
    ///
    /// It is kept unless the user allows `remedy`, which the provider must [declare](crate::Provider::remedies).
    /// In a sweep it keeps only itself and what it needs, and not its whole owner.
    #[must_use]
    pub fn kept_by_tool(self, reason: impl Into<String>, remedy: impl Into<String>) -> Self {
        self.claim(Claim::KeptByTool {
            reason: reason.into().into_boxed_str(),
            remedy: remedy.into().into_boxed_str(),
        })
    }

    /// `parent` runs this, as an operator's custom resource runs a database.
    ///
    /// If only the value of a selector key makes this foreign, the engine holds `parent` rather than orphan it.
    /// Allowing `remedy`, which the provider must [declare](crate::Provider::remedies), lets it go with `parent`.
    #[must_use]
    pub fn controlled_by(self, parent: Key, remedy: impl Into<String>) -> Self {
        self.claim(Claim::ControlledBy {
            parent,
            remedy: remedy.into(),
        })
    }

    /// This stays while `manager` does, as a stack's member or a managed cluster's machine. It sets no order.
    ///
    /// A manager that is not listed counts as staying, unless this run has deleted it. Allowing `remedy`, which the
    /// provider must [declare](crate::Provider::remedies), lets this go from under a manager that stays.
    #[must_use]
    pub fn managed_by(self, manager: Key, remedy: impl Into<String>) -> Self {
        self.claim(Claim::ManagedBy {
            manager,
            remedy: remedy.into().into_boxed_str(),
        })
    }

    /// A [keep rule](crate::Keep) may name this by `name` too, beside its id and its [`name`](Self::name).
    #[must_use]
    pub fn also_called(self, name: impl Into<String>) -> Self {
        self.claim(Claim::AlsoCalled {
            name: name.into().into_boxed_str(),
        })
    }

    /// This is someone else's, by a sign other than its tags.
    #[must_use]
    pub fn foreign_because(self, reason: impl Into<String>) -> Self {
        self.claim(Claim::Foreign {
            reason: reason.into(),
        })
    }

    /// A [remedy](crate::Remedy) made this, so a saved plan need not list it. It must still be shown to be ours.
    #[must_use]
    pub fn made_by_remedy(self) -> Self {
        self.claim(Claim::MadeByRemedy)
    }

    /// How much data it holds, or has room for. The plan shows it.
    #[must_use]
    pub fn with_size(self, bytes: u64) -> Self {
        self.claim(Claim::Size { bytes })
    }

    /// This is only bookkeeping, though its [kind holds data](crate::Kind::data).
    #[must_use]
    pub fn without_data(self) -> Self {
        self.claim(Claim::WithoutData)
    }

    /// Its own delete detaches it from `other`, as a role from a policy. If `other` stays, the plan and the report say so.
    #[must_use]
    pub fn detaches(self, other: Key) -> Self {
        self.claim(Claim::Detaches { other })
    }

    /// Deleting this edits `container`, as a record does its zone. If `container` stays, the plan says so.
    #[must_use]
    pub fn entry_of(self, container: Key) -> Self {
        self.claim(Claim::EntryOf { container })
    }

    pub(crate) fn size(&self) -> Option<u64> {
        self.claims.iter().find_map(|claim| match claim {
            Claim::Size { bytes } => Some(*bytes),
            _ => None,
        })
    }

    /// Its id, and every name that it has.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        let others = self.claims.iter().filter_map(|claim| match claim {
            Claim::AlsoCalled { name } => Some(&**name),
            _ => None,
        });
        [self.key.id()]
            .into_iter()
            .chain(self.name.as_deref())
            .chain(others)
    }

    /// Each of its managers, with the remedy that lets it go alone.
    pub(crate) fn managers(&self) -> impl Iterator<Item = (&Key, &str)> {
        self.claims.iter().filter_map(|claim| match claim {
            Claim::ManagedBy { manager, remedy } => Some((manager, &**remedy)),
            _ => None,
        })
    }

    pub(crate) fn is_without_data(&self) -> bool {
        self.claims.contains(&Claim::WithoutData)
    }

    /// The keys of what this [`uses`](Self::uses).
    pub fn used(&self) -> impl Iterator<Item = &Key> {
        self.links
            .iter()
            .filter(|link| link.kind == LinkKind::Uses)
            .map(|link| &link.other)
    }

    /// Each link that has been added, with its other end.
    pub fn links(&self) -> impl Iterator<Item = (LinkKind, &Key)> {
        self.links.iter().map(|link| (link.kind, &link.other))
    }

    /// Every key that it is said to be [derived from](Self::derived_from).
    pub fn cited(&self) -> impl Iterator<Item = &Key> {
        self.claims.iter().flat_map(Claim::evidence)
    }

    fn link(mut self, kind: LinkKind, other: Key) -> Self {
        self.links.push(Link {
            kind,
            other,
            detachable: false,
        });
        self
    }

    fn claim(mut self, claim: Claim) -> Self {
        self.claims.reserve_exact(1);
        self.claims.push(claim);
        self
    }
}
