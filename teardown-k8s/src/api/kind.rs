//! One kind of object, and where the server keeps it.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};
use teardown_core::Key;

pub(crate) const API_SERVICE: &str = "apiservice.apiregistration.k8s.io";
pub(crate) const CLAIM: &str = "persistentvolumeclaim";
pub(crate) const CONFIG_MAP: &str = "configmap";
pub(crate) const DEVICE_CLAIM: &str = "resourceclaim.resource.k8s.io";
pub(crate) const DEFINITION: &str = "customresourcedefinition.apiextensions.k8s.io";
pub(crate) const MUTATING_WEBHOOKS: &str =
    "mutatingwebhookconfiguration.admissionregistration.k8s.io";
pub(crate) const NAMESPACE: &str = "namespace";
pub(crate) const POD: &str = "pod";
pub(crate) const SECRET: &str = "secret";
pub(crate) const SERVICE: &str = "service";
pub(crate) const SERVICE_ACCOUNT: &str = "serviceaccount";
pub(crate) const VALIDATING_WEBHOOKS: &str =
    "validatingwebhookconfiguration.admissionregistration.k8s.io";
pub(crate) const VOLUME: &str = "persistentvolume";

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// Groups that the server itself implements, less `.k8s.io`. CRDs use that suffix too, as the Gateway API does.
const BUILT_IN_GROUPS: &[&str] = &[
    "admissionregistration",
    "apiextensions",
    "apiregistration",
    "certificates",
    "coordination",
    "discovery",
    "events",
    "flowcontrol.apiserver",
    "internal.apiserver",
    "networking",
    "node",
    "rbac.authorization",
    "resource",
    "scheduling",
    "storage",
    "storagemigration",
];

#[derive(Clone, Debug)]
pub(crate) struct ApiKind {
    /// As in a [`Key`], and as `kubectl -o name` prints it: `secret`, `deployment.apps`.
    pub(crate) name: String,
    pub(crate) group: String,
    pub(crate) version: String,
    pub(crate) plural: String,
    pub(crate) short_names: Vec<String>,
    pub(crate) namespaced: bool,
}

impl ApiKind {
    /// A kind that every server has, so that it needs no discovery.
    pub(crate) fn of<K: k8s_openapi::Resource<Scope: 'static>>() -> Self {
        use std::any::TypeId;
        Self {
            name: kind_name(K::KIND, K::GROUP),
            group: K::GROUP.into(),
            version: K::VERSION.into(),
            plural: K::URL_PATH_SEGMENT.into(),
            short_names: Vec::new(),
            namespaced: TypeId::of::<K::Scope>()
                == TypeId::of::<k8s_openapi::NamespaceResourceScope>(),
        }
    }

    pub(crate) fn is_custom(&self) -> bool {
        match self.group.strip_suffix(".k8s.io") {
            Some(group) => !BUILT_IN_GROUPS.contains(&group),
            None => self.group.contains('.'),
        }
    }

    /// `PLURAL.GROUP`: its name in RBAC errors, and the name of its CRD.
    pub(crate) fn resource(&self) -> String {
        kind_name(&self.plural, &self.group)
    }

    /// Whether kubectl would take `spelling`, in lower case, for this kind.
    pub(crate) fn answers_to(&self, spelling: &str) -> bool {
        let (word, group) = spelling.split_once('.').unwrap_or((spelling, &self.group));
        let mut words = self
            .name
            .split('.')
            .take(1)
            .chain([&*self.plural])
            .chain(self.short_names.iter().map(|it| &**it));
        (group == self.group || group == format!("{}.{}", self.version, self.group))
            && words.any(|own| own == word)
    }

    /// An empty `namespace` means all of them.
    pub(crate) fn collection(&self, namespace: &str) -> String {
        let (root, plural) = (group_path(&self.group, &self.version), escape(&self.plural));
        match namespace {
            "" => format!("{root}/{plural}"),
            _ => format!("{root}/namespaces/{}/{plural}", escape(namespace)),
        }
    }

    pub(crate) fn path(&self, key: &Key) -> String {
        format!("{}/{}", self.collection(key.scope()), escape(key.id()))
    }
}

pub(super) fn group_path(group: &str, version: &str) -> String {
    match group {
        "" => format!("/api/{}", escape(version)),
        _ => format!("/apis/{}/{}", escape(group), escape(version)),
    }
}

pub(crate) fn kind_name(kind: &str, group: &str) -> String {
    let kind = kind.to_ascii_lowercase();
    if group.is_empty() {
        kind
    } else {
        format!("{kind}.{group}")
    }
}

pub(crate) fn namespace_key(name: &str) -> Key {
    Key::new(NAMESPACE, "", name)
}

/// The namespace that an object is, or is in. It is empty for any other cluster-wide object.
pub(crate) fn place_of(key: &Key) -> &str {
    if key.kind() == NAMESPACE {
        key.id()
    } else {
        key.scope()
    }
}

/// Whether Kubernetes protects objects of this kind for as long as a pod uses them.
pub(crate) fn is_claim(kind: &str) -> bool {
    kind == CLAIM || kind == DEVICE_CLAIM
}

/// RBAC names may hold `?`, `#` and spaces.
pub(crate) fn escape(text: &str) -> PercentEncode<'_> {
    utf8_percent_encode(text, ESCAPED)
}

pub(crate) fn holds_data(kind: &str) -> bool {
    const SNAPSHOTS: [&str; 2] = [
        "volumesnapshot.snapshot.storage.k8s.io",
        "volumesnapshotcontent.snapshot.storage.k8s.io",
    ];
    [CLAIM, VOLUME, SECRET].contains(&kind) || SNAPSHOTS.contains(&kind)
}
