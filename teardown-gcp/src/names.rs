//! Checks the names that users give.

use teardown_core::StartError;

const LONGEST_NAME: usize = 63;

fn is_name_character(c: char) -> bool {
    c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-'
}

fn check(
    field: &str,
    text: &str,
    allowed: impl Fn(char) -> bool,
    alphabet: &str,
) -> Result<String, String> {
    match text.trim() {
        "" => Err(format!("{field} is empty")),
        text if text.chars().count() > LONGEST_NAME => {
            Err(format!("{field} is longer than {LONGEST_NAME} characters"))
        }
        text if text.chars().all(allowed) => Ok(text.into()),
        text => Err(format!("{field} is {text:?}, but may hold only {alphabet}")),
    }
}

pub(crate) fn check_name(field: &str, text: &str) -> Result<String, String> {
    check(
        field,
        text,
        is_name_character,
        "lower-case letters, digits and dashes",
    )
}

pub(crate) fn check_project(field: &str, text: &str) -> Result<String, String> {
    // Old projects are called `example.com:name`.
    let scoped = text.contains(':');
    let allowed = |c| is_name_character(c) || (scoped && matches!(c, '.' | ':'));
    match check(
        field,
        text,
        allowed,
        "lower-case letters, digits and dashes",
    )? {
        id if id.contains(|c: char| c.is_ascii_lowercase()) => Ok(id),
        number => Err(format!(
            "{field} is {number:?}; give the project's id, not its number"
        )),
    }
}

/// Gives it in lower case, without a final dot.
pub(crate) fn check_domain(field: &str, text: &str) -> Result<String, String> {
    let domain = text.trim().trim_end_matches('.').to_ascii_lowercase();
    let is_label = |label| check_name("", label).as_deref() == Ok(label);
    if domain.split('.').all(is_label) {
        Ok(domain)
    } else {
        Err(format!("{field} is {text:?}, which is not a domain name"))
    }
}

pub(crate) fn check_label(part: &str, text: &str) -> Result<String, StartError> {
    let allowed = |c: char| (c.is_alphanumeric() && !c.is_uppercase()) || matches!(c, '-' | '_');
    check(
        &format!("a label's {part}"),
        text,
        allowed,
        "lower-case letters, digits, dashes and underscores",
    )
    .map_err(StartError::Input)
}
