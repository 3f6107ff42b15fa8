//! The phases of a teardown, and the barriers between them.

use teardown_core::{Key, Resource};

use crate::{api::kind, object::Object};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    /// Dead webhooks and APIServices, which would refuse the rest.
    Clearing,
    CustomResources,
    /// Ingresses, load balancers, and whatever else has a finalizer that a running controller must remove.
    Finalized,
    /// Custom resources that others' finalizers may need, and that have finalizers themselves.
    Operands,
    /// The other custom resources that finalizers may need: settings, and what installs an operator.
    Installers,
    Workloads,
    Claims,
    Definitions,
    Webhooks,
    /// The backends of a webhook, an APIService or a volume.
    Operators,
    Rest,
    /// What all earlier deletes need: a policy's parameters, and this run's own rights.
    Last,
    Namespaces,
    /// The operators that remove the finalizers of namespaces, or the namespaces that they run in.
    NamespaceOperators,
    /// The objects that those operators need.
    TheirNeeds,
    /// A Helm release's records, by which a later run finds what is left.
    Records,
    Exemptions,
}

impl Phase {
    const AWAITED: [Self; 16] = [
        Self::Clearing,
        Self::CustomResources,
        Self::Finalized,
        Self::Operands,
        Self::Installers,
        Self::Workloads,
        Self::Claims,
        Self::Definitions,
        Self::Webhooks,
        Self::Operators,
        Self::Rest,
        Self::Last,
        Self::Namespaces,
        Self::NamespaceOperators,
        Self::TheirNeeds,
        Self::Records,
    ];

    /// A controller may run in any namespace, but these phases hold up only their own.
    pub(super) fn is_local(self) -> bool {
        matches!(self, Self::Workloads | Self::Claims | Self::Rest)
    }

    pub(super) fn barrier(self, namespace: Option<&str>) -> Key {
        Key::barrier(&format!(
            "{self:?}/{}",
            namespace.filter(|_| self.is_local()).unwrap_or_default()
        ))
    }

    /// Without a `namespace`, it waits for the earlier phases of all of them.
    pub(super) fn after_earlier(self, resource: Resource, namespace: Option<&str>) -> Resource {
        let earlier = Self::AWAITED.into_iter().take_while(|&phase| phase < self);
        earlier.fold(resource, |resource, phase| {
            resource.goes_after(phase.barrier(namespace))
        })
    }

    pub(super) fn by_kind(object: &Object) -> Self {
        match object.key.kind() {
            _ if object.kind.is_custom() => Self::CustomResources,
            "ingress.networking.k8s.io" => Self::Finalized,
            kind::SERVICE if object.details.load_balancer => Self::Finalized,
            kind::POD | "replicationcontroller" => Self::Workloads,
            _ if ["apps", "autoscaling", "batch"].contains(&&*object.kind.group) => Self::Workloads,
            kind::CLAIM | kind::DEVICE_CLAIM | kind::VOLUME => Self::Claims,
            kind::DEFINITION => Self::Definitions,
            kind::MUTATING_WEBHOOKS | kind::VALIDATING_WEBHOOKS | kind::API_SERVICE => {
                Self::Webhooks
            }
            // A binding goes before its parameters, which go before their CRD.
            _ if object.details.parameters.is_some() => Self::Definitions,
            kind::NAMESPACE => Self::Namespaces,
            _ => Self::Rest,
        }
    }
}
