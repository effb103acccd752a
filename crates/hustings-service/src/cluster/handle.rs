//! The handle on a cluster.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};

use super::host::Host;
use super::network::Network;
use crate::api::Node;
use crate::config::{checked_name, distinct_names};
use crate::error::Error;
use crate::sync::lock;
use crate::traffic::Traffic;

/// Nodes that run as tasks of one process, joined by channels, with no ports or files.
///
/// It runs on either kind of tokio runtime and under a paused clock, and can be given
/// [faults](#faults), so it also serves to test code that will run across machines. Clones are
/// cheap. The nodes run until every clone, every [`Node`] and every guard is dropped.
///
/// ```
/// # use hustings_service::{Cluster, Loss};
/// # #[tokio::main(flavor = "current_thread", start_paused = true)]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let cluster = Cluster::in_process(&"ring:5".parse()?)?;
/// let old = cluster.node("n0")?.campaign().await?;
///
/// cluster.partition(["n0", "n1"])?;
/// let new = cluster.node("n3")?.campaign().await?;
/// assert_eq!(old.lost().await, Loss::Expired);
/// assert!(new.token() > old.token());
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Cluster(pub(super) Arc<Mutex<Network>>);

impl Cluster {
    /// The node of this name. After a restart that is a new one.
    ///
    /// # Errors
    /// [`Error::UnknownNode`].
    pub fn node(&self, name: &str) -> Result<Node, Error> {
        let network = self.network();
        Ok(self.handle(&network.hosts[network.find(name)?]))
    }

    /// Starts one more node, with the cluster's common settings and a link to each of `neighbours`.
    /// It has no vote until it is [given one](Node::add_voters).
    ///
    /// # Errors
    /// [`Error::BadName`], [`Error::DuplicateName`], or [`Error::UnknownNode`] for a neighbour.
    pub fn add_node(
        &self,
        name: &str,
        neighbours: impl IntoIterator<Item: AsRef<str>>,
    ) -> Result<Node, Error> {
        let (name, neighbours) = (checked_name(name)?, distinct_names(neighbours)?);
        let mut network = self.network();
        let neighbours: Vec<_> =
            neighbours.iter().map(|name| network.find(name)).collect::<Result<_, _>>()?;
        Ok(self.handle(network.add(name, &neighbours)?))
    }

    /// Every node, in the topology's order, and then those that were added.
    pub fn nodes(&self) -> Vec<Node> {
        self.network().hosts.iter().map(|host| self.handle(host)).collect()
    }

    /// The messages that the nodes have sent, each since it last started.
    pub fn traffic(&self) -> Traffic {
        self.nodes().iter().map(Node::traffic).sum()
    }

    /// Resumes any node that is paused, and [shuts down](Node::shutdown) all at once.
    /// Once this has been polled, cancelling it does not stop the shutdown.
    pub async fn shutdown(&self) {
        for host in &self.network().hosts {
            host.run.node.0.mailbox.shut_down();
            host.run.brake.set(false);
        }
        for node in self.nodes() {
            node.shutdown().await;
        }
    }

    pub(super) fn handle(&self, host: &Host) -> Node {
        Node::new(host.run.node.0.clone(), self.0.clone())
    }

    pub(super) fn network(&self) -> MutexGuard<'_, Network> {
        lock(&self.0)
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nodes = self.network().hosts.len();
        f.debug_struct("Cluster").field("nodes", &nodes).finish_non_exhaustive()
    }
}
