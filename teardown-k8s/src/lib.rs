//! The Kubernetes provider for teardown.
