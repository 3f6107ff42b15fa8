use std::time::Duration;

use teardown_core::{Data, Error, Gap, Kind};

/// When a listing that is denied, or that does not exist, is a gap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Need {
    Always,
    /// The rights that made a cluster may not cover the kind. So for a cluster, or where
    /// the call does not exist, the failure is a gap only if something shows a sign of the kind.
    UnlessCluster,
    /// Version 0.1 did not list the kind, so the failure is a gap only if something shows a sign of it.
    OnSign,
    /// The failure is never a gap, since nearly all resources of the kind end by themselves.
    Never,
}

/// The fixed facts about a kind.
#[derive(Clone, Debug)]
pub(crate) struct Spec {
    pub(crate) name: &'static str,
    /// Its service and resource type in an ARN, where that differs from the name.
    pub(crate) arn_type: &'static str,
    pub(crate) global: bool,
    /// The installer never makes one, so for a `metadata.json` it is listed only if there is a sign of it.
    pub(crate) rare: bool,
    /// No cluster makes one, so for any cluster it is listed only if there is a sign of it.
    pub(crate) of_applications: bool,
    pub(crate) need: Need,
    /// The IAM action of its delete, where the preflight has no list of its own.
    pub(crate) delete_action: Option<&'static str>,
    /// It has no tags, and is found only through other resources.
    pub(crate) untagged: bool,
    /// The kinds to hold when this one cannot be listed; `None` for all.
    vetoes: Option<&'static [&'static str]>,
    /// The kinds that could destroy it or cut it off unseen, and so are held even if it is skipped; `None` for all.
    endangered_by: Option<&'static [&'static str]>,
    pub(crate) kind: Kind,
}

impl Spec {
    pub(crate) fn new(name: &'static str) -> Self {
        Self {
            name,
            arn_type: name,
            global: false,
            rare: false,
            of_applications: false,
            need: Need::Always,
            delete_action: None,
            untagged: false,
            vetoes: None,
            endangered_by: Some(&[]),
            kind: Kind::default()
                .with_estimate(Duration::from_millis(300))
                .with_observe_batch(100),
        }
    }

    pub(crate) fn arn_type(self, arn_type: &'static str) -> Self {
        Self { arn_type, ..self }
    }

    pub(crate) fn global(self) -> Self {
        Self {
            global: true,
            ..self
        }
        .one_by_one()
    }

    pub(crate) fn rare(self) -> Self {
        Self { rare: true, ..self }.need(Need::UnlessCluster)
    }

    pub(crate) fn of_applications(self) -> Self {
        Self {
            of_applications: true,
            ..self
        }
        .need(Need::OnSign)
    }

    pub(crate) fn deleted_by(self, action: &'static str) -> Self {
        Self {
            delete_action: Some(action),
            ..self
        }
    }

    pub(crate) fn need(self, need: Need) -> Self {
        Self { need, ..self }
    }

    pub(crate) fn untagged(self) -> Self {
        Self {
            untagged: true,
            ..self
        }
    }

    pub(crate) fn vetoes(self, kinds: &'static [&'static str]) -> Self {
        Self {
            vetoes: Some(kinds),
            ..self
        }
    }

    pub(crate) fn endangered_by(self, endangered_by: Option<&'static [&'static str]>) -> Self {
        Self {
            endangered_by,
            ..self
        }
    }

    /// The usual time to go.
    pub(crate) fn takes(mut self, seconds: u64) -> Self {
        self.kind.estimate = Duration::from_secs(seconds);
        self
    }

    pub(crate) fn plumbing(mut self) -> Self {
        self.kind.plumbing = true;
        self
    }

    pub(crate) fn foundation(mut self) -> Self {
        self.kind.foundation = true;
        self
    }

    pub(crate) fn storage(mut self) -> Self {
        self.kind.data = Data::Storage;
        self
    }

    pub(crate) fn store(mut self) -> Self {
        self.kind.data = Data::Store;
        self
    }

    pub(crate) fn container(mut self) -> Self {
        self.kind.container = true;
        self
    }

    pub(crate) fn with_snapshots(mut self) -> Self {
        self.kind.snapshots = true;
        self
    }

    pub(crate) fn deleted_in_batches(mut self, size: usize) -> Self {
        self.kind.delete_batch = size;
        self
    }

    /// Reading several costs no less than reading each.
    pub(crate) fn one_by_one(mut self) -> Self {
        self.kind.observe_batch = 1;
        self
    }

    pub(crate) fn gap(&self, kind: &str, error: Error, is_skipped: bool) -> Gap {
        let gap = Gap::new(kind, error).even_if_skipped();
        match if is_skipped {
            self.endangered_by
        } else {
            self.vetoes
        } {
            Some(kinds) => gap.holding_only(kinds.iter().copied().chain([kind])),
            None => gap,
        }
    }
}
