//! Reads small text files as people really save them.

use std::{fs::File, io::Read, path::Path};

use serde::de::DeserializeOwned;

use crate::StartError;

/// Reads UTF-8, or UTF-16 with or without a byte order mark, refusing a file of more than `max_bytes`.
pub fn read_text(path: &Path, max_bytes: u64) -> Result<String, StartError> {
    let refuse = |cause: String| StartError::Input(format!("{}: {cause}", path.display()));
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| {
            file.take(max_bytes.saturating_add(1))
                .read_to_end(&mut bytes)
        })
        .map_err(|error| refuse(format!("cannot be read: {error}")))?;
    if bytes.len() as u64 > max_bytes {
        return Err(refuse(format!(
            "is larger than the limit of {max_bytes} bytes"
        )));
    }
    let (encoding, skip) = encoding_rs::Encoding::for_bom(&bytes).unwrap_or(match bytes[..] {
        [1..=127, 0, ..] => (encoding_rs::UTF_16LE, 0),
        [0, 1..=127, ..] => (encoding_rs::UTF_16BE, 0),
        _ => (encoding_rs::UTF_8, 0),
    });
    let text = encoding
        .decode_without_bom_handling_and_without_replacement(&bytes[skip..])
        .filter(|text| !text.contains('\0'))
        .ok_or_else(|| refuse("is not UTF-8 or UTF-16 text; save it as UTF-8".into()))?;
    match text.trim_start_matches('\u{feff}') {
        text if text.trim().is_empty() => Err(refuse("is empty".into())),
        text => Ok(text.to_owned()),
    }
}

/// Reads a JSON file with [`read_text`]. An error names the field and the line. Nesting is limited to 128 levels.
pub fn read_json<T: DeserializeOwned>(path: &Path, max_bytes: u64) -> Result<T, StartError> {
    let text = read_text(path, max_bytes)?;
    let refuse = |field: String, error: serde_json::Error| {
        let cause = match error.classify() {
            serde_json::error::Category::Eof => "is cut short".to_owned(),
            serde_json::error::Category::Data if field != "." => format!("has a wrong `{field}`"),
            serde_json::error::Category::Data => "has the wrong content".to_owned(),
            _ => "is not valid JSON".to_owned(),
        };
        StartError::Input(format!("{}: {cause}: {error}", path.display()))
    };
    let mut json = serde_json::Deserializer::from_str(&text);
    let value = serde_path_to_error::deserialize(&mut json)
        .map_err(|error| refuse(error.path().to_string(), error.into_inner()))?;
    json.end().map_err(|error| refuse(".".into(), error))?;
    Ok(value)
}
