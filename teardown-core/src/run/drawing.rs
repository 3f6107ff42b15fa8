//! Reduces one pass's graph to what a person can read: a box for each resource, or for each group of them.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
};

use super::pass::Pass;
use crate::{
    graph::Task,
    model::{Key, NodeIx, ResourceIx},
    ownership::Rules,
    report::{Action, Arrow, Panel, Shape, Style},
};

/// More resources than this are grouped by kind, and more kinds than this are lumped together.
const MOST_BOXES: usize = 60;
/// Blockers keep a box of their own, up to this many.
const MOST_BLOCKERS: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group<'a> {
    Single(&'a Key),
    Kind(&'a str, Style),
    Rest(Style),
}

struct Members {
    style: Style,
    all: Vec<ResourceIx>,
}

impl Pass {
    /// `is_held` means that an earlier stage prevents this whole pass from running.
    pub(super) fn to_drawing(&self, rules: &Rules, title: String, is_held: bool) -> Panel {
        let mut groups: Vec<_> = self.groups(rules, is_held).into_iter().collect();
        groups.sort_by_key(|(group, members)| {
            (
                self.graph.forecast[NodeIx::from(members.all[0])].step,
                *group,
            )
        });
        let mut box_of: HashMap<NodeIx, usize> = HashMap::new();
        for (position, (_, members)) in groups.iter().enumerate() {
            box_of.extend(members.all.iter().map(|&ix| (NodeIx::from(ix), position)));
        }
        let path = if is_held {
            Vec::new()
        } else {
            self.critical_path()
        };
        let path: Vec<usize> = path
            .iter()
            .filter_map(|node| box_of.get(node).copied())
            .collect();
        let shape = |(position, (group, members)): (usize, &(Group<'_>, Members))| Shape {
            lines: self.label(group, &members.all),
            style: members.style,
            critical: path.contains(&position),
        };
        let shapes: Vec<Shape> = groups.iter().enumerate().map(shape).collect();
        let critical: BTreeSet<_> = path.windows(2).map(|pair| (pair[0], pair[1])).collect();
        let mut links = self.links_between(&box_of);
        drop_implied(&mut links, |link| {
            critical.contains(link) || shapes[link.0].style == Style::Blocker
        });
        let arrow = |(from, to): (usize, usize)| Arrow {
            from,
            to,
            critical: critical.contains(&(from, to)),
            holds: shapes[from].style != Style::Goes,
        };
        let arrows = links.into_iter().map(arrow).collect();
        let ends = path.first().copied().zip(path.last().copied());
        Panel {
            title,
            shapes,
            arrows,
            ends,
        }
    }

    fn label(&self, group: &Group<'_>, members: &[ResourceIx]) -> [String; 2] {
        let resource = &self.decision.entries[members[0]].resource;
        let kind = resource.key.kind().into();
        match (group, members.len()) {
            (_, 1) => [
                kind,
                resource.name.as_deref().unwrap_or(resource.key.id()).into(),
            ],
            (Group::Rest(_), number) => ["other kinds".into(), format!("{number} resources")],
            (_, number) => [kind, format!("{number} resources")],
        }
    }

    fn groups(&self, rules: &Rules, is_held: bool) -> BTreeMap<Group<'_>, Members> {
        let are_few = self.decision.relevant().count() <= MOST_BOXES;
        let mut blockers = 0;
        let mut groups: BTreeMap<Group<'_>, Members> = BTreeMap::new();
        for (ix, entry) in self.decision.relevant() {
            let style = match self.action(ix, rules) {
                Action::Keep => Style::Kept,
                Action::Leave => Style::Blocker,
                Action::Blocked if self.reason(ix).is_some() => Style::Blocker,
                Action::Delete | Action::Release | Action::Wait if !is_held => Style::Goes,
                _ => Style::Blocked,
            };
            blockers += usize::from(style == Style::Blocker);
            let key = &entry.resource.key;
            let by_kind = Group::Kind(key.kind(), style);
            let group = if are_few || (style == Style::Blocker && blockers <= MOST_BLOCKERS) {
                Group::Single(key)
            } else if groups.len() < MOST_BOXES || groups.contains_key(&by_kind) {
                by_kind
            } else {
                Group::Rest(style)
            };
            groups
                .entry(group)
                .or_insert(Members {
                    style,
                    all: Vec::new(),
                })
                .all
                .push(ix);
        }
        groups
    }

    fn critical_path(&self) -> Vec<NodeIx> {
        let remaining = |&node: &NodeIx| (self.graph.forecast[node].remaining, Reverse(node));
        let runs = |&node: &NodeIx| self.graph.can_run(node);
        let first = self.graph.nodes().filter(runs).max_by_key(remaining);
        let next = |&node: &NodeIx| self.graph.after(node).filter(runs).max_by_key(remaining);
        std::iter::successors(first, next).collect()
    }

    /// Looks through barriers and other helper tasks, once for each box.
    fn links_between(&self, box_of: &HashMap<NodeIx, usize>) -> BTreeSet<(usize, usize)> {
        let mut links = BTreeSet::new();
        let mut seen = BTreeSet::new();
        let mut unexplored: Vec<_> = box_of.iter().map(|(&node, &from)| (node, from)).collect();
        while let Some((node, from)) = unexplored.pop() {
            for next in self.graph.after(node) {
                if let Some(&to) = box_of.get(&next) {
                    links.insert((from, to));
                } else if self.graph.task(next) != Task::Untouched && seen.insert((next, from)) {
                    unexplored.push((next, from));
                }
            }
        }
        let hold = |ix: ResourceIx| {
            Some((
                *box_of.get(&self.held_by(ix)?.0.into())?,
                *box_of.get(&ix.into())?,
            ))
        };
        links.extend(self.decision.relevant().filter_map(|(ix, _)| hold(ix)));
        links.retain(|(from, to)| from != to);
        links
    }
}

/// Drops each link whose ends are also joined by a longer path.
fn drop_implied(links: &mut BTreeSet<(usize, usize)>, must_stay: impl Fn(&(usize, usize)) -> bool) {
    for (from, to) in links.clone().into_iter().filter(|link| !must_stay(link)) {
        links.remove(&(from, to));
        let mut reached = BTreeSet::new();
        let mut unexplored = vec![from];
        while let Some(at) = unexplored.pop() {
            let next = links.range((at, 0)..(at + 1, 0)).map(|&(_, next)| next);
            unexplored.extend(next.filter(|&next| reached.insert(next)));
        }
        if !reached.contains(&to) {
            links.insert((from, to));
        }
    }
}
