//! A plan as GitHub's Markdown, for a comment on a pull request. All text that comes from a cloud is formatted as code.

use super::{
    outline::{Group, Outline, amount},
    page::Layout,
    render::{MOST_LINES, kept, place},
};
use crate::{
    report::{Action, Planned, Preview},
    util::{MOST_NAMED, printable},
};

struct Document {
    text: String,
    most_rows: usize,
    most_names: usize,
}

impl Preview {
    /// The plan as Markdown tables, in the order of its [text](Self::text). Of `layout`, only `verbose` counts.
    pub fn markdown(&self, layout: Layout) -> String {
        let outline = Outline::of(&self.resources);
        let (most_rows, most_names) = if layout.is_verbose {
            (usize::MAX, usize::MAX)
        } else {
            (MOST_LINES, MOST_NAMED)
        };
        let places = self
            .searched
            .iter()
            .map(|it| format!("In {}\n\n", code(&place(it))));
        let mut document = Document {
            text: places.collect(),
            most_rows,
            most_names,
        };
        document.changes(&outline);
        document.what_stays(&outline);
        document.text += &format!("**{}**\n\n", self.totals());
        let gaps = self.gaps.iter().map(|gap| {
            [
                code(&format!("{} {}", gap.provider, gap.subject())),
                code(&gap.error.to_string()),
                code(gap.error.hint().unwrap_or_default()),
            ]
        });
        document.table("Could not list", ["What", "Why", "Next step"], gaps);
        document.table(
            "Skipped kinds",
            ["Kind"],
            self.skipped_kinds.iter().map(|it| [code(it)]),
        );
        document.table(
            "Warnings",
            ["Warning"],
            self.warnings.iter().map(|it| [code(it)]),
        );
        document.text.trim_end().to_owned() + "\n"
    }
}

impl Document {
    fn changes(&mut self, outline: &Outline<'_>) {
        let most_names = self.most_names;
        let names = |group: &Group<'_>| {
            let mut names: Vec<String> = group
                .0
                .iter()
                .take(most_names)
                .map(|it| code(&outline.scopes.name(it)))
                .collect();
            names.extend(
                (group.0.len() > most_names)
                    .then(|| format!("and {} more", group.0.len() - most_names)),
            );
            names.join(", ")
        };
        let data = outline.data().into_iter().map(|group| {
            let snapshot = if group.has_snapshots() { "yes" } else { "no" };
            [
                code(group.kind()),
                group.0.len().to_string(),
                amount(group.0.iter().copied()),
                snapshot.into(),
                names(&group),
            ]
        });
        self.table(
            "Data that will be destroyed",
            ["Kind", "Count", "Size", "Snapshot first", "Resources"],
            data,
        );
        let edits = outline.edits().into_iter().map(|edit| {
            let others = edit
                .others
                .map(|group| format!(" {} {}", code(group.kind()), names(&group)));
            [
                code(&edit.subject),
                format!("{}{}", edit.change, others.unwrap_or_default()),
            ]
        });
        self.table(
            "Changes to resources that stay",
            ["Resource", "Change"],
            edits,
        );
        let deletes = outline.deletes().into_iter().map(|group| {
            [
                code(group.kind()),
                group.0.len().to_string(),
                code(&Group::grounds(std::slice::from_ref(&group))),
                names(&group),
            ]
        });
        self.table(
            "To delete",
            ["Kind", "Count", "Evidence", "Resources"],
            deletes,
        );
        self.table(
            "Taken along",
            ["Resource"],
            outline
                .taken_along()
                .iter()
                .map(|it| [code(&it.to_string())]),
        );
        let remedied = outline.with(Action::Delete).filter_map(|it| {
            Some([
                code(&outline.scopes.label(it)),
                code(&it.error.as_ref()?.to_string()),
            ])
        });
        self.table(
            "To delete after an allowed remedy",
            ["Resource", "Obstacle"],
            remedied,
        );
    }

    fn what_stays(&mut self, outline: &Outline<'_>) {
        let label = |it: &Planned| code(&outline.scopes.label(it));
        self.table(
            "Expected to disappear without a delete",
            ["Resource", "Why"],
            outline
                .with(Action::Wait)
                .map(|it| [label(it), code(&it.evidence)]),
        );
        self.table(
            "Kept",
            ["Resource, and why"],
            outline.with(Action::Keep).map(|it| [code(&kept(it))]),
        );
        let left = outline.with(Action::Leave).map(|it| {
            [
                label(it),
                code(&format!("{}: {}", it.verdict, it.evidence)),
                next_step(it),
            ]
        });
        self.table(
            "In the way, and not ours",
            ["Resource", "Whose", "Next step"],
            left,
        );
        let blocked = outline.with(Action::Blocked).map(|it| {
            let holders = it
                .blocked_by
                .iter()
                .map(|it| code(&format!("{} {}", it.relation, it.key)));
            let causes: Vec<String> = it
                .error
                .iter()
                .map(|it| code(&it.to_string()))
                .chain(holders)
                .collect();
            [label(it), causes.join("<br>"), next_step(it)]
        });
        self.table("Blocked", ["Resource", "Why", "Next step"], blocked);
    }

    /// Adds nothing if there are no rows.
    fn table<const N: usize>(
        &mut self,
        title: &str,
        columns: [&str; N],
        mut rows: impl Iterator<Item = [String; N]>,
    ) {
        let shown: String = rows
            .by_ref()
            .take(self.most_rows)
            .map(|cells| format!("| {} |\n", cells.join(" | ")))
            .collect();
        if shown.is_empty() {
            return;
        }
        self.text += &format!(
            "### {title}\n\n| {} |\n|{}\n{shown}\n",
            columns.join(" | "),
            "---|".repeat(N)
        );
        if let more @ 1.. = rows.count() {
            self.text += &format!("And {more} more.\n\n");
        }
    }
}

fn next_step(planned: &Planned) -> String {
    let Some(error) = &planned.error else {
        return String::new();
    };
    let remedies = error
        .remedies()
        .iter()
        .map(|it| code(&format!("--allow {it}")));
    let steps: Vec<String> = error.hint().map(code).into_iter().chain(remedies).collect();
    steps.join("<br>")
}

/// Escapes text for a table cell, so that it cannot become a link, a mention, markup or another cell.
fn code(text: &str) -> String {
    let text = printable(text.trim());
    if text.is_empty() {
        return String::new();
    }
    if !text.contains(['`', '|', '\\']) {
        return format!("`{text}`");
    }
    let escape = |c: char| match c.is_ascii_punctuation() {
        true => format!("&#{};", u32::from(c)),
        false => c.to_string(),
    };
    format!(
        "<code>{}</code>",
        text.chars().map(escape).collect::<String>()
    )
}
