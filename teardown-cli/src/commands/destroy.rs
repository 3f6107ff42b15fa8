//! `destroy` and `destroy cluster`.

use std::{
    io::{self, IsTerminal, Write},
    time::Instant,
};

use teardown_core::{Builder, Listener, Outcome, Preview, Report};

use super::{Setting, make_plan};
use crate::{
    args::{DestroyArgs, Format},
    console::{self, Console},
    failure::Failure,
    recipe::Recipe,
    saved_plan::SavedPlan,
    state,
    stream::Last,
    targets::Platforms,
};

pub(super) async fn run(args: &DestroyArgs, setting: &Setting<'_>) -> Result<u8, Failure> {
    let (listener, console) = Console::start(setting.level, args.output);
    let ended = async {
        let file = args
            .run
            .output_file(args.run.report.as_deref(), args.plan.as_deref())?;
        let report = destroy(args, listener, setting).await?;
        // Before anything that a full pipe could hold up.
        Ok::<_, Failure>((file.map_or(Ok(()), |file| file.write(&report)), report))
    }
    .await;
    console.finish().await;
    console::print_last(
        args.output,
        ended
            .as_ref()
            .map_or_else(Last::from, |(_, report)| Last::Report(report)),
    );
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
            let saved = SavedPlan::read(path)?;
            if let Some(flag) = args.run.choices.exceeds(&saved.run.choices) {
                return Err(Failure::usage(format!(
                    "{flag} goes beyond the saved plan; make a new plan with it"
                )));
            }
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
            target.insist_on_directory()?;
            (Recipe::for_target(target), None)
        }
    };
    Ok((args.run.applied_to(recipe), approved))
}

async fn destroy(
    args: &DestroyArgs,
    listener: Listener,
    setting: &Setting<'_>,
) -> Result<Report, Failure> {
    let Setting {
        platforms,
        signals,
        runner,
        ..
    } = setting;
    let started = Instant::now();
    let (recipe, approved) = recipe(args, platforms)?;
    let asks = args.cluster.is_none() && !args.yes;
    if asks && !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
        return Err(Failure::usage(
            "there is no terminal to ask on; pass --yes to delete without asking",
        ));
    }
    let builder = async {
        let state = state::writable();
        let builder = recipe
            .builder(platforms, runner, state.as_deref())
            .await?
            .listener(listener);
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
    if has_work {
        let on_stdout = args.output == Format::Text && args.cluster.is_none();
        if on_stdout {
            console::print(&preview);
        }
        if asks && !(on_stdout && io::stdout().is_terminal()) {
            let _ = write!(io::stderr(), "{preview}");
        }
    }
    if asks && has_work {
        let places: Vec<_> = preview
            .searched
            .iter()
            .map(|searched| &*searched.identity.description)
            .collect();
        let question = format!(
            "Delete from {}? This cannot be undone.",
            teardown_core::printable(&places.join(" and "))
        );
        if signals
            .cancel
            .run_until_cancelled(console::confirm(&question))
            .await
            == Some(false)
        {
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
