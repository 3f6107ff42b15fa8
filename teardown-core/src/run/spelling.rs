//! Refuses a keep or skip rule that matches nothing, since it is probably a typo.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    model::{Keep, KindPattern, Kinds, Listing, Options, StartError},
    provider::Plugin,
};

/// What all of a run's listings so far say about its keep rules and skipped kinds.
#[derive(Debug)]
pub(super) struct Spelling {
    options: Arc<Options>,
    unmatched_keeps: Vec<Keep>,
    /// Every kind that has been listed, declared or skipped.
    kinds: BTreeSet<String>,
    /// For each provider that has been listed, whether it declares its kinds.
    declares_kinds: BTreeMap<Arc<str>, bool>,
    first_gap: Option<String>,
    refusal: Option<StartError>,
    has_allowed_changes: bool,
}

impl Spelling {
    pub(super) fn new(options: Arc<Options>) -> Self {
        Self {
            unmatched_keeps: options.keeps.clone(),
            options,
            kinds: BTreeSet::new(),
            declares_kinds: BTreeMap::new(),
            first_gap: None,
            refusal: None,
            has_allowed_changes: false,
        }
    }

    pub(super) fn note_kinds(&mut self, kinds: impl IntoIterator<Item = String>) {
        self.kinds.extend(kinds);
    }

    pub(super) fn note_listing(
        &mut self,
        listing: &Listing,
        listed_kinds: &Kinds,
        plugin: &Plugin,
    ) {
        if let Some(gap) = listing.gaps.first() {
            self.first_gap
                .get_or_insert_with(|| format!("{}: {}", plugin.name, gap.error));
        }
        self.unmatched_keeps
            .retain(|rule| !listing.resources.iter().any(|it| rule.matches(it)));
        if self.globs().next().is_some() {
            let declared = plugin.kinds();
            self.declares_kinds
                .insert(plugin.name.clone(), !declared.is_empty());
            self.note_kinds(declared);
            self.note_kinds(listed_kinds.names().map(String::from));
        }
    }

    /// Called before each pass. It can refuse only before the run's first change.
    pub(super) fn allows_changes(&mut self) -> bool {
        if !self.has_allowed_changes && self.refusal.is_none() {
            self.refusal = self.check().err();
            self.has_allowed_changes = self.refusal.is_none();
        }
        self.has_allowed_changes
    }

    pub(super) fn has_refused(&self) -> bool {
        self.refusal.is_some()
    }

    /// Refuses the first rule that looks like a typo.
    pub(super) fn check(&self) -> Result<(), StartError> {
        if let Some(rule) = self.unmatched_keeps.iter().find(|rule| rule.must_match()) {
            return Err(StartError::UnmatchedKeep {
                rule: rule.to_string(),
                gap: self.first_gap.clone(),
            });
        }
        for glob in self.unmatched_kinds() {
            // A kind that is written with its service or group may be a deliberate rule for a kind that is absent
            // today.
            let cannot_exist = !glob.contains([':', '.'])
                && self.declares_kinds.values().all(|&declares| declares);
            let nearest = nearest(glob, &self.kinds).map(String::from);
            if cannot_exist || nearest.is_some() {
                return Err(StartError::UnknownKind {
                    glob: glob.clone(),
                    nearest,
                });
            }
        }
        Ok(())
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        if let Some(refusal) = &self.refusal {
            return vec![refusal.to_string()];
        }
        let keeps = self
            .unmatched_keeps
            .iter()
            .map(|rule| format!("the keep rule {rule} matches nothing"));
        let only = &self.options.only_kinds;
        let kinds = self.unmatched_kinds().map(|glob| {
            let role = if only.contains(glob) {
                "chosen"
            } else {
                "skipped"
            };
            format!("the {role} kind {glob} matches nothing")
        });
        let narrowed =
            (!only.is_empty()).then(|| format!("every kind is skipped but {}", only.join(", ")));
        keeps.chain(kinds).chain(narrowed).collect()
    }

    fn globs(&self) -> impl Iterator<Item = &String> {
        self.options
            .skipped_kinds
            .iter()
            .chain(&self.options.only_kinds)
    }

    fn unmatched_kinds(&self) -> impl Iterator<Item = &String> {
        self.globs().filter(|glob| {
            let pattern = KindPattern::new(glob);
            !self.kinds.iter().any(|kind| pattern.matches(kind))
        })
    }
}

/// The kind of which `glob` is the plural or a misspelling.
fn nearest<'k>(glob: &str, kinds: &'k BTreeSet<String>) -> Option<&'k str> {
    let glob = glob.to_lowercase().replace("ies", "y");
    let most_edits = if glob.len() < 8 { 1 } else { 2 };
    let edits = |kind| {
        KindPattern::spellings(kind)
            .map(|spelling| strsim::osa_distance(&glob, spelling))
            .min()
    };
    // `fsx:file-system` is not a misspelling of `efs:file-system`.
    let is_of_its_service = |kind: &&str| {
        let services = glob.split_once(':').zip(kind.split_once(':'));
        services.is_none_or(|((given, _), (own, _))| {
            own.starts_with(given) || strsim::osa_distance(given, own) <= 1
        })
    };
    let (edits, kind) = kinds
        .iter()
        .map(String::as_str)
        .filter(is_of_its_service)
        .filter_map(|kind| Some((edits(kind)?, kind)))
        .min()?;
    (edits <= most_edits).then_some(kind)
}
