//! What one object says of itself, as a resource. A listing and a single read agree on this much.

use teardown_core::{Context, Error, ErrorKind, Key, Resource, Timestamp};

use super::{DELETE_NODE_PORTS, Nsx, OVERRIDE, PREFIXES, object::Object, types};

/// A cluster whose VMs still exist may be alive, so the rest of its network waits for their ports.
fn nodes_are_gone() -> Key {
    Key::barrier("nodes")
}

pub(super) fn describe(nsx: &Nsx, cx: &Context, object: &Object) -> Resource {
    let mut resource = Resource::new(object.key())
        .tagged(object.tags.clone())
        .with_draining(object.body["marked_for_delete"] == true);
    resource.name = ["display_name", "allocation_id", "name"]
        .iter()
        .find_map(|it| object.text(it))
        .map(String::from);
    if let Some(milliseconds) = object.body["_create_time"].as_i64() {
        resource.incarnation = Some(milliseconds.to_string());
        resource.created = Timestamp::from_millisecond(milliseconds).ok();
    }
    if let Some(reason) = kept_because(nsx, object) {
        return resource.kept_because(reason);
    }
    resource.obstacle = protection(object);
    resource = by_name(cx, resource);
    match object.is_vm_port() {
        true => as_vm_port(nsx, cx, object, resource),
        false => resource.goes_after(nodes_are_gone()),
    }
}

pub(super) fn kept_because(nsx: &Nsx, object: &Object) -> Option<&'static str> {
    if object.is_pool() && nsx.floating_pools.has(&object.id().to_owned()) {
        Some("floating addresses come from it, so it serves every cluster")
    } else if object.is_pool() && !is_private(object) {
        object.shared_because().or(Some("no tag shows that this pool is a namespace's or the nodes', so it may serve other clusters"))
    } else if object
        .text("pem_encoded")
        .is_some_and(|pem| nsx.manager.tls.is_identity(pem))
    {
        Some("this run signs in with it")
    } else {
        object.shared_because()
    }
}

/// NCP also puts its mark on the pools that an administrator has given it, but never one of these tags.
fn is_private(pool: &Object) -> bool {
    let has = |scope| pool.tags.get(scope).is_some();
    // In the Manager API, the nodes have a subnet and no pool.
    let is_for_nodes = pool.is(types::POLICY_POOL) && has("pks/cluster");
    is_for_nodes
        || ["ncp/project", "ncp/subnet", "ncp/subnet_id"]
            .into_iter()
            .any(has)
}

fn protection(object: &Object) -> Option<Error> {
    let maker = object.text("_create_user").unwrap_or("another principal");
    let error = Error::new(
        ErrorKind::Protected,
        format!("NSX protects it, since {maker} made it"),
    );
    match object.text("_protection")? {
        "REQUIRE_OVERRIDE" => Some(error.with_remedy(OVERRIDE).with_hint(
            "If you sign in with that principal's certificate, you can delete it without \
             overriding the protection.",
        )),
        "PROTECTED" => Some(error.with_hint(
            "Sign in with that principal's certificate, or as an enterprise administrator.",
        )),
        _ => None,
    }
}

/// NCP gives a cluster's domain and its entry in the inventory the cluster's whole name, and may tag neither.
pub(super) fn is_named_after_a_cluster(cx: &Context, resource: &Resource) -> bool {
    let name = resource.name.as_deref().unwrap_or_default();
    let is_name_of = |id: &str| {
        PREFIXES
            .iter()
            .any(|prefix| name.strip_prefix(prefix) == Some(id))
    };
    [types::DOMAIN, types::CONTAINER_CLUSTER].contains(&resource.key.kind())
        && cx.selector().owners().any(|owner| is_name_of(owner.id()))
}

fn by_name(cx: &Context, resource: Resource) -> Resource {
    let name = resource.name.clone().unwrap_or_default();
    let mentions =
        |id: &str| name.contains(id) || resource.tags.iter().any(|(_, value)| value.contains(id));
    if is_named_after_a_cluster(cx, &resource) {
        resource.named_after(name, "")
    } else if cx.selector().owners().any(|owner| mentions(owner.id())) {
        resource.resembles_ours(format!("its name, {name}, or a tag has the cluster's id, but it has none of the cluster's marks"))
    } else {
        resource
    }
}

fn as_vm_port(nsx: &Nsx, cx: &Context, object: &Object, resource: Resource) -> Resource {
    let mut resource = resource.goes_before(nodes_are_gone());
    let is_selected = cx.selects(&object.tags);
    let may_be_a_node = is_selected || object.has_only_boshs_tag();
    if may_be_a_node && nsx.bosh.is_some() && !cx.allows(DELETE_NODE_PORTS) {
        // The remedy for its protection would delete it.
        resource.obstacle = None;
        return resource
            .with_draining(true)
            .with_data("its VM still exists");
    }
    let obstacle = Error::new(ErrorKind::Protected, "a VM is attached to it");
    resource.with_obstacle(match is_selected {
        true => obstacle
            .with_hint("Delete the cluster's BOSH deployment first.")
            .with_remedy(DELETE_NODE_PORTS),
        false => obstacle.with_hint("Move that VM to another network."),
    })
}
