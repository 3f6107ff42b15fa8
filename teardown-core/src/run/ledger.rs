//! What one provider's passes have done and proved so far.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use super::{approved::Approved, findings, recalled::Recalled, survey::Survey, sweep::Watch};
use crate::{
    Action, Error, ErrorKind, Fate, Key, Reported, Resource, Verdict,
    calls::Door,
    graph::{Blockers, Task},
    model::KeyIndex,
    ownership::{Intent, Memory, NO_PROOF, OwnerIndex},
    scheduler::{Progress, Results, State},
};

#[derive(Debug)]
struct Line {
    reported: Reported,
    owner: Option<OwnerIndex>,
    /// Kept for whatever may have to be observed again.
    resource: Option<Arc<Resource>>,
    given_up: bool,
    /// The number of the recording that last wrote this line.
    recording: u32,
}

#[derive(Debug, Default)]
pub(super) struct Ledger {
    #[expect(
        clippy::vec_box,
        reason = "each line then takes the memory that its resource has just left"
    )]
    lines: Vec<Box<Line>>,
    index: KeyIndex,
    holders: Vec<Arc<Resource>>,
    released: HashSet<Key>,
    recordings: u32,
    pub(super) notes: Vec<String>,
    pub(super) lookalikes: BTreeMap<Key, String>,
    pub(super) recalled: Recalled,
    pub(super) watch: Option<Watch>,
    pub(super) approved: Option<Approved>,
}

/// What became of a survey.
pub(super) enum Pass {
    Ran(Results),
    /// It was not run; this is why, for each resource that could have been.
    NotRun(Fate, Option<Error>),
}

impl Ledger {
    fn line(&self, key: &Key) -> Option<&Line> {
        self.index.get(key).map(|&at| &*self.lines[at as usize])
    }

    fn line_for(&self, resource: &Resource) -> Option<&Line> {
        self.line(&resource.key)
            .filter(|line| line.is_about(resource))
    }

    /// What a new listing shows though it was deleted, or omits though it was not.
    pub(super) fn doubts<'v>(
        &self,
        listed: impl Fn(&Key) -> Option<&'v Arc<Resource>>,
    ) -> Vec<Arc<Resource>> {
        let doubts = self.current().filter_map(|line| {
            match (listed(&line.reported.key), line.reported.outcome) {
                (Some(resource), Fate::Deleted) if line.is_about(resource) => {
                    Some(resource.clone())
                }
                (Some(resource), _) if line.is_about(resource) => None,
                (Some(_), Fate::Deleted) | (_, Fate::Left | Fate::Released | Fate::Lost) => None,
                // With its evidence gone, only its incarnation could show that it has been put back.
                (None, Fate::Deleted) if line.reported.incarnation.is_none() => None,
                _ => line.resource.clone(),
            }
        });
        doubts.collect()
    }

    /// Holders learnt from refusals. With `once`, they are then forgotten, so that the delete is tried again.
    pub(super) fn holders(&mut self, once: bool) -> Vec<Arc<Resource>> {
        if once {
            std::mem::take(&mut self.holders)
        } else {
            self.holders.clone()
        }
    }

    pub(super) fn has_done(&self, key: &Key) -> bool {
        self.line(key)
            .is_some_and(|line| matches!(line.reported.outcome, Fate::Deleted | Fate::Released))
    }

    pub(super) fn is_gone(&mut self, key: &Key) {
        self.holders.retain(|holder| holder.key != *key);
        let Some(&at) = self.index.get(key) else {
            return;
        };
        let reported = &mut self.lines[at as usize].reported;
        (reported.outcome, reported.finding.error) = match (reported.outcome, reported.verdict) {
            (Fate::Left, _) => return,
            (Fate::Kept, Verdict::Kept) => (
                Fate::Lost,
                Some(Error::new(ErrorKind::NotFound, "it went during the run")),
            ),
            _ => (Fate::Deleted, None),
        };
        reported.finding.blocked_by.clear();
    }

    /// Writes down a survey and its pass. What was unfinished and is no longer ours drops out.
    pub(super) fn record(&mut self, door: &Door, mut survey: Survey, pass: Pass) {
        self.recordings += 1;
        survey.decision.index = KeyIndex::default();
        let (mut results, not_run) = match pass {
            Pass::Ran(results) => (results, None),
            Pass::NotRun(fate, error) => (Results::default(), Some((fate, error))),
        };
        self.holders.extend(results.learnt.drain(..).map(Arc::new));
        blame_helpers_on_their_resources(&survey, &mut results);
        self.notes.extend(detached_outsiders(&survey, &results));
        let Survey {
            mut decision,
            graph,
            ..
        } = survey;
        let blockers = Blockers::new(&graph, decision.items.len(), |node| {
            match results.nodes.get(node as usize) {
                Some(progress) => progress.state == State::Done,
                None => graph.is_reachable(node),
            }
        });
        let (unseen, nothing) = (
            Progress::default(),
            Arc::new(Resource::new(Key::new("", "", ""))),
        );
        let named: HashSet<u32> = decision
            .items
            .iter()
            .filter_map(|item| Some(item.held_by?.0))
            .collect();
        let helped: HashSet<u32> = (decision.items.len()..graph.len())
            .map(|helper| graph.subject(helper as u32))
            .collect();
        self.index.reserve(
            decision
                .items
                .iter()
                .filter(|item| item.intent.is_work())
                .count()
                .saturating_sub(self.index.len()),
        );
        for at in 0..decision.items.len() as u32 {
            let item = &decision.items[at as usize];
            if item.intent == Intent::Ignore {
                continue;
            }
            let progress = results.nodes.get(at as usize).unwrap_or(&unseen);
            let mut finding = findings::finding(&decision, door, at, &blockers);
            let earlier = self.line_for(&item.resource);
            let given_up = earlier
                .filter(|line| line.given_up)
                .map(|line| line.reported.outcome);
            let outcome = match (
                progress.state,
                findings::action(&decision, &graph, door, at),
                &not_run,
            ) {
                (State::Done, ..) if item.intent == Intent::Release => Fate::Released,
                (State::Done, ..) => Fate::Deleted,
                (State::Failed, ..) => Fate::Failed,
                (State::TimedOut, ..) => Fate::TimedOut,
                (_, Action::Keep, _)
                    if item.resource.draining && earlier.is_some_and(Line::was_kept_whole) =>
                {
                    finding.error = Some(Error::new(
                        ErrorKind::NotFound,
                        "its deletion began during the run",
                    ));
                    Fate::Lost
                }
                (_, Action::Keep, _) => Fate::Kept,
                (_, Action::Leave, _) => given_up.unwrap_or(Fate::Left),
                (_, Action::Blocked, _) => given_up.unwrap_or(Fate::Blocked),
                (_, _, Some((fate, error))) => {
                    let deferred = earlier.filter(|line| line.reported.outcome == Fate::Unfinished);
                    finding.error = deferred
                        .and_then(|line| line.reported.error.clone())
                        .or(error.clone());
                    *fate
                }
                (State::Waiting, ..) if !finding.blocked_by.is_empty() => Fate::Blocked,
                _ => Fate::Unfinished,
            };
            finding.error = progress.error.clone().or(finding.error);
            if item.intent == Intent::Release && progress.attempts > 0 {
                self.released.insert(finding.key.clone());
            }
            let recheck = outcome != Fate::Deleted || finding.verdict == Verdict::Derived;
            let skipped = outcome == Fate::Kept && door.rules.skips(finding.key.kind());
            let given_up = matches!(outcome, Fate::Failed | Fate::TimedOut)
                && !door.settings.wait_for_blockers;
            let remedies = results.remedies.remove(&at).unwrap_or_default();
            self.write(Line {
                reported: Reported {
                    finding,
                    outcome,
                    attempts: progress.attempts,
                    remedies,
                },
                owner: item.standing.owner,
                resource: (recheck && !skipped).then(|| item.resource.clone()),
                given_up,
                recording: self.recordings,
            });
            // Nothing names what is done as its blocker, so its memory can go now.
            if progress.state == State::Done && !named.contains(&at) && !helped.contains(&at) {
                decision.items[at as usize].resource = nothing.clone();
            }
        }
        self.note_what_changed_hands();
    }

    fn write(&mut self, mut line: Line) {
        let Some(&at) = self.index.get(&line.reported.key) else {
            self.index
                .insert(line.reported.key.clone(), self.lines.len() as u32);
            return self.lines.push(Box::new(line));
        };
        let old = &mut self.lines[at as usize];
        if old.reported.outcome == Fate::Lost {
            return;
        }
        line.reported.attempts += old.reported.attempts;
        line.reported
            .remedies
            .splice(..0, old.reported.remedies.drain(..));
        **old = line;
    }

    fn note_what_changed_hands(&mut self) {
        for line in self
            .lines
            .iter_mut()
            .filter(|line| line.recording + 1 == self.recordings)
        {
            if line.is_unfinished() && line.reported.verdict != Verdict::Stray {
                self.notes.push(format!(
                    "{} is left: it is no longer marked as ours",
                    line.reported.finding
                ));
            }
        }
    }

    fn current(&self) -> impl Iterator<Item = &Line> + Clone {
        self.lines
            .iter()
            .map(|line| &**line)
            .filter(|line| line.is_current(self.recordings))
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &Reported> + Clone {
        self.current().map(|line| &line.reported)
    }

    /// A warning about what a saved plan has, and this run did not find to be ours.
    pub(super) fn dropped_from_plan(&self) -> Option<String> {
        let is_reported = |key: &Key| {
            self.line(key)
                .is_some_and(|line| line.is_current(self.recordings))
        };
        self.approved
            .as_ref()
            .filter(|_| self.recordings > 0)?
            .dropped(is_reported)
    }

    pub(super) fn into_entries(self) -> impl Iterator<Item = Reported> {
        let recordings = self.recordings;
        self.lines
            .into_iter()
            .filter(move |line| line.is_current(recordings))
            .map(|line| line.reported)
    }

    /// The run's deadline passed, so what was under way has timed out.
    pub(super) fn time_out(&mut self) {
        for line in self
            .lines
            .iter_mut()
            .filter(|line| line.reported.outcome == Fate::Unfinished)
        {
            line.reported.outcome = Fate::TimedOut;
        }
    }
}

/// A detach or adoption has no line of its own.
fn blame_helpers_on_their_resources(survey: &Survey, results: &mut Results) {
    for helper in survey.decision.items.len()..results.nodes.len() {
        let Progress { state, error, .. } = results.nodes[helper].clone();
        if error.is_none() || survey.graph.task(helper as u32) == Task::Barrier {
            continue;
        }
        let subject = &mut results.nodes[survey.graph.subject(helper as u32) as usize];
        if subject.state == State::Waiting {
            (subject.state, subject.error) = (state, error);
        }
    }
}

/// What is not ours has no line either, though detaching changes it.
fn detached_outsiders<'a>(
    survey: &'a Survey,
    results: &'a Results,
) -> impl Iterator<Item = String> + 'a {
    let items = &survey.decision.items;
    let done = (items.len()..results.nodes.len())
        .filter(|&helper| results.nodes[helper].state == State::Done);
    done.filter_map(|helper| {
        let Task::Detach { from, to } = survey.graph.task(helper as u32) else {
            return None;
        };
        let (from, to) = (&items[from as usize], &items[to as usize]);
        let why = if to.standing.verdict.is_some() {
            &*to.standing.evidence
        } else {
            NO_PROOF
        };
        (to.intent == Intent::Ignore).then(|| {
            format!(
                "{} is left, and was detached from {}: {why}",
                to.resource.key, from.resource.key
            )
        })
    })
}

impl Line {
    fn is_about(&self, resource: &Resource) -> bool {
        match (&self.reported.incarnation, &resource.incarnation) {
            (Some(recorded), Some(seen)) => **recorded == **seen,
            _ => true,
        }
    }

    fn was_kept_whole(&self) -> bool {
        self.reported.verdict == Verdict::Kept
            && self
                .resource
                .as_ref()
                .is_some_and(|resource| !resource.draining)
    }

    fn is_unfinished(&self) -> bool {
        matches!(
            self.reported.outcome,
            Fate::Blocked | Fate::Failed | Fate::TimedOut | Fate::Unfinished
        )
    }

    /// What was done stands for good. Everything else stands only as the last survey found it.
    fn is_current(&self, recordings: u32) -> bool {
        self.recording == recordings
            || matches!(
                self.reported.outcome,
                Fate::Deleted | Fate::Released | Fate::Lost
            )
    }
}

impl Memory for Ledger {
    fn deleted(&self, key: &Key) -> Option<OwnerIndex> {
        let line = self
            .line(key)
            .filter(|line| line.reported.outcome == Fate::Deleted)?;
        matches!(line.reported.verdict, Verdict::Owned | Verdict::Derived).then_some(line.owner?)
    }

    fn derived(&self, resource: &Resource) -> Option<(&Resource, OwnerIndex)> {
        let line = self
            .line_for(resource)
            .filter(|line| line.is_current(self.recordings));
        if let Some(proof) = self.recalled.proof(resource)
            && line.is_none_or(|line| line.reported.outcome != Fate::Deleted)
        {
            return Some(proof);
        }
        let line = line?;
        let proven = match (line.reported.verdict, line.reported.outcome) {
            // Without an incarnation, what has the name of something deleted is a stranger.
            (Verdict::Derived, Fate::Deleted) => resource.incarnation.is_some(),
            (Verdict::Derived, _) | (Verdict::Kept, Fate::Kept) => true,
            _ => false,
        };
        proven.then_some((line.resource.as_deref()?, line.owner?))
    }

    fn withdrawn(&self, owner: OwnerIndex) -> Option<&Error> {
        self.watch.as_ref()?.objection(owner)
    }

    fn released(&self, resource: &Resource) -> bool {
        self.released.contains(&resource.key)
    }

    fn given_up(&self, resource: &Resource) -> Option<&Error> {
        let beyond_plan = self
            .approved
            .as_ref()
            .and_then(|approved| approved.objection(resource));
        beyond_plan.or_else(|| {
            self.line_for(resource)
                .filter(|line| line.given_up)?
                .reported
                .error
                .as_ref()
        })
    }
}
