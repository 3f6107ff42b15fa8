//! Lines that fit a width. Ids are never broken, since people copy them.

use std::{collections::BTreeSet, fmt::Display, ops::Bound};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::util::printable;

const NARROWEST: usize = 20;
const PUNCTUATION: [char; 8] = ['(', ')', '[', ']', ',', ':', ';', '.'];

/// How a [`Preview`](crate::Preview) is laid out. By default it is 120 columns wide, with no colour.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Layout {
    pub(super) width: usize,
    has_colour: bool,
    pub(super) is_verbose: bool,
}

impl Default for Layout {
    fn default() -> Self {
        Self {
            width: 120,
            has_colour: false,
            is_verbose: false,
        }
    }
}

impl Layout {
    /// Sets the width, which is at least 20 columns. Only an id that is alone on its line can exceed it.
    pub fn width(mut self, columns: usize) -> Self {
        self.width = columns.max(NARROWEST);
        self
    }

    /// Headings get ANSI colours.
    pub fn colour(mut self, has_colour: bool) -> Self {
        self.has_colour = has_colour;
        self
    }

    /// Each resource gets a line, in order of deletion.
    pub fn verbose(mut self, is_verbose: bool) -> Self {
        self.is_verbose = is_verbose;
        self
    }
}

#[derive(Clone, Copy)]
pub(super) enum Tone {
    Plain,
    Caution,
    Danger,
}

pub(super) struct Page {
    pub(super) layout: Layout,
    /// The ids that wrapping might break: those with a space, and long ones.
    ids: BTreeSet<String>,
    pub(super) text: String,
}

impl Page {
    pub(super) fn new<'i>(layout: Layout, ids: impl Iterator<Item = &'i str>) -> Self {
        let is_fragile =
            |id: &&str| id.len() > layout.width / 2 || !id.bytes().all(|it| it.is_ascii_graphic());
        let ids = ids.filter(is_fragile).map(|id| printable(id).into_owned());
        Self {
            layout,
            ids: ids.collect(),
            text: String::new(),
        }
    }

    pub(super) fn heading(&mut self, tone: Tone, title: &str) {
        let style = match tone {
            Tone::Plain => "1",
            Tone::Caution => "1;33",
            Tone::Danger => "1;31",
        };
        self.text.push('\n');
        for line in self.wrap("", title, "  ") {
            self.text += &match self.layout.has_colour {
                true => format!("\x1b[{style}m{line}\x1b[0m\n"),
                false => line + "\n",
            };
        }
    }

    /// Adds text, and wraps it. A continuation line is indented under the start of its line, inside any tree.
    pub(super) fn prose(&mut self, text: impl Display) {
        for line in text.to_string().lines() {
            let body = line.trim_start_matches([' ', '│', '├', '└', '─']);
            let margin = &line[..line.len() - body.len()];
            let below = margin.replace('├', "│").replace(['└', '─'], " ") + "  ";
            self.extend(self.wrap(margin, body, &below));
        }
    }

    pub(super) fn extend(&mut self, lines: Vec<String>) {
        self.text.extend(lines.into_iter().map(|line| line + "\n"));
    }

    /// Wraps `body`. The first line starts with `lead`, and later lines start with `below`.
    pub(super) fn wrap(&self, lead: &str, body: &str, below: &str) -> Vec<String> {
        let width = self.layout.width;
        if lead.width() + body.width() <= width {
            return vec![format!("{lead}{body}")];
        }
        let below = if below.width() > width / 2 {
            "    "
        } else {
            below
        };
        let (mut lines, mut line) = (Vec::new(), lead.to_owned());
        if lead.width() > width {
            lines = self.wrap("  ", lead.trim(), below);
            line = below.into();
        }
        let mut is_at_start = true;
        for word in self.words(body) {
            let gap = if is_at_start { "" } else { " " };
            is_at_start = false;
            if line.width() + gap.len() + word.width() <= width {
                line.extend([gap, word]);
                continue;
            }
            lines.push(std::mem::replace(&mut line, below.into()));
            if below.width() + word.width() <= width {
                line += word;
            } else {
                lines.extend(self.on_its_own(word));
                is_at_start = true;
            }
        }
        lines.push(line);
        lines.retain(|line| !line.trim_matches([' ', '│']).is_empty());
        lines.iter().map(|line| line.trim_end().into()).collect()
    }

    /// Splits at spaces, but not inside an id.
    fn words<'t>(&self, mut text: &'t str) -> Vec<&'t str> {
        let mut words = Vec::new();
        while !text.is_empty() {
            let start = usize::from(text.starts_with('('));
            let id_end = start + self.id_at(&text[start..]).len();
            let end = text[id_end..]
                .find(' ')
                .map_or(text.len(), |at| id_end + at);
            words.push(&text[..end]);
            text = text[end..].strip_prefix(' ').unwrap_or_default();
        }
        words
    }

    /// The longest of `self.ids` with which `text` begins, or an empty string.
    fn id_at<'t>(&self, text: &'t str) -> &'t str {
        let mut bound = text;
        while let Some(nearest) = self
            .ids
            .range::<str, _>((Bound::Unbounded, Bound::Included(bound)))
            .next_back()
        {
            if bound.starts_with(nearest) {
                return &text[..nearest.len()];
            }
            let shared = nearest
                .chars()
                .zip(bound.chars())
                .take_while(|(a, b)| a == b);
            bound = &bound[..shared.map(|(it, _)| it.len_utf8()).sum()];
        }
        ""
    }

    /// The lines for a word that does not fit in the margins.
    fn on_its_own(&self, word: &str) -> Vec<String> {
        let width = self.layout.width;
        if let Some(room) = width.checked_sub(word.width()) {
            return vec![" ".repeat(room.min(4)) + word];
        }
        let unbracketed = word.strip_prefix('(').unwrap_or(word);
        let id = self.id_at(unbracketed);
        if !id.is_empty() && unbracketed[id.len()..].trim_matches(PUNCTUATION).is_empty() {
            return vec![id.into()];
        }
        let (mut lines, mut line) = (Vec::new(), String::new());
        for c in word.chars() {
            if line.width() + c.width().unwrap_or(0) > width {
                lines.push(std::mem::take(&mut line));
            }
            line.push(c);
        }
        lines.push(line);
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn laid_out(text: &str, ids: &[&str]) -> String {
        let mut page = Page::new(Layout::default().width(24), ids.iter().copied());
        page.prose(text);
        page.text
    }

    #[test]
    fn a_line_goes_on_inside_its_tree() {
        assert_eq!(
            laid_out("  ├─ is used by a firewall of theirs", &[]),
            "  ├─ is used by a\n  │    firewall of\n  │    theirs\n"
        );
    }

    #[test]
    fn an_id_stays_whole_with_its_spaces_and_stands_alone_if_it_is_long() {
        let long = "arn:aws:iam::123456789012:policy/audit";
        assert_eq!(
            laid_out(&format!("policy audit ({long}), stays"), &[long]),
            format!("policy audit\n{long}\n  stays\n")
        );
        assert_eq!(
            laid_out(
                "the dns record Z1 api.b A goes",
                &["Z1 api.b A", "Z1 api.a A"]
            ),
            "the dns record\n  Z1 api.b A goes\n"
        );
    }

    #[test]
    fn other_long_words_are_broken_by_their_width_on_the_screen() {
        let text = laid_out(&"名".repeat(20), &[]);
        assert_eq!(text, format!("{}\n{}\n", "名".repeat(12), "名".repeat(8)));
    }
}
