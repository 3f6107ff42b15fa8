//! `destroy` and `destroy cluster`.

use std::{
    io::{self, IsTerminal, Write},
    time::Instant,
};

use teardown_core::{Builder, CancellationToken, Listener, Outcome, Preview, Report};

use super::{Setting, make_plan};
use crate::{
    args::{DestroyArgs, Format},
    command_line,
    console::{self, Console, LogFile},
    failure::Failure,
    recipe::Recipe,
    report_file::ReportFile,
    saved_plan::SavedPlan,
    state,
    stream::Last,
    targets::Platforms,
};

pub(super) async fn run(args: &DestroyArgs, setting: &Setting<'_>) -> Result<u8, Failure> {
    let (listener, mut console) = Console::start(setting.level, args.output, &setting.signals);
    let ended = async {
        let paths = [&args.run.report, &args.run.source.config, &args.plan].map(Option::as_deref);
        let file = ReportFile::check(paths[0], &paths[1..])?;
        let (recipe, approved) = recipe(args, setting.platforms)?;
        let log = LogFile::open(recipe.log_file.as_deref(), &paths)?;
        console.settle(recipe.limits.limits().deadline, log);
        let report = destroy(args, (recipe, approved), listener, &mut console, setting).await?;
        // Write the report file first, before any output that a full pipe could block.
        let written = console.in_time(|| file.map_or(Ok(()), |file| file.write(&report)));
        Ok::<_, Failure>((written, report))
    }
    .await;
    console
        .end_with(
            ended
                .as_ref()
                .map_or_else(Last::from, |(_, report)| Last::Report(report)),
        )
        .await;
    let (written, report) = ended?;
    written.map(|()| setting.signals.exit_code(report.outcome))
}

/// What to run, and the saved plan that confines it.
fn recipe(args: &DestroyArgs, platforms: &Platforms) -> Result<(Recipe, Option<Preview>), Failure> {
    let source = &args.run.source;
    let (recipe, approved) = match (&args.plan, source.first().as_deref()) {
        (Some(_), Some(flag)) => {
            return Err(Failure::usage(format!(
                "--plan has its own target; leave out {flag}"
            )));
        }
        (Some(path), None) => {
            let mut saved = SavedPlan::read(path)?;
            args.run.choices.narrow(&mut saved.run.choices)?;
            (saved.run, Some(saved.plan))
        }
        (None, _) if args.cluster.is_none() => (source.recipe(platforms)?, None),
        (None, Some("--config")) => {
            return Err(Failure::usage(
                "`destroy cluster` takes only --dir, not --config",
            ));
        }
        (None, _) => {
            let mut target = source.target();
            target.insist_on_directory(platforms)?;
            (Recipe::for_target(target), None)
        }
    };
    Ok((args.run.applied_to(recipe), approved))
}

async fn destroy(
    args: &DestroyArgs,
    (recipe, approved): (Recipe, Option<Preview>),
    listener: Listener,
    console: &mut Console,
    setting: &Setting<'_>,
) -> Result<Report, Failure> {
    let Setting {
        platforms,
        signals,
        runner,
        ..
    } = setting;
    let started = Instant::now();
    let asks = args.cluster.is_none() && !args.yes;
    if asks && !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
        return Err(Failure::usage(
            "there is no terminal on which to ask for confirmation; pass --yes to delete without asking",
        ));
    }
    let builder = async {
        let state = state::writable();
        let builder = recipe
            .builder(platforms, runner, state.as_deref())
            .await?
            .listener(listener)
            .audit(command_line::without_secrets());
        Ok(approved
            .into_iter()
            .fold(state::with_journal(builder, state), Builder::within))
    };
    let Some(plan) = make_plan(builder, signals).await? else {
        return Ok(Report::empty(Outcome::Interrupted, started.elapsed()));
    };
    let preview = plan.preview();
    let waits = recipe.choices.wait_for_blockers && !preview.outcome.is_clean();
    let has_work = preview.changes() > 0 || waits;
    let on_stdout = args.output == Format::Text && args.cluster.is_none();
    if has_work && on_stdout {
        console
            .print_meanwhile(preview.text(console::layout(&io::stdout()).verbose(args.verbose)))
            .await;
    }
    if asks && has_work {
        if !(on_stdout && io::stdout().is_terminal()) {
            let text = preview.text(console::layout(&io::stderr()).verbose(args.verbose));
            let _ = io::stderr().write_all(text.as_bytes());
        }
        if signals
            .cancel
            .run_until_cancelled(console::confirm(&question(&preview)))
            .await
            == Some(false)
        {
            // A run that is cancelled before it starts changes nothing, and records the remaining resources in the
            // journal.
            let declined = CancellationToken::new();
            declined.cancel();
            plan.destroy(declined).await;
            return Err(Failure::other("not confirmed; nothing was deleted"));
        }
    }
    drop(preview);
    // Nothing was confirmed, so whatever a later listing finds is only reported.
    let plan = if asks && !has_work {
        plan.confined()
    } else {
        plan
    };
    Ok(plan.destroy(signals.cancel.clone()).await)
}

fn question(preview: &Preview) -> String {
    let places: Vec<&str> = preview
        .searched
        .iter()
        .map(|it| &*it.identity.description)
        .collect();
    format!(
        "Delete from {}? This cannot be undone.",
        teardown_core::printable(&places.join(" and "))
    )
}
