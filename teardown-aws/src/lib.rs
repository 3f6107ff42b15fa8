//! The AWS provider for teardown.
