//! The last look inside a group, whose delete takes along whatever is in it by then.

use std::{
    collections::HashSet,
    sync::{Mutex, MutexGuard, PoisonError},
};

use serde_json::Value;
use teardown_core::{Context, Key, Resource, Result};

use crate::{Azure, client::Client, id, reading, types::RESOURCES_VERSION};

/// What the run has learnt of groups.
#[derive(Default)]
pub(crate) struct Memory(Mutex<Learnt>);

#[derive(Default)]
pub(crate) struct Learnt {
    /// All that the last listing gave the engine to judge.
    pub(crate) judged: HashSet<Key>,
    /// The names of those whose delete Azure has accepted. Rights on a group go with it.
    pub(crate) deleted: HashSet<String>,
    pub(crate) has_listed: bool,
}

impl Memory {
    pub(crate) fn learnt(&self) -> MutexGuard<'_, Learnt> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Resource Manager's index of a subscription or group. It has no properties, and shows what is gone for minutes.
pub(crate) async fn index(client: &Client, cx: &Context, scope: &str) -> Result<Vec<(Key, Value)>> {
    let request = client.read(
        &format!("{scope}/resources"),
        RESOURCES_VERSION,
        "microsoft.resources/resources",
    );
    keyed(
        client
            .list(cx, request.query("$expand", "createdTime"))
            .await?,
    )
}

/// An item without an id could be anything, so the whole list then counts as failed.
pub(crate) fn keyed(listed: Vec<Value>) -> Result<Vec<(Key, Value)>> {
    let with_key = |body: Value| Some((id::key(body["id"].as_str()?)?, body));
    let all: Option<Vec<_>> = listed.into_iter().map(with_key).collect();
    all.ok_or_else(|| crate::errors::malformed("lists something without a valid id"))
}

/// What has been put in the group since the last listing, or has been given a keep mark since.
pub(crate) async fn newcomers(azure: &Azure, cx: &Context, group: &Key) -> Result<Vec<Resource>> {
    let mut found = Vec::new();
    for (key, summary) in index(&azure.client, cx, group.id()).await? {
        let was_judged = azure.groups.learnt().judged.contains(&key);
        let is_kept = || {
            cx.keeps(&Resource::new(key.clone()).tagged(crate::marks::read(cx, &summary["tags"])))
        };
        if was_judged && !is_kept() {
            continue;
        }
        let body = azure.client.get(cx, &key).await?;
        let now = body.map(|it| reading::resource(cx, &key, &it));
        found.extend(now.filter(|it| !was_judged || cx.keeps(it)));
    }
    Ok(found)
}
