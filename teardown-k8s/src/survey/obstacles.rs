//! Finds what will hold each delete, and reports what could not be seen.

use std::collections::{HashMap, HashSet};

use teardown_core::{Gap, Key, Result, Sink};

use super::{
    Survey,
    selection::Ground,
    snapshot::{Failure, has_selector},
};
use crate::{
    api::kind,
    blockers::{
        Causes, conversion,
        overdue::{self, Inspector},
        webhook::{Operation, refusals},
    },
    object::Object,
};

#[derive(Default)]
pub(super) struct Obstacles {
    pub(super) causes: HashMap<usize, Causes>,
    /// Namespaces and CRDs with content that only a remedy can bring into view.
    pub(super) blind: HashSet<usize>,
    /// Dead webhook configurations and APIServices that are ours, and so can simply go first.
    pub(super) cleared_first: HashSet<usize>,
}

impl Obstacles {
    pub(super) async fn find(survey: &Survey<'_>, sink: &Sink) -> Result<Self> {
        let mut obstacles = Self::default();
        obstacles.in_objects(survey).await?;
        obstacles.in_outages(survey, sink);
        for failure in survey
            .snapshot
            .failures
            .iter()
            .filter(|failure| !failure.excusable)
        {
            obstacles.in_failure(survey, failure, sink).await?;
        }
        Ok(obstacles)
    }

    fn add(&mut self, at: usize, causes: Causes) {
        if !causes.is_empty() {
            self.causes.entry(at).or_default().add(causes);
        }
    }

    async fn in_objects(&mut self, survey: &Survey<'_>) -> Result<()> {
        let Survey {
            job,
            snapshot,
            selection,
            ..
        } = survey;
        let mut gates = Vec::new();
        for gate in survey.gates.iter().filter(|gate| gate.fault.is_some()) {
            match survey.find_going(&gate.configuration) {
                Some(at) => drop(self.cleared_first.insert(at)),
                None => gates.push(gate.clone()),
            }
        }
        let holds_our_claim = |pod: &Object| {
            pod.is(kind::POD)
                && pod
                    .details
                    .needs
                    .iter()
                    .any(|it| it.kind() == kind::CLAIM && survey.find_going(it).is_some())
        };
        let relevant = snapshot
            .objects
            .iter()
            .enumerate()
            .filter(|&(at, it)| selection.is_going(at) || holds_our_claim(it));
        let (places, objects): (Vec<_>, Vec<_>) = relevant.unzip();
        let inspector = Inspector::new(job.server, &gates, &objects).await?;
        for (at, object) in places.into_iter().zip(objects) {
            let labels = snapshot.namespace_labels(object);
            if !selection.is_going(at) {
                self.add(at, inspector.causes(object, labels).without_remedies());
            } else if object.is_terminating() {
                self.add(at, inspector.causes(object, labels));
            } else if survey.is_awaited(at) {
                self.add(at, overdue::unreclaimed(job.server, object));
            } else if let Some(namespace) = snapshot
                .namespace_of(object)
                .filter(|_| survey.is_hidden(at))
            {
                let refused = format!("deleting its {}", object.kind.plural);
                self.add(
                    namespace,
                    refusals(&gates, (Operation::Delete, &refused), object, labels),
                );
            } else {
                self.add(
                    at,
                    refusals(&gates, (Operation::Delete, "deleting it"), object, labels),
                );
                self.add(at, unserved(survey, object));
            }
        }
        Ok(())
    }

    fn in_outages(&mut self, survey: &Survey<'_>, sink: &Sink) {
        let namespaces = survey.going_of(kind::NAMESPACE);
        for outage in &survey.snapshot.outages {
            if let Some(at) = survey.find_going(&Key::new(kind::API_SERVICE, "", &outage.name)) {
                self.cleared_first.insert(at);
                continue;
            }
            namespaces
                .iter()
                .for_each(|&at| self.add(at, outage.causes.clone()));
            let in_group = |key: &Key| {
                key.kind()
                    .split_once('.')
                    .is_some_and(|(_, group)| group == outage.group())
            };
            let may_hide_target = has_selector(survey.job)
                || !survey.snapshot.unknown_kinds.is_empty()
                || survey.snapshot.named.keys().any(in_group);
            if namespaces.is_empty()
                && may_hide_target
                && let Some(error) = outage.causes.clone().without_remedies().into_error()
            {
                let kinds = format!("*.{}", outage.group());
                let hint = format!(
                    "Restore its backend, or leave that API out with --skip-kind '{kinds}'."
                );
                sink.gap(Gap::new(kinds, error.with_hint(hint)).holding_only::<&str>([]));
            }
        }
    }

    async fn in_failure(
        &mut self,
        survey: &Survey<'_>,
        failure: &Failure,
        sink: &Sink,
    ) -> Result<()> {
        let Failure {
            kind,
            namespace,
            error,
            ..
        } = failure;
        let definition = survey.find_going(&conversion::definition_key(kind));
        let mut containers = if kind.namespaced {
            survey.going_of(kind::NAMESPACE)
        } else {
            Vec::new()
        };
        containers.retain(|&at| {
            namespace.is_empty() || survey.snapshot.objects[at].key.id() == namespace
        });
        // A list of the whole cluster may have failed on an object in some other namespace.
        let blamed = if namespace.is_empty() {
            definition
        } else {
            containers.first().copied()
        };
        let mut error = error.clone();
        if let Some(causes) = conversion::diagnose(survey.job.server, kind, &error).await? {
            if let Some(at) = blamed {
                self.add(at, causes);
                self.blind.insert(at);
                return Ok(());
            }
            error = causes.without_remedies().into_error().unwrap_or(error);
        }
        if survey.job.server.cx.skips(&kind.name) {
            let cause = format!(
                "it would take along any {}, a kind that is skipped and cannot be listed",
                kind.name
            );
            let causes = Causes::one(
                cause,
                "Grant permission to list that kind, and do not skip it.",
                None,
            );
            containers
                .into_iter()
                .chain(definition)
                .for_each(|at| self.add(at, causes.clone()));
        }
        let gap = Gap::new(&kind.name, error);
        sink.gap(if namespace.is_empty() {
            gap
        } else {
            gap.within(namespace)
        });
        Ok(())
    }
}

/// A CRD that serves no version may still have stored objects, which it would take along unseen.
fn unserved(survey: &Survey<'_>, object: &Object) -> Causes {
    let mut kinds = survey.snapshot.catalog.kinds.iter();
    if !object.is(kind::DEFINITION)
        || kinds.any(|kind| conversion::definition_key(kind) == object.key)
    {
        return Causes::default();
    }
    Causes::one(
        "it serves no version, so its objects cannot be listed".into(),
        "Serve a version, then run again.",
        None,
    )
}

impl Survey<'_> {
    pub(super) fn find_going(&self, key: &Key) -> Option<usize> {
        self.snapshot
            .find(key)
            .filter(|&at| self.selection.is_going(at))
    }

    pub(super) fn going_of(&self, kind: &str) -> Vec<usize> {
        self.selection
            .going()
            .filter(|&at| self.snapshot.objects[at].is(kind))
            .collect()
    }

    /// A volume that is left to its provisioner, unless the user named it.
    pub(super) fn is_awaited(&self, at: usize) -> bool {
        self.snapshot.objects[at].is_reclaimed() && self.selection.ground(at) != Some(Ground::Named)
    }

    /// The furniture of a live namespace is not shown to the engine: deleted before the namespace, it would come back.
    pub(super) fn is_hidden(&self, at: usize) -> bool {
        let object = &self.snapshot.objects[at];
        let namespace = self
            .snapshot
            .namespace_of(object)
            .map(|at| &self.snapshot.objects[at]);
        object.is_furniture()
            && self.selection.ground(at) == Some(Ground::Content)
            && !self.selection.is_kept(at)
            && !object.is_terminating()
            && namespace.is_some_and(|namespace| !namespace.is_terminating())
            && self.job.memory.caller.get() != Some(&object.key)
    }
}
