//! One listing of a subscription: what is there, whose it may be, and what stands in its way.

mod access;
mod contents;
mod dns;
mod guards;
mod inventory;
mod networks;
mod ties;
mod visibility;

use teardown_core::{Context, Key, Result, Sink};

use crate::{Azure, id, reading};
pub(crate) use dns::RECORDS;
use inventory::Inventory;
pub(crate) use visibility::UNREADABLE;

pub(crate) async fn discover(azure: &Azure, cx: &Context, sink: &Sink) -> Result<()> {
    azure.rights.forget().await;
    let mut inventory = Inventory::start(azure, cx, sink).await?;
    if cx.is_census() {
        visibility::check(&mut inventory).await;
        // The index goes on showing what was in a group that is gone.
        let is_live =
            |key: &Key| id::group_of(key).is_none_or(|it| inventory.found.contains_key(&it));
        let live = inventory.index.iter().filter(|(key, _)| is_live(key));
        let summaries = live.map(|(key, body)| reading::resource(cx, key, body));
        let groups = inventory.found.values().map(|it| it.resource.clone());
        summaries
            .chain(groups)
            .filter(|it| cx.selects(&it.tags))
            .for_each(|it| sink.found(it));
        return Ok(());
    }
    inventory.list_known_types().await;
    inventory.read_what_may_be_ours().await;
    ties::add_links(&mut inventory);
    ties::derive(&mut inventory);
    contents::explain_the_rest(&mut inventory);
    ties::derive(&mut inventory);
    ties::name_what_is_left(&mut inventory);
    networks::add_subnet_links(&mut inventory);
    networks::find_dead_services(&mut inventory);
    dns::add_records(&mut inventory).await;
    access::add_applications(&mut inventory).await;
    access::add_assignments(&mut inventory).await;
    access::spare_the_caller(&mut inventory).await;
    guards::apply(&mut inventory).await;
    visibility::check(&mut inventory).await;
    contents::tie_to_groups(&mut inventory).await;
    inventory.hand_over();
    Ok(())
}
