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
    pub(crate) remaining: Duration,
}

pub(super) fn of(graph: &Graph, decision: &Decision, kinds: &Kinds) -> Vec<Forecast> {
    let mut forecast = vec![Forecast::default(); graph.len()];
    let mut waiting = graph.in_degrees();
    let runs = |node: NodeIx| graph.task(node) != Task::Untouched;
    let mut order: Vec<NodeIx> = graph
        .nodes()
        .filter(|&node| waiting[node] == 0 && runs(node))
        .collect();
    let mut depths = vec![0; graph.len()];
    let mut starts = vec![0_f32; graph.len()];

    let mut position = 0;
    while let Some(&node) = order.get(position) {
        position += 1;
        if let Some(ix) = graph.resource(node) {
            forecast[node].remaining = kinds.get(decision.entries[ix].resource.key.kind()).estimate;
            depths[node] += 1;
        }
        forecast[node].step = depths[node].max(1);
        let end = starts[node] + forecast[node].remaining.as_secs_f32();
        for next in graph.after(node) {
            starts[next] = starts[next].max(end);
            depths[next] = depths[next].max(depths[node]);
            waiting[next] -= 1;
            if waiting[next] == 0 && runs(next) {
                order.push(next);
            }
        }
    }

    for &node in order.iter().rev() {
        let behind = graph.after(node).map(|next| forecast[next].remaining).max();
        forecast[node].remaining = forecast[node]
            .remaining
            .saturating_add(behind.unwrap_or_default());
    }
    let whole = forecast
        .iter()
        .map(|node| node.remaining)
        .max()
        .unwrap_or_default();
    for (node, start) in forecast.iter_mut().zip(starts) {
        node.has_slack = start + node.remaining.as_secs_f32() < 0.75 * whole.as_secs_f32();
    }
    forecast
}
