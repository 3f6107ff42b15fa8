use jiff::Timestamp;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use thin_vec::ThinVec;

use super::{Claim, Error, Key, Link, LinkKind, Tags};

/// What a provider knows about one resource. It must never hold a secret's value.
///
/// A provider states facts: tags, links and evidence. The engine decides who owns the resource. A link or a piece of
/// evidence may name a resource that does not exist, and is then ignored.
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
    /// A value, such as a UID, that distinguishes the resource from a later one with the same id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[doc(alias = "uid")]
    pub incarnation: Option<String>,
    /// Its tags, fresh from the service that owns it.
    #[serde(default, skip_serializing_if = "Tags::is_empty")]
    pub tags: Tags,
    /// When it was created.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub created: Option<Timestamp>,
    /// Whether the resource is expected to disappear without a delete, as when its deletion has already begun. The
    /// engine then waits for it, whoever owns it, and sends no delete.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[doc(alias = "terminating")]
    pub draining: bool,
    /// Why a delete would fail or must not be tried. The plan shows the obstacle, and only a remedy can clear it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<Error>,
    /// Whatever the provider needs later. The engine does not read it.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub data: Value,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) links: Vec<Link>,
    /// Most resources have no claims, and a `ThinVec` takes only one pointer.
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

    /// This resource must be deleted before `other` can be. For example, a firewall uses its network.
    #[must_use]
    pub fn uses(self, other: Key) -> Self {
        self.link(LinkKind::Uses, other)
    }

    /// This resource [`uses`](Self::uses) each of `others`.
    #[must_use]
    pub fn uses_all(self, others: impl IntoIterator<Item = Key>) -> Self {
        others.into_iter().fold(self, Self::uses)
    }

    /// The reverse of [`uses`](Self::uses): `other` uses this resource.
    #[must_use]
    pub fn used_by(self, other: Key) -> Self {
        self.link(LinkKind::UsedBy, other)
    }

    /// This resource needs `other` in order to work, as a subnet needs its NAT gateway.
    ///
    /// If this resource is kept or foreign, `other` stays too. The link does not affect the order of deletion.
    #[must_use]
    pub fn needs(self, other: Key) -> Self {
        self.link(LinkKind::Needs, other)
    }

    /// The reverse of [`needs`](Self::needs): `other` needs this resource.
    #[must_use]
    pub fn needed_by(self, other: Key) -> Self {
        self.link(LinkKind::NeededBy, other)
    }

    /// Deleting this resource also deletes `other`. The engine holds this resource unless `other` may be deleted too.
    ///
    /// Once this resource is gone, the engine checks `other`, and deletes it if it still exists. Another link between
    /// the two can set a different order.
    #[must_use]
    pub fn takes_along(self, other: Key) -> Self {
        self.link(LinkKind::TakesAlong, other)
    }

    /// The reverse of [`takes_along`](Self::takes_along): deleting `other` also deletes this resource.
    #[must_use]
    pub fn goes_with(self, other: Key) -> Self {
        self.link(LinkKind::GoesWith, other)
    }

    /// If both resources are ours, `other` is deleted only after this one is gone. `other` may be a
    /// [barrier](Key::barrier).
    #[must_use]
    pub fn goes_before(self, other: Key) -> Self {
        self.link(LinkKind::GoesBefore, other)
    }

    /// The reverse of [`goes_before`](Self::goes_before): `other` is deleted first.
    #[must_use]
    pub fn goes_after(self, other: Key) -> Self {
        self.link(LinkKind::GoesAfter, other)
    }

    /// Says that [`Provider::detach`](crate::Provider::detach) can cut the link just added.
    ///
    /// The engine cuts a *uses* link to break a cycle. It cuts a *takes along* link to save a resource that must stay.
    #[must_use]
    pub fn detachable(mut self) -> Self {
        if let Some(link) = self.links.last_mut() {
            link.detachable = true;
        }
        self
    }

    /// This resource is ours if every resource in `evidence` is ours. For example, a snapshot is ours if it backs our
    /// image. If this method is called several times, one claim that holds is enough.
    ///
    /// `reason` completes the phrase "derived: ...". Where it can, the engine deletes this resource before its
    /// evidence.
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

    /// Like [`derived_from`](Self::derived_from), but the claim counts only while listings keep making it.
    ///
    /// Use it for a disk that its machine [takes along](Self::takes_along). If such a disk outlives the machine,
    /// someone has rescued it.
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

    /// This resource is ours if `container` is shared with us. An example is our records in someone else's DNS zone.
    #[must_use]
    pub fn entry_in_shared(self, container: Key, reason: impl Into<String>) -> Self {
        self.claim(Claim::EntryInShared {
            container,
            reason: Arc::from(reason.into()),
        })
    }

    /// This resource is ours if its whole id or name is `owner`'s id followed by `suffix`. The suffix must be one that
    /// the installer is known to use.
    #[must_use]
    pub fn named_after(self, owner: impl Into<String>, suffix: impl Into<String>) -> Self {
        self.claim(Claim::NamedAfter {
            owner: owner.into().into_boxed_str(),
            suffix: suffix.into().into_boxed_str(),
        })
    }

    /// This resource is the one that the user meant by `target`, a [named](crate::Owner::resource) key that only the
    /// provider can resolve.
    #[must_use]
    pub fn named_as(self, target: Key) -> Self {
        self.claim(Claim::NamedAs { target })
    }

    /// This resource is ours if the user [named](crate::Owner::resource) `target`, even if `target` is already gone. An
    /// example is an object that a deleted namespace left behind.
    #[must_use]
    pub fn part_of_named(self, target: Key, reason: impl Into<String>) -> Self {
        self.claim(Claim::PartOfNamed {
            target,
            reason: reason.into(),
        })
    }

    /// This resource looks like ours, but there is no proof. Unless something else proves that it is ours, the engine
    /// leaves it and reports it.
    #[must_use]
    pub fn resembles_ours(self, reason: impl Into<String>) -> Self {
        self.claim(Claim::Resembles {
            reason: reason.into(),
        })
    }

    /// This resource must stay, because of a convention of its platform.
    #[must_use]
    pub fn kept_because(self, reason: impl Into<String>) -> Self {
        self.claim(Claim::Kept {
            reason: reason.into(),
        })
    }

    /// Another tool has marked this resource to outlive the cluster. A backup is an example.
    ///
    /// The resource is kept unless the user allows `remedy`, which the provider must
    /// [declare](crate::Provider::remedies). In a sweep, the mark protects only this resource and what it needs, not
    /// its whole owner.
    #[must_use]
    pub fn kept_by_tool(self, reason: impl Into<String>, remedy: impl Into<String>) -> Self {
        self.claim(Claim::KeptByTool {
            reason: reason.into().into_boxed_str(),
            remedy: remedy.into().into_boxed_str(),
        })
    }

    /// `parent` controls this resource, as an operator's custom resource controls a database.
    ///
    /// This resource may be foreign only because it has another value for a selector key. The engine then holds
    /// `parent`, so that this resource is not orphaned. If the user allows `remedy`, this resource is deleted with
    /// `parent`. The provider must [declare](crate::Provider::remedies) that remedy.
    #[must_use]
    pub fn controlled_by(self, parent: Key, remedy: impl Into<String>) -> Self {
        self.claim(Claim::ControlledBy {
            parent,
            remedy: remedy.into(),
        })
    }

    /// This resource stays for as long as `manager` stays. Examples are a stack's member and a managed cluster's
    /// machine. The claim does not affect the order of deletion.
    ///
    /// A manager that is not listed counts as staying, unless this run has deleted it. If the user allows `remedy`,
    /// this resource is deleted even though its manager stays. The provider must [declare](crate::Provider::remedies)
    /// that remedy.
    #[must_use]
    pub fn managed_by(self, manager: Key, remedy: impl Into<String>) -> Self {
        self.claim(Claim::ManagedBy {
            manager,
            remedy: remedy.into().into_boxed_str(),
        })
    }

    /// Adds a name by which a [keep rule](crate::Keep) can match this resource, besides its id and its
    /// [`name`](Self::name).
    #[must_use]
    pub fn also_called(self, name: impl Into<String>) -> Self {
        self.claim(Claim::AlsoCalled {
            name: name.into().into_boxed_str(),
        })
    }

    /// Something other than its tags shows that this resource is someone else's.
    #[must_use]
    pub fn foreign_because(self, reason: impl Into<String>) -> Self {
        self.claim(Claim::Foreign {
            reason: reason.into(),
        })
    }

    /// A [remedy](crate::Remedy) created this resource, so a saved plan need not list it. The resource must still be
    /// shown to be ours.
    #[must_use]
    pub fn made_by_remedy(self) -> Self {
        self.claim(Claim::MadeByRemedy)
    }

    /// Records how much data the resource holds, or has room for. The plan shows the size.
    #[must_use]
    pub fn with_size(self, bytes: u64) -> Self {
        self.claim(Claim::Size { bytes })
    }

    /// This resource is only bookkeeping and holds no data, although its [kind holds data](crate::Kind::data).
    #[must_use]
    pub fn without_data(self) -> Self {
        self.claim(Claim::WithoutData)
    }

    /// Deleting this resource detaches it from `other`, as a role is detached from a policy. If `other` stays, the plan
    /// and the report mention the change.
    #[must_use]
    pub fn detaches(self, other: Key) -> Self {
        self.claim(Claim::Detaches { other })
    }

    /// Deleting this resource changes `container`, as deleting a record changes its zone. If `container` stays, the
    /// plan mentions the change.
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

    /// Each of the resource's managers, with the remedy that allows a delete while that manager stays.
    pub(crate) fn managers(&self) -> impl Iterator<Item = (&Key, &str)> {
        self.claims.iter().filter_map(|claim| match claim {
            Claim::ManagedBy { manager, remedy } => Some((manager, &**remedy)),
            _ => None,
        })
    }

    pub(crate) fn is_without_data(&self) -> bool {
        self.claims.contains(&Claim::WithoutData)
    }

    /// The keys of the resources that this one [`uses`](Self::uses).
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

    /// The keys of all the evidence that this resource is [derived from](Self::derived_from).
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
