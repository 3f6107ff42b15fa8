//! Stands in for `mod.rs` in a build without the `environments` feature.

use teardown_core::{Remedy, Resource, Tags};

use crate::{
    discovery::Inventory,
    kinds::{Handler, unsupported::Unsupported},
    session::Session,
};

pub(crate) const CLOUD_CONTROL: &str = "";

pub(crate) static HANDLERS: &[&dyn Handler] = &[];
pub(crate) static OTHERS: Unsupported = Unsupported;

#[derive(Debug, Default)]
pub(crate) struct Memory {}

pub(crate) fn remedies() -> Vec<Remedy> {
    Vec::new()
}

pub(crate) async fn list_managers(_: &mut Inventory<'_>) {}

pub(crate) async fn list_managers_on_sign(_: &mut Inventory<'_>) {}

pub(crate) async fn bind(_: &mut Inventory<'_>) {}

pub(crate) fn explain(_: &Session<'_>, resource: Resource) -> Resource {
    resource
}

pub(crate) fn claims(_: &Session<'_>, _: &Resource) -> bool {
    false
}

pub(crate) fn goes_by_stack(_: &Resource) -> bool {
    false
}

pub(crate) fn holds_data(_: &str) -> bool {
    false
}

pub(crate) fn cluster_terms(_: &Session<'_>) -> Vec<Tags> {
    Vec::new()
}
