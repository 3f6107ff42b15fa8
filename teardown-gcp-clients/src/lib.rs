//! Makes the clients of Google's SDK for `teardown-gcp`. Nothing here is a promise to other crates.
//!
//! The crate that builds a client also compiles every method of its service, used or not. That is
//! most of the provider's build, so it happens here, where no change to teardown repeats it.

#![doc(hidden)]

use futures::{FutureExt, future::BoxFuture};
use google_cloud_auth::credentials::Credentials;
use google_cloud_compute_v1::client as compute;
use google_cloud_dns_v1::client as dns;
use google_cloud_gax::{client_builder, retry_policy::NeverRetry};

/// A client that is being made.
pub type Connecting<C> = BoxFuture<'static, client_builder::Result<C>>;

/// A client of Google's SDK.
pub trait Client: Clone + Send + 'static {
    /// The first label of the service's host name.
    const SERVICE: &'static str;

    /// Makes the client with its own retries off, since the engine retries.
    fn connect(endpoint: String, universe: String, credentials: Credentials) -> Connecting<Self>;
}

macro_rules! clients {
    ($service:literal: $($client:ty),+) => {$(
        impl Client for $client {
            const SERVICE: &'static str = $service;

            // Inlining would move the client's methods back into the caller.
            #[inline(never)]
            fn connect(endpoint: String, universe: String, credentials: Credentials) -> Connecting<Self> {
                Self::builder()
                    .with_endpoint(endpoint)
                    .with_universe_domain(universe)
                    .with_credentials(credentials)
                    .with_retry_policy(NeverRetry)
                    .build()
                    .boxed()
            }
        }
    )+};
}

clients!("cloudresourcemanager": google_cloud_resourcemanager_v3::client::Projects);
clients!("dns": dns::Changes, dns::ManagedZones, dns::ResourceRecordSets);
clients!("file": google_cloud_filestore_v1::client::CloudFilestoreManager);
clients!("iam": google_cloud_iam_admin_v1::client::Iam);
clients!("compute": compute::Disks, compute::InstanceGroups, compute::Instances, compute::Networks);
clients!("compute": compute::GlobalOperations, compute::RegionOperations, compute::ZoneOperations);
