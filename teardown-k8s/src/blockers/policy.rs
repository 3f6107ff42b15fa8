//! A live admission policy or webhook that refuses updates, so that no controller can remove a finalizer.

use teardown_core::ErrorKind;

use super::Causes;
use crate::{
    api::{Server, kind},
    object::Object,
};

/// Whether a dry run on it is worth its cost.
pub(crate) fn is_suspect(server: Server<'_>, object: &Object) -> bool {
    let is_overdue = object
        .deleted
        .and_then(|since| server.overdue(since))
        .is_some();
    is_overdue && !object.finalizers.is_empty() && !object.is(kind::NAMESPACE)
}

/// Any other failure, such as a lack of permission, proves nothing.
pub(crate) async fn refusal(server: Server<'_>, object: &Object) -> Causes {
    match server.rehearse(&object.kind, &object.key, false).await {
        Err(veto) if veto.kind() == ErrorKind::Protected => Causes::one(
            format!("its finalizers cannot be removed: {}", veto.message()),
            "Satisfy or change that policy, or restore its parameters.",
            None,
        ),
        _ => Causes::default(),
    }
}
