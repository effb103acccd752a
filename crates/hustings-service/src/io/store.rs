//! An outside store, such as etcd, that grants leases in place of voters.

use hustings_proto::{RequestId, StoreCall, StoreEvent};
use tokio::sync::mpsc;

/// The node's ends of the queues to the task that talks to a store. That task ends when `requests`
/// closes. Neither queue needs a bound, since each is emptied at once.
#[derive(Debug)]
pub(crate) struct Store {
    pub(crate) requests: mpsc::UnboundedSender<StoreRequest>,
    pub(crate) events: mpsc::UnboundedReceiver<StoreEvent>,
}

#[derive(Debug)]
pub(crate) enum StoreRequest {
    Ask(RequestId, StoreCall),
    Cancel(RequestId),
}
