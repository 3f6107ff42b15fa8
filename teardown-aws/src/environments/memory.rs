//! What one run learns from a listing, and still needs once the resource that showed it has gone.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::{Mutex, MutexGuard, PoisonError},
};

use teardown_core::{Key, Timestamp};

use super::{
    cloud_control::Type,
    stacks::{Deleted, Member, Policies},
};
use crate::session::Session;

#[derive(Debug, Default)]
pub(crate) struct Memory(Mutex<Learnt>);

#[derive(Debug, Default)]
pub(super) struct Learnt {
    /// The kinds of manager that have been listed, by region.
    pub(super) listed_managers: HashSet<(&'static str, String)>,
    /// What our stacks would delete.
    pub(super) members: HashSet<Key>,
    /// What a stack retains, with that stack's name.
    pub(super) retained: HashMap<Key, String>,
    /// By a stack's id and version, its members.
    pub(super) stack_members: HashMap<(String, String), Vec<Member>>,
    /// By a stack's id and version, the deletion policy of each logical id.
    pub(super) policies: HashMap<(String, String), Policies>,
    /// By region, the stacks that had been deleted when the run began.
    pub(super) deleted_stacks: HashMap<String, Vec<Deleted>>,
    /// The name of every stack that has been seen, live or deleted.
    pub(super) stack_names: BTreeSet<String>,
    /// Our EKS clusters, and when each was made.
    pub(super) clusters: HashMap<Key, Option<Timestamp>>,
    /// Our node groups, by region and `CLUSTER/NAME`.
    pub(super) node_groups: HashMap<(String, String), Key>,
    /// The interfaces that go once their users have, each with the roles that have to outlast it.
    pub(super) interfaces: HashMap<Key, Vec<Key>>,
    /// By ARN, the type and identifier by which Cloud Control knows a resource.
    pub(super) identifiers: HashMap<String, (&'static Type, String)>,
}

/// The guard must not be held across a call.
pub(super) fn learnt<'a>(aws: &Session<'a>) -> MutexGuard<'a, Learnt> {
    aws.provider
        .memory
        .0
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
}
