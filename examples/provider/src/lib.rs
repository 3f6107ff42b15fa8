//! Deletes a cluster's servers and networks from Acme's cloud.

use acme_sdk::{Client, Fault, Object};
use teardown_core::{
    Context, Data, Error, Identity, Item, Key, Kind, Mark, Owner, Resource, Result, Step,
    async_trait,
    kit::{ByKind, KindHandler, Operation},
};

/// The provider for one account.
#[derive(Debug)]
pub struct Acme(pub Client);

/// A cluster labels its own `cluster/ID=owned`, and what it borrows `cluster/ID=shared`.
fn marks() -> Vec<Mark> {
    vec![Mark::key_prefix("cluster/")]
}

/// The cluster with this id.
pub fn cluster(id: &str) -> Owner {
    Owner::marked(id, &marks())
}

#[async_trait]
impl ByKind for Acme {
    const NAME: &str = "acme";

    fn handlers(&self) -> &[&dyn KindHandler<Self>] {
        &[&NETWORKS, &SERVERS]
    }

    fn marks(&self) -> Vec<Mark> {
        marks()
    }

    async fn identify(&self, _: &Context) -> Result<Identity> {
        let account = self.0.account();
        Ok(Identity::new(&account, format!("Acme account {account}")))
    }
}

/// Acme's kinds all have the same calls, so one handler type serves both.
struct Collection {
    kind: &'static str,
    data: Data,
}

const NETWORKS: Collection = Collection {
    kind: "network",
    data: Data::None,
};
const SERVERS: Collection = Collection {
    kind: "server",
    data: Data::Storage,
};

impl Collection {
    /// Only facts: the engine decides whose it is, and when it may go.
    fn describe(&self, object: Object) -> Resource {
        let network = object
            .network
            .map(|name| Key::new(NETWORKS.kind, "", &name));
        let mut resource = Resource::new(Key::new(self.kind, "", &object.name))
            .tagged(object.labels)
            .with_incarnation(object.uid)
            .with_draining(object.ends.is_some())
            .uses_all(network);
        resource.created = object.created.parse().ok();
        resource
    }
}

/// Makes one of the SDK's requests, and says what the engine should do if it fails.
async fn send<T>(request: impl Future<Output = Result<T, Fault>>) -> Result<T> {
    let classify = |it: Fault| Error::from_http(it.status, it.retry_after.as_deref(), it.message);
    request.await.map_err(classify)
}

#[async_trait]
impl KindHandler<Acme> for Collection {
    fn name(&self) -> &str {
        self.kind
    }

    fn kind(&self) -> Kind {
        Kind::default().with_data(self.data)
    }

    async fn list(&self, acme: &Acme, cx: &Context) -> Result<Vec<Resource>> {
        let fetch = |token| async move {
            let page = send(acme.0.list(self.kind, token)).await?;
            Ok((page.objects, page.next))
        };
        let objects = cx.pages("list", fetch).await?;
        Ok(objects.into_iter().map(|it| self.describe(it)).collect())
    }

    async fn get(&self, acme: &Acme, cx: &Context, key: &Key) -> Result<Option<Resource>> {
        let request = || send(acme.0.get(self.kind, key.id()));
        Ok(Some(self.describe(cx.call("get", request).await?)))
    }

    async fn delete(&self, acme: &Acme, cx: &Context, item: &Item) -> Result<Step> {
        let request = || send(acme.0.delete(self.kind, item.key.id()));
        let operation = cx.call("delete", request).await?;
        Ok(Step::Accepted(Some(operation)))
    }

    async fn operation(&self, acme: &Acme, cx: &Context, _: &Item, id: &str) -> Result<Operation> {
        if cx.call("poll", || send(acme.0.is_done(id))).await? {
            Ok(Operation::Succeeded)
        } else {
            Ok(Operation::Running)
        }
    }

    async fn untag(&self, acme: &Acme, cx: &Context, item: &Item, keys: &[&str]) -> Result<()> {
        let request = || send(acme.0.unlabel(self.kind, item.key.id(), keys));
        cx.call("unlabel", request).await
    }
}
