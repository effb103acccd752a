//! The handle that users hold.

use std::any::Any;
use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;

use super::feed::Feed;
use crate::error::Error;
use crate::shared::Shared;
use crate::snapshot::Snapshot;
use crate::traffic::Traffic;

/// A running member of a cluster. Clones are cheap, and all refer to the same node.
///
/// A node votes and relays from its start, and leads only while someone
/// [campaigns](Self::campaign) on it. It runs until [`shutdown`](Self::shutdown), or until nothing
/// refers to it: no handle, no guard, and no other part of its in-process cluster.
#[derive(Clone)]
pub struct Node {
    pub(super) shared: Arc<Shared>,
    /// Whatever shuts the node down when it is dropped.
    _owner: Arc<dyn Any + Send + Sync>,
}

/// Shuts a node down when it is dropped.
#[derive(Debug)]
pub(crate) struct Owner(pub(crate) Arc<Shared>);

impl Drop for Owner {
    fn drop(&mut self) {
        self.0.mailbox.shut_down();
    }
}

impl Node {
    /// A handle that keeps `owner` alive: an [`Owner`] of `shared`, or something that holds one.
    pub(crate) fn new(shared: Arc<Shared>, owner: Arc<dyn Any + Send + Sync>) -> Self {
        Self { shared, _owner: owner }
    }

    /// A handle for the node's own tasks, which does not keep it running.
    pub(crate) fn unowned(shared: Arc<Shared>) -> Self {
        Self::new(shared, Arc::new(()))
    }

    #[cfg(feature = "watchdog")]
    pub(crate) fn shared(&self) -> &Shared {
        &self.shared
    }

    /// This node's name.
    pub fn name(&self) -> &str {
        self.shared.config.name()
    }

    /// The address at which this node [listens](crate::NodeBuilder::listen), if it does.
    pub fn local_addr(&self) -> Option<SocketAddr> {
        self.shared.config.address
    }

    /// What this node sees now.
    pub fn snapshot(&self) -> Snapshot {
        self.shared.status.borrow().snapshot(&*self.shared.clock)
    }

    /// What this node sees now, and again after each change, until it has stopped.
    ///
    /// A slow reader skips to the latest snapshot, and never holds the node up.
    pub fn watch(&self) -> Feed<Snapshot> {
        let (mut status, clock) = (self.shared.status.clone(), self.shared.clock.clone());
        status.mark_changed();
        Feed::new(futures::stream::unfold((status, clock), |(mut status, clock)| async {
            status.changed().await.ok()?;
            let snapshot = status.borrow_and_update().snapshot(&*clock);
            Some((snapshot, (status, clock)))
        }))
    }

    /// Waits for a snapshot that meets `condition`, which may be the present one.
    /// Cancelling this has no effect on the node.
    ///
    /// # Errors
    /// [`Error::Stopped`] if the node stops first.
    pub async fn wait_for(
        &self,
        mut condition: impl FnMut(&Snapshot) -> bool,
    ) -> Result<Snapshot, Error> {
        let mut snapshots = self.watch();
        while let Some(snapshot) = snapshots.next().await {
            if condition(&snapshot) {
                return Ok(snapshot);
            }
        }
        Err(Error::Stopped)
    }

    /// How many messages this node has sent since it started.
    pub fn traffic(&self) -> Traffic {
        self.shared.sent.read()
    }

    /// Stops the node, so that the others need not wait for it.
    ///
    /// New and waiting calls fail with [`Error::Stopped`]. Work under the leadership or a key is
    /// told to stop, and each is kept until its guard is dropped, its work has [wound
    /// down](crate::Lease::lost), or the grace period ends. A lock's guard is waited for without
    /// limit. So drop your own guards first.
    ///
    /// Once this has been polled, cancelling it does not stop the shutdown. On a node that has
    /// stopped it returns at once.
    pub async fn shutdown(&self) {
        self.shared.mailbox.shut_down();
        let mut status = self.shared.status.clone();
        while status.changed().await.is_ok() {}
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Node").field("name", &self.name()).finish_non_exhaustive()
    }
}
