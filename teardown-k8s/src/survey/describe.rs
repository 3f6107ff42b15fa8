//! Turns an object into a resource with its evidence and links.

use teardown_core::{DataPolicy, Resource};

use super::{
    Survey,
    obstacles::Obstacles,
    operators::{Operators, root_of},
    order::Order,
    selection::Ground,
    side_effects::SideEffects,
};
use crate::{api::kind, handling::Handling, object::Labels, target::whole_target};

/// All that the survey has worked out about the objects.
pub(super) struct Findings {
    pub(super) obstacles: Obstacles,
    pub(super) operators: Operators,
    pub(super) side_effects: SideEffects,
    pub(super) order: Order,
}

impl Survey<'_> {
    /// What is not ours is described too: it may hold something, and a keep rule may name it.
    pub(super) fn describe(&self, at: usize, findings: &Findings) -> Option<Resource> {
        if self.is_hidden(at) {
            return None;
        }
        let object = &self.snapshot.objects[at];
        let mut resource = self.job.facts(object);
        if !self.selection.is_in_reach(at) && self.job.server.cx.selects(&resource.tags) {
            let terms: Vec<_> = self
                .job
                .server
                .cx
                .selector()
                .owners()
                .flat_map(|owner| owner.terms())
                .collect();
            let others = object
                .labels
                .iter()
                .filter(|(key, _)| terms.iter().all(|term| term.get(key).is_none()));
            resource = resource.tagged(
                others
                    .map(|(key, value)| (key.clone(), value.clone()))
                    .collect::<Labels>(),
            );
        }
        resource.obstacle = findings.obstacles.error(at);
        resource = self.with_carriers(at, resource, &findings.side_effects);
        resource = self.with_ground(at, resource);
        resource = self.with_containers(at, resource, &findings.obstacles);
        resource = self.with_containers_by_proof(at, resource);
        resource = self.with_needs(at, resource);
        resource = self.with_operators(at, resource, &findings.operators);
        for &destroyer in findings
            .side_effects
            .destroyers
            .get(&at)
            .into_iter()
            .flatten()
        {
            resource = resource.goes_with(self.key(destroyer));
        }
        Some(
            findings
                .order
                .place(self, at, self.handling(at, findings).attach(resource)),
        )
    }

    fn handling(
        &self,
        at: usize,
        Findings {
            obstacles, order, ..
        }: &Findings,
    ) -> Handling {
        let object = self.object(at);
        Handling {
            version: Some(object.version.clone()).filter(|version| !version.is_empty()),
            last_look: order.last_look(self, at),
            bulk: order.bulk(self, at),
            awaited: self.is_awaited(at),
            collected: object.is_container() && self.is_garbage(at),
            unproven: self.is_unproven(at),
            riders: order.riders_in(self, at),
            grants_access: order.access.contains(&at),
            container_denied: self
                .going_containers(object)
                .find_map(|it| obstacles.denials.get(&it))
                .cloned(),
        }
    }

    fn with_operators(&self, at: usize, mut resource: Resource, operators: &Operators) -> Resource {
        // A webhook or APIService that outlived its backend would break the cluster for everyone.
        for &backend in operators.backends.get(&at).into_iter().flatten() {
            resource = resource.uses(self.key(backend));
        }
        for &(_, parameter) in operators
            .parameters
            .iter()
            .filter(|&&(binding, _)| binding == at)
        {
            resource = resource.goes_before(self.key(parameter));
        }
        if self.selection.ground(at).is_none() {
            return resource;
        }
        for operator in operators.of(self.object(at)) {
            resource = resource.needs(self.key(operator));
            let installer =
                root_of(self, operator).filter(|&it| operators.installers.contains(&(at, it)));
            resource = installer
                .map(|it| self.key(it))
                .into_iter()
                .fold(resource, Resource::goes_before);
        }
        resource
    }

    fn with_ground(&self, at: usize, resource: Resource) -> Resource {
        let object = &self.snapshot.objects[at];
        let namespace = object.key.scope();
        match (self.selection.ground(at), &object.details.volume) {
            (Some(Ground::Named), _) => self
                .snapshot
                .named
                .get(&object.key)
                .cloned()
                .into_iter()
                .fold(resource, Resource::named_as),
            (Some(Ground::Content), Some(volume)) => resource.derived_from(
                [kind::namespace_key(volume.claim.scope())],
                format!("was bound to {}", volume.claim),
            ),
            (Some(Ground::Content), None) => resource.derived_from(
                [kind::namespace_key(namespace)],
                format!("in namespace {namespace}"),
            ),
            (Some(Ground::Instance), _) => {
                let definition = self.snapshot.definition_of(object).map(|it| self.key(it));
                resource.derived_from(definition, "its CRD is being deleted")
            }
            (Some(Ground::Loose), Some(volume)) => resource.part_of_named(
                self.job.namespace_target(volume.claim.scope()),
                format!("was bound to {}", volume.claim),
            ),
            (Some(Ground::Loose), None) => {
                let state = if self.snapshot.lacks_namespace(namespace) {
                    "left behind by"
                } else {
                    "terminating in"
                };
                resource.part_of_named(
                    self.job.namespace_target(namespace),
                    format!("{state} namespace {namespace}"),
                )
            }
            (Some(Ground::Late), _) => {
                let owners = self.job.memory.going_owners(object).unwrap_or_default();
                // An owner may only be missing from the listing. If the engine finds it alive, it has to go first.
                let unlisted = owners.iter().filter(|it| self.snapshot.find(it).is_none());
                let resource = unlisted.cloned().fold(resource, Resource::goes_with);
                resource.derived_from(owners, "owned only by objects of the target that have gone")
            }
            (None, _) if self.is_at_operators_mercy(at) => resource.part_of_named(
                whole_target(),
                "kept beside a custom resource that is deleted",
            ),
            _ => resource,
        }
    }

    /// An operator may delete data and credentials that it does not own. The engine verifies only what has an owner.
    fn is_at_operators_mercy(&self, at: usize) -> bool {
        let object = &self.snapshot.objects[at];
        self.selection.is_kept(at)
            && [kind::SECRET, kind::CLAIM, kind::CONFIG_MAP].contains(&object.key.kind())
            && !self.job.server.cx.skips(object.key.kind())
            && self.job.memory.is_operated(object.key.scope())
    }

    fn is_unproven(&self, at: usize) -> bool {
        let object = &self.snapshot.objects[at];
        let goes_by_itself =
            object.is_terminating() || object.is("endpoints") || self.is_awaited(at);
        self.selection.ground(at).is_none() && !goes_by_itself && !self.is_garbage(at)
    }

    /// A namespace or a CRD takes its content along, whoever that belongs to.
    fn with_containers(
        &self,
        at: usize,
        mut resource: Resource,
        obstacles: &Obstacles,
    ) -> Resource {
        for container in self.going_containers(self.object(at)) {
            resource = resource.goes_with(self.key(container));
            if self.object(container).is(kind::DEFINITION) {
                resource = resource.goes_before(self.key(container));
            }
        }
        let record = self
            .newest_record(at)
            .filter(|_| self.selection.is_going(at));
        if let Some(record) = record.filter(|&it| self.precedes_record(at, it)) {
            resource = resource.goes_before(self.key(record));
        }
        // A container or a release that may not go is not emptied.
        let holders = self.going_containers(self.object(at)).chain(record);
        let vetoed = holders.filter(|it| obstacles.vetoes.contains_key(it));
        vetoed
            .map(|it| self.key(it))
            .fold(resource, Resource::needed_by)
    }

    /// The pods that alone keep a deleted claim from taking along a volume whose data is to stay.
    pub(super) fn last_holders(&self, volume: usize, claim: usize) -> Vec<usize> {
        let spares_data = matches!(
            self.job.server.cx.data_policy(),
            Some(DataPolicy::Keep | DataPolicy::Snapshot)
        );
        let claim = self.object(claim);
        if !(spares_data && claim.is_terminating() && self.object(volume).is_reclaimed()) {
            return Vec::new();
        }
        let holds = |&at: &usize| {
            self.object(at).is(kind::POD) && self.object(at).details.needs.contains(&claim.key)
        };
        (0..self.snapshot.objects.len()).filter(holds).collect()
    }

    fn with_needs(&self, at: usize, mut resource: Resource) -> Resource {
        let object = &self.snapshot.objects[at];
        for needed in object
            .details
            .needs
            .iter()
            .filter(|needed| self.find_going(needed).is_some())
            .cloned()
        {
            let holds = object.is(kind::POD) && kind::is_claim(needed.kind());
            resource = if holds {
                resource.uses(needed)
            } else {
                resource.needs(needed)
            };
        }
        if let Some(claim) = self.snapshot.claim_of(object) {
            resource = resource.used_by(self.key(claim));
            resource = self
                .last_holders(at, claim)
                .into_iter()
                .map(|pod| self.key(pod))
                .fold(resource, |volume, pod| {
                    volume.needs(pod.clone()).goes_with(pod)
                });
        }
        for account in &object.details.grantees {
            let selected = self
                .snapshot
                .find(account)
                .is_some_and(|at| self.selection.ground(at).is_some());
            if selected || self.job.memory.caller.get() == Some(account) {
                resource = resource.needed_by(account.clone());
            }
        }
        resource
    }
}
