//! The file of `--log-file`, which has every event whatever the console shows.

use std::{
    fs::File,
    io::Write,
    path::{Path, PathBuf},
    sync::Once,
};

use teardown_core::Level;

use super::{Watched, log_without_waiting, streams::dated_line};
use crate::{
    command_line,
    failure::Failure,
    report_file::{check_own, stream_behind},
};

#[derive(Debug)]
pub(crate) struct LogFile {
    path: PathBuf,
    file: File,
    warning: Once,
}

impl LogFile {
    /// `others` are the command's other files.
    pub(crate) fn open(
        path: Option<&Path>,
        others: &[Option<&Path>],
    ) -> Result<Option<Self>, Failure> {
        let Some(path) = path else { return Ok(None) };
        check_own(path, others)?;
        let opened = stream_behind(path)
            .map_or_else(|| File::options().append(true).create(true).open(path), Ok);
        let file = opened.map_err(|error| {
            Failure::usage(format!(
                "{} cannot be written: {}",
                path.display(),
                error.kind()
            ))
        })?;
        Ok(Some(Self {
            path: path.into(),
            file,
            warning: Once::new(),
        }))
    }

    pub(super) fn begin(&self) {
        let command = command_line::without_secrets().join(" ");
        self.add(
            Level::Info,
            &format!("teardown {} runs as: {command}", env!("CARGO_PKG_VERSION")),
        );
    }

    pub(super) fn add(&self, level: Level, message: &str) {
        if let Err(error) = Watched(&self.file).write_all(dated_line(level, message).as_bytes()) {
            let warning = format!(
                "The log in {} is not complete: {}",
                self.path.display(),
                error.kind()
            );
            self.warning
                .call_once(|| log_without_waiting(Level::Warn, &warning));
        }
    }
}
