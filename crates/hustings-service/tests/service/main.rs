//! The service's promises, tested through its public API. Nearly all run on a paused clock.

mod bad_input;
mod distribute;
mod drain;
mod keys;
mod leadership;
mod locks;
mod metrics;
mod several_keys;
mod status;
mod tree;
mod voters;
mod wind_down;

use std::time::Duration;

use hustings_service::{Cluster, ClusterBuilder, KeyGuard, Leadership, Node};
use tokio::task::JoinHandle;
use tokio::time::timeout;

/// The default lease, and what a voter and a leader make of it.
const LEASE: Duration = Duration::from_secs(1);
const BINDING: Duration = Duration::from_millis(1050);
const TRUSTED: Duration = Duration::from_millis(950);
/// Time enough for anything that waits for no timer, since links take no time.
const MOMENT: Duration = Duration::from_millis(5);

fn builder(topology: &str) -> ClusterBuilder {
    Cluster::builder(&topology.parse().unwrap())
}

fn start<const N: usize>(builder: ClusterBuilder) -> (Cluster, [Node; N]) {
    let cluster = builder.start().unwrap();
    let nodes = cluster.nodes().try_into().unwrap();
    (cluster, nodes)
}

/// The nodes `a`, `b` and `c`, all linked.
fn trio() -> ClusterBuilder {
    builder("complete:3").names(["a", "b", "c"])
}

async fn within<T>(limit: Duration, future: impl Future<Output = T>) -> T {
    timeout(limit, future).await.unwrap_or_else(|_| panic!("not done within {limit:?}"))
}

async fn lead(node: &Node) -> Leadership {
    within(10 * LEASE, node.campaign()).await.unwrap()
}

/// A campaign that goes on in the background.
fn challenge(node: &Node) -> JoinHandle<Leadership> {
    let node = node.clone();
    tokio::spawn(async move { node.campaign().await.unwrap() })
}

async fn take(node: &Node, key: &str) -> KeyGuard {
    within(10 * LEASE, node.acquire(key)).await.unwrap()
}

/// A call for a key that goes on in the background.
fn queue(node: &Node, key: &str) -> JoinHandle<KeyGuard> {
    let request = node.key(key);
    tokio::spawn(async move { request.acquire().await.unwrap() })
}

/// A store that refuses a token lower than one it has seen.
#[derive(Default)]
struct FencedStore {
    highest: u64,
}

impl FencedStore {
    fn accepts(&mut self, token: u64) -> bool {
        self.highest = self.highest.max(token);
        token == self.highest
    }
}
