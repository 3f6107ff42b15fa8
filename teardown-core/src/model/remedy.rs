/// A risky fix that a provider applies only when the user allows it by name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Remedy {
    /// `PROVIDER.ACTION`, such as `aws.disable-protection`.
    pub name: String,
    /// What can go wrong, in a sentence.
    pub risk: String,
    /// A placeholder such as `NAME`, if the remedy must be allowed as `PROVIDER.ACTION=NAME`.
    pub argument: Option<String>,
}

impl Remedy {
    /// A remedy that takes no argument.
    pub fn new(name: impl Into<String>, risk: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            risk: risk.into(),
            argument: None,
        }
    }

    /// Makes the remedy take an argument.
    #[must_use]
    pub fn with_argument(mut self, placeholder: impl Into<String>) -> Self {
        self.argument = Some(placeholder.into());
        self
    }

    pub(crate) fn covers(&self, allowed: &str) -> bool {
        match allowed.split_once('=') {
            Some((name, argument)) => {
                name == self.name && self.argument.is_some() && !argument.is_empty()
            }
            None => allowed == self.name && self.argument.is_none(),
        }
    }
}
