//! Tags resources between a plan and its first delete.

use futures::future::join_all;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::ProviderRun;
use crate::{
    model::{Item, ResourceIx, Tags},
    ownership::{Change, Clearance, Gate},
    provider::{Permit, guarded},
    report::{EventKind, Level},
};

impl ProviderRun {
    /// Adds each note that the gate and the service allow, and returns the resources that got theirs.
    pub(crate) async fn mark_due(&self, notes: &[(ResourceIx, Tags)]) -> Vec<ResourceIx> {
        let Some(pass) = self.pass.as_ref().filter(|_| !notes.is_empty()) else {
            return Vec::new();
        };
        let gate = Gate::new(&pass.decision, &self.rules, &self.kinds, pass.listed);
        let mut changes = Vec::new();
        for (ix, tags) in notes {
            if let Clearance::Until(end) = gate.check(Change::Retag(*ix), Instant::now()) {
                let item = pass.decision.entries[*ix].item(&self.rules);
                changes.push(async move { self.annotate(item, tags, end).await.then_some(*ix) });
            }
        }
        join_all(changes).await.into_iter().flatten().collect()
    }

    async fn annotate(&self, item: Item, tags: &Tags, valid_until: Instant) -> bool {
        let cx = self.calls.changing_context(Permit {
            valid_until,
            revoked: CancellationToken::new(),
            must_finish: false,
        });
        let answer = guarded(&cx, async {
            self.plugin.provider.annotate(&cx, &item, tags).await
        })
        .await;
        if answer.is_ok() {
            self.events
                .emit(Level::Info, Some(&item), EventKind::MarkedDue);
        }
        answer.is_ok()
    }
}
