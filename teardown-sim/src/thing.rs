use std::{fmt, sync::Arc, time::Duration};

use teardown_core::{Error, Key, Resource, Tags, Timestamp};

/// A resource to [create](crate::Cloud::create) in the simulated cloud. It may refer to things not yet created.
#[derive(Clone, Debug)]
pub struct Thing {
    pub(crate) key: Key,
    pub(crate) tags: Tags,
    pub(crate) takes: Duration,
    pub(crate) created: Option<Timestamp>,
    pub(crate) ties: Vec<(Tie, Key)>,
    pub(crate) trouble: Option<Box<Trouble>>,
    pub(crate) description: Option<Description>,
}

/// What the provider adds whenever it describes a thing.
#[derive(Clone)]
pub(crate) struct Description(
    pub(crate) Arc<dyn Fn(Resource) -> Resource + Send + Sync + std::panic::RefUnwindSafe>,
);

impl fmt::Debug for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Description")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tie {
    Uses,
    UsesUnseen,
    Names,
    Needs,
    TakesAlong,
    TakesAlongUnlessDetached,
    DerivedFrom,
    DerivedWhile,
    GoesBefore,
    GoesAfter,
}

impl Tie {
    /// Whether the cloud refuses to delete the other end.
    pub(crate) fn holds(self) -> bool {
        matches!(self, Self::Uses | Self::UsesUnseen | Self::Names)
    }

    pub(crate) fn cites(self) -> bool {
        matches!(self, Self::DerivedFrom | Self::DerivedWhile)
    }

    pub(crate) fn cascades(self) -> bool {
        matches!(self, Self::TakesAlong | Self::TakesAlongUnlessDetached)
    }
}

/// A way in which one thing misbehaves.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Trouble {
    /// Every delete gets this error.
    Refuses(Error),
    /// It has deletion protection, which [`UNPROTECT`](crate::UNPROTECT) lifts.
    Protected,
    /// The provider never answers a delete.
    Hangs,
    /// The provider panics on a delete.
    Panics,
    /// A delete is accepted, and after the usual time the thing is back.
    FailsLater,
    /// No listing shows it; only a refusal does.
    Unlisted,
    /// It began to go when it was created.
    Draining,
    /// It comes back, as a namesake, whenever it goes while this other thing exists.
    RecreatedBy(Key),
    /// It comes back, as a namesake, this many times.
    Recreated(u32),
}

impl Thing {
    /// An untagged thing that goes at once.
    pub fn new(key: Key) -> Self {
        Self {
            key,
            tags: Tags::default(),
            takes: Duration::ZERO,
            created: None,
            ties: Vec::new(),
            trouble: None,
            description: None,
        }
    }

    /// Replaces its tags.
    #[must_use]
    pub fn tagged(mut self, tags: impl Into<Tags>) -> Self {
        self.tags = tags.into();
        self
    }

    /// How long it takes to go, holding what it uses meanwhile.
    #[must_use]
    pub fn takes(mut self, time: Duration) -> Self {
        self.takes = time;
        self
    }

    /// Gives it a date, which listings show.
    #[must_use]
    pub fn created(mut self, time: Timestamp) -> Self {
        self.created = Some(time);
        self
    }

    /// Makes the thing misbehave in this way.
    #[must_use]
    pub fn with(mut self, trouble: Trouble) -> Self {
        self.trouble = Some(Box::new(trouble));
        self
    }

    /// The cloud refuses to delete `other` while this exists.
    #[must_use]
    pub fn uses(self, other: &Key) -> Self {
        self.tie(Tie::Uses, other)
    }

    /// Like [`uses`](Self::uses), but listings do not show the link.
    #[must_use]
    pub fn uses_unseen(self, other: &Key) -> Self {
        self.tie(Tie::UsesUnseen, other)
    }

    /// Like [`uses`](Self::uses), but the link can be detached, as a rule that names another security group.
    #[must_use]
    pub fn names(self, other: &Key) -> Self {
        self.tie(Tie::Names, other)
    }

    /// It stops working without `other`, though the cloud does not care.
    #[must_use]
    pub fn needs(self, other: &Key) -> Self {
        self.tie(Tie::Needs, other)
    }

    /// Once this is gone, the cloud starts to delete `other`, whoever's it is.
    #[must_use]
    pub fn takes_along(self, other: &Key) -> Self {
        self.tie(Tie::TakesAlong, other)
    }

    /// Like [`takes_along`](Self::takes_along), but the link can be detached.
    #[must_use]
    pub fn takes_along_unless_detached(self, other: &Key) -> Self {
        self.tie(Tie::TakesAlongUnlessDetached, other)
    }

    /// Listings cite `evidence` as proof of ownership, for as long as it exists.
    #[must_use]
    pub fn derived_from(self, evidence: &Key) -> Self {
        self.tie(Tie::DerivedFrom, evidence)
    }

    /// Like [`derived_from`](Self::derived_from), but the proof does not outlive the evidence.
    #[must_use]
    pub fn derived_while(self, evidence: &Key) -> Self {
        self.tie(Tie::DerivedWhile, evidence)
    }

    /// Has the provider say more about it: any claim, link or field of a [`Resource`]. The cloud itself acts on none of that.
    #[must_use]
    pub fn described(
        mut self,
        describe: impl Fn(Resource) -> Resource + Send + Sync + std::panic::RefUnwindSafe + 'static,
    ) -> Self {
        self.description = Some(Description(Arc::new(describe)));
        self
    }

    /// Listings ask for this to go before `other`, which may be a barrier.
    #[must_use]
    pub fn goes_before(self, other: &Key) -> Self {
        self.tie(Tie::GoesBefore, other)
    }

    /// Listings ask for this to go after `other`, which may be a barrier.
    #[must_use]
    pub fn goes_after(self, other: &Key) -> Self {
        self.tie(Tie::GoesAfter, other)
    }

    fn tie(mut self, tie: Tie, other: &Key) -> Self {
        self.ties.push((tie, other.clone()));
        self
    }
}
