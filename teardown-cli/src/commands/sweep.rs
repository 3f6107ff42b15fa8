//! `sweep`: many owners in one scan.

use std::time::SystemTime;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use teardown_core::{Listener, SweepReport, Teardown};

use super::Setting;
use crate::{
    SweepTarget,
    args::SweepArgs,
    choices::{Choices, LimitArgs},
    config,
    console::{self, Console},
    failure::Failure,
    metrics,
    report_file::ReportFile,
    state,
    stream::Last,
    targets::Purpose,
};

pub(super) async fn run(args: &SweepArgs, setting: &Setting<'_>) -> Result<u8, Failure> {
    let signals = &setting.signals;
    let (listener, console) = Console::start(setting.level, args.output);
    let ended = async {
        if args.report.is_some() && args.report == args.metrics_file {
            return Err(Failure::usage(
                "--report and --metrics-file are the same file",
            ));
        }
        let [file, metrics] =
            [&args.report, &args.metrics_file].map(|it| it.as_deref().map(ReportFile::check));
        let (file, metrics) = (file.transpose()?, metrics.transpose()?);
        let report = sweep(args, listener, setting).await?;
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

/// Where to sweep, with the limits and choices that a config adds to the flags'.
async fn place(
    args: &SweepArgs,
    setting: &Setting<'_>,
) -> Result<(SweepTarget, LimitArgs, Choices), Failure> {
    let flags = args.place.all();
    let Some(path) = &args.config else {
        let (platform, matches) = setting.platforms.parse(&flags, Purpose::Sweep)?;
        return Ok((
            platform.sweep(&matches).await?,
            args.limits.clone(),
            args.choices.clone(),
        ));
    };
    let mut recipe = config::read(path, setting.platforms)?;
    let has_more = recipe
        .stages
        .iter()
        .any(|it| !it.targets.is_empty() || !it.steps.is_empty());
    let plugin = match recipe.plugins().collect::<Vec<_>>()[..] {
        [spec] if spec.account.is_some() && spec.account != args.account => {
            return Err(Failure::usage("--account must be the plugin's `account`"));
        }
        [spec] if !has_more && flags.is_empty() => recipe.plugin(spec, &setting.runner).await?,
        _ => {
            return Err(Failure::usage(
                "with --config, a sweep takes one [[plugin]] and no other target",
            ));
        }
    };
    recipe.limits.override_with(&args.limits);
    recipe.choices.add(&args.choices);
    Ok((SweepTarget::new(plugin), recipe.limits, recipe.choices))
}

async fn sweep(
    args: &SweepArgs,
    listener: Listener,
    setting: &Setting<'_>,
) -> Result<SweepReport, Failure> {
    let (target, limits, choices) = place(args, setting).await?;
    let rules = match target.owner_kind {
        None => args.rules(),
        Some(kind) if args.owner_tag.is_none() => args.rules().owners_by_kind(kind),
        Some(kind) => {
            return Err(Failure::usage(format!(
                "--owner-tag does not apply here, where each {kind} is an owner"
            )));
        }
    };
    let builder = choices.apply(
        Teardown::builder()
            .limits(limits.limits())
            .listener(listener),
    )?;
    let builder = match args.yes {
        true => {
            raise_file_limit();
            state::with_journal(builder, state::writable())
        }
        false => state::with_recall(builder),
    };
    Ok(builder
        .sweep(target.provider, rules, setting.signals.cancel.clone())
        .await?)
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
