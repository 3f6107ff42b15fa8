//! States the evidence for who owns each resource. Most of Compute's network kinds have no labels.

use std::collections::{BTreeSet, HashMap};

use teardown_core::{Key, Resource};
use teardown_openshift::names::ROLES;

use super::{
    Found, Listing, balancers,
    chains::Chains,
    kinds,
    kops::KopsEvidence,
    links::{Links, doomed_disks},
    peerings,
};
use crate::{
    cloud::{Cloud, texts},
    clusters::{Clusters, Sign},
    search::Search,
    volumes::Maker,
};

/// For each of our clusters, some of its resources that are deleted late.
///
/// Some signs, such as the network tag `ID-worker`, name a cluster but point at no resource. The engine needs a
/// resource as evidence, so these resources are cited. Evidence is deleted last, so one of them still exists for the
/// next run if this run dies.
pub(crate) struct Witnesses {
    pub(crate) by_id: HashMap<String, Vec<Key>>,
    /// These all have kops's own label.
    pub(crate) kops: HashMap<String, Vec<Key>>,
}

impl Witnesses {
    pub(crate) fn cite_kops(&self, resource: Resource, cluster: &str, reason: &str) -> Resource {
        cite(resource, self.kops.get(cluster), reason)
    }
}

fn cite(resource: Resource, witnesses: Option<&Vec<Key>>, reason: &str) -> Resource {
    let witnesses = witnesses.into_iter().flatten();
    witnesses.fold(resource.resembles_ours(reason), |resource, key| {
        resource.derived_from([key.clone()], reason)
    })
}

/// These can be labelled and may hold data, so a prefix and a link are not enough.
const NEED_A_LABEL: [&str; 4] = [kinds::INSTANCE, kinds::DISK, kinds::IMAGE, kinds::SNAPSHOT];

struct Evidence<'a> {
    cloud: &'a Cloud,
    listing: &'a Listing,
    clusters: &'a Clusters,
    witnesses: &'a Witnesses,
    /// Who uses each resource, and what it uses, from whichever end the reference is stated.
    neighbours: HashMap<Key, Vec<Key>>,
    tagged: HashMap<&'a str, Vec<&'a Found>>,
    doomed: HashMap<Key, &'a Key>,
    proofs: HashMap<&'a str, Vec<&'a Key>>,
}

impl Listing {
    /// For each of our ids, a last resort for [`Witnesses`]: anything that bears it in a label or a whole name.
    pub(crate) fn last_resorts<'a>(
        &'a self,
        cloud: &Cloud,
        clusters: &'a Clusters,
    ) -> HashMap<&'a str, &'a Key> {
        let witness = |found: &'a Found| {
            let named = || {
                Some(
                    clusters
                        .installers(found.key.kind(), found.place(cloud), found.name())?
                        .0,
                )
            };
            Some((clusters.labelled(&found.labels).or_else(named)?, &found.key))
        };
        // The last one wins: networks are listed late, and instances first.
        // A snapshot may be all that is left of a cluster that went long ago.
        let parts = self.found.iter().filter(|it| !it.is(kinds::SNAPSHOT));
        parts.filter_map(witness).collect()
    }

    /// Everything, with its links and evidence.
    pub(crate) fn report(
        &self,
        search: &Search<'_>,
        clusters: &Clusters,
        witnesses: &Witnesses,
    ) -> Vec<Resource> {
        let &Search {
            cloud, cx, sink, ..
        } = search;
        let links = Links::new(cloud, self, clusters);
        let evidence = Evidence::new(cloud, self, clusters, witnesses);
        let chains = &Chains::new(cloud, self);
        let kops = KopsEvidence {
            cloud,
            listing: self,
            kops: clusters.kops(),
            chains,
            witnesses,
        };
        let mut all = Vec::new();
        for found in &self.found {
            let mut resource = clusters
                .volumes()
                .read_label(links.add(found, found.describe(cloud)));
            if !cx.selects(&resource.tags) {
                resource = evidence.add(found, resource);
                resource = chains.add(found, resource);
                resource = kops.add(found, resource);
                if chains.secures(found, |rule| cx.selects(&rule.labels)) {
                    resource = resource
                        .resembles_ours("our balancer uses it, which does not show who made it");
                }
            }
            all.push(resource);
            all.extend(
                peerings::of(cloud, found)
                    .map(|it| peerings::add_ranges(chains.users(&found.key), it)),
            );
        }
        // Skipped disks may not have been listed. Unless the engine knows of them, they go with their instances.
        let instances = self
            .of_kind(kinds::INSTANCE)
            .filter(|_| cx.skips(kinds::DISK));
        for disk in instances
            .flat_map(|it| doomed_disks(cloud, it))
            .filter(|disk| self.get(disk).is_none())
        {
            all.push(cloud.resource(disk));
        }
        for (id, host) in self.unsearched_hosts(cloud, clusters) {
            let cause = format!(
                "{id} uses a network in project {host}, and that project is searched only \
                 if the cluster's metadata.json names it"
            );
            sink.note(format!(
                "{cause}. The cluster's firewall rules and roles there are left"
            ));
        }
        all
    }

    /// Our clusters that are on a shared VPC whose host is not being searched.
    fn unsearched_hosts<'a>(
        &'a self,
        cloud: &Cloud,
        clusters: &Clusters,
    ) -> BTreeSet<(&'a str, String)> {
        let ours = self
            .of_kind(kinds::INSTANCE)
            .filter_map(|it| Some((clusters.labelled(&it.labels)?, it)));
        let networks = ours.flat_map(|(id, it)| {
            it.networks(cloud)
                .into_iter()
                .map(move |network| (id, network))
        });
        let hosts = networks.map(|(id, network)| (id, cloud.project_of(&network).to_owned()));
        hosts
            .filter(|(_, host)| {
                host != cloud.site.project() && cloud.site.host_project() != Some(host)
            })
            .collect()
    }
}

impl<'a> Evidence<'a> {
    fn new(
        cloud: &'a Cloud,
        listing: &'a Listing,
        clusters: &'a Clusters,
        witnesses: &'a Witnesses,
    ) -> Self {
        let (mut neighbours, mut tagged) =
            (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        let mut doomed = HashMap::new();
        for found in &listing.found {
            for other in found
                .used(cloud)
                .into_iter()
                .chain(found.keys(cloud, &["users", "nextHopInstance"]))
            {
                neighbours
                    .entry(found.key.clone())
                    .or_default()
                    .push(other.clone());
                // A cluster may be installed into a network that was there before.
                if ![kinds::NETWORK, kinds::SUBNET].contains(&other.kind()) {
                    neighbours.entry(other).or_default().push(found.key.clone());
                }
            }
            texts(&found.body, "tags.items")
                .into_iter()
                .for_each(|tag| tagged.entry(tag).or_default().push(found));
            doomed.extend(
                doomed_disks(cloud, found)
                    .into_iter()
                    .chain(found.doomed_by_manager.iter().cloned())
                    .map(|disk| (disk, &found.key)),
            );
        }
        Self {
            cloud,
            listing,
            clusters,
            witnesses,
            neighbours,
            tagged,
            doomed,
            proofs: balancers::proofs(listing),
        }
    }

    fn add(&self, found: &Found, mut resource: Resource) -> Resource {
        let (sign, family) = (self.clusters.sign(found.name()), balancers::family(found));
        if let Some(other) = self.other_cluster_served(found) {
            return resource.foreign_because(format!("it serves the cluster {other}"));
        }
        let by_controller = found.is_controllers();
        if found.is(kinds::FIREWALL) && self.cloud.site.has_user_made_firewalls() && !by_controller
        {
            return resource;
        }
        if let Some(id) = self.cluster_api_rule(found) {
            return self.witnessed(
                resource,
                id,
                &format!("Cluster API gives this name and these targets to a rule of {id}"),
            );
        }
        resource = self
            .clusters
            .by_name(resource, found.place(self.cloud), found.name());
        if found.is(kinds::DISK) {
            return self.disk(found, resource);
        }
        let prefix = match sign {
            Sign::Prefix(id, _)
                if !found
                    .networks(self.cloud)
                    .iter()
                    .any(|it| self.is_anothers(it, id)) =>
            {
                Some(id)
            }
            _ => None,
        };
        if NEED_A_LABEL.contains(&found.key.kind()) || !(prefix.is_some() || by_controller) {
            return resource;
        }
        if let Sign::Digest(id) = sign {
            return self.witnessed(
                resource,
                id,
                &format!("its name has the cloud controller's digest of {id}"),
            );
        }
        if let Some(id) = prefix {
            for other in self
                .neighbours
                .get(&found.key)
                .into_iter()
                .flatten()
                .filter(|it| !self.is_anothers(it, id))
            {
                resource = resource.derived_from(
                    [other.clone()],
                    format!("it has our prefix and is linked to {other}"),
                );
            }
        }
        for &proof in family
            .and_then(|name| self.proofs.get(name))
            .into_iter()
            .flatten()
        {
            resource = resource.derived_from(
                [proof.clone()],
                format!("it is part of the same balancer as {proof}"),
            );
        }
        if family.is_some() {
            for target in found.keys(self.cloud, &["target", "backendService"]) {
                resource =
                    resource.derived_from([target.clone()], format!("it forwards to {target}"));
            }
        }
        self.by_target_tags(found, self.by_members(found, resource))
    }

    /// Our id, if this is one of the two firewall rules that Cluster API makes with every cluster.
    fn cluster_api_rule<'f>(&self, found: &'f Found) -> Option<&'f str> {
        let name = found
            .name()
            .strip_prefix("allow-")
            .filter(|_| found.is(kinds::FIREWALL))?;
        let id = name
            .strip_suffix("-healthchecks")
            .or(name.strip_suffix("-cluster"))?;
        let tags = texts(&found.body, "targetTags");
        let is_a_role =
            |tag: &&str| matches!(tag.strip_prefix(id), Some("-control-plane" | "-node"));
        (self.witnesses.by_id.contains_key(id) && !tags.is_empty() && tags.iter().all(is_a_role))
            .then_some(id)
    }

    fn other_cluster_served<'f>(&'f self, found: &'f Found) -> Option<&'f str> {
        let names = texts(&found.body, "targetTags")
            .into_iter()
            .chain(found.members.iter().map(Key::id));
        let by_name = names
            .map(|name| self.clusters.sign(name))
            .find_map(|sign| match sign {
                Sign::Other(id) => Some(id),
                _ => None,
            });
        let members = found
            .members
            .iter()
            .filter_map(|member| self.listing.get(member));
        by_name.or_else(|| {
            members
                .flat_map(|it| it.labels.iter())
                .find_map(|(key, _)| self.clusters.other_in(key))
        })
    }

    /// Whether its label, or else its name, points to a cluster other than `id`, even one that is also selected.
    fn is_anothers(&self, key: &Key, id: &str) -> bool {
        match (
            self.listing
                .get(key)
                .and_then(|it| self.clusters.labelled(&it.labels)),
            self.clusters.sign(key.id()),
        ) {
            (Some(owner), _)
            | (None, Sign::Prefix(owner, _) | Sign::Digest(owner) | Sign::Other(owner)) => {
                owner != id
            }
            (None, Sign::None) => false,
        }
    }

    fn witnessed(&self, resource: Resource, id: &str, reason: &str) -> Resource {
        cite(resource, self.witnesses.by_id.get(id), reason)
    }

    fn disk(&self, found: &Found, mut resource: Resource) -> Resource {
        if let Some(&instance) = self.doomed.get(&found.key) {
            resource = resource.derived_while(
                [instance.clone()],
                format!("it is set to be deleted with {instance}"),
            );
        }
        match self.clusters.volumes().maker(found.name()) {
            None => resource,
            Some(Maker::Known { id, .. }) => resource.named_after(id, &found.name()[id.len()..]),
            Some(Maker::Doubtful) => resource
                .derived_from(
                    found.keys(self.cloud, &["users"]),
                    "it is a volume attached to our machine",
                )
                .resembles_ours("its name has only the start of our id"),
        }
    }

    /// A pool goes on naming machines that are gone. Those are judged by their names.
    fn by_members(&self, found: &Found, resource: Resource) -> Resource {
        let ours = |member: &Key| {
            let place = self.cloud.site.locate(member.scope()).1;
            let by_installer = self.clusters.installers(member.kind(), place, member.id());
            let by_machine_set = || {
                self.clusters
                    .machine(member.id())
                    .filter(|_| member.kind() == kinds::INSTANCE)
            };
            by_installer
                .map(|(id, _)| id)
                .or_else(by_machine_set)
                .map(str::to_owned)
        };
        let to_be_judged = |member: &Key| match self.listing.get(member) {
            // A controller's group loses its endpoints with their machines, and in some zones never had any.
            Some(group)
                if group.is(kinds::ENDPOINTS)
                    && group.is_controllers()
                    && (group.body["size"] == 0 || !group.members.is_empty()) =>
            {
                group.members.clone()
            }
            None if ours(member).is_some() => Vec::new(),
            _ => vec![member.clone()],
        };
        let mut judged: Vec<_> = found.members.iter().flat_map(to_be_judged).collect();
        judged.sort_unstable();
        judged.dedup();
        match found.members.iter().find_map(ours) {
            Some(id) if judged.is_empty() => {
                self.witnessed(resource, &id, &format!("its members were {id}'s nodes"))
            }
            Some(_) => resource
                .derived_from(judged, "all its members are ours")
                .resembles_ours("only some members are ours"),
            None if judged.is_empty() => resource,
            None => resource.derived_from(judged, "all its members are ours"),
        }
    }

    fn by_target_tags(&self, found: &Found, resource: Resource) -> Resource {
        let tags = texts(&found.body, "targetTags");
        let Some(first) = tags.first() else {
            return resource;
        };
        let reason = format!("it targets only our nodes ({})", tags.join(", "));
        let cluster_of = |tag| match self.clusters.sign(tag) {
            Sign::Prefix(id, role) if ROLES.contains(&role) && self.clusters.is_distinctive(id) => {
                Some(id)
            }
            _ => None,
        };
        if let Some(id) =
            cluster_of(first).filter(|&id| tags.iter().all(|tag| cluster_of(tag) == Some(id)))
        {
            return self.witnessed(resource, id, &reason);
        }
        let (networks, mut targets) = (found.networks(self.cloud), Vec::new());
        for tag in tags {
            let carriers = self.tagged.get(tag).into_iter().flatten();
            let mut reached = carriers
                .filter(|it| {
                    it.networks(self.cloud)
                        .iter()
                        .any(|on| networks.contains(on))
                })
                .peekable();
            if reached.peek().is_none() && cluster_of(tag).is_none() {
                return resource;
            }
            targets.extend(reached.map(|instance| instance.key.clone()));
        }
        resource.derived_from(targets, reason)
    }
}
