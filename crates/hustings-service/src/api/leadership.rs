//! Campaigning, and the guard that it wins.

use std::fmt;
use std::ops::Deref;

use hustings_proto::Call;

use super::lease::{Guard, Lease};
use super::node::Node;
use crate::error::Error;

impl Node {
    /// Stands for election, and waits until this node leads.
    ///
    /// Campaigns on one node queue: the next begins when the last one's guard is dropped.
    /// Cancelling this withdraws it, and resigns if it has just won.
    ///
    /// ```
    /// # use hustings_service::Cluster;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let cluster = Cluster::in_process(&"ring:3".parse()?)?;
    /// let first = cluster.node("n0")?.campaign().await?;
    /// let token = first.token();
    /// first.resign().await;
    ///
    /// let second = cluster.node("n1")?.campaign().await?;
    /// assert!(second.is_valid() && second.token() > token);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Error::Stopped`] if the node stops first, or [`Error::Client`].
    pub async fn campaign(&self) -> Result<Leadership, Error> {
        Guard::acquire(self, &Call::Campaign).await.map(Leadership)
    }

    /// Runs `work` whenever this node leads, until it finishes, and returns its result.
    ///
    /// When the leadership is lost, the work is dropped or may [wind down](Lease::lost), and the node
    /// campaigns again.
    /// Cancelling this drops the work, and then resigns.
    ///
    /// # Errors
    /// [`Error::Stopped`] if the node stops first. The work has ended before the lease is released.
    /// On a client it is [`Error::Client`].
    pub async fn while_leader<F: Future>(
        &self,
        mut work: impl FnMut(Lease) -> F,
    ) -> Result<F::Output, Error> {
        loop {
            if let Some(output) = self.campaign().await?.0.run(&mut work).await {
                return Ok(output);
            }
        }
    }
}

/// This node's leadership. Dropping it resigns. Its other methods are those of [`Lease`].
#[must_use = "dropping the guard resigns"]
pub struct Leadership(Guard);

impl Leadership {
    /// Resigns, and waits until that is on its way to the voters, or the store has taken it. Once this
    /// has been called, cancelling it resigns all the same.
    pub async fn resign(self) {
        self.0.release().await;
    }
}

impl Deref for Leadership {
    type Target = Lease;

    fn deref(&self) -> &Lease {
        self.0.lease()
    }
}

impl fmt::Debug for Leadership {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Leadership").field(self.0.lease()).finish()
    }
}
