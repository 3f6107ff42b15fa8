//! Refuses a rule that was meant to spare something, and that would spare nothing.

use std::collections::{BTreeSet, HashSet};

use super::Plan;
use crate::{StartError, ownership::KindPattern};

impl Plan {
    /// Returns warnings about rules that match nothing. The keep rules in `seen` are known to match elsewhere.
    pub(in crate::run) fn check_for_typos(
        &self,
        seen: &HashSet<usize>,
    ) -> Result<Vec<String>, StartError> {
        let at_stake = self
            .targets()
            .filter_map(|target| target.survey.as_ref())
            .any(|it| it.graph.has_work());
        Ok([
            self.check_keep_rules(seen, at_stake)?,
            self.check_skipped_kinds(at_stake)?,
        ]
        .concat())
    }

    fn check_keep_rules(
        &self,
        seen: &HashSet<usize>,
        at_stake: bool,
    ) -> Result<Vec<String>, StartError> {
        let (mut matched, mut warnings) = (seen.clone(), Vec::new());
        for (target, survey) in self
            .targets()
            .filter_map(|target| Some((target, target.survey.as_ref()?)))
        {
            matched.extend(
                target
                    .door
                    .rules
                    .matched_keeps(survey.decision.items.iter().map(|item| &*item.resource)),
            );
        }
        for (_, rule) in self
            .settings
            .keeps
            .iter()
            .enumerate()
            .filter(|(at, _)| !matched.contains(at))
        {
            if rule.must_match() && at_stake {
                return Err(StartError::UnmatchedKeep {
                    rule: rule.to_string(),
                });
            }
            warnings.push(format!("the keep rule {rule} matches nothing"));
        }
        Ok(warnings)
    }

    fn check_skipped_kinds(&self, at_stake: bool) -> Result<Vec<String>, StartError> {
        if self.settings.skipped_kinds.is_empty() {
            return Ok(Vec::new());
        }
        let declared: Vec<_> = self
            .targets()
            .map(|target| target.door.provider.kinds())
            .collect();
        let mut kinds: BTreeSet<&str> = declared.iter().flatten().map(String::as_str).collect();
        for survey in self.targets().filter_map(|target| target.survey.as_ref()) {
            kinds.extend(
                survey
                    .decision
                    .items
                    .iter()
                    .map(|item| item.resource.key.kind()),
            );
            kinds.extend(survey.skipped_gaps.iter().map(String::as_str));
        }
        let mut warnings = Vec::new();
        for glob in &self.settings.skipped_kinds {
            let pattern = KindPattern::new(glob);
            if kinds.iter().any(|kind| pattern.matches(kind)) {
                continue;
            }
            // With its service or group it may well be a standing rule, for a kind that is not there today.
            let cannot_exist =
                !glob.contains([':', '.']) && declared.iter().all(|kinds| !kinds.is_empty());
            let nearest = nearest(glob, &kinds).map(String::from);
            if at_stake && (cannot_exist || nearest.is_some()) {
                return Err(StartError::UnknownKind {
                    glob: glob.clone(),
                    nearest,
                });
            }
            warnings.push(format!("the skipped kind {glob} matches nothing"));
        }
        Ok(warnings)
    }
}

/// The kind of which `glob` is the plural or a slip of the hand.
fn nearest<'k>(glob: &str, kinds: &BTreeSet<&'k str>) -> Option<&'k str> {
    let glob = glob.to_lowercase().replace("ies", "y");
    let most_edits = if glob.len() < 8 { 1 } else { 2 };
    let edits = |kind| {
        KindPattern::spellings(kind)
            .map(|spelling| strsim::osa_distance(&glob, spelling))
            .min()
    };
    // `fsx:file-system` is no slip for `efs:file-system`.
    let is_of_its_service = |kind: &&&str| {
        let services = glob.split_once(':').zip(kind.split_once(':'));
        services.is_none_or(|((given, _), (own, _))| {
            own.starts_with(given) || strsim::osa_distance(given, own) <= 1
        })
    };
    let (edits, kind) = kinds
        .iter()
        .filter(is_of_its_service)
        .filter_map(|&kind| Some((edits(kind)?, kind)))
        .min()?;
    (edits <= most_edits).then_some(kind)
}
