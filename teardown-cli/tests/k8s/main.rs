//! The binary against a real etcd, kube-apiserver and kube-controller-manager, judged by what kubectl then sees.

#![cfg(feature = "k8s")]
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    reason = "a helper that fails should fail its test"
)]

#[path = "../support/mod.rs"]
mod support;

mod bed;
mod manifests;
mod operator;
mod proxy;

mod access;
mod deploy;
mod extensions;
mod faults;
mod keeping;
mod order;
mod saved_plans;
mod stuck;
mod sweep;
mod targets;
mod usage;
