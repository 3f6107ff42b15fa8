//! `destroy` and `destroy cluster`.

use std::{
    io::{self, IsTerminal, Write},
    time::Instant,
};

use serde::Serialize;
use teardown_core::{Level, Listener, Outcome, Report};

use super::make_plan;
use crate::{
    args::{DestroyArgs, Format},
    console::{self, Console},
    failure::Failure,
    report_file::ReportFile,
    signals::Signals,
};

/// The last line of the JSON stream.
#[derive(Serialize)]
#[serde(tag = "event", rename = "report")]
struct LastLine<'a> {
    #[serde(flatten)]
    report: &'a Report,
}

pub(super) async fn run(mut args: DestroyArgs, level: Level, signals: &Signals) -> Result<u8, Failure> {
    if args.cluster.is_some() {
        args.run.target.insist_on_directory()?;
    }
    let asks = args.cluster.is_none() && !args.yes;
    if asks && !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
        return Err(Failure::usage("there is no terminal to ask on; pass --yes to delete without asking"));
    }
    let file = args.run.report.as_deref().map(ReportFile::check).transpose()?;
    let (listener, console) = Console::start(level, args.run.output);
    let report = destroy(&args, asks, listener, signals).await;
    // Before anything that a full pipe could hold up.
    let written = report.as_ref().ok().zip(file).map_or(Ok(()), |(report, file)| file.write(report));
    console.finish().await;
    let report = report?;
    match args.run.output {
        Format::Text => console::print(format_args!("\n{report}")),
        Format::Json => console::print_json(&LastLine { report: &report }),
    }
    written.map(|()| signals.exit_code(report.outcome))
}

async fn destroy(args: &DestroyArgs, asks: bool, listener: Listener, signals: &Signals) -> Result<Report, Failure> {
    let started = Instant::now();
    let Some(plan) = make_plan(&args.run, listener, signals).await? else {
        return Ok(Report::empty(Outcome::Interrupted, started.elapsed()));
    };
    let preview = plan.preview();
    let waits = args.run.waits_for_blockers() && !preview.outcome.is_clean();
    if preview.changes() > 0 || waits {
        let on_stdout = args.run.output == Format::Text && args.cluster.is_none();
        if on_stdout {
            console::print(&preview);
        }
        if asks && !(on_stdout && io::stdout().is_terminal()) {
            let _ = write!(io::stderr(), "{preview}");
        }
    }
    if asks && (preview.changes() > 0 || waits) {
        let places: Vec<_> = preview.searched.iter().map(|searched| &*searched.identity.description).collect();
        let question =
            format!("Delete from {}? This cannot be undone.", teardown_core::printable(&places.join(" and ")));
        if signals.cancel.run_until_cancelled(console::confirm(&question)).await == Some(false) {
            return Err(Failure::other("not confirmed; nothing was deleted"));
        }
    }
    drop(preview);
    Ok(plan.destroy(signals.cancel.clone()).await)
}
