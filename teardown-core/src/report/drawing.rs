//! A plan's graph for Graphviz and Mermaid.

use std::fmt::{self, Display, Formatter};

use crate::util::printable;

const LONGEST_LABEL: usize = 60;
const CRITICAL: &str = "#1f5fbf";
const HOLDS: &str = "#c0392b";

/// A plan's graph. An arrow leads from what goes first to what waits for it.
///
/// More than 60 resources of one provider are grouped by kind, and an arrow that others imply is left out.
#[derive(Clone, Debug)]
pub struct Drawing {
    pub(crate) stages: Vec<Vec<Panel>>,
}

/// One provider.
#[derive(Clone, Debug)]
pub(crate) struct Panel {
    pub(crate) title: String,
    pub(crate) shapes: Vec<Shape>,
    pub(crate) arrows: Vec<Arrow>,
    /// The first and last shapes of the critical path.
    pub(crate) ends: Option<(usize, usize)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Shape {
    pub(crate) lines: [String; 2],
    pub(crate) style: Style,
    pub(crate) critical: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Arrow {
    pub(crate) from: usize,
    pub(crate) to: usize,
    pub(crate) critical: bool,
    pub(crate) holds: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Style {
    Goes,
    Blocker,
    Blocked,
    Kept,
}

impl Shape {
    /// The label states each highlight in words, so that colour is not the only cue.
    fn label(&self, escape: fn(&str) -> String, line_break: &str) -> String {
        let mark = match self.style {
            Style::Goes => self.critical.then_some("(critical path)"),
            Style::Blocker => Some("(BLOCKER)"),
            Style::Blocked => Some("(blocked)"),
            Style::Kept => Some("(kept)"),
        };
        let lines = self
            .lines
            .iter()
            .map(|line| escape(&shortened(&printable(line))));
        lines
            .chain(mark.map(Into::into))
            .collect::<Vec<_>>()
            .join(line_break)
    }

    /// Its fill, border and border width.
    fn look(&self) -> (&str, &str, u8) {
        match self.style {
            Style::Goes if self.critical => ("#dbe9ff", CRITICAL, 3),
            Style::Goes => ("#ffffff", "#555555", 1),
            Style::Blocker => ("#f5b7b1", HOLDS, 3),
            Style::Blocked => ("#fdebd0", HOLDS, 1),
            Style::Kept => ("#d5f5e3", "#1e8449", 1),
        }
    }
}

fn shortened(text: &str) -> String {
    match text.chars().count().checked_sub(LONGEST_LABEL) {
        Some(excess @ 1..) => ['…'].into_iter().chain(text.chars().skip(excess)).collect(),
        _ => text.into(),
    }
}

impl Drawing {
    /// In Graphviz's language.
    pub fn dot(&self) -> impl Display {
        fmt::from_fn(|f| self.write_dot(f))
    }

    /// As a Mermaid flowchart.
    pub fn mermaid(&self) -> impl Display {
        fmt::from_fn(|f| self.write_mermaid(f))
    }

    /// Each panel, with the number of its stage and an id.
    fn panels(&self) -> impl Iterator<Item = (usize, String, &Panel)> {
        let stages = self
            .stages
            .iter()
            .filter(|panels| panels.iter().any(|panel| !panel.shapes.is_empty()));
        let panels = stages
            .enumerate()
            .flat_map(|(stage, panels)| panels.iter().map(move |panel| (stage, panel)));
        panels
            .filter(|(_, it)| !it.shapes.is_empty())
            .enumerate()
            .map(|(at, (stage, it))| (stage, format!("p{at}"), it))
    }

    /// Each pair of panels in consecutive stages.
    fn successions(&self) -> impl Iterator<Item = [(String, &Panel); 2]> {
        self.panels().flat_map(|(stage, id, panel)| {
            let next = self.panels().filter(move |(later, ..)| *later == stage + 1);
            next.map(move |(_, next_id, next)| [(id.clone(), panel), (next_id, next)])
        })
    }

    fn write_dot(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let escape = |text: &str| {
            text.replace('\\', r"\\")
                .replace('"', "\\\"")
                .replace('&', "&amp;")
        };
        writeln!(
            f,
            "digraph teardown {{\n  rankdir=LR; compound=true; fontname=Helvetica"
        )?;
        writeln!(
            f,
            "  node [shape=box, style=\"rounded,filled\", fontname=Helvetica]"
        )?;
        for (_, id, panel) in self.panels() {
            writeln!(
                f,
                "  subgraph cluster_{id} {{\n    label=\"{}\"",
                escape(&printable(&panel.title))
            )?;
            for (at, shape) in panel.shapes.iter().enumerate() {
                let (label, (fill, border, width)) = (shape.label(escape, r"\n"), shape.look());
                writeln!(
                    f,
                    r#"    {id}n{at} [label="{label}", fillcolor="{fill}", color="{border}", penwidth={width}]"#
                )?;
            }
            for Arrow {
                from,
                to,
                critical,
                holds,
            } in &panel.arrows
            {
                write!(f, "    {id}n{from} -> {id}n{to}")?;
                match (critical, holds) {
                    (true, _) => writeln!(f, r#" [color="{CRITICAL}", penwidth=3]"#)?,
                    (_, true) => writeln!(f, r#" [color="{HOLDS}", style=dashed]"#)?,
                    _ => writeln!(f)?,
                }
            }
            writeln!(f, "  }}")?;
        }
        for [(first, earlier), (then, later)] in self.successions() {
            let (from, to) = (
                earlier.ends.unwrap_or_default().1,
                later.ends.unwrap_or_default().0,
            );
            writeln!(
                f,
                "  {first}n{from} -> {then}n{to} [ltail=cluster_{first}, lhead=cluster_{then}, label=then]"
            )?;
        }
        writeln!(f, "}}")
    }

    fn write_mermaid(&self, f: &mut Formatter<'_>) -> fmt::Result {
        // Mermaid reads labels as HTML and Markdown, so all but plain characters become entity codes.
        let escape = |text: &str| -> String {
            let is_plain = |c: char| c.is_alphanumeric() || " -./,=".contains(c);
            text.chars()
                .map(|c| {
                    if is_plain(c) {
                        c.into()
                    } else {
                        format!("#{};", u32::from(c))
                    }
                })
                .collect()
        };
        writeln!(f, "flowchart LR")?;
        for (_, id, panel) in self.panels() {
            writeln!(
                f,
                "  subgraph {id}[\"{}\"]",
                escape(&printable(&panel.title))
            )?;
            for (at, shape) in panel.shapes.iter().enumerate() {
                let (label, (fill, border, width)) = (shape.label(escape, "<br>"), shape.look());
                writeln!(f, "    {id}n{at}[\"{label}\"]")?;
                writeln!(
                    f,
                    "    style {id}n{at} fill:{fill},stroke:{border},stroke-width:{width}px,color:#000"
                )?;
            }
            for Arrow {
                from,
                to,
                critical,
                holds,
            } in &panel.arrows
            {
                let line = if *critical {
                    "==>"
                } else if *holds {
                    "-.->"
                } else {
                    "-->"
                };
                writeln!(f, "    {id}n{from} {line} {id}n{to}")?;
            }
            writeln!(f, "  end")?;
        }
        self.successions()
            .try_for_each(|[(first, _), (then, _)]| writeln!(f, "  {first} -->|then| {then}"))
    }
}
