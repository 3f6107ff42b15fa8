//! The storage policy that the cluster's storage operator makes.

use teardown_core::{
    Context, ErrorKind, Item, Key, Resource, Result, Step, async_trait, kit::KindHandler,
};

use super::{machines_are_gone, only_tags_are_left};
use crate::{
    VSphere,
    api::{
        BEGINNINGS, Element, Reference, STALE_ARGUMENT, Service, VCenter, from_localized_fault,
        text,
    },
    marks,
};

pub(crate) const KIND: &str = "vsphere:storage-policy";

pub(crate) fn key(vcenter: &VCenter, id: &str) -> Key {
    Key::new(KIND, vcenter.address(), id)
}

fn profile(element: &str, id: &str) -> String {
    format!("<{element}>{}</{element}>", text("uniqueId", id))
}

/// A fault of the call itself is about the service, and never says that a policy has gone.
async fn invoke(
    vcenter: &VCenter,
    cx: &Context,
    method: &'static str,
    arguments: &str,
) -> Result<Element> {
    let manager = Reference::new("PbmProfileProfileManager", "ProfileManager");
    let answer = vcenter
        .invoke(cx, Service::Policies, method, &manager, arguments)
        .await;
    answer.map_err(|error| match error.kind() {
        ErrorKind::NotFound => error.with_kind(ErrorKind::Transient),
        _ => error,
    })
}

/// The policies whose ids pass `is_wanted`.
pub(crate) async fn list(
    vsphere: &VSphere,
    vcenter: &VCenter,
    cx: &Context,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<Resource>> {
    for _ in 1..BEGINNINGS {
        match list_once(vsphere, vcenter, cx, &is_wanted).await {
            // Someone's policy has gone between the two calls.
            Err(error) if error.code() == Some(STALE_ARGUMENT) => {}
            listing => return listing,
        }
    }
    list_once(vsphere, vcenter, cx, &is_wanted).await
}

async fn list_once(
    vsphere: &VSphere,
    vcenter: &VCenter,
    cx: &Context,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<Resource>> {
    let storage = text("resourceType", "STORAGE");
    let arguments = format!(
        "<resourceType>{storage}</resourceType>{}",
        text("profileCategory", "REQUIREMENT")
    );
    let all = invoke(vcenter, cx, "PbmQueryProfile", &arguments).await?;
    let ids = all.all("returnval").map(|it| it.text_at("uniqueId"));
    let wanted: String = ids
        .filter(|id| is_wanted(id))
        .map(|id| profile("profileIds", id))
        .collect();
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let contents = invoke(vcenter, cx, "PbmRetrieveContent", &wanted).await?;
    Ok(contents
        .all("returnval")
        .map(|it| describe(vsphere, vcenter, it))
        .collect())
}

fn describe(vsphere: &VSphere, vcenter: &VCenter, policy: &Element) -> Resource {
    let name = policy.text_at("name");
    let resource = Resource::new(key(vcenter, policy.text_at("profileId.uniqueId"))).named(name);
    if name != marks::policy_name(&vsphere.infra_id) {
        return resource;
    }
    resource
        .part_of_named(
            marks::cluster_key(&vsphere.infra_id),
            "its whole name is that of the cluster's storage policy",
        )
        .goes_after(machines_are_gone())
        .goes_before(only_tags_are_left())
}

pub(super) struct Policies;

#[async_trait]
impl KindHandler<VSphere> for Policies {
    fn name(&self) -> &str {
        KIND
    }

    async fn get(&self, vsphere: &VSphere, cx: &Context, key: &Key) -> Result<Option<Resource>> {
        Ok(
            list(vsphere, vsphere.vcenter(key)?, cx, |id| id == key.id())
                .await?
                .pop(),
        )
    }

    async fn delete(&self, vsphere: &VSphere, cx: &Context, item: &Item) -> Result<Step> {
        let arguments = profile("profileId", item.key.id());
        let answer = invoke(vsphere.vcenter(&item.key)?, cx, "PbmDelete", &arguments).await?;
        // A refusal comes as the call's result.
        let mut faults = answer.all("returnval").flat_map(|it| it.all("fault"));
        match faults.next() {
            Some(fault) => Err(from_localized_fault(fault).with_operation("PbmDelete")),
            None => Ok(Step::Gone),
        }
    }
}
