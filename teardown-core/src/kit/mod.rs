//! The parts from which a provider is made, and tested.
//!
//! Write a [`KindHandler`] for each kind of resource, and name them in [`ByKind`]. That gives a
//! [`Provider`](crate::Provider) which keeps these rules without its author's help:
//!
//! - A listing that fails is a gap, and never an empty result.
//! - A resource that is not found is gone. Any other error means "unknown".
//! - A delete spares a namesake of what was judged.
//! - Only our own shared marks are removed, and no request is made when there are none.
//!
//! A [`Harness`] calls a provider's methods one at a time, as a unit test needs.
//!
//! ```
//! use std::{collections::BTreeSet, sync::Mutex};
//! use teardown_core::{kit::*, *};
//!
//! struct Broker(Mutex<BTreeSet<String>>);
//! struct Queues;
//!
//! fn queue(name: &String) -> Resource {
//!     Resource::new(Key::new("queue", "", name)).tagged([("team", "red")])
//! }
//!
//! #[async_trait]
//! impl KindHandler<Broker> for Queues {
//!     fn name(&self) -> &str {
//!         "queue"
//!     }
//!
//!     async fn list(&self, broker: &Broker, cx: &Context) -> Result<Vec<Resource>> {
//!         cx.call("list", || async { Ok(broker.0.lock().unwrap().iter().map(queue).collect()) }).await
//!     }
//!
//!     async fn get(&self, broker: &Broker, cx: &Context, key: &Key) -> Result<Option<Resource>> {
//!         cx.call("get", || async { Ok(broker.0.lock().unwrap().get(key.id()).map(queue)) }).await
//!     }
//!
//!     async fn delete(&self, broker: &Broker, cx: &Context, item: &Item) -> Result<Step> {
//!         cx.call("delete", || async { Ok(broker.0.lock().unwrap().remove(item.key.id())) }).await?;
//!         Ok(Step::Gone)
//!     }
//! }
//!
//! impl ByKind for Broker {
//!     const NAME: &str = "broker";
//!
//!     fn handlers(&self) -> &[&dyn KindHandler<Self>] {
//!         &[&Queues]
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let broker = Broker(Mutex::new(["jobs".to_owned()].into()));
//! let harness = Harness::new(broker, Owner::new("red").tags([("team", "red")]))?;
//! let jobs = harness.item(harness.discover().await?.resources.remove(0));
//! assert_eq!(harness.delete(&jobs).await?, Step::Gone);
//! assert_eq!(harness.observe(&jobs).await?, Observation::Gone);
//! # Ok(())
//! # }
//! ```

mod by_kind;
mod dispatch;
mod handler;
mod harness;

pub use by_kind::ByKind;
pub use handler::{KindHandler, Operation};
pub use harness::{Discovered, Harness};
