//! The provider for all the vCenters of one cluster.

use std::{env, fmt};

use futures::future::{join_all, try_join_all};
use teardown_core::{
    Context, Error, ErrorKind, Identity, Item, Key, Mark, Resource, Result, Sink, StartError,
    async_trait,
    kit::{ByKind, KindHandler},
};
use teardown_https::Tls;

use crate::{
    Metadata,
    api::VCenter,
    discovery::Discovery,
    kinds::{self, folder, policy, volume},
    marks,
};

const THUMBPRINTS: &str = "TEARDOWN_VSPHERE_THUMBPRINT";

/// The provider for one OpenShift cluster, in each of its vCenters.
pub struct VSphere {
    pub(crate) infra_id: String,
    pub(crate) vcenters: Vec<VCenter>,
}

impl VSphere {
    /// It trusts the system's roots or `SSL_CERT_FILE`, and the thumbprints in `TEARDOWN_VSPHERE_THUMBPRINT`.
    pub fn new(cluster: &Metadata) -> Result<Self, StartError> {
        let given = env::var(THUMBPRINTS).unwrap_or_default();
        let thumbprints = given.split(',').filter(|it| !it.trim().is_empty());
        let tls = trusting(thumbprints)
            .map_err(|error| StartError::Input(format!("{THUMBPRINTS}: {error}")))?;
        Self::connect(cluster, &tls)
    }

    /// It trusts the system's roots or `SSL_CERT_FILE`, and the certificates with these SHA-1 or SHA-256 digests.
    pub fn with_thumbprints<'a>(
        cluster: &Metadata,
        thumbprints: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self, StartError> {
        Self::connect(cluster, &trusting(thumbprints)?)
    }

    fn connect(cluster: &Metadata, tls: &Tls) -> Result<Self, StartError> {
        let mut vcenters: Vec<VCenter> = Vec::new();
        for (position, login) in cluster.logins.iter().enumerate() {
            let vcenter = VCenter::new(login, tls).map_err(|error| {
                StartError::Input(format!(
                    "vCenter {} of metadata.json: {error}",
                    position + 1
                ))
            })?;
            if vcenters.iter().all(|it| it.address() != vcenter.address()) {
                vcenters.push(vcenter);
            }
        }
        Ok(Self {
            infra_id: cluster.infra_id.clone(),
            vcenters,
        })
    }

    pub(crate) fn vcenter(&self, key: &Key) -> Result<&VCenter> {
        let found = self.vcenters.iter().find(|it| it.address() == key.scope());
        found.ok_or_else(|| {
            Error::new(
                ErrorKind::Invalid,
                format!("{key} is in no vCenter of metadata.json"),
            )
        })
    }
}

fn trusting<'a>(thumbprints: impl IntoIterator<Item = &'a str>) -> Result<Tls, StartError> {
    thumbprints
        .into_iter()
        .try_fold(Tls::default(), Tls::with_thumbprint)
}

#[async_trait]
impl ByKind for VSphere {
    const NAME: &str = "vsphere";

    fn handlers(&self) -> &[&dyn KindHandler<Self>] {
        kinds::HANDLERS
    }

    fn marks(&self) -> Vec<Mark> {
        marks::marks()
    }

    async fn identify(&self, cx: &Context) -> Result<Identity> {
        try_join_all(self.vcenters.iter().map(|it| it.sign_in(cx))).await?;
        let contents = try_join_all(self.vcenters.iter().map(|it| it.content(cx))).await?;
        let mut ids: Vec<&str> = contents
            .iter()
            .map(|it| it.text_at("about.instanceUuid"))
            .collect();
        ids.sort_unstable();
        let addresses: Vec<&str> = self.vcenters.iter().map(VCenter::address).collect();
        let identity = Identity::new(
            ids.join(","),
            format!("vCenter {}", addresses.join(" and ")),
        );
        Ok(identity.with_principal(self.vcenters.first().map(VCenter::user)))
    }

    async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()> {
        let search = |vcenter| Discovery::new(self, vcenter, cx, sink).run();
        join_all(self.vcenters.iter().map(search)).await;
        Ok(())
    }

    async fn holders(&self, cx: &Context, item: &Item, _refusal: &Error) -> Result<Vec<Resource>> {
        let vcenter = self.vcenter(&item.key)?;
        match item.key.kind() {
            folder::KIND => folder::holders(vcenter, cx, &item.key).await,
            policy::KIND => volume::with_policy(vcenter, cx, &item.key).await,
            volume::KIND => volume::holders(vcenter, cx, &item.key).await,
            _ => Ok(Vec::new()),
        }
    }
}

impl fmt::Debug for VSphere {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("VSphere")
            .field("infra_id", &self.infra_id)
            .finish_non_exhaustive()
    }
}
