//! All that a node needs from the world: links, a disk and a clock.
//!
//! `cluster/` provides them inside one process, and `net/` and `process/` between processes.

mod clock;
mod link;
mod storage;

pub(crate) use clock::Clock;
pub(crate) use link::{Link, LinkErrors, LinkEvent, LinkEvents, LinkSender, Overflow};
pub(crate) use storage::Storage;
