use std::{fmt, str::FromStr};

use wildmatch::WildMatch;

use super::{Resource, StartError};

/// A rule that names resources to keep, parsed from `KIND/NAME-GLOB` or `KEY=VALUE`.
///
/// The name may be an id or a name. A kind's service or group may be left out: `bucket` matches
/// `s3:bucket`, and `deployment` matches `deployment.apps`. Spaces around either part are ignored, and so is
/// the letter case of a tag's key.
///
/// ```
/// let rule: teardown_core::Keep = "secret/cluster1-*".parse()?;
/// assert!("secret".parse::<teardown_core::Keep>().is_err());
/// # Ok::<(), teardown_core::StartError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Keep {
    text: String,
    // `a/b=c` could be either form. It is read as both, since keeping too much can be undone.
    name: Option<(KindPattern, WildMatch)>,
    tag: Option<(String, String)>,
}

impl Keep {
    pub(crate) fn matches(&self, resource: &Resource) -> bool {
        let by_name = self.name.as_ref().is_some_and(|(kind, name)| {
            kind.matches(resource.key.kind())
                && resource.names().any(|own| name.matches(own.trim()))
        });
        let by_tag = self.tag.as_ref().is_some_and(|(key, value)| {
            let mut tags = resource.tags.iter();
            // Some clouds ignore the case of a key.
            tags.any(|(k, v)| k.trim().eq_ignore_ascii_case(key) && v.trim() == value)
        });
        by_name || by_tag
    }

    /// Whether the rule must match a resource. A name that matches nothing is probably a typo, but a tag rule may be
    /// given to every run.
    pub(crate) fn must_match(&self) -> bool {
        self.tag.is_none()
    }
}

impl FromStr for Keep {
    type Err = StartError;

    fn from_str(text: &str) -> Result<Self, StartError> {
        let halves = |at| {
            text.split_once(at)
                .map(|(left, right)| (left.trim(), right.trim()))
                .filter(|(left, right)| !left.is_empty() && !right.is_empty())
        };
        let name = halves('/').map(|(kind, name)| (KindPattern::new(kind), WildMatch::new(name)));
        let tag = halves('=').map(|(key, value)| (key.to_owned(), value.to_owned()));
        if name.is_none() && tag.is_none() {
            return Err(StartError::Input(format!(
                "the keep rule {text:?} is neither KIND/NAME nor KEY=VALUE"
            )));
        }
        Ok(Self {
            text: text.into(),
            name,
            tag,
        })
    }
}

impl fmt::Display for Keep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct KindPattern(WildMatch);

impl KindPattern {
    pub(crate) fn new(glob: &str) -> Self {
        Self(WildMatch::new_case_insensitive(glob))
    }

    pub(crate) fn matches(&self, kind: &str) -> bool {
        Self::spellings(kind).any(|spelling| self.0.matches(spelling))
    }

    /// The kind in full, and without its service or group.
    pub(crate) fn spellings(kind: &str) -> impl Iterator<Item = &str> {
        let without_service = kind.split_once(':').map(|(_, rest)| rest);
        let without_group = kind.split_once('.').map(|(rest, _)| rest);
        [Some(kind), without_service, without_group]
            .into_iter()
            .flatten()
    }
}
