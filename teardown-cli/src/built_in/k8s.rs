//! Kubernetes targets.

use std::{
    collections::BTreeMap,
    io,
    os::unix::fs::FileTypeExt,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use clap::Args;
use teardown_core::{StartError, async_trait};
use teardown_k8s::{Kubernetes, Manifest, Target as Objects};

use crate::{Platform, SweepTarget, Target};

pub(super) struct KubernetesPlatform;

/// Kubernetes objects. The targets add up; a namespace beside another target needs `in-namespace`.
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
    /// A Helm release, with what it still owns; repeatable
    #[arg(long = "helm-release", value_name = "NAME")]
    helm_releases: Vec<String>,
    /// The objects in a file, a directory or stdin, as with `kubectl delete -f`; repeatable
    #[arg(long = "manifest", value_name = "FILE|DIR|-")]
    manifests: Vec<PathBuf>,
    /// Everything in the cluster that has been terminating for longer than --stuck-after
    #[arg(long)]
    all_terminating: bool,
    /// The namespace in which to look for the other targets [default: everywhere for --selector, else the context's namespace]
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
    /// For saved plans: the names that the manifests had when the plan was made
    #[arg(long, value_name = "JSON", hide = true)]
    saved_manifest: Vec<String>,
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

/// Caches a piped manifest, because saving a plan reads the manifest again and a pipe can be read only once.
fn read_manifest(path: &Path) -> Result<Manifest, StartError> {
    static PIPED: Mutex<BTreeMap<PathBuf, Manifest>> = Mutex::new(BTreeMap::new());
    let mut piped = PIPED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(manifest) = piped.get(path) {
        return Ok(manifest.clone());
    }
    let manifest = if path == Path::new("-") {
        Manifest::from_reader("stdin", io::stdin())?
    } else if path.metadata().is_ok_and(|it| it.file_type().is_fifo()) {
        Manifest::read(path)?
    } else {
        return Manifest::read(path);
    };
    piped.insert(path.into(), manifest.clone());
    Ok(manifest)
}

impl Flags {
    fn manifests(&self) -> Result<Vec<Manifest>, StartError> {
        if !self.saved_manifest.is_empty() {
            let saved = self.saved_manifest.iter();
            return saved
                .map(|it| Manifest::from_reader("the saved plan's manifest", it.as_bytes()))
                .collect();
        }
        self.manifests.iter().map(|it| read_manifest(it)).collect()
    }

    fn connect(&self) -> Result<Kubernetes, StartError> {
        let mut objects = Objects::default()
            .only_terminating(self.only_terminating)
            .all_terminating(self.all_terminating);
        objects = self
            .helm_releases
            .iter()
            .fold(objects, Objects::helm_release);
        objects = self
            .manifests()?
            .into_iter()
            .fold(objects, Objects::manifest);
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

    /// Saves the namespace and the manifests' names. When the plan is carried out, the context may have another
    /// namespace, and the manifests may have changed or gone.
    fn flags_to_save(&self, flags: Flags) -> Result<Vec<String>, StartError> {
        let mut saved = Vec::new();
        let names_objects = !(flags.resources.is_empty()
            && flags.helm_releases.is_empty()
            && flags.manifests.is_empty());
        if names_objects && flags.in_namespace.is_none() && flags.context_namespace.is_none() {
            saved.push(format!(
                "--context-namespace={}",
                flags.connect()?.context_namespace()
            ));
        }
        if flags.saved_manifest.is_empty() {
            saved.extend(
                flags
                    .manifests()?
                    .iter()
                    .map(|it| format!("--saved-manifest={it}")),
            );
        }
        Ok(saved)
    }
}
