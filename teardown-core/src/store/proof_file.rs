//! Reads what earlier runs wrote down for one owner.

use jiff::Timestamp;

use super::{StateDir, Tenure, lines::Reader};
use crate::model::ProofLine;

impl StateDir {
    pub(crate) fn proof_lines(&self, tenure: &Tenure) -> Vec<ProofLine> {
        let reader = Reader::open(&self.proofs_file(tenure));
        reader.into_iter().flat_map(Reader::records).collect()
    }

    /// When an earlier run last verified this stage.
    pub(crate) fn verified_at(&self, stage: &Tenure) -> Option<Timestamp> {
        self.proof_lines(stage)
            .into_iter()
            .rev()
            .find_map(|line| match line {
                ProofLine::Verified(time) => Some(time),
                _ => None,
            })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::ProofLine;

    /// Never edit this: a new kind of line gets a new sample beside it.
    const SAMPLE: &str = include_str!("samples/proofs-v1.jsonl");

    #[test]
    fn every_kind_of_line_is_read_whole_and_written_as_in_the_sample() {
        for text in SAMPLE.lines().skip(1) {
            let stored: Value = serde_json::from_str(text).unwrap();
            let line: ProofLine = serde_json::from_str(text).unwrap();
            assert_eq!(serde_json::to_value(line).unwrap(), stored);
        }
    }
}
