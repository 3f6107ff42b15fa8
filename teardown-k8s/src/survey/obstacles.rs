//! Finds what will hold each delete.

use std::collections::{HashMap, HashSet};

use futures::future::join_all;
use teardown_core::{Error, Result, Sink};

use super::{Survey, selection::Ground};
use crate::{
    api::kind,
    blockers::{
        Causes, conversion,
        overdue::{self, Inspector},
        policy,
        webhook::{Operation, refusals},
    },
    object::Object,
};

const MOST_TRIALS: usize = 32;

#[derive(Default)]
pub(super) struct Obstacles {
    pub(super) causes: HashMap<usize, Causes>,
    /// Containers and releases' records that must not go, and so keep all that is in them.
    pub(super) vetoes: HashMap<usize, Error>,
    /// Containers that this run has no right to delete, each with the refusal.
    pub(super) denials: HashMap<usize, String>,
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
        obstacles.in_failures(survey, sink).await?;
        obstacles.in_policies(survey).await;
        obstacles.in_containers(survey, sink).await?;
        obstacles.in_releases(survey);
        Ok(obstacles)
    }

    pub(super) fn add(&mut self, at: usize, causes: Causes) {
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
                    .any(|it| kind::is_claim(it.kind()) && survey.find_going(it).is_some())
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
            } else if job.scope.all_terminating
                && object.kind.namespaced
                && snapshot.lacks_namespace(object.key.scope())
            {
                let name = object.key.scope();
                let cause = format!(
                    "namespace {name} was force-deleted and left this object behind, so the \
                     object cannot be changed"
                );
                self.add(
                    at,
                    Causes::one(cause, format!("Run with --namespace {name}."), None),
                );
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

    /// Checks one object of each kind and namespace, as a sample of the rest.
    async fn in_policies(&mut self, survey: &Survey<'_>) {
        let server = survey.job.server;
        let mut suspects: Vec<usize> = survey.selection.going().collect();
        suspects.retain(|&at| policy::is_suspect(server, survey.object(at)));
        suspects.dedup_by_key(|at| {
            (
                survey.object(*at).key.kind(),
                survey.object(*at).key.scope(),
            )
        });
        suspects.truncate(MOST_TRIALS);
        let trials = suspects
            .iter()
            .map(|&at| policy::refusal(server, survey.object(at)));
        for (&at, causes) in suspects.iter().zip(join_all(trials).await) {
            self.add(at, causes);
        }
    }

    /// The error that says what holds an object.
    pub(super) fn error(&self, at: usize) -> Option<Error> {
        let causes = || self.causes.get(&at)?.clone().into_error();
        self.vetoes.get(&at).cloned().or_else(causes)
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
        "Set `served: true` on a version of the CRD, then run again.",
        None,
    )
}

impl Survey<'_> {
    /// A volume that is left to its provisioner, unless the user named or listed it.
    pub(super) fn is_awaited(&self, at: usize) -> bool {
        let is_asked_for = matches!(
            self.selection.ground(at),
            Some(Ground::Named | Ground::Listed)
        );
        self.object(at).is_reclaimed() && !is_asked_for
    }

    /// The default objects of a live namespace are hidden from the engine. If deleted before the namespace, they would
    /// be recreated.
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
