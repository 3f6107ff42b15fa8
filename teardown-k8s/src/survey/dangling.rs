//! Names what stays, and will point at nothing once the target has gone.

use futures::{StreamExt, TryStreamExt, stream};
use teardown_core::{Key, Result};

use super::{Survey, describe::Findings, notes::some_of};
use crate::{
    api::{LISTS_AT_ONCE, kind},
    blockers::conversion,
};

impl Survey<'_> {
    /// Warnings, each with its topic.
    pub(super) async fn dangling(&self, findings: &Findings) -> Result<Vec<(String, String)>> {
        let mut notes = Vec::new();
        let mut note = |at: usize, text: String| {
            notes.push((
                self.object(at).key.to_string(),
                format!("{} is left, and {text}", self.object(at).key),
            ))
        };
        let staying = (0..self.snapshot.objects.len()).filter(|&at| !self.selection.is_going(at));
        let mut orphans = Vec::new();
        for at in staying {
            let object = self.object(at);
            let webhooks = object.details.webhooks.iter().filter_map(|it| it.service());
            let mut services = webhooks.chain(object.details.backend.clone());
            // One that is alive and fails closed holds its backend instead.
            let holds = findings
                .operators
                .backends
                .get(&at)
                .is_some_and(|it| !it.is_empty());
            if !holds && let Some(service) = services.find(|it| self.is_lost(it)) {
                note(at, format!("will point at nothing without {service}"));
            }
            if !self.selection.is_kept(at) && findings.operators.of(object).next().is_some() {
                orphans.push(object.key.to_string());
            }
        }
        for (at, service) in self
            .converters()
            .await?
            .into_iter()
            .filter(|(_, it)| self.is_lost(it))
        {
            note(
                at,
                format!("its conversion webhook will point at nothing without {service}"),
            );
        }
        for &(binding, parameter) in &findings.operators.parameters {
            if !self.selection.is_going(binding) {
                note(
                    binding,
                    format!(
                        "may deny every request that it matches without its parameter {}",
                        self.object(parameter).key
                    ),
                );
            }
        }
        notes.extend(some_of(orphans).map(|names| {
            (
                "operators".into(),
                format!(
                    "these objects are left and have finalizers, but the \
                     target may include their operator: {names}"
                ),
            )
        }));
        Ok(notes)
    }

    fn is_lost(&self, service: &Key) -> bool {
        match self.snapshot.find(service) {
            Some(at) => self.selection.is_going(at),
            None => self.job.has_namespace(service.scope()) && !self.job.scope.only_terminating,
        }
    }

    /// The CRDs that stay, each with the Service that converts it. They are large, so few are read.
    async fn converters(&self) -> Result<Vec<(usize, Key)>> {
        if self.going_of(kind::SERVICE).is_empty() {
            return Ok(Vec::new());
        }
        let with_versions = self.snapshot.catalog.other_versions.iter();
        let mut definitions: Vec<usize> = with_versions
            .filter_map(|it| self.snapshot.find(&conversion::definition_key(it)))
            .collect();
        definitions.retain(|&at| !self.selection.is_going(at));
        definitions.sort_unstable();
        definitions.dedup();
        let reads: Vec<_> = definitions
            .into_iter()
            .map(|at| self.converter(at))
            .collect();
        let found: Vec<_> = stream::iter(reads)
            .buffered(LISTS_AT_ONCE)
            .try_collect()
            .await?;
        Ok(found.into_iter().flatten().collect())
    }

    async fn converter(&self, at: usize) -> Result<Option<(usize, Key)>> {
        let (definition, memory) = (self.object(at), self.job.memory);
        let service = match memory.converter(definition) {
            Some(known) => known,
            None => conversion::service(self.job.server, &definition.key).await?,
        };
        memory.note_converter(definition, service.clone());
        Ok(service.map(|it| (at, it)))
    }
}
