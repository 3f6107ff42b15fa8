//! Plans and reports as plain text.

use std::{
    collections::HashMap,
    fmt::{self, Formatter},
};

use super::{chains, count};
use crate::{
    model::{Gap, Key},
    report::{Action, Fate, Finding, Outcome, Planned, Preview, Report, Searched},
    util::{brief, printable},
};

/// Text stays readable on any graph; JSON has everything.
pub(super) const MOST_LINES: usize = 200;
pub(super) const MOST_PER_GROUP: usize = 8;

impl fmt::Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let with = |fates: &[Fate]| -> Vec<&Finding> {
            self.resources
                .iter()
                .filter(|entry| fates.contains(&entry.outcome))
                .map(|entry| &entry.finding)
                .collect()
        };
        let left = with(&[
            Fate::Blocked,
            Fate::Failed,
            Fate::TimedOut,
            Fate::Unfinished,
        ]);
        let (deleted, took) = (with(&[Fate::Deleted]).len(), brief(self.elapsed));
        match left.len() {
            _ if self.outcome == Outcome::NothingFound => write!(f, "Nothing found.")?,
            0 => write!(f, "Deleted {} in {took}.", count(deleted, "resource"))?,
            more => {
                let verb = if more == 1 { "is" } else { "are" };
                write!(
                    f,
                    "Deleted {deleted} of {} in {took}. {more} {verb} left.",
                    count(deleted + more, "resource")
                )?;
            }
        }
        if let released @ 1.. = with(&[Fate::Released]).len() {
            write!(
                f,
                " Removed our mark from {}.",
                count(released, "shared resource")
            )?;
        }
        match self.outcome {
            Outcome::Interrupted => writeln!(f, " Interrupted; run again to finish.")?,
            Outcome::TimedOut => writeln!(f, " A deadline passed; running again may finish.")?,
            Outcome::Refused => writeln!(f, " A rule looks like a typo, so nothing was changed.")?,
            Outcome::Incomplete => writeln!(f, " More may remain unseen.")?,
            _ => writeln!(f)?,
        }
        let all = self
            .resources
            .iter()
            .filter(|entry| entry.outcome != Fate::Deleted)
            .map(|entry| &entry.finding);
        chains(f, &left, all)?;
        list(f, "Kept:", with(&[Fate::Kept]).into_iter().map(kept))?;
        list(
            f,
            "Should have been kept, but gone:",
            with(&[Fate::Lost]).into_iter().map(Finding::to_string),
        )?;
        let remedies = self
            .resources
            .iter()
            .flat_map(|entry| entry.remedies.iter().map(move |it| (entry, it)));
        list(
            f,
            "Remedies:",
            remedies.map(|(entry, remedy)| format!("{}: {remedy}", entry.finding)),
        )?;
        footer(f, &self.gaps, &self.skipped_kinds, &self.warnings)
    }
}

impl fmt::Display for Preview {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for Searched {
            provider, identity, ..
        } in &self.searched
        {
            let place = if identity.description.is_empty() {
                provider
            } else {
                &identity.description
            };
            writeln!(f, "In {}", printable(place))?;
        }
        let moving: Vec<_> = self
            .resources
            .iter()
            .filter(|planned| planned.step > 0)
            .collect();
        if !moving.is_empty() {
            writeln!(f, "\n  step  action   resource")?;
        }
        let alike = |a: &&Planned, b: &&Planned| {
            (a.step, a.action, a.key.kind()) == (b.step, b.action, b.key.kind())
        };
        let shown = if moving.len() > MOST_LINES {
            MOST_PER_GROUP
        } else {
            usize::MAX
        };
        let scopes = Scopes::of(moving.iter().map(|planned| &planned.finding));
        let groups: Vec<_> = moving.chunk_by(alike).collect();
        for group in groups.iter().take(MOST_LINES) {
            group
                .iter()
                .take(shown)
                .try_for_each(|planned| step(f, planned, &scopes))?;
            if group.len() > shown {
                writeln!(
                    f,
                    "{:17}and {} more of kind {}",
                    "",
                    group.len() - shown,
                    printable(group[0].key.kind())
                )?;
            }
        }
        if let Some(rest) = groups.get(MOST_LINES..).filter(|rest| !rest.is_empty()) {
            writeln!(
                f,
                "{:17}and {} more",
                "",
                rest.iter().map(|group| group.len()).sum::<usize>()
            )?;
        }
        writeln!(f)?;
        self.summary(f)
    }
}

impl Preview {
    /// The text without the list of steps: only the counts, and what will stay and why.
    pub fn explanation(&self) -> impl fmt::Display {
        fmt::from_fn(|f| self.summary(f))
    }

    fn summary(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let with = |action: Action| -> Vec<&Finding> {
            self.resources
                .iter()
                .filter(|planned| planned.action == action)
                .map(|planned| &planned.finding)
                .collect()
        };
        let (blocked, deletes) = (with(Action::Blocked), with(Action::Delete).len());
        match deletes {
            _ if self.outcome == Outcome::NothingFound => write!(f, "Nothing found.")?,
            0 => write!(f, "Nothing can be deleted.")?,
            _ => write!(
                f,
                "{} to delete, in about {}.",
                count(deletes, "resource"),
                brief(self.estimate)
            )?,
        }
        if let released @ 1.. = with(Action::Release).len() {
            write!(
                f,
                " {} to remove our mark from.",
                count(released, "shared resource")
            )?;
        }
        match blocked.len() {
            0 => writeln!(f)?,
            number => writeln!(f, " {number} will be left.")?,
        }
        chains(
            f,
            &blocked,
            self.resources
                .iter()
                .filter(|it| it.step == 0)
                .map(|planned| &planned.finding),
        )?;
        let awaited = with(Action::Wait)
            .into_iter()
            .map(|finding| format!("{finding}: {}", printable(&finding.evidence)));
        list(f, "Going by themselves, so waiting helps:", awaited)?;
        list(f, "Kept:", with(Action::Keep).into_iter().map(kept))?;
        footer(f, &self.gaps, &self.skipped_kinds, &self.warnings)
    }
}

/// The kinds that occur in several scopes, whose labels need the scope.
pub(super) struct Scopes<'a>(HashMap<&'a str, Option<&'a str>>);

impl<'a> Scopes<'a> {
    pub(super) fn of(findings: impl Iterator<Item = &'a Finding>) -> Self {
        let mut only = HashMap::new();
        for key in findings.map(|finding| &finding.key) {
            let scope = only.entry(key.kind()).or_insert(Some(key.scope()));
            *scope = scope.filter(|&scope| scope == key.scope());
        }
        Self(only)
    }

    pub(super) fn label(&self, finding: &Finding) -> String {
        if self.0.get(finding.key.kind()) == Some(&None) {
            format!("{finding:#}")
        } else {
            finding.to_string()
        }
    }
}

fn step(f: &mut Formatter<'_>, planned: &Planned, scopes: &Scopes<'_>) -> fmt::Result {
    let action = format!("{:?}", planned.action).to_lowercase();
    let (finding, evidence) = (scopes.label(planned), printable(&planned.evidence));
    writeln!(
        f,
        "  {:>4}  {action:<7}  {finding}  [{}: {evidence}]",
        planned.step, planned.verdict
    )?;
    if let Some(obstacle) = &planned.error {
        writeln!(f, "{:19}after an allowed remedy for: {obstacle}", "")?;
    }
    for (verb, keys) in [
        ("takes along", &planned.takes_along),
        ("first detaches", &planned.detaches),
    ] {
        let mut by_kind: Vec<&Key> = keys.iter().collect();
        by_kind.sort_unstable_by_key(|key| (key.kind(), key.id()));
        for keys in by_kind.chunk_by(|a, b| a.kind() == b.kind()) {
            let ids: Vec<_> = keys
                .iter()
                .take(MOST_PER_GROUP)
                .map(|key| printable(key.id()))
                .collect();
            let more = if keys.len() > ids.len() {
                format!(" and {} more", keys.len() - ids.len())
            } else {
                String::new()
            };
            writeln!(
                f,
                "{:19}{verb} {} {}{more}",
                "",
                printable(keys[0].kind()),
                ids.join(", ")
            )?;
        }
    }
    Ok(())
}

fn kept(finding: &Finding) -> String {
    match finding.blocked_by.first() {
        Some(holder) => format!("{finding}: {} {}", holder.relation, holder.key),
        None => format!("{finding}: {}", printable(&finding.evidence)),
    }
}

fn list(
    f: &mut Formatter<'_>,
    title: &str,
    mut lines: impl Iterator<Item = String>,
) -> fmt::Result {
    for (at, line) in lines.by_ref().take(MOST_LINES).enumerate() {
        if at == 0 {
            writeln!(f, "\n{title}")?;
        }
        writeln!(f, "  {line}")?;
    }
    match lines.count() {
        0 => Ok(()),
        more => writeln!(f, "  and {more} more"),
    }
}

pub(in crate::report) fn footer(
    f: &mut Formatter<'_>,
    gaps: &[Gap],
    skipped: &[String],
    warnings: &[String],
) -> fmt::Result {
    let gaps = gaps.iter().map(|gap| {
        let hint = gap
            .error
            .hint()
            .map(|hint| format!("\n    {}", printable(hint)))
            .unwrap_or_default();
        format!(
            "{} {}: {}{hint}",
            printable(&gap.provider),
            printable(gap.subject()),
            gap.error
        )
    });
    list(f, "Could not list:", gaps)?;
    list(
        f,
        "Skipped kinds:",
        skipped.iter().map(|kind| printable(kind).into_owned()),
    )?;
    list(
        f,
        "Warnings:",
        warnings
            .iter()
            .map(|warning| printable(warning).into_owned()),
    )
}
