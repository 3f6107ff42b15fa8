//! Persistent disks, which a deployment's delete only orphans.
//!
//! The Director does not show a live instance's disks without a task. So one resource stands for all the disks of one
//! instance, and a plan can show it before they are orphaned.

use std::{collections::BTreeMap, time::Duration};

use reqwest::Method;
use serde::Deserialize;
use teardown_core::{
    Context, Data, DataPolicy, Error, ErrorKind, Item, Key, Kind, Resource, Result, Step,
    async_trait,
    kit::{KindHandler, Operation},
};

use super::{
    Bosh, DEPLOYMENT,
    client::Request,
    deployments::{self, Deployment},
};

pub(super) const KIND: &str = "bosh:disks";

#[derive(Deserialize)]
struct Instance {
    job: String,
    id: String,
    /// Its VM, if it has one.
    cid: Option<String>,
}

#[derive(Deserialize)]
struct Orphan {
    disk_cid: String,
    deployment_name: String,
    instance_name: String,
    /// In MiB.
    size: Option<u64>,
}

async fn orphans(bosh: &Bosh, cx: &Context, deployment: &str) -> Result<Vec<Orphan>> {
    let mut all: Vec<Orphan> = bosh
        .director
        .read(cx, Request::get("list orphaned disks", "/disks"))
        .await?;
    all.retain(|it| it.deployment_name == deployment);
    Ok(all)
}

pub(super) async fn list(
    bosh: &Bosh,
    cx: &Context,
    name: &str,
    deployment: Option<&Deployment>,
) -> Result<Vec<Resource>> {
    let mut by_instance: BTreeMap<String, Vec<Orphan>> = BTreeMap::new();
    // Instances come first, so that a disk that is orphaned meanwhile is in one list or the other.
    if let Some(deployment) = deployment {
        let request = Request::get("list instances", format!("/deployments/{name}/instances"));
        let instances: Vec<Instance> = bosh
            .director
            .read_if_deployed(cx, request)
            .await?
            .unwrap_or_default();
        for Instance { job, id, cid } in instances {
            if cid.is_some() && deployment.may_have_disks(&job) {
                by_instance.entry(format!("{job}/{id}")).or_default();
            }
        }
    }
    for orphan in orphans(bosh, cx, name).await? {
        by_instance
            .entry(orphan.instance_name.clone())
            .or_default()
            .push(orphan);
    }
    Ok(by_instance
        .iter()
        .map(|(instance, orphans)| describe(name, instance, orphans))
        .collect())
}

fn describe(deployment: &str, instance: &str, orphans: &[Orphan]) -> Resource {
    let resource =
        Resource::new(Key::new(KIND, deployment, instance)).tagged([(DEPLOYMENT, deployment)]);
    let resource = orphans
        .iter()
        .map(|it| &it.disk_cid)
        .fold(resource, Resource::also_called);
    match orphans
        .iter()
        .filter_map(|it| it.size)
        .reduce(u64::saturating_add)
    {
        Some(mebibytes) => resource.with_size(mebibytes.saturating_mul(1 << 20)),
        None => resource,
    }
}

/// A warning that the Director eventually deletes an orphaned disk, even if teardown keeps it.
pub(super) fn expiry_note(cx: &Context, disks: &[Resource]) -> Option<&'static str> {
    let is_spared =
        |disk: &Resource| cx.keeps(disk) || cx.data_policy() == Some(DataPolicy::Snapshot);
    let note = "The Director itself deletes an orphaned disk, by default after 5 days; attach or copy those that are to stay";
    disks.iter().any(is_spared).then_some(note)
}

pub(super) struct Disks;

#[async_trait]
impl KindHandler<Bosh> for Disks {
    fn name(&self) -> &str {
        KIND
    }

    fn kind(&self) -> Kind {
        Kind::default()
            .with_estimate(Duration::from_secs(6))
            .with_data(Data::Storage)
    }

    async fn get(&self, bosh: &Bosh, cx: &Context, key: &Key) -> Result<Option<Resource>> {
        let deployment = deployments::read(&bosh.director, cx, key.scope()).await?;
        let all = list(bosh, cx, key.scope(), deployment.as_ref()).await?;
        Ok(all.into_iter().find(|it| it.key == *key))
    }

    async fn delete(&self, bosh: &Bosh, cx: &Context, item: &Item) -> Result<Step> {
        let (deployment, instance) = (item.key.scope(), item.key.id());
        // Such a task does not say which disk it is for, so one that this run does not know of may be for ours.
        let active = bosh.director.active_tasks(cx, None).await?;
        let mut deletes = active
            .iter()
            .filter(|it| it.description.starts_with("delete orphan disk"));
        if let Some(task) = deletes.find(|it| !bosh.watched.has(&it.id)) {
            let cause = format!(
                "task {} is deleting orphaned disks, which may include this instance's",
                task.id
            );
            return Err(Error::new(ErrorKind::Transient, cause));
        }
        let mut own = orphans(bosh, cx, deployment).await?;
        own.retain(|it| it.instance_name == instance);
        // A disk's id is known only once it is orphaned, so a rule that keeps it may match only now.
        let Some(disk) = own
            .first()
            .filter(|_| !cx.keeps(&describe(deployment, instance, &own)))
        else {
            return Err(Error::new(
                ErrorKind::NotFound,
                "the instance has no orphaned disk that teardown may delete",
            ));
        };
        let request = Request::new(
            "delete orphaned disk",
            Method::DELETE,
            format!("/disks/{}", disk.disk_cid),
        );
        Ok(bosh.watch(bosh.director.start(cx, request).await?))
    }

    async fn operation(&self, bosh: &Bosh, cx: &Context, _: &Item, id: &str) -> Result<Operation> {
        let task = bosh.director.task(cx, id).await?;
        if task.is_active() {
            return Ok(Operation::Running);
        }
        // The instance may have another disk.
        if task.has_succeeded() {
            return Ok(Operation::Unknown);
        }
        let (_, cause) = bosh.director.cause(cx, &task).await;
        Ok(Operation::Failed(task.failure(&cause)))
    }
}
