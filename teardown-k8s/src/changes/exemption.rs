//! Exempts one namespace, or one cluster-wide object, from a dead webhook, and later removes the exemption.
//!
//! Each exemption is recorded on the webhook's configuration, and listed as a resource that goes last. So one that
//! a killed run leaves behind is undone by the next.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use teardown_core::{Error, ErrorKind, Item, Key, Observation, Resource, Result};

use crate::{
    api::kind, blockers::webhook::Webhook, object::Object, provider::Job, target::whole_target,
};

pub(crate) const KIND: &str = "webhook-exemption";
const ANNOTATION: &str = "teardown-exemptions";
const NAME_LABEL: &str = "kubernetes.io/metadata.name";

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Exempt {
    Namespace(String),
    /// Cluster-wide objects of this name, which no namespace selector reaches.
    Name(String),
}

impl Exempt {
    pub(crate) fn covering(key: &Key) -> Self {
        match key.scope() {
            "" if key.kind() == kind::NAMESPACE => Self::Namespace(key.id().into()),
            "" => Self::Name(key.id().into()),
            namespace => Self::Namespace(namespace.into()),
        }
    }

    /// The entry that does it, in a webhook's `namespaceSelector.matchExpressions` or `matchConditions`.
    fn entry(&self) -> Value {
        match self {
            Self::Namespace(name) => {
                json!({ "key": NAME_LABEL, "operator": "NotIn", "values": [name] })
            }
            Self::Name(name) => {
                // A condition's name must be short, plain and unique.
                let digest = name.bytes().fold(0_u64, |sum, byte| {
                    sum.wrapping_mul(131).wrapping_add(byte.into())
                });
                let expression = format!(
                    "has(request.namespace) || !has(request.name) || request.name != {}",
                    json!(name)
                );
                json!({ "name": format!("teardown-{digest:x}"), "expression": expression })
            }
        }
    }

    pub(crate) fn is_in(&self, webhook: &Webhook) -> bool {
        let entries = match self {
            Self::Namespace(_) => json!(webhook.namespace_selector.match_expressions),
            Self::Name(_) => json!(webhook.match_conditions),
        };
        entries
            .as_array()
            .is_some_and(|entries| entries.contains(&self.entry()))
    }

    fn list_in<'a>(&self, webhook: &'a mut Value) -> &'a mut Value {
        match self {
            Self::Namespace(_) => &mut webhook["namespaceSelector"]["matchExpressions"],
            Self::Name(_) => &mut webhook["matchConditions"],
        }
    }
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Record {
    webhook: String,
    exempt: Exempt,
    target: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Exemption {
    configuration: Key,
    record: Record,
}

impl Exemption {
    pub(crate) fn new(item: &Item, configuration: Key, webhook: String, exempt: Exempt) -> Self {
        let target = item
            .owner()
            .map(|owner| owner.id().into())
            .unwrap_or_default();
        Self {
            configuration,
            record: Record {
                webhook,
                exempt,
                target,
            },
        }
    }

    pub(crate) fn of(resource: &Resource) -> Result<Self> {
        Self::deserialize(&resource.data)
            .map_err(|_| Error::new(ErrorKind::Invalid, "this is not a webhook exemption"))
    }

    /// Those on `configuration` that were made for this target.
    pub(crate) fn on(job: Job<'_>, configuration: &Object) -> Vec<Resource> {
        let ours = |record: Record| {
            let owner = match &record.exempt {
                Exempt::Namespace(name) if job.has_namespace(name) => job.namespace_target(name),
                _ if job.has_namespace(&record.target) => job.namespace_target(&record.target),
                _ if job.scope.sweep.is_none() && record.target == job.scope.id() => whole_target(),
                _ => return None,
            };
            Some(
                Self {
                    configuration: configuration.key.clone(),
                    record,
                }
                .resource(owner),
            )
        };
        records(configuration.annotations.exemptions.as_deref())
            .into_iter()
            .filter_map(ours)
            .collect()
    }

    fn resource(&self, owner: Key) -> Resource {
        let (Exempt::Namespace(name) | Exempt::Name(name)) = &self.record.exempt;
        let kind = self
            .configuration
            .kind()
            .split('.')
            .next()
            .unwrap_or_default();
        let id = format!(
            "{kind}/{}/{}/{name}",
            self.configuration.id(),
            self.record.webhook
        );
        Resource::new(Key::new(KIND, "", &id))
            .with_data(json!(self))
            .part_of_named(owner, "a remedy put it there, to be undone at the end")
            .made_by_remedy()
    }

    pub(super) async fn observe(job: Job<'_>, item: &Item) -> Result<Observation> {
        let key = Self::of(item)?.configuration;
        let configuration = job.server.get(&job.memory.kind(key.kind())?, &key).await?;
        Ok(configuration
            .iter()
            .flat_map(|it| Self::on(job, it))
            .find(|found| found.key == item.key)
            .into())
    }

    pub(super) async fn make(&self, job: Job<'_>) -> Result<()> {
        self.set(job, true).await
    }

    pub(super) async fn undo(&self, job: Job<'_>) -> Result<()> {
        self.set(job, false).await
    }

    async fn set(&self, job: Job<'_>, wanted: bool) -> Result<()> {
        let (
            kind,
            Record {
                webhook: name,
                exempt,
                ..
            },
        ) = (job.memory.kind(self.configuration.kind())?, &self.record);
        let Some(mut whole) = job
            .server
            .get_whole::<Value>(&kind, &self.configuration)
            .await?
        else {
            return Ok(());
        };
        let mut records = records(whole["metadata"]["annotations"][ANNOTATION].as_str());
        records.retain(|record| (&record.webhook, &record.exempt) != (name, exempt));
        records.extend(wanted.then(|| self.record.clone()));
        let mut webhooks = whole
            .get_mut("webhooks")
            .map(Value::take)
            .unwrap_or_default();
        for webhook in webhooks
            .as_array_mut()
            .into_iter()
            .flatten()
            .filter(|webhook| webhook["name"] == **name)
        {
            let (list, entry) = (exempt.list_in(webhook), exempt.entry());
            let mut entries = list.as_array().cloned().unwrap_or_default();
            if wanted && entries.contains(&entry) {
                return Ok(());
            }
            entries.retain(|other| *other != entry);
            entries.extend(wanted.then_some(entry));
            *list = entries.into();
        }
        let metadata = json!({
            "resourceVersion": whole["metadata"]["resourceVersion"],
            "annotations": { ANNOTATION: (!records.is_empty()).then(|| json!(records).to_string()) },
        });
        job.server
            .patch(
                &kind,
                &self.configuration,
                json!({ "metadata": metadata, "webhooks": webhooks }),
            )
            .await
    }
}

fn records(annotation: Option<&str>) -> Vec<Record> {
    annotation
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_default()
}
