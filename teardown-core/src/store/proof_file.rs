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
