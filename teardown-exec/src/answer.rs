//! Reads what a command printed as one JSON object.

use serde::de::DeserializeOwned;
use teardown_core::{ErrorKind, Result};

use crate::{
    output::without_secrets,
    protocol::{VERSION, Versioned},
    runner::Ran,
};

const QUOTED_CHARACTERS: usize = 200;

pub(crate) fn parse<T: DeserializeOwned>(ran: &Ran) -> Result<T> {
    if ran.code() != Some(0) {
        return Err(ran.failure());
    }
    let json = ran
        .answer
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(&ran.answer);
    let excerpt = |bytes: &[u8]| -> String {
        without_secrets(&bytes[..bytes.len().min(16 << 10)])
            .trim()
            .chars()
            .take(QUOTED_CHARACTERS)
            .collect()
    };
    let refuse = |error: serde_json::Error| {
        let what = match error.is_data() {
            true => format!(
                "gave a wrong answer: {}",
                excerpt(error.to_string().as_bytes())
            ),
            false if json.trim_ascii().is_empty() => "printed no answer".into(),
            false => format!(
                "printed something other than one JSON object ({error}): {:?}",
                excerpt(json)
            ),
        };
        ran.error(ErrorKind::Invalid, &what)
            .with_hint("A plugin prints its answer on stdout, and all else on stderr.")
    };
    match serde_json::from_slice(json).map_err(refuse)? {
        Versioned { protocol: VERSION } => serde_json::from_slice(json).map_err(refuse),
        Versioned { protocol } => Err(ran.error(
            ErrorKind::Unsupported,
            &format!("speaks protocol {protocol}, and teardown speaks {VERSION}"),
        )),
    }
}
