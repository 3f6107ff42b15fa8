//! `plan` and `explain`, which exit with the code that they predict.

use teardown_core::{Level, Outcome};

use super::make_plan;
use crate::{
    args::{Format, RunArgs},
    console::{self, Console},
    failure::Failure,
    report_file::ReportFile,
    signals::Signals,
};

pub(super) enum Detail {
    Steps,
    Blockers,
}

pub(super) async fn run(args: &RunArgs, detail: Detail, level: Level, signals: &Signals) -> Result<u8, Failure> {
    let file = args.report.as_deref().map(ReportFile::check).transpose()?;
    let (listener, console) = Console::start(level, Format::Text);
    let preview = make_plan(args, listener, signals).await.map(|plan| plan.map(|plan| plan.preview()));
    console.finish().await;
    let Some(preview) = preview? else { return Ok(signals.exit_code(Outcome::Interrupted)) };
    match (args.output, detail) {
        (Format::Json, _) => console::print_json(&preview),
        (Format::Text, Detail::Steps) => console::print(&preview),
        (Format::Text, Detail::Blockers) => console::print(preview.explanation()),
    }
    file.map_or(Ok(()), |file| file.write(&preview))?;
    Ok(preview.outcome.exit_code())
}
