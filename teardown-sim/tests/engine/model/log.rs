//! The story of one seed, for whoever has to understand its failure.

use std::fmt;

use teardown_core::Report;
use teardown_sim::trace::{Exchange, Happening};
use tokio::time::Instant;

use super::facts::World;

#[derive(Default)]
pub(super) struct Log {
    lines: Vec<String>,
    began: Option<Instant>,
    world: World,
    /// What has been observed since anything else happened. Polls would drown the rest.
    polled: Vec<String>,
}

impl Log {
    pub(super) fn world(&mut self, world: &World) {
        for (key, facts) in world {
            if self.world.get(key) != Some(facts) {
                self.lines.push(format!("    {}: {facts}", key.id()));
            }
        }
        for key in self.world.keys().filter(|key| !world.contains_key(key)) {
            self.lines.push(format!("    {}: gone", key.id()));
        }
        self.world.clone_from(world);
        self.polled.clear();
    }

    pub(super) fn exchange(&mut self, exchange: &Exchange) {
        let what = match &exchange.what {
            Happening::Listed(_, as_of) => format!("Listed, {:?} stale", exchange.at - *as_of),
            Happening::Observed(key, _) => format!("Observed({})", key.id()),
            other => format!("{other:?}"),
        };
        if !matches!(exchange.what, Happening::Observed(..)) {
            self.polled.clear();
        } else if self.polled.contains(&what) {
            return;
        }
        let began = *self.began.get_or_insert(exchange.at);
        self.lines.push(format!("{:?} {what}", exchange.at - began));
        self.polled.push(what);
    }

    pub(super) fn end_run(&mut self, report: Option<&Report>) {
        self.lines
            .push(report.map_or("killed".into(), Report::to_string));
    }
}

impl fmt::Display for Log {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.lines.join("\n"))
    }
}
