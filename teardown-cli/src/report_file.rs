//! A JSON file that is checked before the run and written whole after it.

use std::{
    fs::{File, Permissions},
    io::{self, BufWriter, Write},
    os::{
        fd::AsFd,
        unix::fs::{MetadataExt, PermissionsExt},
    },
    path::{Path, PathBuf},
};

use serde::Serialize;
use tempfile::NamedTempFile;

use crate::{console::Watched, failure::Failure};

#[derive(Debug)]
pub(crate) struct ReportFile(PathBuf);

/// Refuses to write to a cluster's metadata, or to a file that is among the `others` of the same command.
pub(crate) fn check_own(path: &Path, others: &[Option<&Path>]) -> Result<(), Failure> {
    let resolved = |path: &Path| {
        path.canonicalize()
            .or_else(|_| std::path::absolute(path))
            .ok()
    };
    let is_shared = others
        .iter()
        .flatten()
        .any(|other| resolved(other) == resolved(path));
    let fault = if resolved(path).is_some_and(|it| it.ends_with("metadata.json")) {
        "would overwrite a cluster's metadata"
    } else if is_shared && stream_behind(path).is_none() {
        "is given twice, and would be overwritten"
    } else {
        return Ok(());
    };
    Err(Failure::usage(format!("{} {fault}", path.display())))
}

/// Returns stdout or stderr, if `path` is the file behind that stream. Opening the file again would lose or overwrite
/// its content.
pub(crate) fn stream_behind(path: &Path) -> Option<File> {
    let named = path.metadata().ok()?;
    let streams = [
        io::stdout().as_fd().try_clone_to_owned(),
        io::stderr().as_fd().try_clone_to_owned(),
    ];
    let is_named = |stream: &File| {
        stream
            .metadata()
            .is_ok_and(|it| (it.dev(), it.ino()) == (named.dev(), named.ino()))
    };
    streams.into_iter().flatten().map(File::from).find(is_named)
}

impl ReportFile {
    /// Fails now, rather than after the deletes, if the file cannot be written.
    pub(crate) fn check(
        path: Option<&Path>,
        others: &[Option<&Path>],
    ) -> Result<Option<Self>, Failure> {
        let Some(path) = path else { return Ok(None) };
        check_own(path, others)?;
        let file = Self(path.canonicalize().unwrap_or_else(|_| path.into()));
        let probe = match file.0.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            true => Err(io::ErrorKind::IsADirectory.into()),
            false if file.is_special() || stream_behind(&file.0).is_some() => Ok(()),
            false => file.draft().map(drop),
        };
        probe.map_err(|error| Failure::usage(file.cannot_write(&error)))?;
        Ok(Some(file))
    }

    pub(crate) fn write(&self, value: &impl Serialize) -> Result<(), Failure> {
        self.write_with(|file| write_json(file, value))
    }

    pub(crate) fn write_text(&self, text: &str) -> Result<(), Failure> {
        self.write_with(|file| Watched(file).write_all(text.as_bytes()))
    }

    fn write_with(&self, fill: impl Fn(&File) -> io::Result<()>) -> Result<(), Failure> {
        let written = if let Some(stream) = stream_behind(&self.0) {
            fill(&stream)
        } else if self.is_special() {
            File::create(&self.0).and_then(|file| fill(&file))
        } else {
            self.draft().and_then(|draft| {
                fill(draft.as_file())?;
                draft
                    .persist(&self.0)
                    .map(drop)
                    .map_err(|failed| failed.error)
            })
        };
        written.map_err(|error| Failure::other(self.cannot_write(&error)))
    }

    /// A pipe or device, which must not be replaced.
    fn is_special(&self) -> bool {
        self.0.exists() && !self.0.is_file()
    }

    fn draft(&self) -> io::Result<NamedTempFile> {
        let directory = self
            .0
            .parent()
            .filter(|parent| !parent.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(directory)
    }

    fn cannot_write(&self, error: &io::Error) -> String {
        format!("{} cannot be written: {}", self.0.display(), error.kind())
    }
}

fn write_json(file: &File, value: &impl Serialize) -> io::Result<()> {
    let mut out = BufWriter::new(Watched(file));
    serde_json::to_writer_pretty(&mut out, value)?;
    out.write_all(b"\n")?;
    out.flush()
}
