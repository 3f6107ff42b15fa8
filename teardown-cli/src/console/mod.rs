//! Results on stdout; the log and progress on stderr. A closed pipe never stops a run.

mod progress;

use std::{
    fmt::Display,
    io::{self, BufWriter, IsTerminal, Write},
    time::{Duration, SystemTime},
};

use serde::Serialize;
use teardown_core::{Events, Level, Listener, printable};
use tokio::{runtime::Handle, sync::oneshot, time::timeout};

use crate::{
    args::Format,
    stream::{Last, Line},
    version::Version,
};
use progress::Progress;

const REDRAW: Duration = Duration::from_millis(200);

pub(crate) fn log(level: Level, message: &str) {
    let message = printable(message);
    let line = match io::stderr().is_terminal() {
        true => format!("{level:<5} {message}\n"),
        false => format!(
            "{} {level:<5} {message}\n",
            humantime::format_rfc3339_seconds(SystemTime::now())
        ),
    };
    let _ = io::stderr().write_all(line.as_bytes());
}

pub(crate) fn print(text: impl Display) {
    let mut out = BufWriter::new(io::stdout().lock());
    let _ = write!(out, "{text}").and_then(|()| out.flush());
}

pub(crate) fn print_json(value: &impl Serialize) {
    let mut out = BufWriter::new(io::stdout().lock());
    let _ = serde_json::to_writer(&mut out, value)
        .map_err(io::Error::from)
        .and_then(|()| out.write_all(b"\n"));
    let _ = out.flush();
}

/// Ends the output of `destroy` or `sweep`. In text, an error goes only to the log.
pub(crate) fn print_last(format: Format, last: Last<'_>) {
    match (format, last) {
        (Format::Json, last) => print_json(&Line::Last(last)),
        (Format::Text, Last::Report(report)) => print(format_args!("\n{report}")),
        (Format::Text, Last::SweepReport(report)) => print(report),
        (Format::Text, Last::Error { .. }) => {}
    }
}

/// Asks on the terminal. Anything but "yes" is a no.
pub(crate) async fn confirm(question: &str) -> bool {
    let _ = write!(io::stderr(), "\n{question} Type yes to go on: ");
    let (sender, answer) = oneshot::channel();
    std::thread::spawn(move || sender.send(io::stdin().lines().next()));
    matches!(answer.await, Ok(Some(Ok(line))) if line.trim().eq_ignore_ascii_case("yes"))
}

/// Shows a run's events, on a thread of its own so that a slow terminal stalls nothing.
#[derive(Debug)]
pub(crate) struct Console(oneshot::Receiver<()>);

impl Console {
    /// With JSON, the events also go to stdout, one a line.
    pub(crate) fn start(least: Level, format: Format) -> (Listener, Self) {
        let (listener, events) = teardown_core::events();
        let (runtime, (done, finished)) = (Handle::current(), oneshot::channel());
        std::thread::spawn(move || {
            runtime.block_on(show(events, least, format));
            done.send(())
        });
        (listener, Self(finished))
    }

    /// Waits until the events of the ended run are shown.
    pub(crate) async fn finish(self) {
        let _ = self.0.await;
    }
}

async fn show(mut events: Events, least: Level, format: Format) {
    let mut progress = Progress::new(format == Format::Text && least <= Level::Info);
    loop {
        match timeout(REDRAW, events.next()).await {
            Ok(None) => return,
            Ok(Some(event)) => {
                progress.update(&event);
                if event.level >= least {
                    progress.above(|| log(event.level, &event.to_string()));
                }
                if format == Format::Json && event.level >= least.min(Level::Info) {
                    print_json(&Line::Event {
                        version: Version,
                        event: &event,
                    });
                }
            }
            Err(_) => {}
        }
        progress.draw();
    }
}
