//! Kubernetes targets.

use std::path::PathBuf;

use clap::Args;
use teardown_core::{StartError, async_trait};
use teardown_k8s::{Kubernetes, Target as Objects};

use crate::{Platform, SweepTarget, Target};

pub(super) struct KubernetesPlatform;

/// Kubernetes objects. The namespaces, the selector and the resources add up; the first two together need `in-namespace`.
#[derive(Args)]
pub(super) struct Flags {
    /// A Kubernetes namespace to delete, with all its content; repeatable
    #[arg(long = "namespace", value_name = "NS")]
    namespaces: Vec<String>,
    /// Labels that owned Kubernetes objects have; repeatable, and all must match
    #[arg(long, value_name = "K=V[,K=V]")]
    selector: Vec<String>,
    /// One Kubernetes object, with its dependents; repeatable
    #[arg(long = "resource", value_name = "KIND/NAME")]
    resources: Vec<String>,
    /// Where --selector and --resource apply [default: everywhere, and the context's namespace]
    #[arg(long, value_name = "NS")]
    in_namespace: Option<String>,
    /// Finish Kubernetes deletions that have begun, and start no others
    #[arg(long)]
    only_terminating: bool,
    #[command(flatten)]
    access: Access,
    /// For saved plans: the context's namespace when the plan was made
    #[arg(long, value_name = "NS", hide = true)]
    context_namespace: Option<String>,
}

#[derive(Args)]
pub(super) struct SweepFlags {
    /// Sweep the Kubernetes namespaces that have these labels; each is an owner
    #[arg(long, value_name = "K=V", required = true)]
    selector: Vec<String>,
    #[command(flatten)]
    access: Access,
}

#[derive(Args)]
struct Access {
    /// The kubeconfig [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

impl Access {
    fn connect(&self, mut objects: Objects) -> Result<Kubernetes, StartError> {
        objects = self.kubeconfig.iter().fold(objects, Objects::kubeconfig);
        objects = self.context.iter().fold(objects, Objects::context);
        Kubernetes::new(&objects)
    }
}

impl Flags {
    fn connect(&self) -> Result<Kubernetes, StartError> {
        let mut objects = Objects::default().only_terminating(self.only_terminating);
        objects = self.namespaces.iter().fold(objects, Objects::namespace);
        if !self.selector.is_empty() {
            objects = objects.selector(self.selector.join(","));
        }
        objects = self.resources.iter().fold(objects, Objects::resource);
        objects = self
            .in_namespace
            .iter()
            .fold(objects, Objects::in_namespace);
        let cluster = self.access.connect(objects)?;
        Ok(self
            .context_namespace
            .iter()
            .fold(cluster, Kubernetes::with_context_namespace))
    }
}

#[async_trait]
impl Platform for KubernetesPlatform {
    const NAME: &str = "kubernetes";
    const STAGE: &str = "kubernetes";
    type Flags = Flags;
    type SweepFlags = SweepFlags;

    async fn target(&self, flags: Flags) -> Result<Target, StartError> {
        let cluster = flags.connect()?;
        let selector = cluster.selector();
        Ok(Target::new(cluster, selector))
    }

    async fn sweep(&self, flags: SweepFlags) -> Result<SweepTarget, StartError> {
        let namespaces = Objects::default().sweeping(flags.selector.join(","));
        Ok(SweepTarget::new(flags.access.connect(namespaces)?).owners_by_kind("namespace"))
    }

    /// A named object is looked for in the context's namespace, which may be another one by then.
    fn flags_to_save(&self, flags: Flags) -> Result<Vec<String>, StartError> {
        if flags.resources.is_empty()
            || flags.in_namespace.is_some()
            || flags.context_namespace.is_some()
        {
            return Ok(Vec::new());
        }
        Ok(vec![format!(
            "--context-namespace={}",
            flags.connect()?.context_namespace()
        )])
    }
}
