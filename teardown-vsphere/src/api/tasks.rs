//! Tasks, in which vCenter makes each change.

use teardown_core::{Context, Error, Result};
use teardown_https::malformed;

use super::{Reference, Service, VCenter, from_localized_fault};

#[derive(Debug)]
pub(crate) enum Task {
    Running,
    Succeeded,
    Failed(Error),
    /// vCenter keeps a task for only a while.
    Forgotten,
}

impl VCenter {
    /// Calls a method that starts a task, and gives that task's id.
    pub(crate) async fn start(
        &self,
        cx: &Context,
        service: Service,
        method: &'static str,
        this: &Reference,
        arguments: &str,
    ) -> Result<String> {
        let answer = self.invoke(cx, service, method, this, arguments).await?;
        match answer.text_at("returnval") {
            "" => Err(malformed("names no task")),
            id => Ok(id.into()),
        }
    }

    pub(crate) async fn task(&self, cx: &Context, id: &str) -> Result<Task> {
        let Some(task) = self
            .read(cx, &Reference::new("Task", id), &["info"])
            .await?
        else {
            return Ok(Task::Forgotten);
        };
        let info = task.property("info");
        // A volume's task succeeds even if the delete failed.
        let mut results = info.at("result").all("volumeResults");
        let volume_fault = results.find_map(|it| it.all("fault").next());
        Ok(match (info.text_at("state"), volume_fault) {
            ("queued" | "running", _) => Task::Running,
            ("success", None) => Task::Succeeded,
            ("success", Some(fault)) => Task::Failed(from_localized_fault(fault)),
            ("error", _) => Task::Failed(from_localized_fault(info.at("error"))),
            _ => Task::Forgotten,
        })
    }
}
