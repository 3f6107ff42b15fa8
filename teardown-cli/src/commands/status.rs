//! `status`, which reads journals and makes no remote call.

use schemars::JsonSchema;
use serde::Serialize;
use teardown_core::{RunStatus, StateDir};

use super::Setting;
use crate::{
    args::{Format, StatusArgs},
    console,
    failure::Failure,
    state,
    version::Version,
};

/// Runs on this machine.
#[derive(Serialize, JsonSchema)]
pub(super) struct Status {
    version: Version,
    /// Newest first.
    runs: Vec<RunStatus>,
}

pub(super) async fn run(args: &StatusArgs, setting: &Setting<'_>) -> Result<u8, Failure> {
    let mut runs = state::existing()
        .map(|dir| StateDir::new(dir).runs())
        .unwrap_or_default();
    if args.source.first().is_some() {
        let builder = args
            .source
            .recipe(setting.platforms)?
            .builder(setting.platforms, &setting.runner, None)
            .await?;
        let owners: Vec<_> = builder.owners().collect();
        runs.retain(|run| {
            run.targets
                .iter()
                .any(|it| owners.contains(&(&it.provider, &it.owner)))
        });
    }
    if let Some(owner) = &args.owner {
        runs.retain(|run| run.targets.iter().any(|it| it.owner == *owner));
    }
    if !args.all {
        let mut seen = std::collections::HashSet::new();
        runs.retain(|run| {
            seen.insert(
                run.targets
                    .iter()
                    .cloned()
                    .collect::<std::collections::BTreeSet<_>>(),
            )
        });
    }
    match args.output {
        Format::Json => console::print_json(&Status {
            version: Version,
            runs,
        }),
        Format::Text if runs.is_empty() => console::print("No run is on record.\n"),
        Format::Text => runs.iter().for_each(console::print),
    }
    Ok(0)
}
