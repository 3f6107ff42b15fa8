//! Clusters in the shape that the OpenShift installer gives them, with AWS's usual deletion times.

use std::time::Duration;

use teardown_core::{Key, Kind, Owner, Tags, Timestamp};

use crate::{Cloud, RateLimit, Thing, owned_by, owner};

const ZONES: usize = 3;

/// Kind, seconds to go, and whether it is plumbing.
const KINDS: [(&str, u64, bool); 19] = [
    ("network", 0, true),
    ("subnet", 0, true),
    ("gateway", 0, true),
    ("route-table", 0, true),
    ("address", 0, true),
    ("nat-gateway", 60, true),
    ("firewall", 0, true),
    ("interface", 0, true),
    ("balancer-interface", 30, true),
    ("balancer", 0, false),
    ("instance", 50, false),
    ("volume", 0, false),
    ("image", 0, false),
    ("snapshot", 0, false),
    ("dns-zone", 0, false),
    ("dns-record", 0, false),
    ("bucket", 0, false),
    ("role", 0, false),
    ("user", 0, false),
];

/// The key of one part of a cluster, such as `part("demo-x7k2p", "network", "network")`.
pub fn part(infra_id: &str, kind: &str, name: &str) -> Key {
    Key::new(kind, "", &format!("{infra_id}-{name}"))
}

/// Creates a cluster with three masters and three workers, and returns its owner. Its only date is in 1970.
pub fn install(cloud: &Cloud, infra_id: &str) -> Owner {
    install_with_workers(cloud, infra_id, 3)
}

/// Creates a cluster of 46 resources plus 3 for each worker, and returns its owner.
pub fn install_with_workers(cloud: &Cloud, infra_id: &str, workers: usize) -> Owner {
    for (name, seconds, plumbing) in KINDS {
        let mut kind = Kind::default();
        kind.estimate = Duration::from_secs(seconds).max(Duration::from_millis(200));
        (kind.plumbing, kind.observe_batch) = (plumbing, 100);
        kind.foundation = name == "network";
        kind.delete_batch = if name == "instance" { 100 } else { 1 };
        cloud.define_kind(name, kind);
    }
    let cluster = Cluster {
        cloud,
        infra_id,
        tags: owned_by(infra_id),
    };
    cluster.network();
    cluster.machines(workers);
    cluster.ingress();
    owner(infra_id)
}

/// Limits deletes as AWS does. IAM, S3 and balancers publish no figure, and get EC2's usual one.
pub fn limit_as_aws(cloud: &Cloud) {
    for (kind, ..) in KINDS {
        let (burst, per_second) = match kind {
            "nat-gateway" => (10, 1.0),
            "volume" | "snapshot" | "interface" | "image" => (100, 5.0),
            "dns-zone" | "dns-record" => (5, 5.0),
            _ => (50, 5.0),
        };
        cloud.limit_deletes(kind, RateLimit::published(burst, per_second));
    }
}

struct Cluster<'a> {
    cloud: &'a Cloud,
    infra_id: &'a str,
    tags: Tags,
}

impl Cluster<'_> {
    fn key(&self, kind: &str, name: &str) -> Key {
        part(self.infra_id, kind, name)
    }

    fn untagged(&self, kind: &str, name: &str, link: impl FnOnce(Thing) -> Thing) -> Key {
        let seconds = KINDS
            .iter()
            .find(|known| known.0 == kind)
            .map_or(0, |known| known.1);
        let key = self.key(kind, name);
        self.cloud.create(link(
            Thing::new(key.clone()).takes(Duration::from_secs(seconds)),
        ));
        key
    }

    fn owned(&self, kind: &str, name: &str, link: impl FnOnce(Thing) -> Thing) -> Key {
        self.untagged(kind, name, |thing| link(thing.tagged(self.tags.clone())))
    }

    fn network(&self) {
        let network = self.owned("network", "network", |it| it);
        let gateway = self.owned("gateway", "gateway", |it| it.uses(&network));
        let public_routes = self.owned("route-table", "public", |it| {
            it.uses(&network).needs(&gateway)
        });
        for zone in 0..ZONES {
            let public = self.owned("subnet", &format!("public-{zone}"), |it| {
                it.uses(&network).needs(&public_routes)
            });
            let address = self.owned("address", &format!("nat-{zone}"), |it| it);
            let nat = self.owned("nat-gateway", &format!("nat-{zone}"), |it| {
                it.uses(&public).uses(&address).uses(&gateway)
            });
            let routes = self.owned("route-table", &format!("private-{zone}"), |it| {
                it.uses(&network).needs(&nat)
            });
            self.owned("subnet", &format!("private-{zone}"), |it| {
                it.uses(&network).needs(&routes)
            });
        }
        for (role, peer) in [("master", "worker"), ("worker", "master")] {
            self.owned("firewall", role, |it| {
                it.uses(&network).names(&self.key("firewall", peer))
            });
        }
    }

    fn machines(&self, workers: usize) {
        let compute = Key::barrier("compute");
        let image = self.owned("image", "image", |it| {
            it.uses(&self.key("snapshot", "image"))
                .created(Timestamp::UNIX_EPOCH)
        });
        self.untagged("snapshot", "image", |it| it.derived_from(&image));
        for (role, count) in [("master", ZONES), ("worker", workers)] {
            let (identity, firewall) = (
                self.owned("role", role, |it| it),
                self.key("firewall", role),
            );
            for number in 0..count {
                let name = format!("{role}-{number}");
                let (instance, subnet) = (
                    self.key("instance", &name),
                    self.key("subnet", &format!("private-{}", number % ZONES)),
                );
                let interface = self.untagged("interface", &name, |it| {
                    it.derived_from(&instance).uses(&subnet).uses(&firewall)
                });
                let disk = self.owned("volume", &name, |it| it);
                self.owned("instance", &name, |it| {
                    let it = it
                        .uses(&interface)
                        .takes_along(&interface)
                        .uses(&disk)
                        .takes_along_unless_detached(&disk);
                    it.uses(&identity).goes_before(&compute)
                });
            }
        }
        self.owned("bucket", "registry", |it| it.goes_after(&compute));
        for operator in ["ingress", "machine-api", "registry"] {
            self.owned("user", operator, |it| it.goes_after(&compute));
        }
    }

    fn ingress(&self) {
        let zone = self.owned("dns-zone", "private", |it| {
            it.goes_after(&Key::barrier("compute"))
        });
        for (name, tier) in [
            ("api", "public"),
            ("apps", "public"),
            ("api-int", "private"),
        ] {
            let balancer = self.key("balancer", name);
            let interface = self.untagged("balancer-interface", name, |it| {
                let it = if tier == "public" {
                    it.uses(&self.key("gateway", "gateway"))
                } else {
                    it
                };
                (0..ZONES).fold(it.derived_from(&balancer), |it, at| {
                    it.uses(&self.key("subnet", &format!("{tier}-{at}")))
                })
            });
            self.owned("balancer", name, |it| {
                it.uses(&interface).takes_along(&interface)
            });
            if tier == "public" {
                self.untagged("dns-record", name, |it| {
                    it.derived_from(&balancer).goes_before(&zone)
                });
            }
        }
    }
}
