//! Results on stdout, and the log on stderr. A reader that has gone never stops a run.

use std::{
    env,
    fmt::Display,
    io::{self, BufWriter, IsTerminal, Write},
    os::fd::AsFd,
    sync::{OnceLock, mpsc},
    thread,
    time::{Duration, SystemTime},
};

use serde::Serialize;
use teardown_core::{Layout, Level, printable};
use tokio::sync::oneshot;

use super::Watched;

/// For a terminal that does not say how wide it is.
const USUAL_WIDTH: u16 = 80;

static LOST_OUTPUT: OnceLock<io::ErrorKind> = OnceLock::new();

/// Why something could not be written to stdout, unless its reader had gone.
pub(crate) fn lost_output() -> Option<io::ErrorKind> {
    LOST_OUTPUT.get().copied()
}

pub(super) fn dated_line(level: Level, message: &str) -> String {
    let time = humantime::format_rfc3339_seconds(SystemTime::now());
    format!("{time} {level:<5} {}\n", printable(message))
}

pub(crate) fn log(level: Level, message: &str) {
    let line = match io::stderr().is_terminal() {
        true => format!("{level:<5} {}\n", printable(message)),
        false => dated_line(level, message),
    };
    let _ = Watched(io::stderr().lock()).write_all(line.as_bytes());
}

/// Gives up on a full pipe after two seconds.
pub(crate) fn log_without_waiting(level: Level, message: &str) {
    let (message, (done, logged)) = (message.to_owned(), mpsc::channel());
    thread::spawn(move || {
        log(level, &message);
        done.send(())
    });
    let _ = logged.recv_timeout(Duration::from_secs(2));
}

pub(crate) fn print(text: impl Display) {
    print_with(|out| write!(out, "{text}"));
}

pub(crate) fn print_json(value: &impl Serialize) {
    print_with(|out| {
        serde_json::to_writer(&mut *out, value)?;
        out.write_all(b"\n")
    });
}

fn print_with(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
    let mut out = BufWriter::new(Watched(io::stdout().lock()));
    if let Err(error) = write(&mut out).and_then(|()| out.flush())
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        LOST_OUTPUT.get_or_init(|| error.kind());
    }
}

/// How a plan is to look on this stream.
pub(crate) fn layout(stream: &(impl AsFd + IsTerminal)) -> Layout {
    if !stream.is_terminal() {
        return Layout::default();
    }
    let width = terminal_size::terminal_size_of(stream).map_or(USUAL_WIDTH, |(width, _)| width.0);
    let is_plain = env::var_os("NO_COLOR").is_some_and(|it| !it.is_empty())
        || env::var_os("TERM").is_some_and(|it| it == "dumb");
    Layout::default().width(width.into()).colour(!is_plain)
}

/// Asks on the terminal. Anything but "yes" is a no.
pub(crate) async fn confirm(question: &str) -> bool {
    let _ = write!(io::stderr(), "\n{question} Type yes to go on: ");
    let (sender, answer) = oneshot::channel();
    thread::spawn(move || sender.send(io::stdin().lines().next()));
    matches!(answer.await, Ok(Some(Ok(line))) if line.trim().eq_ignore_ascii_case("yes"))
}
