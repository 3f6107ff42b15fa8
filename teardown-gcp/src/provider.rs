//! The provider: its kinds, its caller, and who holds what it could not delete.

use std::{
    fmt,
    sync::{Arc, LazyLock, Mutex, PoisonError},
};

use teardown_core::{
    Context, Error, ErrorKind, Identity, Item, Mark, Remedy, Resource, Result, Sink, StartError,
    async_trait,
    kit::{ByKind, KindHandler},
};
use tokio::sync::OnceCell;

use crate::{
    Access, Target, census,
    cloud::Cloud,
    clusters,
    compute::{self, kinds, peerings},
    discover::discover,
    dns, filestore,
    iam::{
        self,
        caller::{self, Caller},
    },
    managers::Managers,
    names::check_project,
    preflight::Permissions,
    remedies,
    search::Search,
    services::{self, Locations},
    site::Site,
    storage,
};

static HANDLERS: LazyLock<Vec<&dyn KindHandler<Gcp>>> = LazyLock::new(|| {
    let mut all: Vec<&dyn KindHandler<Gcp>> = vec![
        &peerings::Peerings,
        &dns::Zones,
        &dns::records::Records,
        &iam::Accounts,
        &iam::bindings::RoleBindings,
        &storage::Buckets,
        &filestore::Filestores,
    ];
    all.extend(
        kinds::COLLECTIONS
            .iter()
            .map(|it| it as &dyn KindHandler<Gcp>),
    );
    all.extend(services::ALL.iter().map(|it| it as &dyn KindHandler<Gcp>));
    all
});

/// The provider for one project, or for one [`Target`]'s projects. It connects on first use.
pub struct Gcp {
    pub(crate) cloud: Cloud,
    caller: OnceCell<Caller>,
    permissions: Permissions,
    pub(crate) locations: Locations,
    /// From the last listing, so that a single read judges a member as that did.
    managers: Mutex<Arc<Managers>>,
}

impl Gcp {
    /// Looks in `target`'s projects. Whose resources go is up to the selector: usually [`Target::owner`].
    pub fn new(target: &Target, access: impl Into<Access>) -> Self {
        Self::at(target.site.clone(), access.into())
    }

    /// Looks in every region of one project, for any number of owners at the cost of one scan.
    ///
    /// An owner with the term `kubernetes-io-cluster-ID=owned` or `capg-cluster-ID=owned` stands for
    /// that whole cluster, unlabelled parts included.
    pub fn in_project(project: &str, access: impl Into<Access>) -> Result<Self, StartError> {
        let project = check_project("the project", project).map_err(StartError::Input)?;
        Ok(Self::at(
            Site {
                project,
                metadata: None,
            },
            access.into(),
        ))
    }

    fn at(site: Site, access: Access) -> Self {
        Self {
            cloud: Cloud::new(site, access),
            caller: OnceCell::new(),
            permissions: Permissions::default(),
            locations: Locations::default(),
            managers: Mutex::default(),
        }
    }

    pub(crate) fn managers(&self) -> Arc<Managers> {
        self.managers
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    pub(crate) fn remember(&self, managers: Managers) -> Arc<Managers> {
        let managers = Arc::new(managers);
        *self.managers.lock().unwrap_or_else(PoisonError::into_inner) = managers.clone();
        managers
    }
}

impl fmt::Debug for Gcp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gcp")
            .field("site", &self.cloud.site)
            .field("access", &self.cloud.access)
            .finish()
    }
}

#[async_trait]
impl ByKind for Gcp {
    const NAME: &str = "gcp";

    fn handlers(&self) -> &[&dyn KindHandler<Self>] {
        &HANDLERS
    }

    async fn identify(&self, cx: &Context) -> Result<Identity> {
        let site = &self.cloud.site;
        let caller = match self
            .caller
            .get_or_try_init(|| caller::find(&self.cloud, cx))
            .await?
        {
            Caller::Email(email) => Some(email.as_str()),
            Caller::Outsider | Caller::Unknown => None,
        };
        let mut description = format!("GCP project {}", site.project());
        let details = [
            ("network in", site.host_project()),
            (
                "DNS in",
                Some(site.dns_project()).filter(|project| *project != site.project()),
            ),
            ("at", self.cloud.access.endpoint.as_deref()),
        ];
        description.extend(
            details
                .iter()
                .filter_map(|(what, value)| Some(format!(", {what} {}", (*value)?))),
        );
        let accounts = caller.into_iter().chain(self.cloud.access.go_betweens());
        Ok(Identity::new(site.project(), description)
            .with_principal(caller)
            .with_caller(accounts.map(iam::account_key)))
    }

    fn marks(&self) -> Vec<Mark> {
        clusters::marks()
    }

    async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()> {
        if let Some(disagreement) = &self.cloud.access.disagreement {
            sink.note(disagreement);
        }
        let search = Search::new(&self.cloud, cx, sink);
        if cx.is_census() {
            census::take(self, &search).await;
        } else {
            discover(self, &search, self.caller.get()).await;
        }
        Ok(())
    }

    async fn holders(&self, cx: &Context, item: &Item, refusal: &Error) -> Result<Vec<Resource>> {
        let Some(key) = compute::holder_in(&self.cloud, refusal.message()) else {
            return Ok(Vec::new());
        };
        if key.kind() == kinds::NETWORK {
            return peerings::holding(&self.cloud, cx, &item.key, key, refusal).await;
        }
        let read = match HANDLERS.iter().find(|it| it.name() == key.kind()) {
            Some(handler) => handler.get(self, cx, &key).await,
            None => Err(Error::new(
                ErrorKind::Unsupported,
                format!("{} is not a supported kind", key.kind()),
            )),
        };
        Ok(match read {
            Ok(holder) => holder.into_iter().collect(),
            Err(error) if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::Denied) => {
                let mut unread = self.cloud.resource(key);
                // Its labels are unknown, and might have forbidden its removal.
                unread.obstacle.get_or_insert(error);
                vec![unread]
            }
            Err(error) => return Err(error),
        })
    }

    async fn preflight(&self, cx: &Context, item: &Item) -> Result<()> {
        self.permissions.check(&self.cloud, cx, &item.key).await
    }

    fn remedies(&self) -> Vec<Remedy> {
        remedies::all()
    }
}
