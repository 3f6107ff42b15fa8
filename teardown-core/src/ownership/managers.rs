//! A managed resource is deleted through its manager, and stays for as long as the manager stays.

use super::{Entry, Inputs, protect::was_refused_as_protected};
use crate::{
    model::{Cause, ErrorKind, Listing, ResourceIx},
    util::{FastMap, FastSet},
};

#[derive(Debug, Default)]
pub(crate) struct Managers {
    /// Pairs of a manager and a member that cannot go without it, sorted.
    pub(super) bonds: Vec<(ResourceIx, ResourceIx)>,
    /// Pairs of a manager that stays and a member that a remedy frees from it.
    pub(super) bypassed: FastSet<(ResourceIx, ResourceIx)>,
    /// The members whose manager stays for a reason of its own.
    pub(super) held: FastMap<ResourceIx, Cause>,
}

impl Managers {
    pub(super) fn find(listing: &Listing, entries: &[Entry], inputs: &Inputs<'_>) -> Self {
        let mut managers = Self::default();
        for (member, entry) in ResourceIx::all(entries.len()).zip(entries) {
            for (position, (key, remedy)) in entry.resource.managers().enumerate() {
                let manager = listing.find(key);
                let stays = match manager {
                    Some(ix) => stays(&entries[ix.position()], inputs),
                    None => inputs.known.past.deleted(key).is_none(),
                };
                let pair = manager.map(|manager| (manager, member));
                if stays && inputs.options.allows(remedy) {
                    managers.bypassed.extend(pair);
                    continue;
                }
                managers.bonds.extend(pair);
                if stays {
                    let cause = Cause::Managed(position as u32);
                    managers.held.entry(member).or_insert(cause);
                }
            }
        }
        managers.bonds.sort_unstable();
        managers
    }

    pub(crate) fn members_of(&self, manager: ResourceIx) -> impl Iterator<Item = ResourceIx> {
        let start = self.bonds.partition_point(|&(ix, _)| ix < manager);
        let pairs = self.bonds[start..].iter();
        pairs
            .take_while(move |(ix, _)| *ix == manager)
            .map(|&(_, member)| member)
    }

    pub(crate) fn is_bypassed(&self, manager: ResourceIx, member: ResourceIx) -> bool {
        self.bypassed.contains(&(manager, member))
    }
}

fn stays(manager: &Entry, inputs: &Inputs<'_>) -> bool {
    let obstacle = manager.resource.obstacle.as_ref();
    let is_protected =
        obstacle.is_some_and(|it| it.kind() == ErrorKind::Protected && !inputs.options.lifts(it));
    !manager.is_ours() || is_protected || was_refused_as_protected(manager, inputs)
}
