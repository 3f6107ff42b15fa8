//! IAM and DNS have no region, so a wrong `--aws-region` would strip them from a live cluster.

use futures::future::try_join_all;
use teardown_core::{Error, ErrorKind, Gap, Owner, Result, Tags};

use super::Inventory;
use crate::{
    kinds::{self, Query, ec2},
    marks,
    session::Session,
};

/// What a user can skip where a policy denies the other regions.
const KIND: &str = "other-regions";

pub(super) async fn hold_global_resources(inventory: &mut Inventory<'_>) {
    let (aws, cx) = (inventory.aws, inventory.cx);
    let at_stake = |found: &kinds::Found| {
        let key = &found.resource.key;
        key.scope().is_empty()
            && (cx.selects(&found.resource.tags) || [kinds::dns::RECORD, kinds::iam::PROFILE].contains(&key.kind()))
    };
    if aws.cluster.is_some()
        || aws.nothing_elsewhere.get().is_some()
        || cx.skips(KIND)
        || !inventory.found.values().any(at_stake)
    {
        return;
    }
    let signs = match signs_of_life(&aws.session(cx, "")).await {
        Ok(signs) => signs,
        Err(error) => {
            let hint = format!(
                "{} If the owner is in no other region, --skip-kind {KIND} skips this check.",
                error.hint().unwrap_or_default()
            );
            let global =
                kinds::ALL.iter().map(|handler| handler.spec()).filter(|spec| spec.global).map(|spec| spec.name);
            return inventory.sink.gap(Gap::new(KIND, error.with_hint(hint.trim())).holding_only(global));
        }
    };
    if signs.is_empty() {
        aws.nothing_elsewhere.get_or_init(|| ());
    }
    for owner in cx.selector().owners() {
        let Some((region, _)) = signs.iter().find(|(_, tags)| marks::is_of(owner, tags)) else { continue };
        // What has no tags of its own could be any owner's.
        let its_own = |tags: &Tags| !cx.selects(tags) || marks::is_of(owner, tags);
        for found in inventory.found.values_mut().filter(|found| at_stake(found) && its_own(&found.resource.tags)) {
            found.resource.obstacle = Some(alive(owner, region));
        }
    }
}

fn alive(owner: &Owner, region: &str) -> Error {
    Error::new(
        ErrorKind::Protected,
        format!("{} has instances or networks in {region}, outside the target", owner.id()),
    )
    .with_hint(format!("If it should go, run again with --aws-region {region}."))
}

/// The region and tags of each selected instance and VPC in the other enabled regions.
async fn signs_of_life(aws: &Session<'_>) -> Result<Vec<(String, Tags)>> {
    let enabled = aws.send("ec2:DescribeRegions", || aws.ec2().describe_regions().send()).await?;
    let others = enabled.regions().iter().filter_map(|region| region.region_name());
    let others =
        others.filter(|&region| crate::arn::is_region(region) && aws.provider.regions.iter().all(|it| it != region));
    let looks = others.flat_map(|region| [ec2::VPC, ec2::INSTANCE].map(|kind| (region, kind))).map(
        |(region, kind)| async move {
            let found = kinds::handler(kind).list(&aws.provider.session(aws.cx, region), Query::Ours(&[])).await?;
            let ours = found.into_iter().map(|found| found.resource.tags).filter(|tags| aws.cx.selects(tags));
            Result::<_>::Ok(ours.map(|tags| (region.to_owned(), tags)).collect::<Vec<_>>())
        },
    );
    Ok(try_join_all(looks).await?.into_iter().flatten().collect())
}
