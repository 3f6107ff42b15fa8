//! Filestore instances, with their snapshots.

use std::time::Duration;

use google_cloud_filestore_v1::{
    client::CloudFilestoreManager,
    model::{Instance, instance::State, network_config::ConnectMode},
};
use google_cloud_longrunning::model::Operation;
use teardown_core::{
    Context, Data, Error, Gap, Item, Key, Kind, Resource, Result, Step, async_trait, kit,
    kit::KindHandler,
};

use crate::{
    Gcp,
    cloud::Cloud,
    compute::{
        self,
        kinds::{NETWORK, PEERING},
        peerings,
    },
    error::{self, from_sdk},
    iam::ACCOUNT,
    operations::{Change, Progress},
    search::Search,
};

pub(crate) const INSTANCE: &str = "filestore:instance";

async fn sdk(cloud: &Cloud) -> Result<CloudFilestoreManager> {
    cloud.client().await
}

pub(crate) fn key_of(cloud: &Cloud, name: &str) -> Option<Key> {
    match name.split('/').collect::<Vec<_>>()[..] {
        ["projects", project, "locations", place, "instances", id] => {
            Some(cloud.key(INSTANCE, project, place, id))
        }
        _ => None,
    }
}

fn name_of(cloud: &Cloud, key: &Key) -> String {
    let (project, place) = cloud.site.locate(key.scope());
    format!(
        "projects/{project}/locations/{place}/instances/{}",
        key.id()
    )
}

fn describe(cloud: &Cloud, instance: Instance) -> Result<Resource> {
    let key = key_of(cloud, &instance.name).ok_or_else(error::malformed_reply)?;
    let mut resource = cloud
        .resource(key.clone())
        .tagged(teardown_core::Tags::from_iter(instance.labels));
    resource.incarnation = instance.create_time.map(String::from);
    resource.created = resource
        .incarnation
        .as_ref()
        .and_then(|time| time.parse().ok());
    let gib: i64 = instance
        .file_shares
        .iter()
        .map(|it| it.capacity_gb.clamp(0, 1 << 30))
        .sum();
    if gib > 0 {
        resource = resource.with_size(gib.unsigned_abs() << 30);
    }
    resource.draining = instance.state == State::Deleting;
    if instance.deletion_protection_enabled {
        resource.obstacle.get_or_insert_with(error::protected);
    }
    // Only a shared VPC's network is given by its full name.
    let local = |name: &str| cloud.key(NETWORK, cloud.project_of(&key), "", name);
    for config in &instance.networks {
        let network =
            compute::key_of(cloud, &config.network).unwrap_or_else(|| local(&config.network));
        if config.connect_mode == ConnectMode::PrivateServiceAccess {
            resource = resource.uses(peerings::connection_of(&network));
        }
        resource = resource.uses(network);
    }
    Ok(resource)
}

pub(crate) async fn list(search: &Search<'_>) -> Result<Vec<Resource>> {
    let &Search {
        cloud, cx, sink, ..
    } = search;
    let parent = &format!("projects/{}/locations/-", cloud.site.project());
    let listed = cx.pages("file.instances.list", |token| async move {
        let request = sdk(cloud).await?.list_instances().set_parent(parent);
        let page = request
            .set_page_token(token.unwrap_or_default())
            .send()
            .await
            .map_err(from_sdk)?;
        let next = Some(page.next_page_token.clone());
        Ok((vec![page], next))
    });
    let pages = match listed.await {
        Ok(pages) => pages,
        Err(error) => return excuse(search, error).await.map(|()| Vec::new()),
    };
    if let Some(page) = pages.iter().find(|page| !page.unreachable.is_empty()) {
        sink.gap(
            Gap::new(INSTANCE, error::unreachable(&page.unreachable))
                .holding_only([NETWORK, PEERING]),
        );
    }
    let mut found = Vec::new();
    for instance in pages.into_iter().flat_map(|page| page.instances) {
        match describe(cloud, instance) {
            Ok(resource) => found.push(resource),
            Err(error) => sink.gap(Gap::new(INSTANCE, error).holding_only([NETWORK, PEERING])),
        }
    }
    Ok(found)
}

/// Gives the error back unless the run can go on without this listing.
async fn excuse(search: &Search<'_>, error: Error) -> Result<()> {
    if error::is_disabled(&error) {
        match search.cloud.is_disabled_here(search.cx, &error).await {
            // Most projects never enable Filestore, and cannot have made an instance without it.
            Some(true) => {
                search.sink.note("the Filestore API is disabled, so the project is taken to have no Filestore instances");
                return Ok(());
            }
            None if !search.cloud.has_quota_project().await => {}
            _ => return Err(error),
        }
    } else if !search.is_beyond_the_installer(&error) {
        return Err(error);
    }
    // The driver's account and the peering are the signs of an instance, so they stay for the next run.
    search.pass_over(
        "Filestore",
        Gap::new(INSTANCE, error).holding_only([NETWORK, PEERING, ACCOUNT]),
    );
    Ok(())
}

async fn get(cloud: &Cloud, cx: &Context, key: &Key) -> Result<Option<Resource>> {
    let name = name_of(cloud, key);
    let request = || async {
        sdk(cloud)
            .await?
            .get_instance()
            .set_name(&name)
            .send()
            .await
            .map_err(from_sdk)
    };
    error::optional(cx.call("file.instances.get", request).await)?
        .map(|it| describe(cloud, it))
        .transpose()
}

/// Gives one field the value that it has in `wanted`.
async fn update(
    cloud: &Cloud,
    cx: &Context,
    item: &Item,
    field: &str,
    wanted: Instance,
) -> Result<()> {
    let wanted = wanted.set_name(name_of(cloud, &item.key));
    let request = || async {
        let mask = google_cloud_wkt::FieldMask::default().set_paths([field]);
        let request = sdk(cloud)
            .await?
            .update_instance()
            .set_instance(wanted.clone())
            .set_update_mask(mask);
        Ok(request.send().await.map_err(from_sdk)?.name)
    };
    let start = cx.call("file.instances.patch", request);
    cloud
        .pending
        .finish(&Change::new(item, field), start, |operation| {
            poll(cloud, cx, operation)
        })
        .await
}

async fn poll(cloud: &Cloud, cx: &Context, name: String) -> Result<Progress> {
    let request = || async {
        sdk(cloud)
            .await?
            .get_operation()
            .set_name(&name)
            .send()
            .await
            .map_err(from_sdk)
    };
    Ok(
        error::optional(cx.call("file.operations.get", request).await)?
            .map_or(Progress::Expired, progress),
    )
}

fn progress(operation: Operation) -> Progress {
    match operation.error() {
        Some(status) => Progress::Failed(
            error::from_rpc(status.code, &status.message).with_request_id(operation.name),
        ),
        None if operation.done => Progress::Succeeded,
        None => Progress::Running,
    }
}

pub(crate) struct Filestores;

#[async_trait]
impl KindHandler<Gcp> for Filestores {
    fn name(&self) -> &str {
        INSTANCE
    }

    fn kind(&self) -> Kind {
        Kind::default()
            .with_estimate(Duration::from_secs(90))
            .with_data(Data::Storage)
    }

    async fn get(
        &self,
        Gcp { cloud, .. }: &Gcp,
        cx: &Context,
        key: &Key,
    ) -> Result<Option<Resource>> {
        get(cloud, cx, key)
            .await
            .map_err(|error| cloud.excuse_denial(key, error))
    }

    async fn delete(&self, Gcp { cloud, .. }: &Gcp, cx: &Context, item: &Item) -> Result<Step> {
        let name = name_of(cloud, &item.key);
        let request = || async {
            let request = sdk(cloud)
                .await?
                .delete_instance()
                .set_name(&name)
                .set_force(true);
            error::or_conflict(request.send().await.map_err(from_sdk))
        };
        // There is no request id. A conflict may be with our own delete, whose reply was lost; observing will tell.
        Ok(Step::Accepted(
            cx.call("file.instances.delete", request)
                .await?
                .ok()
                .map(|operation| operation.name),
        ))
    }

    async fn operation(
        &self,
        Gcp { cloud, .. }: &Gcp,
        cx: &Context,
        _item: &Item,
        token: &str,
    ) -> Result<kit::Operation> {
        Ok(poll(cloud, cx, token.into()).await?.into())
    }

    async fn untag(
        &self,
        Gcp { cloud, .. }: &Gcp,
        cx: &Context,
        item: &Item,
        _keys: &[&str],
    ) -> Result<()> {
        let Some(fresh) = get(cloud, cx, &item.key).await? else {
            return Ok(());
        };
        let marks = cx.shared_marks(&fresh.tags);
        if marks.is_empty() {
            return Ok(());
        }
        let labels = fresh.tags.iter().filter(|(key, _)| !marks.contains(key));
        update(
            cloud,
            cx,
            item,
            "labels",
            Instance::new().set_labels(labels),
        )
        .await
    }

    async fn apply_remedy(
        &self,
        Gcp { cloud, .. }: &Gcp,
        cx: &Context,
        item: &Item,
        _remedy: &str,
    ) -> Result<String> {
        update(
            cloud,
            cx,
            item,
            "deletion_protection_enabled",
            Instance::new(),
        )
        .await?;
        Ok(error::UNPROTECTED.into())
    }
}
