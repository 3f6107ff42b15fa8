//! Checks of links between resources, and of marks that several owners share.

use teardown_core::{Key, LinkKind, Resource};

use super::{
    Bed,
    checks::{NEIGHBOURS, Suite},
};

const CHAINED: &str = "conform-j7k2p";
const GUEST: &str = "conform-k7k2p";

impl<B: Bed> Suite<B> {
    pub(super) async fn links(&self) {
        let Some(keys) = self.bed.create_chain(CHAINED).await else {
            return self.log.skip("links", "the bed has no `create_chain`");
        };
        self.bystanders.admit(&keys);
        if keys.len() < 2 || self.existing(&keys).await.len() < keys.len() {
            return self.log.fail(
                "the bed",
                "`create_chain` must make two or more resources that its inventory has".into(),
            );
        }
        let Some(harness) = self.harness(CHAINED).await else {
            return;
        };
        let mut chain = Vec::new();
        for key in &keys {
            chain.extend(self.listed(&harness, key, "links").await);
        }
        for (first, second) in chain.iter().zip(chain.iter().skip(1)) {
            if !is_ordered(first, second) {
                let ends = first.links().chain(second.links());
                let others: Vec<&Key> = ends.map(|(_, key)| key).collect();
                let fault = format!(
                    "{:?} has to go before {:?}, but no link says so. Their links lead to {others:?}",
                    first.key, second.key
                );
                return self.log.fail("links", fault);
            }
        }
        self.expect_clean("links", self.destroy_counted(CHAINED).await, &keys)
            .await;
    }

    pub(super) async fn sharing(&self) {
        let Some(key) = self.bed.share(GUEST, NEIGHBOURS[0]).await else {
            return self.log.skip("sharing", "the bed has no `share`");
        };
        self.bystanders.admit(std::slice::from_ref(&key));
        let Some(harness) = self.harness(GUEST).await else {
            return;
        };
        let before = self.bed.tags(&key).await.unwrap_or_default();
        let expected = before.without(&harness.context().shared_marks(&before));
        if expected == before || expected.is_empty() {
            let fault = format!(
                "by the provider's `marks`, {key} must be shared with both owners, but the bed's `tags` gives {before:?}"
            );
            return self.log.fail("sharing", fault);
        }
        self.expect_clean("sharing", self.destroy_counted(GUEST).await, &[])
            .await;
        if self.existing(std::slice::from_ref(&key)).await.is_empty() {
            return self
                .log
                .fail("sharing", format!("{key} was only shared, and is gone"));
        }
        let after = self.bed.tags(&key).await.unwrap_or_default();
        if after != expected {
            let fault = format!(
                "release must remove our mark and nothing else, but {key} has {after:?} and not {expected:?}"
            );
            self.log.fail("sharing", fault);
        }
    }
}

fn is_ordered(first: &Resource, second: &Resource) -> bool {
    use LinkKind::*;
    let forwards =
        |(link, key)| key == &second.key && matches!(link, Uses | GoesBefore | TakesAlong);
    let backwards =
        |(link, key)| key == &first.key && matches!(link, UsedBy | GoesAfter | GoesWith);
    let through_a_barrier = |(link, key): (LinkKind, &Key)| {
        link == GoesBefore
            && *key == Key::barrier(key.id())
            && second.links().any(|it| it == (GoesAfter, key))
    };
    first.links().any(forwards)
        || second.links().any(backwards)
        || first.links().any(through_a_barrier)
}
