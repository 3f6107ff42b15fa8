//! Reduces one survey's graph to what a person can read: a box for each resource, or for each group of them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::survey::Survey;
use crate::{
    Action,
    calls::Door,
    graph::Task,
    output::{Arrow, Panel, Shape, Tone},
};

/// More resources than this are grouped by kind, and more kinds than this are lumped together.
const MOST_BOXES: usize = 60;
/// Blockers keep a box of their own, up to this many.
const MOST_BLOCKERS: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group<'a> {
    Single(&'a crate::Key),
    Kind(&'a str, Tone),
    Rest(Tone),
}

impl Survey {
    /// With `held`, an earlier stage keeps all of it from running.
    pub(super) fn sketch(&self, door: &Door, title: String, held: bool) -> Panel {
        let mut groups: Vec<_> = self.groups(door, held).into_iter().collect();
        groups.sort_by_key(|(group, (_, members))| {
            (self.graph.forecast[members[0] as usize].step, *group)
        });
        let box_of: HashMap<u32, usize> = groups
            .iter()
            .enumerate()
            .flat_map(|(at, (_, (_, all)))| all.iter().map(move |&it| (it, at)))
            .collect();
        let path = if held {
            Vec::new()
        } else {
            self.critical_path()
        };
        let path: Vec<usize> = path
            .iter()
            .filter_map(|node| box_of.get(node).copied())
            .collect();
        let shapes = groups
            .iter()
            .enumerate()
            .map(|(at, (group, (tone, members)))| {
                let resource = &self.decision.items[members[0] as usize].resource;
                let lines = match (group, members.len()) {
                    (_, 1) => [
                        resource.key.kind().into(),
                        resource.name.as_deref().unwrap_or(resource.key.id()).into(),
                    ],
                    (Group::Rest(_), number) => {
                        ["other kinds".into(), format!("{number} resources")]
                    }
                    (_, number) => [resource.key.kind().into(), format!("{number} resources")],
                };
                Shape {
                    lines,
                    tone: *tone,
                    critical: path.contains(&at),
                }
            });
        let shapes: Vec<_> = shapes.collect();
        let critical: BTreeSet<_> = path.windows(2).map(|pair| (pair[0], pair[1])).collect();
        let mut links = self.links_between(&box_of);
        drop_implied(&mut links, |link| {
            critical.contains(link) || shapes[link.0].tone == Tone::Blocker
        });
        let arrow = |(from, to): (usize, usize)| Arrow {
            from,
            to,
            critical: critical.contains(&(from, to)),
            holds: shapes[from].tone != Tone::Goes,
        };
        let (arrows, ends) = (
            links.into_iter().map(arrow).collect(),
            path.first().copied().zip(path.last().copied()),
        );
        Panel {
            title,
            shapes,
            arrows,
            ends,
        }
    }

    fn groups(&self, door: &Door, held: bool) -> BTreeMap<Group<'_>, (Tone, Vec<u32>)> {
        let (few, mut blockers) = (self.relevant().count() <= MOST_BOXES, 0);
        let mut groups: BTreeMap<Group<'_>, (Tone, Vec<u32>)> = BTreeMap::new();
        for (at, item) in self.relevant() {
            let tone = match self.action(door, at) {
                Action::Keep => Tone::Kept,
                Action::Leave => Tone::Blocker,
                Action::Blocked if item.reason.is_some() => Tone::Blocker,
                Action::Delete | Action::Release | Action::Wait if !held => Tone::Goes,
                _ => Tone::Blocked,
            };
            blockers += usize::from(tone == Tone::Blocker);
            let key = &item.resource.key;
            let alone = few || (tone == Tone::Blocker && blockers <= MOST_BLOCKERS);
            let mut group = if alone {
                Group::Single(key)
            } else {
                Group::Kind(key.kind(), tone)
            };
            if !alone && groups.len() >= MOST_BOXES && !groups.contains_key(&group) {
                group = Group::Rest(tone);
            }
            groups.entry(group).or_insert((tone, Vec::new())).1.push(at);
        }
        groups
    }

    fn critical_path(&self) -> Vec<u32> {
        let remaining = |&node: &u32| {
            (
                self.graph.forecast[node as usize].remaining,
                std::cmp::Reverse(node),
            )
        };
        let runs = |node: &u32| self.graph.is_reachable(*node);
        let first = (0..self.graph.len() as u32)
            .filter(runs)
            .max_by_key(remaining);
        let next = |&node: &u32| {
            self.graph
                .after(node)
                .map(|(next, _)| next)
                .filter(runs)
                .max_by_key(remaining)
        };
        std::iter::successors(first, next).collect()
    }

    /// Looks through barriers and other helper tasks, once for each box.
    fn links_between(&self, box_of: &HashMap<u32, usize>) -> BTreeSet<(usize, usize)> {
        let (mut links, mut seen) = (BTreeSet::new(), BTreeSet::new());
        let mut unexplored: Vec<_> = box_of.iter().map(|(&node, &from)| (node, from)).collect();
        while let Some((node, from)) = unexplored.pop() {
            for (next, _) in self.graph.after(node) {
                match box_of.get(&next) {
                    Some(&to) => drop(links.insert((from, to))),
                    None if self.graph.task(next) != Task::None && seen.insert((next, from)) => {
                        unexplored.push((next, from));
                    }
                    None => {}
                }
            }
        }
        let held = self
            .relevant()
            .filter_map(|(at, item)| Some((*box_of.get(&item.held_by?.0)?, *box_of.get(&at)?)));
        links.extend(held);
        links.retain(|(from, to)| from != to);
        links
    }
}

/// Drops each link whose ends a longer way also joins.
fn drop_implied(links: &mut BTreeSet<(usize, usize)>, must_stay: impl Fn(&(usize, usize)) -> bool) {
    for (from, to) in links.clone().into_iter().filter(|link| !must_stay(link)) {
        links.remove(&(from, to));
        let (mut reached, mut unexplored) = (BTreeSet::new(), vec![from]);
        while let Some(at) = unexplored.pop() {
            let next = links.range((at, 0)..(at + 1, 0)).map(|&(_, next)| next);
            unexplored.extend(next.filter(|&next| reached.insert(next)));
        }
        if !reached.contains(&to) {
            links.insert((from, to));
        }
    }
}
