//! What holds a Helm release, and what it leaves behind.

use teardown_core::{Error, ErrorKind, Key};

use super::{Survey, notes::some_of, obstacles::Obstacles};
use crate::{
    api::kind,
    blockers::SKIP_HOOKS,
    helm::Release,
    listed::{Standing, key_of},
    target::Reference,
};

impl Obstacles {
    pub(super) fn in_releases(&mut self, survey: &Survey<'_>) {
        for release in &survey.snapshot.listed.releases {
            let Some(veto) = survey.veto(release) else {
                continue;
            };
            // A record that is kept cannot hold the rest.
            let held: Vec<usize> = match release
                .records
                .last()
                .and_then(|key| survey.snapshot.find(key))
            {
                Some(record) if survey.selection.is_going(record) => vec![record],
                _ => survey
                    .members(release)
                    .filter(|&at| {
                        survey.selection.is_going(at) && !survey.object(at).is_terminating()
                    })
                    .collect(),
            };
            self.vetoes
                .extend(held.into_iter().map(|at| (at, veto.clone())));
        }
    }
}

impl Survey<'_> {
    fn veto(&self, release: &Release) -> Option<Error> {
        let by_helm = format!(
            "Run `helm uninstall {} --namespace {}`.",
            release.name, release.namespace
        );
        let standings: Vec<_> = self
            .members(release)
            .filter_map(|at| self.job.standing(self.object(at)))
            .collect();
        if standings.iter().any(|it| *it != Standing::Unmarked) {
            self.job.memory.note_marked(&release.name);
        }
        // Helm before 3.2 marked nothing. Once this run has begun, only what is unmarked may well be left.
        if !standings.is_empty() && !self.job.memory.was_marked(&release.name) {
            let cause = "none of the release's objects has Helm's marks, so nothing shows that they are still its own";
            return Some(Error::new(ErrorKind::Protected, cause).with_hint(by_helm));
        }
        let hooks = some_of(release.delete_hooks.clone())?;
        let cause = format!(
            "release {} has hooks that teardown does not run: {hooks}",
            release.name
        );
        Some(
            Error::new(ErrorKind::Protected, cause)
                .with_hint(by_helm)
                .with_remedy(SKIP_HOOKS),
        )
    }

    /// The newest record of the release that an object is part of, or is an older record of.
    pub(super) fn newest_record(&self, at: usize) -> Option<usize> {
        let release = self.snapshot.listed.release_of(&self.object(at).key)?;
        self.snapshot
            .find(release.records.last()?)
            .filter(|&newest| newest != at)
    }

    /// A record that rides with its namespace is in no phase, so this orders what lies elsewhere before it.
    pub(super) fn precedes_record(&self, at: usize, newest: usize) -> bool {
        let key = &self.object(at).key;
        self.snapshot.listed.record_of(key).is_some()
            || kind::place_of(key) != self.object(newest).key.scope()
    }

    /// The objects that exist, of those that a release lists.
    fn members<'s>(&'s self, release: &'s Release) -> impl Iterator<Item = usize> {
        self.existing(release, &release.objects)
    }

    fn existing<'s>(
        &'s self,
        release: &'s Release,
        objects: &'s [Reference],
    ) -> impl Iterator<Item = usize> {
        objects.iter().filter_map(|it| {
            self.snapshot
                .find(&key_of(&self.snapshot.catalog, it, &release.namespace)?)
        })
    }

    /// Warnings, each with its topic.
    pub(super) fn left_by_releases(&self) -> Vec<(String, String)> {
        let mut notes = Vec::new();
        for release in &self.snapshot.listed.releases {
            let name = &release.name;
            for (what, left) in self.leftovers(release) {
                let staying = left
                    .into_iter()
                    .filter(|&at| self.selection.ground(at).is_none());
                let names = some_of(staying.map(|at| self.object(at).key.to_string()).collect());
                notes.extend(names.map(|names| {
                    (
                        format!("{name} {what}"),
                        format!("release {name} leaves {what}: {names}"),
                    )
                }));
            }
            if release.status.starts_with("pending") {
                let note = format!(
                    "release {name} is {}, so Helm may still be changing it",
                    release.status
                );
                notes.push((format!("{name} status"), note));
            }
        }
        notes
    }

    fn leftovers(&self, release: &Release) -> [(&'static str, Vec<usize>); 6] {
        let with_standing = |is_it: fn(&Standing) -> bool| {
            let members = self.members(release);
            members
                .filter(|&at| {
                    self.job
                        .standing(self.object(at))
                        .is_some_and(|it| is_it(&it))
                })
                .collect()
        };
        let sets = self
            .members(release)
            .map(|at| &self.object(at).details)
            .filter(|it| !it.claim_stems.is_empty());
        let claims = sets
            .flat_map(|it| &it.needs)
            .filter(|key: &&Key| key.kind() == kind::CLAIM);
        let marks = Some(release.marks());
        let unlisted = self.snapshot.objects.iter().enumerate().filter(|(_, it)| {
            it.helm_release() == marks
                && it.owners.is_empty()
                && !self.snapshot.listed.entries.contains_key(&it.key)
        });
        [
            (
                "the claims of its StatefulSets",
                claims.filter_map(|key| self.snapshot.find(key)).collect(),
            ),
            (
                "what is in its chart's crds/",
                self.existing(release, &release.definitions).collect(),
            ),
            (
                "the objects of its hooks",
                self.existing(release, &release.hook_objects).collect(),
            ),
            (
                "what only an earlier revision lists",
                unlisted.map(|(at, _)| at).collect(),
            ),
            (
                "what another release has taken over",
                with_standing(|it| matches!(it, Standing::Taken(_))),
            ),
            (
                "what no longer has Helm's marks",
                with_standing(|it| *it == Standing::Unmarked),
            ),
        ]
    }
}
