//! The main job on the simulated cloud: one clean run, and one that a hand-made firewall blocks.

use std::time::Duration;

use teardown_core::{Key, Level, Limits, Outcome, Owner, Teardown};
use teardown_sim::{Cloud, Thing, Weather, openshift};

use crate::{
    args::Format,
    console::{self, Console},
    failure::Failure,
    signals::Signals,
};

const SPEED_UP: f64 = 15.0;

pub(super) async fn run(level: Level, signals: &Signals) -> Result<u8, Failure> {
    let mut weather = Weather::default();
    (weather.time_scale, weather.spread, weather.latency) =
        (1.0 / SPEED_UP, 0.2, Duration::from_millis(20));
    let cloud = Cloud::new(weather);
    let (tidy, meddled_with) = (
        openshift::install(&cloud, "tidy-4mz9q"),
        openshift::install(&cloud, "demo-x7k2p"),
    );
    let network = openshift::part("demo-x7k2p", "network", "network");
    cloud.create(Thing::new(Key::new("firewall", "", "block-registry")).uses(&network));

    console::print(format_args!(
        "Two clusters share a simulated cloud, which runs {SPEED_UP} times as fast as AWS.\n"
    ));
    for (title, owner, expected) in [
        ("1. A clean run", tidy, Outcome::Clean),
        (
            "2. A blocked run: someone added a firewall by hand",
            meddled_with,
            Outcome::Blocked,
        ),
    ] {
        console::print(format_args!("\n== {title} ==\n\n"));
        match tear_down(&cloud, owner, level, signals).await? {
            Outcome::Interrupted => return Ok(signals.exit_code(Outcome::Interrupted)),
            outcome if outcome != expected => {
                return Err(Failure::other(format!("the demo ended {outcome:?}")));
            }
            outcome => console::print(format_args!(
                "\nA real run would exit with code {}.\n",
                outcome.exit_code()
            )),
        }
    }
    let (left, refusals) = (cloud.inventory().len(), cloud.stats().refusals);
    console::print(format_args!(
        "\nThe cloud now holds {left} resources, and refused {refusals} calls.\n"
    ));
    Ok(0)
}

async fn tear_down(
    cloud: &Cloud,
    owner: Owner,
    level: Level,
    signals: &Signals,
) -> Result<Outcome, Failure> {
    let (listener, mut console) = Console::start(level, Format::Text, signals);
    console.settle(Limits::default().deadline, None);
    let plan = Teardown::builder()
        .provider(cloud.clone(), owner)
        .listener(listener)
        .plan()
        .await?;
    console::print(format_args!("The plan: {}\n", plan.preview().explanation()));
    let report = plan.destroy(signals.cancel.clone()).await;
    console.finish().await;
    console::print(format_args!("\n{report}"));
    Ok(report.outcome)
}
