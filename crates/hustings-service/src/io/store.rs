//! An outside store, such as etcd, that grants leases in place of voters.

use std::time::Duration;

use hustings_proto::{CallId, KeyCall, KeyEvent, StoreCall, StoreEvent};
use tokio::sync::mpsc;

/// The node's ends of the queues to the task that talks to a store.
///
/// That task renews what it has taken by itself, and counts each deadline on the node's
/// [`Clock`](super::Clock) from before it asked. When `calls` closes, it frees what it holds and
/// ends. Neither queue needs a bound, since each is emptied at once.
#[derive(Debug)]
pub(crate) struct Store {
    /// Which kind it is.
    pub(crate) name: &'static str,
    pub(crate) calls: mpsc::UnboundedSender<StoreRequest>,
    pub(crate) reports: mpsc::UnboundedReceiver<StoreReport>,
}

/// What a node asks of a [`Store`].
#[derive(Debug)]
pub(crate) enum StoreRequest {
    Leadership(StoreCall),
    Keys(KeyCall),
}

/// What the task of a [`Store`] has to say.
#[derive(Debug)]
pub(crate) enum StoreReport {
    /// For the machine.
    Leadership(StoreEvent),
    Keys(KeyEvent),
    /// The call is over, since the node has as many keys as this store allows.
    Full {
        call: CallId,
        store: &'static str,
        limit: usize,
    },
    /// The store grants leases of this length, whatever is asked for.
    Lease(Duration),
    /// Why it cannot be used, or that it can be again.
    Error(Option<String>),
    /// Whether another running node has this one's name.
    Namesake(bool),
}
