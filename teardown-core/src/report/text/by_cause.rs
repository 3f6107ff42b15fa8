//! The resources that are left, grouped by cause. This replaces the trees when they would repeat a few causes many
//! times.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fmt::{self, Formatter},
};

use crate::{
    model::{Error, ErrorKind, Key},
    report::Finding,
    util::printable,
};

const MOST_GROUPS: usize = 12;

/// The resources that one cause holds.
struct Group<'a> {
    cause: String,
    remedy: Option<&'a str>,
    held: Vec<&'a Finding>,
}

/// Whether something is stuck for a cause that a remedy clears.
pub(super) fn suits(left: &[&Finding]) -> bool {
    let mut errors = left.iter().flat_map(|it| &it.error);
    errors.any(|it| it.kind() == ErrorKind::Stuck && !it.remedies().is_empty())
}

pub(super) fn write(
    f: &mut Formatter<'_>,
    left: &[&Finding],
    all: &HashMap<(&str, &Key), &Finding>,
) -> fmt::Result {
    let (groups, waiting) = group(left, all);
    let (shown, rest) = groups.split_at(groups.len().min(MOST_GROUPS));
    writeln!(f)?;
    for Group {
        cause,
        remedy,
        held,
    } in shown
    {
        match held[..] {
            [] => {}
            [only] => writeln!(f, "  {only:#}: {cause}")?,
            [first, ..] => writeln!(f, "  {first:#} and {} more: {cause}", held.len() - 1)?,
        }
        if let Some(remedy) = remedy {
            writeln!(f, "     Remedy: --allow {}", printable(remedy))?;
        }
    }
    if !rest.is_empty() {
        write!(
            f,
            "  and {} more causes, which the JSON output lists",
            rest.len()
        )?;
        let mut remedies = rest.iter().filter_map(|it| it.remedy);
        remedies.try_for_each(|it| write!(f, "; --allow {}", printable(it)))?;
        writeln!(f)?;
    }
    if waiting > 0 {
        writeln!(
            f,
            "  The other {waiting} are only waiting for the resources above."
        )?;
    }
    writeln!(f, "  {}", printable(&advice(left)))
}

/// The groups, the largest first, and how many resources have no cause of their own.
fn group<'a>(
    left: &[&'a Finding],
    all: &HashMap<(&str, &Key), &Finding>,
) -> (Vec<Group<'a>>, usize) {
    let ours: HashSet<(&str, &Key)> = left.iter().map(|it| (&*it.provider, &it.key)).collect();
    let mut groups: BTreeMap<String, Group<'a>> = BTreeMap::new();
    let mut waiting = 0;
    for &finding in left {
        let mut causes: Vec<_> = finding.error.iter().flat_map(own_causes).collect();
        for blocker in &finding.blocked_by {
            let holder = (&*finding.provider, &blocker.key);
            if let Some(outsider) = all.get(&holder).filter(|_| !ours.contains(&holder)) {
                let state = outsider
                    .error
                    .as_ref()
                    .map(|it| format!(": {it}"))
                    .unwrap_or_default();
                causes.push((
                    format!(
                        "{} {outsider:#}{}{state}",
                        blocker.relation,
                        outsider.whose()
                    ),
                    None,
                ));
            }
        }
        waiting += usize::from(causes.is_empty());
        for (cause, remedy) in causes {
            let name = remedy.map_or_else(|| cause.clone(), String::from);
            let new = || Group {
                cause,
                remedy,
                held: Vec::new(),
            };
            groups.entry(name).or_insert_with(new).held.push(finding);
        }
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    // Causes without a remedy need a person, so they come first, ahead of the cut-off.
    groups.sort_by_key(|it| (it.remedy.is_some(), std::cmp::Reverse(it.held.len())));
    (groups, waiting)
}

/// Splits an error by remedy. An error with several remedies has one clause for each, which names that remedy's
/// argument.
fn own_causes(error: &Error) -> Vec<(String, Option<&str>)> {
    let text = error.to_string();
    if error.remedies().is_empty() {
        return vec![(text, None)];
    }
    let clause_for = |remedy: &str| {
        let (_, argument) = remedy.split_once('=')?;
        text.split("; ").find(|clause| clause.contains(argument))
    };
    let causes = error.remedies().iter().map(|it| {
        (
            clause_for(it).unwrap_or(&text).to_owned(),
            Some(it.as_str()),
        )
    });
    causes.collect()
}

/// Each sentence of the hints, once.
fn advice(left: &[&Finding]) -> String {
    let hints = left.iter().filter_map(|it| it.error.as_ref()?.hint());
    let mut seen = HashSet::new();
    let sentences = hints
        .flat_map(|hint| hint.split_inclusive(". "))
        .map(str::trim);
    let distinct: Vec<&str> = sentences
        .filter(|it| seen.insert(*it))
        .take(MOST_GROUPS)
        .collect();
    distinct.join(" ")
}
