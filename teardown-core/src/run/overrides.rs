//! Records the remedies that change a verdict and make no call, so that the report has them too.

use super::pass::Pass;
use crate::{
    model::{Claim, NodeIx, Remedy, ResourceIx, Verdict},
    ownership::{Disposition, Entry, Rules},
    report::AppliedRemedy,
    scheduler::{Results, State},
};

pub(super) fn record(pass: &Pass, results: &mut Results, rules: &Rules, declared: &[Remedy]) {
    if rules.options().allowed.is_empty() {
        return;
    }
    for (ix, entry) in pass.decision.iter() {
        let node = NodeIx::from(ix);
        let progress = &results.nodes[node];
        let has_gone = progress.counts_as_deleted || progress.state == State::Done;
        if entry.disposition != Disposition::Delete || !has_gone {
            continue;
        }
        for (remedy, reason) in overridden(entry, rules).chain(bypassed(pass, ix, rules)) {
            let known = declared.iter().find(|it| it.covers(remedy));
            results
                .remedies
                .entry(node)
                .or_default()
                .push(AppliedRemedy {
                    remedy: remedy.into(),
                    change: format!(
                        "Deleted a resource that would have stayed without this remedy: {reason}."
                    ),
                    risk: known.map(|it| it.risk.clone()).unwrap_or_default(),
                });
        }
    }
}

/// Each remedy without which `entry` would have stayed, and why it would have.
fn overridden<'e>(entry: &'e Entry, rules: &'e Rules) -> impl Iterator<Item = (&'e str, String)> {
    entry
        .resource
        .claims
        .iter()
        .filter_map(move |claim| match claim {
            Claim::KeptByTool { reason, remedy } => Some((&**remedy, reason.to_string())),
            Claim::ControlledBy { remedy, .. } => {
                let by_itself = rules.ownership(&entry.resource);
                let is_foreign = by_itself.verdict == Some(Verdict::Foreign);
                is_foreign.then(|| (remedy.as_str(), by_itself.evidence.to_string()))
            }
            _ => None,
        })
}

/// Like `overridden`, for each manager that stays while a remedy let its member be deleted.
fn bypassed<'p>(
    pass: &'p Pass,
    member: ResourceIx,
    rules: &'p Rules,
) -> impl Iterator<Item = (&'p str, String)> {
    let decision = &pass.decision;
    let is_bypassed = move |&(manager, remedy): &(_, _)| match decision.find(manager) {
        Some(manager) => decision.managers.is_bypassed(manager, member),
        None => rules.options().allows(remedy),
    };
    let managers = decision.entries[member].resource.managers();
    managers
        .filter(is_bypassed)
        .map(|(manager, remedy)| (remedy, format!("{manager} manages it")))
}
