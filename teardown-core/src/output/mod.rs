//! What a run tells its caller: events while it works, and a plan or report to read.

mod chains;
mod drawing;
mod event;
mod finding;
mod render;
mod report;
mod stream;
mod sweep;
mod text;

pub use drawing::Drawing;
pub(crate) use drawing::{Arrow, Panel, Shape, Tone};
pub use event::{Event, EventKind, Level};
pub use finding::{Blocker, Finding};
pub use report::{
    Action, AppliedRemedy, Fate, Outcome, Planned, Preview, Report, Reported, Searched,
};
pub(crate) use stream::Emitter;
pub use stream::{Events, Listener, events};
pub use sweep::{SweepReport, Swept};

use crate::{brief, printable};

/// Durations are seconds in JSON.
mod seconds {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub(super) fn serialize<S: Serializer>(duration: &Duration, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_f64(duration.as_millis() as f64 / 1000.0)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
        Duration::try_from_secs_f64(f64::deserialize(from)?).map_err(D::Error::custom)
    }

    pub(super) mod optional {
        use super::{Deserialize, Deserializer, Duration, Error, Serializer};

        pub(crate) fn serialize<S: Serializer>(
            duration: &Option<Duration>,
            to: S,
        ) -> Result<S::Ok, S::Error> {
            match duration {
                Some(duration) => super::serialize(duration, to),
                None => to.serialize_none(),
            }
        }

        pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
            from: D,
        ) -> Result<Option<Duration>, D::Error> {
            Option::deserialize(from)?
                .map(Duration::try_from_secs_f64)
                .transpose()
                .map_err(D::Error::custom)
        }
    }
}
