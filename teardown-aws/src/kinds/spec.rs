use std::time::Duration;

use teardown_core::Kind;

/// The fixed facts about a kind.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spec {
    pub(crate) name: &'static str,
    /// Its service and resource type in an ARN, where that differs from the name.
    pub(crate) arn_type: &'static str,
    pub(crate) global: bool,
    /// OpenShift never makes one, so for a `metadata.json` it is listed only if there is a sign of it.
    pub(crate) kops_only: bool,
    /// It has no tags, and is found only through other resources.
    pub(crate) untagged: bool,
    /// The kinds to hold when this one cannot be listed; `None` for all.
    pub(crate) vetoes: Option<&'static [&'static str]>,
    seconds: u64,
    plumbing: bool,
    foundation: bool,
    delete_batch: usize,
    observe_batch: usize,
}

impl Spec {
    pub(super) fn new(name: &'static str) -> Self {
        Self {
            name,
            arn_type: name,
            global: false,
            kops_only: false,
            untagged: false,
            vetoes: None,
            seconds: 0,
            plumbing: false,
            foundation: false,
            delete_batch: 1,
            observe_batch: 100,
        }
    }

    pub(super) fn arn_type(self, arn_type: &'static str) -> Self {
        Self { arn_type, ..self }
    }

    pub(super) fn global(self) -> Self {
        Self {
            global: true,
            ..self
        }
        .one_by_one()
    }

    pub(super) fn kops_only(self) -> Self {
        Self {
            kops_only: true,
            ..self
        }
    }

    pub(super) fn untagged(self) -> Self {
        Self {
            untagged: true,
            ..self
        }
    }

    pub(super) fn vetoes(self, kinds: &'static [&'static str]) -> Self {
        Self {
            vetoes: Some(kinds),
            ..self
        }
    }

    /// The usual time to go.
    pub(super) fn takes(self, seconds: u64) -> Self {
        Self { seconds, ..self }
    }

    pub(super) fn plumbing(self) -> Self {
        Self {
            plumbing: true,
            ..self
        }
    }

    pub(super) fn foundation(self) -> Self {
        Self {
            foundation: true,
            ..self
        }
    }

    pub(super) fn deleted_in_batches(self, delete_batch: usize) -> Self {
        Self {
            delete_batch,
            ..self
        }
    }

    /// Reading several costs no less than reading each.
    pub(super) fn one_by_one(self) -> Self {
        Self {
            observe_batch: 1,
            ..self
        }
    }
}

impl From<Spec> for Kind {
    fn from(spec: Spec) -> Self {
        let mut kind = Self::default();
        kind.estimate = Duration::from_secs(spec.seconds).max(Duration::from_millis(300));
        (kind.plumbing, kind.delete_batch, kind.observe_batch) =
            (spec.plumbing, spec.delete_batch, spec.observe_batch);
        kind.foundation = spec.foundation;
        kind
    }
}
