//! Reads, deletes and tags a resource of any type.

use reqwest::Method;
use serde_json::{Map, Value, json};
use teardown_core::{
    Context, Error, ErrorKind, Item, Key, Kind, Resource, Result, Step, Tags, async_trait,
    kit::{KindHandler, Operation},
};

use crate::{
    Azure, applications,
    client::Service,
    groups, reading, subnets,
    types::{self, APPLICATION, ASSIGNMENT, GROUP, RESOURCES_VERSION, SUBNET_LINK},
};

pub(crate) struct Handler(pub(crate) &'static str);

#[async_trait]
impl KindHandler<Azure> for Handler {
    fn name(&self) -> &str {
        self.0
    }

    fn kind_called(&self, name: &str) -> Kind {
        types::of(name).schedule()
    }

    async fn get(&self, azure: &Azure, cx: &Context, key: &Key) -> Result<Option<Resource>> {
        match key.kind() {
            APPLICATION => applications::get(&azure.client, cx, key).await,
            SUBNET_LINK => subnets::get(azure, cx, key).await,
            _ => Ok(azure
                .client
                .get(cx, key)
                .await?
                .map(|body| reading::resource(cx, key, &body))),
        }
    }

    async fn delete(&self, azure: &Azure, cx: &Context, item: &Item) -> Result<Step> {
        let kind = item.key.kind();
        match kind {
            APPLICATION => return applications::delete(&azure.client, cx, item).await,
            SUBNET_LINK => return subnets::delete(azure, cx, item).await,
            GROUP => {
                if let Some(newcomer) = groups::newcomers(azure, cx, &item.key).await?.first() {
                    return Err(Error::new(
                        ErrorKind::InUse,
                        format!("{} in it has changed since it was listed", newcomer.key),
                    ));
                }
            }
            _ => {}
        }
        let etag = item
            .incarnation
            .as_deref()
            .filter(|_| types::is_record(kind));
        let request = azure.client.about(cx, Method::DELETE, &item.key).await?;
        let reply = azure.client.call(cx, &request.if_match(etag)).await?;
        if kind == GROUP {
            azure
                .groups
                .learnt()
                .deleted
                .insert(item.key.scope().into());
        }
        Ok(azure.operations.step(&azure.client, &reply))
    }

    async fn operation(
        &self,
        azure: &Azure,
        cx: &Context,
        _item: &Item,
        token: &str,
    ) -> Result<Operation> {
        azure.operations.look(&azure.client, cx, token).await
    }

    async fn untag(&self, azure: &Azure, cx: &Context, item: &Item, keys: &[&str]) -> Result<()> {
        let ours = item.tags.iter().filter(|(key, _)| keys.contains(key));
        change_tags(azure, cx, item, "Delete", &ours.collect()).await
    }

    async fn tag(&self, azure: &Azure, cx: &Context, item: &Item, tags: &Tags) -> Result<()> {
        match has_tags(item.key.kind()) {
            true => change_tags(azure, cx, item, "Merge", tags).await,
            false => Ok(()),
        }
    }

    async fn annotate(&self, azure: &Azure, cx: &Context, item: &Item, tags: &Tags) -> Result<()> {
        change_tags(azure, cx, item, "Merge", tags).await
    }
}

fn has_tags(kind: &str) -> bool {
    !types::is_record(kind) && ![APPLICATION, ASSIGNMENT, SUBNET_LINK].contains(&kind)
}

async fn change_tags(
    azure: &Azure,
    cx: &Context,
    item: &Item,
    operation: &str,
    tags: &Tags,
) -> Result<()> {
    if !has_tags(item.key.kind()) {
        return Err(Error::new(
            ErrorKind::Unsupported,
            "the tags of its kind cannot be changed",
        ));
    }
    let tags: Map<String, Value> = tags
        .iter()
        .map(|(key, value)| (key.into(), value.into()))
        .collect();
    let path = format!(
        "{}/providers/Microsoft.Resources/tags/default",
        item.key.id()
    );
    let request = azure.client.request(
        Service::ResourceManager,
        Method::PATCH,
        &path,
        "microsoft.resources/tags/write",
    );
    let body = json!({"operation": operation, "properties": {"tags": tags}});
    azure
        .client
        .call(
            cx,
            &request.query("api-version", RESOURCES_VERSION).body(body),
        )
        .await
        .map(drop)
}
