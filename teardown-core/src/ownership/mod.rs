//! Decides who owns each resource, and whether it may be changed. This module makes no call and reads no clock.
//!
//! **Input:** one [`Listing`], the [`Rules`] of a selector, and what earlier passes made [`Known`].
//!
//! **Output:** a [`Decision`], which gives each resource a verdict and a [`Disposition`] with its
//! cause. Nothing changes it afterwards. While it is carried out, its [`Gate`] says whether it
//! still stands.
//!
//! [`decide`] has four phases, each in a file:
//!
//! 1. `own` judges tags and names, and follows evidence, fresh or from [`Proofs`].
//! 2. `protect` holds what something that stays needs, and what a gap or an obstacle covers.
//! 3. `cascades` holds what would take any of that along.
//! 4. `blockers` names what is in the way, and lets stray plumbing go on request.
//!
//! **Invariants:**
//!
//! - Only what is owned or derived is deleted, and stray plumbing on request.
//! - Evidence always leads back to something owned or shared. A ring of claims proves nothing.
//! - What is kept, foreign or protected keeps all that it needs, and its derived parts.
//! - What has a manager stays while that does, unless a remedy frees it.
//! - Nothing is deleted that would take along something that stays, unless it can be detached.
//!
//! **Example.** With `--keep app`, where `app` uses `db`, and `db` takes along the untagged `data`,
//! which cites it:
//!
//! | Resource | After `own` | After `protect` |
//! |---|---|---|
//! | `app` | kept, and ours | `Keep` |
//! | `db` | owned | `Keep`, used by `app` |
//! | `data` | derived from `db` | `Keep`, goes with `db` |
//! | `cache` | owned | `Delete` |

mod blockers;
mod cascades;
mod decision;
mod gate;
mod keep_marks;
mod known;
mod links;
mod managers;
mod needs;
mod own;
mod proofs;
mod protect;
mod retried;
mod rules;
mod shared_marks;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;

pub(crate) use decision::{Decision, Disposition, Entry, Ground};
pub(crate) use gate::{Change, Clearance, FRESH_FOR, Gate, News, is_news};
pub(crate) use known::{Forbidden, Known, Past, Restriction};
pub(crate) use links::{Edge, LinkType, Links};
use managers::Managers;
pub(crate) use proofs::{Proofs, Unlisted};
pub(crate) use protect::is_copied_first;
pub(crate) use rules::{Ownership, Rules};

use crate::model::{Kinds, Listing, Options};

/// What every phase may consult.
struct Inputs<'a> {
    rules: &'a Rules,
    kinds: &'a Kinds,
    options: &'a Options,
    known: &'a Known<'a>,
}

pub(crate) fn decide(
    listing: Listing,
    rules: &Rules,
    kinds: &Kinds,
    known: &Known<'_>,
) -> Decision {
    let options = rules.options();
    let inputs = Inputs {
        rules,
        kinds,
        options,
        known,
    };
    let mut decision = own::judge(listing, &inputs);
    let needs = protect::choose(&mut decision, &inputs);
    cascades::hold_takers(&mut decision);
    shared_marks::hold_marks(&mut decision, &needs, &inputs);
    blockers::reveal(&mut decision, &needs, &inputs);
    decision
}
