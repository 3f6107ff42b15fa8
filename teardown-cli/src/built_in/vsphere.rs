//! OpenShift clusters on VMware vSphere.

use teardown_core::{StartError, async_trait};
use teardown_vsphere::VSphere;

use crate::{Metadata, NoFlags, Platform, Target};

pub(super) struct VSpherePlatform;

#[async_trait]
impl Platform for VSpherePlatform {
    const NAME: &str = "vsphere";
    const METADATA_HAS_CREDENTIALS: bool = true;
    type Flags = NoFlags;
    type SweepFlags = NoFlags;

    async fn target(&self, _: NoFlags) -> Result<Target, StartError> {
        Err(StartError::Input(
            "a cluster on vSphere is named by --dir, or by the table [cluster]".into(),
        ))
    }

    async fn cluster(&self, metadata: &Metadata) -> Result<Target, StartError> {
        let cluster = teardown_vsphere::Metadata::try_from(metadata)?;
        Ok(Target::new(VSphere::new(&cluster)?, cluster.owner()))
    }
}
