//! A provider, with what it declares. Its code never panics past this file.

use std::sync::Arc;

use super::{Provider, guard::unless_it_panics};
use crate::model::{Kind, Mark, Remedy, Result, StartError};

pub(crate) struct Plugin {
    pub(crate) provider: Arc<dyn Provider>,
    pub(crate) name: Arc<str>,
    pub(crate) marks: Vec<Mark>,
    pub(crate) remedies: Vec<Remedy>,
}

impl Plugin {
    /// Without a `name`, it has the provider's own.
    pub(crate) fn new(
        provider: Arc<dyn Provider>,
        name: Option<&str>,
    ) -> Result<Arc<Self>, StartError> {
        let plugin = unless_it_panics(|| Self {
            name: name.unwrap_or_else(|| provider.name()).into(),
            marks: provider.marks(),
            remedies: provider.remedies(),
            provider: provider.clone(),
        });
        plugin
            .map(Arc::new)
            .map_err(|fault| StartError::Input(fault.message().into()))
    }

    pub(crate) fn kind(&self, name: &str) -> Result<Kind> {
        unless_it_panics(|| self.provider.kind(name))
    }

    /// Empty if the provider cannot say.
    pub(crate) fn kinds(&self) -> Vec<String> {
        unless_it_panics(|| self.provider.kinds()).unwrap_or_default()
    }
}
