//! What a platform tells the command.

use std::fmt;

use clap::Args;
use teardown_core::{Provider, Selector, StartError, Tags, async_trait};
use teardown_openshift::Metadata;

/// Turns the user's flags or config into a provider, and the owners whose resources are to be deleted.
///
/// Everything else follows from [`Flags`](Self::Flags): the help, the table in `teardown.toml`, its
/// schema, and what a saved plan stores. No method may make a remote call.
#[async_trait]
pub trait Platform: Send + Sync + 'static {
    /// The name of its table in `teardown.toml`, and of its section in `metadata.json`.
    const NAME: &str;

    /// The stage in which the platform runs, unless its table names another.
    const STAGE: &str = "cloud";

    /// The long name of the [flag](Self::Flags) that says how to sign in, if there is one. That flag may also be
    /// combined with `--dir`.
    const ACCESS_FLAG: Option<&str> = None;

    /// Whether its section of `metadata.json` holds credentials. A saved plan then has the file's path, and not its content.
    const METADATA_HAS_CREDENTIALS: bool = false;

    /// The flags that name a target. Each needs a long name, which it may share with another platform's.
    ///
    /// A platform's flags are parsed separately, and only if one of them is given, so a flag may be marked as required.
    /// Each field that is not hidden is also a key of the config table, with `-` for `_`:
    ///
    /// | Field | In the table |
    /// |---|---|
    /// | `bool` | A boolean |
    /// | `Vec`, with the value name `K=V` | A table of strings, or of arrays of them |
    /// | Any other `Vec` | An array, or a single value |
    /// | `PathBuf` | A string, relative to the file |
    /// | Anything else | A string or an integer |
    ///
    /// Their values are saved in plans, so take secrets from the environment.
    type Flags: Args + Send;

    /// The flags that say where `teardown sweep` looks, or [`NoFlags`].
    type SweepFlags: Args + Send;

    /// The target that these flags name.
    async fn target(&self, flags: Self::Flags) -> Result<Target, StartError>;

    /// The cluster of a `metadata.json` that has this platform's section.
    async fn cluster(&self, metadata: &Metadata) -> Result<Target, StartError> {
        Err(metadata.refusal(format_args!(
            "is for {}, whose targets are named by flags",
            Self::NAME
        )))
    }

    /// Like [`cluster`](Self::cluster), with the value of the [access flag](Self::ACCESS_FLAG) if that was given.
    async fn cluster_with_access(
        &self,
        metadata: &Metadata,
        _access: Option<&str>,
    ) -> Result<Target, StartError> {
        self.cluster(metadata).await
    }

    /// The provider in which a sweep looks for owners.
    async fn sweep(&self, _flags: Self::SweepFlags) -> Result<SweepTarget, StartError> {
        Err(StartError::Input(format!("{} cannot be swept", Self::NAME)))
    }

    /// Further flags, each as `--NAME=VALUE`, that make a saved plan mean the same wherever it is carried out.
    fn flags_to_save(&self, _flags: Self::Flags) -> Result<Vec<String>, StartError> {
        Ok(Vec::new())
    }
}

/// For a platform that cannot be swept.
#[derive(Debug, Args)]
#[non_exhaustive]
pub struct NoFlags {}

/// A provider, and whose resources it is to delete.
pub struct Target {
    pub(crate) provider: Box<dyn Provider>,
    pub(crate) selector: Selector,
    /// The providers that run afterwards. Each starts once the one before it is clean.
    pub(crate) later: Vec<(Box<dyn Provider>, Selector)>,
}

impl Target {
    /// The command adds `--account` to the selector by itself.
    pub fn new(provider: impl Provider, selector: impl Into<Selector>) -> Self {
        Self {
            provider: Box::new(provider),
            selector: selector.into(),
            later: Vec::new(),
        }
    }

    /// Adds a provider that begins once the target's stage is clean. `--account` is about the first provider only.
    #[must_use]
    pub fn then(mut self, provider: impl Provider, selector: impl Into<Selector>) -> Self {
        self.later.push((Box::new(provider), selector.into()));
        self
    }
}

/// A provider to sweep.
pub struct SweepTarget {
    pub(crate) provider: Box<dyn Provider>,
    pub(crate) owner_kind: Option<String>,
    pub(crate) any_tags: Vec<(String, String)>,
}

impl SweepTarget {
    /// Its owners are found by its [marks](Provider::marks), or by `--owner-tag`.
    pub fn new(provider: impl Provider) -> Self {
        Self {
            provider: Box::new(provider),
            owner_kind: None,
            any_tags: Vec::new(),
        }
    }

    /// As [`Sweep::any_tag`](teardown_core::Sweep::any_tag).
    #[must_use]
    pub fn any_tag(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.any_tags.push((key.into(), value.into()));
        self
    }

    /// Treats each resource of this kind as an owner.
    #[must_use]
    pub fn owners_by_kind(mut self, kind: impl Into<String>) -> Self {
        self.owner_kind = Some(kind.into());
        self
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Target")
            .field(&self.provider.name())
            .field(&self.selector)
            .finish()
    }
}

impl fmt::Debug for SweepTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SweepTarget")
            .field(&self.provider.name())
            .finish()
    }
}

/// A `value_parser` for a flag that takes `K=V`.
pub fn parse_pair(text: &str) -> Result<(String, String), StartError> {
    match text.split_once('=') {
        Some((key, value)) if !key.is_empty() && !value.is_empty() => {
            Ok((key.into(), value.into()))
        }
        _ => Err(StartError::Input(
            "expected KEY=VALUE, with neither empty".into(),
        )),
    }
}

/// Collects the values of a repeated `K=V` flag, all of which must match.
pub fn tags_of(pairs: &[(String, String)]) -> Result<Tags, StartError> {
    let tags: Tags = pairs.iter().cloned().collect();
    match pairs
        .iter()
        .find(|(key, value)| tags.get(key) != Some(value))
    {
        Some((key, _)) => Err(StartError::Input(format!(
            "{key:?} is given two values, and nothing can have both"
        ))),
        None => Ok(tags),
    }
}
