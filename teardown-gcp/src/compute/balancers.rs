//! The cloud controller's load balancers. Their parts have no labels, and share a name made from a Service's UID.

use std::collections::HashMap;

use teardown_core::Key;

use super::{Found, Listing, kinds};

/// The balancer's name within `N`, `N-hc`, `k8s-fw-N` or `k8s-N-http-hc`.
pub(super) fn family(found: &Found) -> Option<&str> {
    family_in(found.key.kind(), found.name())
}

pub(super) fn family_in<'a>(kind: &str, name: &'a str) -> Option<&'a str> {
    let name = match kind {
        kinds::FIREWALL => {
            let name = name
                .strip_prefix("k8s-fw-")
                .or(name.strip_prefix("k8s-"))
                .unwrap_or(name);
            name.strip_suffix("-http-hc")
                .or(name.strip_suffix("-hc"))
                .unwrap_or(name)
        }
        kinds::POOL | kinds::BACKEND | kinds::RULE | kinds::ADDRESS | kinds::PROXY => name,
        kinds::CHECK | kinds::HTTP_CHECK => name,
        _ => return None,
    };
    let digits = name.strip_prefix('a')?;
    ((30..=50).contains(&digits.len())
        && digits
            .bytes()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')))
    .then_some(name)
}

/// For each balancer, the parts that can show whose it is.
///
/// A balancer's members decide who owns it. Only a balancer with no members is traced through its firewall rules or its
/// forwarding rule.
pub(super) fn proofs(listing: &Listing) -> HashMap<&str, Vec<&Key>> {
    let mut proofs = HashMap::new();
    let tests: [fn(&Found) -> bool; 2] = [
        |part| part.is(kinds::FIREWALL) || part.is(kinds::RULE),
        |part| !part.members.is_empty(),
    ];
    for is_proof in tests {
        let mut better: HashMap<_, Vec<_>> = HashMap::new();
        for part in listing.found.iter().filter(|part| is_proof(part)) {
            if let Some(name) = family(part) {
                better.entry(name).or_default().push(&part.key);
            }
        }
        proofs.extend(better);
    }
    proofs
}
