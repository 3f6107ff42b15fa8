//! Puts each object in a phase, so that nothing outlives the controller that has to clean up after it.

use std::collections::{BTreeMap, HashMap, HashSet};

use teardown_core::{Key, Resource};

use super::{Survey, obstacles::Obstacles, selection::Ground, snapshot::has_selector};
use crate::{api::kind, blockers::overdue::removable_finalizers, memory::LastLook, object::Object};

/// The namespace controller deletes fewer objects of one kind than this in no time.
const BULK: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    /// Dead webhooks and APIServices, which would refuse the rest.
    Clearing,
    CustomResources,
    /// Ingresses, load balancers, and whatever else has a finalizer that a running controller must remove.
    Finalized,
    Workloads,
    Claims,
    Definitions,
    Webhooks,
    /// What stands behind a webhook, an APIService or a volume.
    Operators,
    Rest,
    Namespaces,
    Exemptions,
}

impl Phase {
    const AWAITED: [Self; 10] = [
        Self::Clearing,
        Self::CustomResources,
        Self::Finalized,
        Self::Workloads,
        Self::Claims,
        Self::Definitions,
        Self::Webhooks,
        Self::Operators,
        Self::Rest,
        Self::Namespaces,
    ];

    /// A controller may run in any namespace, but these phases hold up only their own.
    fn is_local(self) -> bool {
        matches!(self, Self::Workloads | Self::Claims | Self::Rest)
    }

    fn barrier(self, namespace: Option<&str>) -> Key {
        Key::barrier(&format!(
            "{self:?}/{}",
            namespace.filter(|_| self.is_local()).unwrap_or_default()
        ))
    }

    /// Without a `namespace`, it waits for the earlier phases of all of them.
    pub(super) fn after_earlier(self, resource: Resource, namespace: Option<&str>) -> Resource {
        let earlier = Self::AWAITED.into_iter().take_while(|&phase| phase < self);
        earlier.fold(resource, |resource, phase| {
            resource.goes_after(phase.barrier(namespace))
        })
    }

    fn by_kind(object: &Object) -> Self {
        match object.key.kind() {
            _ if object.kind.is_custom() => Self::CustomResources,
            "ingress.networking.k8s.io" => Self::Finalized,
            kind::SERVICE if object.details.load_balancer => Self::Finalized,
            kind::POD | "replicationcontroller" => Self::Workloads,
            _ if ["apps", "autoscaling", "batch"].contains(&&*object.kind.group) => Self::Workloads,
            kind::CLAIM | kind::VOLUME => Self::Claims,
            kind::DEFINITION => Self::Definitions,
            kind::MUTATING_WEBHOOKS | kind::VALIDATING_WEBHOOKS | kind::API_SERVICE => {
                Self::Webhooks
            }
            kind::NAMESPACE => Self::Namespaces,
            _ => Self::Rest,
        }
    }
}

pub(super) struct Order {
    phases: HashMap<usize, Phase>,
    /// Content that goes with its namespace, and not before it.
    riders: HashSet<usize>,
    /// Namespaces in whose way nothing is known to stand.
    healthy: HashSet<usize>,
    /// Whether nothing at all goes before the namespaces.
    immediate: bool,
    /// For each webhook configuration or APIService, the Services and workloads behind it.
    pub(super) backends: HashMap<usize, Vec<usize>>,
}

impl Order {
    pub(super) fn new(survey: &Survey<'_>, obstacles: &Obstacles) -> Self {
        let (objects, selection) = (&survey.snapshot.objects, survey.selection);
        let backends = backends(survey);
        let operators: HashSet<_> = backends.values().flatten().collect();
        let phase = |at: usize| match Phase::by_kind(&objects[at]) {
            _ if obstacles.cleared_first.contains(&at) => Phase::Clearing,
            Phase::Definitions if obstacles.blind.contains(&at) => Phase::Clearing,
            _ if operators.contains(&at) || objects[at].details.drives_storage => Phase::Operators,
            // Once it is known to be stuck, there is no controller to keep alive for it.
            Phase::Rest if has_controller(&objects[at]) && !obstacles.causes.contains_key(&at) => {
                Phase::Finalized
            }
            phase => phase,
        };
        let phases = selection.going().map(|at| (at, phase(at))).collect();
        let mut order = Self {
            phases,
            riders: HashSet::new(),
            healthy: HashSet::new(),
            immediate: false,
            backends,
        };
        order.follow_parents(survey);
        order.find_riders(survey, obstacles);
        order
    }

    /// An operator's pods and claims last as long as the operator.
    fn follow_parents(&mut self, survey: &Survey<'_>) {
        let objects = &survey.snapshot.objects;
        let mut children: HashMap<usize, Vec<usize>> = HashMap::new();
        for at in survey.selection.going() {
            let object = &objects[at];
            if !(object.kind.is_custom() && has_controller(object))
                && self.phases[&at] != Phase::Clearing
            {
                let parents = survey
                    .selection
                    .carried_by(at)
                    .iter()
                    .copied()
                    .chain(survey.snapshot.claim_of(object));
                parents
                    .filter(|&parent| !objects[parent].is(kind::NAMESPACE))
                    .for_each(|parent| {
                        children.entry(parent).or_default().push(at);
                    });
            }
            let claims = object
                .details
                .needs
                .iter()
                .filter(|needed| needed.kind() == kind::CLAIM);
            children
                .entry(at)
                .or_default()
                .extend(claims.filter_map(|claim| survey.find_going(claim)));
        }
        let mut unexplored: Vec<_> = self
            .phases
            .iter()
            .map(|(&at, &phase)| (at, phase))
            .collect();
        while let Some((parent, phase)) = unexplored.pop() {
            for &child in children.get(&parent).into_iter().flatten() {
                if let Some(own) = self.phases.get_mut(&child).filter(|own| **own < phase) {
                    *own = phase;
                    unexplored.push((child, phase));
                }
            }
        }
    }

    /// Only where nothing is known to hold the namespace: otherwise its content would be left along with it.
    fn find_riders(&mut self, survey: &Survey<'_>, obstacles: &Obstacles) {
        let (objects, selection) = (&survey.snapshot.objects, survey.selection);
        let smooth = obstacles.causes.is_empty()
            && !has_selector(survey.job)
            && self
                .backends
                .iter()
                .all(|(&at, backends)| selection.is_going(at) || backends.is_empty());
        let live = |&at: &usize| {
            !objects[at].is_terminating() && selection.ground(at) == Some(Ground::Named)
        };
        self.healthy = survey
            .going_of(kind::NAMESPACE)
            .into_iter()
            .filter(|at| smooth && live(at))
            .collect();
        for (&at, &phase) in &self.phases {
            let object = &objects[at];
            let Some(namespace) = survey.snapshot.namespace_of(object).filter(live) else {
                continue;
            };
            let plain = phase == Phase::Rest
                && Phase::by_kind(object) == phase
                && object.finalizers.is_empty();
            // In a blind namespace, what cannot be seen may still need any of the rest.
            if obstacles.blind.contains(&namespace) || (plain && self.healthy.contains(&namespace))
            {
                self.riders.insert(at);
            }
        }
        self.immediate = self
            .phases
            .iter()
            .all(|(at, &phase)| phase == Phase::Namespaces || self.riders.contains(at));
    }

    pub(super) fn bulk(&self, survey: &Survey<'_>, at: usize) -> Vec<String> {
        if !self.healthy.contains(&at) {
            return Vec::new();
        }
        let objects = &survey.snapshot.objects;
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for key in self
            .riders
            .iter()
            .map(|&rider| &objects[rider].key)
            .filter(|it| it.scope() == objects[at].key.id())
        {
            *counts.entry(key.kind()).or_default() += 1;
        }
        counts
            .into_iter()
            .filter(|&(_, count)| count >= BULK)
            .map(|(kind, _)| kind.into())
            .collect()
    }

    pub(super) fn last_look(&self, at: usize) -> LastLook {
        match self.healthy.contains(&at) {
            true if self.immediate => LastLook::Needless,
            true => LastLook::ForExceptions,
            false => LastLook::ForAnything,
        }
    }

    pub(super) fn place(&self, survey: &Survey<'_>, at: usize, mut resource: Resource) -> Resource {
        let object = &survey.snapshot.objects[at];
        let Some(&phase) = self.phases.get(&at).filter(|_| !self.riders.contains(&at)) else {
            return resource;
        };
        let home = match &object.details.volume {
            Some(volume) => volume.claim.scope(),
            None if object.is(kind::NAMESPACE) => object.key.id(),
            None => object.key.scope(),
        };
        let home = Some(home).filter(|home| !home.is_empty());
        let namespace = survey
            .snapshot
            .namespace_of(object)
            .map(|at| &survey.snapshot.objects[at]);
        // It is too late to order what the cluster is deleting already.
        let begun = resource.draining
            || (phase == Phase::Rest && namespace.is_some_and(Object::is_terminating));
        let start = if begun {
            phase.min(Phase::CustomResources)
        } else {
            phase
        };
        resource = start.after_earlier(resource, home.filter(|_| phase != Phase::Operators));
        if let Some(namespace) = namespace {
            resource = resource.goes_before(namespace.key.clone());
        }
        if phase.is_local() && home.is_some() {
            resource = resource.goes_before(phase.barrier(home));
        }
        resource.goes_before(phase.barrier(None))
    }
}

fn has_controller(object: &Object) -> bool {
    removable_finalizers(object).next().is_some()
}

/// Only what is alive counts: deleting a dead backend breaks nothing more.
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
