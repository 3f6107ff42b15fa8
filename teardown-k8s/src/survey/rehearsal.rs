//! Finds dead webhooks that no listing shows: those at a URL, with a bad certificate, or behind CEL conditions.

use futures::future::join_all;

use super::{selection::Selection, snapshot::Snapshot};
use crate::{
    api::errors::failed_webhook,
    blockers::{
        overdue,
        webhook::{Gate, Operation},
    },
    object::Object,
    provider::Job,
};

/// Makes at most one dry run for each webhook, and only on something that is overdue.
pub(super) async fn confirm_faults(
    job: Job<'_>,
    snapshot: &Snapshot,
    selection: &Selection,
    gates: &mut [Gate],
) {
    let awaited_change = |object: &Object| {
        if object.is_terminating() {
            return overdue::is_stuck(job.server, object).then_some(Operation::Update);
        }
        let namespace = &snapshot.objects[snapshot.namespace_of(object)?];
        job.server
            .overdue(namespace.deleted?)
            .map(|_| Operation::Delete)
    };
    let going = selection.going().map(|at| &snapshot.objects[at]);
    let suspects: Vec<_> = going
        .filter_map(|object| Some((object, awaited_change(object)?)))
        .collect();
    let doubtful = gates
        .iter()
        .filter(|gate| gate.fault.is_none() || !gate.webhook.match_conditions.is_empty());
    let mut trials = Vec::new();
    for gate in doubtful {
        let caught = suspects.iter().find(|(it, change)| {
            gate.webhook
                .may_catch(*change, it, snapshot.namespace_labels(it))
        });
        trials.extend(caught.map(|&(object, change)| {
            job.server.rehearse(
                &object.kind,
                &object.key,
                matches!(change, Operation::Delete),
            )
        }));
    }
    // Any other failure, such as a lack of permission, proves nothing.
    for error in join_all(trials).await.into_iter().filter_map(Result::err) {
        for gate in gates
            .iter_mut()
            .filter(|gate| failed_webhook(&error) == Some(&gate.webhook.name))
        {
            job.memory
                .failing_since(&gate.webhook.name, job.server.connection.now());
            gate.fault.get_or_insert_with(|| error.message().into());
            gate.webhook.match_conditions.clear();
        }
    }
}
