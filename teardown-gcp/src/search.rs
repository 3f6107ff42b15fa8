//! What a failed listing means: a gap, or only a warning that an optional kind was not searched.

use std::{
    collections::BTreeSet,
    sync::{Mutex, MutexGuard, PoisonError},
};

use teardown_core::{Context, Error, ErrorKind, Gap, Resource, Result, Sink};

use crate::{cloud::Cloud, clusters::Clusters, error};

/// One listing of a project.
pub(crate) struct Search<'a> {
    pub(crate) cloud: &'a Cloud,
    pub(crate) cx: &'a Context,
    pub(crate) sink: &'a Sink,
    /// The target is only clusters of the OpenShift installer, whose documented roles have to be enough.
    pub(crate) is_installers: bool,
    unsearched: Mutex<Vec<Unsearched>>,
}

struct Unsearched {
    /// The name to use in the warning.
    subject: String,
    /// The gap to report if something shows a sign of the kind.
    gap: Gap,
    /// The one place that was missed, if it was not all of them.
    place: Option<String>,
}

impl<'a> Search<'a> {
    pub(crate) fn new(cloud: &'a Cloud, cx: &'a Context, sink: &'a Sink) -> Self {
        let clusters = Clusters::selected(&cloud.site, cx.selector());
        let installed = clusters
            .ours()
            .filter(|id| clusters.is_distinctive(id))
            .count();
        Self {
            cloud,
            cx,
            sink,
            is_installers: !cx.is_census() && installed == cx.selector().owners().count(),
            unsearched: Mutex::default(),
        }
    }

    /// A skipped kind may still have the keep mark or the date that spares a whole owner.
    pub(crate) fn wants(&self, kind: &str) -> bool {
        !self.cx.skips(kind) || self.cx.is_census()
    }

    /// A failure becomes a gap that holds only the kinds in `holds`.
    pub(crate) async fn list(
        &self,
        kind: &str,
        holds: &[&str],
        listing: impl Future<Output = Result<Vec<Resource>>>,
    ) -> Vec<Resource> {
        if !self.wants(kind) {
            return Vec::new();
        }
        listing.await.unwrap_or_else(|error| {
            self.sink
                .gap(Gap::new(kind, error).holding_only(holds.iter().copied()));
            Vec::new()
        })
    }

    /// Whether the caller lacks a right that the installer's documented roles do not give.
    pub(crate) fn is_beyond_the_installer(&self, error: &Error) -> bool {
        self.is_installers && error.kind() == ErrorKind::Denied && !error::is_disabled(error)
    }

    /// Records a listing that failed. [`settle`](Self::settle) decides later whether `gap` counts.
    pub(crate) fn pass_over(&self, subject: impl Into<String>, gap: Gap) {
        let subject = subject.into();
        self.unsearched().push(Unsearched {
            subject,
            gap,
            place: None,
        });
    }

    /// Some regions are closed to most projects.
    pub(crate) fn pass_over_place(&self, subject: String, place: &str, gap: Gap) {
        self.unsearched().push(Unsearched {
            subject,
            gap,
            place: Some(place.into()),
        });
    }

    pub(crate) fn has_searched(&self, kind: &str) -> bool {
        self.wants(kind) && self.unsearched().iter().all(|it| it.gap.kind != kind)
    }

    /// Reports each listing that was passed over: as a gap if there is a sign of its kind, and otherwise as a warning.
    pub(crate) fn settle(&self, has_sign: impl Fn(&str, Option<&str>) -> bool) {
        let (mut disabled, mut refused) = (BTreeSet::new(), BTreeSet::new());
        let all = std::mem::take(&mut *self.unsearched());
        for Unsearched {
            subject,
            gap,
            place,
        } in all
        {
            let is_wanted = !self.cx.skips(&gap.kind);
            if is_wanted && has_sign(&gap.kind, place.as_deref()) {
                self.sink.gap(gap);
            } else if error::is_disabled(&gap.error) {
                disabled.insert(subject);
            } else {
                refused.insert(subject);
            }
        }
        for (subjects, cause) in [
            (disabled, "the API is disabled"),
            (refused, "the listing was refused"),
        ] {
            if !subjects.is_empty() {
                let subjects = Vec::from_iter(subjects).join(", ");
                self.sink
                    .note(format!("not searched, since {cause}: {subjects}"));
            }
        }
    }

    fn unsearched(&self) -> MutexGuard<'_, Vec<Unsearched>> {
        self.unsearched
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}
