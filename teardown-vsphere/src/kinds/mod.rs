//! One handler for each kind.

pub(crate) mod folder;
pub(crate) mod label;
pub(crate) mod placement;
pub(crate) mod policy;
pub(crate) mod vm;
pub(crate) mod volume;

use teardown_core::{
    Context, Item, Key, Result,
    kit::{KindHandler, Operation},
};

use crate::{VSphere, api::Task};

pub(crate) const HANDLERS: &[&dyn KindHandler<VSphere>] = &[
    &vm::Machines,
    &volume::Volumes,
    &folder::Folders,
    &policy::Policies,
    &placement::GROUPS,
    &placement::RULES,
    &label::TAGS,
    &label::CATEGORIES,
];

/// A running cluster makes volumes and attaches them, so they go after its last VM.
fn machines_are_gone() -> Key {
    Key::barrier("machines")
}

/// The tag is the only proof for most of a cluster, so it goes after everything else in every vCenter.
fn only_tags_are_left() -> Key {
    Key::barrier("tags")
}

/// Follows the task that ends a delete. A look at the resource confirms its success.
async fn follow(vsphere: &VSphere, cx: &Context, item: &Item, task: &str) -> Result<Operation> {
    Ok(match vsphere.vcenter(&item.key)?.task(cx, task).await? {
        Task::Running => Operation::Running,
        Task::Failed(error) => Operation::Failed(error),
        Task::Succeeded | Task::Forgotten => Operation::Unknown,
    })
}
