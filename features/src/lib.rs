//! No code: the manifest turns on features of crates that the cloud SDKs depend on.
//!
//! A change to any of those features rebuilds the SDKs. A command with `--workspace` includes this
//! crate, so it sees the same features whichever targets it builds, and as platforms are added.
