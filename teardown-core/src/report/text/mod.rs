//! Plans, reports and causes as text for people.

mod by_cause;
mod causes;
mod chains;
mod markdown;
mod outline;
mod page;
mod plan;
mod render;
mod steps;

pub(crate) use causes::{explain, explain_cycle};
pub(super) use chains::chains;
pub use page::Layout;
pub(super) use plan::what_would_go;
pub(super) use render::{footer, place, snapshots};

use crate::{model::Key, util::printable};

/// `kind name (id)`, with the name first since people know it best. A long id that ends in the name adds nothing.
pub(super) fn label(key: &Key, name: Option<&str>) -> String {
    const LONG: usize = 32;
    let is_spelt_out = |name: &str| {
        key.id()
            .to_lowercase()
            .strip_suffix(&name.to_lowercase())
            .is_some_and(|start| start.len() > LONG)
    };
    match name.filter(|&name| name != key.id()) {
        Some(name) if !name.is_empty() && is_spelt_out(name) => {
            format!("{} {}", printable(key.kind()), printable(name))
        }
        Some(name) => format!(
            "{} {} ({})",
            printable(key.kind()),
            printable(name),
            printable(key.id())
        ),
        None => format!("{} {}", printable(key.kind()), printable(key.id())),
    }
}

pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
