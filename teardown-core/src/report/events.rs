//! Carries events to a listener, and to `tracing`, without ever waiting for either to be read.

use std::{
    collections::HashMap,
    hash::{BuildHasher, Hash, RandomState},
    sync::Arc,
    time::Duration,
};

use tokio::{
    sync::broadcast::{self, error::RecvError},
    time::Instant,
};

use super::{Event, EventKind, Level, Trail};
use crate::{model::Resource, util::Mutex};

const BACKLOG: usize = 16_384;

/// Makes an event stream. Give the [`Listener`] to the [builder](crate::Builder::listener) and read the [`Events`].
pub fn events() -> (Listener, Events) {
    let (sender, receiver) = broadcast::channel(BACKLOG);
    (Listener(sender), Events(receiver))
}

/// The engine's end of an event stream.
#[derive(Clone, Debug)]
pub struct Listener(broadcast::Sender<Arc<Event>>);

/// The reader's end of an event stream.
#[derive(Debug)]
pub struct Events(broadcast::Receiver<Arc<Event>>);

impl Events {
    /// A second reader of the events from now on. Neither waits for the other.
    #[must_use]
    pub fn fork(&self) -> Self {
        Self(self.0.resubscribe())
    }

    /// The next event, or `None` once the run is over.
    ///
    /// A reader that falls 16,384 events behind loses the oldest, and gets [`EventKind::Missed`].
    pub async fn next(&mut self) -> Option<Event> {
        match self.0.recv().await {
            Ok(event) => Some(Arc::unwrap_or_clone(event)),
            Err(RecvError::Closed) => None,
            Err(RecvError::Lagged(events)) => {
                let kind = EventKind::Missed { events };
                Some(Event {
                    level: Level::Warn,
                    provider: "".into(),
                    resource: None,
                    name: None,
                    kind,
                })
            }
        }
    }
}

#[derive(Debug)]
pub(crate) struct Emitter {
    pub(crate) provider: Arc<str>,
    listener: Option<Listener>,
    trail: Option<Arc<Trail>>,
    warn_every: Duration,
    warned: Mutex<HashMap<u64, Instant>>,
    hasher: RandomState,
}

impl Emitter {
    pub(crate) fn new(provider: &str, listener: Option<Listener>, warn_every: Duration) -> Self {
        Self {
            provider: provider.into(),
            listener,
            trail: None,
            warn_every,
            warned: Mutex::default(),
            hasher: RandomState::new(),
        }
    }

    pub(crate) fn with_trail(mut self, trail: Option<Arc<Trail>>) -> Self {
        self.trail = trail;
        self
    }

    /// True at most once per warning interval for each topic.
    pub(crate) fn warning_is_due(&self, topic: &impl Hash) -> bool {
        let topic = self.hasher.hash_one(topic);
        let now = Instant::now();
        let mut warned = self.warned.lock();
        let due = warned
            .get(&topic)
            .is_none_or(|&last| now - last >= self.warn_every);
        if due {
            warned.insert(topic, now);
        }
        due
    }

    pub(crate) fn emit(&self, level: Level, resource: Option<&Resource>, kind: EventKind) {
        if let Some((trail, resource)) = self.trail.as_ref().zip(resource) {
            trail.note(&self.provider, &resource.key, &kind);
        }
        if self.listener.is_none() && !tracing::enabled!(target: "teardown", tracing::Level::ERROR)
        {
            return;
        }
        let event = Event {
            level,
            provider: self.provider.clone(),
            resource: resource.map(|resource| resource.key.clone()),
            name: resource.and_then(|resource| resource.name.clone()),
            kind,
        };
        match level {
            Level::Debug => tracing::debug!(target: "teardown", "{event}"),
            Level::Info => tracing::info!(target: "teardown", "{event}"),
            Level::Warn => tracing::warn!(target: "teardown", "{event}"),
            Level::Error => tracing::error!(target: "teardown", "{event}"),
        }
        if let Some(listener) = &self.listener {
            // A reader that has gone away is no reason to stop.
            let _ = listener.0.send(Arc::new(event));
        }
    }
}
