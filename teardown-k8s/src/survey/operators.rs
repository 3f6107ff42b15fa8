//! Finds the objects that others need in order to be deleted or to work: operators, their installers, and policies'
//! parameters.

use std::collections::{BTreeSet, HashMap, HashSet};

use kube::core::{Selector, SelectorExt};
use teardown_core::Key;

use super::{Survey, phase::Phase};
use crate::{
    api::kind,
    blockers::overdue::{RELIABLE, removable_finalizers},
    object::Object,
};

/// The API groups of OLM, whose objects install operators.
const INSTALLERS: [&str; 2] = ["operators.coreos.com", "olm.operatorframework.io"];
/// The suffixes of the kinds that configure an operator, or give it credentials.
const SETTINGS: [&str; 8] = [
    "appproject",
    "class",
    "config",
    "credentials",
    "identity",
    "issuer",
    "secretstore",
    "settings",
];
/// Parts of finalizers that only wait until nothing uses their object.
const IN_USE: [&str; 2] = ["in-use", "-exists-"];
/// A depth limit, because owner references may form a cycle.
const DEEPEST_OWNER: usize = 8;

pub(super) struct Operators {
    /// Custom resources that the finalizers of others may need.
    pub(super) late: HashSet<usize>,
    /// Pairs of an object with a finalizer and a custom resource that runs what may be its operator.
    pub(super) installers: HashSet<(usize, usize)>,
    /// The workloads that may be needed to remove the finalizers of other workloads, or of claims.
    pub(super) of_workloads: HashSet<usize>,
    /// Pairs of an admission policy's binding and a parameter of it that is going.
    pub(super) parameters: Vec<(usize, usize)>,
    /// By API group: the workloads that are going, and that may update its objects.
    by_group: HashMap<String, BTreeSet<usize>>,
    /// What may be needed to remove the finalizers of namespaces: workloads, with all that they need and carry.
    pub(super) of_namespaces: HashSet<usize>,
    /// For each webhook configuration or APIService, the Services and workloads behind it.
    pub(super) backends: HashMap<usize, Vec<usize>>,
}

pub(super) fn has_controller(object: &Object) -> bool {
    removable_finalizers(object).next().is_some()
}

pub(super) fn is_installer(object: &Object) -> bool {
    INSTALLERS.contains(&object.kind.group.as_str())
}

impl Operators {
    pub(super) fn find(survey: &Survey<'_>) -> Self {
        let grants = grants(survey);
        let mut by_group: HashMap<String, BTreeSet<usize>> = HashMap::new();
        for grant in &grants {
            for group in &survey.object(grant.role).details.updates {
                by_group
                    .entry(group.clone())
                    .or_default()
                    .insert(grant.workload);
            }
        }
        let mut operators = Self {
            late: late(survey),
            installers: HashSet::new(),
            of_workloads: HashSet::new(),
            parameters: parameters(survey),
            by_group,
            of_namespaces: of_namespaces(survey, &grants),
            backends: backends(survey),
        };
        operators.installers = operators.find_installers(survey);
        operators
            .late
            .extend(operators.installers.iter().map(|&(_, installer)| installer));
        operators.of_workloads = operators.find_those_of_workloads(survey);
        operators
    }

    fn find_installers(&self, survey: &Survey<'_>) -> HashSet<(usize, usize)> {
        let mut found = Vec::new();
        for at in survey
            .selection
            .going()
            .filter(|&at| !is_installer(survey.object(at)))
        {
            let root = root_of(survey, at);
            let installers = self
                .of(survey.object(at))
                .filter_map(|it| root_of(survey, it));
            found.extend(installers.filter_map(|installer| Some((at, root?, installer))));
        }
        // Where each may run the other's operator, neither can wait.
        let roots: HashSet<_> = found
            .iter()
            .map(|&(_, root, installer)| (root, installer))
            .collect();
        let one_way = found
            .into_iter()
            .filter(|&(_, root, installer)| !roots.contains(&(installer, root)));
        one_way.map(|(at, _, installer)| (at, installer)).collect()
    }

    fn find_those_of_workloads(&self, survey: &Survey<'_>) -> HashSet<usize> {
        let is_finalized = |object: &Object| {
            matches!(Phase::by_kind(object), Phase::Workloads | Phase::Claims)
                && !object.is(kind::VOLUME)
                && removable_finalizers(object).any(|name| !RELIABLE.contains(&name))
        };
        let going = survey.selection.going().map(|at| survey.object(at));
        let groups: BTreeSet<&str> = going
            .filter(|it| is_finalized(it))
            .map(|it| it.kind.group.as_str())
            .collect();
        let all = groups.into_iter().flat_map(|group| self.updating(group));
        // One that a custom resource runs goes with that, and one that has claims must go before their storage driver.
        let has_claims = |at: usize| {
            survey
                .object(at)
                .details
                .needs
                .iter()
                .any(|it| kind::is_claim(it.kind()))
        };
        let all = all.filter(|&at| !has_claims(at));
        all.filter(|&at| !is_finalized(survey.object(at)) && root_of(survey, at).is_none())
            .collect()
    }

    fn updating(&self, group: &str) -> impl Iterator<Item = usize> {
        let sets = [group, "*"].map(|it| self.by_group.get(it));
        sets.into_iter().flatten().flatten().copied()
    }

    /// The workloads that are going, and that may be what removes a custom resource's finalizers.
    pub(super) fn of(&self, object: &Object) -> impl Iterator<Item = usize> {
        let is_operated = object.kind.is_custom() && has_controller(object);
        let all = is_operated.then(|| self.updating(&object.kind.group));
        all.into_iter().flatten()
    }
}

/// The custom resource at the top of what carries an object, which may be that object.
pub(super) fn root_of(survey: &Survey<'_>, mut at: usize) -> Option<usize> {
    let mut root = None;
    for _ in 0..DEEPEST_OWNER {
        root = Some(at)
            .filter(|&at| survey.object(at).kind.is_custom())
            .or(root);
        let Some(&owner) = survey.selection.carried_by(at).first() else {
            break;
        };
        at = owner;
    }
    root
}

/// The custom resources that have to wait. All others are deleted concurrently, since one's finalizer may wait for
/// another.
fn late(survey: &Survey<'_>) -> HashSet<usize> {
    let only_waits = |object: &Object| {
        has_controller(object)
            && removable_finalizers(object).all(|name| IN_USE.iter().any(|it| name.contains(it)))
    };
    let finalized = survey.selection.going().filter(|&at| {
        let object = survey.object(at);
        has_controller(object)
            && !only_waits(object)
            && !is_installer(object)
            && !object.is(kind::NAMESPACE)
    });
    let finalized: Vec<(&str, Option<usize>)> = finalized
        .map(|at| (survey.object(at).kind.group.as_str(), root_of(survey, at)))
        .collect();
    if finalized.is_empty() {
        return HashSet::new();
    }
    let is_setting = |object: &Object| {
        let name = object.key.kind().split('.').next().unwrap_or_default();
        SETTINGS.iter().any(|end| name.ends_with(end))
    };
    let custom = survey
        .selection
        .going()
        .filter(|&at| survey.object(at).kind.is_custom());
    let mut late: HashSet<usize> = custom
        .filter(|&at| {
            let object = survey.object(at);
            is_installer(object)
                || (root_of(survey, at) == Some(at) && (is_setting(object) || only_waits(object)))
        })
        .collect();
    // Within one group, a Deployment is a product of the common operator, and not the operator of the others.
    let may_install_an_operator = |&root: &usize| {
        let group = survey.object(root).kind.group.as_str();
        finalized
            .iter()
            .any(|&(other, its_root)| other != group && its_root != Some(root))
    };
    let roots = survey
        .going_of("deployment.apps")
        .into_iter()
        .filter_map(|at| root_of(survey, at));
    late.extend(roots.filter(may_install_an_operator));
    late
}

fn parameters(survey: &Survey<'_>) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    for (at, binding) in survey.snapshot.objects.iter().enumerate() {
        let Some(wanted) = &binding.details.parameters else {
            continue;
        };
        let policy = survey.snapshot.find(&wanted.policy);
        let Some(kind) = policy.and_then(|it| survey.object(it).details.parameter_kind.as_ref())
        else {
            continue;
        };
        let reference = &wanted.reference;
        let selector = reference
            .selector
            .clone()
            .and_then(|it| Selector::try_from(it).ok());
        let fits = |object: &Object| {
            reference
                .namespace
                .as_ref()
                .is_none_or(|it| it.is_empty() || it == object.key.scope())
                && reference
                    .name
                    .as_ref()
                    .is_none_or(|it| it.is_empty() || it == object.key.id())
                && selector
                    .as_ref()
                    .is_none_or(|it| it.matches(&object.labels))
        };
        let going = survey.going_of(kind).into_iter();
        pairs.extend(
            going
                .filter(|&it| fits(survey.object(it)))
                .map(|parameter| (at, parameter)),
        );
    }
    pairs
}

/// A role that a workload which is going has through its service account.
struct Grant {
    workload: usize,
    binding: usize,
    role: usize,
}

fn grants(survey: &Survey<'_>) -> Vec<Grant> {
    let mut by_account: HashMap<&Key, Vec<usize>> = HashMap::new();
    for at in survey
        .selection
        .going()
        .filter(|&at| !survey.object(at).details.pod_labels.is_empty())
    {
        let needs = survey.object(at).details.needs.iter();
        for account in needs.filter(|key| key.kind() == kind::SERVICE_ACCOUNT) {
            by_account.entry(account).or_default().push(at);
        }
    }
    let mut grants = Vec::new();
    for (binding, Object { details, .. }) in survey.snapshot.objects.iter().enumerate() {
        for &workload in details
            .grantees
            .iter()
            .filter_map(|account| by_account.get(account))
            .flatten()
        {
            let roles = details
                .needs
                .iter()
                .filter_map(|key| survey.snapshot.find(key));
            grants.extend(roles.map(|role| Grant {
                workload,
                binding,
                role,
            }));
        }
    }
    grants
}

fn of_namespaces(survey: &Survey<'_>, grants: &[Grant]) -> HashSet<usize> {
    let mut namespaces = survey
        .going_of(kind::NAMESPACE)
        .into_iter()
        .map(|at| survey.object(at));
    if !namespaces.any(|it| has_controller(it) && !it.is_terminating()) {
        return HashSet::new();
    }
    let may_finalize = |grant: &&Grant| {
        survey.object(grant.role).details.updates_namespaces
            && survey.object(grant.binding).key.scope().is_empty()
    };
    let workloads: HashSet<usize> = grants
        .iter()
        .filter(may_finalize)
        .map(|it| it.workload)
        .collect();
    let mut all = workloads.clone();
    for grant in grants.iter().filter(|it| workloads.contains(&it.workload)) {
        all.extend([grant.binding, grant.role]);
        all.extend(
            survey
                .object(grant.workload)
                .details
                .needs
                .iter()
                .filter_map(|key| survey.snapshot.find(key)),
        );
    }
    for _ in 0..DEEPEST_OWNER {
        let carried = survey.selection.going().filter(|&at| {
            survey
                .selection
                .carried_by(at)
                .iter()
                .any(|it| all.contains(it))
        });
        all.extend(carried.collect::<Vec<_>>());
    }
    all.retain(|&at| survey.selection.is_going(at));
    all
}

/// Only live backends count, because deleting a dead one breaks nothing more.
fn backends(survey: &Survey<'_>) -> HashMap<usize, Vec<usize>> {
    let snapshot = survey.snapshot;
    let alive = survey.gates.iter().filter(|gate| gate.fault.is_none());
    let webhooks = alive
        .filter_map(|gate| Some((snapshot.find(&gate.configuration)?, gate.webhook.service()?)));
    let available = snapshot
        .objects
        .iter()
        .enumerate()
        .filter(|(_, object)| object.details.unavailable.is_none());
    let api_services =
        available.filter_map(|(at, object)| Some((at, object.details.backend.clone()?)));
    let workloads: Vec<_> = survey
        .selection
        .going()
        .filter(|&at| !snapshot.objects[at].details.pod_labels.is_empty())
        .collect();
    let mut backends: HashMap<usize, Vec<usize>> = HashMap::new();
    for (extension, key) in webhooks.chain(api_services) {
        let Some(at) = snapshot.find(&key) else {
            continue;
        };
        let service = &snapshot.objects[at];
        if snapshot
            .namespace_of(service)
            .is_some_and(|namespace| snapshot.objects[namespace].is_terminating())
        {
            continue;
        }
        let selector = &service.details.pod_selector;
        let serving = workloads.iter().copied().filter(|&workload| {
            let workload = &snapshot.objects[workload];
            workload.key.scope() == key.scope()
                && !selector.is_empty()
                && selector
                    .iter()
                    .all(|(label, value)| workload.details.pod_labels.get(label) == Some(value))
        });
        backends
            .entry(extension)
            .or_default()
            .extend(serving.chain(survey.find_going(&key)));
    }
    backends
}
