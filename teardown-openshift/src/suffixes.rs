//! What the installer and the cluster's operators put after the infra id.

use wildmatch::WildMatch;

const API: &[&str] = &["-api", "-api-internal", "-apiserver"];
const NODES: &[&str] = &["-bootstrap", "-master-?", "-worker-?-?????"];
/// What follows the infra id in a machine's network tag.
pub const ROLES: &[&str] = &[
    "-master",
    "-worker",
    "-control-plane",
    "-bootstrap",
    "-infra",
];

/// Kinds, each with patterns. `?` is any character, `*` any text, and `@` the resource's own zone or region.
#[derive(Debug)]
pub struct Suffixes(&'static [(&'static str, &'static [&'static str])]);

/// The installer's names on AWS.
pub static AWS: Suffixes = Suffixes(&[(
    "iam:instance-profile",
    &["-master-profile", "-worker-profile", "-bootstrap-profile"],
)]);

/// The installer's names on Google Cloud.
pub static GCP: Suffixes = Suffixes(&[
    ("compute:instance", NODES),
    ("compute:disk", NODES),
    ("compute:image", &["-rhcos-image"]),
    (
        "compute:instance-group",
        &[
            "-bootstrap",
            "-master-@",
            "-master-@-ig",
            "-master-@-instance-group",
        ],
    ),
    ("compute:forwarding-rule", API),
    ("compute:address", API),
    (
        "compute:address",
        &[
            "-cluster-ip",
            "-cluster-public-ip",
            "-bootstrap-ip",
            "-bootstrap-public-ip",
            "-master-nat-ip",
            "-worker-nat-ip",
        ],
    ),
    ("compute:target-tcp-proxy", API),
    ("compute:backend-service", API),
    ("compute:target-pool", API),
    ("compute:health-check", API),
    ("compute:http-health-check", API),
    (
        "compute:firewall",
        &[
            "-api",
            "-health-checks",
            "-etcd",
            "-control-plane",
            "-bootstrap-in-ssh",
        ],
    ),
    (
        "compute:firewall",
        &["-internal-network", "-internal-cluster"],
    ),
    ("compute:router", &["-router"]),
    ("compute:subnetwork", &["-master-subnet", "-worker-subnet"]),
    ("compute:network", &["-network"]),
    ("dns:zone", &["-private-zone"]),
    (
        "iam:service-account",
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
        "iam:service-account",
        &["-openshift-*", "-cloud-credential-operator-*"],
    ),
    (
        "storage:bucket",
        &["-bootstrap-ignition", "-image-registry-*"],
    ),
]);

/// The image registry pads its bucket's name to this length, with one random word.
const PADDED_LENGTH: usize = 62;
const REGISTRY: &str = "-image-registry-";
/// Shorter padding could be a person's word and a date, so it must be letters only, as the registry's is.
const LONG_PADDING: usize = 12;

fn is_padded_or_cut(place: &str, suffix: &str) -> bool {
    let stem = format!("{REGISTRY}{place}-");
    match suffix.strip_prefix(&stem) {
        Some(word) if word.len() >= LONG_PADDING => word.chars().all(char::is_alphanumeric),
        Some(word) => word.chars().all(|c| c.is_ascii_lowercase()),
        // If the shortened name would end in a dash, it ends in a random letter instead.
        None => {
            let but_last = suffix.strip_suffix(|_: char| true).unwrap_or(suffix);
            stem.starts_with(suffix) || stem.starts_with(&format!("{but_last}-"))
        }
    }
}

impl Suffixes {
    /// The kinds that it has names for, some more than once.
    pub fn kinds(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().map(|&(kind, _)| kind)
    }

    /// The suffixes of a kind that have no wildcard, for a service that can only be asked by name.
    pub fn whole(&self, kind: &str) -> impl Iterator<Item = &'static str> {
        self.patterns(kind)
            .filter(|it| !it.contains(['?', '*', '@']))
    }

    /// Whether the installer gives the whole name `id` and `suffix` to this kind.
    pub(crate) fn has(&self, kind: &str, place: &str, id: &str, suffix: &str) -> bool {
        let is_a_registrys =
            || id.len() + suffix.len() == PADDED_LENGTH && is_padded_or_cut(place, suffix);
        self.fits(kind, place, suffix) && (!suffix.starts_with(REGISTRY) || is_a_registrys())
    }

    pub(crate) fn has_for_any_kind(&self, suffix: &str) -> bool {
        ROLES.contains(&suffix) || self.kinds().any(|kind| self.fits(kind, "*", suffix))
    }

    fn fits(&self, kind: &str, place: &str, suffix: &str) -> bool {
        self.patterns(kind)
            .any(|pattern| WildMatch::new(&pattern.replace('@', place)).matches(suffix))
    }

    fn patterns(&self, kind: &str) -> impl Iterator<Item = &'static str> {
        let rows = self.0.iter().filter(move |(known, _)| *known == kind);
        rows.flat_map(|(_, patterns)| patterns.iter().copied())
    }
}
