//! Container volumes, which vCenter's Cloud Native Storage (CNS) keeps for Kubernetes clusters.

use std::time::Duration;

use futures::future::try_join_all;
use teardown_core::{
    Context, Data, ErrorKind, Item, Key, Kind, Resource, Result, Step, async_trait,
    kit::{KindHandler, Operation},
};
use teardown_https::malformed;

use super::{folder, follow, machines_are_gone, only_tags_are_left, policy, vm};
use crate::{
    VSphere,
    api::{Element, Reference, Service, VCenter, text},
    marks,
};

pub(crate) const KIND: &str = "vsphere:volume";
const PAGE: usize = 500;

pub(crate) fn key(vcenter: &VCenter, id: &str) -> Key {
    Key::new(KIND, vcenter.address(), id)
}

fn manager() -> Reference {
    Reference::new("CnsVolumeManager", "cns-volume-manager")
}

fn volume_id(id: &str) -> String {
    format!("<volumeIds>{}</volumeIds>", text("id", id))
}

fn describe(vcenter: &VCenter, volume: &Element) -> Resource {
    let metadata = volume.at("metadata");
    let clusters = metadata
        .all("containerCluster")
        .chain(metadata.all("containerClusterArray"));
    let labels = metadata
        .all("entityMetadata")
        .flat_map(|it| it.all("labels"));
    let tags = marks::of_volume(
        clusters.map(|it| it.text_at("clusterId")),
        labels.map(|it| (it.text_at("key"), it.text_at("value"))),
    );
    let resource = Resource::new(key(vcenter, volume.text_at("volumeId.id")))
        .named(volume.text_at("name"))
        .tagged(tags)
        .uses(policy::key(vcenter, volume.text_at("storagePolicyId")))
        .goes_after(machines_are_gone())
        .goes_before(only_tags_are_left());
    match volume
        .text_at("backingObjectDetails.capacityInMb")
        .parse::<u64>()
    {
        Ok(mebibytes) => resource.with_size(mebibytes.saturating_mul(1 << 20)),
        Err(_) => resource,
    }
}

/// The server may ignore the filter, so each volume says for itself whose it is.
async fn query(vcenter: &VCenter, cx: &Context, filter: &str) -> Result<Vec<Resource>> {
    let mut volumes = Vec::new();
    loop {
        let cursor = text("offset", volumes.len()) + &text("limit", PAGE);
        let arguments = format!("<filter>{filter}<cursor>{cursor}</cursor></filter>");
        let answer = vcenter
            .invoke(
                cx,
                Service::Volumes,
                "CnsQueryVolume",
                &manager(),
                &arguments,
            )
            .await?;
        let page = answer.at("returnval");
        if !page.exists() {
            return Err(malformed("has no list of volumes"));
        }
        volumes.extend(page.all("volumes").map(|it| describe(vcenter, it)));
        if volumes.len() >= page.text_at("cursor.totalRecords").parse().unwrap_or(0) {
            return Ok(volumes);
        }
        if !page.at("volumes").exists() {
            return Err(malformed("ends before the last volume"));
        }
    }
}

pub(crate) async fn of_cluster(
    vcenter: &VCenter,
    cx: &Context,
    infra_id: &str,
) -> Result<Vec<Resource>> {
    query(vcenter, cx, &text("containerClusterIds", infra_id)).await
}

pub(crate) async fn with_policy(
    vcenter: &VCenter,
    cx: &Context,
    policy: &Key,
) -> Result<Vec<Resource>> {
    let mut volumes = query(vcenter, cx, &text("storagePolicyId", policy.id())).await?;
    volumes.retain(|volume| volume.used().any(|it| it == policy));
    Ok(volumes)
}

/// The VMs that a volume is attached to. It takes the devices of every VM to tell.
pub(crate) async fn holders(
    vcenter: &VCenter,
    cx: &Context,
    volume: &Key,
) -> Result<Vec<Resource>> {
    let all = vcenter
        .inventory(cx, &[(vm::CLASS, &[vm::DEVICES])])
        .await?;
    let machines = all.into_iter().map(vm::Machine);
    let users: Vec<_> = machines
        .filter(|it| it.volumes().any(|id| id == volume.id()))
        .collect();
    let found = try_join_all(
        users
            .iter()
            .map(|it| folder::describe_child(vcenter, cx, &it.0.reference)),
    )
    .await?;
    Ok(found.into_iter().flatten().collect())
}

pub(super) struct Volumes;

#[async_trait]
impl KindHandler<VSphere> for Volumes {
    fn name(&self) -> &str {
        KIND
    }

    fn kind(&self) -> Kind {
        Kind::default()
            .with_estimate(Duration::from_secs(3))
            .with_data(Data::Storage)
    }

    async fn get(&self, vsphere: &VSphere, cx: &Context, key: &Key) -> Result<Option<Resource>> {
        match query(vsphere.vcenter(key)?, cx, &volume_id(key.id())).await {
            Ok(found) => Ok(found.into_iter().find(|it| it.key == *key)),
            // Here it is the service itself that was not found.
            Err(error) if error.code() == Some("ManagedObjectNotFound") => {
                Err(error.with_kind(ErrorKind::Transient))
            }
            Err(error) => Err(error),
        }
    }

    async fn delete(&self, vsphere: &VSphere, cx: &Context, item: &Item) -> Result<Step> {
        let arguments = volume_id(item.key.id()) + &text("deleteDisk", true);
        let vcenter = vsphere.vcenter(&item.key)?;
        let task = vcenter
            .start(
                cx,
                Service::Volumes,
                "CnsDeleteVolume",
                &manager(),
                &arguments,
            )
            .await?;
        Ok(Step::Accepted(Some(task)))
    }

    async fn operation(
        &self,
        vsphere: &VSphere,
        cx: &Context,
        item: &Item,
        task: &str,
    ) -> Result<Operation> {
        follow(vsphere, cx, item, task).await
    }
}
