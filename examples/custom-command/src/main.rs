//! The teardown command, with Acme's cloud as a platform.

use std::{path::PathBuf, process::ExitCode};

use acme::Acme;
use acme_sdk::Client;
use teardown_cli::{App, Metadata, Platform, SweepTarget, Target};
use teardown_core::{StartError, async_trait};

fn main() -> ExitCode {
    App::new().platform(AcmePlatform).run()
}

struct AcmePlatform;

/// A cluster in Acme's cloud.
#[derive(clap::Args)]
struct Flags {
    /// The directory that holds the cloud
    #[arg(long = "acme-cloud", value_name = "DIR")]
    cloud: PathBuf,
    /// The cluster's id
    #[arg(long = "acme-cluster", value_name = "ID")]
    cluster: String,
}

#[derive(clap::Args)]
struct SweepFlags {
    /// The directory that holds the cloud to sweep
    #[arg(long = "acme-cloud", value_name = "DIR")]
    cloud: PathBuf,
}

/// The `acme` section of a `metadata.json`.
#[derive(serde::Deserialize)]
struct Section {
    cloud: PathBuf,
}

/// The path is also the account, which a saved plan checks, so it must not depend on the working directory.
fn connect(cloud: PathBuf) -> Result<Acme, StartError> {
    let refuse = |error| StartError::Input(format!("{}: {error}", cloud.display()));
    Ok(Acme(Client::new(cloud.canonicalize().map_err(refuse)?)))
}

#[async_trait]
impl Platform for AcmePlatform {
    const NAME: &str = "acme";
    type Flags = Flags;
    type SweepFlags = SweepFlags;

    async fn target(&self, flags: Flags) -> Result<Target, StartError> {
        Ok(Target::new(
            connect(flags.cloud)?,
            acme::cluster(&flags.cluster),
        ))
    }

    async fn cluster(&self, metadata: &Metadata) -> Result<Target, StartError> {
        let Section { cloud } = metadata.section(Self::NAME)?;
        Ok(Target::new(
            connect(cloud)?,
            acme::cluster(&metadata.infra_id()?),
        ))
    }

    async fn sweep(&self, flags: SweepFlags) -> Result<SweepTarget, StartError> {
        Ok(SweepTarget::new(connect(flags.cloud)?))
    }
}
