use std::sync::Arc;

use super::{Context, guard::Activity};
use crate::{
    model::{Error, Gap, Listing, Resource, Result},
    util::Mutex,
};

/// Receives what [`Provider::discover`](crate::Provider::discover) finds. Concurrent listings may share it.
#[derive(Debug)]
pub struct Sink {
    received: Mutex<Received>,
    activity: Arc<Activity>,
    /// The error to show if the listing never ends.
    last_error: Arc<Mutex<Option<Error>>>,
}

#[derive(Debug, Default)]
struct Received {
    sightings: Vec<Arc<Resource>>,
    gaps: Vec<Gap>,
    notes: Vec<String>,
    foreseen: Vec<String>,
}

impl Sink {
    pub(crate) fn new(cx: &Context) -> Self {
        Self {
            received: Mutex::default(),
            activity: cx.activity.clone(),
            last_error: cx.calls.last_listing_error.clone(),
        }
    }

    /// Adds a resource. If a resource is sent twice, the engine keeps the links and evidence of both copies. If the
    /// copies' tags differ, the engine observes the resource.
    pub fn found(&self, mut resource: Resource) {
        self.activity.touch();
        resource.links.shrink_to_fit();
        resource.claims.shrink_to_fit();
        self.received.lock().sightings.push(Arc::new(resource));
    }

    /// Reports a listing that failed. The run cannot then end clean.
    pub fn gap(&self, gap: Gap) {
        *self.last_error.lock() = Some(gap.error.clone());
        self.received.lock().gaps.push(gap);
    }

    /// Awaits the listing of one kind. If the listing fails, this reports a gap that holds every delete, and returns an
    /// empty list.
    pub async fn list<T>(
        &self,
        kind: &str,
        listing: impl Future<Output = Result<Vec<T>>>,
    ) -> Vec<T> {
        listing.await.unwrap_or_else(|error| {
            self.gap(Gap::new(kind, error));
            Vec::new()
        })
    }

    /// Adds a warning to the plan and the report.
    pub fn note(&self, text: impl Into<String>) {
        self.received.lock().notes.push(text.into());
    }

    /// Names a remedy that no error offers yet, but that may be needed once the current obstacles are cleared.
    ///
    /// A blocked plan includes it in its [remedies](crate::Preview::remedies).
    pub fn foresee(&self, remedy: impl Into<String>) {
        self.received.lock().foreseen.push(remedy.into());
    }

    pub(crate) fn into_listing(self) -> Listing {
        let received = std::mem::take(&mut *self.received.lock());
        Listing {
            gaps: received.gaps,
            notes: received.notes,
            foreseen: received.foreseen,
            ..Listing::of(received.sightings)
        }
    }
}
