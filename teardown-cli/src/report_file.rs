//! A JSON file that is checked before the run and written whole after it.

use std::{
    fs::{File, Permissions},
    io::{self, BufWriter, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use serde::Serialize;
use tempfile::NamedTempFile;

use crate::failure::Failure;

#[derive(Debug)]
pub(crate) struct ReportFile(PathBuf);

impl ReportFile {
    /// Fails now, rather than after the deletes, if the file cannot be written.
    pub(crate) fn check(path: &Path) -> Result<Self, Failure> {
        let file = Self(path.canonicalize().unwrap_or_else(|_| path.into()));
        if file
            .0
            .file_name()
            .is_some_and(|name| name == "metadata.json")
        {
            return Err(Failure::usage(format!(
                "{} would overwrite a cluster's metadata",
                path.display()
            )));
        }
        let probe = match file.0.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            true => Err(io::ErrorKind::IsADirectory.into()),
            false if file.is_special() => Ok(()),
            false => file.draft().map(drop),
        };
        probe.map_err(|error| Failure::usage(file.cannot_write(&error)))?;
        Ok(file)
    }

    pub(crate) fn write(&self, value: &impl Serialize) -> Result<(), Failure> {
        self.write_with(|file| write_json(file, value))
    }

    pub(crate) fn write_text(&self, text: &str) -> Result<(), Failure> {
        self.write_with(|mut file| file.write_all(text.as_bytes()))
    }

    fn write_with(&self, fill: impl Fn(&File) -> io::Result<()>) -> Result<(), Failure> {
        let written = if self.is_special() {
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
    let mut out = BufWriter::new(file);
    serde_json::to_writer_pretty(&mut out, value)?;
    out.write_all(b"\n")?;
    out.flush()
}
