//! Reads every object that may be a cluster's, or may hold one. The search index lags, so it is not used.

use futures::future::{BoxFuture, FutureExt, join_all};
use serde_json::Value;
use teardown_core::{Context, Error, ErrorKind, Gap, Result, Sink};
use teardown_https::malformed;

use super::{
    Nsx, addresses, handler,
    object::Object,
    types::{self, Role, Type},
};

pub(super) async fn everything(nsx: &Nsx, cx: &Context, sink: &Sink) -> Vec<Object> {
    let scan = Scan { nsx, cx, sink };
    let tops = types::ALL.iter().filter(|it| it.parents.is_empty());
    let listings = join_all(Vec::from_iter(tops.map(|of| scan.of_type(of, None)))).await;
    let mut objects: Vec<Object> = listings.into_iter().flatten().collect();
    for (parent, path) in nsx.rare_parts.all() {
        match handler::read(nsx, cx, &path).await {
            Ok(part) => objects.extend(part.map(|it| Object {
                parent: Some(parent),
                ..it
            })),
            Err(error) => scan.gap(&types::OTHER, error),
        }
    }
    objects
}

/// One collection. It is empty if its parent has gone, or if this version of NSX lacks it.
pub(super) async fn list(
    nsx: &Nsx,
    cx: &Context,
    of: &'static Type,
    collection: &str,
) -> Result<Vec<Object>> {
    let is_policy = types::is_policy(collection);
    let query: &[_] = if is_policy {
        &[("include_mark_for_delete_objects", "true")]
    } else {
        &[]
    };
    let bodies = match nsx.manager.list(cx, of.kind, collection, query).await {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let may_be_missing = !of.parents.is_empty() || of.role == Role::Leaf;
            if !may_be_missing && (is_policy || nsx.manager.has_manager_objects(cx).await?) {
                return Err(error);
            }
            Vec::new()
        }
        bodies => bodies?,
    };
    let id_field = match of.kind {
        types::MANAGER_ADDRESS => "allocation_id",
        types::CONTAINER_CLUSTER => "external_id",
        _ => "id",
    };
    let object = |body: Value| {
        // An id that is no single part of a path would make a request about something else.
        let id = body[id_field]
            .as_str()
            .filter(|id| !["", ".", ".."].contains(id) && !id.contains('/'));
        let path = format!(
            "{collection}/{}",
            id.ok_or_else(|| malformed("has an object without a usable id"))?
        );
        Ok(Object::new(of, path, body))
    };
    bodies.into_iter().map(object).collect()
}

/// Puts a firewall's rules into its body, since they name the groups and services that it uses.
pub(super) async fn add_rules(nsx: &Nsx, cx: &Context, firewall: &mut Object) -> Result<()> {
    let path = format!("{}/rules", firewall.path);
    firewall.body["rules"] = match nsx.manager.list(cx, "firewall rule", &path, &[]).await {
        Err(error) if error.kind() == ErrorKind::NotFound => Value::Null,
        rules => rules?.into(),
    };
    Ok(())
}

struct Scan<'a> {
    nsx: &'a Nsx,
    cx: &'a Context,
    sink: &'a Sink,
}

impl Scan<'_> {
    /// The objects of one type below `parent`, and all that is below them.
    fn of_type<'s>(
        &'s self,
        of: &'static Type,
        parent: Option<&'s str>,
    ) -> BoxFuture<'s, Vec<Object>> {
        let in_collection = move |own: &'s &str| async move {
            let collection = parent.map_or(own.to_string(), |parent| format!("{parent}/{own}"));
            let listing = list(self.nsx, self.cx, of, &collection).await;
            let objects = listing.unwrap_or_else(|error| {
                self.gap(of, error);
                Vec::new()
            });
            join_all(
                objects
                    .into_iter()
                    .map(|it| self.with_descendants(it, parent)),
            )
            .await
        };
        let all = join_all(of.collections.iter().map(in_collection));
        all.map(|it| it.into_iter().flatten().flatten().collect())
            .boxed()
    }

    fn gap(&self, of: &Type, error: Error) {
        let gap = Gap::new(of.kind, error);
        self.sink.gap(match of.role {
            Role::Leaf => gap.holding_only::<&str>([]),
            // Only its ports show that a cluster is alive.
            _ if types::ON_THE_WAY_TO_PORTS.contains(&of.kind) => gap.even_if_skipped(),
            _ => gap,
        });
    }

    async fn with_descendants(&self, mut object: Object, parent: Option<&str>) -> Vec<Object> {
        object.parent = parent.map(String::from);
        let is_selected = self.cx.selects(&object.tags) && !object.is_mirror();
        let details = match object.of.kind {
            types::SECTION | types::SECURITY_POLICY if is_selected => {
                add_rules(self.nsx, self.cx, &mut object).await
            }
            _ => Ok(()),
        };
        if let Err(error) = details {
            self.gap(object.of, error);
        }
        let is_wanted = |child: &&Type| {
            child.parents.contains(&object.of.kind) && self.may_matter(&object, child)
        };
        let children = types::ALL
            .iter()
            .filter(is_wanted)
            .map(|of| self.of_type(of, Some(&object.path)));
        let mut all: Vec<Object> = join_all(Vec::from_iter(children))
            .await
            .into_iter()
            .flatten()
            .collect();
        // The addresses in a namespace's pool go with it, whichever they are.
        if object.is(types::POLICY_POOL) && object.tags.get("ncp/project").is_none() {
            let lookups = all
                .iter_mut()
                .map(|it| addresses::add_realized(self.nsx, self.cx, it));
            for error in join_all(Vec::from_iter(lookups))
                .await
                .into_iter()
                .filter_map(Result::err)
            {
                self.sink.gap(Gap::new(types::POLICY_ADDRESS, error));
            }
        }
        all.push(object);
        all
    }

    /// Most of a large foundation is other clusters' namespaces, in which there is nothing of ours.
    fn may_matter(&self, parent: &Object, child: &Type) -> bool {
        if self.cx.selects(&parent.tags) {
            return true;
        }
        // A rule on any router may have one of our floating addresses, and a Manager allocation has no age to go by.
        if parent.is(types::ROUTER) {
            return true;
        }
        let is_anothers_namespace = parent.has_a_mark()
            && parent.tags.get("ncp/project").is_some()
            && parent.shared_because().is_none();
        child.role != Role::Part && !is_anothers_namespace
    }
}
