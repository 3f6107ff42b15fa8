//! Turns flags into providers and selectors, by way of the platform whose flags they are.

mod flags;
mod registry;

pub(crate) use flags::{PlatformFlags, TargetFlags, is_path, make_paths_absolute};
pub(crate) use registry::{AnyPlatform, Platforms, Purpose};
