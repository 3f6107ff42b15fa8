//! The engine ignores a gap in a skipped kind, but some kinds could then be destroyed or cut off unseen.

use teardown_core::Gap;

use super::Inventory;
use crate::kinds::{AUTO_SCALING_GROUP, dns, ec2, elb};

pub(super) fn hold_what_they_need(inventory: &Inventory<'_>) {
    for (kind, region, error) in inventory
        .unlisted
        .iter()
        .filter(|(kind, ..)| inventory.cx.skips(kind))
    {
        let (subject, held): (_, &[&str]) = match *kind {
            ec2::VOLUME | ec2::INTERFACE => (
                "what instances take along",
                &[ec2::INSTANCE, AUTO_SCALING_GROUP],
            ),
            elb::BALANCER | elb::CLASSIC_BALANCER => {
                ("what skipped balancers need", &[dns::ZONE, dns::RECORD])
            }
            ec2::INSTANCE => ("what skipped instances need", &[]),
            _ => continue,
        };
        // A gap that holds nothing would still keep the run from ending clean.
        let records = inventory
            .found
            .values()
            .filter(|it| it.resource.key.kind() == dns::RECORD);
        let mut kinds = inventory
            .selected()
            .chain(records)
            .map(|it| it.resource.key.kind());
        if kinds.any(|kind| !inventory.cx.skips(kind) && (held.is_empty() || held.contains(&kind)))
        {
            let gap = Gap::new(subject, error.clone()).within(region);
            inventory.sink.gap(if held.is_empty() {
                gap
            } else {
                gap.holding_only(held.iter().copied())
            });
        }
    }
}
