//! Domain names.

/// What every cluster has, under its domain.
const USUAL_NAMES: [&str; 3] = ["api", "api-int", "*.apps"];

/// Lower case, with no final dot, and `*` for its escaped form `\052`.
pub fn plain(name: &str) -> String {
    name.trim_end_matches('.')
        .replace("\\052", "*")
        .to_lowercase()
}

/// On label boundaries: `api.xdemo.test` is not within `demo.test`. Both must be [`plain`].
pub fn is_within(name: &str, domain: &str) -> bool {
    name == domain || below(name, domain).is_some()
}

/// `a.b`, then `b`.
pub(super) fn ancestors(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| Some(name.split_once('.')?.1))
}

pub(super) fn is_usual(name: &str, domain: &str) -> bool {
    below(name, domain).is_some_and(|labels| USUAL_NAMES.contains(&labels))
}

pub(super) fn is_wildcard(name: &str, domain: &str) -> bool {
    below(name, domain).is_some_and(|labels| labels.starts_with("*."))
}

pub(super) fn begins_like_a_clusters(name: &str) -> bool {
    matches!(name.split('.').next(), Some("api" | "api-int" | "*"))
}

fn below<'n>(name: &'n str, domain: &str) -> Option<&'n str> {
    name.strip_suffix(domain)?.strip_suffix('.')
}
