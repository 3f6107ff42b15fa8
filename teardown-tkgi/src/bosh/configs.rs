//! The configs that TKGI's broker names after a deployment.

use reqwest::Method;
use serde::Deserialize;
use teardown_core::{
    Context, ErrorKind, Item, Key, Resource, Result, Step, async_trait, kit::KindHandler,
};

use super::{Bosh, DEPLOYMENT, client::Request};

pub(super) const KIND: &str = "bosh:config";

/// Its content can hold secrets, and is not read.
#[derive(Deserialize)]
struct Config {
    name: String,
    #[serde(rename = "type")]
    class: String,
}

pub(super) async fn list(bosh: &Bosh, cx: &Context, deployment: &str) -> Result<Vec<Resource>> {
    let query = [("name", deployment), ("latest", "true")];
    let configs: Vec<Config> = bosh
        .director
        .read(cx, Request::get("list configs", "/configs").query(&query))
        .await?;
    let describe = |it: Config| {
        Resource::new(Key::new(KIND, &it.name, &it.class)).tagged([(DEPLOYMENT, it.name)])
    };
    Ok(configs.into_iter().map(describe).collect())
}

pub(super) struct Configs;

#[async_trait]
impl KindHandler<Bosh> for Configs {
    fn name(&self) -> &str {
        KIND
    }

    async fn get(&self, bosh: &Bosh, cx: &Context, key: &Key) -> Result<Option<Resource>> {
        Ok(list(bosh, cx, key.scope())
            .await?
            .into_iter()
            .find(|it| it.key == *key))
    }

    async fn delete(&self, bosh: &Bosh, cx: &Context, item: &Item) -> Result<Step> {
        let query = [("type", item.key.id()), ("name", item.key.scope())];
        let request = Request::new("delete config", Method::DELETE, "/configs").query(&query);
        match bosh.director.call(cx, request).await {
            Ok(_) => Ok(Step::Accepted(None)),
            // The Director's 404 has no body here. The engine observes the resource before it counts it as gone.
            Err(error) if error.code() == Some("HTTP 404") => {
                Err(error.with_kind(ErrorKind::NotFound))
            }
            Err(error) => Err(error),
        }
    }
}
