//! The evidence for a kops cluster's unlabelled parts. [`crate::kops`] knows their names.

use std::collections::HashMap;

use teardown_core::{Key, Resource};

use super::{Found, Listing, Witnesses, balancers, chains::Chains, kinds};
use crate::{
    cloud::{Cloud, texts},
    clusters::Clusters,
    kops::{Kops, LABEL},
};

const ADDRESS_FIELDS: [&str; 4] = [
    "address",
    "IPAddress",
    "networkInterfaces.networkIP",
    "networkInterfaces.accessConfigs.natIP",
];
/// What is left of a cluster's name in a route's, beside a dash and a node's UUID.
const IN_A_ROUTE: usize = 26;

impl Listing {
    /// For each of our clusters, one labelled resource of each kind. An etcd disk comes first, since it can go last.
    pub(crate) fn kops_witnesses(&self, clusters: &Clusters) -> HashMap<String, Vec<Key>> {
        let mut labelled: Vec<_> = self
            .found
            .iter()
            .filter_map(|it| Some((labelled(clusters.kops(), it)?, it)))
            .collect();
        labelled.sort_by_key(|(_, it)| {
            (
                !it.name().contains("-etcd-"),
                !it.is(kinds::TEMPLATE),
                &it.key,
            )
        });
        let mut witnesses: HashMap<String, Vec<Key>> = HashMap::new();
        for (cluster, found) in labelled
            .into_iter()
            .filter(|(_, it)| !it.is(kinds::SNAPSHOT))
        {
            let chosen = witnesses.entry(cluster.into()).or_default();
            if chosen.iter().all(|it| it.kind() != found.key.kind()) {
                chosen.push(found.key.clone());
            }
        }
        witnesses
    }

    /// What has each IP address, by cluster and address.
    pub(crate) fn kops_addresses<'a>(
        &'a self,
        cloud: &Cloud,
        clusters: &'a Clusters,
    ) -> HashMap<(&'a str, &'a str), &'a Key> {
        let kops = clusters.kops();
        let mut holders = HashMap::new();
        for found in &self.found {
            let Some(cluster) = cluster_of(cloud, kops, found) else {
                continue;
            };
            for ip in ADDRESS_FIELDS
                .iter()
                .flat_map(|field| texts(&found.body, field))
            {
                holders.insert((cluster, ip), &found.key);
            }
        }
        holders
    }
}

fn labelled<'a>(kops: &Kops, found: &'a Found) -> Option<&'a str> {
    found.labels.get(LABEL).filter(|it| kops.is_ours(it))
}

/// The one of our clusters that it has the label or a whole name of.
fn cluster_of<'a>(cloud: &Cloud, kops: &'a Kops, found: &'a Found) -> Option<&'a str> {
    let named = || {
        kops.maker(found.key.kind(), found.place(cloud), found.name())
            .filter(|it| kops.is_ours(it))
    };
    labelled(kops, found).or_else(named)
}

pub(super) struct KopsEvidence<'a> {
    pub(super) cloud: &'a Cloud,
    pub(super) listing: &'a Listing,
    pub(super) kops: &'a Kops,
    pub(super) chains: &'a Chains<'a>,
    pub(super) witnesses: &'a Witnesses,
}

impl KopsEvidence<'_> {
    pub(super) fn add(&self, found: &Found, resource: Resource) -> Resource {
        let resource = self.kops.by_name(
            resource,
            found.place(self.cloud),
            found.name(),
            self.witnesses,
        );
        if found.is(kinds::ROUTE) {
            return self.route(found, resource);
        }
        if let Some(cluster) = self.served_without_nodes(found) {
            return self.witnesses.cite_kops(
                resource,
                cluster,
                &format!("it served only the nodes of {cluster}"),
            );
        }
        let Some(cluster) = self
            .kops
            .bearer(found.name())
            .filter(|it| self.kops.is_ours(it))
        else {
            return resource;
        };
        // The user names the subnets, and kops the addresses after those. A network or subnet may have been there before.
        let needs_a_user = match found.key.kind() {
            kinds::NETWORK => found.name() == cluster,
            kinds::SUBNET => {
                found.name() != cluster
                    && found
                        .networks(self.cloud)
                        .iter()
                        .any(|it| it.id() == cluster)
            }
            kinds::ADDRESS => {
                found.body["addressType"] == "INTERNAL"
                    && ["api-", "etcd-"]
                        .iter()
                        .any(|it| found.name().starts_with(it))
            }
            _ => false,
        };
        let users = self.chains.users(&found.key).iter();
        // The machines come and go, and their template says as much.
        let ours = users.filter(|it| {
            needs_a_user
                && !it.is(kinds::INSTANCE)
                && cluster_of(self.cloud, self.kops, it) == Some(cluster)
        });
        ours.fold(resource, |resource, user| {
            resource.derived_from(
                [user.key.clone()],
                format!("it is named after {cluster}, whose {} uses it", user.key),
            )
        })
    }

    /// For a controller's firewall rule, or a pool whose members are all gone: the cluster that its target tags name.
    fn served_without_nodes(&self, found: &Found) -> Option<&str> {
        let rule = match found.key.kind() {
            kinds::FIREWALL if found.is_controllers() => found,
            kinds::POOL
                if found
                    .members
                    .iter()
                    .all(|it| self.listing.get(it).is_none()) =>
            {
                let name = format!("k8s-fw-{}", balancers::family(found)?);
                self.listing.get(&Key::new(kinds::FIREWALL, "", &name))?
            }
            _ => return None,
        };
        let tags = texts(&rule.body, "targetTags");
        let mut clusters = tags
            .iter()
            .map(|tag| tag.split_once("-k8s-io-role-").map(|(cluster, _)| cluster));
        let first = clusters.next()??;
        let ours = self.kops.ours().find(|it| *it == first)?;
        clusters.all(|it| it == Some(first)).then_some(ours)
    }

    /// The cloud controller makes one for each node's pods.
    fn route(&self, found: &Found, resource: Resource) -> Resource {
        let is_named_after = |cluster: &&str| {
            let start: String = cluster.chars().take(IN_A_ROUTE).collect();
            found
                .name()
                .strip_prefix(&format!("{start}-"))
                .is_some_and(|it| uuid::Uuid::try_parse(it).is_ok())
        };
        let (Some(cluster), Some(node)) = (
            self.kops.ours().find(is_named_after),
            found.keys(self.cloud, &["nextHopInstance"]).pop(),
        ) else {
            return resource;
        };
        if self.listing.get(&node).is_none() && cluster.len() < IN_A_ROUTE {
            return self.witnesses.cite_kops(
                resource,
                cluster,
                &format!("it led to a node of {cluster}"),
            );
        }
        let resource = resource.resembles_ours(format!("its name has only the start of {cluster}"));
        resource
            .needed_by(node.clone())
            .derived_from([node], "it leads to our node")
    }
}
