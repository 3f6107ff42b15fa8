//! The annotations by which other tools are told to leave an object behind.

use super::Object;
use crate::blockers::IGNORE_KEEP;

const FLUX_PRUNE: &str = "kustomize.toolkit.fluxcd.io/prune";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tool {
    Helm,
    Kapp,
    ArgoCd,
    Flux,
}

impl Tool {
    /// The remedy that overrides its mark.
    pub(crate) fn remedy(self) -> String {
        format!("{IGNORE_KEEP}={}", format!("{self:?}").to_lowercase())
    }

    /// Whether its mark spares a whole owner in a sweep.
    pub(crate) fn spares_an_owner(self) -> bool {
        matches!(self, Self::Helm | Self::Kapp)
    }
}

impl Object {
    /// Each tool's keep mark, with its reason. A terminating object has none, because its deletion cannot be undone and
    /// a mark could only keep it stuck.
    pub(crate) fn keep_marks(&self) -> impl Iterator<Item = (Tool, &'static str)> {
        let says = |value: Option<&String>, word: &str| {
            value.is_some_and(|it| it.trim().eq_ignore_ascii_case(word))
        };
        let notes = &self.annotations;
        let argo_says = |option: &str| {
            let mut options = notes.argo_options.iter().flat_map(|it| it.split(','));
            options.any(|it| {
                it.replace(char::is_whitespace, "")
                    .eq_ignore_ascii_case(option)
            })
        };
        let marks = [
            (
                says(notes.helm_policy.as_ref(), "keep"),
                Tool::Helm,
                "annotated helm.sh/resource-policy=keep",
            ),
            (
                says(notes.kapp_strategy.as_ref(), "orphan"),
                Tool::Kapp,
                "annotated kapp.k14s.io/delete-strategy=orphan",
            ),
            (
                argo_says("Delete=false"),
                Tool::ArgoCd,
                "annotated argocd.argoproj.io/sync-options=Delete=false",
            ),
            (
                argo_says("Delete=confirm"),
                Tool::ArgoCd,
                "annotated argocd.argoproj.io/sync-options=Delete=confirm",
            ),
            (
                says(notes.flux_prune.as_ref(), "disabled"),
                Tool::Flux,
                "annotated kustomize.toolkit.fluxcd.io/prune=disabled",
            ),
            (
                says(self.labels.get(FLUX_PRUNE), "disabled"),
                Tool::Flux,
                "labelled kustomize.toolkit.fluxcd.io/prune=disabled",
            ),
        ];
        let is_live = !self.is_terminating();
        marks
            .into_iter()
            .filter_map(move |(is_set, tool, reason)| (is_set && is_live).then_some((tool, reason)))
    }
}
