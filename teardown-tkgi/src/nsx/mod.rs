//! The provider for an NSX-T Manager, by both its Manager API and its Policy API.

mod addresses;
mod client;
mod describe;
mod errors;
mod handler;
mod holders;
mod links;
mod object;
mod scan;
mod types;

use std::fmt;

use teardown_core::{
    Context, Error, Identity, Item, Key, Mark, Owner, Remedy, Resource, Result, Sink, StartError,
    async_trait,
    kit::{ByKind, KindHandler},
};

use self::client::Manager;
use crate::{
    Access, Bosh,
    access::{about, pem_from, required, variable},
    bosh::Lookout,
    cluster::deployment_of,
    memory::Memory,
};

const OVERRIDE: &str = "nsx.override-protection";
const DELETE_NODE_PORTS: &str = "nsx.delete-node-ports";

/// The scope of the mark of NCP, which is NSX's container plugin; of TKGI's own; and of the one on a master's port.
const SCOPES: [&str; 3] = ["ncp/cluster", "pks/cluster", "pks/k8smastervm"];
/// What comes before a cluster's id in a mark. TKGI's code has the first two, and its manual the third.
const PREFIXES: [&str; 3] = ["", "pks-", "tkgi-cluster-"];

/// Deletes a cluster's networks, balancers, firewall rules and addresses from NSX-T. It is experimental.
pub struct Nsx {
    manager: Manager,
    handlers: Vec<&'static dyn KindHandler<Self>>,
    /// The Director of an earlier stage.
    bosh: Option<Lookout>,
    /// The ids of the pools that floating addresses have been seen to come from.
    floating_pools: Memory<String>,
    /// The paths of a parent and of its part, where only a refusal showed that part. Later listings read it.
    rare_parts: Memory<(String, String)>,
    /// The addresses that this run has released. If one is allocated again, it is no longer the cluster's.
    released: Memory<Key>,
    /// Those whose release may or may not have taken effect.
    perhaps_released: Memory<Key>,
}

impl Nsx {
    /// `access` needs a password or a certificate. With both, NSX goes by the password.
    pub fn new(access: Access) -> Result<Self, StartError> {
        Ok(Self {
            manager: Manager::new(access)?,
            handlers: types::ALL
                .iter()
                .map(|it| it as &dyn KindHandler<Self>)
                .collect(),
            bosh: None,
            floating_pools: Memory::default(),
            rare_parts: Memory::default(),
            released: Memory::default(),
            perhaps_released: Memory::default(),
        })
    }

    /// Reads the variables of NSX's Terraform provider: `NSXT_MANAGER_HOST`, `NSXT_CA_FILE`, and either
    /// `NSXT_USERNAME` with `NSXT_PASSWORD`, or `NSXT_CLIENT_AUTH_CERT_FILE` with `NSXT_CLIENT_AUTH_KEY_FILE`.
    pub fn from_env() -> Result<Self, StartError> {
        const CERTIFICATE: &str = "NSXT_CLIENT_AUTH_CERT_FILE";
        const KEY: &str = "NSXT_CLIENT_AUTH_KEY_FILE";
        let mut access = Access::new(required("NSXT_MANAGER_HOST")?)
            .with_ca_from(&["NSXT_CA_FILE", "NSXT_CA"])?;
        if let Some(password) = variable("NSXT_PASSWORD") {
            access = access.with_password(required("NSXT_USERNAME")?.trim(), password);
        } else if let Some(certificate) = pem_from(&[CERTIFICATE, "NSXT_CLIENT_AUTH_CERT"])? {
            let key =
                pem_from(&[KEY, "NSXT_CLIENT_AUTH_KEY"])?.map_or_else(|| required(KEY), Ok)?;
            access = access.with_certificate(&certificate, &key)?;
        } else {
            return Err(StartError::Input(format!(
                "neither NSXT_PASSWORD nor {CERTIFICATE} is set"
            )));
        }
        Self::new(access).map_err(|error| about("NSXT_MANAGER_HOST", &error))
    }

    /// Says that an earlier stage deletes the cluster from `bosh`.
    ///
    /// The ports of its VMs are then awaited, and if its deployment is kept, so is its network.
    #[must_use]
    pub fn after(mut self, bosh: &Bosh) -> Self {
        self.bosh = Some(Lookout::new(bosh));
        self
    }

    async fn has_a_kept_deployment(&self, cx: &Context) -> Result<bool> {
        let Some(bosh) = &self.bosh else {
            return Ok(false);
        };
        for owner in Vec::from_iter(cx.selector().owners()) {
            if bosh.is_kept(cx, &deployment_of(owner.id())).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The owner of whatever has one of TKGI's or NCP's marks with this id.
    pub fn owner(id: &str) -> Owner {
        let marks = SCOPES
            .into_iter()
            .flat_map(|scope| PREFIXES.map(|prefix| [(scope, format!("{prefix}{id}"))]));
        marks.fold(Owner::new(id), Owner::tags)
    }
}

#[async_trait]
impl ByKind for Nsx {
    const NAME: &str = "nsx";

    fn handlers(&self) -> &[&dyn KindHandler<Self>] {
        &self.handlers
    }

    fn marks(&self) -> Vec<Mark> {
        SCOPES.map(Mark::value_of).into()
    }

    fn remedies(&self) -> Vec<Remedy> {
        vec![
            Remedy::new(
                OVERRIDE,
                "The principal that made the object, such as NCP, may still be using it.",
            ),
            Remedy::new(
                DELETE_NODE_PORTS,
                "A VM that still exists loses its network.",
            ),
        ]
    }

    async fn identify(&self, cx: &Context) -> Result<Identity> {
        let id = self.manager.cluster_id(cx).await?;
        let identity = Identity::new(id, format!("NSX Manager {}", self.manager.address()));
        Ok(identity.with_principal(self.manager.user()))
    }

    async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()> {
        let objects = scan::everything(self, cx, sink).await;
        let is_kept = self.has_a_kept_deployment(cx).await?;
        for resource in links::Index::new(self, cx, &objects).resources() {
            let may_be_ours =
                cx.selects(&resource.tags) || describe::is_named_after_a_cluster(cx, &resource);
            sink.found(match is_kept && may_be_ours {
                true => resource.kept_because("the cluster's BOSH deployment is kept"),
                false => resource,
            });
        }
        Ok(())
    }

    async fn holders(&self, cx: &Context, item: &Item, refusal: &Error) -> Result<Vec<Resource>> {
        holders::find(self, cx, item, refusal).await
    }
}

impl fmt::Debug for Nsx {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Nsx").field(&self.manager.address()).finish()
    }
}
