//! The parts of an HTTP(S) balancer: forwarding rule, proxy, certificate, URL map, backend and health check.
//!
//! Only the rule can have labels. So a part is ours if all that uses it is, or, for the parts that Kubernetes'
//! controllers make, if all that it leads to is.

use std::collections::HashMap;

use teardown_core::{Key, Resource};

use super::{Found, Listing, kinds};
use crate::cloud::{Cloud, text};

const PROTOCOLS: [&str; 5] = ["HTTP", "HTTPS", "HTTP2", "H2C", "GRPC"];
/// A request passes through these, and ends at a backend service.
const ON_THE_WAY: [&str; 4] = [
    kinds::RULE,
    kinds::HTTP_PROXY,
    kinds::HTTPS_PROXY,
    kinds::URL_MAP,
];

pub(super) struct Chains<'a> {
    cloud: &'a Cloud,
    users: HashMap<Key, Vec<&'a Found>>,
}

impl<'a> Chains<'a> {
    pub(super) fn new(cloud: &'a Cloud, listing: &'a Listing) -> Self {
        let mut users: HashMap<_, Vec<_>> = HashMap::new();
        for user in &listing.found {
            for used in user.used(cloud) {
                users.entry(used).or_default().push(user);
            }
            for other in user
                .keys(cloud, &["users"])
                .iter()
                .filter_map(|it| listing.get(it))
            {
                users.entry(user.key.clone()).or_default().push(other);
            }
        }
        Self { cloud, users }
    }

    pub(super) fn users(&self, key: &Key) -> &[&'a Found] {
        self.users.get(key).map_or(&[], Vec::as_slice)
    }

    pub(super) fn add(&self, found: &Found, mut resource: Resource) -> Resource {
        let mut next = found.used(self.cloud);
        next.retain(|it| ON_THE_WAY.contains(&it.kind()) || it.kind() == kinds::BACKEND);
        if found.is_controllers() && ON_THE_WAY.contains(&found.key.kind()) && !next.is_empty() {
            resource = resource.derived_from(
                next,
                "a controller made it, and it leads only to what is ours",
            );
        }
        match self.users(&found.key) {
            users @ [first, ..] if is_part_of(found, users) => {
                let reason = format!("it serves only our balancer, by {}", first.key);
                resource.derived_from(users.iter().map(|it| it.key.clone()), reason)
            }
            _ => resource,
        }
    }

    /// Whether a forwarding rule that `is_ours` leads to this certificate.
    pub(super) fn secures(&self, certificate: &Found, is_ours: impl Fn(&Found) -> bool) -> bool {
        let mut rules = self
            .users(&certificate.key)
            .iter()
            .flat_map(|proxy| self.users(&proxy.key));
        certificate.is(kinds::CERTIFICATE) && rules.any(|rule| is_ours(rule))
    }
}

fn is_part_of(found: &Found, users: &[&Found]) -> bool {
    let serves_http = users
        .iter()
        .any(|it| it.is(kinds::BACKEND) && PROTOCOLS.contains(&text(&it.body["protocol"])));
    let is_among_controllers = found.is_controllers() && users.iter().all(|it| it.is_controllers());
    match found.key.kind() {
        // A controller's group belongs to the cluster of its members, whoever's balancer uses it.
        kinds::ENDPOINTS if found.is_controllers() => is_among_controllers,
        // Google never gives a private key back, and a person may have uploaded this one for many balancers.
        kinds::CERTIFICATE => is_among_controllers || found.body["type"] == "MANAGED",
        kinds::CHECK | kinds::HTTP_CHECK | kinds::ADDRESS if is_among_controllers => true,
        kinds::CHECK | kinds::HTTP_CHECK | kinds::ENDPOINTS => serves_http,
        kinds::BACKEND => !found.is_controllers() && users.iter().any(|it| it.is(kinds::URL_MAP)),
        kinds::HTTP_PROXY | kinds::HTTPS_PROXY | kinds::URL_MAP | kinds::BACKEND_BUCKET => true,
        _ => false,
    }
}
