//! The trait implementations that callers rely on. The compiler checks these.

use std::{
    collections::BTreeMap,
    fmt::{Debug, Display},
    hash::Hash,
    ops::Deref,
    str::FromStr,
};

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use teardown_core::{
    Action, Api, AppliedRemedy, Blocker, Builder, CancellationToken, Context, Drawing, Error,
    ErrorKind, Event, EventKind, Events, Fate, Finding, Gap, Identity, Item, Journal, Keep, Key,
    Kind, Leftover, Level, Limits, Listener, Mark, Observation, Outcome, Owner, Plan, Planned,
    Preview, Provider, Relation, Remedy, Report, Reported, Resource, RunState, RunStatus, Searched,
    Selector, Sink, StartError, StateDir, Step, Sweep, SweepReport, Swept, Tags, Teardown, Tenure,
    Verdict,
};
use teardown_exec::{Command, Plugin, Runner, Steps, Task};
use teardown_sim::{
    Cloud, Faults, Part, RateLimit, Stats, Thing, Trouble, Weather, conformance::Failures,
};

trait Json: Serialize + DeserializeOwned + JsonSchema {}
impl<T: Serialize + DeserializeOwned + JsonSchema> Json for T {}

/// Each type has the given traits, and those that every public type has.
macro_rules! implement {
    ($($type:ty: [$($bound:path),*];)*) => {$(
        const _: fn() = {
            fn check<T: Debug + Send + Sync + Unpin + 'static $(+ $bound)*>() {}
            check::<$type>
        };
    )*};
}

implement! {
    Action: [Copy, Eq, Hash, Json];
    Api: [Clone, From<&'static str>];
    AppliedRemedy: [Clone, Display, Eq, Json];
    Blocker: [Clone, Eq, Json];
    Builder: [];
    Context: [];
    Drawing: [Clone];
    Error: [Clone, Eq, From<std::io::Error>, Json, std::error::Error];
    ErrorKind: [Copy, Eq, Hash, Json];
    Event: [Clone, Display, JsonSchema, Serialize];
    EventKind: [Clone, JsonSchema, Serialize];
    Events: [];
    Fate: [Copy, Eq, Hash, Json];
    Finding: [Clone, Display, Json, PartialEq];
    Gap: [Clone, Eq, Json];
    Identity: [Clone, Default, Eq, Json];
    Item: [Clone, Deref<Target = Resource>];
    Journal: [Clone];
    Keep: [Clone, Display, FromStr<Err = StartError>];
    Key: [Clone, Display, Hash, Json, Ord];
    Kind: [Clone, Default];
    Leftover: [Clone, Json, PartialEq];
    Level: [Copy, Display, JsonSchema, Ord, Serialize];
    Limits: [Clone, Default, Eq];
    Listener: [Clone];
    Mark: [Clone, Eq];
    Observation: [Clone, From<Option<Resource>>, PartialEq];
    Outcome: [Copy, Hash, Json, Ord];
    Owner: [Clone, Eq];
    Plan: [];
    Planned: [Clone, Deref<Target = Finding>, Json, PartialEq];
    Preview: [Clone, Display, Json, PartialEq];
    Relation: [Copy, Display, Eq, Json];
    Remedy: [Clone, Eq];
    Report: [Clone, Display, Json, PartialEq];
    Reported: [Clone, Deref<Target = Finding>, Json, PartialEq];
    Resource: [Clone, DeserializeOwned, PartialEq, Serialize];
    RunState: [Copy, Eq, Json];
    RunStatus: [Clone, Display, Json, PartialEq];
    Searched: [Clone, Eq, Json];
    Selector: [Clone, Eq, From<Owner>];
    Sink: [];
    StartError: [Clone, Eq, std::error::Error];
    StateDir: [Clone];
    Step: [Clone, Eq];
    Sweep: [Clone, Default];
    SweepReport: [Clone, Display, Json, PartialEq];
    Swept: [Clone, Json, PartialEq];
    Tags: [Clone, Default, DeserializeOwned, Eq, Serialize];
    Tags: [From<[(&'static str, String); 2]>, FromIterator<(String, &'static str)>];
    Tags: [From<BTreeMap<String, String>>, Into<BTreeMap<String, String>>];
    Teardown: [];
    Tenure: [Clone, Display, Hash, Json, Ord];
    Verdict: [Copy, Display, Eq, Hash, Json];

    Cloud: [Clone, Provider];
    Failures: [Clone, Eq, std::error::Error];
    Faults: [Copy, Default];
    Part: [Clone];
    RateLimit: [Copy];
    Stats: [Copy, Default, Eq];
    Thing: [Clone];
    Trouble: [Clone];
    Weather: [Clone, Default];

    Command: [Clone];
    Plugin: [Provider];
    Runner: [Clone, Default];
    Steps: [Provider];
    Task: [Clone];
}

const _: fn(Cloud) -> Box<dyn Provider> = |cloud| Box::new(cloud);

fn can_be_spawned(_: impl Future + Send + 'static) {}

const _: fn(Builder) = |builder| can_be_spawned(builder.plan());
const _: fn(Plan, CancellationToken) = |plan, cancel| can_be_spawned(plan.destroy(cancel));
const _: fn(Builder, Cloud, CancellationToken) =
    |builder, cloud, cancel| can_be_spawned(builder.sweep(cloud, Sweep::new(), cancel));
const _: fn(Events) = |mut events| can_be_spawned(async move { events.next().await });
const _: fn(Runner) = |runner| can_be_spawned(async move { runner.idle().await });
