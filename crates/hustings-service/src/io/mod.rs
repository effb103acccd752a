//! All that a node needs from the world: links, a disk, a clock and perhaps a store.
//!
//! `cluster/` provides them inside one process, and `net/`, `process/` and `store/` between
//! processes.

mod clock;
mod link;
mod storage;
mod store;

pub(crate) use clock::Clock;
pub(crate) use link::{Link, LinkErrors, LinkEvent, LinkEvents, LinkSender, Overflow};
pub(crate) use storage::Storage;
pub(crate) use store::{Store, StoreRequest};
