//! Where whole groups of resources wait for one another.

use teardown_core::Key;

/// A running cluster puts back its buckets, accounts and records, so these wait for its machines.
pub(crate) fn machines_gone() -> Key {
    Key::barrier("machines")
}
