//! Names and durations as people should see them.

use std::{borrow::Cow, fmt::Display, time::Duration};

use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

/// How many resources a list names. It is enough to act on, and keeps a report linear in size.
pub(crate) const MOST_NAMED: usize = 20;

/// The first few of `all`, and how many more there are.
pub(crate) fn name_some(mut all: impl Iterator<Item = impl Display>) -> String {
    let named = all.by_ref().take(MOST_NAMED);
    let mut names: Vec<String> = named.map(|it| it.to_string()).collect();
    if let more @ 1.. = all.count() {
        names.push(format!("and {more} more"));
    }
    names.join(", ")
}

/// Escapes the characters that would move the cursor, start a new line or reorder text, so that a name from a cloud is
/// safe to print.
///
/// ```
/// assert_eq!(teardown_core::printable("a\u{1b}[2J\n"), r"a\u{1b}[2J\n");
/// ```
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if is_unprintable(c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe.into()
}

fn is_unprintable(c: char) -> bool {
    use GeneralCategory::{Control, Format, LineSeparator, ParagraphSeparator};
    !matches!(c, ' '..='~')
        && matches!(
            c.general_category(),
            Control | Format | LineSeparator | ParagraphSeparator
        )
}

/// A duration at the precision that a person cares about.
///
/// ```
/// assert_eq!(teardown_core::brief(std::time::Duration::from_millis(72_400)), "1m12s");
/// ```
pub fn brief(duration: Duration) -> String {
    let seconds = duration.as_secs();
    match seconds {
        0 => format!("{}ms", duration.as_millis()),
        1..10 if duration.subsec_millis() >= 100 => {
            format!("{seconds}.{}s", duration.subsec_millis() / 100)
        }
        1..60 => format!("{seconds}s"),
        60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        3600..86_400 => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
        _ => format!("{}d{:02}h", seconds / 86_400, seconds / 3600 % 24),
    }
}
