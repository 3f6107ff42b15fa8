//! The file of `plan --out` and `destroy --plan`.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use teardown_core::{Preview, Timestamp, input};

use crate::{failure::Failure, recipe::Recipe, targets::Platforms, version::Version};

pub(crate) const SIZE_LIMIT: u64 = 1 << 30;

/// A plan, and all that is needed to carry it out but credentials.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "the object that `plan --out` writes")]
pub(crate) struct SavedPlan {
    version: Version,
    /// When it was made.
    #[schemars(with = "String")]
    saved: Timestamp,
    /// The target, limits and choices.
    pub(crate) run: Recipe,
    /// Nothing beyond this is deleted.
    pub(crate) plan: Preview,
}

impl SavedPlan {
    pub(crate) fn new(
        mut run: Recipe,
        plan: Preview,
        platforms: &Platforms,
    ) -> Result<Self, Failure> {
        run.stages.retain(|stage| {
            !(stage.targets.is_empty() && stage.steps.is_empty() && stage.plugins.is_empty())
        });
        run.stages
            .iter_mut()
            .flat_map(|stage| &mut stage.targets)
            .try_for_each(|target| target.make_portable(platforms))?;
        Ok(Self {
            version: Version,
            saved: Timestamp::now(),
            run,
            plan,
        })
    }

    pub(crate) fn read(path: &Path) -> Result<Self, Failure> {
        input::read_json(path, SIZE_LIMIT).map_err(|error| {
            Failure::usage(format!(
                "{error}; make a saved plan with `teardown plan --out FILE`"
            ))
        })
    }
}
