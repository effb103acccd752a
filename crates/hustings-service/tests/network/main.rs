//! Nodes on real sockets and real directories, all on loopback and in this process.
//!
//! The clock is real and the machine may be busy. So a test waits for a named condition, with a
//! deadline far beyond need, and one that asserts that a leader stays gives it a long lease.

mod links;
mod relay;

use std::net::SocketAddr;
use std::time::Duration;

use hustings_service::{Leadership, Node, NodeBuilder, Snapshot};
use tempfile::TempDir;
use tokio::time::timeout;

const DEADLINE: Duration = Duration::from_secs(60);
/// The lease of a leader that must outlast any stall of the machine.
const STEADY: Duration = Duration::from_secs(3);
/// The lease of the other nodes, which makes them give up a silent link after a second.
const BRISK: Duration = Duration::from_millis(500);

/// The data directories of a cluster whose voters are `a`, `b` and `c`.
struct Site(TempDir);

impl Site {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A node on a free port, which dials each of `peers`.
    fn node(&self, name: &str, peers: &[&Node]) -> NodeBuilder {
        let node = Node::builder(name).listen("127.0.0.1:0").voters(["a", "b", "c"]).lease(BRISK);
        let node = node.data_dir(self.0.path().join(name));
        peers.iter().fold(node, |node, peer| node.peer(peer.name(), address(peer)))
    }

    /// `a`, `b` and `c`, all linked, of which `a` has a steady lease.
    async fn trio(&self) -> [Node; 3] {
        let a = start(self.node("a", &[]).lease(STEADY)).await;
        let b = start(self.node("b", &[&a])).await;
        let c = start(self.node("c", &[&a, &b])).await;
        linked(&a, &["b", "c"]).await;
        linked(&b, &["a", "c"]).await;
        [a, b, c]
    }
}

async fn start(node: NodeBuilder) -> Node {
    node.start().await.unwrap()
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
