//! Finds out from the objects themselves why a deletion is stuck. A namespace's conditions are misleading.

pub(crate) mod apiservice;
pub(crate) mod backend;
pub(crate) mod conversion;
pub(crate) mod overdue;
pub(crate) mod policy;
pub(crate) mod webhook;

use teardown_core::{Error, ErrorKind, Remedy};

pub(crate) const REMOVE_FINALIZER: &str = "k8s.remove-finalizer";
pub(crate) const FORCE_PODS: &str = "k8s.force-pods";
pub(crate) const BYPASS_WEBHOOK: &str = "k8s.bypass-webhook";
pub(crate) const REMOVE_API_SERVICE: &str = "k8s.remove-apiservice";
pub(crate) const DISABLE_CONVERSION: &str = "k8s.disable-conversion";
pub(crate) const IGNORE_KEEP: &str = "k8s.ignore-keep";
pub(crate) const DELETE_CONTROLLED: &str = "k8s.delete-controlled";
pub(crate) const SKIP_HOOKS: &str = "k8s.skip-helm-hooks";
pub(crate) const TRUST_COLLECTOR: &str = "k8s.trust-collector";

pub(crate) fn remedies() -> Vec<Remedy> {
    let named = |name, risk: &str| Remedy::new(name, risk).with_argument("NAME");
    vec![
        named(
            REMOVE_FINALIZER,
            "Its clean-up never runs, so whatever it guarded outside the cluster may leak.",
        ),
        Remedy::new(
            FORCE_PODS,
            "The process may live on, and go on writing to its volumes.",
        ),
        named(
            BYPASS_WEBHOOK,
            "The webhook's policy is not enforced for the exempted namespace or name. The \
             exemption is undone once the rest of the target is gone.",
        ),
        named(
            REMOVE_API_SERVICE,
            "That API is gone for the whole cluster, and its objects are not deleted.",
        ),
        named(
            DISABLE_CONVERSION,
            "Every client of that CRD gets unconverted data.",
        ),
        Remedy::new(
            IGNORE_KEEP,
            "Someone marked it to outlive its application, and it may hold data.",
        )
        .with_argument("TOOL"),
        Remedy::new(
            DELETE_CONTROLLED,
            "The dependent's labels say that it is not part of the target, and it may hold data.",
        ),
        Remedy::new(
            SKIP_HOOKS,
            "The hooks' work, such as a backup, is not done, and Helm can no longer run them.",
        ),
        Remedy::new(
            TRUST_COLLECTOR,
            "If the policy refuses the garbage collector too, the container stays, without the \
             content that its owner had.",
        ),
    ]
}

/// All that holds one object, each cause with its fix.
#[derive(Clone, Default)]
pub(crate) struct Causes {
    causes: Vec<String>,
    hints: Vec<String>,
    remedies: Vec<String>,
}

impl Causes {
    pub(crate) fn one(cause: String, hint: impl Into<String>, remedy: Option<String>) -> Self {
        Self {
            causes: vec![cause],
            hints: vec![hint.into()],
            remedies: remedy.into_iter().collect(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.causes.is_empty()
    }

    pub(crate) fn add(&mut self, more: Self) {
        let lists = [
            (&mut self.causes, more.causes),
            (&mut self.hints, more.hints),
            (&mut self.remedies, more.remedies),
        ];
        for (list, more) in lists {
            for entry in more {
                if !list.contains(&entry) {
                    list.push(entry);
                }
            }
        }
    }

    pub(crate) fn into_remedies(self) -> Vec<String> {
        self.remedies
    }

    /// Drops the remedies, for an object that is not ours. No remedy is ever applied to such an object.
    pub(crate) fn without_remedies(self) -> Self {
        Self {
            remedies: Vec::new(),
            ..self
        }
    }

    pub(crate) fn into_error(self) -> Option<Error> {
        let error =
            Error::new(ErrorKind::Stuck, self.causes.join("; ")).with_hint(self.hints.join(" "));
        (!self.is_empty()).then(|| self.remedies.into_iter().fold(error, Error::with_remedy))
    }
}

impl FromIterator<Self> for Causes {
    fn from_iter<I: IntoIterator<Item = Self>>(all: I) -> Self {
        let mut causes = Self::default();
        all.into_iter().for_each(|more| causes.add(more));
        causes
    }
}
