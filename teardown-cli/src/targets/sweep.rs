//! Where a sweep looks.

use std::path::PathBuf;

use clap::Args;
use teardown_core::{Builder, CancellationToken, Sweep, SweepReport};

use crate::failure::Failure;

#[derive(Debug, Args)]
#[command(next_help_heading = "Target")]
#[command(group = clap::ArgGroup::new("place").required(true).args(["aws_region", "gcp_project", "selector"]))]
pub(crate) struct SweepPlace {
    /// An AWS region to sweep; repeatable. An owner with anything in another is skipped
    #[arg(long, value_name = "REGION")]
    aws_region: Vec<String>,
    /// A role to assume first
    #[arg(long, value_name = "ARN", conflicts_with_all = ["gcp_project", "selector"])]
    aws_role: Option<String>,
    /// A Google Cloud project to sweep
    #[arg(long, value_name = "PROJECT")]
    gcp_project: Option<String>,
    /// Sweep the Kubernetes namespaces that have these labels; each is an owner
    #[arg(long, value_name = "K=V")]
    selector: Vec<String>,
    /// The kubeconfig [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["aws_region", "gcp_project"])]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME", conflicts_with_all = ["aws_region", "gcp_project"])]
    context: Option<String>,
}

impl SweepPlace {
    #[cfg_attr(
        not(any(feature = "aws", feature = "gcp", feature = "k8s")),
        expect(unused_variables, reason = "no provider")
    )]
    pub(crate) async fn sweep(
        &self,
        builder: Builder,
        rules: Sweep,
        cancel: CancellationToken,
    ) -> Result<SweepReport, Failure> {
        match (self.aws_region.first(), &self.gcp_project) {
            #[cfg(feature = "aws")]
            (Some(region), _) => {
                let mut config = teardown_aws::load_config(region).await;
                if let Some(role) = &self.aws_role {
                    config = teardown_aws::assume_role(&config, role).await?;
                }
                Ok(builder
                    .sweep(
                        teardown_aws::Aws::in_regions(&config, &self.aws_region)?,
                        rules,
                        cancel,
                    )
                    .await?)
            }
            #[cfg(feature = "gcp")]
            (None, Some(project)) => Ok(builder
                .sweep(super::gcp::provider(project)?, rules, cancel)
                .await?),
            #[cfg(feature = "k8s")]
            (None, None) => {
                let (kubeconfig, context) = (self.kubeconfig.as_deref(), self.context.as_deref());
                let cluster = super::k8s::sweeping(&self.selector.join(","), kubeconfig, context)?;
                Ok(builder
                    .sweep(cluster, rules.owners_by_kind("namespace"), cancel)
                    .await?)
            }
            #[allow(
                unreachable_patterns,
                reason = "reached only when a provider's feature is off"
            )]
            _ => Err(Failure::usage("this build leaves out that provider")),
        }
    }
}
