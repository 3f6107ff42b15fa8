//! The verbose plan's list, with a line for each resource in order of deletion.

use super::{page::Page, render::Scopes};
use crate::{model::Key, report::Planned, util::printable};

const BELOW: &str = "                   ";

pub(super) fn write(page: &mut Page, resources: &[Planned], scopes: &Scopes<'_>) {
    page.prose("  step  action   resource");
    for planned in resources.iter().filter(|it| it.step > 0) {
        let action = format!("{:?}", planned.action).to_lowercase();
        let lead = format!("  {:>4}  {action:<7}  ", planned.step);
        let body = format!(
            "{}  [{}: {}]",
            scopes.label(planned),
            planned.verdict,
            printable(&planned.evidence)
        );
        page.extend(page.wrap(&lead, &body, BELOW));
        for (verb, keys) in [
            ("takes along", &planned.takes_along),
            ("first detaches", &planned.detaches),
        ] {
            let mut keys: Vec<&Key> = keys.iter().collect();
            keys.sort_unstable_by_key(|key| (key.kind(), key.id()));
            for kind in keys.chunk_by(|a, b| a.kind() == b.kind()) {
                let ids: Vec<_> = kind.iter().map(|key| printable(key.id())).collect();
                let body = format!("{verb} {} {}", printable(kind[0].kind()), ids.join(", "));
                page.extend(page.wrap(BELOW, &body, BELOW));
            }
        }
    }
}
