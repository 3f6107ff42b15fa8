//! `sweep`: many owners in one scan.

use std::time::SystemTime;

use teardown_core::{Listener, Outcome, Sweep, SweepReport, Teardown};

use super::Setting;
use crate::{
    SweepTarget,
    args::SweepArgs,
    command_line,
    console::{Console, LogFile},
    descriptors::{self, Demand},
    failure::Failure,
    metrics,
    recipe::Recipe,
    report_file::ReportFile,
    saved_sweep::{SavedSweep, SweepRecipe},
    state,
    stream::Last,
    targets::Purpose,
};

/// The default of `--max-owners`.
const USUAL_OWNERS: usize = 100;

/// A sweep whose input has been read, and whose output files have been checked.
struct Job {
    recipe: SweepRecipe,
    config: Option<Recipe>,
    saved: Option<SavedSweep>,
    report: Option<ReportFile>,
    metrics: Option<ReportFile>,
    out: Option<ReportFile>,
}

pub(super) async fn run(args: &SweepArgs, setting: &Setting<'_>) -> Result<u8, Failure> {
    let (listener, mut console) = Console::start(setting.level, args.output, &setting.signals);
    let ended = async {
        let mut job = prepare(args, &mut console, setting)?;
        let report = sweep(args, &mut job, listener, setting).await?;
        Ok((
            console.in_time(|| write_files(job, &report, setting)),
            report,
        ))
    }
    .await;
    console
        .end_with(
            ended
                .as_ref()
                .map_or_else(Last::from, |(_, report)| Last::SweepReport(report)),
        )
        .await;
    let (written, report) = ended?;
    written.map(|()| setting.signals.exit_code(report.outcome))
}

fn prepare(args: &SweepArgs, console: &mut Console, setting: &Setting<'_>) -> Result<Job, Failure> {
    if args.report.is_some() && args.report == args.metrics_file {
        return Err(Failure::usage(
            "--report and --metrics-file are the same file",
        ));
    }
    let saved = args.plan.as_deref().map(SavedSweep::read).transpose()?;
    let (recipe, config) = SweepRecipe::of(args, saved.as_ref(), setting.platforms)?;
    let log = args
        .log_file
        .as_deref()
        .or(config.as_ref().and_then(|it| it.log_file.as_deref()));
    let paths = [
        &args.report,
        &args.metrics_file,
        &args.out,
        &args.plan,
        &recipe.config,
    ]
    .map(Option::as_deref);
    let check = |at: usize| ReportFile::check(paths[at], &paths[at + 1..]);
    let (report, metrics, out) = (check(0)?, check(1)?, check(2)?);
    console.settle(recipe.limits.limits().deadline, LogFile::open(log, &paths)?);
    Ok(Job {
        recipe,
        config,
        saved,
        report,
        metrics,
        out,
    })
}

fn write_files(job: Job, report: &SweepReport, setting: &Setting<'_>) -> Result<(), Failure> {
    let text = metrics::text(
        report,
        setting.signals.exit_code(report.outcome),
        SystemTime::now(),
    );
    let out = job.out.filter(|_| report.outcome != Outcome::Interrupted);
    let written = [
        job.report.map(|file| file.write(report)),
        job.metrics.map(|file| file.write_text(&text)),
        out.map(|file| {
            file.write(&SavedSweep::new(
                job.recipe,
                report.clone(),
                setting.platforms,
            )?)
        }),
    ];
    written.into_iter().flatten().collect()
}

async fn place(
    job: &Job,
    account: Option<&str>,
    setting: &Setting<'_>,
) -> Result<SweepTarget, Failure> {
    let flags = job.recipe.flags();
    let Some(config) = &job.config else {
        let (platform, matches) = setting.platforms.parse(&flags, Purpose::Sweep)?;
        return Ok(platform.sweep(&matches).await?);
    };
    let has_more = config
        .stages
        .iter()
        .any(|it| !it.targets.is_empty() || !it.steps.is_empty());
    match config.plugins().collect::<Vec<_>>()[..] {
        [spec] if spec.account.is_some() && spec.account.as_deref() != account => {
            Err(Failure::usage("--account must be the plugin's `account`"))
        }
        [spec] if !has_more && flags.is_empty() => Ok(SweepTarget::new(
            config.plugin(spec, &setting.runner).await?,
        )),
        _ => Err(Failure::usage(
            "with --config, a sweep takes one [[plugin]] and no other target",
        )),
    }
}

async fn sweep(
    args: &SweepArgs,
    job: &mut Job,
    listener: Listener,
    setting: &Setting<'_>,
) -> Result<SweepReport, Failure> {
    let list = job.saved.take().map(|it| it.list);
    let account = args
        .account
        .clone()
        .or_else(|| list.as_ref()?.searched.identity.account.clone());
    let target = place(job, account.as_deref(), setting).await?;
    let SweepRecipe {
        owners,
        limits,
        choices,
        ..
    } = &job.recipe;
    let mut rules = list.into_iter().fold(owners.rules(), Sweep::within);
    rules = match account {
        Some(account) if args.yes => rules.delete_in(account),
        Some(account) => rules.list_in(account),
        None if args.yes => {
            return Err(Failure::usage(
                "the saved plan names no account, so nothing can be deleted by it",
            ));
        }
        None => rules,
    };
    for (key, value) in target.any_tags {
        rules = rules.any_tag(key, value);
    }
    if let Some(kind) = target.owner_kind {
        if owners.owner_tag.is_some() {
            return Err(Failure::usage(format!(
                "--owner-tag does not apply here, where each {kind} is an owner"
            )));
        }
        rules = rules.owners_by_kind(kind);
    }
    let builder = Teardown::builder()
        .listener(listener)
        .audit(command_line::without_secrets());
    let builder = match args.yes {
        true => {
            descriptors::raise_limit();
            state::with_journal(builder, state::writable())
        }
        false => state::with_recall(builder),
    };
    let commands = usize::from(job.config.is_some());
    let demand = Demand {
        clouds: 1 - commands,
        commands,
        locks: owners.max_owners.unwrap_or(USUAL_OWNERS),
    };
    let builder = choices.apply(builder.limits(demand.fit(limits.limits())))?;
    Ok(builder
        .sweep(target.provider, rules, setting.signals.cancel.clone())
        .await?)
}
