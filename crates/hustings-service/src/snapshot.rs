//! What a node sees of its cluster.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use hustings_proto::{Leader, Name};

/// What one node knew at one moment.
///
/// It is news, not permission: only a valid [`Leadership`](crate::Leadership) entitles a node to
/// act as the leader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot(pub(crate) View);

/// What a snapshot holds. See the methods of [`Snapshot`], and [`hustings_proto::Status`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct View {
    pub(crate) name: Name,
    pub(crate) leader: Option<Leader>,
    pub(crate) is_leader: bool,
    /// In order. A name is here once for each running node that bears it.
    pub(crate) reachable: Vec<Name>,
    /// The neighbours to which a link is open, and whether each answers.
    pub(crate) links: BTreeMap<Name, bool>,
    pub(crate) absent_sharers: Vec<Name>,
    pub(crate) link_errors: BTreeMap<Name, String>,
    pub(crate) voters: Vec<Name>,
    pub(crate) next_voters: Option<Vec<Name>>,
    pub(crate) cluster: Option<u64>,
    pub(crate) has_quorum: bool,
    pub(crate) is_rejoining: bool,
    pub(crate) warnings: Vec<String>,
    pub(crate) clients: usize,
    pub(crate) obstacles: Vec<String>,
    pub(crate) lease: Duration,
    pub(crate) storage_error: Option<String>,
    pub(crate) is_drained: bool,
    pub(crate) store: Option<String>,
    pub(crate) store_error: Option<String>,
    pub(crate) is_stopped: bool,
}

impl Snapshot {
    /// The node whose view this is.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The node whose lease was last heard to be renewed, unless it has since ended.
    pub fn leader(&self) -> Option<&str> {
        self.0.leader.as_ref().map(|leader| &*leader.name)
    }

    /// That leader's fencing token.
    pub fn token(&self) -> Option<u64> {
        self.0.leader.as_ref().map(|leader| leader.token)
    }

    /// What that leader [advertises](crate::NodeBuilder::advertise), such as its address. It
    /// arrives together with the name, and is empty if the leader advertises nothing.
    pub fn leader_value(&self) -> Option<&Bytes> {
        self.0.leader.as_ref().map(|leader| &leader.value)
    }

    /// Why there is no leader and what would end the wait, in sentences for an operator. There are
    /// none while a leader is known.
    pub fn obstacles(&self) -> impl Iterator<Item = &str> {
        self.0.obstacles.iter().map(|obstacle| &**obstacle)
    }

    /// What an operator should mend although the cluster may work now, in sentences that say how.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.0.warnings.iter().map(|warning| &**warning)
    }

    /// How many [clients](crate::NodeBuilder::client) have a link to this node. A change of this
    /// alone wakes nobody who waits for a snapshot.
    pub fn clients(&self) -> usize {
        self.0.clients
    }

    /// Whether that leader is this node.
    pub fn is_leader(&self) -> bool {
        self.0.is_leader
    }

    /// The nodes that the latest election reached, this one among them, in order of name.
    pub fn reachable(&self) -> impl Iterator<Item = &str> {
        self.0.reachable.chunk_by(PartialEq::eq).map(|namesakes| &*namesakes[0])
    }

    /// The names that two or more reachable nodes bear, which is a mistake in their settings.
    /// On a store, a node learns this of its own name even without links.
    pub fn name_clashes(&self) -> impl Iterator<Item = &str> {
        self.0.reachable.chunk_by(PartialEq::eq).filter_map(|namesakes| Some(&**namesakes.get(1)?))
    }

    /// The neighbours to which a link is open, in order of name.
    pub fn neighbours(&self) -> impl Iterator<Item = &str> {
        self.0.links.keys().map(|name| &**name)
    }

    /// Those of the neighbours that have stopped answering.
    pub fn suspects(&self) -> impl Iterator<Item = &str> {
        self.0.links.iter().filter(|&(_, answers)| !answers).map(|(name, _)| &**name)
    }

    /// The nodes that share a resource with this one and have no working link to it, though they
    /// did not stop cleanly. A lock may have to wait until they are back.
    pub fn absent_sharers(&self) -> impl Iterator<Item = &str> {
        self.0.absent_sharers.iter().map(|name| &**name)
    }

    /// Each listed [peer](crate::NodeBuilder::peer) to which there is no link, with its address and
    /// the reason why the last attempt failed.
    pub fn link_errors(&self) -> impl Iterator<Item = (&str, &str)> {
        let unlinked =
            self.0.link_errors.iter().filter(|(name, _)| !self.0.links.contains_key(*name));
        unlinked.map(|(name, error)| (&**name, &**error))
    }

    /// The voters, in order of name. There are none where a store grants the leases.
    pub fn voters(&self) -> impl Iterator<Item = &str> {
        self.0.voters.iter().map(|name| &**name)
    }

    /// The voters that a change leads to, while one is under way.
    pub fn next_voters(&self) -> Option<impl Iterator<Item = &str>> {
        self.0.next_voters.as_ref().map(|voters| voters.iter().map(|name| &**name))
    }

    /// The identity that the cluster drew when it was founded. Nodes with different ones never link.
    pub fn cluster_id(&self) -> Option<u64> {
        self.0.cluster
    }

    /// Whether the reachable nodes include a majority of the voters, or no voters are needed.
    pub fn has_quorum(&self) -> bool {
        self.0.has_quorum
    }

    /// Whether this voter lost its state and does not vote yet.
    pub fn is_rejoining(&self) -> bool {
        self.0.is_rejoining
    }

    /// The length of the lease that this node asks for, or that it was last granted.
    pub fn lease(&self) -> Duration {
        self.0.lease
    }

    /// Why the node's state could not be stored, if the last attempt failed or has not finished in
    /// good time. It casts no new vote until an attempt succeeds.
    pub fn storage_error(&self) -> Option<&str> {
        self.0.storage_error.as_deref()
    }

    /// The store that grants the leases, if voters do not: `etcd`, `PostgreSQL` or `Kubernetes`.
    pub fn store(&self) -> Option<&str> {
        self.0.store.as_deref()
    }

    /// Why that store cannot be used, while it cannot.
    ///
    /// That includes a store that is slow, is read-only or refuses the login. Calls wait meanwhile,
    /// and `try_acquire` for up to four leases.
    pub fn store_error(&self) -> Option<&str> {
        self.0.store_error.as_deref()
    }

    /// Whether the node has been [drained](crate::Node::drain).
    pub fn is_drained(&self) -> bool {
        self.0.is_drained
    }

    /// Whether the node takes its full part, leader or not: it is in a cluster that has a quorum,
    /// can vote if it is a voter, and is not drained. This is the readiness test for replicas that
    /// all serve.
    pub fn is_ready(&self) -> bool {
        self.0.is_ready()
    }

    /// Whether the node has shut down or crashed. Such a snapshot is its last.
    pub fn is_stopped(&self) -> bool {
        self.0.is_stopped
    }
}

impl View {
    pub(crate) fn is_ready(&self) -> bool {
        let is_founded = self.cluster.is_some() || self.voters.is_empty();
        let has_error = self.storage_error.is_some() || self.store_error.is_some();
        self.has_quorum && is_founded && !(self.is_rejoining || has_error || self.is_drained)
    }

    /// Makes this the view of a node that has stopped, and so sees nothing.
    pub(crate) fn stop(&mut self) {
        (self.leader, self.reachable) = (None, Vec::new());
        (self.is_leader, self.has_quorum, self.is_stopped) = (false, false, true);
        self.clients = 0;
        self.links.clear();
        self.link_errors.clear();
    }
}
