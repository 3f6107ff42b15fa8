//! Describes a pass's resources for a plan, a report or a warning.

use std::sync::Arc;

use super::pass::Pass;
use crate::{
    graph::{Blockers, Hold},
    model::{Cause, Data, Error, Key, Kinds, NodeIx, Relation, ResourceIx, Verdict},
    ownership::{Disposition, Entry, LinkType, Rules, is_copied_first},
    report::{
        Action, Blocker, Emitter, EventKind, Finding, Level, Planned, explain, explain_cycle,
    },
    util::MOST_NAMED,
};

/// A finding with a resource's identity and verdict, and no error or blockers.
pub(super) fn plain_finding(entry: &Entry, provider: &Arc<str>, rules: &Rules) -> Finding {
    let Entry {
        resource,
        ownership,
        ..
    } = entry;
    Finding {
        provider: provider.clone(),
        key: resource.key.clone(),
        name: resource.name.as_deref().map(Box::from),
        account: resource.account.as_deref().map(Box::from),
        incarnation: resource.incarnation.as_deref().map(Box::from),
        owner: ownership
            .owner
            .map(|ix| rules.owner(ix).shared_id())
            .unwrap_or_default(),
        verdict: ownership.verdict.unwrap_or(Verdict::Stray),
        evidence: ownership.evidence.clone(),
        error: None,
        blocked_by: Vec::new(),
    }
}

impl Pass {
    fn key(&self, ix: ResourceIx) -> &Key {
        &self.decision.entries[ix].resource.key
    }

    /// A resource's own reason for staying.
    pub(super) fn reason(&self, ix: ResourceIx) -> Option<Error> {
        if let Some(Hold::Cycle(cycle)) = self.graph.hold(ix) {
            return Some(explain_cycle(
                self.graph.cycles[cycle]
                    .iter()
                    .map(|&member| self.key(member)),
            ));
        }
        let entry = &self.decision.entries[ix];
        explain(
            entry.disposition.cause()?,
            &entry.resource,
            &self.decision.gaps,
        )
    }

    /// The other resource that makes this one stay.
    pub(super) fn held_by(&self, ix: ResourceIx) -> Option<(ResourceIx, Relation)> {
        match self.graph.hold(ix) {
            Some(Hold::For(other, relation)) => Some((other, relation)),
            _ => self.decision.entries[ix].held_by,
        }
    }

    pub(super) fn blocked_by(
        &self,
        ix: ResourceIx,
        blockers: &Blockers<'_, impl Fn(NodeIx) -> bool>,
    ) -> Vec<Blocker> {
        let is_kept = self.decision.entries[ix].disposition == Disposition::Keep;
        let mut holders = if is_kept { Vec::new() } else { blockers.of(ix) };
        if let Some(first) = self
            .held_by(ix)
            .filter(|&(first, _)| holders.iter().all(|&(it, _)| it != first))
        {
            holders.insert(0, first);
            holders.truncate(MOST_NAMED);
        }
        let blocker = |(holder, relation)| Blocker {
            key: self.key(holder).clone(),
            relation,
        };
        holders.into_iter().map(blocker).collect()
    }

    /// In order of deletion, and then what stays.
    pub(super) fn planned(&self, rules: &Rules, kinds: &Kinds) -> Vec<Planned> {
        let blockers = Blockers::new(&self.graph, |node| self.graph.can_run(node));
        let plan = |(ix, entry): (ResourceIx, &Entry)| {
            let mut planned = Planned {
                finding: Finding {
                    error: self.reason(ix),
                    blocked_by: self.blocked_by(ix, &blockers),
                    ..plain_finding(entry, &self.provider, rules)
                },
                action: self.action(ix, rules),
                step: self.graph.forecast[NodeIx::from(ix)].step,
                created: entry.resource.created,
                estimate: kinds.get(entry.resource.key.kind()).estimate,
                uses: self.used_by(ix),
                takes_along: Vec::new(),
                detaches: Vec::new(),
                entry_of: None,
                data: Some(kinds.data_in(&entry.resource)).filter(|&it| it != Data::None),
                size: entry.resource.size(),
                snapshot: false,
            };
            if planned.action == Action::Delete {
                planned.snapshot = is_copied_first(&entry.resource, rules.options(), kinds);
                self.add_effects_of_delete(ix, &mut planned);
            }
            planned
        };
        let mut planned: Vec<_> = self.decision.relevant().map(plan).collect();
        planned.sort_unstable_by(|a, b| {
            (a.step == 0, a.step, &a.key).cmp(&(b.step == 0, b.step, &b.key))
        });
        planned
    }

    /// The planned resources that `ix` uses.
    fn used_by(&self, ix: ResourceIx) -> Vec<Key> {
        let used = self
            .decision
            .links
            .from(ix, LinkType::Uses)
            .iter()
            .map(|edge| edge.other());
        let used = used.filter(|&it| self.decision.entries[it].disposition != Disposition::Ignore);
        let mut keys: Vec<Key> = used.map(|it| self.key(it).clone()).collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    fn add_effects_of_delete(&self, ix: ResourceIx, planned: &mut Planned) {
        let resource = &self.decision.entries[ix].resource;
        planned.finding.error.clone_from(&resource.obstacle);
        planned
            .detaches
            .extend(self.decision.detached_by(resource).cloned());
        planned.entry_of = self.decision.edited_by(resource).cloned();
        for edge in self.decision.links.from(ix, LinkType::TakesAlong) {
            let key = self.key(edge.other()).clone();
            if edge.is_detachable() && self.decision.entries[edge.other()].is_spared() {
                planned.detaches.push(key);
            } else {
                planned.takes_along.push(key);
            }
        }
    }

    /// Warns at once about blockers that waiting will not clear. It names each resource of ours that is directly
    /// affected by a cause.
    pub(super) fn warn_of_blockers(&self, rules: &Rules, events: &Emitter) {
        let blockers = Blockers::new(&self.graph, |node| self.graph.can_run(node));
        for (ix, entry) in self
            .decision
            .relevant()
            .filter(|&(ix, _)| self.action(ix, rules) == Action::Blocked)
        {
            // The gap has had its own warning.
            let is_in_a_gap = self
                .decision
                .gaps
                .iter()
                .any(|gap| gap.holds(&entry.resource.key));
            if is_in_a_gap {
                continue;
            }
            let own = self.reason(ix).map(|reason| match entry.disposition {
                Disposition::Hold(Cause::Contested) => {
                    format!("{reason} ({})", entry.ownership.evidence)
                }
                _ => reason.to_string(),
            });
            let cause = own.or_else(|| {
                self.outsider_among(blockers.of(ix).into_iter().chain(self.held_by(ix)), rules)
            });
            if let Some(cause) = cause
                && events.warning_is_due(&entry.resource.key)
            {
                events.emit(
                    Level::Warn,
                    Some(&entry.resource),
                    EventKind::Blocked { cause },
                );
            }
        }
    }

    fn outsider_among(
        &self,
        mut holders: impl Iterator<Item = (ResourceIx, Relation)>,
        rules: &Rules,
    ) -> Option<String> {
        let stays = |ix: ResourceIx| {
            matches!(
                self.decision.entries[ix].disposition,
                Disposition::Blocker(_) | Disposition::Keep
            )
        };
        let (ix, relation) = holders.find(|&(ix, _)| stays(ix))?;
        let holder = plain_finding(&self.decision.entries[ix], &self.provider, rules);
        Some(format!("{relation} {holder}{}", holder.whose()))
    }
}
