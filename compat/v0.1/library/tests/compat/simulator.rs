//! The simulated cloud, as a user's own tests drive it.

use std::{collections::BTreeSet, time::Duration};

use teardown_core::{
    Builder, Error, ErrorKind, Key, Kind, Outcome, Owner, Provider, Tags, Teardown,
};
use teardown_sim::{
    Cloud, Faults, MARK, Part, RateLimit, Stats, Thing, Trouble, UNPROTECT, Weather, openshift,
    owned_by, owner,
};

use crate::{destroy, key, seconds};

pub fn ours(id: &str) -> Thing {
    Thing::new(key(id)).tagged(owned_by("red"))
}

pub fn cloud_with(things: impl IntoIterator<Item = Thing>) -> Cloud {
    let cloud = Cloud::new(Weather::default());
    for thing in things {
        cloud.create(thing);
    }
    cloud
}

pub fn builder(cloud: &Cloud) -> Builder {
    Teardown::builder().provider(cloud.clone(), owner("red"))
}

/// The ids of what exists, sorted.
pub fn left(cloud: &Cloud) -> Vec<String> {
    let inventory: BTreeSet<Key> = cloud.inventory();
    let mut ids: Vec<String> = inventory.iter().map(|key| key.id().to_owned()).collect();
    ids.sort();
    ids
}

#[test]
fn its_marks_and_remedy_keep_their_names() {
    assert_eq!((MARK, UNPROTECT), ("cluster/", "sim.disable-protection"));
    assert_eq!(owned_by("red"), Tags::from([("cluster/red", "owned")]));
    assert_eq!(owner("red"), Owner::new("red").tags(owned_by("red")));
}

#[tokio::test(start_paused = true)]
async fn a_cluster_goes_beside_its_neighbour() {
    let cloud = Cloud::new(Weather::default());
    let _: Owner = openshift::install(&cloud, "demo-x7k2p-eu");
    let neighbour = cloud.inventory();
    let cluster = openshift::install_with_workers(&cloud, "demo-x7k2p", 5_usize);
    assert!(
        cloud
            .inventory()
            .contains(&openshift::part("demo-x7k2p", "instance", "worker-4"))
    );
    assert!(cloud.delete_limit("nat-gateway").is_none());
    openshift::limit_as_aws(&cloud);
    assert!(cloud.delete_limit("nat-gateway").unwrap().published);

    assert_eq!(
        destroy(Teardown::builder().provider(cloud.clone(), cluster))
            .await
            .outcome,
        Outcome::Clean
    );
    assert_eq!(cloud.inventory(), neighbour);
    let Stats {
        calls,
        mutations,
        refusals,
        ..
    } = cloud.stats();
    assert!(calls > mutations && mutations > 0_u64);
    assert_eq!(refusals, 0_u64);
}

#[tokio::test(start_paused = true)]
async fn bad_weather_only_slows_a_run() {
    let mut faults = Faults::default();
    faults.throttle = 0.02_f64;
    faults.error = 0.02_f64;
    faults.lost_reply = 0.02_f64;
    faults.hang = 0.002_f64;
    let mut weather = Weather::default();
    weather.seed = 7_u64;
    weather.latency = Duration::from_millis(20);
    weather.time_scale = 0.5_f64;
    weather.spread = 0.2_f64;
    weather.stale_for = seconds(2);
    weather.page_size = 10_usize;
    weather.delete_limit = Some(RateLimit::secret(1, 0.5));
    weather.read_limit = Some(RateLimit::published(20, 10.0));
    weather.faults = faults;
    let cloud = Cloud::new(weather);
    let RateLimit {
        burst,
        per_second,
        published,
        ..
    } = cloud.delete_limit("any").unwrap();
    assert_eq!((burst, per_second, published), (1_u32, 0.5_f64, false));

    let cluster = openshift::install(&cloud, "demo-x7k2p");
    assert_eq!(
        destroy(Teardown::builder().provider(cloud.clone(), cluster).seed(7))
            .await
            .outcome,
        Outcome::Clean
    );
    assert_eq!(left(&cloud), [""; 0]);
    assert!(cloud.stats().throttles > 0_u64 && cloud.stats().peak_calls > 1_usize);
}

#[tokio::test(start_paused = true)]
async fn a_blueprint_has_the_true_times_and_holds() {
    let machine = ours("machine")
        .takes(seconds(50))
        .uses(&key("disk"))
        .takes_along(&key("disk"));
    let parts: Vec<Part> = cloud_with([machine, ours("disk")]).blueprint();
    let machine = parts
        .iter()
        .find(|part| part.key == key("machine"))
        .unwrap();
    assert_eq!((machine.takes, machine.taken_along), (seconds(50), false));
    let holds: &Vec<u32> = &machine.holds;
    let disk = &parts[holds[0] as usize];
    assert_eq!((&disk.key, disk.taken_along), (&key("disk"), true));
}

#[tokio::test(start_paused = true)]
async fn things_are_tied_together() {
    let barrier = Key::barrier("compute");
    let cloud = cloud_with([
        ours("group-a").names(&key("group-b")),
        ours("group-b").names(&key("group-a")),
        ours("guest")
            .takes(seconds(10))
            .uses_unseen(&key("host"))
            .goes_before(&barrier),
        ours("host"),
        ours("bucket").goes_after(&barrier),
        Thing::new(key("part")).derived_from(&key("host")),
        ours("kept").needs(&key("needed")),
        ours("needed"),
    ]);
    assert_eq!(
        destroy(builder(&cloud).keep("thing/kept".parse().unwrap()))
            .await
            .outcome,
        Outcome::Clean
    );
    assert_eq!(left(&cloud), ["kept", "needed"]);
}

#[tokio::test(start_paused = true)]
async fn each_trouble_has_its_effect() {
    for (trouble, goes) in [
        (Trouble::Refuses(Error::new(ErrorKind::Denied, "no")), false),
        (Trouble::Protected, false),
        (Trouble::Hangs, false),
        (Trouble::Panics, false),
        (Trouble::FailsLater, false),
        (Trouble::Unlisted, false),
        (Trouble::Draining, true),
        (Trouble::Recreated(1_u32), true),
        (Trouble::RecreatedBy(key("operator")), false),
    ] {
        let troubled = ours("troubled").takes(seconds(5)).with(trouble.clone());
        let cloud = cloud_with([troubled, ours("plain"), Thing::new(key("operator"))]);
        destroy(builder(&cloud)).await;
        let expected: &[&str] = if goes {
            &["operator"]
        } else {
            &["operator", "troubled"]
        };
        assert_eq!(left(&cloud), expected, "{trouble:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_test_can_change_the_cloud() {
    let cloud = cloud_with([
        ours("a"),
        ours("given-away"),
        Thing::new(key("rescued")).derived_from(&key("a")),
    ]);
    let mut kind = Kind::default();
    kind.estimate = seconds(9);
    cloud.define_kind("thing", kind);
    assert_eq!(Provider::kind(&cloud, "thing").estimate, seconds(9));
    cloud.retag(&key("given-away"), owned_by("blue"));
    assert_eq!(cloud.tags(&key("given-away")), Some(owned_by("blue")));
    cloud.withdraw_evidence(&key("rescued"));

    cloud.fail_calls(Some(Error::new(
        ErrorKind::Credentials,
        "they have expired",
    )));
    assert_eq!(destroy(builder(&cloud)).await.outcome, Outcome::Incomplete);
    cloud.fail_calls(None);
    cloud.fail_listings(Some(Error::new(ErrorKind::Denied, "no")));
    assert_eq!(destroy(builder(&cloud)).await.outcome, Outcome::Incomplete);
    cloud.fail_listings(None);
    assert_eq!(destroy(builder(&cloud)).await.outcome, Outcome::Clean);
    assert_eq!(left(&cloud), ["given-away", "rescued"]);
}
