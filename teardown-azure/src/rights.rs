//! What the caller may do. Azure leaves out of a list whatever the caller may not read, and does not say so.

use std::collections::HashMap;

use serde_json::Value;
use teardown_core::{Context, Key, Result};
use tokio::sync::Mutex;
use wildmatch::WildMatch;

use crate::{
    client::{Client, items},
    id,
    types::ROLES_VERSION,
};

/// The permissions at one scope, or those that one deny assignment takes away.
#[derive(Clone, Debug)]
pub(crate) struct Grants(pub(crate) Vec<Value>);

fn patterns<'g>(grant: &'g Value, list: &str) -> impl Iterator<Item = &'g str> {
    items(&grant[list]).iter().filter_map(Value::as_str)
}

fn has(grant: &Value, list: &str, action: &str) -> bool {
    patterns(grant, list).any(|it| WildMatch::new_case_insensitive(it).matches(action))
}

impl Grants {
    pub(crate) fn cover(&self, action: &str) -> bool {
        self.0
            .iter()
            .any(|it| has(it, "actions", action) && !has(it, "notActions", action))
    }

    /// Whether no type is left out, so that an empty list means that there is nothing.
    pub(crate) fn read_everything(&self) -> bool {
        let may_hide = |it: &str| {
            let it = it.to_lowercase();
            (it.ends_with('*') || it.ends_with("/read"))
                && !it.starts_with("microsoft.authorization/")
        };
        self.0
            .iter()
            .any(|it| has(it, "actions", "*/read") && !patterns(it, "notActions").any(may_hide))
    }
}

pub(crate) fn action(key: &Key, verb: &str) -> String {
    let (namespace, name) = id::type_of(key);
    format!("{namespace}/{name}/{verb}")
}

/// By scope. Each listing asks afresh.
#[derive(Default)]
pub(crate) struct Rights(Mutex<HashMap<String, Result<Grants>>>);

impl Rights {
    pub(crate) async fn at(&self, client: &Client, cx: &Context, scope: &str) -> Result<Grants> {
        let mut known = self.0.lock().await;
        if let Some(grants) = known.get(scope) {
            return grants.clone();
        }
        let path = format!("{scope}/providers/Microsoft.Authorization/permissions");
        let request = client.read(&path, ROLES_VERSION, "microsoft.authorization/permissions");
        let grants = client.list(cx, request).await.map(Grants);
        known.insert(scope.into(), grants.clone());
        grants
    }

    pub(crate) async fn forget(&self) {
        self.0.lock().await.clear();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Grants;

    #[test]
    fn only_a_role_that_excepts_no_type_reads_everything() {
        let reads = |actions: &[&str], but: &[&str]| {
            Grants(vec![json!({"actions": actions, "notActions": but})]).read_everything()
        };
        assert!(reads(&["*/read"], &[]));
        assert!(reads(
            &["*"],
            &[
                "Microsoft.Authorization/*/Delete",
                "Microsoft.Compute/galleries/share/action"
            ]
        ));
        assert!(!reads(&["*"], &["Microsoft.Sql/*"]));
        assert!(!reads(&["Microsoft.Compute/*/read"], &[]));
    }
}
