//! Nodes on a real etcd. These need `etcd`, `etcdctl` and `openssl`.

mod elections;
mod outages;
mod settings;
mod versions;

use hustings_service::{Etcd, NodeBuilder};
use testbed::Relay;
use testbed::etcd::Server;
use tokio::task::JoinHandle;

use super::store_suite::{Store, conforms};
use super::suite::{Grantor, take};
use super::*;

impl Grantor for Server {
    fn node(&self, name: &str) -> (NodeBuilder, Vec<Relay>) {
        let (relay, url) = self.detour();
        (Node::builder(name).etcd(Etcd::new([url])), vec![relay])
    }

    fn stop(&mut self) {
        self.kill(0);
    }

    async fn restart(&mut self) {
        Self::restart(self, 0);
    }
}

impl Store for Server {
    fn back_up(&self) {
        Self::back_up(self);
    }

    fn restore(&mut self) {
        Self::restore(self);
    }

    fn wipe(&mut self) {
        Self::wipe(self, 0);
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn etcd_conforms() {
    conforms(&mut Server::start(1)).await;
}

fn node(name: &str, etcd: Etcd, lease: Duration) -> NodeBuilder {
    Node::builder(name).cluster(CLUSTER).etcd(etcd).lease(lease)
}

/// A node with no peers.
async fn alone(name: &str, server: &Server, lease: Duration) -> Node {
    node(name, Etcd::new(server.urls()), lease).start().await.unwrap()
}

/// A campaign that goes on in the background.
fn challenge(node: &Node) -> JoinHandle<Leadership> {
    let node = node.clone();
    tokio::spawn(async move { lead(&node).await })
}
