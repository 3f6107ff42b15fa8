//! Errors that show the line, and suggest the nearest valid word.

use std::ops::Range;

/// A key that only the top of the file has.
const TOP_LEVEL_KEY: &str = "skip-kinds";

/// A TOML error as one line. `tables` are the keys at the top of the file that its parser does not know.
pub(super) fn describe(error: &toml::de::Error, text: &str, tables: &[&str]) -> String {
    let message = error.message().trim();
    let cause = match message
        .strip_prefix("unknown field `")
        .and_then(|rest| rest.split_once("`, expected "))
    {
        Some((key, expected)) => {
            let mut keys: Vec<&str> = expected.split('`').skip(1).step_by(2).collect();
            if keys.contains(&TOP_LEVEL_KEY) {
                keys.extend(tables);
            }
            unknown("key", key, keys)
        }
        None => message.replace("missing field", "missing key"),
    };
    at(error.span(), text, cause)
}

/// Puts the line before the cause.
pub(super) fn at(span: Option<Range<usize>>, text: &str, cause: String) -> String {
    let Some(before) = span.and_then(|span| text.get(..span.start)) else {
        return cause;
    };
    let number = before.matches('\n').count();
    // The rest of the line is a value, which may be a secret.
    let line = text.split('\n').nth(number).unwrap_or_default().trim();
    let start: String = line
        .split_inclusive('=')
        .next()
        .unwrap_or_default()
        .chars()
        .take(60)
        .collect();
    let rest = if start.len() < line.len() { " ..." } else { "" };
    let lookalike = line
        .chars()
        .find(|c| !c.is_ascii() && (c.is_whitespace() || "\u{200b}‘’“”".contains(*c)));
    let hint = lookalike.map(|c| {
        format!(
            "; the line has U+{:04X}, which is not a plain space or quote",
            u32::from(c)
        )
    });
    format!(
        "line {} ({start}{rest}): {cause}{}",
        number + 1,
        hint.unwrap_or_default()
    )
}

pub(super) fn unknown<'a>(
    what: &str,
    wrong: &str,
    right: impl IntoIterator<Item = &'a str>,
) -> String {
    let right: Vec<_> = right.into_iter().collect();
    let likeness = |word: &str| strsim::jaro_winkler(&wrong.to_lowercase(), word);
    let nearest = right
        .iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let advice = nearest.map(|word| format!("; the nearest is `{word}`, of: {}", right.join(", ")));
    format!("unknown {what} `{wrong}`{}", advice.unwrap_or_default())
}
