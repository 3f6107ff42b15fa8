//! Cloud DNS zones. An owned private zone goes with its records; a public zone never goes.

pub(crate) mod kops;
pub(crate) mod records;
pub(crate) mod twins;

use google_cloud_dns_v1::{
    client::ManagedZones,
    model::{ManagedZone, managed_zone::Visibility},
};
use serde_json::json;
use teardown_core::{
    Context, Item, Key, Resource, Result, Step, Tags, async_trait, kit::KindHandler,
};

use crate::{
    Gcp,
    barriers::machines_gone,
    cloud::{Cloud, text},
    error::from_sdk,
};

pub(crate) const ZONE: &str = "dns:zone";
/// Half of the default quota for one change.
const RECORDS_AT_ONCE: usize = 500;

async fn sdk(cloud: &Cloud) -> Result<ManagedZones> {
    cloud.client().await
}

fn describe(cloud: &Cloud, cx: &Context, project: &str, zone: ManagedZone) -> Resource {
    let private = zone.visibility == Some(Visibility::Private);
    let bindings = zone
        .private_visibility_config
        .iter()
        .flat_map(|it| &it.networks);
    let networks: Vec<_> = bindings
        .filter_map(|it| it.network_url.as_deref())
        .collect();
    let mut resource = cloud
        .resource(cloud.key(ZONE, project, "", &zone.name.unwrap_or_default()))
        .tagged(Tags::from_iter(zone.labels))
        .with_data(json!({"domain": zone.dns_name, "private": private, "networks": networks}))
        .goes_after(machines_gone());
    resource.incarnation = zone.id.map(|id| id.to_string());
    resource.created = zone.creation_time.and_then(|time| time.parse().ok());
    match private || !cx.shared_marks(&resource.tags).is_empty() {
        true => resource,
        false => resource.kept_because("it is a public zone, which others delegate to"),
    }
}

fn domain(zone: &Resource) -> &str {
    text(&zone.data["domain"])
}

pub(crate) fn is_private(zone: &Resource) -> bool {
    zone.data["private"] == true
}

pub(crate) async fn list(cloud: &Cloud, cx: &Context, project: &str) -> Result<Vec<Resource>> {
    cx.pages("dns.managedZones.list", |token| async move {
        let request = sdk(cloud)
            .await?
            .list()
            .set_project(project)
            .set_or_clear_page_token(token);
        let page = request.send().await.map_err(from_sdk)?;
        let zones = page
            .managed_zones
            .into_iter()
            .map(|zone| describe(cloud, cx, project, zone));
        Ok((zones.collect(), page.next_page_token))
    })
    .await
}

async fn read(cloud: &Cloud, cx: &Context, key: &Key) -> Result<ManagedZone> {
    let request = || async {
        let request = sdk(cloud)
            .await?
            .get()
            .set_project(cloud.project_of(key))
            .set_managed_zone(key.id());
        request.send().await.map_err(from_sdk)
    };
    cx.call("dns.managedZones.get", request).await
}

pub(crate) struct Zones;

#[async_trait]
impl KindHandler<Gcp> for Zones {
    fn name(&self) -> &str {
        ZONE
    }

    fn spares_namesakes(&self) -> bool {
        true
    }

    async fn get(
        &self,
        Gcp { cloud, .. }: &Gcp,
        cx: &Context,
        key: &Key,
    ) -> Result<Option<Resource>> {
        Ok(Some(describe(
            cloud,
            cx,
            cloud.project_of(key),
            read(cloud, cx, key).await?,
        )))
    }

    async fn delete(&self, Gcp { cloud, .. }: &Gcp, cx: &Context, item: &Item) -> Result<Step> {
        // The numeric id cannot hit a later zone with the same name.
        let zone = Key::new(
            ZONE,
            item.key.scope(),
            item.incarnation.as_deref().unwrap_or(item.key.id()),
        );
        let mut contents = records::list(cloud, cx, &zone, None).await?;
        contents.retain(|record| !records::is_apex(record, domain(item)));
        if !contents.is_empty() {
            for some in contents.chunks(RECORDS_AT_ONCE) {
                records::remove(cloud, cx, &zone, some).await?;
            }
            return Ok(Step::Progress);
        }
        let request = || async {
            let request = sdk(cloud)
                .await?
                .delete()
                .set_project(cloud.project_of(&zone))
                .set_managed_zone(zone.id());
            request.send().await.map_err(from_sdk)
        };
        cx.call("dns.managedZones.delete", request).await?;
        Ok(Step::Gone)
    }

    /// A patch only merges labels, so dropping one takes an update of the whole zone.
    async fn untag(
        &self,
        Gcp { cloud, .. }: &Gcp,
        cx: &Context,
        item: &Item,
        _keys: &[&str],
    ) -> Result<()> {
        let mut zone = read(cloud, cx, &item.key).await?;
        for mark in cx.shared_marks(&Tags::from_iter(zone.labels.clone())) {
            zone.labels.remove(mark);
        }
        let request = || async {
            let request = sdk(cloud)
                .await?
                .update()
                .set_project(cloud.project_of(&item.key));
            request
                .set_managed_zone(item.key.id())
                .set_body(zone.clone())
                .send()
                .await
                .map_err(from_sdk)
        };
        cx.call("dns.managedZones.update", request).await.map(drop)
    }
}
