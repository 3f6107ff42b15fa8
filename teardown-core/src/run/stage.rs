//! Providers that run side by side.

use super::target::Target;
use crate::{Error, ErrorKind, Outcome};

pub(super) struct Stage {
    pub(super) targets: Vec<Target>,
    pub(super) optional: bool,
}

impl Stage {
    pub(super) fn holds_the_rest(&self, outcome: Outcome) -> Option<Error> {
        let names: Vec<_> = self
            .targets
            .iter()
            .map(|target| &*target.door.events.provider)
            .collect();
        let cause = format!(
            "held, because the earlier stage ({}) is not clean",
            names.join(", ")
        );
        (!self.optional && !outcome.is_clean()).then(|| Error::new(ErrorKind::InUse, cause))
    }
}
