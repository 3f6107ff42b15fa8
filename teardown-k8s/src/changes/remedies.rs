//! The risky fixes. Each reads its object again, and changes nothing unless the fault is still there.

use std::sync::Arc;

use http::Method;
use serde_json::{Value, json};
use teardown_core::{Error, ErrorKind, Item, Key, Resource, Result};

use super::{
    delete::insist_on_none,
    exemption::{Exempt, Exemption},
};
use crate::{
    api::{Call, errors::CONVERSION_FAILED, kind, unless_denied, unless_missing},
    blockers::{
        BYPASS_WEBHOOK, DISABLE_CONVERSION, FORCE_PODS, REMOVE_API_SERVICE, REMOVE_FINALIZER,
        SKIP_HOOKS, TRUST_COLLECTOR, apiservice, conversion, overdue, webhook::Gate,
    },
    object::Object,
    provider::Job,
};

/// The answer to an earlier attempt may have been lost, so this does not say that nothing was changed.
const ALREADY: &str = "That is no longer in the way.";

impl Job<'_> {
    pub(crate) async fn apply_remedy(self, item: &Item, remedy: &str) -> Result<String> {
        let change = match remedy.split_once('=').unwrap_or((remedy, "")) {
            (REMOVE_FINALIZER, name) => self.remove_finalizer(item, name).await?,
            (FORCE_PODS, _) => self.force_pod(item).await?,
            (BYPASS_WEBHOOK, name) => self.bypass_webhook(item, name).await?,
            (REMOVE_API_SERVICE, name) => self.remove_api_service(name).await?,
            (DISABLE_CONVERSION, name) => self.disable_conversion(item, name).await?,
            (SKIP_HOOKS, _) => return Ok(self.skipped_hooks(item)),
            (TRUST_COLLECTOR, _) => return Ok("Left it to the garbage collector.".into()),
            _ => {
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    format!("there is no remedy {remedy}"),
                ));
            }
        };
        // A namespace of ours is nudged by its own delete. The change stands even if this fails.
        let name = item.key.scope();
        if !name.is_empty()
            && !self.has_namespace(name)
            && let Ok(Some(namespace)) = self.namespace(name).await
            && namespace.is_terminating()
        {
            self.nudge(&namespace).await.ok();
        }
        Ok(change)
    }

    fn skipped_hooks(self, item: &Item) -> String {
        let listed = self.memory.listed();
        let hooks = listed
            .release_of(&item.key)
            .map(|it| it.delete_hooks.join(", "));
        format!("Did not run these hooks: {}.", hooks.unwrap_or_default())
    }

    async fn still_stuck(self, item: &Item) -> Result<Option<Object>> {
        let object = self
            .reread(item)
            .await?
            .filter(|object| overdue::is_stuck(self.server, object));
        object
            .iter()
            .try_for_each(|object| self.insist_not_kept(&object.resource()))?;
        // A remedy may end an object that this run has neither deleted nor polled.
        if let Some(object) = &object {
            self.memory.note_going(object, true);
        }
        Ok(object)
    }

    fn insist_not_kept(self, resource: &Resource) -> Result<()> {
        match self.server.cx.keeps(resource) {
            true => Err(Error::new(
                ErrorKind::Protected,
                format!("{} is kept, so no remedy touches it", resource.key),
            )),
            false => Ok(()),
        }
    }

    async fn remove_finalizer(self, item: &Item, name: &str) -> Result<String> {
        let leak = overdue::guarded_by(name)
            .map(|what| format!(" It guarded {what}: look for that, and delete it."));
        let leak = leak.unwrap_or_default();
        let object = self.still_stuck(item).await?;
        let Some(object) =
            object.filter(|object| overdue::removable_finalizers(object).any(|own| own == name))
        else {
            return Ok(format!("Finalizer {name} is gone.{leak}"));
        };
        if object.is(kind::NAMESPACE) {
            self.insist_on_no_outage().await?;
            insist_on_none(&self.content(item).await?)?;
        }
        let recreated = self.restore_namespace(object.key.scope()).await?;
        match object.finalizers.iter().position(|own| own == name) {
            Some(index) => {
                unless_missing(
                    self.server
                        .remove_entry(&object, "finalizers", index, ("", name))
                        .await,
                )?;
            }
            None => self.remove_spec_finalizer(&object, name).await?,
        }
        Ok(format!("Removed finalizer {name}{recreated}.{leak}"))
    }

    /// Recreates a force-finalized namespace, because the objects that it left behind cannot be patched until the
    /// namespace exists again.
    async fn restore_namespace(self, name: &str) -> Result<String> {
        // A sweep would treat the new namespace as someone else's, and leave it.
        let named = self.scope.sweep.is_none() && self.has_namespace(name);
        if !named || !matches!(unless_denied(self.namespace(name).await)?, Some(None)) {
            return Ok(String::new());
        }
        let namespace =
            json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } });
        let create = Call::get("create namespaces", "/api/v1/namespaces".into())
            .sending(Method::POST, namespace);
        let made = unless_missing(self.server.json::<Value>(create).await)?;
        if let Some(uid) = made
            .as_ref()
            .and_then(|made| made["metadata"]["uid"].as_str())
        {
            self.memory.note_restored(uid);
        }
        // The next listing finds it and deletes it, unless that would count as starting a deletion.
        if let Some(made) = self
            .namespace(name)
            .await?
            .filter(|_| self.scope.only_terminating)
        {
            self.server
                .delete(
                    &made.kind,
                    &made.key,
                    json!({ "preconditions": { "uid": made.uid } }),
                )
                .await?;
        }
        Ok(format!(
            ", for which namespace {name} had to be created again"
        ))
    }

    async fn remove_spec_finalizer(self, namespace: &Object, name: &str) -> Result<()> {
        let Some(mut whole) = self
            .server
            .get_whole::<Value>(&namespace.kind, &namespace.key)
            .await?
        else {
            return Ok(());
        };
        let same = whole["metadata"]["uid"] == *namespace.uid;
        let Some(finalizers) = whole
            .pointer_mut("/spec/finalizers")
            .and_then(Value::as_array_mut)
            .filter(|_| same)
        else {
            return Ok(());
        };
        finalizers.retain(|own| own != name);
        let path = format!("{}/finalize", namespace.kind.path(&namespace.key));
        self.server
            .send(Call::get("update namespaces/finalize", path).sending(Method::PUT, whole))
            .await
    }

    async fn force_pod(self, item: &Item) -> Result<String> {
        let pod = self.still_stuck(item).await?;
        let Some((pod, node)) = pod
            .as_ref()
            .and_then(|pod| Some((pod, pod.awaited_node()?)))
        else {
            return Ok(ALREADY.into());
        };
        let options = json!({ "gracePeriodSeconds": 0, "preconditions": { "uid": pod.uid } });
        unless_missing(self.server.delete(&pod.kind, &pod.key, options).await)?;
        Ok(format!("Deleted the pod without waiting for node {node}."))
    }

    async fn bypass_webhook(self, item: &Item, name: &str) -> Result<String> {
        let mut gates = Gate::fetch(self.server).await?;
        gates.retain(|gate| gate.webhook.name == name);
        // Two configurations may use one name. A namesake that is alive stays in force.
        let failed = self.memory.has_failed(name);
        let any_dead = gates.iter().any(|gate| gate.fault.is_some());
        gates.retain(|gate| gate.fault.is_some() || (failed && !any_dead));
        if gates.is_empty() {
            return Ok(ALREADY.into());
        }
        let exempt = Exempt::covering(&item.key);
        for gate in gates
            .into_iter()
            .filter(|gate| !exempt.is_in(&gate.webhook))
        {
            Exemption::new(item, gate.configuration, name.into(), exempt.clone())
                .make(self)
                .await?;
        }
        Ok(match exempt {
            Exempt::Namespace(namespace) => {
                format!("Exempted namespace {namespace} from webhook {name}.")
            }
            Exempt::Name(object) => {
                format!("Exempted cluster-wide objects called {object} from webhook {name}.")
            }
        })
    }

    async fn remove_api_service(self, name: &str) -> Result<String> {
        let found = self
            .server
            .get(&apiservice::kind(), &Key::new(kind::API_SERVICE, "", name))
            .await?;
        let Some(dead) = found.filter(|object| apiservice::is_dead(self.server, object)) else {
            return Ok(format!("APIService {name} is gone, or is back at work."));
        };
        self.insist_not_kept(&dead.resource())?;
        unless_missing(
            self.server
                .delete(
                    &dead.kind,
                    &dead.key,
                    json!({ "preconditions": { "uid": dead.uid } }),
                )
                .await,
        )?;
        Ok(format!("Deleted APIService {name}."))
    }

    async fn disable_conversion(self, item: &Item, name: &str) -> Result<String> {
        let key = Key::new(kind::DEFINITION, "", name);
        let definition = self
            .server
            .get(&Arc::new(conversion::definition_kind()), &key)
            .await?;
        let listed = self
            .catalog()
            .await?
            .kinds
            .into_iter()
            .find(|kind| kind.resource() == name);
        let Some((definition, listed)) = definition.zip(listed) else {
            return Ok(ALREADY.into());
        };
        self.insist_not_kept(&definition.resource())?;
        match self
            .server
            .list(
                &listed,
                if item.key.kind() == kind::NAMESPACE {
                    item.key.id()
                } else {
                    ""
                },
            )
            .await
        {
            Err(error) if error.code() == Some(CONVERSION_FAILED) => {}
            other => return other.map(|_| ALREADY.into()),
        }
        let conversion = json!({ "strategy": "None", "webhook": null });
        let patch =
            json!({ "metadata": { "uid": definition.uid }, "spec": { "conversion": conversion } });
        self.server.patch(&definition.kind, &key, patch).await?;
        self.memory.note_conversion_disabled(name);
        Ok(format!(
            "Set the conversion strategy of CRD {name} to None."
        ))
    }
}
