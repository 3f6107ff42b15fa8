//! The Google Cloud provider for teardown.
