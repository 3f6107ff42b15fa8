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

/// `kind name (id)`, with the name first since people know it best.
pub(super) fn label(key: &Key, name: Option<&str>) -> String {
    match name.filter(|&name| name != key.id()) {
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
