//! What a run tells its caller: events while it works, and a plan or report to read.

mod audit;
mod drawing;
mod event;
mod events;
mod finding;
mod outcome;
mod preview;
mod sweep;
mod text;

pub(crate) use audit::Trail;
pub use audit::{Audit, Change, ChangeKind};
pub use drawing::Drawing;
pub(crate) use drawing::{Arrow, Panel, Shape, Style};
pub use event::{Event, EventKind, Level};
pub(crate) use events::Emitter;
pub use events::{Events, Listener, events};
pub use finding::{Blocker, Finding};
pub use outcome::{AppliedRemedy, Copied, Fate, Outcome, Report, Reported, Searched};
pub use preview::{Action, Planned, Preview};
pub use sweep::{SweepReport, Swept};
pub use text::Layout;
pub(crate) use text::{explain, explain_cycle};
