//! `sweep`: many owners in one scan.

mod args;
mod metrics;

use std::time::SystemTime;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use teardown_core::{Builder, Level, Listener, StateDir, SweepReport, Teardown};

pub(crate) use args::{EXAMPLES, SweepArgs};

use crate::{
    args::Format,
    console::{self, Console},
    failure::Failure,
    report_file::ReportFile,
    signals::Signals,
    state,
    stream::{Last, Line},
    version::Version,
};

pub(crate) async fn run(args: &SweepArgs, level: Level, signals: &Signals) -> Result<u8, Failure> {
    let (listener, console) = Console::start(level, args.output);
    let ended = async {
        if args.report.is_some() && args.report == args.metrics_file {
            return Err(Failure::usage("--report and --metrics-file are the same file"));
        }
        let [file, metrics] = [&args.report, &args.metrics_file].map(|it| it.as_deref().map(ReportFile::check));
        let (file, metrics) = (file.transpose()?, metrics.transpose()?);
        let report = sweep(args, listener, signals).await?;
        let text = metrics::text(&report, signals.exit_code(report.outcome), SystemTime::now());
        let written = [file.map(|file| file.write(&report)), metrics.map(|file| file.write_text(&text))];
        Ok((written.into_iter().flatten().collect::<Result<(), _>>(), report))
    }
    .await;
    console.finish().await;
    match (&ended, args.output) {
        (Ok((_, report)), Format::Text) => console::print(report),
        (Ok((_, report)), Format::Json) => console::print_json(&Line::Last(Last::SweepReport(report))),
        (Err(Failure { exit_code, message }), Format::Json) => {
            console::print_json(&Line::Last(Last::Error { version: Version, exit_code: *exit_code, message }));
        }
        (Err(_), Format::Text) => {}
    }
    let (written, report) = ended?;
    written.map(|()| signals.exit_code(report.outcome))
}

async fn sweep(args: &SweepArgs, listener: Listener, signals: &Signals) -> Result<SweepReport, Failure> {
    let builder = args.choices.apply(Teardown::builder().limits(args.limits.limits()).listener(listener))?;
    let builder = match args.yes {
        true => with_journal(builder),
        false => state::existing().map(StateDir::new).into_iter().fold(builder, Builder::recall),
    };
    args.place.sweep(builder, args.rules(), signals.cancel.clone()).await
}

fn with_journal(builder: Builder) -> Builder {
    // Each owner's lock is an open file.
    let most = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });
    let Some(dir) = state::writable() else {
        console::log(Level::Warn, "No directory can be written, so there are no locks or journal; set XDG_STATE_HOME");
        return builder;
    };
    builder.journal(StateDir::new(dir).journal())
}
