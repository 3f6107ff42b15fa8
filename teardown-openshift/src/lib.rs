//! What the OpenShift installer leaves behind on every platform, for teardown's providers. It needs no cloud SDK.
//!
//! - [`Metadata`] reads a cluster's `metadata.json`.
//! - [`names`] tells from a resource's name which cluster it points to.
//! - [`dns`] says whose a record is, in a zone that stays.

pub mod dns;
mod metadata;
pub mod names;
mod suffixes;

pub use metadata::Metadata;
