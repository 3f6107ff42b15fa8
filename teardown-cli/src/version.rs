use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const CURRENT: u32 = 1;

/// The version of this format.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "u32", into = "u32")]
#[schemars(extend("const" = CURRENT))]
pub(crate) struct Version;

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        let refusal =
            || format!("it is version {version}, and this teardown reads version {CURRENT}");
        (version == CURRENT).then_some(Self).ok_or_else(refusal)
    }
}

impl From<Version> for u32 {
    fn from(_: Version) -> Self {
        CURRENT
    }
}
