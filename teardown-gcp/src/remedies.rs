//! What a user may allow with `--allow`.

use teardown_core::Remedy;

pub(crate) const DISABLE_PROTECTION: &str = "gcp.disable-protection";
pub(crate) const DELETE_MANAGED: &str = "gcp.delete-managed";
pub(crate) const DELETE_BACKUPS: &str = "gcp.delete-backups";
pub(crate) const REMOVE_PEERING: &str = "gcp.remove-peering";
pub(crate) const UNKNOWN_CALLER: &str = "gcp.unknown-caller";

pub(crate) fn all() -> Vec<Remedy> {
    [
        (
            DISABLE_PROTECTION,
            "Someone protected this instance on purpose; its data is lost for good.",
        ),
        (
            DELETE_MANAGED,
            "The cluster or service that manages it stays, and may break or create the resource again.",
        ),
        (
            DELETE_BACKUPS,
            "Snapshots that a schedule or Velero made as backups are lost for good.",
        ),
        (
            REMOVE_PEERING,
            "Any service that still uses the private connection is cut off. A new network \
             of the same name cannot create the connection with different IP ranges.",
        ),
        (
            UNKNOWN_CALLER,
            "If the run acts as one of these accounts, it loses its rights before it ends.",
        ),
    ]
    .into_iter()
    .map(|(name, risk)| Remedy::new(name, risk))
    .collect()
}
