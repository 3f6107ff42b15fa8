//! Finds what holds an object after a refusal: firewall rules of others, and parts that are too rare to list.

use futures::future::try_join_all;
use teardown_core::{Context, Error, Item, Resource, Result};

use super::{Nsx, describe::describe, handler::read, links::mentions, object::Object, scan, types};

pub(super) async fn find(
    nsx: &Nsx,
    cx: &Context,
    item: &Item,
    refusal: &Error,
) -> Result<Vec<Resource>> {
    let path = item.key.id();
    if !types::is_policy(path) {
        let sections = sections_naming(nsx, cx, path).await?;
        return Ok(sections.iter().map(|it| describe(nsx, cx, it)).collect());
    }
    let named = paths_in(refusal.message())
        .filter(|it| *it != path)
        .map(owning_object);
    let objects = try_join_all(Vec::from_iter(named.map(|it| read(nsx, cx, it)))).await?;
    let holders: Vec<Object> = objects.into_iter().flatten().collect();
    for holder in holders.iter().filter(|it| is_binding_of(&it.path, path)) {
        nsx.rare_parts.add((path.into(), holder.path.clone()));
    }
    Ok(holders.iter().map(|it| describe(nsx, cx, it)).collect())
}

fn is_binding_of(path: &str, parent: &str) -> bool {
    let mut ancestors = path.rsplitn(3, '/').skip(1);
    let is_binding = ancestors
        .next()
        .is_some_and(|it| it.ends_with("-profile-binding-maps"));
    is_binding && ancestors.next() == Some(parent)
}

fn paths_in(message: &str) -> impl Iterator<Item = &str> {
    let words = message.split(['[', ']', ',']).map(str::trim);
    words.filter(|it| types::is_policy(it) && !it.contains("/.."))
}

/// A rule stands for its security policy.
fn owning_object(path: &str) -> &str {
    let policy = path.rsplit_once("/rules/").map(|(policy, _)| policy);
    policy.filter(|it| types::at(it).is_some()).unwrap_or(path)
}

/// A Manager refusal need not name the holder, and a listing reads the rules of our own sections only.
async fn sections_naming(nsx: &Nsx, cx: &Context, path: &str) -> Result<Vec<Object>> {
    let id = path.rsplit('/').next().unwrap_or_default();
    let Some(of) = types::ALL.iter().find(|it| it.kind == types::SECTION) else {
        return Ok(Vec::new());
    };
    let mut sections = scan::list(nsx, cx, of, of.collections[0]).await?;
    try_join_all(Vec::from_iter(
        sections.iter_mut().map(|it| scan::add_rules(nsx, cx, it)),
    ))
    .await?;
    sections.retain(|it| mentions(it, &[]).contains(&id));
    Ok(sections)
}
