//! Follows references out from what is ours, to its untagged parts and to whatever holds it.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::{join_all, try_join_all};
use teardown_core::{Error, ErrorKind, Item, Key, Resource, Result};

use super::{Inventory, list};
use crate::{
    environments,
    errors::{all_denied, is_out_of_reach},
    kinds::{self, Found, Need, Query, ec2::*, efs, iam},
    session::Session,
};

/// For a held kind: the kinds that can refer to it, and the filter that finds them.
const REFERRERS: [(&str, &str, &str); 24] = [
    (VPC, INSTANCE, "vpc-id"),
    (VPC, INTERFACE, "vpc-id"),
    (VPC, SUBNET, "vpc-id"),
    (VPC, ROUTE_TABLE, "vpc-id"),
    (VPC, NETWORK_ACL, "vpc-id"),
    (VPC, SECURITY_GROUP, "vpc-id"),
    (VPC, NAT_GATEWAY, "vpc-id"),
    (VPC, ENDPOINT, "vpc-id"),
    (VPC, CARRIER_GATEWAY, "vpc-id"),
    (VPC, INTERNET_GATEWAY, "attachment.vpc-id"),
    (VPC, VPN_GATEWAY, "attachment.vpc-id"),
    (VPC, LOCAL_GATEWAY_ASSOCIATION, "vpc-id"),
    (VPC, PEERING, "requester-vpc-info.vpc-id"),
    (VPC, PEERING, "accepter-vpc-info.vpc-id"),
    (DHCP_OPTIONS, VPC, "dhcp-options-id"),
    (SECURITY_GROUP, SECURITY_GROUP, "ip-permission.group-id"),
    (
        SECURITY_GROUP,
        SECURITY_GROUP,
        "egress.ip-permission.group-id",
    ),
    (SECURITY_GROUP, GROUP_ASSOCIATION, "group-id"),
    (SNAPSHOT, IMAGE, "block-device-mapping.snapshot-id"),
    (PLACEMENT_GROUP, INSTANCE, "placement-group-name"),
    (iam::PROFILE, INSTANCE, "iam-instance-profile.arn"),
    (efs::FILE_SYSTEM, efs::MOUNT_TARGET, "file-system-id"),
    (ENDPOINT_SERVICE, ENDPOINT, "service-name"),
    (GROUP_RULE, GROUP_RULE, "group-id"),
];

/// A region, a kind, and a filter; or no filter, for a lookup by id.
type Lookup = (String, &'static str, Option<&'static str>);

#[derive(Default)]
struct Leads {
    open: BTreeMap<Lookup, BTreeSet<String>>,
    asked: BTreeSet<(Lookup, String)>,
}

impl Leads {
    fn ask(&mut self, lookup: Lookup, value: &str) {
        if self.asked.insert((lookup.clone(), value.into())) {
            self.open.entry(lookup).or_default().insert(value.into());
        }
    }

    fn referrers(&mut self, region: &str, held: &str, value: &str) {
        for &(_, kind, filter) in REFERRERS.iter().filter(|(kind, ..)| *kind == held) {
            self.ask((region.into(), kind, Some(filter)), value);
        }
    }

    fn by_id<'k>(&mut self, inventory: &Inventory<'_>, keys: impl IntoIterator<Item = &'k Key>) {
        for key in keys
            .into_iter()
            .filter(|key| !inventory.found.contains_key(key))
        {
            self.ask(
                (
                    key.scope().into(),
                    kinds::handler(key.kind()).spec().name,
                    None,
                ),
                key.id(),
            );
        }
    }

    fn around_ours(&mut self, inventory: &Inventory<'_>, ours: &Found) {
        let key = &ours.resource.key;
        self.by_id(inventory, ours.parts.iter().chain(&ours.holders));
        ours.vpc
            .iter()
            .for_each(|vpc| self.referrers(key.scope(), VPC, vpc));
        match (key.kind(), ours.resource.data["arn"].as_str()) {
            (iam::PROFILE, Some(arn)) => inventory
                .aws
                .regions()
                .iter()
                .for_each(|at| self.referrers(at, iam::PROFILE, arn)),
            (ENDPOINT_SERVICE, _) => ours.resource.data["name"]
                .as_str()
                .into_iter()
                .for_each(|it| self.referrers(key.scope(), ENDPOINT_SERVICE, it)),
            (kind, _) => self.referrers(key.scope(), kind, key.id()),
        }
    }
}

pub(super) async fn follow(inventory: &mut Inventory<'_>) {
    let (aws, cx) = (inventory.aws, inventory.cx);
    let anywhere = aws.session(cx, "");
    let owned = inventory
        .found
        .values()
        .filter(|found| anywhere.is_ours(&found.resource));
    let mut maybe_ours: BTreeSet<Key> = owned.map(|found| found.resource.key.clone()).collect();
    let (mut leads, mut explored, mut nearby) =
        (Leads::default(), BTreeSet::new(), Vec::<Key>::new());
    loop {
        while let Some(ours) = maybe_ours.pop_first() {
            let Some(found) = inventory.found.get(&ours) else {
                continue;
            };
            if explored.insert(ours) {
                leads.around_ours(inventory, found);
                let profiles = found
                    .holders
                    .iter()
                    .filter(|holder| holder.kind() == iam::PROFILE);
                nearby.extend(found.parts.iter().chain(profiles).cloned());
            }
        }
        rules_that_name_ours(inventory, &explored, &mut leads);
        let near_ours = inventory
            .unread
            .iter()
            .filter(|it| it.links().any(|(_, other)| explored.contains(other)));
        leads.by_id(inventory, near_ours.map(|it| &it.key));
        let parts: Vec<Key> = std::mem::take(&mut nearby);
        let lookups = std::mem::take(&mut leads.open);
        if lookups.is_empty()
            && parts
                .iter()
                .all(|part| explored.contains(part) || !inventory.found.contains_key(part))
        {
            return protect_what_lies_beyond(inventory, &explored);
        }
        let mut calls = Vec::new();
        for ((region, kind, filter), values) in lookups
            .into_iter()
            .filter(|((at, kind, _), _)| !inventory.has_failed(kind, at))
        {
            for values in values
                .into_iter()
                .collect::<Vec<_>>()
                .chunks(FILTER_VALUES)
                .map(<[String]>::to_vec)
            {
                let session = aws.session(cx, &region);
                calls.push(async move {
                    list(
                        &session,
                        kind,
                        filter.map_or(Query::Ids(&values), |name| Query::Filter(name, &values)),
                    )
                    .await
                });
            }
        }
        let listed: Vec<Key> = join_all(calls)
            .await
            .into_iter()
            .flat_map(|listed| inventory.add(listed))
            .collect();
        for found in listed.iter().filter_map(|key| inventory.found.get(key)) {
            leads.by_id(inventory, &found.holders);
            // A mount target has no tags, and may be all that we have in its VPC.
            let is_our_mount_target = found.resource.key.kind() == efs::MOUNT_TARGET
                && found.resource.used().any(|used| explored.contains(used));
            let is_ours = kinds::handler(found.resource.key.kind())
                .spec()
                .of_applications
                && anywhere.is_ours(&found.resource);
            if is_our_mount_target || is_ours || environments::claims(&anywhere, &found.resource) {
                maybe_ours.insert(found.resource.key.clone());
            }
        }
        maybe_ours.extend(parts);
    }
}

/// A service's interface is awaited only if its resource is going or gone. A failed listing leaves that unknown.
pub(super) fn doubt_interfaces_of_unlisted(inventory: &mut Inventory<'_>) {
    for Found {
        resource, holders, ..
    } in inventory.found.values_mut()
    {
        let is_unlisted = |key: &&Key| {
            inventory
                .unlisted
                .iter()
                .any(|(kind, region)| (*kind, region.as_str()) == (key.kind(), key.scope()))
        };
        if resource.key.kind() == INTERFACE
            && resource.draining
            && let Some(holder) = holders.iter().find(is_unlisted)
        {
            let cause = format!("it belongs to {holder}, which could not be listed");
            resource.draining = false;
            resource.obstacle = Some(
                Error::new(ErrorKind::Unsupported, cause)
                    .with_hint("Delete the resource that it belongs to, then run again."),
            );
        }
    }
}

/// Keeps a gateway or interface that has our address in a VPC that was not searched, since its users are unknown.
fn protect_what_lies_beyond(inventory: &mut Inventory<'_>, ours: &BTreeSet<Key>) {
    let searched: BTreeSet<String> = ours
        .iter()
        .filter_map(|key| inventory.found.get(key)?.vpc.clone())
        .collect();
    let aws = inventory.aws.session(inventory.cx, "");
    for Found { resource, vpc, .. } in inventory.found.values_mut() {
        let is_beyond =
            vpc.as_ref().is_some_and(|vpc| !searched.contains(vpc)) && !aws.may_be_ours(resource);
        if is_beyond
            && [NAT_GATEWAY, INTERFACE].contains(&resource.key.kind())
            && !resource.draining
        {
            let error = Error::new(
                ErrorKind::Protected,
                "it lies in a VPC in which nothing is ours",
            );
            resource
                .obstacle
                .get_or_insert(error.with_hint("Delete it by hand, if nothing there needs it."));
        }
    }
}

/// Someone else's group holds ours only through a rule, so the rule is what gets named.
fn rules_that_name_ours(inventory: &Inventory<'_>, ours: &BTreeSet<Key>, leads: &mut Leads) {
    for group in inventory
        .found
        .values()
        .map(|found| &found.resource)
        .filter(|it| it.key.kind() == SECURITY_GROUP)
    {
        let region = group.key.scope();
        if Found::strings(group, "names")
            .any(|named| ours.contains(&Key::new(SECURITY_GROUP, region, named)))
        {
            leads.referrers(region, GROUP_RULE, group.key.id());
        }
    }
}

/// Who holds `item` now, after a refusal that the listing did not foresee.
pub(crate) async fn holders(aws: &Session<'_>, item: &Item) -> Result<Vec<Resource>> {
    let (kind, id) = (item.key.kind(), item.key.id());
    let lookups: Vec<(&str, &'static str, &str)> = match kind {
        SUBNET => vec![(INTERFACE, "subnet-id", id)],
        SECURITY_GROUP => vec![
            (INTERFACE, "group-id", id),
            (kind, "ip-permission.group-id", id),
            (kind, "egress.ip-permission.group-id", id),
            (GROUP_ASSOCIATION, "group-id", id),
        ],
        INTERNET_GATEWAY => vec![(
            INTERFACE,
            "vpc-id",
            item.data["vpc"].as_str().unwrap_or_default(),
        )],
        VPC | DHCP_OPTIONS | SNAPSHOT | PLACEMENT_GROUP | efs::FILE_SYSTEM => REFERRERS
            .iter()
            .filter(|(held, ..)| *held == kind)
            .map(|&(_, referrer, filter)| (referrer, filter, id))
            .collect(),
        _ => return holders_that_it_names(aws, item).await,
    };
    let calls = lookups
        .into_iter()
        .map(|(referrer, filter, value)| async move {
            let handler = kinds::handler(referrer);
            (
                handler.spec().need,
                handler
                    .list(aws, Query::Filter(filter, &[value.into()]))
                    .await,
            )
        });
    let (mut listed, mut denials) = (Vec::new(), Vec::new());
    for (need, result) in join_all(calls).await {
        match result {
            Ok(found) => listed.extend(found),
            Err(error) if need == Need::Always || !is_out_of_reach(&error) => return Err(error),
            Err(error) => denials.extend((error.kind() == ErrorKind::Denied).then_some(error)),
        }
    }
    let holds = |it: &Resource| match kind {
        INTERNET_GATEWAY => it.data["public"] == true,
        VPC => it.data["default"] != true,
        _ => true,
    };
    let found = listed.into_iter().map(|found| found.resource).filter(holds);
    // Someone else's group holds ours only through a rule, and must not be taken for the blocker.
    let (groups, mut holders): (Vec<_>, Vec<_>) = found
        .partition(|it| kind == SECURITY_GROUP && it.key.kind() == kind && !aws.may_be_ours(it));
    let groups: Vec<String> = groups.iter().map(|group| group.key.id().into()).collect();
    for groups in groups.chunks(FILTER_VALUES) {
        let rules = kinds::handler(GROUP_RULE)
            .list(aws, Query::Filter("group-id", groups))
            .await?
            .into_iter();
        holders.extend(
            rules
                .map(|rule| rule.resource)
                .filter(|rule| rule.used().any(|used| *used == item.key)),
        );
    }
    match all_denied(&denials) {
        Some(denial) if holders.is_empty() => Err(denial),
        _ => Ok(holders),
    }
}

async fn holders_that_it_names(aws: &Session<'_>, item: &Item) -> Result<Vec<Resource>> {
    let fresh = kinds::handler(item.key.kind())
        .list(aws, Query::Ids(&[item.key.id().into()]))
        .await?;
    let named: Vec<Key> = fresh
        .into_iter()
        .filter(|it| it.resource.key == item.key)
        .flat_map(|it| it.holders)
        .collect();
    let calls = named.iter().map(|key| async move {
        kinds::handler(key.kind())
            .list(aws, Query::Ids(&[key.id().into()]))
            .await
    });
    let found = try_join_all(calls)
        .await?
        .into_iter()
        .flatten()
        .map(|found| found.resource);
    Ok(found.filter(|it| named.contains(&it.key)).collect())
}
