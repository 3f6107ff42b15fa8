//! Record sets in a zone that stays. The id is `ZONE/NAME/TYPE`.

use google_cloud_dns_v1::{
    client::{Changes, ResourceRecordSets},
    model::{Change, ResourceRecordSet as Record},
};
use teardown_core::{Context, Item, Key, Resource, Result, Step, async_trait, kit::KindHandler};

use super::ZONE;
use crate::{Gcp, barriers::machines_gone, cloud::Cloud, error::from_sdk};

pub(crate) const RECORD: &str = "dns:record";

pub(super) fn name(record: &Record) -> &str {
    record.name.as_deref().unwrap_or_default()
}

pub(super) fn type_of(record: &Record) -> &str {
    record.r#type.as_deref().unwrap_or_default()
}

/// These two cannot be deleted, and do not hold their zone.
pub(super) fn is_apex(record: &Record, domain: &str) -> bool {
    name(record) == domain && matches!(type_of(record), "NS" | "SOA")
}

/// What it points at, in a fixed order.
pub(super) fn values(record: &Record) -> Vec<&str> {
    let mut values: Vec<_> = record.rrdatas.iter().map(String::as_str).collect();
    values.sort_unstable();
    values
}

pub(super) fn describe(cloud: &Cloud, zone: &Key, record: &Record) -> Resource {
    let id = format!("{}/{}/{}", zone.id(), name(record), type_of(record));
    let mut resource = cloud
        .resource(Key::new(RECORD, zone.scope(), &id))
        .with_data(serde_json::to_value(record).unwrap_or_default())
        .entry_of(zone.clone())
        .goes_after(machines_gone());
    // A record that has been pointed elsewhere is another record.
    resource.incarnation = Some(values(record).join(" "));
    resource
}

/// The zone, name and type.
fn split(key: &Key) -> (Key, &str, &str) {
    let (zone, rest) = key.id().split_once('/').unwrap_or_default();
    let (name, record_type) = rest.rsplit_once('/').unwrap_or_default();
    (Key::new(ZONE, key.scope(), zone), name, record_type)
}

/// All of a zone's records, or those with one name.
pub(super) async fn list(
    cloud: &Cloud,
    cx: &Context,
    zone: &Key,
    name: Option<&str>,
) -> Result<Vec<Record>> {
    cx.pages("dns.resourceRecordSets.list", |token| async move {
        let request = cloud
            .client::<ResourceRecordSets>()
            .await?
            .list()
            .set_project(cloud.project_of(zone));
        let request = request
            .set_managed_zone(zone.id())
            .set_or_clear_name(name)
            .set_or_clear_page_token(token);
        let page = request.send().await.map_err(from_sdk)?;
        Ok((page.rrsets, page.next_page_token))
    })
    .await
}

/// One atomic change, which fails unless the records are exactly as given.
pub(super) async fn remove(
    cloud: &Cloud,
    cx: &Context,
    zone: &Key,
    records: &[Record],
) -> Result<()> {
    let request = || async {
        let request = cloud
            .client::<Changes>()
            .await?
            .create()
            .set_project(cloud.project_of(zone));
        let change = Change::new().set_deletions(records.to_vec());
        request
            .set_managed_zone(zone.id())
            .set_body(change)
            .send()
            .await
            .map_err(from_sdk)
    };
    cx.call("dns.changes.create", request).await.map(drop)
}

pub(crate) struct Records;

#[async_trait]
impl KindHandler<Gcp> for Records {
    fn name(&self) -> &str {
        RECORD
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
        let (zone, name, record_type) = split(key);
        let records = list(cloud, cx, &zone, Some(name)).await?;
        Ok(records
            .iter()
            .find(|record| type_of(record) == record_type)
            .map(|record| describe(cloud, &zone, record)))
    }

    async fn delete(&self, Gcp { cloud, .. }: &Gcp, cx: &Context, item: &Item) -> Result<Step> {
        let record = serde_json::from_value(item.data.clone())?;
        remove(cloud, cx, &split(&item.key).0, &[record]).await?;
        Ok(Step::Accepted(None))
    }
}
