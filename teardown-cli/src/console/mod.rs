//! All that a run shows. Each reader is served by a thread of its own, so that a slow one stalls nothing.

mod log_file;
mod progress;
mod stall;
mod streams;

use std::{sync::Arc, time::Duration};

use teardown_core::{CancellationToken, Events, Level, Listener};
use tokio::{
    runtime::Handle,
    sync::oneshot,
    time::{Instant, timeout},
};

pub(crate) use log_file::LogFile;
use progress::Progress;
pub(crate) use stall::Watched;
use stall::stalled;
pub(crate) use streams::{
    confirm, layout, log, log_without_waiting, lost_output, print, print_json,
};

use crate::{
    args::Format,
    helpers,
    signals::Signals,
    stream::{Last, Line},
    version::Version,
};

const REDRAW: Duration = Duration::from_millis(200);
/// How long a run waits for the reader to accept the printed plan, so that the plan appears before the log.
const HEAD_START: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(crate) struct Console {
    format: Format,
    /// Before this time, a slow reader does not count as stalled.
    deadline: Instant,
    cancel: CancellationToken,
    writers: Vec<oneshot::Receiver<()>>,
    /// Buffers the events for a log file, until it is known whether there is one.
    spare_events: Option<Events>,
    log: Option<Arc<LogFile>>,
}

impl Console {
    /// With JSON, the events also go to stdout, one a line.
    pub(crate) fn start(least: Level, format: Format, signals: &Signals) -> (Listener, Self) {
        let (listener, events) = teardown_core::events();
        let console = Self {
            format,
            deadline: Instant::now(),
            cancel: signals.cancel.clone(),
            spare_events: Some(events.fork()),
            writers: vec![on_a_thread(show(events, least, format))],
            log: None,
        };
        (listener, console)
    }

    /// Adds what is known only once the run's input has been read.
    pub(crate) fn settle(&mut self, time: Duration, log: Option<LogFile>) {
        self.deadline = self.deadline.checked_add(time).unwrap_or(self.deadline);
        self.log = log.map(Arc::new);
        if let Some((mut events, log)) = self.spare_events.take().zip(self.log.clone()) {
            self.writers.push(on_a_thread(async move {
                log.begin();
                while let Some(event) = events.next().await {
                    log.add(event.level, &event.to_string());
                }
            }));
        }
    }

    /// Prints while the run goes on.
    pub(crate) async fn print_meanwhile(&mut self, text: String) {
        let mut printed = on_a_thread(async { print(text) });
        if timeout(HEAD_START, &mut printed).await.is_err() {
            self.writers.push(printed);
        }
    }

    /// Waits until the events of the ended run are shown, or their readers have stalled.
    pub(crate) async fn finish(&mut self) {
        while let Some(writer) = self.writers.pop() {
            tokio::select! {
                _ = writer => {}
                () = stalled(self.deadline, self.cancel.clone()) => return,
            }
        }
    }

    /// Runs `write` once the run is over. If its reader stalls, the process ends.
    pub(crate) fn in_time<T>(&self, write: impl FnOnce() -> T) -> T {
        let stall = stalled(self.deadline, self.cancel.clone());
        let watchdog = tokio::spawn(async {
            stall.await;
            log_without_waiting(
                Level::Error,
                "the result cannot be written: nothing reads the output",
            );
            helpers::exit(1)
        });
        let written = write();
        watchdog.abort();
        written
    }

    /// Ends the output of `destroy` or `sweep`. In text, an error goes only to the log.
    pub(crate) async fn end_with(mut self, last: Last<'_>) {
        self.finish().await;
        self.log_the_end(&last);
        self.in_time(|| match (self.format, last) {
            (Format::Json, last) => print_json(&Line::Last(last)),
            (Format::Text, Last::Report(report)) => print(format_args!("\n{report}")),
            (Format::Text, Last::SweepReport(report)) => print(report),
            (Format::Text, Last::Error { .. }) => {}
        });
    }

    pub(crate) fn log_the_end(&self, last: &Last<'_>) {
        let Some(log) = &self.log else { return };
        let (level, text) = match last {
            Last::Report(report) => (Level::Info, report.to_string()),
            Last::SweepReport(report) => (Level::Info, report.to_string()),
            Last::Error { message, .. } => (Level::Error, (*message).into()),
        };
        self.in_time(|| {
            text.lines()
                .filter(|it| !it.is_empty())
                .for_each(|line| log.add(level, line))
        });
    }
}

/// The receiver is woken when `work` is done.
fn on_a_thread(work: impl Future<Output = ()> + Send + 'static) -> oneshot::Receiver<()> {
    let (runtime, (done, finished)) = (Handle::current(), oneshot::channel());
    std::thread::spawn(move || {
        runtime.block_on(work);
        done.send(())
    });
    finished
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
