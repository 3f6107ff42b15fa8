//! Deployments. A deployment counts as existing until the last of its VMs is gone, including orphaned ones.

use std::{collections::BTreeMap, time::Duration};

use reqwest::Method;
use serde::Deserialize;
use serde_json::Value;
use teardown_core::{
    Context, Error, ErrorKind, Item, Key, Kind, Resource, Result, Step, Tags, async_trait,
    kit::{KindHandler, Operation},
};

use super::{
    Bosh, DEPLOYMENT,
    client::{Director, Request},
    errands,
    tasks::Task,
};

pub(super) const KIND: &str = "bosh:deployment";
pub(super) const FORCE: &str = "bosh.force";
const IGNORED_INSTANCE: u64 = 190021;

pub(super) struct Deployment {
    pub(super) resource: Resource,
    /// The Director saves a manifest only at the end of a deploy that succeeds.
    pub(super) has_manifest: bool,
    groups_with_disks: Vec<String>,
}

impl Deployment {
    pub(super) fn name(&self) -> &str {
        self.resource.key.id()
    }

    pub(super) fn may_have_disks(&self, instance_group: &str) -> bool {
        !self.has_manifest || self.groups_with_disks.iter().any(|it| it == instance_group)
    }
}

/// The few fields that are read from a manifest, which can hold secrets.
#[derive(Default, Deserialize)]
struct Manifest {
    tags: Option<BTreeMap<String, Value>>,
    instance_groups: Option<Vec<InstanceGroup>>,
}

#[derive(Deserialize)]
struct InstanceGroup {
    name: String,
    persistent_disk: Option<Value>,
    persistent_disk_type: Option<Value>,
    persistent_disks: Option<Value>,
}

impl InstanceGroup {
    fn has_disk(&self) -> bool {
        self.persistent_disk.as_ref().is_some_and(|size| size != 0)
            || self.persistent_disk_type.is_some()
            || self.persistent_disks.is_some()
    }
}

impl Manifest {
    fn parse(text: &str) -> Result<Self> {
        // The reply's size bounds the manifest's.
        let options = serde_saphyr::options! {
            budget: serde_saphyr::budget! {
                max_events: usize::MAX,
                max_nodes: usize::MAX,
                enforce_alias_anchor_ratio: false,
            },
            duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        };
        let manifest: Option<Self> =
            serde_saphyr::from_str_with_options(text, options).map_err(|error| {
                let line = error.location().map_or(0, |it| it.line());
                Error::new(
                    ErrorKind::Invalid,
                    format!("its manifest cannot be read at line {line}, so its tags are unknown"),
                )
            })?;
        Ok(manifest.unwrap_or_default())
    }

    /// BOSH puts these on the deployment's VMs and disks, so they are no secrets.
    fn tags(&self, name: &str) -> Tags {
        let text = |value: &Value| {
            value
                .as_str()
                .map_or_else(|| value.to_string(), String::from)
        };
        let own = self
            .tags
            .iter()
            .flatten()
            .map(|(key, value)| (key.clone(), text(value)));
        own.chain([(DEPLOYMENT.into(), name.into())]).collect()
    }
}

#[derive(Deserialize)]
struct OrphanedVm {
    cid: String,
    deployment_name: Option<String>,
}

pub(super) async fn read(
    director: &Director,
    cx: &Context,
    name: &str,
) -> Result<Option<Deployment>> {
    // Read the deployment by name, because a list silently omits what the client's teams may not see.
    let request = Request::get("get deployment", format!("/deployments/{name}"));
    let body: Option<Value> = director.read_if_deployed(cx, request).await?;
    let text = body.as_ref().and_then(|it| it["manifest"].as_str());
    let text = text.filter(|it| !it.trim().is_empty());
    let manifest = Manifest::parse(text.unwrap_or("{}"))?;
    let mut resource = Resource::new(Key::new(KIND, "", name)).tagged(manifest.tags(name));
    if body.is_none() {
        let all: Vec<OrphanedVm> = director
            .read(cx, Request::get("list orphaned VMs", "/orphaned_vms"))
            .await?;
        let own = all
            .into_iter()
            .filter(|it| it.deployment_name.as_deref() == Some(name));
        let ids: Vec<String> = own.map(|it| it.cid).collect();
        if ids.is_empty() {
            return Ok(None);
        }
        resource = resource.with_draining(true).with_data(ids.join(", "));
    }
    let groups = manifest.instance_groups.into_iter().flatten();
    Ok(Some(Deployment {
        resource,
        has_manifest: text.is_some(),
        groups_with_disks: groups
            .filter(InstanceGroup::has_disk)
            .map(|it| it.name)
            .collect(),
    }))
}

fn is_delete(task: &Task) -> bool {
    task.description.starts_with("delete deployment")
}

impl Bosh {
    /// Follows a task, whether this run has just started it or has adopted it.
    pub(super) fn watch(&self, task: u64) -> Step {
        self.watched.add(task);
        Step::Accepted(Some(task.to_string()))
    }

    /// Adopts a task that already does our work, and refuses while any other has the lock or is about to take it.
    async fn join_the_work(&self, cx: &Context, name: &str) -> Result<Option<Step>> {
        let active = self.director.active_tasks(cx, Some(name)).await?;
        let holder = self.director.lock_holder(cx, name).await?;
        let will_lock = |task: &&Task| {
            is_delete(task) || errands::is_drain(task) || task.description == "create deployment"
        };
        match holder.as_ref().or(active.iter().rfind(will_lock)) {
            Some(task) if task.is_active() && (is_delete(task) || errands::is_drain(task)) => {
                Ok(Some(self.watch(task.id)))
            }
            Some(task) => Err(task.in_the_way()),
            None => Ok(None),
        }
    }
}

pub(super) struct Deployments;

#[async_trait]
impl KindHandler<Bosh> for Deployments {
    fn name(&self) -> &str {
        KIND
    }

    fn kind(&self) -> Kind {
        Kind::default().with_estimate(Duration::from_secs(120))
    }

    async fn get(&self, bosh: &Bosh, cx: &Context, key: &Key) -> Result<Option<Resource>> {
        Ok(read(&bosh.director, cx, key.id())
            .await?
            .map(|it| it.resource))
    }

    fn waiting_for(&self, deployment: &Resource) -> Option<String> {
        let ids = deployment.data.as_str()?;
        Some(format!(
            "the Director has yet to sweep its orphaned VMs, which it does every 5 minutes: {ids}"
        ))
    }

    async fn delete(&self, bosh: &Bosh, cx: &Context, item: &Item) -> Result<Step> {
        let name = item.key.id();
        let is_applied = |remedy| bosh.remedied.has(&(remedy, item.key.clone()));
        if let Some(step) = bosh.join_the_work(cx, name).await? {
            return Ok(step);
        }
        // Draining takes minutes, and the Director queues a task even for a deployment that has gone.
        let fresh = read(&bosh.director, cx, name).await?;
        let Some(fresh) = fresh.filter(|it| !it.resource.draining && !cx.keeps(&it.resource))
        else {
            return Err(Error::new(
                ErrorKind::NotFound,
                "the deployment has gone, or has been given a keep mark since it was listed",
            ));
        };
        let history = bosh.director.history(cx, name).await?;
        // A delete whose reply was lost may have ended already.
        if let Some(task) = history
            .iter()
            .find(|it| is_delete(it) && bosh.director.has_sent(it))
            && !bosh.watched.has(&task.id)
        {
            return Ok(bosh.watch(task.id));
        }
        if !is_applied(errands::SKIP)
            && let Some(step) = errands::drain(bosh, cx, &fresh, &history).await?
        {
            return Ok(step);
        }
        let query: &[_] = if is_applied(FORCE) {
            &[("force", "true")]
        } else {
            &[]
        };
        let request = Request::new(
            "delete deployment",
            Method::DELETE,
            format!("/deployments/{name}"),
        );
        Ok(bosh.watch(bosh.director.start(cx, request.query(query)).await?))
    }

    async fn operation(
        &self,
        bosh: &Bosh,
        cx: &Context,
        item: &Item,
        id: &str,
    ) -> Result<Operation> {
        let task = bosh.director.task(cx, id).await?;
        if task.is_active() {
            return Ok(Operation::Running);
        }
        if task.lost_the_lock() {
            return Ok(Operation::Failed(
                task.failure(task.result()).with_kind(ErrorKind::InUse),
            ));
        }
        if !is_delete(&task) {
            // The engine then asks for the next step, which reads the errand's outcome.
            let state = "an errand has ended, and the deployment is not yet deleted";
            return Ok(Operation::Failed(Error::new(ErrorKind::Transient, state)));
        }
        // Of two deletes that were queued, the second fails for want of a deployment.
        if task.has_succeeded()
            || self
                .get(bosh, cx, &item.key)
                .await?
                .is_none_or(|it| it.draining)
        {
            return Ok(Operation::Unknown);
        }
        let (code, cause) = bosh.director.cause(cx, &task).await;
        let failure = task.failure(&cause);
        Ok(Operation::Failed(match code {
            Some(IGNORED_INSTANCE) => failure
                .with_kind(ErrorKind::Protected)
                .with_hint("Run `bosh unignore` for each ignored instance."),
            _ if task.state == "error" => failure.with_remedy(FORCE),
            _ => failure,
        }))
    }

    async fn apply_remedy(
        &self,
        bosh: &Bosh,
        _: &Context,
        item: &Item,
        remedy: &str,
    ) -> Result<String> {
        let (remedy, change) = match remedy {
            errands::SKIP => (errands::SKIP, "It is deleted without being drained."),
            FORCE => (FORCE, "It is deleted with force."),
            _ => {
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    format!("{remedy} is no remedy for a deployment"),
                ));
            }
        };
        bosh.remedied.add((remedy, item.key.clone()));
        Ok(change.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_manifest_gives_its_keep_mark_and_never_a_secret() {
        let manifest = Manifest::parse("tags: {Teardown-Keep: true}\npassword: hunter2").unwrap();
        let expected = Tags::from([(DEPLOYMENT, "demo"), ("Teardown-Keep", "true")]);
        assert_eq!(manifest.tags("demo"), expected);
        let error = Manifest::parse("a: b\ntags: hunter2")
            .err()
            .unwrap()
            .to_string();
        assert!(
            error.contains("line 2") && !error.contains("hunter2"),
            "{error}"
        );
    }
}
