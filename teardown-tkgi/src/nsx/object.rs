//! One object as NSX gives it, and what can be told from it alone.

use serde_json::Value;
use teardown_core::{Key, Tags};

use super::{
    SCOPES,
    types::{self, Role, Type},
};

#[derive(Debug)]
pub(super) struct Object {
    pub(super) of: &'static Type,
    pub(super) path: String,
    /// The path of the object that it is listed below.
    pub(super) parent: Option<String>,
    pub(super) tags: Tags,
    pub(super) body: Value,
}

impl Object {
    pub(super) fn new(of: &'static Type, path: String, body: Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let pair = |it: &Value| match (text(&it["scope"]), text(&it["tag"])) {
            // NSX's own form asks for the tag first, and leaves the scope optional.
            (scope, tag) if scope.is_empty() => (tag, String::new()),
            pair => pair,
        };
        let pairs: Vec<_> = body["tags"]
            .as_array()
            .into_iter()
            .flatten()
            .map(pair)
            .collect();
        Self {
            of,
            path,
            parent: None,
            tags: pairs.into(),
            body,
        }
    }

    pub(super) fn key(&self) -> Key {
        Key::new(self.of.kind, "", &self.path)
    }

    pub(super) fn id(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub(super) fn is(&self, kind: &str) -> bool {
        self.of.kind == kind
    }

    pub(super) fn is_pool(&self) -> bool {
        self.is(types::MANAGER_POOL) || self.is(types::POLICY_POOL)
    }

    pub(super) fn text(&self, field: &str) -> Option<&str> {
        self.body[field].as_str()
    }

    /// The Manager API's view of a Policy object, which goes when that does.
    pub(super) fn is_mirror(&self) -> bool {
        !types::is_policy(&self.path) && self.text("_create_user") == Some("nsx_policy")
    }

    /// A port that a VM is attached to, and not a pod or a router.
    pub(super) fn is_vm_port(&self) -> bool {
        let attachment = &self.body["attachment"];

        match self.of.kind {
            types::LOGICAL_PORT => {
                attachment["attachment_type"] == "VIF"
                    && attachment["context"]["vif_type"] != "CHILD"
            }
            types::SEGMENT_PORT => attachment.is_object() && attachment["type"] != "CHILD",
            _ => false,
        }
    }

    pub(super) fn has_a_mark(&self) -> bool {
        SCOPES.iter().any(|scope| self.tags.get(scope).is_some())
    }

    /// Whether the object has only BOSH's tag. That is true of a node's port until the node has joined its cluster.
    pub(super) fn has_only_boshs_tag(&self) -> bool {
        !self.has_a_mark() && self.tags.get("bosh/id").is_some()
    }

    /// NSX makes and removes it with another object, as it does a router's default firewall section.
    pub(super) fn is_automatic(&self) -> bool {
        ["autoplumbed", "is_default", "_system_owned"]
            .iter()
            .any(|flag| self.body[flag] == true)
    }

    /// Why it serves more than one cluster, by what it says of itself.
    pub(super) fn shared_because(&self) -> Option<&'static str> {
        let is_set = |scope| {
            self.tags
                .values(scope)
                .any(|it| it.eq_ignore_ascii_case("true"))
        };
        if self.of.role == Role::Foundation || self.text("router_type") == Some("TIER0") {
            Some("tier-0 routers and IP blocks serve every cluster")
        } else if self.is_pool() && is_set("ncp/external") {
            Some("it is tagged ncp/external=true, so it serves every cluster")
        } else if is_set("ncp/shared_resource") {
            Some("it is tagged ncp/shared_resource=true")
        } else if self.body["_system_owned"] == true || self.path == "/infra/domains/default" {
            Some("it is NSX's own")
        } else {
            None
        }
    }
}
