//! Kinds that may be out of reach. Failing to list one is a warning, unless something shows a sign of it.

use std::collections::BTreeSet;

use teardown_core::{Error, ErrorKind, Key, Owner, Resource};

use super::Inventory;
use crate::{
    errors::{actions_of, is_out_of_reach},
    kinds::{self, AUTO_SCALING_GROUP, Need, ec2, efs},
    marks,
};

/// The optional kinds for which a link is a sign. A resource of any other optional kind may be only borrowed.
const HOLDERS: [&str; 5] = [
    ec2::CARRIER_GATEWAY,
    ec2::EGRESS_ONLY_GATEWAY,
    ec2::PEERING,
    ec2::VPN_GATEWAY,
    efs::MOUNT_TARGET,
];
const MOST_NAMED: usize = 20;

const GROUP_TAG: &str = "aws:autoscaling:groupName";

/// A listing whose failure is judged once all else is listed.
pub(super) struct Missed {
    pub(super) kind: &'static str,
    pub(super) region: String,
    pub(super) error: Error,
}

pub(super) fn may_excuse(inventory: &Inventory<'_>, kind: &str, error: &Error) -> bool {
    let is_optional = match kinds::handler(kind).spec().need {
        Need::Always => false,
        Need::UnlessCluster => {
            error.kind() == ErrorKind::Unsupported
                || inventory.aws.cluster.is_some()
                || inventory.cx.selector().owners().all(marks::is_cluster)
        }
        Need::OnSign | Need::Never => true,
    };
    is_optional && is_out_of_reach(error)
}

pub(super) fn settle(inventory: &mut Inventory<'_>) {
    let mut excused = Vec::new();
    for missed in std::mem::take(&mut inventory.missed) {
        let signs = signs(inventory, &missed);
        if signs.is_empty() {
            excused.extend((!inventory.cx.skips(missed.kind)).then_some(missed));
        } else if kinds::handler(missed.kind).spec().need == Need::Never {
            inventory.sink.note(format!(
                "the tag index lists {}, which these credentials may not read. A Spot request \
                 ends with its instance, unless the request is persistent. To check, allow {}",
                some_of(&signs),
                actions_of([&missed.error])
            ));
        } else {
            let error = missed
                .error
                .with_detail(&format!("there are signs of {}", some_of(&signs)));
            inventory.report_gap(missed.kind, &missed.region, error);
        }
    }
    let (denied, absent): (Vec<_>, Vec<_>) = excused
        .iter()
        .partition(|it| it.error.kind() == ErrorKind::Denied);
    if !denied.is_empty() {
        let actions = actions_of(denied.iter().map(|it| &it.error));
        inventory.sink.note(format!(
            "these kinds were not searched, and nothing shows a sign of them: {}. To search them, allow {actions}",
            kinds_of(&denied)
        ));
    }
    if !absent.is_empty() {
        let kinds = kinds_of(&absent);
        inventory.sink.note(format!(
            "these kinds were not searched, because their service does not offer the API call or \
             does not answer: {kinds}"
        ));
    }
}

fn some_of(signs: &BTreeSet<String>) -> String {
    let some: Vec<&str> = signs.iter().take(MOST_NAMED).map(String::as_str).collect();
    let more = if signs.len() > MOST_NAMED {
        " and more"
    } else {
        ""
    };
    format!("{}{more}", some.join(", "))
}

fn kinds_of(missed: &[&Missed]) -> String {
    let kinds: BTreeSet<&str> = missed.iter().map(|it| it.kind).collect();
    Vec::from_iter(kinds).join(", ")
}

/// The ARNs, ids and names by which others speak of a resource of the missed kind.
fn signs(inventory: &Inventory<'_>, missed: &Missed) -> BTreeSet<String> {
    let mut signs: BTreeSet<String> = inventory
        .indexed(missed.kind, &missed.region)
        .iter()
        .cloned()
        .collect();
    let aws = inventory.aws.session(inventory.cx, "");
    if kinds::handler(missed.kind).spec().of_applications {
        let targets = inventory.cx.selector().owners().flat_map(Owner::resources);
        let ours = inventory
            .found
            .values()
            .filter(|it| aws.is_ours(&it.resource));
        let parts = ours
            .flat_map(|it| &it.parts)
            .filter(|it| it.scope() == missed.region);
        signs.extend(
            targets
                .chain(parts)
                .filter(|it| it.kind() == missed.kind)
                .map(|it| it.id().into()),
        );
    }
    let is_ours = |key: &Key| {
        inventory
            .found
            .get(key)
            .is_some_and(|it| aws.owns(&it.resource.tags))
    };
    let is_in_our_way = |it: &Resource| it.key.kind() == ec2::INTERFACE && it.used().any(is_ours);
    let near = inventory.found.values().map(|it| &it.resource);
    for resource in near.filter(|it| it.key.scope() == missed.region) {
        if is_ours(&resource.key) {
            signs.extend(sign_of(missed.kind, resource));
        }
        if HOLDERS.contains(&missed.kind) && (is_ours(&resource.key) || is_in_our_way(resource)) {
            let linked = resource
                .links()
                .map(|(_, key)| key)
                .filter(|key| key.kind() == missed.kind);
            signs.extend(linked.map(|key| key.id().into()));
        }
    }
    signs
}

/// What one of our resources says of a kind to which it has no link.
pub(super) fn sign_of(kind: &str, ours: &Resource) -> Option<String> {
    let id = ours.key.id();
    let is_karpenters = marks::is_karpenters(&ours.tags);
    match (kind, ours.key.kind()) {
        // A group that is scaled to nothing still has its template.
        (AUTO_SCALING_GROUP, ec2::LAUNCH_TEMPLATE) if !is_karpenters => {
            Some(format!("a group for {id}"))
        }
        (AUTO_SCALING_GROUP, _) => ours.tags.get(GROUP_TAG).map(Into::into),
        (ec2::LAUNCH_TEMPLATE, ec2::INSTANCE) if is_karpenters => {
            Some(format!("a template for {id}"))
        }
        // Someone else's access point or mount target would keep our file system.
        (efs::ACCESS_POINT | efs::MOUNT_TARGET, efs::FILE_SYSTEM) => Some(format!("those of {id}")),
        _ => None,
    }
}
