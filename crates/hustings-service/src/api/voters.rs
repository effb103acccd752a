//! Changing who votes.

use hustings_proto::Change;

use super::node::Node;
use crate::config::{checked_token_floor, distinct_names};
use crate::error::Error;
use crate::mailbox::Call;
use crate::snapshot::View;

impl Node {
    /// Makes just these nodes the voters, and returns when that is done.
    ///
    /// It takes about a lease, and the leader and all holders of keys keep what they have. A
    /// majority of the old voters must answer, and each new one must be running with a data
    /// directory. Any node may ask, but with TLS only a voter. If this is cancelled or its node
    /// fails, the change either has not begun or is finished by the others.
    ///
    /// A change is refused if the founders would no longer be a majority of the voters, since they
    /// could then found a second cluster. The error names the nodes that need other settings first.
    ///
    /// ```
    /// # use hustings_service::Cluster;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let cluster = Cluster::builder(&"complete:4".parse()?).voters(["n0"]).start()?;
    /// let node = cluster.node("n0")?;
    /// let leadership = node.campaign().await?;
    ///
    /// node.set_voters(["n1", "n2", "n3"]).await?;
    /// assert!(leadership.is_valid() && node.snapshot().voters().eq(["n1", "n2", "n3"]));
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Error::ChangeVoters`] with the reason, [`Error::NotAVoter`], [`Error::BadName`],
    /// [`Error::DuplicateName`] or
    /// [`Error::Stopped`].
    pub fn set_voters<N: IntoIterator<Item: AsRef<str>>>(
        &self,
        names: N,
    ) -> impl Future<Output = Result<(), Error>> + Send + use<'_, N> {
        self.change_voters(distinct_names(names).map(Change::Set))
    }

    /// Like [`set_voters`](Self::set_voters), with the present voters and these.
    ///
    /// # Errors
    /// As for that method.
    pub fn add_voters<N: IntoIterator<Item: AsRef<str>>>(
        &self,
        names: N,
    ) -> impl Future<Output = Result<(), Error>> + Send + use<'_, N> {
        self.change_voters(distinct_names(names).map(Change::Add))
    }

    /// Like [`set_voters`](Self::set_voters), with the present voters but for these. They need not
    /// be running.
    ///
    /// # Errors
    /// As for that method.
    pub fn remove_voters<N: IntoIterator<Item: AsRef<str>>>(
        &self,
        names: N,
    ) -> impl Future<Output = Result<(), Error>> + Send + use<'_, N> {
        self.change_voters(distinct_names(names).map(Change::Remove))
    }

    /// Founds the cluster anew with these voters, after a majority of the old ones is lost. On a
    /// founder that is still waiting for the rest, it founds the cluster without them.
    ///
    /// **The lost voters must be stopped for good.** If they are only out of reach, each side can
    /// have a leader. The new voters wait out the old leases. Their tokens start above all that they
    /// know of, above what the wall clock gives, and above `token_floor`, which may be 0. Cancelling
    /// this does not stop the recovery.
    ///
    /// # Errors
    /// As for [`set_voters`](Self::set_voters), and [`Error::BadTokenFloor`]. It gives up as soon as
    /// a majority of the old voters answers.
    pub fn recover_voters<N: IntoIterator<Item: AsRef<str>>>(
        &self,
        names: N,
        token_floor: u64,
    ) -> impl Future<Output = Result<(), Error>> + Send + use<'_, N> {
        self.change_voters(distinct_names(names).and_then(|voters| {
            Ok(Change::Recover { voters, token_floor: checked_token_floor(token_floor)? })
        }))
    }

    /// The names are checked before the first await, so that they need not be `Send`.
    async fn change_voters(&self, change: Result<Change, Error>) -> Result<(), Error> {
        let (change, config) = (change?, &self.shared.config);
        let is_outsider =
            |view: &View| view.cluster.is_some() && !view.voters.contains(config.name());
        if config.has_tls && is_outsider(&self.shared.status.borrow().view) {
            return Err(Error::NotAVoter);
        }
        self.shared.mailbox.call(|answer| Call::ChangeVoters(change, answer)).await.map(drop)
    }
}
