//! The snapshots of stores that `--data snapshot` makes. Each is named `teardown-SOURCE-SECONDS`.

use teardown_core::{Error, ErrorKind, Item, Key, Result, Snapshot, Timestamp};

use super::service::{name_of, named};
use crate::{kinds::Found, session::Session};

const PREFIX: &str = "teardown-";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Pending,
    Ready,
    Failed,
}

impl State {
    /// From the status of an RDS or ElastiCache snapshot.
    pub(super) fn of(status: Option<&str>) -> Self {
        match status.map(str::to_lowercase).as_deref() {
            Some("available") => Self::Ready,
            Some("failed" | "deleting" | "deleted") => Self::Failed,
            _ => Self::Pending,
        }
    }
}

fn made_at(name: &str) -> Option<Timestamp> {
    let (_, seconds) = name.strip_prefix(PREFIX)?.rsplit_once('-')?;
    Timestamp::from_second(seconds.parse().ok()?).ok()
}

pub(super) fn is_ours(name: &str) -> bool {
    made_at(name).is_some()
}

/// One of our snapshots, of a kind that is not otherwise listed.
pub(super) fn kept(key: Key) -> Found {
    let name = key.id().to_owned();
    named(key, &name).with(|it| it.kept_because("--data snapshot made it"))
}

/// The name of a recent snapshot of `source` and whether it is ready. If none is `listed`, one is begun.
pub(super) async fn ensure<F: Future<Output = Result<()>>>(
    aws: &Session<'_>,
    source: &Item,
    listed: Vec<(&str, State)>,
    create: impl FnOnce(String) -> F,
) -> Result<(String, bool)> {
    let started = aws
        .provider
        .started_snapshots
        .lock()
        .await
        .get(&source.key)
        .cloned();
    // A snapshot that is older than the source may be of an earlier resource with the same name.
    let is_of_source =
        |made| Snapshot::is_recent(made) && source.created.is_some_and(|it| it < made);
    let counts = |name: &str| match &started {
        Some(started) => name == started,
        None => made_at(name).is_some_and(is_of_source),
    };
    let candidates = listed.into_iter().filter(|(name, _)| counts(name));
    match (
        candidates.max_by_key(|&(name, state)| (state != State::Failed, name)),
        started,
    ) {
        (Some((name, State::Failed)), _) => {
            let cause = format!("its snapshot, {name}, has failed");
            Err(Error::new(ErrorKind::Invalid, cause)
                .with_hint("Delete that snapshot, then run again."))
        }
        (Some((name, state)), _) => Ok((name.into(), state == State::Ready)),
        (None, Some(started)) => Ok((started, false)),
        (None, None) => {
            let stem: String = name_of(source).chars().take(200).collect();
            let name = format!("{PREFIX}{stem}-{}", Timestamp::now().as_second());
            match create(name.clone()).await {
                // The first request's reply was lost.
                Err(error) if error.code().is_some_and(|it| it.contains("AlreadyExists")) => {}
                other => other?,
            }
            aws.provider
                .started_snapshots
                .lock()
                .await
                .insert(source.key.clone(), name.clone());
            Ok((name, false))
        }
    }
}
