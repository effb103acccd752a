//! The handle that users hold.

mod feed;
mod leadership;
mod locks;
mod traffic;
mod tree;

use std::any::Any;
use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::task::Context;

use futures::task::AtomicWaker;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, watch};

pub use feed::Feed;
pub(crate) use leadership::Tenure;
pub use leadership::{Leadership, Lease};
pub use locks::LockGuard;
pub use traffic::Traffic;
pub use tree::{Broadcast, Gathered, Question};

use crate::config::Config;
use crate::driver::{Command, Errand};
use crate::figures::LockFigures;
use crate::seams::Clock;
use crate::{Error, Snapshot};

/// A running member of a cluster. Clones are cheap, and all refer to the same node.
///
/// A node votes and relays from its start, and leads only while someone
/// [campaigns](Self::campaign) on it. It runs until [`shutdown`](Self::shutdown), or until nothing
/// refers to it: no handle, no guard, and no other part of its in-process cluster.
#[derive(Clone)]
pub struct Node {
    shared: Arc<Shared>,
    /// Whatever shuts the node down when it is dropped.
    _owner: Arc<dyn Any + Send + Sync>,
}

/// What a node's handles share with each other and with its driver.
#[derive(Debug)]
pub(crate) struct Shared {
    config: Config,
    clock: Arc<dyn Clock>,
    commands: mpsc::Sender<Command>,
    errands: mpsc::Sender<Errand>,
    pub(crate) snapshots: watch::Receiver<Snapshot>,
    /// The right to campaign, which callers get in the order in which they asked.
    campaign_turn: Arc<Semaphore>,
    /// Likewise the right to lock.
    lock_turn: Arc<Semaphore>,
    lock_figures: LockFigures,
    driver: AtomicWaker,
    pub(crate) audience: tree::Audience,
    pub(crate) sent: traffic::Counters,
}

impl Shared {
    pub(crate) fn new(
        config: Config,
        clock: Arc<dyn Clock>,
        commands: mpsc::Sender<Command>,
        errands: mpsc::Sender<Errand>,
        snapshots: watch::Receiver<Snapshot>,
    ) -> Self {
        let [campaign_turn, lock_turn] = [(); 2].map(|()| Arc::new(Semaphore::new(1)));
        let (driver, audience, sent) = Default::default();
        Self {
            lock_figures: LockFigures::register(&config.name),
            config,
            clock,
            commands,
            errands,
            snapshots,
            campaign_turn,
            lock_turn,
            driver,
            audience,
            sent,
        }
    }

    /// Fails the calls that wait for their turn and all later ones, and tells the driver.
    pub(crate) fn begin_shutdown(&self) {
        self.campaign_turn.close();
        self.lock_turn.close();
        self.driver.wake();
    }

    pub(crate) fn is_running(&self) -> bool {
        !self.campaign_turn.is_closed()
    }

    /// Whether a shutdown is asked for. If not, `cx` is woken when it is.
    pub(crate) fn poll_shutdown(&self, cx: &Context<'_>) -> bool {
        self.driver.register(cx.waker());
        !self.is_running()
    }
}

/// Shuts a node down when it is dropped.
#[derive(Debug)]
pub(crate) struct Owner(pub(crate) Arc<Shared>);

impl Drop for Owner {
    fn drop(&mut self) {
        self.0.begin_shutdown();
    }
}

/// A caller's turn at something that the node does for one caller at a time. Dropping it tells the
/// node that the caller is done, whether or not it was served, and then lets in the next.
struct Claim {
    /// The last word, and room for it that was set aside because `drop` cannot wait.
    end: Option<(mpsc::OwnedPermit<Command>, Command)>,
    _turn: OwnedSemaphorePermit,
    node: Node,
}

impl Claim {
    /// Sends `begin` now, and `end` when the claim is dropped.
    async fn new(
        node: &Node,
        turn: OwnedSemaphorePermit,
        begin: Command,
        end: Command,
    ) -> Result<Self, Error> {
        let commands = &node.shared.commands;
        let room = commands.clone().reserve_owned().await.map_err(|_| Error::Stopped)?;
        commands.send(begin).await.map_err(|_| Error::Stopped)?;
        Ok(Self { end: Some((room, end)), _turn: turn, node: node.clone() })
    }
}

impl fmt::Debug for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.node.fmt(f)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some((room, end)) = self.end.take() {
            room.send(end);
        }
    }
}

impl Node {
    /// A handle that keeps `owner` alive: an [`Owner`] of `shared`, or something that holds one.
    pub(crate) fn new(shared: Arc<Shared>, owner: Arc<dyn Any + Send + Sync>) -> Self {
        Self { shared, _owner: owner }
    }

    /// This node's name.
    pub fn name(&self) -> &str {
        &self.shared.config.name
    }

    /// The address at which this node [listens](crate::NodeBuilder::listen), if it does.
    pub fn local_addr(&self) -> Option<SocketAddr> {
        self.shared.config.address
    }

    /// What this node sees now.
    pub fn snapshot(&self) -> Snapshot {
        self.shared.snapshots.borrow().clone()
    }

    /// What this node sees now, and again after each change, until it has stopped.
    ///
    /// A slow reader skips to the latest snapshot, and never holds the node up.
    pub fn watch(&self) -> Feed<Snapshot> {
        let mut snapshots = self.shared.snapshots.clone();
        snapshots.mark_changed();
        Feed::new(futures::stream::unfold(snapshots, |mut snapshots| async {
            snapshots.changed().await.ok()?;
            let snapshot = snapshots.borrow_and_update().clone();
            Some((snapshot, snapshots))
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
    /// New and waiting calls fail with [`Error::Stopped`]. A leader's work is told to stop, and the
    /// lease is kept until its guard is dropped or the grace period ends. A lock's guard is waited
    /// for without limit. So drop your own guards first.
    ///
    /// Once this has been polled, cancelling it does not stop the shutdown. On a node that has
    /// stopped it returns at once.
    pub async fn shutdown(&self) {
        self.shared.begin_shutdown();
        let mut snapshots = self.shared.snapshots.clone();
        while snapshots.changed().await.is_ok() {}
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Node").field("name", &self.name()).finish_non_exhaustive()
    }
}
