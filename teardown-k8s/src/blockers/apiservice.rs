//! An aggregated API that does not answer. The namespace controller then finishes no namespace at all.

use std::sync::Arc;

use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::APIService;
use teardown_core::{Result, brief};

use super::{Causes, REMOVE_API_SERVICE};
use crate::{
    api::{ApiKind, Server, unless_denied},
    object::Object,
};

pub(crate) struct Outage {
    /// The APIService's name: `VERSION.GROUP`.
    pub(crate) name: String,
    pub(crate) causes: Causes,
}

impl Outage {
    /// `listed` is empty if APIServices cannot be listed; `silent` is what discovery could not describe.
    pub(crate) fn all(server: Server<'_>, listed: &[Object], silent: &[String]) -> Vec<Self> {
        let mut outages: Vec<_> = listed
            .iter()
            .filter_map(|object| Self::of(server, object))
            .collect();
        for name in silent {
            if outages.iter().all(|outage| outage.name != *name) {
                let cause = format!("APIService {name} does not answer, so its content is unknown");
                let causes = Causes::one(cause, "Restore its backend, then run again.", None);
                outages.push(Self {
                    name: name.clone(),
                    causes,
                });
            }
        }
        outages
    }

    fn of(server: Server<'_>, object: &Object) -> Option<Self> {
        let (condition, service) = object
            .details
            .unavailable
            .as_ref()
            .zip(object.details.backend.as_ref())?;
        let name = object.key.id();
        let age = condition
            .last_transition_time
            .map(|since| format!(" for {}", brief(server.age(since))));
        let fault = match condition.reason.as_str() {
            "ServiceNotFound" => "does not exist",
            "MissingEndpoints" | "EndpointsNotFound" => "has no ready endpoints",
            _ => "does not answer",
        };
        let cause = format!(
            "APIService {name} has been unavailable{}, which blocks the deletion of every \
             namespace: {service} {fault}",
            age.unwrap_or_default()
        );
        let causes = match is_dead(server, object) {
            true => Causes::one(
                cause,
                "Restore that backend.",
                Some(format!("{REMOVE_API_SERVICE}={name}")),
            ),
            false => Causes::one(
                cause,
                "The outage may be brief; a remedy is offered after --stuck-after.",
                None,
            ),
        };
        Some(Self {
            name: name.into(),
            causes,
        })
    }

    pub(crate) fn group(&self) -> &str {
        self.name.split_once('.').map_or("", |(_, group)| group)
    }

    pub(crate) fn covers(&self, kind: &ApiKind) -> bool {
        self.name.split_once('.') == Some((&kind.version, &kind.group))
    }
}

/// Its Service is gone, or it has been down for too long to be restarting.
pub(crate) fn is_dead(server: Server<'_>, object: &Object) -> bool {
    object
        .details
        .unavailable
        .as_ref()
        .is_some_and(|condition| {
            condition.reason == "ServiceNotFound"
                || condition
                    .last_transition_time
                    .and_then(|it| server.overdue(it))
                    .is_some()
        })
}

pub(crate) fn kind() -> Arc<ApiKind> {
    Arc::new(ApiKind::of::<APIService>())
}

pub(crate) async fn list(server: Server<'_>) -> Result<Vec<Object>> {
    Ok(unless_denied(server.list(&kind(), "").await)?.unwrap_or_default())
}
