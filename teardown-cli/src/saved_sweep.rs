//! A sweep as plain data, and the file of `sweep --out` and `sweep --plan`.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use teardown_core::{SweepReport, Timestamp, input};

use crate::{
    args::{OwnerArgs, SweepArgs},
    choices::{Choices, DataChoice, LimitArgs},
    config,
    failure::Failure,
    recipe::Recipe,
    saved_plan::SIZE_LIMIT,
    targets::{Platforms, Purpose, make_paths_absolute},
    version::Version,
};

/// A sweep's list, and all that is needed to carry it out but credentials.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "the object that `sweep --out` writes"
)]
pub(crate) struct SavedSweep {
    version: Version,
    /// When it was made.
    #[schemars(with = "String")]
    saved: Timestamp,
    /// The place, rules, limits and choices.
    run: SweepRecipe,
    /// Nothing beyond this is deleted.
    pub(crate) list: SweepReport,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SweepRecipe {
    /// Target flags of the command line, each as `--NAME` or `--NAME=VALUE`.
    pub(crate) flags: Vec<String>,
    /// The config whose plugin is swept.
    pub(crate) config: Option<PathBuf>,
    pub(crate) owners: OwnerArgs,
    pub(crate) limits: LimitArgs,
    pub(crate) choices: Choices,
}

impl SweepRecipe {
    /// Builds the recipe from the saved sweep, then the config, then the flags. Also returns the config's own recipe.
    pub(crate) fn of(
        args: &SweepArgs,
        saved: Option<&SavedSweep>,
        platforms: &Platforms,
    ) -> Result<(Self, Option<Recipe>), Failure> {
        let mut recipe = saved.map(|it| it.run.clone()).unwrap_or_default();
        let flags = args.place.all();
        if !flags.is_empty() || args.config.is_some() {
            recipe.flags = flags.into_iter().map(Into::into).collect();
            recipe.config.clone_from(&args.config);
        }
        let config = recipe
            .config
            .as_ref()
            .map(|path| config::read(path, platforms))
            .transpose()?;
        let mut choices = Choices::default();
        if let Some(config) = &config {
            let mut limits = config.limits.clone();
            limits.override_with(&recipe.limits);
            recipe.limits = limits;
            choices.add(&config.choices);
        }
        if saved.is_some() {
            // The saved sweep already has the config's choices from that time. Of its current choices, only those that
            // protect a resource count.
            choices = sparing(choices, &recipe.choices);
            choices.narrow(&mut recipe.choices).map_err(|_| {
                Failure::usage("the config's `data` or `only-kinds` differs from the saved sweep's; change the config, or save the sweep again")
            })?;
        }
        recipe.choices.add(&choices);
        if saved.is_some() {
            args.choices.narrow(&mut recipe.choices)?;
        }
        recipe.choices.add(&args.choices);
        recipe.limits.override_with(&args.limits);
        recipe.owners.override_with(&args.owners);
        Ok((recipe, config))
    }

    pub(crate) fn flags(&self) -> Vec<&str> {
        self.flags.iter().map(String::as_str).collect()
    }
}

/// The config's choices that may protect a resource which `saved` does not protect.
fn sparing(mut config: Choices, saved: &Choices) -> Choices {
    if config
        .only_kinds
        .iter()
        .all(|it| saved.only_kinds.contains(it))
    {
        config.only_kinds.clear();
    }
    let spares_data =
        |it: &DataChoice| *it != DataChoice::Delete && saved.data != Some(DataChoice::Keep);
    Choices {
        keep: config.keep,
        skip_kinds: config.skip_kinds,
        only_kinds: config.only_kinds,
        preflight: config.preflight,
        data: config.data.filter(spares_data),
        ..Choices::default()
    }
}

impl SavedSweep {
    pub(crate) fn new(
        mut run: SweepRecipe,
        list: SweepReport,
        platforms: &Platforms,
    ) -> Result<Self, Failure> {
        match &mut run.config {
            Some(path) => *path = std::path::absolute(&path)?,
            None => {
                let (platform, _) = platforms.parse(&run.flags(), Purpose::Sweep)?;
                make_paths_absolute(&mut run.flags, &platform.parser(Purpose::Sweep))?;
            }
        }
        Ok(Self {
            version: Version,
            saved: Timestamp::now(),
            run,
            list,
        })
    }

    pub(crate) fn read(path: &Path) -> Result<Self, Failure> {
        input::read_json(path, SIZE_LIMIT).map_err(|error| {
            Failure::usage(format!(
                "{error}; make a saved sweep with `teardown sweep --out FILE`"
            ))
        })
    }
}
