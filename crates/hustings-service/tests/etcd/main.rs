//! Nodes whose lease comes from a real etcd. `just test-all` runs these, and they need `etcd`,
//! `etcdctl` and `openssl`.
//!
//! The machine may be busy. So a test that asserts that a leader stays gives it a long lease, and
//! one that asserts that nobody waits for a lease gives one that outlasts the test. The tests block
//! on processes, so the nodes run on a thread of their own.
#![cfg(unix)]

mod elections;
mod outages;
mod settings;

use std::time::Duration;

use hustings_service::{Etcd, Leadership, Node, NodeBuilder, Snapshot};
use testbed::DEADLINE;
use testbed::etcd::Server;
use tokio::task::JoinHandle;
use tokio::time::timeout;

const ELECTION: &str = "billing";
/// A lease that outlasts any stall of the machine, and one that outlasts the test.
const STEADY: Duration = Duration::from_secs(12);
const ENDLESS: Duration = Duration::from_secs(3600);

fn node(name: &str, etcd: Etcd, lease: Duration) -> NodeBuilder {
    Node::builder(name).cluster(ELECTION).etcd(etcd).lease(lease)
}

/// A node with no peers.
async fn alone(name: &str, server: &Server, lease: Duration) -> Node {
    node(name, Etcd::new(server.urls()), lease).start().await.unwrap()
}

async fn soon<T>(what: &str, future: impl Future<Output = T>) -> T {
    timeout(DEADLINE, future).await.unwrap_or_else(|_| panic!("gave up waiting until {what}"))
}

async fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    soon(what, async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    })
    .await;
}

async fn until(node: &Node, what: &str, condition: impl FnMut(&Snapshot) -> bool) -> Snapshot {
    soon(what, node.wait_for(condition)).await.unwrap()
}

async fn lead(node: &Node) -> Leadership {
    match timeout(DEADLINE, node.campaign()).await {
        Ok(leadership) => leadership.unwrap(),
        Err(_) => panic!("it does not lead: {:#?}", node.snapshot()),
    }
}

/// A campaign that goes on in the background.
fn challenge(node: &Node) -> JoinHandle<Leadership> {
    let node = node.clone();
    tokio::spawn(async move { lead(&node).await })
}

/// Waits until the node cannot use etcd, and says why.
async fn trouble(node: &Node) -> String {
    let seen = until(node, "etcd fails", |seen| seen.etcd_error().is_some()).await;
    seen.etcd_error().unwrap().into()
}
