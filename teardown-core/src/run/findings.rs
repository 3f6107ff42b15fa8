//! Describes a survey's resources for a plan or a report.

use super::survey::Survey;
use crate::{
    Action, Blocker, EventKind, Finding, Level, Planned, Verdict,
    calls::Door,
    graph::{Blockers, Graph},
    ownership::{Decision, Intent, Judged, Tie},
};

impl Survey {
    /// The resources that have anything to do with us.
    pub(super) fn relevant(&self) -> impl Iterator<Item = (u32, &Judged)> {
        (0..)
            .zip(&self.decision.items)
            .filter(|(_, item)| item.intent != Intent::Ignore)
    }

    /// Those of them that can be deleted, released or awaited.
    pub(super) fn work(&self) -> impl Iterator<Item = &Judged> {
        self.relevant()
            .filter(|&(at, _)| self.graph.is_reachable(at))
            .map(|(_, item)| item)
    }

    fn blockers<F: Fn(u32) -> bool>(&self, is_finished: F) -> Blockers<'_, F> {
        Blockers::new(&self.graph, self.decision.items.len(), is_finished)
    }

    pub(super) fn action(&self, door: &Door, at: u32) -> Action {
        action(&self.decision, &self.graph, door, at)
    }

    /// In order of deletion, and then what stays.
    pub(super) fn planned(&self, door: &Door) -> Vec<Planned> {
        let blockers = self.blockers(|node| self.graph.is_reachable(node));
        let plan = |(at, item): (u32, &Judged)| {
            let (mut finding, action) = (
                finding(&self.decision, door, at, &blockers),
                self.action(door, at),
            );
            let (mut takes_along, mut detaches) = (Vec::new(), Vec::new());
            if action == Action::Delete {
                finding.error.clone_from(&item.resource.obstacle);
                for link in self
                    .decision
                    .links
                    .from(at)
                    .filter(|link| link.tie == Tie::TakesAlong)
                {
                    let taken = &self.decision.items[link.to as usize];
                    let stays = link.detachable && taken.is_spared();
                    (if stays {
                        &mut detaches
                    } else {
                        &mut takes_along
                    })
                    .push(taken.resource.key.clone());
                }
            }
            let (step, created) = (self.graph.forecast[at as usize].step, item.resource.created);
            let used = self
                .decision
                .links
                .from(at)
                .filter(|link| link.tie == Tie::Uses);
            let used = used
                .map(|link| &self.decision.items[link.to as usize])
                .filter(|it| it.intent != Intent::Ignore);
            let mut uses: Vec<_> = used.map(|it| it.resource.key.clone()).collect();
            uses.sort_unstable();
            uses.dedup();
            let estimate = door.provider.kind(item.resource.key.kind()).estimate;
            Planned {
                finding,
                action,
                step,
                created,
                estimate,
                uses,
                takes_along,
                detaches,
            }
        };
        let mut planned: Vec<_> = self.relevant().map(plan).collect();
        planned.sort_unstable_by(|a, b| {
            (a.step == 0, a.step, &a.key).cmp(&(b.step == 0, b.step, &b.key))
        });
        planned
    }

    /// Says at once what waiting cannot cure: each resource of ours that is next to a cause.
    pub(super) fn warn_of_blockers(&self, door: &Door) {
        let blockers = self.blockers(|node| self.graph.is_reachable(node));
        for (at, item) in self
            .relevant()
            .filter(|&(at, _)| self.action(door, at) == Action::Blocked)
        {
            // The gap has had its own warning.
            if self.gaps.iter().any(|gap| gap.holds(&item.resource.key)) {
                continue;
            }
            let outsider = blockers
                .of(at)
                .into_iter()
                .chain(item.held_by)
                .find(|&(holder, _)| {
                    matches!(
                        self.decision.items[holder as usize].intent,
                        Intent::Leave | Intent::Keep
                    )
                });
            let by_outsider = outsider.map(|(holder, relation)| {
                let holder = finding(&self.decision, door, holder, &blockers);
                format!("{relation} {holder}{}", holder.whose())
            });
            let own = item
                .reason
                .as_ref()
                .map(|reason| match item.standing.verdict {
                    Some(Verdict::Foreign) => format!("{reason} ({})", item.standing.evidence),
                    _ => reason.to_string(),
                });
            if let Some(cause) = own.or(by_outsider)
                && door.events.warning_is_due(&item.resource.key)
            {
                door.events
                    .emit(Level::Warn, Some(&item.resource), || EventKind::Blocked {
                        cause,
                    });
            }
        }
    }
}

pub(super) fn finding(
    decision: &Decision,
    door: &Door,
    at: u32,
    blockers: &Blockers<'_, impl Fn(u32) -> bool>,
) -> Finding {
    let item = &decision.items[at as usize];
    let mut holders = if item.intent == Intent::Keep {
        Vec::new()
    } else {
        blockers.of(at)
    };
    if let Some(first) = item
        .held_by
        .filter(|&(first, _)| holders.iter().all(|&(holder, _)| holder != first))
    {
        holders.truncate(19);
        holders.insert(0, first);
    }
    let key = |holder: u32| decision.items[holder as usize].resource.key.clone();
    let resource = &item.resource;
    Finding {
        provider: door.events.provider.clone(),
        key: resource.key.clone(),
        name: resource.name.as_deref().map(Box::from),
        account: resource.account.as_deref().map(Box::from),
        incarnation: resource.incarnation.as_deref().map(Box::from),
        owner: door
            .rules
            .owner(item.standing.owner)
            .map(|owner| owner.shared_id())
            .unwrap_or_default(),
        verdict: item.standing.verdict.unwrap_or(Verdict::Stray),
        evidence: item.standing.evidence.clone(),
        error: item.reason.clone(),
        blocked_by: holders
            .into_iter()
            .map(|(holder, relation)| Blocker {
                key: key(holder),
                relation,
            })
            .collect(),
    }
}

/// What is predicted for a resource. A target that the user named is never quietly kept.
pub(super) fn action(decision: &Decision, graph: &Graph, door: &Door, at: u32) -> Action {
    let item = &decision.items[at as usize];
    match item.intent {
        Intent::Keep if door.rules.naming_owner(&item.resource).is_some() => Action::Blocked,
        Intent::Keep => Action::Keep,
        Intent::Leave | Intent::Ignore => Action::Leave,
        Intent::Await if !graph.is_reachable(at) => Action::Leave,
        Intent::Held => Action::Blocked,
        _ if !graph.is_reachable(at) => Action::Blocked,
        Intent::Delete => Action::Delete,
        Intent::Release => Action::Release,
        Intent::Await => Action::Wait,
    }
}
