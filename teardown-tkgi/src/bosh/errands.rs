//! The errands that drain a cluster before its deployment is deleted.
//!
//! The Director's history says which have run, so neither a killed run nor TKGI's own attempt is repeated.

use reqwest::Method;
use serde::Deserialize;
use teardown_core::{Context, ErrorKind, Result, Step, Timestamp};

use super::{Bosh, client::Request, deployments::Deployment, tasks::Task};

pub(super) const SKIP: &str = "bosh.skip-errands";
const DRAINS: [&str; 2] = ["drain-cluster", "drain-cluster-windows"];
/// After this many seconds, a cluster that was drained may be in use again.
const DRAIN_LASTS: i64 = 24 * 3600;

#[derive(Deserialize)]
struct Errand {
    name: String,
}

/// The drain errands that the deployment has. Running any other would fail.
async fn drains(bosh: &Bosh, cx: &Context, deployment: &Deployment) -> Result<Vec<&'static str>> {
    // The Director works them out from the manifest, and fails without one.
    if !deployment.has_manifest {
        return Ok(Vec::new());
    }
    let request = Request::get(
        "list errands",
        format!("/deployments/{}/errands", deployment.name()),
    );
    let listed: Vec<Errand> = bosh
        .director
        .read_if_deployed(cx, request)
        .await?
        .unwrap_or_default();
    let is_listed = |name: &&str| listed.iter().any(|it| it.name == *name);
    Ok(DRAINS.into_iter().filter(is_listed).collect())
}

/// What a plan says of them.
pub(super) async fn announcement(
    bosh: &Bosh,
    cx: &Context,
    deployment: &Deployment,
) -> Option<String> {
    let name = deployment.name();
    match drains(bosh, cx, deployment).await {
        Ok(errands) if errands.is_empty() => None,
        Ok(errands) => Some(format!(
            "These errands run before {name} is deleted: {}",
            errands.join(", ")
        )),
        Err(error) => Some(format!(
            "The errands of {name} could not be listed: {error}"
        )),
    }
}

fn is_run_of(task: &Task, errand: &str) -> bool {
    task.description
        .starts_with(&format!("run errand {errand} from "))
}

pub(super) fn is_drain(task: &Task) -> bool {
    DRAINS.iter().any(|errand| is_run_of(task, errand))
}

/// Takes the next step of draining. `None` once every errand has succeeded.
pub(super) async fn drain(
    bosh: &Bosh,
    cx: &Context,
    deployment: &Deployment,
    history: &[Task],
) -> Result<Option<Step>> {
    let errands = drains(bosh, cx, deployment)
        .await
        .map_err(|error| match error.kind() {
            ErrorKind::Cancelled | ErrorKind::Throttled => error,
            _ => error.with_remedy(SKIP),
        })?;
    let oldest = Timestamp::now().as_second() - DRAIN_LASTS;
    let still_counts = |task: &&Task| {
        task.description != "create deployment" && task.timestamp.is_none_or(|time| time > oldest)
    };
    let recent: Vec<&Task> = history.iter().take_while(still_counts).collect();
    for errand in errands {
        if let Some(task) = recent
            .iter()
            .find(|it| is_run_of(it, errand) && !it.lost_the_lock())
        {
            if task.is_active() {
                return Ok(Some(bosh.watch(task.id)));
            }
            let is_of_this_run = bosh.watched.has(&task.id) || bosh.director.has_sent(task);
            match fault(bosh, cx, task).await? {
                // Progress gives the next step a whole deadline of its own.
                None if bosh.watched.forget(&task.id) => return Ok(Some(Step::Progress)),
                None => continue,
                Some(fault) if is_of_this_run => {
                    return Err(task.failure(&fault).with_remedy(SKIP));
                }
                Some(_) => {}
            }
        }
        let request = Request::new(
            "run errand",
            Method::POST,
            format!("/deployments/{}/errands/{errand}/runs", deployment.name()),
        );
        return Ok(Some(bosh.watch(bosh.director.start(cx, request).await?)));
    }
    Ok(None)
}

/// An errand's task is done even if the errand failed. What the errand printed may hold secrets, and is not quoted.
async fn fault(bosh: &Bosh, cx: &Context, task: &Task) -> Result<Option<String>> {
    if !task.has_succeeded() {
        return Ok(Some(bosh.director.cause(cx, task).await.1));
    }
    let results = bosh.director.output(cx, task.id, "result").await?;
    Ok(results.iter().find(|it| it["exit_code"] != 0).map(|it| {
        let part = |name: &str| it["instance"][name].as_str().unwrap_or("?");
        format!(
            "the errand exited with {} on {}/{}",
            it["exit_code"],
            part("group"),
            part("id")
        )
    }))
}
