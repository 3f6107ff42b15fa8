//! The provider for all the vCenters of one cluster.

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fmt,
    sync::{Mutex, PoisonError},
};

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
    /// The disks that this run has set out to detach. Once their VM has gone, no listing shows them.
    detached: Mutex<BTreeSet<String>>,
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
            detached: Mutex::default(),
        })
    }

    pub(crate) fn note_detached(&self, files: Vec<&str>) {
        let mut detached = self.detached.lock().unwrap_or_else(PoisonError::into_inner);
        detached.extend(files.into_iter().map(String::from));
    }

    /// A disk that was detached from one VM may be another's own.
    pub(crate) fn note_destroyed<'f>(&self, files: impl Iterator<Item = &'f str>) {
        let mut detached = self.detached.lock().unwrap_or_else(PoisonError::into_inner);
        for file in files {
            detached.remove(file);
        }
    }

    /// Each vCenter once, with its instance UUID, though the file may know it by two names.
    async fn distinct(&self, cx: &Context) -> Result<BTreeMap<&str, &VCenter>> {
        let contents = try_join_all(self.vcenters.iter().map(|it| it.content(cx))).await?;
        let ids = contents
            .into_iter()
            .map(|it| it.text_at("about.instanceUuid"));
        Ok(ids.zip(&self.vcenters).collect())
    }

    pub(crate) fn vcenter(&self, key: &Key) -> Result<&VCenter> {
        let found = self.vcenters.iter().find(|it| it.address() == key.scope());
        found.ok_or_else(|| {
            Error::new(
                ErrorKind::Invalid,
                format!("{key} is not in any vCenter that metadata.json lists"),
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
        let ids: Vec<&str> = self.distinct(cx).await?.into_keys().collect();
        let addresses: Vec<&str> = self.vcenters.iter().map(VCenter::address).collect();
        let identity = Identity::new(
            ids.join(","),
            format!("vCenter {}", addresses.join(" and ")),
        );
        Ok(identity.with_principal(self.vcenters.first().map(VCenter::user)))
    }

    async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()> {
        let search = |vcenter| Discovery::new(self, vcenter, cx, sink).run();
        join_all(Vec::from_iter(
            self.distinct(cx).await?.into_values().map(search),
        ))
        .await;
        let detached = self.detached.lock().unwrap_or_else(PoisonError::into_inner);
        if !detached.is_empty() {
            let files = Vec::from_iter(detached.iter().map(String::as_str));
            sink.note(format!(
                "These disks stay on their datastores: {}",
                files.join(", ")
            ));
        }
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
