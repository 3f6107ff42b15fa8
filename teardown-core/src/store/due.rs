//! A sweep's record that it has begun to delete an owner.

use std::{fs, io};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    StateDir, Tenure,
    lines::{Appender, Reader},
};
use crate::model::Key;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct DueRecord {
    /// When the owner was found due.
    pub(crate) at: Timestamp,
    /// The date of its newest resource.
    pub(crate) newest: Timestamp,
    /// The owner's resources that had no creation time. They distinguish it from a later owner with the same name.
    pub(crate) undated: Vec<Key>,
    /// If the owner had expired, the keys of the expiry tags that the sweep looked for.
    pub(crate) expired_by: Vec<String>,
    /// If the owner had expired, its resources that had no expiry tag.
    pub(crate) without_expiry: Vec<Key>,
}

impl StateDir {
    pub(crate) fn record_due(&self, tenure: &Tenure, record: &DueRecord) -> io::Result<()> {
        let file = super::open(&self.due_file(tenure), fs::File::options().append(true))?;
        let mut lines = Appender::new(file)?;
        lines.append(record)?;
        lines.flush(true)
    }

    pub(crate) fn due_record(&self, tenure: &Tenure) -> Option<DueRecord> {
        Reader::open(&self.due_file(tenure))?.records().last()
    }

    pub(crate) fn forget_due(&self, tenure: &Tenure) {
        let _ = fs::remove_file(self.due_file(tenure));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Never edit this: a new kind of line gets a new sample beside it.
    const SAMPLE: &str = include_str!("samples/due-v1.jsonl");

    #[test]
    fn the_sample_is_read_whole_and_written_as_it_is() {
        let line = SAMPLE.lines().last().unwrap();
        let record: DueRecord = serde_json::from_str(line).unwrap();
        assert_eq!(record.undated, [Key::new("ec2:vpc", "us-east-1", "vpc-1")]);
        assert_eq!(serde_json::to_string(&record).unwrap(), line);
    }
}
