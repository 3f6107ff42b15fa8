//! The live view on a terminal: how far the run is, what it waits for, and for how long.

use std::{
    collections::HashMap,
    io::{self, IsTerminal},
    sync::Arc,
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressStyle};
use teardown_core::{Event, EventKind, Key, brief, printable};

const MOST_SHOWN: usize = 8;
const LONGEST_LINE: usize = 160;

#[derive(Debug)]
struct UnderWay {
    since: Instant,
    label: String,
    status: String,
}

#[derive(Debug)]
pub(super) struct Progress {
    wanted: bool,
    /// Created when the first pass starts, so that it is not drawn over the plan or the confirmation prompt.
    bar: Option<ProgressBar>,
    /// For each provider, how many resources its pass has yet to end.
    to_go: HashMap<Arc<str>, u64>,
    under_way: HashMap<(Arc<str>, Key), UnderWay>,
    drawn: Instant,
}

impl Progress {
    pub(super) fn new(wanted: bool) -> Self {
        let wanted = wanted && io::stderr().is_terminal();
        Self {
            wanted,
            bar: None,
            to_go: HashMap::new(),
            under_way: HashMap::new(),
            drawn: Instant::now(),
        }
    }

    pub(super) fn update(&mut self, event: &Event) {
        if let (true, EventKind::PassStarted { resources, .. }) = (self.wanted, &event.kind) {
            // A new pass's count includes the resources that the provider's previous pass left.
            self.to_go.insert(event.provider.clone(), *resources as u64);
            let bar = self.bar.get_or_insert_with(new_bar);
            bar.set_length(bar.position() + self.to_go.values().sum::<u64>());
        }
        let (Some(bar), Some(key)) = (&self.bar, &event.resource) else {
            return;
        };
        let key = (event.provider.clone(), key.clone());
        let status = match &event.kind {
            EventKind::Started => "deleting".to_owned(),
            EventKind::Waiting {
                detail: Some(detail),
                ..
            } => printable(detail).into_owned(),
            EventKind::Waiting { .. } => "waiting for the cloud".to_owned(),
            EventKind::Retrying { error, .. } => format!("retrying: {error}"),
            EventKind::HolderFound { holder, .. } => format!("held by {holder}"),
            EventKind::Deleted { .. }
            | EventKind::Vanished
            | EventKind::Released
            | EventKind::Failed { .. }
            | EventKind::TimedOut { .. } => {
                self.under_way.remove(&key);
                if let Some(to_go) = self.to_go.get_mut(&event.provider) {
                    *to_go = to_go.saturating_sub(1);
                }
                return bar.inc(1);
            }
            _ => return,
        };
        let new = || UnderWay {
            since: Instant::now(),
            label: event.label(),
            status: String::new(),
        };
        self.under_way.entry(key).or_insert_with(new).status = status;
    }

    /// Runs `write` with the view out of the way.
    pub(super) fn above(&self, write: impl FnOnce()) {
        match &self.bar {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }

    pub(super) fn draw(&mut self) {
        let Some(bar) = self
            .bar
            .as_ref()
            .filter(|_| self.drawn.elapsed() >= Duration::from_millis(100))
        else {
            return;
        };
        self.drawn = Instant::now();
        let mut oldest: Vec<_> = self.under_way.values().collect();
        oldest.sort_unstable_by_key(|work| (work.since, &work.label));
        let mut lines = String::new();
        for UnderWay {
            since,
            label,
            status,
        } in oldest.iter().take(MOST_SHOWN)
        {
            let waited = brief(Duration::from_secs(since.elapsed().as_secs().max(1)));
            lines.extend(
                format!("\n  {waited:>6}  {label}: {status}")
                    .chars()
                    .take(LONGEST_LINE),
            );
        }
        if oldest.len() > MOST_SHOWN {
            lines += &format!("\n{:10}and {} more", "", oldest.len() - MOST_SHOWN);
        }
        bar.set_message(lines);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

fn new_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} in {elapsed}{msg}");
    ProgressBar::new(0).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}
