//! The Director's tasks, and the locks that they hold.

use serde::Deserialize;
use serde_json::Value;
use teardown_core::{Context, Error, ErrorKind, Result};

use super::client::{Director, Request};

const ACTIVE: [&str; 3] = ["queued", "processing", "cancelling"];

#[derive(Debug, Deserialize)]
pub(super) struct Task {
    pub(super) id: u64,
    pub(super) state: String,
    pub(super) description: String,
    /// When it last changed, in seconds since 1970.
    pub(super) timestamp: Option<i64>,
    context_id: Option<String>,
    result: Option<String>,
    user: Option<String>,
}

impl Task {
    pub(super) fn is_active(&self) -> bool {
        ACTIVE.contains(&self.state.as_str())
    }

    pub(super) fn has_succeeded(&self) -> bool {
        self.state == "done"
    }

    /// It did nothing, since another task had the deployment's lock.
    pub(super) fn lost_the_lock(&self) -> bool {
        !self.has_succeeded() && self.result().contains("Failed to acquire lock")
    }

    pub(super) fn result(&self) -> &str {
        self.result.as_deref().unwrap_or_default()
    }

    /// The refusal for a deployment that this task is working on.
    pub(super) fn in_the_way(&self) -> Error {
        let Self {
            id,
            description,
            state,
            ..
        } = self;
        let user = self.user.as_deref().unwrap_or("an unknown user");
        Error::new(
            ErrorKind::InUse,
            format!("it is locked by task {id} ({description}) of {user}, which is {state}"),
        )
        .with_hint(format!(
            "Wait for that task, or end it with `bosh cancel-task {id}`."
        ))
    }

    /// The error for a task that did not succeed.
    pub(super) fn failure(&self, cause: &str) -> Error {
        let Self {
            id,
            description,
            state,
            ..
        } = self;
        Error::new(
            ErrorKind::Stuck,
            format!("task {id} ({description}) ended as {state}: {cause}"),
        )
        .with_hint(format!("`bosh task {id}` has the details."))
    }
}

impl Director {
    /// Whether this run queued the task.
    pub(super) fn has_sent(&self, task: &Task) -> bool {
        task.context_id.as_ref() == Some(&self.context_id)
    }

    pub(super) async fn task(&self, cx: &Context, id: &str) -> Result<Task> {
        self.read(cx, Request::get("get task", format!("/tasks/{id}")))
            .await
    }

    /// Newest first. A task on disks belongs to no deployment.
    pub(super) async fn active_tasks(
        &self,
        cx: &Context,
        deployment: Option<&str>,
    ) -> Result<Vec<Task>> {
        let states = ACTIVE.join(",");
        let mut query = vec![("state", states.as_str()), ("verbose", "2")];
        query.extend(deployment.map(|name| ("deployment", name)));
        self.read(cx, Request::get("list tasks", "/tasks").query(&query))
            .await
    }

    /// A deployment's recent deploys, errands and deletes, newest first.
    pub(super) async fn history(&self, cx: &Context, deployment: &str) -> Result<Vec<Task>> {
        let query = [
            ("deployment", deployment),
            ("verbose", "1"),
            ("limit", "200"),
        ];
        self.read(cx, Request::get("list tasks", "/tasks").query(&query))
            .await
    }

    /// The task that has a deployment's lock.
    pub(super) async fn lock_holder(&self, cx: &Context, deployment: &str) -> Result<Option<Task>> {
        let locks: Vec<Value> = self.read(cx, Request::get("list locks", "/locks")).await?;
        let lock = locks
            .iter()
            .find(|it| it["type"] == "deployment" && it["resource"][0] == deployment);
        match lock
            .and_then(|it| it["task_id"].as_str())
            .filter(|id| !id.is_empty())
        {
            Some(id) => self.task(cx, id).await.map(Some),
            None => Ok(None),
        }
    }

    /// One of a task's outputs, each line of which is JSON.
    pub(super) async fn output(&self, cx: &Context, task: u64, which: &str) -> Result<Vec<Value>> {
        let query = [("type", which)];
        let request =
            Request::get("get task output", format!("/tasks/{task}/output")).query(&query);
        let reply = self.call(cx, request).await?;
        let lines = serde_json::Deserializer::from_slice(&reply.body).into_iter();
        Ok(lines.collect::<Result<_, _>>()?)
    }

    /// The code and the whole text of the error that ended a task. The task's own `result` is cut short.
    pub(super) async fn cause(&self, cx: &Context, task: &Task) -> (Option<u64>, String) {
        let events = self.output(cx, task.id, "event").await.unwrap_or_default();
        let error = events.iter().rev().find_map(|it| it.get("error"));
        let message = error.and_then(|it| it["message"].as_str());
        (
            error.and_then(|it| it["code"].as_u64()),
            message.unwrap_or(task.result()).into(),
        )
    }
}
