//! A provider, with what it declares. This file catches panics in the methods that make those declarations.

use std::sync::Arc;

use super::{Provider, guard::unless_it_panics};
use crate::{
    model::{Data, Kind, Mark, Options, Remedy, Result, Selector, StartError},
    ownership::Rules,
};

pub(crate) struct Plugin {
    pub(crate) provider: Arc<dyn Provider>,
    pub(crate) name: Arc<str>,
    pub(crate) marks: Vec<Mark>,
    pub(crate) remedies: Vec<Remedy>,
}

impl Plugin {
    /// If `name` is `None`, the provider's own name is used.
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

    /// The rules by which its resources are judged.
    pub(crate) fn rules(self: &Arc<Self>, selector: Selector, options: Arc<Options>) -> Rules {
        let auxiliary = unless_it_panics(|| self.provider.auxiliary_kinds()).unwrap_or_default();
        let plugin = self.clone();
        let holds_data = move |kind: &str| !plugin.kind(kind).is_ok_and(|it| it.data == Data::None);
        Rules::new(selector, self.marks.clone(), options)
            .with_kinds(auxiliary, Box::new(holds_data))
    }

    pub(crate) fn kind(&self, name: &str) -> Result<Kind> {
        unless_it_panics(|| self.provider.kind(name))
    }

    /// Empty if the provider cannot say.
    pub(crate) fn kinds(&self) -> Vec<String> {
        unless_it_panics(|| self.provider.kinds()).unwrap_or_default()
    }
}
