//! Hands each of the engine's requests to the service that it is for.

use std::{fmt, time::Duration};

use teardown_core::{
    Context, Error, ErrorKind, Identity, Item, Key, Kind, Mark, Observation, Provider, Remedy,
    Resource, Result, Sink, StartError, Step, async_trait,
};
use tokio::sync::OnceCell;

use crate::{
    Access, Target, census,
    cloud::Cloud,
    clusters::{self, Clusters},
    compute::{self, changes, kinds, kinds::PEERING, peerings},
    discover::discover,
    dns::{self, records, records::RECORD},
    error::DISABLE_PROTECTION,
    filestore,
    iam::{
        self, bindings,
        bindings::BINDINGS,
        caller::{self, Caller},
    },
    names::check_project,
    site::Site,
    storage, volumes,
};

/// The provider for one project, or for one [`Target`]'s projects. It connects on first use.
pub struct Gcp {
    cloud: Cloud,
    caller: OnceCell<Caller>,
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
        }
    }

    /// Needs nothing but the key.
    async fn get(&self, cx: &Context, key: &Key) -> Result<Option<Resource>> {
        let cloud = &self.cloud;
        let found = match key.kind() {
            dns::ZONE => dns::get(cloud, cx, key).await,
            RECORD => records::get(cloud, cx, key).await,
            iam::ACCOUNT => iam::get(cloud, cx, key.id()).await,
            BINDINGS => {
                let all = bindings::list(cloud, cx, cloud.project_of(key)).await?;
                Ok(all.into_iter().find(|roles| roles.key == *key))
            }
            storage::BUCKET => storage::get(cloud, cx, key).await,
            filestore::INSTANCE => filestore::get(cloud, cx, key).await,
            _ => changes::get(cloud, cx, key).await,
        };
        let is_beyond_us = !cloud.site.covers(cloud.project_of(key))
            || kinds::by_kind(key.kind()).is_some_and(|collection| collection.exotic);
        found.map_err(|error| match error.kind() {
            // A blocker that we may not read stands as the refusal described it; the view is not incomplete.
            ErrorKind::Denied if is_beyond_us => error.with_kind(ErrorKind::Unsupported),
            _ => error,
        })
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
impl Provider for Gcp {
    fn name(&self) -> &str {
        "gcp"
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
            ("as", caller),
        ];
        description.extend(
            details
                .iter()
                .filter_map(|(what, value)| Some(format!(", {what} {}", (*value)?))),
        );
        let mut identity = Identity::new(site.project(), description);
        identity.caller.extend(
            caller
                .into_iter()
                .chain(self.cloud.access.go_betweens())
                .map(iam::account_key),
        );
        Ok(identity)
    }

    fn kind(&self, name: &str) -> Kind {
        let mut kind = Kind::default();
        if let Some(collection) = kinds::by_kind(name) {
            (kind.estimate, kind.plumbing) =
                (Duration::from_secs(collection.seconds), collection.plumbing);
        }
        match name {
            // A network takes one peering operation at a time.
            PEERING => {
                (kind.estimate, kind.plumbing, kind.concurrency) =
                    (Duration::from_secs(10), true, 1)
            }
            // One writer for each policy, or our own writes would race.
            BINDINGS => (kind.delete_batch, kind.concurrency) = (250, 1),
            filestore::INSTANCE => kind.estimate = Duration::from_secs(90),
            _ => {}
        }
        kind
    }

    fn kinds(&self) -> Vec<String> {
        let others = [
            PEERING,
            dns::ZONE,
            RECORD,
            iam::ACCOUNT,
            BINDINGS,
            storage::BUCKET,
            filestore::INSTANCE,
        ];
        kinds::COLLECTIONS
            .iter()
            .map(|collection| collection.kind)
            .chain(others)
            .map(Into::into)
            .collect()
    }

    fn marks(&self) -> Vec<Mark> {
        clusters::marks()
    }

    async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()> {
        if cx.is_census() {
            census::take(&self.cloud, cx, sink).await;
            return Ok(());
        }
        if matches!(self.caller.get(), Some(Caller::Unknown)) {
            sink.note("Google did not say whose token this is; if it is a cluster account's, --keep that account");
        }
        discover(&self.cloud, cx, sink).await;
        Ok(())
    }

    async fn delete(&self, cx: &Context, item: &Item) -> Result<Step> {
        let cloud = &self.cloud;
        match item.key.kind() {
            dns::ZONE => dns::delete(cloud, cx, item).await,
            RECORD => records::delete(cloud, cx, item).await,
            iam::ACCOUNT => iam::delete(cloud, cx, item).await,
            BINDINGS => bindings::remove(cloud, cx, std::slice::from_ref(item))
                .await
                .map(|()| Step::Gone),
            storage::BUCKET => storage::delete(cloud, cx, item).await,
            filestore::INSTANCE => filestore::delete(cloud, cx, item).await,
            PEERING => peerings::delete(cloud, cx, item).await,
            _ => changes::delete(cloud, cx, item).await,
        }
    }

    async fn delete_batch(&self, cx: &Context, items: &[Item]) -> Result<Vec<Result<Step>>> {
        if items.iter().all(|item| item.key.kind() == BINDINGS) {
            // No one member is to blame for a refusal, so the batch is not to be split.
            return Ok(vec![
                bindings::remove(&self.cloud, cx, items)
                    .await
                    .map(|()| Step::Gone);
                items.len()
            ]);
        }
        Ok(futures::future::join_all(items.iter().map(|item| self.delete(cx, item))).await)
    }

    async fn observe(&self, cx: &Context, item: &Item) -> Result<Observation> {
        let by_operation = match item.key.kind() {
            PEERING => return peerings::observe(&self.cloud, cx, item).await,
            filestore::INSTANCE => filestore::outcome(&self.cloud, cx, item.token()).await?,
            _ => changes::outcome(&self.cloud, cx, &item.key, item.token()).await?,
        };
        if let Some(seen) = by_operation {
            return Ok(seen);
        }
        let fresh = self.get(cx, &item.key).await?;
        let read_as_listed = |fresh: Resource| match volumes::may_have_old_label(&fresh) {
            true => Clusters::selected(&self.cloud.site, cx.selector())
                .volumes()
                .read_label(fresh),
            false => fresh,
        };
        Ok(fresh.map(read_as_listed).into())
    }

    async fn holders(&self, cx: &Context, item: &Item, refusal: &Error) -> Result<Vec<Resource>> {
        let Some(key) = compute::holder_in(&self.cloud, refusal.message()) else {
            return Ok(Vec::new());
        };
        if key.kind() == kinds::NETWORK {
            return peerings::holding(&self.cloud, cx, &item.key, key, refusal).await;
        }
        Ok(match self.get(cx, &key).await {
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

    async fn release(&self, cx: &Context, item: &Item) -> Result<()> {
        match item.key.kind() {
            dns::ZONE => dns::release(&self.cloud, cx, item).await,
            storage::BUCKET => storage::release(&self.cloud, cx, item).await,
            filestore::INSTANCE => filestore::release(&self.cloud, cx, item).await,
            kinds::TEMPLATE => Err(Error::new(
                ErrorKind::Unsupported,
                "a template's labels cannot be changed",
            )),
            _ => changes::release(&self.cloud, cx, item).await,
        }
    }

    async fn detach(&self, cx: &Context, instance: &Item, disk: &Resource) -> Result<()> {
        changes::spare(&self.cloud, cx, instance, &disk.key).await
    }

    async fn adopt(&self, cx: &Context, item: &Item) -> Result<()> {
        changes::adopt(&self.cloud, cx, item).await
    }

    fn remedies(&self) -> Vec<Remedy> {
        vec![Remedy::new(
            DISABLE_PROTECTION,
            "Someone protected this instance on purpose; its data is lost for good.",
        )]
    }

    async fn apply_remedy(&self, cx: &Context, item: &Item, remedy: &str) -> Result<String> {
        match (remedy, item.key.kind()) {
            (DISABLE_PROTECTION, kinds::INSTANCE) => {
                changes::unprotect(&self.cloud, cx, item).await?
            }
            (DISABLE_PROTECTION, filestore::INSTANCE) => {
                filestore::unprotect(&self.cloud, cx, item).await?
            }
            (_, kind) => {
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    format!("{remedy} does not apply to {kind}"),
                ));
            }
        }
        Ok("turned off deletion protection".into())
    }
}
