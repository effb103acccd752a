//! Nodes on real sockets and real directories, all on loopback and in this process.
//!
//! The clock is real and the machine may be busy. So a test waits for a named condition, with a
//! deadline far beyond need, and one that asserts that a leader stays gives it a long lease.
#![cfg(unix)]

mod clients;
mod data_dir;
mod join;
mod links;
mod load;
mod scenarios;
mod strangers;
#[cfg(feature = "tls")]
mod tls;
#[cfg(target_os = "linux")]
mod wall_clock;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use hustings_service::{Error, Leadership, Node, NodeBuilder, Snapshot};
use tempfile::TempDir;
use testbed::{DEADLINE, Flow, Relay};
use tokio::time::timeout;

/// The lease of a leader that must outlast any stall of the machine.
const STEADY: Duration = Duration::from_secs(3);
/// The lease of the other nodes, which makes them give up a silent link after a second.
const BRISK: Duration = Duration::from_millis(500);

/// The data directories of a cluster whose voters are `a`, `b` and `c`.
struct Site(TempDir);

impl Site {
    fn new() -> Self {
        Self(testbed::data_folder())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// A node on a free port, which dials each of `peers`.
    fn node(&self, name: &str, peers: &[&Node]) -> NodeBuilder {
        let node = Node::builder(name).listen("127.0.0.1:0").voters(["a", "b", "c"]).lease(BRISK);
        let node = node.longest_lease(STEADY).data_dir(self.path(name));
        peers.iter().fold(node, |node, peer| node.peer(peer.name(), address(peer)))
    }

    /// A node on a free port, which knows only the address of `member`.
    fn joining(&self, name: &str, member: &Node) -> NodeBuilder {
        let node = Node::builder(name).listen("127.0.0.1:0").lease(BRISK);
        node.data_dir(self.path(name)).join([address(member)])
    }

    /// A site whose voters have founded their cluster and stopped, so that two are enough from now on.
    async fn founded() -> Self {
        let (site, mut nodes) = (Self::new(), Vec::<Node>::new());
        for name in ["a", "b", "c"] {
            let node = Node::builder(name).listen("127.0.0.1:0").voters(["a", "b", "c"]);
            let node = nodes.iter().fold(node, |node, peer| node.peer(peer.name(), address(peer)));
            nodes.push(start(node.lease(BRISK).data_dir(site.path(name))).await);
        }
        for node in &nodes {
            until(node, "the cluster is founded", Snapshot::is_ready).await;
        }
        for node in nodes {
            node.shutdown().await;
        }
        site
    }

    /// `a`, `b` and `c`, all linked. `a` has a steady lease, and may stop: nobody dials its port.
    async fn trio(&self) -> [Node; 3] {
        let c = start(self.node("c", &[])).await;
        let b = start(self.node("b", &[&c])).await;
        let a = start(self.node("a", &[&b, &c]).lease(STEADY)).await;
        linked(&a, &["b", "c"]).await;
        linked(&b, &["a", "c"]).await;
        [a, b, c]
    }
}

/// On a slow disk, the last write of an earlier run may still hold the directory.
async fn start(node: NodeBuilder) -> Node {
    let started = async {
        loop {
            match node.clone().start().await {
                Err(Error::DataDirInUse { .. }) => tokio::time::sleep(BRISK).await,
                started => return started.unwrap(),
            }
        }
    };
    soon("the data directory is free", started).await
}

fn address(node: &Node) -> SocketAddr {
    node.local_addr().unwrap()
}

async fn soon<T>(what: &str, future: impl Future<Output = T>) -> T {
    timeout(DEADLINE, future).await.unwrap_or_else(|_| panic!("gave up waiting until {what}"))
}

async fn until(node: &Node, what: &str, condition: impl FnMut(&Snapshot) -> bool) -> Snapshot {
    match timeout(DEADLINE, node.wait_for(condition)).await {
        Ok(snapshot) => snapshot.unwrap(),
        Err(_) => panic!("gave up waiting until {what}: {:#?}", node.snapshot()),
    }
}

async fn linked(node: &Node, neighbours: &[&str]) {
    let what = format!("the neighbours are {neighbours:?}");
    until(node, &what, |seen| seen.neighbours().eq(neighbours.iter().copied())).await;
}

async fn lead(node: &Node) -> Leadership {
    soon(&format!("{} leads", node.name()), node.campaign()).await.unwrap()
}

async fn follows(node: &Node, leader: &str, lease: &Leadership) {
    let expected = (Some(leader), Some(lease.token()));
    until(node, &format!("{leader} leads"), |seen| (seen.leader(), seen.token()) == expected).await;
}

/// Waits until `node` gives a reason for having no link that holds `words`.
async fn complains(node: &Node, words: &str) {
    until(node, words, |seen| seen.link_errors().any(|(_, error)| error.contains(words))).await;
}

/// The leader outlasts its present lease, so it was renewed after all that has happened so far.
async fn stays(lease: &Leadership) {
    let lost = timeout(STEADY, lease.lost()).await;
    assert!(lost.is_err() && lease.is_valid(), "the leader did not stay: {lost:?}");
}
