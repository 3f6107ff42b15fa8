//! When each task is expected to run, if nothing fails.

use std::time::Duration;

use super::{Graph, Task};
use crate::{
    model::{Kinds, NodeIx},
    ownership::Decision,
};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Forecast {
    /// The number of resources on the longest chain that ends here; 0 if it cannot run.
    pub(crate) step: u32,
    /// Whether it could be late by a quarter of the whole run without delaying the end.
    pub(crate) has_slack: bool,
    /// The longest time from its start to the end of all that waits for it.
    pub(crate) remaining: Millis,
}

/// A time of up to 49 days, in a quarter of the room of a [`Duration`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Millis(u32);

impl From<Duration> for Millis {
    fn from(time: Duration) -> Self {
        Self(time.as_millis().try_into().unwrap_or(u32::MAX))
    }
}

impl From<Millis> for Duration {
    fn from(time: Millis) -> Self {
        Self::from_millis(time.0.into())
    }
}

pub(super) fn of(graph: &Graph, decision: &Decision, kinds: &Kinds) -> Vec<Forecast> {
    let mut forecast = vec![Forecast::default(); graph.len()];
    let mut waiting = graph.in_degrees();
    let runs = |node: NodeIx| graph.task(node) != Task::Untouched;
    let mut depths = vec![0; graph.len()];
    let mut starts = vec![0_u32; graph.len()];
    for (ix, entry) in decision.iter().filter(|&(ix, _)| runs(ix.into())) {
        forecast[NodeIx::from(ix)].remaining = kinds.get(entry.resource.key.kind()).estimate.into();
    }

    // Depth first, since neighbours in the graph tend to be neighbours in memory.
    let mut free: Vec<NodeIx> = graph
        .nodes()
        .filter(|&node| waiting[node] == 0 && runs(node))
        .collect();
    let mut order = Vec::with_capacity(graph.len());
    while let Some(node) = free.pop() {
        order.push(node);
        depths[node] += u32::from(graph.resource(node).is_some());
        forecast[node].step = depths[node].max(1);
        let end = starts[node].saturating_add(forecast[node].remaining.0);
        for next in graph.after(node) {
            starts[next] = starts[next].max(end);
            depths[next] = depths[next].max(depths[node]);
            waiting[next] -= 1;
            if waiting[next] == 0 && runs(next) {
                free.push(next);
            }
        }
    }

    for node in forecast.iter_mut().filter(|it| it.step == 0) {
        node.remaining = Millis::default();
    }
    for &node in order.iter().rev() {
        let behind = graph
            .after(node)
            .map(|next| forecast[next].remaining.0)
            .max();
        let own = &mut forecast[node].remaining.0;
        *own = own.saturating_add(behind.unwrap_or_default());
    }
    let whole = whole(&forecast).0;
    for (node, start) in forecast.iter_mut().zip(starts) {
        node.has_slack = start.saturating_add(node.remaining.0) < whole / 4 * 3;
    }
    forecast
}

/// The length of the critical path.
fn whole(forecast: &[Forecast]) -> Millis {
    let lengths = forecast.iter().map(|node| node.remaining);
    lengths.max().unwrap_or_default()
}

impl Graph {
    /// How late a node that [has slack](Forecast::has_slack) may be.
    pub(crate) fn slack(&self) -> Duration {
        Duration::from(whole(&self.forecast)) / 4
    }
}
