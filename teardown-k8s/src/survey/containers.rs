//! Asks by dry run whether each namespace and CRD may go, so that one which may not is never emptied.

use futures::{StreamExt, stream};
use teardown_core::{Error, ErrorKind, Result, Sink};

use super::{Survey, obstacles::Obstacles, selection::Ground};
use crate::{
    api::{LISTS_AT_ONCE, errors::failed_webhook},
    blockers::TRUST_COLLECTOR,
};

impl Obstacles {
    pub(super) async fn in_containers(&mut self, survey: &Survey<'_>, sink: &Sink) -> Result<()> {
        let is_live_container =
            |&at: &usize| survey.object(at).is_container() && !survey.object(at).is_terminating();
        let ask = |at: usize| async move {
            let object = survey.object(at);
            (
                at,
                survey
                    .job
                    .server
                    .rehearse(&object.kind, &object.key, true)
                    .await,
            )
        };
        let trials: Vec<_> = survey
            .selection
            .going()
            .filter(is_live_container)
            .map(ask)
            .collect();
        let answers: Vec<_> = stream::iter(trials).buffered(LISTS_AT_ONCE).collect().await;
        for (at, answer) in answers {
            let Err(refusal) = answer else {
                continue;
            };
            let key = &survey.object(at).key;
            let is_collected = survey.selection.ground(at) == Some(Ground::Dependent);
            match refusal.kind() {
                // A policy may forbid people what it allows the garbage collector.
                ErrorKind::Protected if is_collected => {
                    self.vetoes.insert(at, refusal.with_remedy(TRUST_COLLECTOR));
                }
                ErrorKind::Protected => {
                    self.vetoes.insert(at, refusal);
                }
                ErrorKind::Stuck => self
                    .vetoes
                    .extend(unanswered(survey, &refusal).map(|it| (at, it))),
                ErrorKind::Denied if is_collected => {}
                ErrorKind::Denied => {
                    let denial = format!("{key} may not be deleted: {}", refusal.message());
                    sink.note(format!("with these credentials, {denial}"));
                    self.denials.insert(at, denial);
                }
                ErrorKind::NotFound => {}
                ErrorKind::Invalid | ErrorKind::Unsupported => {
                    sink.note(format!(
                        "the server cannot say beforehand whether {key} may be deleted: {}",
                        refusal.message()
                    ));
                }
                _ => return Err(refusal),
            }
        }
        Ok(())
    }
}

/// A webhook that is down may be the very one that protects the container. A dead one of ours goes first instead.
fn unanswered(survey: &Survey<'_>, refusal: &Error) -> Option<Error> {
    let name = failed_webhook(refusal)?;
    survey
        .job
        .memory
        .failing_since(name, survey.job.server.connection.now());
    let Some(gate) = survey.gates.iter().find(|it| it.webhook.name == name) else {
        return Some(refusal.clone().with_kind(ErrorKind::Protected));
    };
    if survey.find_going(&gate.configuration).is_some() && gate.fault.is_some() {
        return None;
    }
    let causes = gate.cause(
        "deleting it",
        gate.fault.as_deref().unwrap_or(refusal.message()),
    );
    Some(causes.into_error()?.with_kind(ErrorKind::Protected))
}
