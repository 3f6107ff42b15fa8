//! EKS clusters, and what EKS and a cluster's controllers make for them.

mod cluster;
mod members;
mod parts;
mod shared_mark;

pub(super) use cluster::Clusters;
pub(crate) use members::cluster_terms;
pub(super) use members::{CLUSTER_TAGS, bind, is_part, learn, read_marks};
pub(super) use parts::{Addons, FargateProfiles, NodeGroups};
pub(super) use shared_mark::SharedMarks;
