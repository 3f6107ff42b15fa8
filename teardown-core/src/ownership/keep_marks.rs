//! The rules that make a resource kept. A doubtful mark counts as a keep mark, since keeping too much can be undone.

use super::Rules;
use crate::model::{Claim, DataPolicy, Resource};

const KEEP_TAG: &str = "teardown-keep";
const VALUES_THAT_DO_NOT_KEEP: [&str; 3] = ["false", "no", "0"];

fn is_keep_tag(&(key, value): &(&str, &str)) -> bool {
    let is_off = |off: &&str| value.trim().eq_ignore_ascii_case(off);
    key.trim().eq_ignore_ascii_case(KEEP_TAG) && !VALUES_THAT_DO_NOT_KEEP.iter().any(is_off)
}

impl Rules {
    /// Why a resource is kept, if it is.
    pub(crate) fn keep_reason(&self, resource: &Resource) -> Option<String> {
        let is_skipped = self.skips(resource.key.kind());
        self.keep_mark(resource)
            .or_else(|| self.other_tools_mark(resource))
            .or_else(|| is_skipped.then(|| "its kind is skipped".into()))
            .or_else(|| {
                self.keeps_its_data(resource)
                    .then(|| "it holds data, which is to be kept".into())
            })
    }

    /// Whether the user's data policy keeps this resource. A resource that is already being deleted cannot be kept.
    fn keeps_its_data(&self, resource: &Resource) -> bool {
        self.options().data == Some(DataPolicy::Keep)
            && !resource.is_without_data()
            && !resource.draining
            && (self.holds_data)(resource.key.kind())
    }

    /// Why this resource itself is kept, by a mark or rule that no remedy overrides. In a sweep, this protects the
    /// whole owner.
    pub(crate) fn keep_mark(&self, resource: &Resource) -> Option<String> {
        if let Some((key, value)) = resource.tags.iter().find(is_keep_tag) {
            return Some(format!("tagged {key}={value}"));
        }
        if let Some(rule) = self
            .options()
            .keeps
            .iter()
            .find(|rule| rule.matches(resource))
        {
            return Some(format!("matches the keep rule {rule}"));
        }
        resource.claims.iter().find_map(|claim| match claim {
            Claim::Kept { reason } => Some(reason.clone()),
            _ => None,
        })
    }

    fn other_tools_mark(&self, resource: &Resource) -> Option<String> {
        resource.claims.iter().find_map(|claim| match claim {
            Claim::KeptByTool { reason, remedy } if !self.options().allows(remedy) => {
                Some(reason.to_string())
            }
            _ => None,
        })
    }
}
