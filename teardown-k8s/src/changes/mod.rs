//! What is done to single objects, and how their progress is seen.

mod delete;
mod detach;
pub(crate) mod exemption;
mod namespace;
mod observe;
mod preflight;
mod remedies;
