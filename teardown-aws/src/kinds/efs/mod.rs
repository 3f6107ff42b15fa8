//! Elastic File System.

mod access_point;
mod file_system;
mod mount_target;

use aws_sdk_efs::types::LifeCycleState;

pub(super) use access_point::AccessPoints;
pub(super) use file_system::FileSystems;
pub(super) use mount_target::MountTargets;

use super::Found;

pub(crate) const ACCESS_POINT: &str = "efs:access-point";
pub(crate) const FILE_SYSTEM: &str = "efs:file-system";
pub(crate) const MOUNT_TARGET: &str = "efs:mount-target";

fn unless_deleted(found: Found, state: Option<&LifeCycleState>) -> Option<Found> {
    (state != Some(&LifeCycleState::Deleted))
        .then(|| found.draining(state == Some(&LifeCycleState::Deleting)))
}
