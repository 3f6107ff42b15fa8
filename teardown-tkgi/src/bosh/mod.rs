//! The provider for a BOSH Director.

mod client;
mod configs;
mod deployments;
mod disks;
mod errands;
mod tasks;

use std::{fmt, sync::Arc};

use futures::future::join_all;
use teardown_core::{
    Context, Gap, Identity, Key, Mark, Owner, Remedy, Resource, Result, Sink, StartError,
    async_trait,
    kit::{ByKind, KindHandler},
};

use self::client::Director;
use crate::{
    Access,
    access::{about, required},
    memory::Memory,
};

/// BOSH has no tags of ownership, so this one says which deployment a resource is of, or is named after.
const DEPLOYMENT: &str = "bosh-deployment";

/// Deletes deployments from one BOSH Director, with their orphaned disks and their configs. It is experimental.
pub struct Bosh {
    director: Arc<Director>,
    /// The tasks that this run has started or adopted.
    watched: Memory<u64>,
    /// Each remedy that has been applied, with its deployment.
    remedied: Memory<(&'static str, Key)>,
}

impl Bosh {
    /// `access` needs a [password](Access::with_password). The port is 25555 unless its address has one.
    pub fn new(access: Access) -> Result<Self, StartError> {
        Ok(Self {
            director: Arc::new(Director::new(access)?),
            watched: Memory::default(),
            remedied: Memory::default(),
        })
    }

    /// Reads `BOSH_ENVIRONMENT`, `BOSH_CLIENT`, `BOSH_CLIENT_SECRET` and `BOSH_CA_CERT`.
    pub fn from_env() -> Result<Self, StartError> {
        let access = Access::new(required("BOSH_ENVIRONMENT")?)
            .with_password(
                required("BOSH_CLIENT")?.trim(),
                required("BOSH_CLIENT_SECRET")?,
            )
            .with_ca_from(&["BOSH_CA_CERT"])?;
        Self::new(access).map_err(|error| about("BOSH_ENVIRONMENT", &error))
    }

    /// The owner, known as `id`, of the deployment with this name.
    pub fn owner(id: &str, deployment: &str) -> Owner {
        Owner::new(id).tags([(DEPLOYMENT, deployment)])
    }

    async fn discover_deployment(&self, cx: &Context, sink: &Sink, name: &str) {
        let configs = sink
            .list(configs::KIND, configs::list(self, cx, name))
            .await;
        let deployment = deployments::read(&self.director, cx, name)
            .await
            .unwrap_or_else(|error| {
                // If it is skipped and alive, its disks and configs have to stay.
                sink.gap(Gap::new(deployments::KIND, error).even_if_skipped());
                None
            });
        let disks = sink
            .list(
                disks::KIND,
                disks::list(self, cx, name, deployment.as_ref()),
            )
            .await;
        if let Some(deployment) = deployment.as_ref().filter(|it| !cx.keeps(&it.resource))
            && let Some(note) = errands::announcement(self, cx, deployment).await
        {
            sink.note(note);
        }
        if let Some(note) = disks::expiry_note(cx, &disks) {
            sink.note(note);
        }
        let parts: Vec<Resource> = configs.into_iter().chain(disks).collect();
        if let Some(deployment) = deployment {
            sink.found(
                deployment
                    .resource
                    .uses_all(parts.iter().map(|it| it.key.clone())),
            );
        }
        parts.into_iter().for_each(|it| sink.found(it));
    }
}

/// Lets the provider of a later stage ask about a deployment.
pub(crate) struct Lookout(Arc<Director>);

impl Lookout {
    pub(crate) fn new(bosh: &Bosh) -> Self {
        Self(bosh.director.clone())
    }

    /// Whether it exists, and a keep mark or one of the run's rules keeps it.
    pub(crate) async fn is_kept(&self, cx: &Context, name: &str) -> Result<bool> {
        let deployment = deployments::read(&self.0, cx, name).await?;
        Ok(deployment.is_some_and(|it| cx.keeps(&it.resource)))
    }
}

#[async_trait]
impl ByKind for Bosh {
    const NAME: &str = "bosh";

    fn handlers(&self) -> &[&dyn KindHandler<Self>] {
        &[&deployments::Deployments, &disks::Disks, &configs::Configs]
    }

    fn marks(&self) -> Vec<Mark> {
        vec![Mark::value_of(DEPLOYMENT)]
    }

    fn remedies(&self) -> Vec<Remedy> {
        vec![
            Remedy::new(
                errands::SKIP,
                "The cluster is not drained, so its volumes and load balancers may be left \
                 behind, or be deleted with its VMs.",
            ),
            Remedy::new(
                deployments::FORCE,
                "BOSH forgets the VMs and disks that it fails to delete, and they go on existing.",
            ),
        ]
    }

    async fn identify(&self, cx: &Context) -> Result<Identity> {
        let info = self.director.sign_in(cx).await?;
        let description = format!("BOSH Director {} ({})", info.name, self.director.address());
        Ok(Identity::new(&info.uuid, description).with_principal(Some(self.director.user())))
    }

    async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()> {
        let terms = cx.selector().owners().flat_map(Owner::terms);
        let names = terms.filter_map(|tags| tags.get(DEPLOYMENT));
        join_all(Vec::from_iter(
            names.map(|name| self.discover_deployment(cx, sink, name)),
        ))
        .await;
        Ok(())
    }
}

impl fmt::Debug for Bosh {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Bosh")
            .field(&self.director.address())
            .finish()
    }
}
