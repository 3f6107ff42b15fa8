//! The kinds of an ordinary application, the two managers of other resources, and Cloud Control.
//!
//! Discovery calls [`list_managers`] first, since a manager says what else is ours, and [`bind`] last.
//! Without the cargo feature, `absent.rs` stands in for this module.

mod cloud_control;
mod copies;
mod eks;
mod encryption;
mod interfaces;
mod kinds;
mod managers;
mod memory;
mod names;
mod refs;
mod service;
mod stacks;
mod strangers;
mod targets;

use teardown_core::{LinkKind, Remedy, Resource};

pub(crate) use cloud_control::{CLOUD_CONTROL, OTHERS, holds_data};
pub(crate) use eks::cluster_terms;
pub(crate) use managers::{list_managers, list_managers_on_sign};
pub(crate) use memory::Memory;
pub use targets::{eks_cluster, stack};

use crate::{discovery::Inventory, kinds::Handler, session::Session};
use kinds::*;
use service::Native;

const DELETE_MANAGED: &str = "aws.delete-managed";
const DELETE_RETAINED: &str = "aws.delete-retained";

pub(crate) static HANDLERS: &[&dyn Handler] = &[
    &Native(alarm::Alarms),
    &Native(cache::Clusters),
    &Native(cache::ReplicationGroups),
    &Native(cache::ServerlessCaches),
    &Native(certificate::Certificates),
    &Native(database::Clusters),
    &Native(database::Instances),
    &Native(database_snapshot::OfClusters),
    &Native(database_snapshot::OfInstances),
    &Native(ecs::Clusters),
    &Native(ecs::Services),
    &Native(ecs::Tasks),
    &Native(eks::Addons),
    &Native(eks::Clusters),
    &Native(eks::FargateProfiles),
    &Native(eks::NodeGroups),
    &Native(eks::SharedMarks),
    &Native(function::Functions),
    &Native(function::Mappings),
    &Native(key::Aliases),
    &Native(key::Keys),
    &Native(log_group::LogGroups),
    &Native(network::FlowLogs),
    &Native(network::TransitAttachments),
    &Native(parameter::Parameters),
    &Native(repository::Repositories),
    &Native(secret::Secrets),
    &Native(settings::CacheParameters),
    &Native(settings::CacheSubnets),
    &Native(settings::ClusterParameters),
    &Native(settings::DatabaseOptions),
    &Native(settings::DatabaseParameters),
    &Native(settings::DatabaseSubnets),
    &Native(stacks::Stacks),
    &Native(table::Tables),
    &Native(task_definition::TaskDefinitions),
    &Native(topic::Topics),
];

pub(crate) fn remedies() -> Vec<Remedy> {
    vec![
        Remedy::new(
            DELETE_MANAGED,
            "The stack or cluster that manages it stays, and may break or create the resource \
             again.",
        ),
        Remedy::new(
            DELETE_RETAINED,
            "Its stack's template says that it is to outlive the stack.",
        ),
        Remedy::new(
            CLOUD_CONTROL,
            "AWS's handler for its type decides what goes with it, and whether it can be recovered.",
        ),
    ]
}

/// Adds the links and claims that only show when several readings are compared.
pub(crate) async fn bind(inventory: &mut Inventory<'_>) {
    cloud_control::read_all(inventory).await;
    strangers::read_hidden_users(inventory).await;
    strangers::name_the_unreadable(inventory);
    stacks::bind(inventory).await;
    cloud_control::link_what_stays(inventory).await;
    eks::bind(inventory);
    encryption::bind(inventory).await;
    interfaces::bind(inventory);
    kinds::log_group::bind(inventory);
    kinds::secret::bind(inventory);
    let aws = inventory.aws.session(inventory.cx, "");
    inventory.edit_all(|found| found.with(|it| explain(&aws, it)));
}

/// Adds to any reading what the run has learnt from other resources.
pub(crate) fn explain(aws: &Session<'_>, resource: Resource) -> Resource {
    let resource = eks::read_marks(aws, resource);
    let resource = stacks::spare_if_retained(aws, resource);
    interfaces::await_if_known(aws, resource)
}

/// Whether a resource is named as a target, or belongs to a stack or EKS cluster of ours. It is no verdict.
pub(crate) fn claims(aws: &Session<'_>, resource: &Resource) -> bool {
    targets::is_named(aws, resource)
        || stacks::is_member(aws, resource)
        || eks::is_part(aws, resource)
}

/// Whether its stack deletes it, perhaps as another role, so that the caller needs no right to.
pub(crate) fn goes_by_stack(resource: &Resource) -> bool {
    resource
        .links()
        .any(|(link, other)| link == LinkKind::GoesWith && other.kind() == names::STACK)
}
