//! The conformance suite, with a bed of only the required methods and a bed of all.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use teardown_core::{Key, Selector, async_trait};
use teardown_sim::{
    Cloud, Thing, Weather,
    conformance::{self, Bed, Failures},
    owned_by,
};

use crate::key;

struct Least {
    cloud: Cloud,
    /// Without tags nothing is selected, which the suite must notice.
    tags: bool,
}

#[async_trait]
impl Bed for Least {
    type Provider = Cloud;

    async fn target(&self, owner: &str) -> (Cloud, Selector) {
        (self.cloud.clone(), teardown_sim::owner(owner).into())
    }

    async fn create(&self, owner: &str, count: usize) -> Vec<Key> {
        let keys: Vec<Key> = (0..count).map(|at| key(&format!("{owner}-{at}"))).collect();
        for key in &keys {
            let thing = Thing::new(key.clone());
            self.cloud.create(if self.tags {
                thing.tagged(owned_by(owner))
            } else {
                thing
            });
        }
        keys
    }

    async fn inventory(&self) -> Vec<Key> {
        self.cloud.inventory().into_iter().collect()
    }

    fn page_size(&self) -> usize {
        3
    }
}

fn least(tags: bool) -> Least {
    let mut weather = Weather::default();
    weather.page_size = 3;
    Least {
        cloud: Cloud::new(weather),
        tags,
    }
}

struct Most {
    least: Least,
    has_held: Arc<AtomicBool>,
}

#[async_trait]
impl Bed for Most {
    type Provider = <Least as Bed>::Provider;

    async fn target(&self, owner: &str) -> (Cloud, Selector) {
        self.least.target(owner).await
    }

    async fn create(&self, owner: &str, count: usize) -> Vec<Key> {
        self.least.create(owner, count).await
    }

    async fn inventory(&self) -> Vec<Key> {
        self.least.inventory().await
    }

    fn page_size(&self) -> usize {
        self.least.page_size()
    }

    async fn hold(&self, held: &Key) -> bool {
        self.least
            .cloud
            .create(Thing::new(key("holder")).uses(held));
        self.has_held.store(true, Ordering::SeqCst);
        true
    }
}

#[tokio::test(start_paused = true)]
async fn a_sound_provider_conforms() {
    assert_eq!(conformance::check(least(true)).await, Ok(()));

    let has_held = Arc::new(AtomicBool::new(false));
    let most = Most {
        least: least(true),
        has_held: has_held.clone(),
    };
    assert_eq!(
        tokio::spawn(conformance::check(most)).await.unwrap(),
        Ok(())
    );
    assert!(has_held.load(Ordering::SeqCst));
}

#[tokio::test(start_paused = true)]
async fn a_provider_that_finds_nothing_does_not() {
    let failures: Failures = conformance::check(least(false)).await.unwrap_err();
    assert!(!failures.to_string().is_empty());
}
