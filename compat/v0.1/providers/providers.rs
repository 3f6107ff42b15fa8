//! Uses every public item of version 0.1 of the cloud providers. It is compiled, and never run.

// This file can never be edited, so no later lint or deprecation may stop its build.
#![allow(warnings, clippy::all)]

use std::fmt::Debug;

use teardown_core::Provider;

fn is_provider<T: Provider + Debug + Unpin>() {}

fn is_value<T: Clone + Debug + Send + Sync + Unpin + 'static>() {}

fn is_comparable<T: Eq>() {}

fn sendable<F: Future + Send>(future: F) -> F {
    future
}

pub mod aws {
    use std::path::Path;

    use teardown_aws::{
        Aws, BehaviorVersion, Credentials, Metadata, Region, SdkConfig, SharedCredentialsProvider,
        assume_role, load_config, owner_of,
    };
    use teardown_core::{Owner, StartError, Tags};

    pub fn traits() {
        crate::is_provider::<Aws>();
        crate::is_value::<Metadata>();
    }

    pub async fn cluster(dir: &Path) -> Result<(Aws, Owner), StartError> {
        let metadata: Metadata = Metadata::read(dir)?;
        let region: &str = metadata.region();
        let config: SdkConfig = crate::sendable(load_config(region)).await;
        Ok((Aws::for_cluster(&config, &metadata), metadata.owner()))
    }

    pub fn metadata_by_name(dir: String) -> Result<Metadata, StartError> {
        Metadata::read(dir)
    }

    pub async fn as_role(config: &SdkConfig, role: &str) -> Result<SdkConfig, StartError> {
        crate::sendable(assume_role(config, role)).await
    }

    pub fn own_config() -> SdkConfig {
        let keys = Credentials::new("dummy", "dummy", None, None, "example");
        SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::new("us-east-1"))
            .credentials_provider(SharedCredentialsProvider::new(keys))
            .endpoint_url("http://127.0.0.1:5000")
            .build()
    }

    pub fn regions(config: &SdkConfig, regions: &[String]) -> [Result<Aws, StartError>; 2] {
        [
            Aws::in_regions(config, regions),
            Aws::in_regions::<&str>(config, ["us-east-1"]),
        ]
    }

    pub fn owners(tags: Tags) -> [Owner; 2] {
        [owner_of(tags), owner_of([("env", "ci")])]
    }
}

pub mod gcp {
    use std::path::Path;

    use teardown_core::{Owner, StartError};
    use teardown_gcp::{Access, Credentials, Gcp, Metadata, Target, auth};

    pub fn traits() {
        crate::is_provider::<Gcp>();
        crate::is_value::<Access>();
        crate::is_value::<Metadata>();
        crate::is_value::<Target>();
        crate::is_comparable::<Metadata>();
        crate::is_comparable::<Target>();
    }

    pub fn cluster(dir: &Path) -> Result<(Gcp, Owner, String), StartError> {
        let metadata: Metadata = Metadata::read(dir)?;
        let region: &str = metadata.region();
        let region = region.to_owned();
        let target = Target::from(metadata);
        Ok((
            Gcp::new(&target, Access::from_env()?),
            target.owner(),
            region,
        ))
    }

    pub fn labelled(labels: Vec<(String, String)>) -> Result<Gcp, StartError> {
        let target: Target = Target::labelled::<String, String>("acme-dev", labels)?;
        let project: &str = target.project();
        Gcp::in_project(
            project,
            Access::token("dummy")?.with_endpoint("http://127.0.0.1:5001")?,
        )
    }

    pub fn key_files(path: &Path) -> [Result<Access, StartError>; 2] {
        [Access::file(path), Access::file("key.json")]
    }

    pub fn own_credentials(
        credentials: auth::credentials::Credentials,
    ) -> Result<(Access, Gcp, Gcp), StartError> {
        let credentials: Credentials = credentials;
        let target = Target::labelled("acme-dev", [("env", "ci")])?;
        Ok((
            Access::from(credentials.clone()),
            Gcp::new(&target, credentials.clone()),
            Gcp::in_project("acme-dev", credentials)?,
        ))
    }
}

pub mod kubernetes {
    use std::path::Path;

    use teardown_core::{Selector, StartError};
    use teardown_k8s::{
        Kubernetes, Target,
        kube::{Client, Config},
    };

    pub fn traits() {
        crate::is_provider::<Kubernetes>();
        crate::is_value::<Target>();
        crate::is_comparable::<Target>();
    }

    pub fn target(kubeconfig: &Path, context: String) -> Result<Target, StartError> {
        let target = Target::default()
            .namespace("shop")
            .selector("app=web")
            .resource("secret/db")
            .in_namespace("shop")
            .only_terminating(true)
            .kubeconfig(kubeconfig)
            .context(context);
        let checked: Result<(), StartError> = target.validate();
        checked.map(|()| target)
    }

    pub fn sweep() -> Result<Kubernetes, StartError> {
        Kubernetes::new(&Target::default().sweeping("purpose=e2e"))
    }

    pub fn with_config(
        config: Config,
        target: &Target,
    ) -> Result<(Selector, Kubernetes), StartError> {
        let cluster = Kubernetes::with_config(config, target)?.with_context_namespace("shop");
        Ok((cluster.selector(), cluster))
    }

    pub fn with_client(client: Client, target: &Target) -> Result<String, StartError> {
        let cluster = Kubernetes::with_client(client, target)?;
        let namespace: &str = cluster.context_namespace();
        Ok(namespace.to_owned())
    }
}
