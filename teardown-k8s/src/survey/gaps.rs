//! Weighs each listing that failed. It holds the deletes that it could have vetoed, and only those.

use teardown_core::{ErrorKind, Gap, Key, Result, Sink};

use super::{
    Survey,
    obstacles::Obstacles,
    snapshot::{Failure, Precaution, has_selector},
};
use crate::{
    api::{ApiKind, errors::CONVERSION_FAILED, kind},
    blockers::{Causes, apiservice::Outage, conversion},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Weight {
    /// Nothing suggests that the target has or takes along such an object. It is a warning.
    Unrelated,
    /// It may hide more of the target, so the run cannot be clean. What is seen can still go.
    Hiding,
    /// It may hide something that a delete would take along.
    Holding,
}

impl Survey<'_> {
    pub(super) fn weigh(&self, failure: &Failure) -> Weight {
        let (kind, scope) = (&failure.kind, self.job.scope);
        // The target's own namespaces were then listed one by one.
        let is_elsewhere = kind.namespaced && failure.namespace.is_empty();
        let is_excused = match self.snapshot.precaution {
            Some(Precaution::Finalizer) => failure.error.kind() == ErrorKind::Denied,
            Some(Precaution::StrandedOwner) => failure.is_lasting(),
            None => false,
        };
        if is_elsewhere && is_excused {
            return Weight::Unrelated;
        }
        let is_in_reach = match &scope.in_namespace {
            Some(place) => kind.namespaced && failure.covers(place),
            None => true,
        };
        let is_vital =
            is_often_owned(kind) || (kind.name == kind::NAMESPACE && self.snapshot.is_cluster_wide);
        if !failure.is_lasting()
            || is_vital
            || self.is_in_a_container(failure)
            || self.is_sought(failure)
        {
            Weight::Holding
        } else if scope.all_terminating || (has_selector(self.job) && is_in_reach) {
            Weight::Hiding
        } else {
            Weight::Unrelated
        }
    }

    fn is_in_a_container(&self, failure: &Failure) -> bool {
        let going = self.going_of(kind::NAMESPACE);
        let mut namespaces = going
            .iter()
            .map(|&at| self.object(at).key.id())
            .chain(self.job.namespaces());
        self.find_going(&conversion::definition_key(&failure.kind))
            .is_some()
            || (failure.kind.namespaced && namespaces.any(|name| failure.covers(name)))
    }

    /// Whether the target names an object that it hides, or was seen to take along one of its kind.
    fn is_sought(&self, failure: &Failure) -> bool {
        let mut keys = self
            .snapshot
            .named
            .keys()
            .chain(self.snapshot.listed.entries.keys());
        self.job.memory.has_carried(&failure.kind.name)
            || keys
                .any(|key| key.kind() == failure.kind.name && failure.covers(kind::place_of(key)))
    }

    /// The gap for a dead APIService, if it may hide any part of the target.
    fn gap_of(&self, outage: &Outage) -> Option<Gap> {
        let in_group = |kind: &str| {
            kind.split_once('.')
                .is_some_and(|(_, group)| group == outage.group())
        };
        let listed = &self.snapshot.listed;
        let mut listed_kinds = listed
            .entries
            .keys()
            .map(Key::kind)
            .chain(listed.unknown_kinds.iter().map(String::as_str));
        let hides_listed = listed_kinds.any(in_group);
        let may_hide_target = has_selector(self.job)
            || self.job.scope.all_terminating
            || !self.snapshot.unknown_kinds.is_empty()
            || self.snapshot.named.keys().map(Key::kind).any(in_group);
        // A namespace of ours is held by the outage anyway, which then has its remedy.
        if !hides_listed && (!may_hide_target || !self.going_of(kind::NAMESPACE).is_empty()) {
            return None;
        }
        let kinds = format!("*.{}", outage.group());
        let hint =
            format!("Restore its backend, or leave that API out with --skip-kind '{kinds}'.");
        let error = outage.causes.clone().without_remedies().into_error()?;
        let gap = Gap::new(kinds, error.with_hint(hint));
        // What is listed may need its operator, and a release's record is the only way to it.
        Some(if hides_listed {
            gap
        } else {
            gap.holding_only::<&str>([])
        })
    }
}

/// The kinds that owners commonly have as dependents, and that people keep. A namespace's admin may list them all.
fn is_often_owned(kind: &ApiKind) -> bool {
    [kind::SECRET, kind::CLAIM, kind::CONFIG_MAP, kind::POD].contains(&kind.name.as_str())
        || ["apps", "batch"].contains(&kind.group.as_str())
}

impl Obstacles {
    pub(super) fn in_outages(&mut self, survey: &Survey<'_>, sink: &Sink) {
        let namespaces = survey.going_of(kind::NAMESPACE);
        for outage in &survey.snapshot.outages {
            if let Some(at) = survey.find_going(&Key::new(kind::API_SERVICE, "", &outage.name)) {
                self.cleared_first.insert(at);
                continue;
            }
            for &at in &namespaces {
                self.add(at, outage.causes.clone());
            }
            if let Some(gap) = survey.gap_of(outage) {
                sink.gap(gap);
            }
        }
    }

    pub(super) async fn in_failures(&mut self, survey: &Survey<'_>, sink: &Sink) -> Result<()> {
        let failures = &survey.snapshot.failures;
        for failure in failures {
            let is_denied = failure.error.kind() == ErrorKind::Denied;
            // The same fault holds a namespace of ours, and is named there with its remedy.
            let is_named_elsewhere = || {
                failure.error.code() == Some(CONVERSION_FAILED)
                    && failures
                        .iter()
                        .any(|it| it.kind.name == failure.kind.name && survey.is_in_a_container(it))
            };
            match survey.weigh(failure) {
                Weight::Holding if is_denied && survey.job.memory.lost_access.get().is_some() => {
                    return Err(failure.error.clone());
                }
                Weight::Holding => self.in_failure(survey, failure, sink).await?,
                Weight::Hiding if !is_named_elsewhere() => {
                    sink.gap(
                        Gap::new(&failure.kind.name, failure.error.clone())
                            .holding_only::<&str>([]),
                    );
                }
                Weight::Hiding | Weight::Unrelated => {}
            }
        }
        Ok(())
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
        containers.retain(|&at| failure.covers(survey.object(at).key.id()));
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
                "deleting it would also delete any {}, but that kind is skipped and cannot be \
                 listed",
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
