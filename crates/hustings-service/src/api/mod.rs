//! What users hold: the [`Node`] and its guards. Each call becomes mail to the node's driver.

mod distribute;
mod drain;
mod feed;
mod key_guard;
mod key_request;
mod key_watch;
mod keys;
mod leadership;
mod lease;
mod locks;
mod members;
mod node;
mod tree;
mod voters;

pub use distribute::KeySet;
pub use feed::Feed;
pub use key_guard::KeyGuard;
pub use key_request::KeyRequest;
pub use key_watch::{HeldKey, KeyWatch, Keys};
pub use leadership::Leadership;
pub use lease::Lease;
pub use locks::LockGuard;
pub use node::Node;
pub(crate) use node::Owner;
pub use tree::Gathered;
