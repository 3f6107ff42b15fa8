//! Files of JSON lines that begin with their version. A partly written or unknown line is skipped.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write},
    os::unix::fs::FileExt,
    path::Path,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

const VERSION: u32 = 1;
const LONGEST_LINE: u64 = 16 << 20;
const LONGEST_LAST_LINE: u64 = 256 << 10;

#[derive(Serialize, Deserialize)]
struct Header {
    version: u32,
}

pub(super) struct Appender(BufWriter<File>);

impl Appender {
    pub(super) fn new(file: File) -> io::Result<Self> {
        let has_header = Reader::of(file.try_clone()?).is_some();
        let mut appender = Self(BufWriter::with_capacity(64 << 10, file));
        let mut last = [0];
        match appender
            .0
            .get_ref()
            .metadata()?
            .len()
            .checked_sub(1)
            .filter(|_| has_header)
        {
            Some(end) => {
                appender.0.get_ref().read_exact_at(&mut last, end)?;
                // Start a new line, so that the next record does not join a partly written one.
                appender
                    .0
                    .write_all(if last == *b"\n" { b"" } else { b"\n" })?;
            }
            None => {
                appender.0.get_ref().set_len(0)?;
                appender.append(&Header { version: VERSION })?;
            }
        }
        Ok(appender)
    }

    pub(super) fn append(&mut self, record: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer(&mut self.0, record)?;
        self.0.write_all(b"\n")
    }

    pub(super) fn flush(&mut self, to_disk: bool) -> io::Result<()> {
        self.0.flush()?;
        if to_disk {
            self.0.get_ref().sync_data()
        } else {
            Ok(())
        }
    }
}

pub(super) struct Reader(BufReader<File>);

impl Reader {
    /// `None` unless it is a file of this version.
    pub(super) fn open(path: &Path) -> Option<Self> {
        Self::of(path.is_file().then(|| File::open(path).ok())??)
    }

    fn of(file: File) -> Option<Self> {
        let mut reader = Self(BufReader::new(file));
        let header: Header = serde_json::from_slice(&reader.line()?).ok()?;
        (header.version == VERSION).then_some(reader)
    }

    fn line(&mut self) -> Option<Vec<u8>> {
        let mut line = Vec::new();
        (self
            .0
            .by_ref()
            .take(LONGEST_LINE)
            .read_until(b'\n', &mut line)
            .ok()?
            > 0)
        .then_some(line)
    }

    pub(super) fn records<T: DeserializeOwned>(mut self) -> impl Iterator<Item = T> {
        std::iter::from_fn(move || self.line())
            .filter_map(|line| serde_json::from_slice(&line).ok())
    }

    /// Reads only the end of the file.
    pub(super) fn last<T: DeserializeOwned>(mut self) -> Option<T> {
        let length = self.0.get_ref().metadata().ok()?.len();
        self.0
            .seek(SeekFrom::Start(length.saturating_sub(LONGEST_LAST_LINE)))
            .ok()?;
        serde_json::from_slice(&std::iter::from_fn(|| self.line()).last()?).ok()
    }
}
