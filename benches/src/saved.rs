//! Rebuilds the graph of a saved plan in the simulated cloud: its resources, holds, cascades and estimates.
//!
//! Orders that hold nothing, such as credentials after compute, are not in the file, and so are left out.

use std::{collections::HashMap, path::Path};

use serde::Deserialize;
use teardown_core::{Key, Planned, Preview, Selector, StartError, input};
use teardown_sim::{Cloud, Thing, owned_by, owner};

use crate::shapes::define;

const SIZE_LIMIT: u64 = 1 << 30;

#[derive(Deserialize)]
#[serde(expecting = "a file written by `teardown plan --out`")]
struct Saved {
    plan: Preview,
}

/// Creates all that the plan would delete or await, and returns the selector for it.
pub fn create(cloud: &Cloud, path: &Path) -> Result<Selector, StartError> {
    let Saved { plan } = input::read_json(path, SIZE_LIMIT)?;
    let refuse = |cause: &str| Err(StartError::Input(format!("{}: {cause}", path.display())));
    let moving: Vec<&Planned> = plan
        .resources
        .iter()
        .filter(|planned| planned.step > 0)
        .collect();
    if plan.version != 1 {
        return refuse("has an unknown version");
    } else if moving.is_empty() {
        return refuse("deletes nothing");
    } else if moving
        .iter()
        .any(|planned| planned.estimate.as_secs() > 24 * 3600)
    {
        return refuse("has an estimate of more than a day");
    }
    let steps: HashMap<_, _> = moving
        .iter()
        .map(|it| ((&it.provider, &it.key), it.step))
        .collect();
    let tags = owned_by("bench");
    for planned in moving {
        let local = |key: &Key| {
            Key::new(
                &format!("{} {}", planned.provider, key.kind()),
                key.scope(),
                key.id(),
            )
        };
        let step = |key: &Key| steps.get(&(&planned.provider, key)).copied();
        define(cloud, local(&planned.key).kind(), planned.estimate);
        let mut thing = Thing::new(local(&planned.key))
            .tagged(tags.clone())
            .takes(planned.estimate);
        // A hold that the plan does not wait for is one that it would detach.
        for used in planned
            .uses
            .iter()
            .filter(|used| step(used) > Some(planned.step))
        {
            thing = thing.uses(&local(used));
        }
        let taken = planned
            .takes_along
            .iter()
            .filter(|taken| step(taken) > Some(planned.step));
        cloud.create(taken.fold(thing, |thing, taken| {
            thing.uses(&local(taken)).takes_along(&local(taken))
        }));
    }
    Ok(owner("bench").into())
}
