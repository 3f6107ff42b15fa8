//! Tags and their categories, which have a REST API with a session of its own.

use std::{collections::HashMap, sync::Arc};

use futures::future::try_join_all;
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use teardown_core::{Context, Error, ErrorKind, Result};
use teardown_https::{Reply, malformed};
use tokio::sync::Mutex;

use super::{Reference, VCenter, soap::SESSIONS_FOR_A_CALL};

const ROOT: &str = "/rest/com/vmware/cis";

#[derive(Default)]
pub(super) struct Tagging {
    /// A refused password is remembered, as for SOAP.
    session: Mutex<Option<Result<Arc<str>>>>,
    /// By id, the names of a tag's category and of itself. Each listing reads them anew.
    names: Mutex<HashMap<String, (String, String)>>,
}

/// A tag or a category.
#[derive(Clone, Debug)]
pub(crate) struct Label {
    pub(crate) id: String,
    pub(crate) name: String,
    /// Empty for a category.
    pub(crate) category: String,
}

struct Request<'a> {
    name: &'static str,
    method: Method,
    path: String,
    action: Option<&'a str>,
    body: Option<Value>,
}

impl<'a> Request<'a> {
    fn new(name: &'static str, method: Method, path: &str) -> Self {
        Self {
            name,
            method,
            path: format!("{ROOT}/tagging/{path}"),
            action: None,
            body: None,
        }
    }

    fn action(action: &'static str, path: &str, body: Value) -> Self {
        Self {
            action: Some(action),
            body: Some(body),
            ..Self::new(action, Method::POST, path)
        }
    }
}

impl VCenter {
    pub(crate) async fn categories(&self, cx: &Context) -> Result<Vec<Label>> {
        self.tagging.names.lock().await.clear();
        let ids = self
            .rest(cx, Request::new("list-categories", Method::GET, "category"))
            .await?;
        self.labels(cx, "category", &ids).await
    }

    pub(crate) async fn tags_in(&self, cx: &Context, category: &str) -> Result<Vec<Label>> {
        let body = json!({"category_id": category});
        let request = Request::action(
            "list-tags-for-category",
            &format!("tag/id:{category}"),
            body,
        );
        self.labels(cx, "tag", &self.rest(cx, request).await?).await
    }

    /// There is no way to ask by name, or for more than the ids at once.
    async fn labels(&self, cx: &Context, collection: &str, ids: &Value) -> Result<Vec<Label>> {
        let reads = list(ids)?
            .iter()
            .map(|id| self.label(cx, collection, id.as_str().unwrap_or_default()));
        Ok(try_join_all(reads).await?.into_iter().flatten().collect())
    }

    /// `collection` is `tag` or `category`. `None` if it has gone.
    pub(crate) async fn label(
        &self,
        cx: &Context,
        collection: &str,
        id: &str,
    ) -> Result<Option<Label>> {
        let request = Request::new(
            "get-tag-or-category",
            Method::GET,
            &format!("{collection}/id:{id}"),
        );
        let label = match self.rest(cx, request).await {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            label => label?,
        };
        Ok(Some(Label {
            id: id.into(),
            name: label["name"]
                .as_str()
                .ok_or_else(|| malformed("has no name"))?
                .into(),
            category: label["category_id"].as_str().unwrap_or_default().into(),
        }))
    }

    pub(crate) async fn delete_label(
        &self,
        cx: &Context,
        collection: &str,
        id: &str,
    ) -> Result<()> {
        let request = Request::new(
            "delete-tag-or-category",
            Method::DELETE,
            &format!("{collection}/id:{id}"),
        );
        self.rest(cx, request).await.map(drop)
    }

    /// What a tag is on. The list may still show an object that has gone.
    pub(crate) async fn objects_with(&self, cx: &Context, tag: &str) -> Result<Vec<Reference>> {
        let body = json!({"tag_ids": [tag]});
        let request = Request::action("list-attached-objects-on-tags", "tag-association", body);
        let entries = self.rest(cx, request).await?;
        let own = self.content(cx).await?.text_at("about.instanceUuid");
        let mut objects = Vec::new();
        for entry in list(&entries)? {
            for object in list(&entry["object_ids"])? {
                let id = object["id"]
                    .as_str()
                    .ok_or_else(|| malformed("names no object"))?;
                // Linked vCenters share their tags, and may add to an id the vCenter that it belongs to.
                let (id, home) = id.split_once(':').unwrap_or((id, own));
                if home.eq_ignore_ascii_case(own) {
                    objects.push(Reference::new(
                        object["type"].as_str().unwrap_or_default(),
                        id,
                    ));
                }
            }
        }
        Ok(objects)
    }

    /// The names of the category and the tag, for each tag on an object.
    pub(crate) async fn tags_on(
        &self,
        cx: &Context,
        object: &Reference,
    ) -> Result<Vec<(String, String)>> {
        let body = json!({"object_ids": [{"type": object.class, "id": object.id}]});
        let request = Request::action("list-attached-tags-on-objects", "tag-association", body);
        let entries = self.rest(cx, request).await?;
        let mut names = Vec::new();
        for entry in list(&entries)? {
            for id in list(&entry["tag_ids"])?.iter().filter_map(Value::as_str) {
                names.extend(self.names_of(cx, id).await?);
            }
        }
        Ok(names)
    }

    async fn names_of(&self, cx: &Context, id: &str) -> Result<Option<(String, String)>> {
        let mut known = self.tagging.names.lock().await;
        if !known.contains_key(id)
            && let Some(tag) = self.label(cx, "tag", id).await?
            && let Some(category) = self.label(cx, "category", &tag.category).await?
        {
            known.insert(id.into(), (category.name, tag.name));
        }
        Ok(known.get(id).cloned())
    }

    async fn rest(&self, cx: &Context, request: Request<'_>) -> Result<Value> {
        for _ in 0..SESSIONS_FOR_A_CALL {
            let session = self.rest_session(cx).await?;
            let ask = || async {
                let reply = self.send(&request, &session).await?;
                match reply.status {
                    StatusCode::UNAUTHORIZED => Ok(None),
                    _ => value_of(&reply).map(Some),
                }
            };
            if let Some(value) = cx.call(self.api(request.name), ask).await? {
                return Ok(value);
            }
            let mut current = self.tagging.session.lock().await;
            current.take_if(|it| it.as_ref() == Ok(&session));
        }
        Err(self.sessions_end().with_operation(request.name))
    }

    async fn send(&self, request: &Request<'_>, session: &str) -> Result<Reply> {
        let query = request.action.map(|action| format!("~action={action}"));
        let mut builder = self
            .http
            .request_with_query(request.method.clone(), &request.path, query.as_deref())
            .header("vmware-api-session-id", session);

        if let Some(body) = &request.body {
            builder = builder.json(body);
        }
        self.http.send(builder).await
    }

    async fn rest_session(&self, cx: &Context) -> Result<Arc<str>> {
        // A password that SOAP has refused is not tried here.
        self.sign_in(cx).await?;
        let mut session = self.tagging.session.lock().await;
        if let Some(known) = &*session {
            return known.clone();
        }
        let ask = || async {
            let request = self.http.request(Method::POST, &format!("{ROOT}/session"));
            let request = request.basic_auth(&self.login.user, Some(&self.login.password));
            let reply = self.http.send(request).await?;
            if reply.status == StatusCode::UNAUTHORIZED {
                return Ok(Err(self.refused_login()));
            }
            let id = value_of(&reply)?.as_str().map(Arc::from);
            id.map(Ok).ok_or_else(|| malformed("has no session"))
        };
        let outcome = cx.call(self.api("create-session"), ask).await?;
        session.insert(outcome).clone()
    }
}

/// The simulator writes an empty list as null.
fn list(value: &Value) -> Result<&[Value]> {
    match value {
        Value::Array(items) => Ok(items),
        Value::Null => Ok(&[]),
        _ => Err(malformed("has no list")),
    }
}

fn value_of(reply: &Reply) -> Result<Value> {
    let mut body = reply.json();
    if reply.status.is_success() {
        // Only a delete may answer with nothing, so what is no list stands for a missing value.
        return Ok(body
            .get_mut("value")
            .map_or(Value::Bool(false), Value::take));
    }
    let Some(code) = body["type"].as_str().and_then(|it| it.rsplit('.').next()) else {
        return Err(reply.foreign_error());
    };
    let message = body["value"]["messages"][0]["default_message"].as_str();
    let kind = match code {
        "not_found" => ErrorKind::NotFound,
        "unauthorized" => ErrorKind::Denied,
        "resource_in_use" => ErrorKind::InUse,
        _ => reply.foreign_error().kind(),
    };
    Err(
        Error::new(kind, message.unwrap_or("vCenter gave no reason"))
            .with_code(code)
            .with_retry_after_header(reply.header("retry-after")),
    )
}
