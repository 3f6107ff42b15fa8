//! Kubernetes targets.

use std::path::{Path, PathBuf};

use clap::Args;
use teardown_core::Builder;
use teardown_k8s::{Kubernetes, Target};

use super::Run;
use crate::failure::Failure;

#[derive(Debug, Args)]
#[group(id = "k8s")]
pub(super) struct Flags {
    /// A Kubernetes namespace to delete, with all its content; repeatable
    #[arg(long, value_name = "NS")]
    namespace: Vec<String>,
    /// Labels that owned Kubernetes objects have; repeatable, and all must match
    #[arg(long, value_name = "K=V")]
    selector: Vec<String>,
    /// One Kubernetes object, with its dependents; repeatable
    #[arg(long, value_name = "KIND/NAME")]
    resource: Vec<String>,
    /// Where --selector and --resource apply [default: everywhere, and the context's namespace]
    #[arg(long, value_name = "NS")]
    in_namespace: Option<String>,
    /// Finish Kubernetes deletions that have begun, and start no others
    #[arg(long)]
    only_terminating: bool,
    /// The kubeconfig [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// For saved plans: the context's namespace when the plan was made
    #[arg(long, value_name = "NS", hide = true)]
    context_namespace: Option<String>,
}

impl Flags {
    /// The first of these flags that was given.
    pub(super) fn given(&self) -> Option<&'static str> {
        let flags = [
            ("--namespace", !self.namespace.is_empty()),
            ("--selector", !self.selector.is_empty()),
            ("--resource", !self.resource.is_empty()),
            ("--in-namespace", self.in_namespace.is_some()),
            ("--only-terminating", self.only_terminating),
            ("--kubeconfig", self.kubeconfig.is_some()),
            ("--context", self.context.is_some()),
        ];
        flags
            .into_iter()
            .find_map(|(flag, given)| given.then_some(flag))
    }

    /// The context's namespace, if the target's meaning depends on it.
    pub(super) fn implied_namespace(&self) -> Result<Option<String>, Failure> {
        if self.resource.is_empty()
            || self.in_namespace.is_some()
            || self.context_namespace.is_some()
        {
            return Ok(None);
        }
        Ok(Some(self.cluster()?.context_namespace().into()))
    }

    pub(super) fn add_to(&self, run: Run<'_>) -> Result<Builder, Failure> {
        let cluster = self.cluster()?;
        let selector = cluster.selector();
        Ok(run.with(cluster, selector))
    }

    fn cluster(&self) -> Result<Kubernetes, Failure> {
        let mut target = Target::default().only_terminating(self.only_terminating);
        target = self.namespace.iter().fold(target, Target::namespace);
        if !self.selector.is_empty() {
            target = target.selector(self.selector.join(","));
        }
        target = self.resource.iter().fold(target, Target::resource);
        target = self.in_namespace.iter().fold(target, Target::in_namespace);
        target = self.kubeconfig.iter().fold(target, Target::kubeconfig);
        target = self.context.iter().fold(target, Target::context);
        Ok(self.context_namespace.iter().fold(
            Kubernetes::new(&target)?,
            Kubernetes::with_context_namespace,
        ))
    }
}

/// The provider for a sweep of the namespaces that match `labels`.
pub(crate) fn sweeping(
    labels: &str,
    kubeconfig: Option<&Path>,
    context: Option<&str>,
) -> Result<Kubernetes, Failure> {
    let target = kubeconfig
        .into_iter()
        .fold(Target::default().sweeping(labels), Target::kubeconfig);
    Ok(Kubernetes::new(
        &context.into_iter().fold(target, Target::context),
    )?)
}
