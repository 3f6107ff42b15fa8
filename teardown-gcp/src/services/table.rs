//! The managed services' kinds.

use teardown_core::Data;

use super::{Ending, Places, Service, links};

pub(crate) const GKE: &str = "gke:cluster";
pub(crate) const DATAPROC: &str = "dataproc:cluster";
pub(crate) const REDIS: &str = "redis:instance";
pub(crate) const RUN_SERVICE: &str = "run:service";
pub(super) const SQL: &str = "sql:instance";
pub(super) const TOPIC: &str = "pubsub:topic";
pub(super) const SUBSCRIPTION: &str = "pubsub:subscription";
pub(super) const SECRET: &str = "secretmanager:secret";
pub(super) const REPOSITORY: &str = "artifactregistry:repository";

/// A kind is a store unless its row says otherwise. A cluster is one too: GKE's has its Secrets, and Dataproc's HDFS.
const USUAL: Service = Service {
    kind: "",
    title: "",
    api: "",
    version: "v1",
    collection: "",
    asset: "",
    places: Places::Project,
    ending: Ending::Done,
    labels: "/labels",
    protection: None,
    data: Data::Store,
    seconds: 1,
    links: |_, _, resource| resource,
};

pub(crate) static ALL: &[Service] = &[
    Service {
        kind: GKE,
        title: "GKE",
        api: "container",
        collection: "clusters",
        asset: "Cluster",
        places: Places::Everywhere,
        seconds: 240,
        links: links::gke,
        ending: Ending::Status,
        labels: "/resourceLabels",
        ..USUAL
    },
    Service {
        kind: DATAPROC,
        title: "Dataproc",
        api: "dataproc",
        collection: "clusters",
        asset: "Cluster",
        places: Places::Regions,
        seconds: 60,
        links: links::dataproc,
        ..USUAL
    },
    Service {
        kind: SQL,
        title: "Cloud SQL",
        api: "sqladmin",
        collection: "instances",
        asset: "Instance",
        places: Places::Project,
        seconds: 90,
        links: links::sql,
        ending: Ending::Status,
        labels: "/settings/userLabels",
        protection: Some("/settings/deletionProtectionEnabled"),
        ..USUAL
    },
    Service {
        kind: REDIS,
        title: "Memorystore",
        api: "redis",
        collection: "instances",
        asset: "Instance",
        places: Places::Everywhere,
        seconds: 120,
        links: links::redis,
        ..USUAL
    },
    Service {
        kind: "redis:cluster",
        title: "Memorystore",
        api: "redis",
        collection: "clusters",
        asset: "Cluster",
        places: Places::Everywhere,
        seconds: 240,
        links: links::redis,
        protection: Some("/deletionProtectionEnabled"),
        ..USUAL
    },
    Service {
        kind: TOPIC,
        title: "Pub/Sub",
        api: "pubsub",
        collection: "topics",
        asset: "Topic",
        places: Places::Project,
        seconds: 1,
        links: links::topic,
        ending: Ending::AtOnce,
        ..USUAL
    },
    Service {
        kind: SUBSCRIPTION,
        title: "Pub/Sub",
        api: "pubsub",
        collection: "subscriptions",
        asset: "Subscription",
        places: Places::Project,
        seconds: 1,
        links: links::subscription,
        ending: Ending::AtOnce,
        ..USUAL
    },
    Service {
        kind: "pubsub:snapshot",
        title: "Pub/Sub",
        api: "pubsub",
        collection: "snapshots",
        asset: "Snapshot",
        places: Places::Project,
        seconds: 1,
        links: links::subscription,
        ending: Ending::AtOnce,
        ..USUAL
    },
    Service {
        kind: SECRET,
        title: "Secret Manager",
        api: "secretmanager",
        collection: "secrets",
        asset: "Secret",
        places: Places::ProjectAndEachLocation,
        seconds: 1,
        ending: Ending::AtOnce,
        ..USUAL
    },
    Service {
        kind: REPOSITORY,
        title: "Artifact Registry",
        api: "artifactregistry",
        collection: "repositories",
        asset: "Repository",
        places: Places::EachLocation,
        seconds: 5,
        links: links::repository,
        ..USUAL
    },
    Service {
        kind: RUN_SERVICE,
        title: "Cloud Run",
        api: "run",
        collection: "services",
        asset: "Service",
        places: Places::EachLocation,
        seconds: 5,
        links: links::run,
        version: "v2",
        data: Data::None,
        ..USUAL
    },
    Service {
        kind: "run:job",
        title: "Cloud Run",
        api: "run",
        collection: "jobs",
        asset: "Job",
        places: Places::EachLocation,
        seconds: 5,
        links: links::run,
        version: "v2",
        data: Data::None,
        ..USUAL
    },
    Service {
        kind: "run:worker-pool",
        title: "Cloud Run",
        api: "run",
        collection: "workerPools",
        asset: "WorkerPool",
        places: Places::EachLocation,
        seconds: 5,
        links: links::run,
        version: "v2",
        data: Data::None,
        ..USUAL
    },
];
