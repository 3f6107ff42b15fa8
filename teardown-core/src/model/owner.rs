use std::{collections::HashSet, sync::Arc};

use super::{Key, Mark, StartError, Tags};

/// A cluster or environment, and how to recognise its resources.
///
/// ```
/// # use teardown_core::Owner;
/// // Owned if it has the first tag, or both of the others.
/// let owner = Owner::new("demo").tags([("cluster", "demo")]).tags([("env", "ci"), ("job", "42")]);
/// assert_eq!(owner.terms().len(), 2);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owner {
    id: Arc<str>,
    terms: Vec<Tags>,
    named: Vec<Key>,
}

impl Owner {
    /// An owner with this id, such as a cluster's infra id. It selects nothing until you add tags or resources.
    pub fn new(id: impl AsRef<str>) -> Self {
        Self {
            id: id.as_ref().into(),
            terms: Vec::new(),
            named: Vec::new(),
        }
    }

    /// The owner of whatever has any one of `marks` with this id.
    pub fn marked(id: &str, marks: &[Mark]) -> Self {
        let terms = marks.iter().map(|mark| mark.tag(id));
        terms.fold(Self::new(id), Self::tags)
    }

    /// The owner of whatever has all of `tags`, with the id `KEY=VALUE,...`.
    ///
    /// If there is only one tag and it is one of `marks`, the result is the [marked](Self::marked) owner that the tag
    /// names.
    ///
    /// ```
    /// # use teardown_core::{Mark, Owner};
    /// let marks = [Mark::key_prefix("cluster/"), Mark::value_of("cluster")];
    /// assert_eq!(Owner::of_tags([("cluster", "demo")], &marks), Owner::marked("demo", &marks));
    /// assert_eq!(Owner::of_tags([("cluster", "demo"), ("env", "ci")], &marks).id(), "cluster=demo,env=ci");
    /// ```
    pub fn of_tags(tags: impl Into<Tags>, marks: &[Mark]) -> Self {
        let tags = tags.into();
        let pairs: Vec<(&str, &str)> = tags.iter().collect();
        if let [(key, value)] = pairs[..]
            && let Some(id) = marks.iter().find_map(|mark| mark.whole_owner(key, value))
        {
            return Self::marked(id, marks);
        }
        let pairs: Vec<String> = pairs
            .iter()
            .map(|(key, value)| format!("{key}={value}"))
            .collect();
        Self::new(pairs.join(",")).tags(tags)
    }

    /// Selects the resources that have all of these tags. Each call adds an alternative.
    #[must_use]
    pub fn tags(mut self, all: impl Into<Tags>) -> Self {
        self.terms.push(all.into());
        self
    }

    /// Selects one resource, whatever its tags.
    #[must_use]
    pub fn resource(mut self, key: Key) -> Self {
        self.named.push(key);
        self
    }

    /// The owner's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The alternatives given to [`tags`](Self::tags).
    pub fn terms(&self) -> &[Tags] {
        &self.terms
    }

    /// The keys given to [`resource`](Self::resource).
    pub fn resources(&self) -> &[Key] {
        &self.named
    }

    pub(crate) fn shared_id(&self) -> Arc<str> {
        self.id.clone()
    }

    fn fault(&self) -> Option<&'static str> {
        let mut pairs = self.terms.iter().flat_map(Tags::iter);
        if self.id.trim().is_empty() {
            Some("has an empty id")
        } else if self.terms.is_empty() && self.named.is_empty() {
            Some("has no tags and no resources")
        } else if self.terms.iter().any(Tags::is_empty) {
            Some("has an empty set of tags, which would match everything")
        } else if pairs.any(|(key, value)| key.trim().is_empty() || value.trim().is_empty()) {
            Some("has a tag with an empty key or value")
        } else {
            None
        }
    }
}

/// The owners whose resources one provider should delete. An [`Owner`] converts into one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector {
    pub(crate) owners: Vec<Arc<Owner>>,
    pub(crate) account: Option<String>,
}

impl Selector {
    /// Several owners share one scan, one graph and one set of rate limits.
    pub fn new(owners: impl IntoIterator<Item = Owner>) -> Self {
        Self {
            owners: owners.into_iter().map(Arc::new).collect(),
            account: None,
        }
    }

    /// Makes the run change nothing unless the provider's [account](crate::Identity::account) is this one.
    #[must_use]
    pub fn in_account(mut self, account: impl Into<String>) -> Self {
        self.account = Some(account.into());
        self
    }

    /// The selected owners.
    pub fn owners(&self) -> impl Iterator<Item = &Owner> {
        self.owners.iter().map(|owner| &**owner)
    }

    pub(crate) fn validate(&self, marks: &[Mark]) -> Result<(), StartError> {
        if self.owners.is_empty() {
            return Err(StartError::Input(
                "the selector is empty: it names no owner".into(),
            ));
        }
        let mut seen = HashSet::new();
        for owner in self.owners() {
            if let Some(fault) = owner
                .fault()
                .or((!seen.insert(owner.id())).then_some("is given twice"))
            {
                return Err(StartError::Input(format!(
                    "the selector for {:?} {fault}",
                    owner.id()
                )));
            }
            // Such a selector would miss the resources that the owner owns, and would treat the ones that it only
            // shares as ours.
            let is_miswritten = |&(key, value): &(&str, &str)| {
                marks.iter().any(|mark| {
                    mark.owner(key, value).is_some() && mark.sole_owner(key, value).is_none()
                })
            };
            if let Some((key, value)) = owner.terms.iter().flat_map(Tags::iter).find(is_miswritten)
            {
                let cause = format!(
                    r#"the selector gives {key} the value {value:?}, but an owner's own resources have "owned""#
                );
                return Err(StartError::Input(cause));
            }
        }
        Ok(())
    }
}

impl From<Owner> for Selector {
    fn from(owner: Owner) -> Self {
        Self::new([owner])
    }
}
