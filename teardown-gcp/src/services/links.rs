//! What each managed resource uses, needs and holds.

use serde_json::Value;
use teardown_core::{Key, Resource};

use super::{
    location_in,
    table::{REPOSITORY, SECRET, SQL, TOPIC},
};
use crate::{
    barriers::machines_gone,
    cloud::{Cloud, last_segment, text, texts},
    compute::{
        self,
        kinds::{NETWORK, SUBNET},
        peerings,
    },
    iam, storage,
};

/// The networks or subnets that these fields name, in whole or by a bare name in `place`.
fn keys(cloud: &Cloud, body: &Value, fields: &[&str], kind: &str, place: &str) -> Vec<Key> {
    let names = fields
        .iter()
        .flat_map(|field| texts(body, field))
        .filter(|it| !it.is_empty());
    names
        .map(|name| compute::key_of(cloud, name).unwrap_or_else(|| Key::new(kind, place, name)))
        .collect()
}

/// Adds the accounts in a field as needs.
fn acting_as(resource: Resource, body: &Value, field: &str) -> Resource {
    texts(body, field)
        .into_iter()
        .map(iam::account_key)
        .fold(resource, Resource::needs)
}

/// Google gives some sizes as numbers, and some as text.
fn sized(resource: Resource, size: &Value, unit: u64) -> Resource {
    match size.as_u64().or_else(|| text(size).parse().ok()) {
        Some(size) => resource.with_size(size.saturating_mul(unit)),
        None => resource,
    }
}

pub(super) fn gke(cloud: &Cloud, body: &Value, cluster: Resource) -> Resource {
    let cluster = cluster
        .uses_all(keys(cloud, body, &["networkConfig.network"], NETWORK, ""))
        .uses_all(keys(cloud, body, &["networkConfig.subnetwork"], SUBNET, ""))
        .goes_before(machines_gone());
    acting_as(cluster, body, "nodePools.config.serviceAccount")
}

/// Its staging bucket may serve the whole project, so it is only needed.
pub(super) fn dataproc(_: &Cloud, body: &Value, cluster: Resource) -> Resource {
    let buckets = ["config.configBucket", "config.tempBucket"]
        .iter()
        .flat_map(|field| texts(body, field));
    let cluster = buckets.fold(cluster, |it, name| {
        it.needs(Key::new(storage::BUCKET, "", name))
    });
    acting_as(cluster, body, "config.gceClusterConfig.serviceAccount").goes_before(machines_gone())
}

pub(super) fn sql(cloud: &Cloud, body: &Value, instance: Resource) -> Resource {
    let networks = keys(
        cloud,
        body,
        &["settings.ipConfiguration.privateNetwork"],
        NETWORK,
        "",
    );
    // A replica names its primary as `PROJECT:NAME`.
    let primaries = texts(body, "masterInstanceName")
        .into_iter()
        .filter_map(|it| it.rsplit(':').next());
    sized(instance, &body["settings"]["dataDiskSizeGb"], 1 << 30)
        .uses_all(networks.iter().map(peerings::connection_of))
        .uses_all(networks)
        .uses_all(primaries.map(|name| Key::new(SQL, "", name)))
        .goes_after(machines_gone())
}

pub(super) fn redis(cloud: &Cloud, body: &Value, cache: Resource) -> Resource {
    let networks = keys(
        cloud,
        body,
        &["authorizedNetwork", "pscConfigs.network"],
        NETWORK,
        "",
    );
    let connected = networks
        .iter()
        .filter(|_| body["connectMode"] == "PRIVATE_SERVICE_ACCESS");
    let size = body.get("memorySizeGb").unwrap_or(&body["sizeGb"]);
    sized(cache, size, 1 << 30)
        .uses_all(connected.map(peerings::connection_of))
        .uses_all(networks)
        .goes_after(machines_gone())
}

/// Its messages are in its subscriptions, unless it retains them itself.
pub(super) fn topic(_: &Cloud, body: &Value, topic: Resource) -> Resource {
    if body["messageRetentionDuration"].is_null() {
        topic.without_data()
    } else {
        topic
    }
}

/// A topic can be deleted from under its subscriptions and snapshots, so this is no use of it.
pub(super) fn subscription(cloud: &Cloud, body: &Value, resource: Resource) -> Resource {
    let here = format!("projects/{}/topics/", cloud.site.project());
    let names = ["topic", "deadLetterPolicy.deadLetterTopic"]
        .iter()
        .flat_map(|field| texts(body, field));
    let topics = names
        .filter_map(|name| name.strip_prefix(&here))
        .map(|id| Key::new(TOPIC, "", id));
    topics.fold(resource, |it, topic| {
        it.needs(topic.clone()).goes_before(topic)
    })
}

pub(super) fn repository(_: &Cloud, body: &Value, repository: Resource) -> Resource {
    sized(repository, &body["sizeBytes"], 1)
}

pub(super) fn run(cloud: &Cloud, body: &Value, resource: Resource) -> Resource {
    // A job's template has another for its tasks.
    let template = body["template"]
        .get("template")
        .unwrap_or(&body["template"]);
    let subnets = keys(
        cloud,
        template,
        &["vpcAccess.networkInterfaces.subnetwork"],
        SUBNET,
        resource.key.scope(),
    );
    let networks = keys(
        cloud,
        template,
        &["vpcAccess.networkInterfaces.network"],
        NETWORK,
        "",
    );
    let secrets = [
        "containers.env.valueSource.secretKeyRef.secret",
        "volumes.secret.secret",
    ]
    .iter();
    let secrets = secrets.flat_map(|field| texts(template, field));
    let secrets = secrets.map(|it| {
        Key::new(
            SECRET,
            location_in(it).unwrap_or_default(),
            last_segment(it),
        )
    });
    // A database is given as `PROJECT:REGION:NAME`.
    let databases = texts(template, "volumes.cloudSqlInstance.instances").into_iter();
    let databases = databases.filter_map(|it| Some(Key::new(SQL, "", it.rsplit(':').next()?)));
    let images = texts(template, "containers.image")
        .into_iter()
        .filter_map(repository_of);
    let resource = secrets
        .chain(databases)
        .chain(images)
        .fold(resource, Resource::needs);
    acting_as(resource, template, "serviceAccount")
        .uses_all(subnets)
        .uses_all(networks)
}

/// From `LOCATION-docker.pkg.dev/PROJECT/REPOSITORY/IMAGE`.
fn repository_of(image: &str) -> Option<Key> {
    let (place, path) = image.split_once("-docker.pkg.dev/")?;
    Some(Key::new(REPOSITORY, place, path.split('/').nth(1)?))
}
