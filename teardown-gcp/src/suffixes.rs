//! What the installer and the cluster's operators put after the infra id.

use wildmatch::WildMatch;

use crate::{compute::kinds as compute, dns, iam, storage};

const API: &[&str] = &["-api", "-api-internal", "-apiserver"];
const NODES: &[&str] = &["-bootstrap", "-master-?", "-worker-?-?????"];
/// Network tags.
pub(crate) const ROLES: &[&str] = &[
    "-master",
    "-worker",
    "-control-plane",
    "-bootstrap",
    "-infra",
];

/// `?` is any character, `*` any text, and `@` the resource's own zone or region.
const BY_KIND: &[(&str, &[&str])] = &[
    (compute::INSTANCE, NODES),
    (compute::DISK, NODES),
    (compute::IMAGE, &["-rhcos-image"]),
    (
        compute::GROUP,
        &[
            "-bootstrap",
            "-master-@",
            "-master-@-ig",
            "-master-@-instance-group",
        ],
    ),
    (compute::RULE, API),
    (compute::ADDRESS, API),
    (
        compute::ADDRESS,
        &[
            "-cluster-ip",
            "-cluster-public-ip",
            "-bootstrap-ip",
            "-master-nat-ip",
            "-worker-nat-ip",
        ],
    ),
    (compute::PROXY, API),
    (compute::BACKEND, API),
    (compute::POOL, API),
    (compute::CHECK, API),
    (compute::HTTP_CHECK, API),
    (
        compute::FIREWALL,
        &[
            "-api",
            "-health-checks",
            "-etcd",
            "-control-plane",
            "-bootstrap-in-ssh",
        ],
    ),
    (
        compute::FIREWALL,
        &["-internal-network", "-internal-cluster"],
    ),
    (compute::ROUTER, &["-router"]),
    (compute::SUBNET, &["-master-subnet", "-worker-subnet"]),
    (compute::NETWORK, &["-network"]),
    (dns::ZONE, &["-private-zone"]),
    (
        iam::ACCOUNT,
        &[
            "-m",
            "-w",
            "-b",
            "-master-node",
            "-worker-node",
            "-bootstrap-node",
        ],
    ),
    (
        iam::ACCOUNT,
        &["-openshift-*", "-cloud-credential-operator-*"],
    ),
    (
        storage::BUCKET,
        &["-bootstrap-ignition", "-image-registry-@-????????????*"],
    ),
];

/// The image registry pads its bucket's name to this length, with one random word.
const PADDED_LENGTH: usize = 62;

/// Whether the installer gives the whole name `id` and `suffix` to this kind.
pub(crate) fn is_known(kind: &str, place: &str, id: &str, suffix: &str) -> bool {
    let is_padded = |word: &str| {
        id.len() + suffix.len() == PADDED_LENGTH && word.chars().all(char::is_alphanumeric)
    };
    fits(kind, place, suffix)
        && suffix
            .strip_prefix(&format!("-image-registry-{place}-"))
            .is_none_or(is_padded)
}

fn fits(kind: &str, place: &str, suffix: &str) -> bool {
    let mut patterns = BY_KIND
        .iter()
        .filter(|(known, _)| *known == kind)
        .flat_map(|(_, patterns)| *patterns);
    patterns.any(|pattern| WildMatch::new(&pattern.replace('@', place)).matches(suffix))
}

pub(crate) fn is_known_for_any_kind(suffix: &str) -> bool {
    ROLES.contains(&suffix) || BY_KIND.iter().any(|(kind, _)| fits(kind, "*", suffix))
}
