//! Admission webhooks that fail closed, and which requests they catch.

use std::sync::Arc;

use futures::{TryFutureExt, future::try_join_all};
use k8s_openapi::{
    api::admissionregistration::v1::{
        MatchCondition, MutatingWebhookConfiguration, RuleWithOperations,
        ValidatingWebhookConfiguration,
    },
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};
use kube::core::{Selector, SelectorExt};
use serde::Deserialize;
use serde_json::Value;
use teardown_core::{Key, Result};

use super::{BYPASS_WEBHOOK, Causes, backend};
use crate::{
    api::{ApiKind, Server, kind, unless_denied},
    object::{Labels, Object, service_of},
};

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Webhook {
    pub(crate) name: String,
    pub(crate) namespace_selector: LabelSelector,
    pub(crate) match_conditions: Vec<MatchCondition>,
    object_selector: LabelSelector,
    rules: Vec<RuleWithOperations>,
    client_config: Value,
    failure_policy: String,
    match_policy: String,
}

#[derive(Clone, Copy)]
pub(crate) enum Operation {
    Delete,
    Update,
}

impl Webhook {
    pub(crate) fn service(&self) -> Option<Key> {
        service_of(&self.client_config)
    }

    /// Leaves out its CEL conditions, which only the server can evaluate.
    pub(crate) fn may_catch(
        &self,
        operation: Operation,
        object: &Object,
        namespace: Option<&Labels>,
    ) -> bool {
        let selects = |selector: &LabelSelector, labels| {
            Selector::try_from(selector.clone()).is_ok_and(|selector| selector.matches(labels))
        };
        let namespace = if object.is(kind::NAMESPACE) {
            Some(&object.labels)
        } else {
            namespace
        };
        let in_namespace = match namespace {
            Some(labels) => selects(&self.namespace_selector, labels),
            None => !object.kind.namespaced || self.namespace_selector == LabelSelector::default(),
        };
        self.rules
            .iter()
            .any(|rule| self.rule_covers(rule, operation, &object.kind))
            && in_namespace
            && selects(&self.object_selector, &object.labels)
    }

    fn rule_covers(&self, rule: &RuleWithOperations, operation: Operation, kind: &ApiKind) -> bool {
        let has = |list: &Option<Vec<String>>, wanted: &str| {
            list.iter()
                .flatten()
                .map(|entry| entry.trim_end_matches("/*"))
                .any(|entry| entry == "*" || entry == wanted)
        };
        let operation = match operation {
            Operation::Delete => "DELETE",
            Operation::Update => "UPDATE",
        };
        has(&rule.operations, operation)
            && has(&rule.api_groups, &kind.group)
            && has(&rule.resources, &kind.plural)
            && (self.match_policy != "Exact" || has(&rule.api_versions, &kind.version))
            && rule.scope.as_deref() != Some(if kind.namespaced { "Cluster" } else { "Namespaced" })
            // The server exempts these, so that a webhook can always be removed.
            && kind.group != "admissionregistration.k8s.io"
    }
}

/// A webhook that refuses what it catches whenever it cannot be reached.
#[derive(Clone)]
pub(crate) struct Gate {
    pub(crate) configuration: Key,
    pub(crate) webhook: Webhook,
    /// What is wrong with its Service, if anything is known to be.
    pub(crate) fault: Option<String>,
}

impl Gate {
    pub(crate) async fn among(server: Server<'_>, objects: &[Object]) -> Result<Vec<Self>> {
        let mut gates = Vec::new();
        for object in objects {
            for webhook in object
                .details
                .webhooks
                .iter()
                .filter(|webhook| webhook.failure_policy != "Ignore")
            {
                gates.push(Self {
                    configuration: object.key.clone(),
                    webhook: webhook.clone(),
                    fault: None,
                });
            }
        }
        let mut services: Vec<_> = gates
            .iter()
            .filter_map(|gate| gate.webhook.service())
            .collect();
        services.sort();
        services.dedup();
        let faults = try_join_all(
            services
                .iter()
                .map(|service| backend::fault(server, service)),
        )
        .await?;
        for gate in &mut gates {
            let at = gate
                .webhook
                .service()
                .and_then(|service| services.binary_search(&service).ok());
            gate.fault = at.and_then(|at| faults[at].clone());
        }
        Ok(gates)
    }

    pub(crate) async fn fetch(server: Server<'_>) -> Result<Vec<Self>> {
        let kinds = configuration_kinds();
        let lists = kinds
            .iter()
            .map(|kind| async move { unless_denied(server.list(kind, "").await) });
        let objects: Vec<_> = try_join_all(lists)
            .map_ok(|lists| lists.into_iter().flatten().flatten().collect())
            .await?;
        Self::among(server, &objects).await
    }

    /// `refused` is what cannot be done, such as "deleting it".
    pub(crate) fn cause(&self, refused: &str, fault: &str) -> Causes {
        let (name, configuration) = (&self.webhook.name, self.configuration.id());
        let kind = self
            .configuration
            .kind()
            .split('.')
            .next()
            .unwrap_or_default();
        let cause = format!(
            "{refused} is refused by the dead webhook {name} ({kind} {configuration}): {fault}"
        );
        Causes::one(
            cause,
            "Restore the webhook's backend.",
            Some(format!("{BYPASS_WEBHOOK}={name}")),
        )
    }
}

/// The dead webhooks that would refuse `operation` on `object`, whose namespace has these labels.
pub(crate) fn refusals(
    gates: &[Gate],
    (operation, refused): (Operation, &str),
    object: &Object,
    namespace: Option<&Labels>,
) -> Causes {
    let dead = gates
        .iter()
        .filter_map(|gate| Some((gate, gate.fault.as_ref()?)));
    let catching = dead.filter(|(gate, _)| {
        gate.webhook.match_conditions.is_empty()
            && gate.webhook.may_catch(operation, object, namespace)
    });
    catching
        .map(|(gate, fault)| gate.cause(refused, fault))
        .collect()
}

pub(crate) fn configuration_kinds() -> [Arc<ApiKind>; 2] {
    [
        ApiKind::of::<MutatingWebhookConfiguration>(),
        ApiKind::of::<ValidatingWebhookConfiguration>(),
    ]
    .map(Arc::new)
}
