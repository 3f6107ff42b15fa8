//! `plan` and `explain`, which take no lock and exit with the code that they predict.

use std::path::Path;

use teardown_core::{Outcome, Plan, Preview};

use super::{Setting, make_plan, next_command};
use crate::{
    args::{ExplainArgs, Format, PlanArgs, PlanFormat, RunArgs},
    console::{self, Console, LogFile},
    failure::Failure,
    recipe::Recipe,
    report_file::ReportFile,
    saved_plan::SavedPlan,
    state,
};

pub(super) async fn plan(args: &PlanArgs, setting: &Setting<'_>) -> Result<u8, Failure> {
    let others = [&args.run.report, &args.run.source.config].map(Option::as_deref);
    let out = ReportFile::check(args.out.as_deref(), &others)?;
    let layout = console::layout(&std::io::stdout()).verbose(args.verbose);
    let show = |plan: &Plan, preview: &Preview| match args.output {
        PlanFormat::Text => preview.text(layout),
        PlanFormat::Markdown => preview.markdown(layout),
        PlanFormat::Json => json_line(preview),
        PlanFormat::Dot => plan.drawing().dot().to_string(),
        PlanFormat::Mermaid => plan.drawing().mermaid().to_string(),
    };
    let Some((recipe, preview)) = look(&args.run, args.out.as_deref(), show, setting).await? else {
        return Ok(setting.signals.exit_code(Outcome::Interrupted));
    };
    let code = preview.outcome.exit_code();
    out.map_or(Ok(()), |file| {
        file.write(&SavedPlan::new(recipe, preview, setting.platforms)?)
    })
    .map(|()| code)
}

pub(super) async fn explain(args: &ExplainArgs, setting: &Setting<'_>) -> Result<u8, Failure> {
    let show = |_: &Plan, preview: &Preview| match args.output {
        Format::Text => format!("{}{}", preview.explanation(), next_command::advice(preview)),
        Format::Json => json_line(preview),
    };
    let found = look(&args.run, None, show, setting).await?;
    Ok(setting
        .signals
        .exit_code(found.map_or(Outcome::Interrupted, |(_, preview)| preview.outcome)))
}

fn json_line(preview: &Preview) -> String {
    serde_json::to_string(preview).unwrap_or_default() + "\n"
}

/// Plans, prints what `show` makes of it, and writes the report file. `None` if a signal came first.
async fn look(
    args: &RunArgs,
    out: Option<&Path>,
    show: impl FnOnce(&Plan, &Preview) -> String,
    setting: &Setting<'_>,
) -> Result<Option<(Recipe, Preview)>, Failure> {
    let paths = [args.report.as_deref(), args.source.config.as_deref(), out];
    let file = ReportFile::check(paths[0], &paths[1..])?;
    let recipe = args.applied_to(args.source.recipe(setting.platforms)?);
    let log = LogFile::open(recipe.log_file.as_deref(), &paths)?;
    let (listener, mut console) = Console::start(setting.level, Format::Text, &setting.signals);
    console.settle(recipe.limits.limits().deadline, log);
    let builder = async {
        let builder = recipe
            .builder(setting.platforms, &setting.runner, None)
            .await?
            .listener(listener);
        Ok(state::with_recall(builder))
    };
    // The console ends only once the plan is dropped.
    let found = make_plan(builder, &setting.signals).await.map(|plan| {
        let preview = plan.as_ref()?.preview();
        Some((show(&plan?, &preview), preview))
    });
    console.finish().await;
    let found = found.inspect_err(|failure| console.log_the_end(&failure.into()));
    let Some((text, preview)) = found? else {
        return Ok(None);
    };
    console.in_time(|| {
        console::print(text);
        file.map_or(Ok(()), |file| file.write(&preview))
    })?;
    Ok(Some((recipe, preview)))
}
