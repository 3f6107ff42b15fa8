//! IAM and DNS have no region, so a wrong `--aws-region` would strip them from a live cluster.

use futures::future::try_join_all;
use teardown_core::{Error, ErrorKind, Gap, Owner, Result, Tags};

use super::Inventory;
use crate::{
    kinds::{self, Found, Query, ec2},
    marks,
    session::Session,
};

/// What a user can skip where a policy denies the other regions.
pub(super) const KIND: &str = "other-regions";

pub(super) async fn hold_global_resources(inventory: &mut Inventory<'_>) {
    let (aws, cx) = (inventory.aws, inventory.cx);
    let at_stake = |found: &Found| {
        let key = &found.resource.key;
        key.scope().is_empty()
            && (cx.selects(&found.resource.tags)
                || [kinds::dns::RECORD, kinds::iam::PROFILE].contains(&key.kind()))
    };
    if aws.cluster.is_some()
        || aws.nothing_elsewhere.get().is_some()
        || cx.skips(KIND)
        || !inventory.found.values().any(at_stake)
    {
        return;
    }
    let signs = match signs_in_other_regions(&aws.session(cx, "")).await {
        Ok(signs) => signs,
        Err(error) => {
            let global = kinds::all()
                .map(|handler| handler.spec())
                .filter(|spec| spec.global)
                .map(|spec| spec.name);
            return inventory
                .sink
                .gap(Gap::new(KIND, with_way_out(error)).holding_only(global));
        }
    };
    if signs.is_empty() {
        aws.nothing_elsewhere.get_or_init(|| ());
    }
    for owner in cx.selector().owners() {
        let Some(sign) = signs
            .iter()
            .find(|sign| marks::is_of(owner, &sign.resource.tags))
        else {
            continue;
        };
        // What has no tags of its own could be any owner's.
        let its_own = |tags: &Tags| !cx.selects(tags) || marks::is_of(owner, tags);
        for found in inventory
            .found
            .values_mut()
            .filter(|found| at_stake(found) && its_own(&found.resource.tags))
        {
            found.resource.obstacle = Some(alive(owner, sign.resource.key.scope()));
        }
    }
}

fn alive(owner: &Owner, region: &str) -> Error {
    Error::new(
        ErrorKind::Protected,
        format!(
            "{} has instances or networks in {region}, outside the target",
            owner.id()
        ),
    )
    .with_hint(format!(
        "If it should go, run again with --aws-region {region}."
    ))
}

pub(super) fn with_way_out(error: Error) -> Error {
    let first = error.hint().unwrap_or_default();
    let hint =
        format!("{first} If the owner is in no other region, --skip-kind {KIND} skips this check.");
    error.with_hint(hint.trim())
}

/// The enabled regions outside the target.
pub(crate) async fn other_regions(aws: &Session<'_>) -> Result<Vec<String>> {
    let enabled = aws
        .send("ec2:DescribeRegions", || {
            aws.ec2().describe_regions().send()
        })
        .await?;
    let names = enabled
        .regions
        .into_iter()
        .flatten()
        .filter_map(|region| region.region_name);
    Ok(names
        .filter(|region| crate::arn::is_region(region) && !aws.provider.regions().contains(region))
        .collect())
}

/// The selected instances and VPCs of one region.
pub(super) async fn signs_of_life(aws: &Session<'_>) -> Result<Vec<Found>> {
    let found = try_join_all(
        [ec2::VPC, ec2::INSTANCE].map(|kind| kinds::handler(kind).list(aws, Query::Ours(&[]))),
    );
    Ok(found
        .await?
        .into_iter()
        .flatten()
        .filter(|found| aws.cx.selects(&found.resource.tags))
        .collect())
}

async fn signs_in_other_regions(aws: &Session<'_>) -> Result<Vec<Found>> {
    let regions = other_regions(aws).await?.into_iter();
    let looks = regions.map(|region| async move {
        let signs = signs_of_life(&aws.provider.session(aws.cx, &region)).await;
        signs.map_err(|error| aws.provider.in_region(&region, error))
    });
    Ok(try_join_all(looks).await?.into_iter().flatten().collect())
}
