//! `sweep`: many owners in one scan.

use std::time::SystemTime;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use teardown_core::{Level, Listener, SweepReport, Teardown};

use crate::{
    args::SweepArgs,
    console::{self, Console},
    failure::Failure,
    metrics,
    report_file::ReportFile,
    signals::Signals,
    state,
    stream::Last,
};

pub(super) async fn run(args: &SweepArgs, level: Level, signals: &Signals) -> Result<u8, Failure> {
    let (listener, console) = Console::start(level, args.output);
    let ended = async {
        if args.report.is_some() && args.report == args.metrics_file {
            return Err(Failure::usage(
                "--report and --metrics-file are the same file",
            ));
        }
        let [file, metrics] =
            [&args.report, &args.metrics_file].map(|it| it.as_deref().map(ReportFile::check));
        let (file, metrics) = (file.transpose()?, metrics.transpose()?);
        let report = sweep(args, listener, signals).await?;
        let text = metrics::text(
            &report,
            signals.exit_code(report.outcome),
            SystemTime::now(),
        );
        let written = [
            file.map(|file| file.write(&report)),
            metrics.map(|file| file.write_text(&text)),
        ];
        Ok((
            written.into_iter().flatten().collect::<Result<(), _>>(),
            report,
        ))
    }
    .await;
    console.finish().await;
    console::print_last(
        args.output,
        ended
            .as_ref()
            .map_or_else(Last::from, |(_, report)| Last::SweepReport(report)),
    );
    let (written, report) = ended?;
    written.map(|()| signals.exit_code(report.outcome))
}

async fn sweep(
    args: &SweepArgs,
    listener: Listener,
    signals: &Signals,
) -> Result<SweepReport, Failure> {
    let builder = args.choices.apply(
        Teardown::builder()
            .limits(args.limits.limits())
            .listener(listener),
    )?;
    let builder = match args.yes {
        true => {
            raise_file_limit();
            state::with_journal(builder, state::writable())
        }
        false => state::with_recall(builder),
    };
    args.place
        .sweep(builder, args.rules(), signals.cancel.clone())
        .await
}

/// Each owner's lock is an open file.
fn raise_file_limit() {
    let most = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit {
            current: most,
            maximum: most,
        },
    );
}
