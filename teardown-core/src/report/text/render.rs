//! Reports as plain text, and the parts that plans share with them.

use std::{
    collections::HashMap,
    fmt::{self, Formatter},
};

use super::{chains, count};
use crate::{
    model::Gap,
    report::{Copied, Fate, Finding, Outcome, Report, Searched},
    util::{brief, printable},
};

/// These limits keep the text readable for any graph. The JSON output has everything.
pub(super) const MOST_LINES: usize = 200;
pub(super) const MOST_PER_GROUP: usize = 8;
pub(super) const MOST_IN_A_PARAGRAPH: usize = 1000;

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
            Outcome::Incomplete => {
                writeln!(f, " Not everything could be listed, so more may remain.")?
            }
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
            remedies.map(|(entry, remedy)| format!("{:#}: {remedy}", entry.finding)),
        )?;
        snapshots(f, &self.snapshots)?;
        footer(f, &self.gaps, &self.skipped_kinds, &self.warnings)
    }
}

/// Where a provider looked, and as whom.
pub(in crate::report) fn place(searched: &Searched) -> String {
    let Searched {
        provider, identity, ..
    } = searched;
    let place = if identity.description.is_empty() {
        provider
    } else {
        &identity.description
    };
    match &identity.principal {
        Some(principal) => format!("{}, as {}", printable(place), printable(principal)),
        None => printable(place).into_owned(),
    }
}

pub(in crate::report) fn snapshots(f: &mut Formatter<'_>, snapshots: &[Copied]) -> fmt::Result {
    let line = |it: &Copied| {
        let state = if it.snapshot.ready { "" } else { ", not ready" };
        format!("{}, of {}{state}", it.snapshot.key, it.source)
    };
    list(f, "Snapshots:", snapshots.iter().map(line))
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

    /// A [label](Self::label) without the kind.
    pub(super) fn name(&self, finding: &Finding) -> String {
        let kind = printable(finding.key.kind()).len() + " ".len();
        self.label(finding).split_off(kind)
    }

    /// A [name](Self::name) without the id, if it has a name of its own.
    pub(super) fn short_name(&self, finding: &Finding) -> String {
        match &finding.name {
            Some(name) => printable(name).into_owned(),
            None => self.name(finding),
        }
    }

    pub(super) fn label(&self, finding: &Finding) -> String {
        if self.0.get(finding.key.kind()) == Some(&None) {
            format!("{finding:#}")
        } else {
            finding.to_string()
        }
    }
}

pub(super) fn kept(finding: &Finding) -> String {
    match finding.blocked_by.first() {
        Some(holder) => format!("{finding}: {} {}", holder.relation, holder.key),
        None => format!("{finding}: {}", printable(&finding.evidence)),
    }
}

pub(super) fn list(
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
