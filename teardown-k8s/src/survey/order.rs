//! Puts each object in a phase, so that nothing outlives the controller that has to clean up after it.

use std::collections::{BTreeMap, HashMap, HashSet};

use teardown_core::Resource;

use super::{
    Survey,
    obstacles::Obstacles,
    operators::{Operators, has_controller, is_installer, root_of},
    phase::Phase,
    selection::Ground,
    snapshot::has_selector,
};
use crate::{api::kind, handling::LastLook, object::Object};

/// With fewer objects of one kind than this, the namespace controller deletes them quickly enough by itself.
const BULK: usize = 100;

pub(super) struct Order {
    phases: HashMap<usize, Phase>,
    /// Content that goes with its namespace, and not before it.
    riders: HashSet<usize>,
    /// Those of the riders that have to last to the end, even where the other content goes first.
    passengers: HashSet<usize>,
    /// Namespaces that have no known blocker.
    healthy: HashSet<usize>,
    /// Whether nothing at all goes before the namespaces.
    immediate: bool,
    /// Named namespaces, all of whose content is in view.
    whole: HashSet<usize>,
    /// The role bindings that give this run its rights, with their roles and namespaces.
    pub(super) access: HashSet<usize>,
}

impl Order {
    pub(super) fn new(survey: &Survey<'_>, obstacles: &Obstacles, operators: &Operators) -> Self {
        let (objects, selection) = (&survey.snapshot.objects, survey.selection);
        let backends: HashSet<_> = operators.backends.values().flatten().collect();
        let finalized = selection.going().filter(|&at| has_controller(&objects[at]));
        let finalized_roots: HashSet<_> = finalized.filter_map(|at| root_of(survey, at)).collect();
        let held = held_definitions(survey, obstacles);
        let phase = |at: usize| match Phase::by_kind(&objects[at]) {
            _ if obstacles.cleared_first.contains(&at) => Phase::Clearing,
            Phase::Definitions if obstacles.blind.contains(&at) => Phase::Clearing,
            // Whoever clears this CRD's blocker needs the operator, so everything that may be the operator waits.
            Phase::Definitions if held.contains(&at) => Phase::Finalized,
            Phase::CustomResources if operators.late.contains(&at) => {
                if finalized_roots.contains(&at) && !is_installer(&objects[at]) {
                    Phase::Operands
                } else {
                    Phase::Installers
                }
            }
            _ if backends.contains(&at) || objects[at].details.drives_storage => Phase::Operators,
            _ if operators.of_workloads.contains(&at) => Phase::Operators,
            _ if survey.snapshot.listed.record_of(&objects[at].key).is_some() => Phase::Records,
            // Once it is known to be stuck, there is no controller to keep alive for it.
            Phase::Rest if has_controller(&objects[at]) && !obstacles.causes.contains_key(&at) => {
                Phase::Finalized
            }
            phase => phase,
        };
        let mut order = Self {
            phases: selection.going().map(|at| (at, phase(at))).collect(),
            riders: HashSet::new(),
            passengers: HashSet::new(),
            healthy: HashSet::new(),
            immediate: false,
            whole: HashSet::new(),
            access: HashSet::new(),
        };
        order.delay_parameters(survey, operators);
        order.delay_access(survey);
        order.follow_parents(survey);
        order.delay_operators_of_namespaces(survey, operators);
        order.find_riders(survey, obstacles, operators);
        order
    }

    /// Delays the parameters of admission policies. A parameter with a finalizer is an exception, because it needs its
    /// own operator more.
    fn delay_parameters(&mut self, survey: &Survey<'_>, operators: &Operators) {
        for &(_, at) in &operators.parameters {
            let parameter = survey.object(at);
            let loses_its_definition = survey
                .snapshot
                .definition_of(parameter)
                .is_some_and(|it| survey.selection.is_going(it));
            if !has_controller(parameter) {
                self.phases.insert(
                    at,
                    if loses_its_definition {
                        Phase::Definitions
                    } else {
                        Phase::Last
                    },
                );
            }
        }
    }

    /// One that runs in a namespace of ours sees that deleted, and has the controller's first seconds to let it go.
    fn delay_operators_of_namespaces(&mut self, survey: &Survey<'_>, operators: &Operators) {
        for &at in &operators.of_namespaces {
            let object = survey.object(at);
            let home = survey
                .snapshot
                .namespace_of(object)
                .filter(|&it| survey.selection.is_going(it));
            self.passengers.extend(home.map(|_| at));
            let runs = home.is_some() || Phase::by_kind(object) == Phase::Workloads;
            self.phases.insert(
                home.unwrap_or(at),
                if runs {
                    Phase::NamespaceOperators
                } else {
                    Phase::TheirNeeds
                },
            );
        }
    }

    fn delay_access(&mut self, survey: &Survey<'_>) {
        let people = survey
            .job
            .memory
            .people
            .get()
            .map_or(&[][..], Vec::as_slice);
        for binding in survey.selection.going() {
            let details = &survey.object(binding).details;
            if !details.people.iter().any(|it| people.contains(it)) {
                continue;
            }
            let roles = details
                .needs
                .iter()
                .filter_map(|key| survey.find_going(key));
            for at in roles.chain([binding]) {
                self.phases.insert(at, Phase::Last);
                self.access.insert(at);
                self.access
                    .extend(survey.going_containers(survey.object(at)));
            }
        }
    }

    /// An operator's pods and claims last as long as the operator.
    fn follow_parents(&mut self, survey: &Survey<'_>) {
        let objects = &survey.snapshot.objects;
        let mut children: HashMap<usize, Vec<usize>> = HashMap::new();
        for at in survey.selection.going() {
            let object = &objects[at];
            // What has a finalizer may need the very operator that goes with its parent.
            let is_apart = |parent: &Object| {
                object.kind.is_custom()
                    && has_controller(object)
                    && (!parent.kind.is_custom() || is_installer(parent))
            };
            if self.phases[&at] != Phase::Clearing {
                let parents = survey
                    .selection
                    .carried_by(at)
                    .iter()
                    .copied()
                    .chain(survey.snapshot.claim_of(object));
                parents
                    .filter(|&parent| {
                        !objects[parent].is(kind::NAMESPACE) && !is_apart(&objects[parent])
                    })
                    .for_each(|parent| {
                        children.entry(parent).or_default().push(at);
                    });
            }
            let claims = object
                .details
                .needs
                .iter()
                .filter(|needed| kind::is_claim(needed.kind()));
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

    /// Finds the content that is deleted along with its namespace. This applies only if the namespace has no known
    /// blocker, since otherwise the content would be left too.
    fn find_riders(&mut self, survey: &Survey<'_>, obstacles: &Obstacles, operators: &Operators) {
        let (objects, selection) = (&survey.snapshot.objects, survey.selection);
        let smooth = obstacles.causes.is_empty()
            && operators.parameters.is_empty()
            && !has_selector(survey.job)
            && operators
                .backends
                .iter()
                .all(|(&at, backends)| selection.is_going(at) || backends.is_empty());
        let live = |&at: &usize| {
            !objects[at].is_terminating() && selection.ground(at) == Some(Ground::Named)
        };
        let named = survey.going_of(kind::NAMESPACE).into_iter().filter(live);
        self.whole = named.filter(|at| !obstacles.blind.contains(at)).collect();
        self.healthy = self.whole.iter().copied().filter(|_| smooth).collect();
        self.ride_to_the_end(survey);
        for (&at, &phase) in &self.phases {
            let object = &objects[at];
            let Some(namespace) = survey.snapshot.namespace_of(object).filter(live) else {
                continue;
            };
            let plain = phase == Phase::Rest
                && Phase::by_kind(object) == phase
                && object.finalizers.is_empty();
            // In a namespace whose content cannot all be listed, an unseen object may still need any of the rest.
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

    /// This run's rights and a release's records have to last as long as their namespace, if that goes at all.
    /// What a controller has put back would only come back again.
    fn ride_to_the_end(&mut self, survey: &Survey<'_>) {
        let kept = (0..survey.snapshot.objects.len()).filter(|&at| survey.selection.is_kept(at));
        let staying: HashSet<&str> = kept.map(|at| survey.object(at).key.scope()).collect();
        for (&at, phase) in &mut self.phases {
            let object = survey.object(at);
            let namespace = survey.snapshot.namespace_of(object);
            if !namespace.is_some_and(|it| survey.selection.is_going(it)) {
                continue;
            }
            let is_back = object.finalizers.is_empty()
                && !staying.contains(object.key.scope())
                && !object.is_terminating()
                && survey.job.memory.was_put_back(object);
            if *phase == Phase::Records && staying.contains(object.key.scope()) {
                *phase = Phase::Last;
            } else if *phase == Phase::Records || self.access.contains(&at) || is_back {
                self.passengers.insert(at);
            }
        }
        self.riders.extend(&self.passengers);
    }

    /// The UIDs of a namespace's passengers.
    pub(super) fn riders_in(&self, survey: &Survey<'_>, at: usize) -> Vec<String> {
        let namespace = survey.object(at);
        if !namespace.is(kind::NAMESPACE) {
            return Vec::new();
        }
        let riders = self.passengers.iter().map(|&rider| survey.object(rider));
        riders
            .filter(|it| it.key.scope() == namespace.key.id())
            .map(|it| it.uid.clone())
            .collect()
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

    pub(super) fn last_look(&self, survey: &Survey<'_>, at: usize) -> LastLook {
        if self.healthy.contains(&at) && self.immediate {
            LastLook::Needless
        } else if self.whole.contains(&at) && !has_selector(survey.job) {
            LastLook::ForExceptions
        } else {
            // Only the engine can tell whether a newcomer's labels make it someone else's.
            LastLook::ForAnything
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
        // Unrelated deletions that have all begun have no order among them.
        if !survey.job.scope.all_terminating {
            let serves_all = matches!(phase, Phase::Operators | Phase::Last | Phase::Records);
            resource = start.after_earlier(resource, home.filter(|_| !serves_all));
        }
        if let Some(namespace) = namespace.filter(|_| phase != Phase::Records) {
            resource = resource.goes_before(namespace.key.clone());
        }
        if phase.is_local() && home.is_some() {
            resource = resource.goes_before(phase.barrier(home));
        }
        resource.goes_before(phase.barrier(None))
    }
}

/// The CRDs that a policy or someone else's instance will hold.
fn held_definitions(survey: &Survey<'_>, obstacles: &Obstacles) -> HashSet<usize> {
    let objects = survey.snapshot.objects.iter().enumerate();
    let strangers = objects.filter(|&(at, _)| !survey.selection.is_going(at));
    let held = strangers.filter_map(|(_, object)| survey.snapshot.definition_of(object));
    held.chain(obstacles.vetoes.keys().copied()).collect()
}
