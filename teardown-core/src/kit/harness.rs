//! Calls a provider without the engine.

use std::{collections::BTreeMap, fmt, sync::Arc};

use tokio_util::sync::CancellationToken;

use crate::{
    model::{
        Gap, Item, Observation, Options, Resource, Result, Selector, StartError, Step, Verdict,
    },
    ownership::Rules,
    provider::{Calls, Context, Plugin, Provider, Sink},
    report::Emitter,
    util::Seeds,
};

/// Gives a test the [`Context`], [`Sink`] and [`Item`] that a provider's methods take.
///
/// The harness does not check ownership: [`delete`](Self::delete) deletes whatever it is given.
pub struct Harness {
    calls: Arc<Calls>,
    rules: Arc<Rules>,
    stop: CancellationToken,
}

/// All that one [`discover`](Provider::discover) sent.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Discovered {
    /// The resources, with duplicates merged as the engine would merge them.
    pub resources: Vec<Resource>,
    /// The listings that failed.
    pub gaps: Vec<Gap>,
    /// The warnings.
    pub notes: Vec<String>,
}

impl Harness {
    /// A harness with the default limits, and no keep rules.
    pub fn new(provider: impl Provider, selector: impl Into<Selector>) -> Result<Self, StartError> {
        let plugin = Plugin::new(Arc::new(provider), None)?;
        let selector = selector.into();
        selector.validate(&plugin.marks)?;
        let options = Arc::new(Options::default());
        let events = Arc::new(Emitter::new(&plugin.name, None, options.limits.warn_after));
        let rules = Arc::new(Rules::new(selector, plugin.marks.clone(), options));
        let stop = CancellationToken::new();
        let calls = Calls::new(
            plugin,
            rules.clone(),
            events,
            stop.clone(),
            Arc::new(Seeds::new(0)),
        );
        Ok(Self {
            calls: Arc::new(calls),
            rules,
            stop,
        })
    }

    /// The provider, for the methods that have no short form here.
    pub fn provider(&self) -> &dyn Provider {
        &*self.calls.plugin.provider
    }

    /// A context for one call of a provider's method.
    pub fn context(&self) -> Context {
        self.calls.reading_context()
    }

    /// Wraps `resource` in an item that belongs to the selector's first owner.
    pub fn item(&self, resource: Resource) -> Item {
        Item {
            resource: Arc::new(resource),
            owner: self.rules.selector().owners.first().cloned(),
            term: 0,
            token: None,
        }
    }

    /// Calls [`Provider::identify`] and then [`Provider::discover`], as the engine does.
    pub async fn discover(&self) -> Result<Discovered> {
        let cx = self.context();
        let sink = Sink::new(&cx);
        self.provider().identify(&cx).await?;
        self.provider().discover(&cx, &sink).await?;
        let listing = sink.into_listing();
        Ok(Discovered {
            resources: listing
                .resources
                .into_iter()
                .map(Arc::unwrap_or_clone)
                .collect(),
            gaps: listing.gaps,
            notes: listing.notes,
        })
    }

    /// Calls [`Provider::observe`].
    pub async fn observe(&self, item: &Item) -> Result<Observation> {
        self.provider().observe(&self.context(), item).await
    }

    /// Calls [`Provider::delete`].
    pub async fn delete(&self, item: &Item) -> Result<Step> {
        self.provider().delete(&self.context(), item).await
    }

    /// The verdict that a resource's own tags and name give it. Evidence is not followed.
    pub fn verdict(&self, resource: &Resource) -> Option<Verdict> {
        self.rules.ownership(resource).verdict
    }

    /// How many requests have gone through its contexts, by API.
    pub fn calls(&self) -> BTreeMap<String, u64> {
        self.calls.counts()
    }

    /// Ends the run, so that [`Context::call`] sends nothing more.
    pub fn cancel(&self) {
        self.stop.cancel();
    }
}

impl fmt::Debug for Harness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let provider = &self.calls.plugin.name;
        f.debug_struct("Harness")
            .field("provider", provider)
            .finish_non_exhaustive()
    }
}
