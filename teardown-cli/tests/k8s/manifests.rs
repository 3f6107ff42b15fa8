//! Small objects to apply. A `place` is `NAMESPACE/NAME`, or `NAME` for what is cluster-wide.

use serde_json::{Value, json};

pub(crate) const DEAD_FINALIZER: &str = "teardown.test/gone";

pub(crate) fn object(api_version: &str, kind: &str, place: &str, mut rest: Value) -> Value {
    let (namespace, name) = place.split_once('/').unwrap_or(("", place));
    rest["apiVersion"] = api_version.into();
    rest["kind"] = kind.into();
    rest["metadata"] = json!({ "namespace": namespace, "name": name });
    rest
}

pub(crate) fn core(kind: &str, place: &str) -> Value {
    object("v1", kind, place, json!({}))
}

pub(crate) fn namespace(name: &str) -> Value {
    core("Namespace", name)
}

pub(crate) fn secret(place: &str) -> Value {
    core("Secret", place)
}

pub(crate) fn config_map(place: &str) -> Value {
    core("ConfigMap", place)
}

pub(crate) fn claim(place: &str, volume: &str) -> Value {
    let size = json!({ "requests": { "storage": "1Gi" } });
    let spec = json!({ "accessModes": ["ReadWriteOnce"], "resources": size, "storageClassName": "", "volumeName": volume });
    object(
        "v1",
        "PersistentVolumeClaim",
        place,
        json!({ "spec": spec }),
    )
}

/// As a CSI driver makes it: it is reserved for the claim `NAME/data`, and deleting that claim deletes the disk.
pub(crate) fn provisioned_volume(name: &str) -> Value {
    let spec = json!({
        "accessModes": ["ReadWriteOnce"],
        "capacity": { "storage": "1Gi" },
        "claimRef": { "namespace": name, "name": "data" },
        "persistentVolumeReclaimPolicy": "Delete",
        "csi": { "driver": "disks.teardown.test", "volumeHandle": name },
    });
    object("v1", "PersistentVolume", name, json!({ "spec": spec }))
        .annotated("pv.kubernetes.io/provisioned-by", "disks.teardown.test")
}

/// Its pods are labelled `pod=NAME`, and read the ConfigMap `NAME`.
pub(crate) fn deployment(place: &str) -> Value {
    let name = place.split_once('/').unwrap().1;
    let container = json!({ "name": "c", "image": "never-pulled", "envFrom": [{ "configMapRef": { "name": name } }] });
    let template =
        json!({ "metadata": { "labels": { "pod": name } }, "spec": { "containers": [container] } });
    let spec = json!({ "selector": { "matchLabels": { "pod": name } }, "template": template });
    object("apps/v1", "Deployment", place, json!({ "spec": spec }))
}

/// It selects the pods of the [`deployment`] of the same name.
pub(crate) fn service(place: &str, kind: &str) -> Value {
    let selector = json!({ "pod": place.split_once('/').unwrap().1 });
    object(
        "v1",
        "Service",
        place,
        json!({ "spec": { "type": kind, "ports": [{ "port": 443 }], "selector": selector } }),
    )
}

/// Defines `databases.GROUP`, whose short name is the group's first word.
pub(crate) fn databases(group: &str) -> Value {
    let schema = json!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
    let spec = json!({
        "group": group,
        "scope": "Namespaced",
        "names": { "plural": "databases", "kind": "Database", "shortNames": [group.split('.').next()] },
        "versions": [{ "name": "v1", "served": true, "storage": true, "schema": schema }],
    });
    object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        &format!("databases.{group}"),
        json!({ "spec": spec }),
    )
}

/// Defines `KINDs.GROUP`, with the scope `Namespaced` or `Cluster`.
pub(crate) fn definition(group: &str, kind: &str, scope: &str) -> Value {
    let (mut definition, plural) = (databases(group), kind.to_lowercase() + "s");
    definition["metadata"]["name"] = format!("{plural}.{group}").into();
    definition["spec"]["names"] = json!({ "plural": plural, "kind": kind });
    definition["spec"]["scope"] = scope.into();
    definition
}

pub(crate) fn custom(group: &str, kind: &str, place: &str) -> Value {
    object(&format!("{group}/v1"), kind, place, json!({}))
}

/// Gives a CRD a second version, which the server prefers, behind this Service.
pub(crate) fn converted(mut definition: Value, namespace: &str) -> Value {
    let mut second = definition["spec"]["versions"][0].clone();
    (second["name"], second["storage"]) = ("v2".into(), false.into());
    definition["spec"]["versions"]
        .as_array_mut()
        .unwrap()
        .push(second);
    let webhook =
        json!({ "conversionReviewVersions": ["v1"], "clientConfig": behind(namespace, "hook") });
    definition["spec"]["conversion"] = json!({ "strategy": "Webhook", "webhook": webhook });
    definition
}

/// Its claims are `data-NAME-0` and so on, and `when_deleted` is their retention policy.
pub(crate) fn stateful_set(place: &str, when_deleted: &str) -> Value {
    let mut set = deployment(place);
    set["kind"] = "StatefulSet".into();
    set["spec"]["persistentVolumeClaimRetentionPolicy"] = json!({ "whenDeleted": when_deleted });
    set["spec"]["volumeClaimTemplates"] =
        json!([{ "metadata": { "name": "data" }, "spec": claim("x", "")["spec"] }]);
    set
}

/// A [`deployment`] that runs as the service account of its name.
pub(crate) fn operator(place: &str) -> Value {
    let mut operator = deployment(place);
    operator["spec"]["template"]["spec"]["serviceAccountName"] =
        operator["metadata"]["name"].clone();
    operator
}

/// An admission policy and its binding, which demand `expression` of one operation on objects labelled `guard=NAME`.
pub(crate) fn policy(name: &str, operation: &str, expression: &str) -> [Value; 2] {
    const ADMISSION: &str = "admissionregistration.k8s.io/v1";
    let rule = json!({ "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"], "operations": [operation] });
    let constraints =
        json!({ "resourceRules": [rule], "objectSelector": { "matchLabels": { "guard": name } } });
    let policy =
        json!({ "matchConstraints": constraints, "validations": [{ "expression": expression }] });
    let binding = json!({ "policyName": name, "validationActions": ["Deny"] });
    [
        object(
            ADMISSION,
            "ValidatingAdmissionPolicy",
            name,
            json!({ "spec": policy }),
        ),
        object(
            ADMISSION,
            "ValidatingAdmissionPolicyBinding",
            name,
            json!({ "spec": binding }),
        ),
    ]
}

pub(crate) fn database(group: &str, place: &str) -> Value {
    object(&format!("{group}/v1"), "Database", place, json!({}))
}

/// A fail-closed webhook `NAME.teardown.test` for one operation on objects labelled `guard=NAME`.
pub(crate) fn webhook(name: &str, operation: &str, client: Value) -> Value {
    let webhook = json!({
        "name": format!("{name}.teardown.test"),
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
        "objectSelector": { "matchLabels": { "guard": name } },
        "clientConfig": client,
        "rules": [{ "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"], "operations": [operation] }],
    });
    object(
        "admissionregistration.k8s.io/v1",
        "ValidatingWebhookConfiguration",
        name,
        json!({ "webhooks": [webhook] }),
    )
}

pub(crate) fn behind(namespace: &str, service: &str) -> Value {
    json!({ "service": { "namespace": namespace, "name": service } })
}

/// A service account, and a role and binding of the same name that give it these rules.
pub(crate) fn account(place: &str, cluster_wide: bool, rules: Value) -> [Value; 3] {
    const RBAC: &str = "rbac.authorization.k8s.io/v1";
    let (namespace, name) = place.split_once('/').unwrap();
    let (role, role_place) = if cluster_wide {
        ("ClusterRole", name)
    } else {
        ("Role", place)
    };
    let binding = json!({
        "roleRef": { "apiGroup": "rbac.authorization.k8s.io", "kind": role, "name": name },
        "subjects": [{ "kind": "ServiceAccount", "namespace": namespace, "name": name }],
    });
    [
        core("ServiceAccount", place),
        object(RBAC, role, role_place, json!({ "rules": rules })),
        object(RBAC, &format!("{role}Binding"), role_place, binding),
    ]
}

pub(crate) fn rule(groups: &[&str], resources: &[&str], verbs: &[&str]) -> Value {
    json!({ "apiGroups": groups, "resources": resources, "verbs": verbs })
}

pub(crate) trait Manifest {
    fn labelled(self, key: &str, value: &str) -> Value;
    fn annotated(self, key: &str, value: &str) -> Value;
    fn held_by(self, finalizer: &str) -> Value;
    /// `owners` are as the server returned them.
    fn owned_by(self, owners: &[&Value]) -> Value;
    fn controlled_by(self, owner: &Value) -> Value;
}

impl Manifest for Value {
    fn controlled_by(self, owner: &Value) -> Value {
        let mut owned = self.owned_by(&[owner]);
        owned["metadata"]["ownerReferences"][0]["controller"] = true.into();
        owned
    }

    fn labelled(mut self, key: &str, value: &str) -> Value {
        self["metadata"]["labels"][key] = value.into();
        self
    }

    fn annotated(mut self, key: &str, value: &str) -> Value {
        self["metadata"]["annotations"][key] = value.into();
        self
    }

    fn held_by(mut self, finalizer: &str) -> Value {
        self["metadata"]["finalizers"] = json!([finalizer]);
        self
    }

    fn owned_by(mut self, owners: &[&Value]) -> Value {
        let reference = |owner: &&Value| {
            let (name, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
            json!({ "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": uid })
        };
        self["metadata"]["ownerReferences"] = owners.iter().map(reference).collect();
        self
    }
}
