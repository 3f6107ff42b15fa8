//! The engine on the simulated cloud and a paused clock, judged by the cloud's own inventory.

#![allow(clippy::unwrap_used, reason = "helpers of tests")]

mod adoptions;
mod cascades;
mod causes;
mod changes;
mod conformance;
mod data;
mod doubts;
mod freshness;
mod graphs;
mod guards;
mod holds;
mod kit;
mod lost_proofs;
mod managers;
mod mistakes;
mod model;
mod ownership;
mod plans;
mod polling;
mod preflight;
mod proofs;
mod properties;
mod protections;
mod quirks;
mod resuming;
mod retries;
mod runs;
mod scheduling;
mod spawning;
mod stages;
mod sweep_changes;
mod sweep_records;
mod sweeps;
mod weak_evidence;
mod wholeness;

use std::time::Duration;

use teardown_core::{
    Builder, CancellationToken, Error, ErrorKind, Event, Key, Report, Reported, Teardown,
};
use teardown_sim::{Cloud, Thing, Trouble, Weather, owned_by, owner};

const KEPT: [(&str, &str); 2] = [("cluster/us", "owned"), ("teardown-keep", "true")];

fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

fn key(id: &str) -> Key {
    Key::new("thing", "", id)
}

fn ours(id: &str) -> Thing {
    Thing::new(key(id)).tagged(owned_by("us"))
}

fn theirs(id: &str) -> Thing {
    Thing::new(key(id)).tagged(owned_by("them"))
}

fn kept(id: &str) -> Thing {
    Thing::new(key(id)).tagged(KEPT)
}

fn denied() -> Trouble {
    Trouble::Refuses(Error::new(ErrorKind::Denied, "no permission"))
}

/// Destroys, while someone makes `change` after that many seconds.
async fn destroy_while(builder: Builder, seconds: u64, change: impl FnOnce()) -> Report {
    let meddle = async {
        tokio::time::sleep(secs(seconds)).await;
        change();
    };
    tokio::join!(destroy(builder), meddle).0
}

fn untagged(id: &str) -> Thing {
    Thing::new(key(id))
}

fn cloud_in(weather: Weather, things: impl IntoIterator<Item = Thing>) -> Cloud {
    let cloud = Cloud::new(weather);
    for thing in things {
        cloud.create(thing);
    }
    cloud
}

fn cloud(things: impl IntoIterator<Item = Thing>) -> Cloud {
    cloud_in(Weather::default(), things)
}

fn run(cloud: &Cloud) -> Builder {
    Teardown::builder()
        .provider(cloud.clone(), owner("us"))
        .seed(1)
}

async fn destroy(builder: Builder) -> Report {
    builder
        .plan()
        .await
        .unwrap()
        .destroy(CancellationToken::new())
        .await
}

/// The report, and each event with its time.
async fn watch(builder: Builder) -> (Report, Vec<(Duration, Event)>) {
    let (listener, mut events) = teardown_core::events();
    let start = tokio::time::Instant::now();
    let collect = async {
        let mut all = Vec::new();
        while let Some(event) = events.next().await {
            all.push((start.elapsed(), event));
        }
        all
    };
    tokio::join!(destroy(builder.listener(listener)), collect)
}

fn left(cloud: &Cloud) -> Vec<String> {
    cloud
        .inventory()
        .iter()
        .map(|key| key.id().to_owned())
        .collect()
}

#[track_caller]
fn entry<'r>(report: &'r Report, id: &str) -> &'r Reported {
    report
        .resources
        .iter()
        .find(|entry| entry.key.id() == id)
        .unwrap_or_else(|| panic!("{id} is not in: {report}"))
}
