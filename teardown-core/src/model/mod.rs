//! Plain data that providers and the engine exchange.

mod error;
mod key;
mod relation;
mod resource;
mod start_error;
mod tags;

pub use error::{Error, ErrorKind, Result};
pub use key::Key;
pub(crate) use key::KeyIndex;
pub use relation::Relation;
pub use resource::Resource;
pub(crate) use resource::{Claim, LinkKind};
pub use start_error::StartError;
pub use tags::Tags;
