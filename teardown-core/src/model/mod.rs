//! Plain data that providers and the engine exchange.

mod error;
mod key;
mod resource;
mod tags;

pub use error::{Error, ErrorKind, Result};
pub use key::Key;
pub(crate) use key::KeyIndex;
pub use resource::Resource;
pub(crate) use resource::{Claim, LinkKind};
pub use tags::Tags;
