//! Keeps a bounded part of what a command prints.

use std::sync::{Mutex, PoisonError};

use tokio::io::{AsyncRead, AsyncReadExt};

const KEPT_BYTES: usize = 16 << 10;
const SHOWN_CHARACTERS: usize = 1000;
const SHOWN_LINES: usize = 10;
const SECRET_WORDS: [&str; 5] = ["SECRET", "TOKEN", "PASSW", "KEY", "CREDENTIAL"];
const SHORTEST_SECRET: usize = 6;

/// The last bytes that one or two streams printed.
#[derive(Default)]
pub(crate) struct Tail(Mutex<Vec<u8>>);

impl Tail {
    pub(crate) async fn follow(&self, stream: Option<impl AsyncRead + Unpin>) {
        let Some(mut stream) = stream else { return };
        let mut chunk = vec![0; 64 << 10];
        while let Ok(length @ 1..) = stream.read(&mut chunk).await {
            let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            kept.extend_from_slice(&chunk[..length]);
            let excess = kept.len().saturating_sub(KEPT_BYTES);
            kept.drain(..excess);
        }
    }

    /// The last lines, joined into one line.
    pub(crate) fn into_text(self) -> String {
        let text = without_secrets(&self.0.into_inner().unwrap_or_else(PoisonError::into_inner));
        let lines: Vec<_> = text
            .split(['\n', '\r'])
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .collect();
        let text = lines[lines.len().saturating_sub(SHOWN_LINES)..].join(" | ");
        match text.char_indices().nth_back(SHOWN_CHARACTERS - 1) {
            Some((cut @ 1.., _)) => format!("...{}", &text[cut..]),
            _ => text,
        }
    }
}

/// Hides the values of those environment variables whose names suggest a secret, since scripts echo them.
pub(crate) fn without_secrets(bytes: &[u8]) -> String {
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let mut secrets: Vec<_> = variables
        .filter(|(name, _)| {
            SECRET_WORDS
                .iter()
                .any(|word| name.to_ascii_uppercase().contains(word))
        })
        .filter(|(_, value)| value.len() >= SHORTEST_SECRET)
        .collect();
    secrets.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
    let text = String::from_utf8_lossy(bytes).into_owned();
    secrets.iter().fold(text, |text, (name, value)| {
        text.replace(value, &format!("[${name}]"))
    })
}
