//! TKGI clusters, through BOSH and then NSX-T.

use clap::{Args, ValueEnum};
use teardown_core::{StartError, async_trait};
use teardown_tkgi::{Bosh, Cluster, Nsx};

use crate::{NoFlags, Platform, Target, parse_pair};

pub(super) struct TkgiPlatform;

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    Bosh,
    Nsx,
}

/// A TKGI cluster.
#[derive(Args)]
pub(super) struct Flags {
    /// A TKGI cluster, to be deleted from BOSH and then from NSX-T (experimental)
    #[arg(long = "tkgi-cluster", value_name = "UUID")]
    cluster: Cluster,
    /// Delete the TKGI cluster only from bosh, or only from nsx
    #[arg(long = "tkgi-only", value_name = "PART")]
    only: Option<Part>,
    /// A further NSX tag, as SCOPE=TAG, that by itself marks an object as the TKGI cluster's; repeatable
    #[arg(long = "nsx-tag", value_name = "K=V", value_parser = parse_pair)]
    nsx_tags: Vec<(String, String)>,
}

#[async_trait]
impl Platform for TkgiPlatform {
    const NAME: &str = "tkgi";
    type Flags = Flags;
    type SweepFlags = NoFlags;

    async fn target(&self, flags: Flags) -> Result<Target, StartError> {
        let in_bosh = flags.cluster.in_bosh();
        let further = flags.nsx_tags.into_iter().map(|pair| [pair]);
        let in_nsx = further.fold(flags.cluster.in_nsx(), |owner, tag| owner.tags(tag));
        // Leaving out a part whose variables are missing would report a false clean.
        let or_only = |part: &'static str, other: &'static str| {
            move |error| {
                StartError::Input(format!("{error}; to skip {part}, give --tkgi-only {other}"))
            }
        };
        Ok(match flags.only {
            Some(Part::Bosh) => Target::new(Bosh::from_env()?, in_bosh),
            Some(Part::Nsx) => Target::new(Nsx::from_env()?, in_nsx),
            None => {
                let bosh = Bosh::from_env().map_err(or_only("BOSH", "nsx"))?;
                let nsx = Nsx::from_env().map_err(or_only("NSX", "bosh"))?;
                let nsx = nsx.after(&bosh);
                Target::new(bosh, in_bosh).then(nsx, in_nsx)
            }
        })
    }
}
