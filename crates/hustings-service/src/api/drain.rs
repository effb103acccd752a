//! Taking a node out of service, as before a restart.

use hustings_proto::Name;

use super::node::Node;
use crate::config::checked_name;
use crate::error::Error;
use crate::mailbox::{Call, Drain};

impl Node {
    /// Gives up the leadership and all keys, and takes none until [`undrain`](Self::undrain) or a
    /// restart. The node goes on voting and relaying, and its [locks](Self::lock) stay as they are.
    ///
    /// Work is told to stop with [`Loss::Drained`](crate::Loss::Drained). This returns when the
    /// guards have been dropped or the grace period has ended, so drop your own first. Calls that
    /// wait for the leadership or a key go on waiting, outside the queue. Cancelling this does not
    /// take it back.
    ///
    /// Of the nodes with the highest priority, the one that linked to this one last leads next. So a
    /// rolling restart of fully linked nodes moves the leadership at most twice.
    ///
    /// ```
    /// # use hustings_service::Cluster;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let cluster = Cluster::in_process(&"complete:3".parse()?)?;
    /// let node = cluster.node("n0")?;
    /// node.drain().await?;
    /// assert!(node.try_acquire("report").await.is_err());
    /// node.undrain().await?;
    /// assert!(node.acquire("report").await?.is_valid());
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Error::Stopped`].
    pub async fn drain(&self) -> Result<(), Error> {
        self.order_drain(Drain::Begin(None)).await
    }

    /// Like [`drain`](Self::drain). If this node leads, `successor` goes first in the next election.
    ///
    /// # Errors
    /// [`Error::NoSuccessor`], after which nothing has changed, [`Error::BadName`] or
    /// [`Error::Stopped`].
    pub async fn drain_to(&self, successor: &str) -> Result<(), Error> {
        let successor: Name = checked_name(successor)?;
        self.order_drain(Drain::Begin(Some(successor))).await
    }

    /// Lets the node lead and take keys again. What it has given up stays where it is.
    ///
    /// # Errors
    /// [`Error::Stopped`].
    pub async fn undrain(&self) -> Result<(), Error> {
        self.order_drain(Drain::Undo).await
    }

    async fn order_drain(&self, drain: Drain) -> Result<(), Error> {
        self.shared.mailbox.call(|answer| Call::Drain(drain, answer)).await.map(drop)
    }

    /// Waits until the node is not drained.
    pub(super) async fn in_service(&self) -> Result<(), Error> {
        let mut status = self.shared.status.clone();
        let waited = status.wait_for(|status| !status.view.is_drained).await;
        waited.map(drop).map_err(|_| Error::Stopped)
    }
}
