//! Resource Manager's ids. They compare without case, and replies do vary it, so each is kept in lower case.

use teardown_core::Key;

use crate::types::GROUP;

const PROVIDERS: &str = "providers";

/// The key for an id: its kind, its group, and the id itself. `None` for any other text.
///
/// The type `Microsoft.Compute/galleries/images` is the kind `compute:galleries.images`.
pub(crate) fn key(id: &str) -> Option<Key> {
    let id = id.strip_prefix('/')?.trim_end_matches('/').to_lowercase();
    let parts: Vec<&str> = id.split('/').collect();
    let is_name = |it: &&str| !["", ".", ".."].contains(it);
    if parts[0] != "subscriptions" || !parts.len().is_multiple_of(2) || !parts.iter().all(is_name) {
        return None;
    }
    let group = match parts[..] {
        [_, _, "resourcegroups", group, ..] => group,
        _ => "",
    };
    let kind = match own_part(&parts) {
        Some([_, namespace, below @ ..]) if !below.is_empty() => {
            let types: Vec<&str> = below.iter().copied().step_by(2).collect();
            format!(
                "{}:{}",
                namespace.strip_prefix("microsoft.").unwrap_or(namespace),
                types.join(".")
            )
        }
        None if parts.len() == 4 && !group.is_empty() => GROUP.to_owned(),
        _ => return None,
    };
    Some(Key::new(&kind, group, &format!("/{id}")))
}

/// From the last `providers` on. A lock or an assignment lies under the id of its scope.
fn own_part<'p>(parts: &'p [&'p str]) -> Option<&'p [&'p str]> {
    let pair = parts.chunks(2).rposition(|it| it[0] == PROVIDERS)?;
    Some(&parts[pair * 2..])
}

fn parts(key: &Key) -> Vec<&str> {
    key.id().split('/').skip(1).collect()
}

/// The namespace and the rest of its type, as Azure's actions and providers name them.
pub(crate) fn type_of(key: &Key) -> (String, String) {
    match own_part(&parts(key)) {
        Some([_, namespace, below @ ..]) => {
            let types: Vec<&str> = below.iter().copied().step_by(2).collect();
            ((*namespace).into(), types.join("/"))
        }
        _ => (
            "microsoft.resources".into(),
            "subscriptions/resourcegroups".into(),
        ),
    }
}

/// The resource of which this is a child, as a gallery is its image's.
pub(crate) fn parent(child: &Key) -> Option<Key> {
    let parts = parts(child);
    own_part(&parts).filter(|it| it.len() > 4)?;
    key(&format!("/{}", parts[..parts.len() - 2].join("/")))
}

/// The key itself, then each parent.
pub(crate) fn lineage(key: &Key) -> impl Iterator<Item = Key> + use<> {
    std::iter::successors(Some(key.clone()), parent)
}

/// The id of what a lock or an assignment applies to.
pub(crate) fn scope_of(extension: &str) -> String {
    let id = extension.to_lowercase();
    id.rsplit_once("/providers/microsoft.authorization/")
        .map_or("", |(scope, _)| scope)
        .to_owned()
}

pub(crate) fn group_of(member: &Key) -> Option<Key> {
    let parts = parts(member);
    let group = parts.get(..4).filter(|_| parts.len() > 4)?;
    key(&format!("/{}", group.join("/"))).filter(|it| it.kind() == GROUP)
}

/// Whether `id` is `scope` or lies below it. Both are in lower case.
pub(crate) fn is_within(id: &str, scope: &str) -> bool {
    id.strip_prefix(scope)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub(crate) fn name(key: &Key) -> &str {
    key.id().rsplit('/').next().unwrap_or_default()
}

pub(crate) fn is_group_name(name: &str) -> bool {
    !name.ends_with('.')
        && name
            .chars()
            .all(|it| it.is_alphanumeric() || "_-.()".contains(it))
}

/// The ids in a message.
pub(crate) fn all_in(text: &str) -> impl Iterator<Item = Key> {
    let words = text.split(|it: char| it.is_whitespace() || "'\",;\\".contains(it));
    words.filter_map(|word| key(word.trim_matches(['(', ')', '.'])))
}

#[cfg(test)]
mod tests {
    use super::*;

    const GROUP_ID: &str = "/subscriptions/s/resourceGroups/Shop-RG";

    #[test]
    fn an_id_gives_its_kind_group_and_parents_whatever_its_names_are() {
        for (rest, kind, parents) in [
            ("", GROUP, 0),
            (
                "/providers/Microsoft.Compute/galleries/providers/images/i",
                "compute:galleries.images",
                1,
            ),
            (
                "/providers/Acme.Widgets/things/one/",
                "acme.widgets:things",
                0,
            ),
            (
                "/providers/Microsoft.Sql/servers/a/providers/Microsoft.Authorization/locks/l",
                "authorization:locks",
                0,
            ),
        ] {
            let key = key(&format!("{GROUP_ID}{rest}")).unwrap();
            assert_eq!(
                (key.kind(), key.scope(), lineage(&key).count() - 1),
                (kind, "shop-rg", parents)
            );
        }
    }

    #[test]
    fn what_could_lead_a_request_elsewhere_is_no_id() {
        for rest in [
            "/providers/Microsoft.Sql",
            "/providers/A.B/c/..",
            "/providers/A.B//d",
            "/providers/A.B/c",
            "/x/y",
        ] {
            assert_eq!(key(&format!("{GROUP_ID}{rest}")), None, "{rest}");
        }
        assert_eq!(key("/subscriptions/s"), None);
        assert_eq!(key("/"), None);
    }
}
