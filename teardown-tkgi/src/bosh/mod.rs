//! The provider for a BOSH Director.

mod client;
mod configs;
mod deployments;
mod disks;
mod errands;
mod tasks;

use std::fmt;

use futures::future::join_all;
use teardown_core::{
    Context, Identity, Key, Mark, Owner, Remedy, Resource, Result, Sink, StartError, async_trait,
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
    director: Director,
    /// The tasks that this run has started or adopted.
    watched: Memory<u64>,
    /// Each remedy that has been applied, with its deployment.
    remedied: Memory<(&'static str, Key)>,
}

impl Bosh {
    /// `access` needs a [password](Access::with_password). The port is 25555 unless its address has one.
    pub fn new(access: Access) -> Result<Self, StartError> {
        Ok(Self {
            director: Director::new(access)?,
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
        let mut disks = Vec::new();
        let deployment = async {
            let deployment = deployments::read(self, cx, name).await?;
            disks = sink
                .list(
                    disks::KIND,
                    disks::list(self, cx, name, deployment.as_ref()),
                )
                .await;
            if let Some(note) = errands::announcement(self, cx, name).await? {
                sink.note(note);
            }
            Ok(Vec::from_iter(deployment.map(|it| it.resource)))
        };
        let deployment = sink.list(deployments::KIND, deployment).await;
        if let Some(note) = disks::expiry_note(cx, &disks) {
            sink.note(note);
        }
        let parts: Vec<Resource> = configs.into_iter().chain(disks).collect();
        for deployment in deployment {
            sink.found(deployment.uses_all(parts.iter().map(|it| it.key.clone())));
        }
        parts.into_iter().for_each(|it| sink.found(it));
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
                "The cluster is not drained, so its volumes and balancers may be left, or go with its VMs.",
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
