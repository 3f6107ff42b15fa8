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
mod controller;
mod manifests;
mod meddling;
mod operator;
mod proxy;

mod access;
mod all_terminating;
mod approval;
mod containers;
mod credentials;
mod deploy;
mod extensions;
mod faults;
mod files;
mod helm;
mod keeping;
mod meanwhile;
mod operators;
mod order;
mod other_tools;
mod projects;
mod proofs;
mod requests;
mod saved_plans;
mod stuck;
mod sweep;
mod targets;
mod tenants;
mod usage;
