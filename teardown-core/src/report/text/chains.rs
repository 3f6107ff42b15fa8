//! The chains of blockers behind each resource that is left, as trees of text.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fmt::{self, Formatter},
};

use super::{
    by_cause,
    render::{MOST_IN_A_PARAGRAPH, MOST_LINES, MOST_PER_GROUP, Scopes},
};
use crate::{
    model::{Error, Key, NO_PROOF, Relation, Verdict},
    report::{Blocker, Finding},
    util::printable,
};

const DEEPEST: usize = 12;

/// If the trees have more lines than this, a list of causes replaces them where it says as much.
const LONGEST_TREES: usize = 24;

/// Says why each resource is left.
pub(in crate::report) fn chains<'a>(
    f: &mut Formatter<'_>,
    left: &[&'a Finding],
    all: impl Iterator<Item = &'a Finding>,
) -> fmt::Result {
    let by_key = all.map(|finding| (identity(finding), finding)).collect();
    let trees = fmt::from_fn(|f| trees(f, left, &by_key)).to_string();
    if trees.lines().count() > LONGEST_TREES && by_cause::suits(left) {
        return by_cause::write(f, left, &by_key);
    }
    f.write_str(&trees)
}

/// Draws a tree from each resource that is left down to its causes. Each resource is expanded once.
fn trees<'a>(
    f: &mut Formatter<'_>,
    left: &[&'a Finding],
    by_key: &'a HashMap<(&'a str, &'a Key), &'a Finding>,
) -> fmt::Result {
    let mut trees = Trees {
        by_key,
        drawn: HashSet::new(),
        lines: 0,
    };
    trees.sum_up_common_causes(f, left)?;
    let scopes = Scopes::of(left.iter().copied());
    let holders: HashSet<_> = left
        .iter()
        .flat_map(|held| {
            held.blocked_by
                .iter()
                .map(|blocker| (&*held.provider, &blocker.key))
        })
        .collect();
    let (tops, inner): (Vec<&Finding>, Vec<_>) = left
        .iter()
        .partition(|finding| !holders.contains(&identity(finding)));
    for finding in tops.into_iter().chain(inner) {
        if trees.lines < MOST_LINES && trees.drawn.insert(identity(finding)) {
            write!(f, "\n  {}", scopes.label(finding))?;
            trees.expand(f, finding, "  ", 0)?;
        }
    }
    match left
        .iter()
        .filter(|finding| !trees.drawn.contains(&identity(finding)))
        .count()
    {
        0 => Ok(()),
        more => writeln!(f, "\n  and {more} more, which the JSON output lists"),
    }
}

/// Names resources kind by kind, a few to a line. If there are too many to read, it names a sample.
fn name_all(f: &mut Formatter<'_>, findings: &[&Finding]) -> fmt::Result {
    let scopes = Scopes::of(findings.iter().copied());
    let most = if findings.len() > MOST_IN_A_PARAGRAPH {
        MOST_PER_GROUP
    } else {
        findings.len()
    };
    let (named, rest) = findings.split_at(most);
    for kind in named.chunk_by(|a, b| a.key.kind() == b.key.kind()) {
        for line in kind.chunks(MOST_PER_GROUP) {
            let names: Vec<String> = line.iter().map(|it| scopes.name(it)).collect();
            writeln!(
                f,
                "  {} {}",
                printable(line[0].key.kind()),
                names.join(", ")
            )?;
        }
    }
    match rest.len() {
        0 => Ok(()),
        more => writeln!(f, "  and {more} more, which the JSON output lists"),
    }
}

fn advise(f: &mut Formatter<'_>, error: &Error, indent: &str) -> fmt::Result {
    error
        .hint()
        .map_or(Ok(()), |hint| writeln!(f, "{indent}{}", printable(hint)))?;
    error
        .remedies()
        .iter()
        .try_for_each(|remedy| writeln!(f, "{indent}Remedy: --allow {}", printable(remedy)))
}

fn identity(finding: &Finding) -> (&str, &Key) {
    (&finding.provider, &finding.key)
}

struct Trees<'a> {
    by_key: &'a HashMap<(&'a str, &'a Key), &'a Finding>,
    drawn: HashSet<(&'a str, &'a Key)>,
    lines: usize,
}

impl<'a> Trees<'a> {
    /// Many resources with one cause, such as a failed listing, get one paragraph.
    fn sum_up_common_causes(&mut self, f: &mut Formatter<'_>, left: &[&'a Finding]) -> fmt::Result {
        let mut by_cause: BTreeMap<String, (&Error, Vec<&Finding>)> = BTreeMap::new();
        for (finding, error) in left
            .iter()
            .filter_map(|&finding| Some((finding, finding.error.as_ref()?)))
        {
            by_cause
                .entry(error.to_string())
                .or_insert((error, Vec::new()))
                .1
                .push(finding);
        }
        for (cause, (error, findings)) in by_cause
            .into_iter()
            .filter(|(_, (_, all))| all.len() > MOST_PER_GROUP)
        {
            writeln!(f)?;
            name_all(f, &findings)?;
            writeln!(f, "     {cause}")?;
            advise(f, error, "     ")?;
            self.drawn.extend(findings.into_iter().map(identity));
        }
        Ok(())
    }

    /// Ends the line that names `finding`, then gives its own cause and its blockers.
    fn expand(
        &mut self,
        f: &mut Formatter<'_>,
        finding: &'a Finding,
        indent: &str,
        depth: usize,
    ) -> fmt::Result {
        self.lines += 1;
        writeln!(f, "{}", finding.whose())?;
        // Advice about a stray is premature while something else holds the stray.
        let stray = finding.verdict == Verdict::Stray;
        if let Some(error) = finding
            .error
            .as_ref()
            .filter(|_| !stray || finding.blocked_by.is_empty())
        {
            let bar = if finding.blocked_by.is_empty() {
                ""
            } else {
                "│  "
            };
            let indent = format!(
                "{indent}{}",
                if depth == 0 && bar.is_empty() {
                    "   "
                } else {
                    bar
                }
            );
            if !stray || error.message() != NO_PROOF {
                writeln!(f, "{indent}{error}")?;
            }
            advise(f, error, &indent)?;
        } else if finding.verdict == Verdict::Foreign && finding.blocked_by.is_empty() {
            writeln!(
                f,
                "{indent}This run will not delete it. Have its owner remove it, then run again."
            )?;
        }
        let mut shown: Vec<&Blocker> = finding
            .blocked_by
            .iter()
            .filter(|_| depth < DEEPEST && self.lines < MOST_LINES)
            .collect();
        // Blockers that are only waiting their turn come last. Our own blockers come first, since they lead to the
        // longer chain.
        shown.sort_by_key(|blocker| {
            let holder = self.by_key.get(&(&*finding.provider, &blocker.key));
            let in_line = matches!(blocker.relation, Relation::WaitsFor | Relation::GoesWith);
            let blameless = holder.is_some_and(|holder| holder.error.is_none());
            (
                in_line && blameless,
                holder.is_none_or(|holder| !holder.whose().is_empty()),
                !blameless && !in_line,
            )
        });
        let is_drawn = |trees: &Self, blocker: &Blocker| {
            trees.drawn.contains(&(&*finding.provider, &blocker.key))
        };
        for (at, blocker) in shown.iter().enumerate() {
            if shown.len() - at > 2 && shown[at..].iter().all(|blocker| is_drawn(self, blocker)) {
                let (relation, key, more) = (blocker.relation, &blocker.key, shown.len() - at - 1);
                return writeln!(f, "{indent}└─ {relation} {key} and {more} more, as above");
            }
            let (branch, below) = if at + 1 == shown.len() {
                ("└─", "   ")
            } else {
                ("├─", "│  ")
            };
            write!(f, "{indent}{branch} {} ", blocker.relation)?;
            match self
                .by_key
                .get(&(&*finding.provider, &blocker.key))
                .copied()
            {
                Some(holder) if self.drawn.insert(identity(holder)) => {
                    match holder.key.scope() == finding.key.scope() {
                        true => write!(f, "{holder}")?,
                        false => write!(f, "{holder:#}")?,
                    }
                    self.expand(f, holder, &format!("{indent}{below}"), depth + 1)?;
                }
                Some(holder) => writeln!(f, "{holder}, as above")?,
                None => writeln!(f, "{}", blocker.key)?,
            }
        }
        Ok(())
    }
}

impl Finding {
    /// A clause to follow the name of a resource that is not ours.
    pub(crate) fn whose(&self) -> String {
        match self.verdict {
            Verdict::Stray => format!(", which is not part of {}", printable(&self.owner)),
            Verdict::Foreign => {
                format!(", which is someone else's ({})", printable(&self.evidence))
            }
            Verdict::Kept => format!(", which is kept ({})", printable(&self.evidence)),
            Verdict::Shared => ", which is shared".into(),
            Verdict::Owned | Verdict::Derived => String::new(),
        }
    }
}
