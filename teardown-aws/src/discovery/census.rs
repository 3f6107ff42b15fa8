//! Lists whatever carries an owner's mark, for a sweep.

use futures::future::try_join_all;
use teardown_core::{Gap, Result};

use super::{Inventory, elsewhere, index};
use crate::{kinds::Found, session::Session};

pub(super) async fn take(inventory: &mut Inventory<'_>) {
    let (aws, cx) = (inventory.aws, inventory.cx);
    inventory.list_by_tag().await;
    if !cx.skips(elsewhere::KIND) {
        match in_other_regions(&aws.session(cx, "")).await {
            Ok(found) => drop(inventory.add_all(found)),
            Err(error) => inventory
                .sink
                .gap(Gap::new(elsewhere::KIND, elsewhere::with_way_out(error))),
        }
        // An owner with anything elsewhere is now skipped, so the plan need not look again.
        aws.nothing_elsewhere.get_or_init(|| ());
    }
}

/// Lists marked instances and VPCs in the other regions. Each keeps its whole owner, so that no cluster is half
/// deleted.
async fn in_other_regions(aws: &Session<'_>) -> Result<Vec<Found>> {
    let looks = elsewhere::other_regions(aws)
        .await?
        .into_iter()
        .map(|region| async move {
            let there = aws.provider.session(aws.cx, &region);
            let (mut found, indexed) =
                futures::try_join!(elsewhere::signs_of_life(&there), index::regional(&there))
                    .map_err(|error| aws.provider.in_region(&region, error))?;
            let is_new = |it: &Found| {
                !found
                    .iter()
                    .any(|known| it.resource.key.id().ends_with(known.resource.key.id()))
            };
            let indexed: Vec<Found> = indexed.into_iter().filter(is_new).collect();
            found.extend(indexed);
            let reason = format!("{region} is not among the regions to sweep");
            Result::<Vec<_>>::Ok(
                found
                    .into_iter()
                    .map(|it| it.with(|it| it.kept_because(&reason)))
                    .collect(),
            )
        });
    Ok(try_join_all(looks).await?.into_iter().flatten().collect())
}
