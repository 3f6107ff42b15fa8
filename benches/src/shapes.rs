//! Fills a simulated cloud with a graph of a given shape and size.

use std::time::Duration;

use fastrand::Rng;
use teardown_core::{Key, Kind, Selector};
use teardown_sim::{Cloud, Thing, openshift, owned_by, owner};

/// With this many workers, a cluster has 100 resources.
const WORKERS: usize = 18;
const LAYERS: usize = 10;

/// Names, and seconds to go.
const KINDS: [(&str, u64); 3] = [("instant", 0), ("quick", 5), ("slow", 50)];

/// How resources hold each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Shape {
    /// Each uses the one before.
    Chain,
    /// All use one network.
    Wide,
    /// Ten layers, each resource using two of the layer below.
    Layered,
    /// Each uses up to three earlier ones.
    Random,
    /// OpenShift clusters of 100 resources, each with its own owner.
    Clusters,
}

impl Shape {
    /// Creates about `size` resources, and returns the selector for all of them.
    pub fn create(self, cloud: &Cloud, size: usize, seed: u64) -> Selector {
        if self == Self::Clusters {
            let install = |number| {
                openshift::install_with_workers(cloud, &format!("ci{number}-x7k2p"), WORKERS)
            };
            return Selector::new((0..size.div_ceil(100)).map(install));
        }
        for (name, seconds) in KINDS {
            define(cloud, name, Duration::from_secs(seconds));
        }
        let (mut rng, tags, width) = (
            Rng::with_seed(seed),
            owned_by("bench"),
            size.div_ceil(LAYERS),
        );
        let mut keys: Vec<Key> = Vec::with_capacity(size);
        for at in 0..size {
            let (kind, seconds) = KINDS[rng.usize(..KINDS.len())];
            let used: Vec<usize> = match self {
                _ if at == 0 => Vec::new(),
                Self::Chain => vec![at - 1],
                Self::Wide => vec![0],
                Self::Layered if at >= width => (0..2)
                    .map(|_| (at / width - 1) * width + rng.usize(..width))
                    .collect(),
                Self::Random => (0..rng.usize(..=3)).map(|_| rng.usize(..at)).collect(),
                Self::Layered | Self::Clusters => Vec::new(),
            };
            let key = Key::new(kind, "", &format!("r-{at:08x}"));
            let thing = Thing::new(key.clone())
                .tagged(tags.clone())
                .takes(Duration::from_secs(seconds));
            cloud.create(
                used.into_iter()
                    .fold(thing, |thing, other| thing.uses(&keys[other])),
            );
            keys.push(key);
        }
        owner("bench").into()
    }
}

pub(crate) fn define(cloud: &Cloud, name: &str, estimate: Duration) {
    let mut kind = Kind::default();
    (kind.estimate, kind.observe_batch) = (estimate, 100);
    cloud.define_kind(name, kind);
}
