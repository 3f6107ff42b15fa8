//! Reads small text files in the encodings that editors really save, and limits the size of what is read.

use std::{fs::File, io::Read, marker::PhantomData, path::Path};

use encoding_rs::Encoding;
use serde::de::{DeserializeOwned, DeserializeSeed};

use crate::model::{Error, ErrorKind, StartError};

/// The most bytes that a provider should read of one HTTP reply: 128 MiB.
pub const LARGEST_REPLY: usize = 128 << 20;

/// The error for a reply of more than [`LARGEST_REPLY`] bytes. It is not tried again.
pub fn reply_too_large() -> Error {
    let cause = format!(
        "the reply is larger than the limit of {} MiB",
        LARGEST_REPLY >> 20
    );
    Error::new(ErrorKind::Invalid, cause).with_hint("Check the endpoint, and any proxy before it.")
}

/// Reads UTF-8, or UTF-16 with or without a byte order mark, refusing a file of more than `max_bytes`.
///
/// It also refuses a blank file. UTF-16 without a mark must have an ASCII character, such as a line end.
pub fn read_text(path: &Path, max_bytes: u64) -> Result<String, StartError> {
    let text = read_text_or_blank(path, max_bytes)?;
    if text.trim().is_empty() {
        return Err(StartError::Input(format!("{}: is empty", path.display())));
    }
    Ok(text)
}

/// Like [`read_text`], but the file may be blank.
pub fn read_text_or_blank(path: &Path, max_bytes: u64) -> Result<String, StartError> {
    let source = path.display().to_string();
    let file = File::open(path)
        .map_err(|error| StartError::Input(format!("{source}: cannot be read: {error}")))?;
    read_stream(&source, file, max_bytes)
}

/// Like [`read_text_or_blank`], but reads from a stream. `source` names the stream in errors.
pub fn read_stream(source: &str, stream: impl Read, max_bytes: u64) -> Result<String, StartError> {
    let refuse = |cause: String| StartError::Input(format!("{source}: {cause}"));
    let mut bytes = Vec::new();
    stream
        .take(max_bytes.saturating_add(1))
        .read_to_end(&mut bytes)
        .map_err(|error| refuse(format!("cannot be read: {error}")))?;
    if bytes.len() as u64 > max_bytes {
        return Err(refuse(format!(
            "is larger than the limit of {max_bytes} bytes"
        )));
    }
    let (encoding, skip) = Encoding::for_bom(&bytes).unwrap_or((unmarked_encoding(&bytes), 0));
    let text = encoding
        .decode_without_bom_handling_and_without_replacement(&bytes[skip..])
        .filter(|text| !text.contains('\0'))
        .ok_or_else(|| refuse("is not UTF-8 or UTF-16 text; save it as UTF-8".into()))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Guesses the encoding of text that has no byte order mark. UTF-8 text has no zero bytes. In UTF-16, the high byte of
/// every ASCII character is zero.
fn unmarked_encoding(bytes: &[u8]) -> &'static Encoding {
    let zeros_from = |start| {
        bytes
            .iter()
            .skip(start)
            .step_by(2)
            .filter(|&&byte| byte == 0)
            .count()
    };
    match (zeros_from(0), zeros_from(1)) {
        (0, 0) => encoding_rs::UTF_8,
        (even, odd) if even > odd => encoding_rs::UTF_16BE,
        _ => encoding_rs::UTF_16LE,
    }
}

/// Reads a JSON file with [`read_text`]. An error names the field and the line. Nesting is limited to 128 levels.
pub fn read_json<T: DeserializeOwned>(path: &Path, max_bytes: u64) -> Result<T, StartError> {
    parse_json(
        &path.display().to_string(),
        &read_text(path, max_bytes)?,
        PhantomData,
    )
}

/// Parses JSON as [`read_json`] does. `source` names it in errors, and `seed` is usually [`PhantomData`].
pub fn parse_json<'a, S: DeserializeSeed<'a>>(
    source: &str,
    text: &'a str,
    seed: S,
) -> Result<S::Value, StartError> {
    let refuse = |field: String, error: serde_json::Error| {
        let cause = match error.classify() {
            serde_json::error::Category::Eof => "is cut short".to_owned(),
            serde_json::error::Category::Data if field != "." => format!("has a wrong `{field}`"),
            serde_json::error::Category::Data => "has the wrong content".to_owned(),
            _ => "is not valid JSON".to_owned(),
        };
        StartError::Input(format!("{source}: {cause}: {error}"))
    };
    let mut json = serde_json::Deserializer::from_str(text);
    let mut track = serde_path_to_error::Track::new();
    let value = seed.deserialize(serde_path_to_error::Deserializer::new(
        &mut json, &mut track,
    ));
    let value = value.map_err(|error| refuse(track.path().to_string(), error))?;
    json.end().map_err(|error| refuse(".".into(), error))?;
    Ok(value)
}

#[cfg(test)]
mod tests {
    use super::read_text;

    #[test]
    fn utf_16_needs_no_mark_whatever_it_begins_with() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for text in ["name = 1", "é = 1\n", "имя\n", "中文 一\n"] {
            for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
                let bytes: Vec<u8> = text.encode_utf16().flat_map(to_bytes).collect();
                std::fs::write(&file, bytes).unwrap();
                assert_eq!(read_text(file.path(), 100).unwrap(), text);
            }
        }
    }
}
