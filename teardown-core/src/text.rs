//! Names and durations as people should see them.

use std::{borrow::Cow, time::Duration};

/// Escapes what would move the cursor, start a new line or reorder text, so that a name from a cloud stays a name.
///
/// ```
/// assert_eq!(teardown_core::printable("a\u{1b}[2J\n"), r"a\u{1b}[2J\n");
/// ```
pub fn printable(text: &str) -> Cow<'_, str> {
    let unsafe_char = |c: char| {
        c.is_control()
            || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(unsafe_char) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len() + 8);
    text.chars().for_each(|c| {
        if unsafe_char(c) {
            safe.extend(c.escape_default())
        } else {
            safe.push(c)
        }
    });
    safe.into()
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
