//! Reads and deletes an object of any type. No delete is forced, so NSX refuses what something still uses.

use std::time::Duration;

use teardown_core::{
    Context, Error, ErrorKind, Item, Key, Kind, Resource, Result, Step, async_trait,
    kit::KindHandler,
};

use super::{
    DELETE_NODE_PORTS, Nsx, OVERRIDE, addresses,
    client::Change,
    describe::describe,
    object::Object,
    scan,
    types::{self, Type},
};

/// `None` if it has gone.
pub(super) async fn read(nsx: &Nsx, cx: &Context, path: &str) -> Result<Option<Object>> {
    let of = types::at(path).unwrap_or(&types::OTHER);
    if of.kind != types::MANAGER_ADDRESS {
        let body = nsx.manager.get(cx, of.kind, path).await?;
        return Ok(body.map(|body| Object::new(of, path.into(), body)));
    }
    let (collection, _) = path.rsplit_once('/').unwrap_or_default();
    let all = scan::list(nsx, cx, of, collection).await?;
    Ok(all
        .into_iter()
        .find(|it| it.path == path && !nsx.released.has(&it.key())))
}

impl Type {
    async fn remove(
        &self,
        nsx: &Nsx,
        cx: &Context,
        key: &Key,
        overrides_protection: bool,
    ) -> Result<Step> {
        let query: &[_] = match self.kind {
            types::MANAGER_ADDRESS => {
                addresses::release(nsx, cx, key, overrides_protection).await?;
                return Ok(Step::Gone);
            }
            // These flags reach only the section's own rules, and the port's own attachment.
            types::SECTION => &[("cascade", "true")],
            types::LOGICAL_PORT => &[("detach", "true")],
            _ => &[],
        };
        let change = Change {
            kind: self.kind,
            path: key.id(),
            query,
            body: None,
            overrides_protection,
        };
        nsx.manager.delete(cx, &change).await?;
        Ok(match types::is_policy(key.id()) {
            true => Step::Accepted(None),
            false => Step::Gone,
        })
    }
}

#[async_trait]
impl KindHandler<Nsx> for Type {
    fn name(&self) -> &str {
        self.kind
    }

    fn kind(&self) -> Kind {
        let seconds = if self.kind.starts_with("policy:") {
            5
        } else {
            1
        };
        // Deleting one of these deletes its children. For other types, NSX refuses the delete while there are children.
        let is_container = [types::DOMAIN, types::ROUTER].contains(&self.kind);
        Kind::default()
            .with_estimate(Duration::from_secs(seconds))
            .with_container(is_container)
    }

    async fn get(&self, nsx: &Nsx, cx: &Context, key: &Key) -> Result<Option<Resource>> {
        Ok(read(nsx, cx, key.id())
            .await?
            .map(|it| describe(nsx, cx, &it)))
    }

    fn waiting_for(&self, draining: &Resource) -> Option<String> {
        Some(match draining.data.as_str() {
            Some(cause) => format!(
                "{cause}; if the VM has in fact gone, run again with --allow \
                 {DELETE_NODE_PORTS}"
            ),
            None => {
                "it is marked for deletion, and NSX has yet to remove its realised parts".into()
            }
        })
    }

    async fn delete(&self, nsx: &Nsx, cx: &Context, item: &Item) -> Result<Step> {
        self.remove(nsx, cx, &item.key, false).await
    }

    async fn apply_remedy(
        &self,
        nsx: &Nsx,
        cx: &Context,
        item: &Item,
        remedy: &str,
    ) -> Result<String> {
        // The kit reads an object again before its delete, and not before a remedy.
        let may_go = |object: Object| {
            let fresh = describe(nsx, cx, &object);
            (&fresh.incarnation, &fresh.tags) == (&item.incarnation, &item.tags)
                && (!object.is_vm_port() || cx.allows(DELETE_NODE_PORTS))
        };
        if !read(nsx, cx, item.key.id()).await?.is_some_and(may_go) {
            return Err(Error::new(
                ErrorKind::NotFound,
                "it has gone, or has changed",
            ));
        }
        let overrides_protection = cx.allows(OVERRIDE);
        self.remove(nsx, cx, &item.key, overrides_protection)
            .await?;
        Ok(match remedy {
            DELETE_NODE_PORTS => "It was deleted, though a VM was attached to it.".into(),
            _ => "It was deleted with X-Allow-Overwrite.".into(),
        })
    }
}
