//! One short file for each service, apart from the two managers.

pub(super) mod alarm;
pub(super) mod cache;
pub(super) mod cache_snapshot;
pub(super) mod certificate;
pub(super) mod database;
pub(super) mod database_snapshot;
pub(super) mod ecs;
pub(super) mod function;
pub(super) mod key;
pub(super) mod log_group;
pub(super) mod network;
pub(super) mod parameter;
pub(super) mod repository;
pub(super) mod secret;
pub(super) mod settings;
pub(super) mod table;
pub(super) mod task_definition;
pub(super) mod topic;
