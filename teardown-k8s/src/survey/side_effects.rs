//! What a delete destroys besides its dependents: by a well-known finalizer, or by a StatefulSet's retention policy.

use std::collections::{BTreeSet, HashMap, HashSet};

use teardown_core::{Context, DataPolicy, Resource};

use super::{Survey, notes::some_of};
use crate::{
    api::kind,
    object::{Object, Tool},
};

const INSTANCE: &str = "app.kubernetes.io/instance";

/// How a finalizer's controller finds what it deletes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Reach {
    ClaimsAndSecrets,
    Secrets,
    Application,
    Kustomization,
    HelmRelease,
    /// It is not in the cluster, or has no sign by which to tell it.
    Unseen,
}

/// What `finalizer` deletes besides `owner`, in words, and how that is found.
fn effect(owner: &Object, finalizer: &str) -> Option<(&'static str, Reach)> {
    // Percona's operators once had these without their prefix.
    let is_perconas =
        finalizer.starts_with("percona.com/") || owner.kind.group.ends_with("percona.com");
    let percona = finalizer
        .strip_prefix("percona.com/")
        .unwrap_or(finalizer)
        .strip_prefix("delete-")
        .filter(|_| is_perconas);
    Some(
        match (percona, finalizer.split('/').next()?, owner.key.kind()) {
            (Some(what), ..) if what.ends_with("pvc") => {
                ("its claims and Secrets", Reach::ClaimsAndSecrets)
            }
            (Some("ssl"), ..) => ("its certificates and their Secrets", Reach::Secrets),
            (Some(what), ..) if what.contains("backup") => {
                ("its backups in their storage", Reach::Unseen)
            }
            (_, "resources-finalizer.argocd.argoproj.io", _) => {
                ("all that the application deployed", Reach::Application)
            }
            (_, "finalizers.fluxcd.io", "kustomization.kustomize.toolkit.fluxcd.io") => (
                "all that it applied, if pruning is enabled",
                Reach::Kustomization,
            ),
            (_, "finalizers.fluxcd.io", "helmrelease.helm.toolkit.fluxcd.io") => {
                ("its Helm release", Reach::HelmRelease)
            }
            (_, "wrangler.cattle.io", "helmchart.helm.cattle.io") => {
                ("its Helm release", Reach::Unseen)
            }
            (_, "finalizer.managedresource.crossplane.io", _) => (
                "its cloud resource, unless its policy is to orphan that resource",
                Reach::Unseen,
            ),
            (_, "cluster.cluster.x-k8s.io", _) => {
                ("the whole cluster that it describes", Reach::Unseen)
            }
            _ => return None,
        },
    )
}

pub(super) fn reaches_other_namespaces(object: &Object) -> bool {
    let mut effects = object.finalizers.iter().filter_map(|it| effect(object, it));
    effects.any(|(_, reach)| {
        matches!(
            reach,
            Reach::Application | Reach::Kustomization | Reach::HelmRelease
        )
    })
}

impl Reach {
    /// The name by which an object shows whose it is.
    fn name_on(self, object: &Object) -> Option<String> {
        let label = |key: &str| object.labels.get(key).map(String::as_str);
        let flux = |group: &str| {
            Some(format!(
                "{}/{}",
                label(&format!("{group}/namespace"))?,
                label(&format!("{group}/name"))?
            ))
        };
        match self {
            Self::ClaimsAndSecrets if object.is(kind::CLAIM) => Some(object.key.scope().into()),
            Self::ClaimsAndSecrets | Self::Secrets => {
                object.is(kind::SECRET).then(|| object.key.scope().into())
            }
            Self::Application => {
                let tracked = object
                    .annotations
                    .argo_tracking
                    .as_ref()
                    .and_then(|it| it.split(':').next());
                let name = tracked
                    .or(label("argocd.argoproj.io/instance"))
                    .or(label(INSTANCE))?;
                // An application outside Argo CD's own namespace is NAMESPACE_NAME.
                name.rsplit('_').next().map(Into::into)
            }
            Self::Kustomization => flux("kustomize.toolkit.fluxcd.io"),
            Self::HelmRelease => flux("helm.toolkit.fluxcd.io"),
            Self::Unseen => None,
        }
    }

    fn name_of(self, owner: &Object) -> String {
        match self {
            Self::ClaimsAndSecrets | Self::Secrets => owner.key.scope().into(),
            Self::Application | Self::Unseen => owner.key.id().into(),
            Self::Kustomization | Self::HelmRelease => {
                format!("{}/{}", owner.key.scope(), owner.key.id())
            }
        }
    }

    /// For an object that has the owner's [name](Self::name_of). Each tool spares what has its own keep marks.
    fn takes(self, owner: &Object, object: &Object, cx: &Context) -> bool {
        let has_mark_of =
            |tools: &[Tool]| object.keep_marks().any(|(tool, _)| tools.contains(&tool));
        match self {
            Self::ClaimsAndSecrets | Self::Secrets => match object.labels.get(INSTANCE) {
                _ if object.key.id().contains(owner.key.id()) => true,
                Some(instance) => instance == owner.key.id(),
                // Nothing shows that it is another's, and it may hold data.
                None => object.is(kind::CLAIM),
            },
            Self::Application => {
                !object.is(kind::DEFINITION) && !has_mark_of(&[Tool::ArgoCd, Tool::Helm])
            }
            Self::Kustomization => !has_mark_of(&[Tool::Flux]),
            // Helm obeys its mark only if the chart made it, which is not risked where the user keeps the object too.
            Self::HelmRelease => {
                let unmarked = Resource::new(object.key.clone()).tagged(object.labels.clone());
                !has_mark_of(&[Tool::Helm]) || cx.keeps(&unmarked)
            }
            Self::Unseen => false,
        }
    }
}

struct Finalizer {
    owner: usize,
    name: String,
    what: &'static str,
    taken: Vec<usize>,
}

#[derive(Default)]
pub(super) struct SideEffects {
    finalizers: Vec<Finalizer>,
    /// For each kept object, what would destroy it even if it were detached.
    pub(super) destroyers: HashMap<usize, Vec<usize>>,
    /// What stays only so that it destroys nothing. Detached from its own owner, it would be left running.
    pub(super) pinned: HashSet<usize>,
    /// StatefulSets that would delete a kept claim.
    sets: Vec<usize>,
}

impl SideEffects {
    pub(super) fn find(survey: &Survey<'_>) -> Self {
        let mut effects = Self::default();
        effects.of_finalizers(survey);
        effects.of_stateful_sets(survey);
        effects.pin(survey);
        effects
    }

    fn of_finalizers(&mut self, survey: &Survey<'_>) {
        let mut indexes: HashMap<Reach, HashMap<String, Vec<usize>>> = HashMap::new();
        let mut at_stake = None;
        for at in survey.selection.going() {
            let owner = survey.object(at);
            for (name, (what, reach)) in owner
                .finalizers
                .iter()
                .filter_map(|it| Some((it, effect(owner, it)?)))
            {
                let index = indexes.entry(reach).or_insert_with(|| index(survey, reach));
                let mut taken = index
                    .get(&reach.name_of(owner))
                    .cloned()
                    .unwrap_or_default();
                taken.retain(|&it| {
                    it != at && reach.takes(owner, survey.object(it), survey.job.server.cx)
                });
                // Once the owner is terminating, holding it would save nothing.
                if !owner.is_terminating() {
                    let at_stake = at_stake.get_or_insert_with(|| kept_by_taker(survey));
                    let kept: BTreeSet<usize> = taken
                        .iter()
                        .filter_map(|it| at_stake.get(it))
                        .flatten()
                        .copied()
                        .collect();
                    for kept in kept {
                        self.destroyers.entry(kept).or_default().push(at);
                    }
                }
                self.finalizers.push(Finalizer {
                    owner: at,
                    name: name.clone(),
                    what,
                    taken,
                });
            }
        }
    }

    /// A StatefulSet's controller restores an owner reference that is removed from a claim.
    fn of_stateful_sets(&mut self, survey: &Survey<'_>) {
        for at in survey.selection.going() {
            let set = survey.object(at);
            if !set.details.deletes_claims || set.is_terminating() {
                continue;
            }
            let is_from_a_template = |id: &str| {
                set.details
                    .claim_stems
                    .iter()
                    .any(|stem| id.rsplit_once('-').is_some_and(|it| it.0 == stem.id()))
            };
            let claims = set
                .details
                .needs
                .iter()
                .filter(|key| key.kind() == kind::CLAIM && is_from_a_template(key.id()));
            for claim in claims
                .filter_map(|key| survey.snapshot.find(key))
                .filter(|&it| must_survive(survey, it))
            {
                self.destroyers.entry(claim).or_default().push(at);
                self.sets.push(at);
            }
        }
    }

    fn pin(&mut self, survey: &Survey<'_>) {
        let mut unexplored: Vec<usize> = self.destroyers.values().flatten().copied().collect();
        for at in (0..survey.snapshot.objects.len()).filter(|&at| survey.selection.is_kept(at)) {
            let carriers = survey.selection.carried_by(at).iter();
            unexplored
                .extend(carriers.filter(|&&it| survey.object(it).would_adopt(survey.object(at))));
        }
        while let Some(at) = unexplored.pop() {
            if self.pinned.insert(at) {
                unexplored.extend(survey.selection.carried_by(at));
            }
        }
    }

    /// Warnings, each with its topic.
    pub(super) fn notes(&self, survey: &Survey<'_>) -> Vec<(String, String)> {
        let mut by_name: HashMap<&str, Vec<&Finalizer>> = HashMap::new();
        for finalizer in &self.finalizers {
            by_name.entry(&finalizer.name).or_default().push(finalizer);
        }
        let name_some = |all: Vec<usize>| {
            some_of(
                all.into_iter()
                    .map(|at| survey.object(at).key.to_string())
                    .collect(),
            )
        };
        let mut notes = Vec::new();
        for (name, all) in by_name {
            let owners = name_some(all.iter().map(|it| it.owner).collect()).unwrap_or_default();
            let mut taken: Vec<usize> =
                all.iter().flat_map(|it| it.taken.iter().copied()).collect();
            taken.retain(|&at| {
                survey.selection.is_kept(at)
                    || (!survey.selection.is_going(at) && survey.object(at).owners.is_empty())
            });
            let examples = name_some(taken)
                .map(|it| format!(". That may be: {it}"))
                .unwrap_or_default();
            let what = all.first().map_or("", |it| it.what);
            let is_half_seen = !survey.snapshot.is_cluster_wide
                && all
                    .iter()
                    .any(|it| reaches_other_namespaces(survey.object(it.owner)));
            let caveat = if is_half_seen {
                ". Other namespaces could not be searched for such objects, or for keep marks"
            } else {
                ""
            };
            notes.push((
                name.into(),
                format!("finalizer {name} of {owners} also deletes {what}{examples}{caveat}"),
            ));
        }
        let mut sets = self.sets.clone();
        sets.dedup();
        notes.extend(name_some(sets).map(|sets| {
            let note = format!(
                "a kept claim would be deleted with {sets}; to spare it, set \
                 persistentVolumeClaimRetentionPolicy to Retain"
            );
            ("retention".into(), note)
        }));
        notes
    }
}

/// No Kubernetes kind has snapshots here, so with `--data snapshot` all live data is held.
fn must_survive(survey: &Survey<'_>, at: usize) -> bool {
    let object = survey.object(at);
    let awaits_a_snapshot = survey.job.server.cx.data_policy() == Some(DataPolicy::Snapshot)
        && kind::holds_data(object.key.kind())
        && !object.is_terminating();
    survey.selection.is_kept(at) || awaits_a_snapshot
}

/// For each object, the kept ones that its deletion would destroy, which may be itself.
fn kept_by_taker(survey: &Survey<'_>) -> HashMap<usize, BTreeSet<usize>> {
    let mut by_taker: HashMap<usize, BTreeSet<usize>> = HashMap::new();
    for kept in (0..survey.snapshot.objects.len()).filter(|&at| must_survive(survey, at)) {
        let mut unexplored = vec![kept];
        while let Some(at) = unexplored.pop() {
            if by_taker.entry(at).or_default().insert(kept) {
                let object = survey.object(at);
                unexplored.extend(survey.snapshot.takers_of(object));
                if let Some(claim) = survey.snapshot.claim_of(object) {
                    unexplored.extend(survey.last_holders(at, claim));
                }
            }
        }
    }
    by_taker
}

fn index(survey: &Survey<'_>, reach: Reach) -> HashMap<String, Vec<usize>> {
    let mut index: HashMap<String, Vec<usize>> = HashMap::new();
    for (at, object) in survey.snapshot.objects.iter().enumerate() {
        if let Some(name) = reach.name_on(object) {
            index.entry(name).or_default().push(at);
        }
    }
    index
}
