//! A plan as text, in the order in which a person has to judge it.

use std::fmt::{self, Formatter};

use unicode_width::UnicodeWidthStr;

use super::{
    chains, count,
    outline::{Group, Outline, amount},
    page::{Layout, Page, Tone},
    render::{MOST_IN_A_PARAGRAPH, MOST_LINES, footer, kept, list, place},
    steps,
};
use crate::{
    report::{Action, Finding, Outcome, Planned, Preview},
    util::{brief, printable},
};

/// How many lines the names of the resources to delete may take, before counts replace them.
const LINES_FOR_DELETES: usize = 40;
const LINES_FOR_DATA: usize = 12;
const WIDEST_KIND: usize = 28;

/// How much a table says of each resource, from the most to the least.
#[derive(Clone, Copy)]
enum Detail {
    NamesAndIds,
    Names,
    /// As many names as fit in so many lines.
    Lines(usize),
}

const DETAILS: [Detail; 5] = [
    Detail::NamesAndIds,
    Detail::Names,
    Detail::Lines(4),
    Detail::Lines(2),
    Detail::Lines(1),
];

impl fmt::Display for Preview {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text(Layout::default()))
    }
}

impl Preview {
    /// The plan for a person to approve. It shows, in order: where the run looks, the data to be destroyed, other
    /// changes, the deletes, what stays, and what blocks.
    pub fn text(&self, layout: Layout) -> String {
        let outline = Outline::of(&self.resources);
        let callers = self
            .searched
            .iter()
            .filter_map(|it| it.identity.principal.as_deref());
        let mut page = Page::new(layout, outline.ids().chain(callers));
        for searched in &self.searched {
            page.prose(format_args!("In {}", place(searched)));
        }
        write_changes(&mut page, &outline, &self.resources);
        page.prose(fmt::from_fn(|f| what_stays(f, &outline)));
        if outline.with(Action::Blocked).next().is_some() {
            page.heading(Tone::Danger, "Blocked:");
            page.prose(
                fmt::from_fn(|f| what_blocks(f, &outline))
                    .to_string()
                    .trim_start_matches('\n'),
            );
        }
        page.heading(Tone::Plain, &self.totals());
        page.prose(fmt::from_fn(|f| {
            footer(f, &self.gaps, &self.skipped_kinds, &self.warnings)
        }));
        page.text
    }

    /// The text without the list of deletes: only the counts, and what will stay and why.
    pub fn explanation(&self) -> impl fmt::Display {
        fmt::from_fn(|f| {
            let outline = Outline::of(&self.resources);
            writeln!(f, "{}", self.totals())?;
            what_blocks(f, &outline)?;
            what_stays(f, &outline)?;
            footer(f, &self.gaps, &self.skipped_kinds, &self.warnings)
        })
    }

    pub(super) fn totals(&self) -> String {
        let with = |action| {
            self.resources
                .iter()
                .filter(|it| it.action == action)
                .count()
        };
        let mut totals = match with(Action::Delete) {
            _ if self.outcome == Outcome::NothingFound => "Nothing found.".into(),
            0 => "Nothing can be deleted.".into(),
            deletes => format!(
                "{} to delete, in about {}.",
                count(deletes, "resource"),
                brief(self.estimate)
            ),
        };
        if let released @ 1.. = with(Action::Release) {
            totals += &format!(
                " {} to remove our mark from.",
                count(released, "shared resource")
            );
        }
        if let blocked @ 1.. = with(Action::Blocked) {
            totals += &format!(" {blocked} will be left.");
        }
        totals
    }
}

/// One owner's part of a sweep's list. It is empty if nothing of that owner would change.
pub(in crate::report) fn what_would_go(owner: &str, resources: &[Planned]) -> String {
    let outline = Outline::of(resources);
    let mut page = Page::new(Layout::default(), outline.ids());
    write_changes(&mut page, &outline, resources);
    match page.text.as_str() {
        "" => String::new(),
        changes => format!("\n== {} ==\n{changes}", printable(owner)),
    }
}

fn what_blocks(f: &mut Formatter<'_>, outline: &Outline<'_>) -> fmt::Result {
    let blocked: Vec<&Finding> = outline
        .with(Action::Blocked)
        .map(|it| &it.finding)
        .collect();
    chains(f, &blocked, outline.staying())
}

fn what_stays(f: &mut Formatter<'_>, outline: &Outline<'_>) -> fmt::Result {
    let awaited = outline
        .with(Action::Wait)
        .map(|it| format!("{}: {}", it.finding, printable(&it.evidence)));
    list(
        f,
        "Expected to disappear without a delete, so waiting helps:",
        awaited,
    )?;
    list(f, "Kept:", outline.with(Action::Keep).map(|it| kept(it)))
}

fn write_changes(page: &mut Page, outline: &Outline<'_>, resources: &[Planned]) {
    write_data(page, outline);
    write_edits(page, outline);
    let deletes = outline.deletes();
    if page.layout.is_verbose && resources.iter().any(|it| it.step > 0) {
        page.heading(Tone::Plain, "In order:");
        steps::write(page, resources, &outline.scopes);
    } else if !deletes.is_empty() {
        page.heading(Tone::Plain, "To delete:");
        page.extend(fitted(LINES_FOR_DELETES, |detail| {
            delete_lines(page, outline, &deletes, detail)
        }));
    }
    let taken = outline.taken_along().into_iter().map(ToString::to_string);
    page.prose(lines_under("Taken along:", taken));
    let remedied = outline.with(Action::Delete).filter_map(|it| {
        Some(format!(
            "{}: {}",
            outline.scopes.label(it),
            it.error.as_ref()?
        ))
    });
    page.prose(lines_under("To delete after an allowed remedy:", remedied));
}

fn lines_under(title: &str, lines: impl Iterator<Item = String>) -> String {
    let lines: Vec<String> = lines.collect();
    fmt::from_fn(|f| list(f, title, lines.iter().cloned())).to_string()
}

fn write_data(page: &mut Page, outline: &Outline<'_>) {
    let data = outline.data();
    if data.is_empty() {
        return;
    }
    page.heading(Tone::Danger, "Data that will be destroyed:");
    let most_lines = if page.layout.is_verbose {
        usize::MAX
    } else {
        LINES_FOR_DATA
    };
    let table = Table::new(page, outline, &data);
    let row = |group: &Group<'_>, detail| {
        let snapshots = if group.has_snapshots() {
            ", after a snapshot"
        } else {
            ""
        };
        table.row(
            group,
            &format!("{}{snapshots}: ", amount(group.0.iter().copied())),
            detail,
        )
    };
    let lines = fitted(most_lines, |detail| {
        data.iter().flat_map(|group| row(group, detail)).collect()
    });
    page.extend(lines);
}

fn write_edits(page: &mut Page, outline: &Outline<'_>) {
    let edits = outline.edits();
    if !edits.is_empty() {
        page.heading(Tone::Caution, "Changes to resources that stay:");
    }
    for edit in edits.iter().take(MOST_LINES) {
        let others = edit.others.as_ref().map(|group| {
            let names: Vec<String> = group
                .0
                .iter()
                .take(MOST_LINES)
                .map(|it| outline.scopes.short_name(it))
                .collect();
            format!(
                " {} {}",
                printable(group.kind()),
                some_of(&names, group.0.len())
            )
        });
        page.prose(format_args!(
            "  {} {}{}",
            edit.subject,
            edit.change,
            others.unwrap_or_default()
        ));
    }
    if let more @ 1.. = edits.len().saturating_sub(MOST_LINES) {
        page.prose(format_args!("  and {more} more"));
    }
}

fn delete_lines(
    page: &Page,
    outline: &Outline<'_>,
    groups: &[Group<'_>],
    detail: Detail,
) -> Vec<String> {
    let (shown, rest) = groups.split_at(groups.len().min(MOST_LINES));
    let table = Table::new(page, outline, shown);
    let mut lines = Vec::new();
    for alike in shown.chunk_by(Group::has_the_grounds_of) {
        lines.extend(page.wrap("  ", &printable(&Group::grounds(alike)), "    "));
        lines.extend(alike.iter().flat_map(|group| table.row(group, "", detail)));
    }
    if let more @ 1.. = rest.iter().map(|it| it.0.len()).sum::<usize>() {
        lines.push(format!("  and {more} more"));
    }
    lines
}

/// The lines at the most detailed level that fits in `most_lines`, or else at the least detailed level.
fn fitted(most_lines: usize, lines_for: impl Fn(Detail) -> Vec<String>) -> Vec<String> {
    let mut lines = Vec::new();
    for detail in DETAILS {
        lines = lines_for(detail);
        if lines.len() <= most_lines {
            break;
        }
    }
    lines
}

fn some_of(names: &[String], all: usize) -> String {
    match all - names.len() {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}

/// Rows of a count, a kind and names.
struct Table<'t> {
    page: &'t Page,
    outline: &'t Outline<'t>,
    kind_width: usize,
}

impl<'t> Table<'t> {
    fn new(page: &'t Page, outline: &'t Outline<'t>, groups: &[Group<'_>]) -> Self {
        let widths = groups
            .iter()
            .map(|it| it.kind().width())
            .filter(|&it| it <= WIDEST_KIND.min(page.layout.width / 3));
        Self {
            page,
            outline,
            kind_width: widths.max().unwrap_or(0),
        }
    }

    fn row(&self, group: &Group<'_>, preface: &str, detail: Detail) -> Vec<String> {
        let (all, width) = (group.0.len(), self.kind_width);
        let lead = format!("  {all:>4}  {:width$}  ", printable(group.kind()));
        let below = " ".repeat(width + 10);
        let lay_out = |names: &[String]| {
            self.page
                .wrap(&lead, &format!("{preface}{}", some_of(names, all)), &below)
        };
        let name = |it: &&Planned| match detail {
            Detail::NamesAndIds => self.outline.scopes.name(it),
            _ => self.outline.scopes.short_name(it),
        };
        let names: Vec<String> = group.0.iter().take(MOST_IN_A_PARAGRAPH).map(name).collect();
        let Detail::Lines(most) = detail else {
            return lay_out(&names);
        };
        let fitting = (1..=names.len())
            .map(|number| lay_out(&names[..number]))
            .take_while(|it| it.len() <= most);
        let without_names = || {
            self.page.wrap(
                "  ",
                format!("{}{}", &lead[2..], preface.trim_end_matches(": ")).trim_end(),
                &below,
            )
        };
        fitting.last().unwrap_or_else(without_names)
    }
}
