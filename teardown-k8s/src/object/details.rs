//! What order and diagnosis need from the spec and status of a few built-in kinds.

use jiff::Timestamp;
use k8s_openapi::api::admissionregistration::v1::ParamRef;
use serde::Deserialize;
use serde_json::Value;
use teardown_core::Key;

use super::{Labels, RawObject};
use crate::{
    api::{ApiKind, kind},
    blockers::webhook::Webhook,
};

const ADMISSION: &str = "admissionregistration.k8s.io";
const RBAC: &str = "rbac.authorization.k8s.io";

/// Each field belongs to one family of kinds, and is empty for the others.
#[derive(Default)]
pub(crate) struct Details {
    /// What a pod, a pod template or a role binding refers to.
    pub(crate) needs: Vec<Key>,
    /// A StatefulSet's claims, less the ordinal at the end of their names.
    pub(crate) claim_stems: Vec<Key>,
    /// A StatefulSet whose retention policy deletes its claims with it, or when its operator scales it down.
    pub(crate) deletes_claims: bool,
    pub(crate) node: Option<String>,
    pub(crate) pod_labels: Labels,
    /// A workload with the sidecars of a CSI driver.
    pub(crate) drives_storage: bool,
    pub(crate) load_balancer: bool,
    pub(crate) pod_selector: Labels,
    /// The service accounts in a role binding.
    pub(crate) grantees: Vec<Key>,
    /// The users and groups in a role binding.
    pub(crate) people: Vec<String>,
    /// The API groups whose objects a role may update.
    pub(crate) updates: Vec<String>,
    pub(crate) updates_namespaces: bool,
    /// The kind of an admission policy's parameters.
    pub(crate) parameter_kind: Option<String>,
    pub(crate) parameters: Option<Box<Parameters>>,
    pub(crate) volume: Option<Volume>,
    /// The bytes that a claim or volume has room for.
    pub(crate) size: Option<u64>,
    /// A namespace's second list of finalizers.
    pub(crate) spec_finalizers: Vec<String>,
    /// The Service behind an APIService.
    pub(crate) backend: Option<Key>,
    pub(crate) unavailable: Option<Condition>,
    pub(crate) webhooks: Vec<Webhook>,
}

/// The parameters without which a binding's admission policy denies all that it matches.
pub(crate) struct Parameters {
    pub(crate) policy: Key,
    pub(crate) reference: ParamRef,
}

/// A persistent volume that has, or had, a claim.
pub(crate) struct Volume {
    pub(crate) claim: Key,
    pub(crate) claim_uid: String,
    pub(crate) policy: String,
    pub(crate) released: bool,
    pub(crate) since: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Condition {
    pub(crate) status: String,
    pub(crate) reason: String,
    pub(crate) last_transition_time: Option<Timestamp>,
}

type Reader = fn(&RawObject) -> Details;

fn reader(kind: &ApiKind) -> Option<Reader> {
    Some(match kind.name.as_str() {
        kind::POD => |raw| Details {
            node: text(&raw.spec["nodeName"]),
            ..pod_spec(raw, &raw.spec)
        },
        "deployment.apps" | "daemonset.apps" => |raw| pod_template(raw, &raw.spec["template"]),
        "statefulset.apps" => |raw| Details {
            claim_stems: claim_stems(raw),
            deletes_claims: deletes_claims(raw),
            ..pod_template(raw, &raw.spec["template"])
        },
        "job.batch" | "replicationcontroller" => |raw| pod_spec(raw, &raw.spec["template"]["spec"]),
        // A Deployment's own template says what it needs, and its old revisions need nothing.
        "replicaset.apps" => |raw| match raw.metadata.owner_references.is_empty() {
            true => pod_spec(raw, &raw.spec["template"]["spec"]),
            false => Details::default(),
        },
        "cronjob.batch" => |raw| pod_template(raw, &raw.spec["jobTemplate"]["spec"]["template"]),
        kind::SERVICE => |raw| Details {
            load_balancer: raw.spec["type"] == "LoadBalancer",
            pod_selector: parse(&raw.spec["selector"]),
            ..Details::default()
        },
        kind::VOLUME => |raw| Details {
            volume: volume(raw),
            size: bytes(&raw.spec["capacity"]["storage"]),
            ..Details::default()
        },
        kind::CLAIM => |raw| Details {
            size: bytes(&raw.status["capacity"]["storage"])
                .or(bytes(&raw.spec["resources"]["requests"]["storage"])),
            ..Details::default()
        },
        kind::NAMESPACE => |raw| Details {
            spec_finalizers: parse(&raw.spec["finalizers"]),
            ..Details::default()
        },
        kind::API_SERVICE => |raw| Details {
            backend: service_of(&raw.spec),
            unavailable: condition(&raw.status, "Available")
                .filter(|available| available.status == "False"),
            ..Details::default()
        },
        kind::MUTATING_WEBHOOKS | kind::VALIDATING_WEBHOOKS => |raw| Details {
            webhooks: parse(&raw.webhooks),
            ..Details::default()
        },
        _ if kind.group == RBAC && kind.plural.ends_with("bindings") => binding,
        _ if kind.group == RBAC => role,
        "validatingadmissionpolicybinding.admissionregistration.k8s.io" => {
            |raw| policy_binding(raw, "validatingadmissionpolicy")
        }
        "mutatingadmissionpolicybinding.admissionregistration.k8s.io" => {
            |raw| policy_binding(raw, "mutatingadmissionpolicy")
        }
        _ if kind.group == ADMISSION && kind.plural.ends_with("policies") => policy,
        _ => return None,
    })
}

/// Of every other kind, and so of Secrets, only the metadata is fetched.
pub(crate) fn has_details(kind: &ApiKind) -> bool {
    reader(kind).is_some()
}

impl Details {
    pub(super) fn of(kind: &ApiKind, raw: &RawObject) -> Self {
        reader(kind).map(|read| read(raw)).unwrap_or_default()
    }
}

pub(crate) fn condition(status: &Value, name: &str) -> Option<Condition> {
    each(&status["conditions"])
        .find(|condition| condition["type"] == name)
        .map(parse)
}

/// The Service in a webhook's client config, or in an APIService's spec.
pub(crate) fn service_of(config: &Value) -> Option<Key> {
    let service = &config["service"];
    Some(Key::new(
        kind::SERVICE,
        service["namespace"].as_str()?,
        service["name"].as_str()?,
    ))
}

fn pod_template(raw: &RawObject, template: &Value) -> Details {
    let mut args =
        each(&template["spec"]["containers"]).flat_map(|container| each(&container["args"]));
    Details {
        pod_labels: parse(&template["metadata"]["labels"]),
        drives_storage: args
            .any(|arg| arg.as_str().is_some_and(|arg| arg.contains("-csi-address"))),
        ..pod_spec(raw, &template["spec"])
    }
}

fn deletes_claims(raw: &RawObject) -> bool {
    let policy = &raw.spec["persistentVolumeClaimRetentionPolicy"];
    let has_operator = !raw.metadata.owner_references.is_empty();
    policy["whenDeleted"] == "Delete" || (has_operator && policy["whenScaled"] == "Delete")
}

/// The server writes a quantity as a whole number and a suffix. One with a fraction of a byte is passed over.
fn bytes(quantity: &Value) -> Option<u64> {
    let text = quantity.as_str()?;
    let (number, suffix) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit())
            .unwrap_or(text.len()),
    );
    let power = |suffixes: [&str; 7], base: u64| {
        base.checked_pow(
            suffixes
                .iter()
                .position(|&it| it == suffix)?
                .try_into()
                .ok()?,
        )
    };
    let unit = power(["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"], 1024)
        .or(power(["", "k", "M", "G", "T", "P", "E"], 1000))?;
    number.parse::<u64>().ok()?.checked_mul(unit)
}

fn claim_stems(raw: &RawObject) -> Vec<Key> {
    let templates =
        each(&raw.spec["volumeClaimTemplates"]).filter_map(|it| it["metadata"]["name"].as_str());
    templates
        .map(|it| {
            Key::new(
                kind::CLAIM,
                &raw.metadata.namespace,
                &format!("{it}-{}", raw.metadata.name),
            )
        })
        .collect()
}

fn pod_spec(raw: &RawObject, spec: &Value) -> Details {
    let mut needs = Vec::new();
    let mut add = |kind, name: &Value| {
        needs.extend(
            name.as_str()
                .map(|it| Key::new(kind, &raw.metadata.namespace, it)),
        )
    };
    add(kind::SERVICE_ACCOUNT, &spec["serviceAccountName"]);
    each(&spec["imagePullSecrets"]).for_each(|secret| add(kind::SECRET, &secret["name"]));
    for claim in each(&spec["resourceClaims"]) {
        add(kind::DEVICE_CLAIM, &claim["resourceClaimName"]);
        add(
            "resourceclaimtemplate.resource.k8s.io",
            &claim["resourceClaimTemplateName"],
        );
    }
    for volume in each(&spec["volumes"]) {
        add(kind::CLAIM, &volume["persistentVolumeClaim"]["claimName"]);
        add(kind::SECRET, &volume["secret"]["secretName"]);
        add(kind::CONFIG_MAP, &volume["configMap"]["name"]);
        for source in each(&volume["projected"]["sources"]) {
            add(kind::SECRET, &source["secret"]["name"]);
            add(kind::CONFIG_MAP, &source["configMap"]["name"]);
        }
    }
    for container in each(&spec["containers"]).chain(each(&spec["initContainers"])) {
        for source in each(&container["envFrom"]) {
            add(kind::SECRET, &source["secretRef"]["name"]);
            add(kind::CONFIG_MAP, &source["configMapRef"]["name"]);
        }
        for variable in each(&container["env"]) {
            add(kind::SECRET, &variable["valueFrom"]["secretKeyRef"]["name"]);
            add(
                kind::CONFIG_MAP,
                &variable["valueFrom"]["configMapKeyRef"]["name"],
            );
        }
    }
    needs.sort();
    needs.dedup();
    Details {
        needs,
        ..Details::default()
    }
}

fn binding(raw: &RawObject) -> Details {
    let (namespace, role) = (raw.metadata.namespace.as_str(), &raw.role_ref);
    let role = role["kind"]
        .as_str()
        .zip(role["name"].as_str())
        .map(|(role_kind, name)| {
            Key::new(
                &kind::kind_name(role_kind, RBAC),
                if role_kind == "Role" { namespace } else { "" },
                name,
            )
        });
    let accounts = each(&raw.subjects)
        .filter(|subject| subject["kind"] == "ServiceAccount")
        .filter_map(|subject| {
            Some(Key::new(
                kind::SERVICE_ACCOUNT,
                subject["namespace"].as_str().unwrap_or(namespace),
                subject["name"].as_str()?,
            ))
        });
    let people = each(&raw.subjects).filter(|subject| subject["kind"] != "ServiceAccount");
    Details {
        needs: role.into_iter().collect(),
        grantees: accounts.collect(),
        people: people
            .filter_map(|subject| text(&subject["name"]))
            .collect(),
        ..Details::default()
    }
}

fn role(raw: &RawObject) -> Details {
    let has = |list: &Value, wanted: &[&str]| {
        each(list).any(|it| it == "*" || wanted.iter().any(|one| it == one))
    };
    let updating = || each(&raw.rules).filter(|rule| has(&rule["verbs"], &["update", "patch"]));
    Details {
        updates: updating()
            .flat_map(|rule| each(&rule["apiGroups"]))
            .filter_map(|group| group.as_str().map(Into::into))
            .collect(),
        updates_namespaces: updating().any(|rule| {
            has(&rule["apiGroups"], &[""])
                && has(&rule["resources"], &["namespaces", "namespaces/finalize"])
        }),
        ..Details::default()
    }
}

fn policy(raw: &RawObject) -> Details {
    let parameter = &raw.spec["paramKind"];
    let version = parameter["apiVersion"].as_str().unwrap_or_default();
    let group = version.rsplit_once('/').map_or("", |(group, _)| group);
    Details {
        parameter_kind: parameter["kind"]
            .as_str()
            .map(|name| kind::kind_name(name, group)),
        ..Details::default()
    }
}

fn policy_binding(raw: &RawObject, policy_kind: &str) -> Details {
    let reference: Option<ParamRef> = parse(&raw.spec["paramRef"]);
    let required = reference.filter(|it| it.parameter_not_found_action.as_deref() != Some("Allow"));
    let policy = raw.spec["policyName"]
        .as_str()
        .map(|name| Key::new(&kind::kind_name(policy_kind, ADMISSION), "", name));
    Details {
        parameters: policy
            .zip(required)
            .map(|(policy, reference)| Box::new(Parameters { policy, reference })),
        ..Details::default()
    }
}

fn volume(raw: &RawObject) -> Option<Volume> {
    let claim = &raw.spec["claimRef"];
    Some(Volume {
        claim: Key::new(
            kind::CLAIM,
            claim["namespace"].as_str()?,
            claim["name"].as_str()?,
        ),
        claim_uid: text(&claim["uid"])?,
        policy: text(&raw.spec["persistentVolumeReclaimPolicy"])?,
        released: raw.status["phase"] == "Released" || raw.status["phase"] == "Failed",
        since: parse(&raw.status["lastPhaseTransitionTime"]),
    })
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> Option<String> {
    value
        .as_str()
        .filter(|text| !text.is_empty())
        .map(Into::into)
}

fn parse<T: Default + for<'a> Deserialize<'a>>(value: &Value) -> T {
    T::deserialize(value).unwrap_or_default()
}
