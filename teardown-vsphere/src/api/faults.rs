//! Classifies vSphere's faults, wherever in a reply they are.

use teardown_core::{Error, ErrorKind};

use super::Element;

pub(super) const NO_SESSION: &str = "NotAuthenticated";
/// As for a page token that is spent, or an id that has gone since it was listed.
pub(crate) const STALE_ARGUMENT: &str = "InvalidArgument";

fn kind_of(class: &str) -> ErrorKind {
    match class {
        "ManagedObjectNotFound" | "NotFound" | "CnsVolumeNotFoundFault" | "PbmFaultNotFound" => {
            ErrorKind::NotFound
        }
        "ResourceInUse" | "PbmResourceInUse" | "FileLocked" => ErrorKind::InUse,
        NO_SESSION | "InvalidLogin" => ErrorKind::Credentials,
        "NoPermission" | "SecurityError" | "PbmFaultNoPermission" => ErrorKind::Denied,
        "MethodDisabled" => ErrorKind::Protected,
        "NotSupported" | "NotImplemented" | "MethodNotFound" => ErrorKind::Unsupported,
        "InvalidRequest" | "InvalidType" | "InvalidProperty" => ErrorKind::Invalid,
        // Each step reads its resource again, so a retry corrects a wrong state or a stale argument.
        _ => ErrorKind::Transient,
    }
}

/// `fault` has the fault's type as its class.
pub(super) fn from_fault(fault: &Element, message: &str) -> Error {
    let class = match fault.class.as_str() {
        "" => fault.name.trim_end_matches("Fault"),
        class => class,
    };
    let said = [
        message,
        fault.text_at("reason"),
        fault.text_at("faultMessage.message"),
    ];
    let message = said.into_iter().find(|it| !it.trim().is_empty());
    let error = Error::new(
        kind_of(class),
        message.unwrap_or("vCenter gave no reason").trim(),
    )
    .with_code(class);
    match fault.text_at("privilegeId") {
        "" => error,
        privilege => error.with_hint(format!("Give the user the privilege {privilege}.")),
    }
}

/// For the form that tasks, results and missing properties use.
pub(crate) fn from_localized_fault(wrapper: &Element) -> Error {
    from_fault(wrapper.at("fault"), wrapper.text_at("localizedMessage"))
}
