//! Floating addresses, which all clusters take from one pool.
//!
//! An allocation does not name its owner, so its users are the evidence. It is released after them, on the proof in the
//! engine's journal. It is released only once, because a second release could free an address that another cluster has
//! taken since.

use std::{collections::HashMap, net::IpAddr};

use serde_json::json;
use teardown_core::{Context, Error, ErrorKind, Key, Resource, Result};

use super::{Nsx, client::Change, links::mentions, object::Object, types};

/// The scopes of the tags by which NCP and TKGI note the pool that an object's address came from.
const POOL_SCOPES: [&str; 5] = [
    "ncp/extpoolid",
    "ext_pool_id",
    "ncp/ip_pool_id",
    "pks/lb_fip_pool",
    "pks/snat_fip_pool",
];
const ADDRESS_SCOPES: [&str; 2] = ["ncp/snat_ip", "pks/floating_ip"];
const ADDRESS_FIELDS: [&str; 2] = ["ip_address", "translated_network"];
/// The suffixes of the kinds that only list addresses, or match traffic by them.
const ONLY_NAMING: [&str; 8] = [
    "ip-pool",
    "ip-allocation",
    "ip-subnet",
    "ip-block",
    "ip-set",
    "group",
    "section",
    "-policy",
];
/// These name where traffic goes or comes from, and not an address of the object's own.
const POINTING_FIELDS: [&str; 4] = [
    "members",
    "next_hops",
    "match_source_network",
    "source_network",
];
const ALLOCATED_FIELDS: [&str; 3] = ["allocation_id", "allocation_ip", "allocated_ip"];
/// NSX's code for the release of an address that is not allocated.
const NOT_ALLOCATED: &str = "5110";

fn pools_of(object: &Object) -> impl Iterator<Item = &str> {
    let named = POOL_SCOPES
        .iter()
        .flat_map(|scope| object.tags.values(scope));
    named.filter_map(|it| it.rsplit('/').next())
}

/// The addresses that an object with a pool's tag may have taken from that pool.
fn own_addresses(object: &Object) -> impl Iterator<Item = &str> {
    let tagged = ADDRESS_SCOPES
        .iter()
        .flat_map(|scope| object.tags.values(scope));
    tagged.chain(ADDRESS_FIELDS.iter().filter_map(|field| object.text(field)))
}

fn allocated(allocation: &Object) -> Option<&str> {
    ALLOCATED_FIELDS
        .iter()
        .find_map(|field| allocation.text(field))
}

/// The objects that have each address.
pub(super) struct Addresses<'a>(HashMap<&'a str, Vec<&'a Object>>);

impl<'a> Addresses<'a> {
    pub(super) fn new(nsx: &Nsx, objects: &[&'a Object]) -> Self {
        let mut users: HashMap<&str, Vec<&Object>> = HashMap::new();
        for &object in objects {
            pools_of(object).for_each(|id| nsx.floating_pools.add(id.into()));
            if ONLY_NAMING.iter().any(|it| object.of.kind.ends_with(it)) {
                continue;
            }
            let texts = own_addresses(object).chain(mentions(object, &POINTING_FIELDS));
            for text in texts.flat_map(|it| it.split(',')) {
                let address = text.trim().trim_end_matches("/32");
                if address.parse::<IpAddr>().is_err() {
                    continue;
                }
                let users = users.entry(address).or_default();
                if users.last().is_none_or(|last| last.path != object.path) {
                    users.push(object);
                }
            }
        }
        Self(users)
    }

    /// Adds to an allocation its users, all of which have to be the cluster's.
    pub(super) fn relate(&self, cx: &Context, allocation: &Object, resource: Resource) -> Resource {
        let is_allocation =
            allocation.is(types::MANAGER_ADDRESS) || allocation.is(types::POLICY_ADDRESS);
        let address = allocated(allocation).filter(|_| is_allocation);
        let Some(users) = address.and_then(|it| self.0.get(it)) else {
            return resource;
        };
        let pool = allocation
            .parent
            .as_deref()
            .and_then(|it| it.rsplit('/').next());
        // An allocation that is newer than the object was made after the object's own had been released.
        let was_made_for = |user: &&Object| {
            types::is_policy(&user.path) == types::is_policy(&allocation.path)
                && pools_of(user).any(|it| Some(it) == pool)
                && own_addresses(user).any(|it| Some(it.trim_end_matches("/32")) == address)
                && !is_newer(allocation, user)
        };
        let keys = || users.iter().map(|it| it.key());
        let mut resource = keys().fold(resource, Resource::used_by);
        if users.iter().any(was_made_for) {
            resource = resource.derived_from(
                keys(),
                "only the cluster's objects have this address, and one names its pool",
            );
        }
        if users
            .iter()
            .any(|it| cx.selects(&it.tags) && pools_of(it).any(|it| Some(it) == pool))
        {
            resource = resource.resembles_ours(
                "an object of the cluster's has this address, but so may someone else",
            );
        }
        resource
    }
}

fn is_newer(allocation: &Object, user: &Object) -> bool {
    let changed = ["_last_modified_time", "_create_time"]
        .iter()
        .find_map(|it| user.body[it].as_i64());
    let made = allocation.body["_create_time"].as_i64();
    made.zip(changed)
        .is_some_and(|(made, changed)| made > changed)
}

/// Before NSX 9, a Policy allocation shows the address that NSX chose only in its realised state.
pub(super) async fn add_realized(nsx: &Nsx, cx: &Context, allocation: &mut Object) -> Result<()> {
    if !allocation.is(types::POLICY_ADDRESS) || allocated(allocation).is_some() {
        return Ok(());
    }
    let query = [("intent_path", allocation.path.as_str())];
    let entities = match nsx
        .manager
        .list(
            cx,
            "realized state",
            "/infra/realized-state/realized-entities",
            &query,
        )
        .await
    {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        entities => entities?,
    };
    let mut attributes = entities
        .iter()
        .filter_map(|it| it["extended_attributes"].as_array())
        .flatten();
    if let Some(attribute) = attributes.find(|it| it["key"] == "allocation_ip") {
        allocation.body["allocated_ip"] = attribute["values"][0].clone();
    }
    Ok(())
}

/// Releases an address of the Manager API, which has no delete for one.
pub(super) async fn release(
    nsx: &Nsx,
    cx: &Context,
    key: &Key,
    overrides_protection: bool,
) -> Result<()> {
    if nsx.released.has(key) {
        return Ok(());
    }
    if nsx.perhaps_released.has(key) {
        let cause = "the request to release this address got no clear answer. The address is \
             allocated now, so someone else may have taken it";
        let hint = "Check that nothing uses this address, then run again.";
        return Err(Error::new(ErrorKind::Stuck, cause).with_hint(hint));
    }
    let (pool, address) = key.id().rsplit_once("/allocations/").unwrap_or_default();
    let change = Change {
        kind: types::MANAGER_ADDRESS,
        path: pool,
        query: &[("action", "RELEASE")],
        body: Some(json!({"allocation_id": address})),
        overrides_protection,
    };
    let on_send = || nsx.perhaps_released.add(key.clone());
    let on_refusal = || {
        nsx.perhaps_released.forget(key);
    };
    match nsx.manager.release(cx, &change, on_send, on_refusal).await {
        Ok(()) => {}
        Err(error) if error.code() == Some(NOT_ALLOCATED) => {}
        // "Not found" makes the engine look whether the address is still allocated.
        Err(error) if nsx.perhaps_released.has(key) => {
            return Err(error.with_kind(ErrorKind::NotFound));
        }
        Err(error) => return Err(error),
    }
    nsx.released.add(key.clone());
    Ok(())
}
