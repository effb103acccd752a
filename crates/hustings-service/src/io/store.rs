//! An outside store, such as etcd, that grants leases in place of voters.

use std::time::Duration;

use hustings_proto::{StoreCall, StoreEvent};
use tokio::sync::mpsc;

/// The node's ends of the queues to the task that talks to a store.
///
/// That task renews what it has taken by itself, and counts each deadline on the node's
/// [`Clock`](super::Clock) from before it asked. When `calls` closes, it frees what it holds and
/// ends. Neither queue needs a bound, since each is emptied at once and the node has one bid open.
#[derive(Debug)]
pub(crate) struct Store {
    pub(crate) calls: mpsc::UnboundedSender<StoreCall>,
    pub(crate) reports: mpsc::UnboundedReceiver<StoreReport>,
}

/// What the task of a [`Store`] has to say.
#[derive(Debug)]
#[cfg_attr(not(feature = "etcd"), expect(dead_code, reason = "etcd is the only store"))]
pub(crate) enum StoreReport {
    /// For the machine.
    Leadership(StoreEvent),
    /// The store grants leases of this length, whatever is asked for.
    Lease(Duration),
    /// Why it cannot be used, or that it can be again.
    Error(Option<String>),
}
