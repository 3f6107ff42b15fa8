//! Tells from a name which cluster it points to.
//!
//! A name proves that a resource is a cluster's only if the whole of it is an infra id and a
//! suffix that the installer gives to that kind, and if the id is known to be an installer's.

use std::collections::HashSet;

use teardown_core::Resource;

use crate::dns::plain;
pub use crate::suffixes::{AWS, GCP, ROLES, Suffixes};

/// The installer draws the last five characters of an infra id from these.
const RANDOM: &str = "bcdfghjklmnpqrstvwxz2456789";
/// The installer cuts a cluster's name to 21 characters, and then drops a dash at the end.
const SHORTEST_CUT_NAME: usize = 20;

/// The cluster whose id a name begins with. This is only a hint, and not a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix<'a> {
    /// One of our infra ids, and what follows it.
    Ours(&'a str, &'a str),
    /// Another cluster's id.
    Other(&'a str),
}

/// The ids of our clusters, and of the others that have been seen.
#[derive(Debug)]
pub struct InfraIds {
    suffixes: &'static Suffixes,
    ours: HashSet<String>,
    installed: Option<String>,
    others: HashSet<String>,
}

impl InfraIds {
    /// `installed` is the id in `metadata.json`, which the installer is known to have used.
    pub fn new(suffixes: &'static Suffixes, installed: Option<&str>) -> Self {
        Self {
            suffixes,
            ours: HashSet::new(),
            installed: installed.map(Into::into),
            others: HashSet::new(),
        }
    }

    /// Adds one of our ids, and returns whether it is new.
    pub fn add_ours(&mut self, id: &str) -> bool {
        self.ours.insert(id.into())
    }

    /// Adds another cluster's id, and returns whether it is new.
    pub fn add_other(&mut self, id: &str) -> bool {
        self.others.insert(id.into())
    }

    /// Our ids, in no order.
    pub fn ours(&self) -> impl Iterator<Item = &str> {
        self.ours.iter().map(String::as_str)
    }

    /// Whether this is one of our ids.
    pub fn is_ours(&self, id: &str) -> bool {
        self.ours.contains(id)
    }

    /// Whether an id is known to be an installer's. Only such an id is proof, since anyone might call something
    /// `prod-network`.
    pub fn is_distinctive(&self, id: &str) -> bool {
        ends_at_random(id) || self.installed.as_deref() == Some(id)
    }

    /// The cluster id that `name` begins with. The longest id wins, since a cluster may be named after another's infra
    /// id.
    pub fn prefix<'a>(&self, name: &'a str) -> Option<Prefix<'a>> {
        let dashes = name.rmatch_indices('-').map(|(at, _)| at);
        std::iter::once(name.len()).chain(dashes).find_map(|end| {
            let (id, rest) = name.split_at(end);
            if self.is_ours(id) {
                return Some(Prefix::Ours(id, rest));
            }
            let is_another = self.others.contains(id)
                || (ends_at_random(id) && self.suffixes.has_for_any_kind(rest));
            is_another.then_some(Prefix::Other(id))
        })
    }

    /// Our infra id and the suffix, if `name` is a whole name that the installer gives to this kind in this place.
    pub fn installers<'a>(
        &self,
        kind: &str,
        place: &str,
        name: &'a str,
    ) -> Option<(&'a str, &'a str)> {
        let Prefix::Ours(id, suffix) = self.prefix(name)? else {
            return None;
        };
        (self.is_distinctive(id) && self.suffixes.has(kind, place, id, suffix))
            .then_some((id, suffix))
    }

    /// Our infra id, if `name` is one that a machine set of that cluster could have given to a machine.
    ///
    /// It suits only a machine that is gone, since users choose the names of their machine sets.
    pub fn machine<'a>(&self, name: &'a str) -> Option<&'a str> {
        let Prefix::Ours(id, suffix) = self.prefix(name)? else {
            return None;
        };
        let is_a_machines = match suffix.split('-').collect::<Vec<_>>()[..] {
            ["", "master", random, index] if index.parse::<u8>().is_ok() => is_random(random),
            // A random word in the set's name may be the end of a longer infra id.
            ["", ref set @ .., random] => {
                !set.is_empty() && is_random(random) && !set.iter().any(|it| is_random(it))
            }
            _ => false,
        };
        (is_a_machines && self.is_distinctive(id)).then_some(id)
    }

    /// States what `name` shows about a resource that its tags do not select.
    pub fn claim(&self, resource: Resource, place: &str, name: &str) -> Resource {
        if let Some((id, suffix)) = self.installers(resource.key.kind(), place, name) {
            return resource.named_after(id, suffix);
        }
        match self.prefix(name) {
            Some(Prefix::Ours(id, _)) => {
                resource.resembles_ours(format!("its name starts with {id}, which is no proof"))
            }
            Some(Prefix::Other(id)) => {
                resource.foreign_because(format!("named after the cluster {id}"))
            }
            None => resource,
        }
    }
}

/// Whether `domain` can be a cluster's own, which is its name and then a base domain.
///
/// Without the name, the infra id tells: it begins with the name, cut short and with dashes for dots.
pub fn is_own_domain(domain: &str, cluster_name: Option<&str>, infra_id: &str) -> bool {
    let domain = plain(domain);
    let base = match cluster_name {
        Some(name) => domain.strip_prefix(&format!("{}.", plain(name))),
        None => {
            let stem = infra_id.rsplit_once('-').map_or(infra_id, |(stem, _)| stem);
            let fits = |name: &str| {
                let name = name.replace('.', "-");
                name == stem || (stem.len() >= SHORTEST_CUT_NAME && name.starts_with(stem))
            };
            let mut dots = domain.match_indices('.').map(|(at, _)| at);
            dots.find(|&at| fits(&domain[..at]))
                .map(|at| &domain[at + 1..])
        }
    };
    // A cluster `example` under `example.com` must not take the base domain for its own.
    base.is_some_and(|base| base.contains('.'))
}

/// Whether the cloud credential operator would give these two names to one account on Google Cloud.
///
/// The display name is `id` and `suffix`, which is a dash and the name of an operator's request, cut short.
/// The account's id has 12 characters of `id`, 11 of the request's name, and five random ones.
pub fn is_minted_account(id: &str, suffix: &str, account_id: &str) -> bool {
    const OF_THE_REQUEST: usize = 11;
    let stem: String = id.chars().take(12).collect();
    let parts = account_id
        .strip_prefix(&format!("{stem}-"))
        .and_then(|it| it.rsplit_once('-'));
    let (Some((request, random)), Some(shown)) = (parts, suffix.strip_prefix('-')) else {
        return false;
    };
    let is_cut = request.len() == OF_THE_REQUEST && shown.starts_with(request);
    is_random(random) && !shown.is_empty() && (is_cut || request.starts_with(shown))
}

fn is_random(word: &str) -> bool {
    word.len() == 5 && word.chars().all(|c| RANDOM.contains(c))
}

fn ends_at_random(id: &str) -> bool {
    // An owner that is chosen by ordinary tags has the id `KEY=VALUE`.
    !id.contains('=') && id.rsplit_once('-').is_some_and(|(_, last)| is_random(last))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: &str = "demo-x7k2p";

    #[test]
    fn a_domain_is_the_clusters_own_only_if_it_begins_with_its_name() {
        for (domain, name, id, is_own) in [
            ("Demo.example.com.", Some("demo"), ID, true),
            ("demo.example.com", None, ID, true),
            ("a.b.example.com", None, "a-b-x7k2p", true),
            (
                "a-very-long-name-for-a-cluster.example.com",
                None,
                "a-very-long-name-for-x7k2p",
                true,
            ),
            ("example.com", Some("demo"), ID, false),
            ("example.com", Some("example"), "example-x7k2p", false),
            ("demo-eu.example.com", Some("demo"), ID, false),
            ("demo-eu.example.com", None, ID, false),
            ("ci.example.com", None, ID, false),
        ] {
            assert_eq!(is_own_domain(domain, name, id), is_own, "{domain} {name:?}");
        }
    }

    #[test]
    fn a_machine_sets_names_are_told_from_a_longer_clusters() {
        let mut ids = InfraIds::new(&GCP, None);
        ids.add_ours(ID);
        for (suffix, is_ours) in [
            ("-infra-b-m5n6p", true),
            ("-master-k4x9t-1", true),
            ("-eu-q9w8z-infra-b-m5n6p", false),
            ("-eu-q9w8z-master-k4x9t-1", false),
            ("-m5n6p", false),
            ("-bastion", false),
        ] {
            assert_eq!(
                ids.machine(&format!("{ID}{suffix}")).is_some(),
                is_ours,
                "{suffix}"
            );
        }
    }

    #[test]
    fn a_minted_account_has_the_same_request_in_both_names() {
        let long = "payments-production-x7k2p";
        for (id, suffix, account, is_minted) in [
            (
                ID,
                "-cert-manager-gcp",
                "demo-x7k2p-cert-manage-b4c5d",
                true,
            ),
            (ID, "-vel", "demo-x7k2p-velero-gc-b4c5d", true),
            (
                long,
                "-cert-manager-gcp",
                "payments-pro-cert-manage-b4c5d",
                true,
            ),
            (
                long,
                "-eu-q9w8z-cert-manager",
                "payments-pro-cert-manage-b4c5d",
                false,
            ),
            (
                ID,
                "-eu-q9w8z-cert-manager",
                "demo-x7k2p-e-cert-manage-b4c5d",
                false,
            ),
            (ID, "-ci-admin", "demo-x7k2p-ci-admin", false),
        ] {
            assert_eq!(
                is_minted_account(id, suffix, account),
                is_minted,
                "{account} {suffix}"
            );
        }
    }

    #[test]
    fn a_registrys_bucket_is_padded_or_cut_to_its_length() {
        let id = "payments-production-x7k2p";
        let has = |place, suffix: &str| GCP.has("storage:bucket", place, id, suffix);
        assert!(has("us-central1", "-image-registry-us-central1-qwertyuio"));
        assert!(has(
            "northamerica-northeast1",
            "-image-registry-northamerica-northeas"
        ));
        assert!(!has("us-central1", "-image-registry-us-central1-copy2026x"));
        assert!(!has("us-central1", "-image-registry-us-central1-old"));
        assert!(!has("us-central1", "-image-registry-northamerica-northeas"));
    }

    #[test]
    fn an_ordinary_tag_is_no_infra_id() {
        assert!(ends_at_random("pr-24567") && !ends_at_random("env=pr-24567"));
    }

    #[test]
    fn the_longest_id_claims_a_name() {
        let mut ids = InfraIds::new(&GCP, None);
        ids.add_ours(ID);
        ids.add_other("demo-x7k2p-us");
        ids.add_other("demo");
        let (ours, other) = (
            |rest| Some(Prefix::Ours(ID, rest)),
            |id| Some(Prefix::Other(id)),
        );
        for (name, prefix) in [
            ("demo-x7k2p-api", ours("-api")),
            ("demo-x7k2p-worker-b-q9w8z", ours("-worker-b-q9w8z")),
            ("demo-x7k2p-dynamic-x", ours("-dynamic-x")),
            ("demo-x7k2p-us-anything", other("demo-x7k2p-us")),
            ("demo-x7k2p-eu-q9w8z-api", other("demo-x7k2p-eu-q9w8z")),
            (
                "demo-x7k2p-openshift-q9w8z-master-node",
                other("demo-x7k2p-openshift-q9w8z"),
            ),
            ("demo-x7k2pp-api", other("demo")),
            ("my-demo-x7k2p-api", other("my-demo-x7k2p")),
            ("my-demo-x7k2p-notes", None),
        ] {
            assert_eq!(ids.prefix(name), prefix, "{name}");
        }
    }

    #[test]
    fn on_every_platform_a_name_proves_nothing_unless_its_id_is_an_installers() {
        for (suffixes, kind, suffix) in [
            (&AWS, "iam:instance-profile", "-master-profile"),
            (&GCP, "compute:network", "-network"),
        ] {
            let is_proof = |id: &str, installed, kind| {
                let mut ids = InfraIds::new(suffixes, installed);
                ids.add_ours(id);
                ids.installers(kind, "", &format!("{id}{suffix}")).is_some()
            };
            assert!(is_proof(ID, None, kind));
            assert!(is_proof("prod", Some("prod"), kind));
            assert!(!is_proof("prod", None, kind));
            assert!(!is_proof(ID, None, "another:kind"));
        }
    }
}
