//! The suite on three voters, which need no server.

use hustings_service::NodeBuilder;
use tempfile::TempDir;
use testbed::Relay;

use super::host::Host;
use super::suite::{Grantor, conforms};
use super::*;

const VOTERS: [&str; 3] = ["v0", "v1", "v2"];

struct Voters {
    hosts: Vec<Host>,
    /// Where each is, through every restart.
    relays: [Relay; 3],
    directory: TempDir,
}

impl Grantor for Voters {
    const IS_STORE: bool = false;

    fn node(&self, name: &str) -> (NodeBuilder, Vec<Relay>) {
        let relays = Vec::from_iter(self.relays.iter().map(|relay| Relay::to(relay.address())));
        let mut node = Node::builder(name).voters(VOTERS);
        for (voter, relay) in VOTERS.into_iter().zip(&relays) {
            node = node.peer(voter, relay.address());
        }
        (node, relays)
    }

    fn stop(&mut self) {
        self.relays.iter().for_each(Relay::point_nowhere);
        self.hosts.clear();
    }

    async fn restart(&mut self) {
        for (name, relay) in VOTERS.into_iter().zip(&self.relays) {
            let (node, relays) = self.node(name);
            let node = node
                .cluster(CLUSTER)
                .lease(BRIEF)
                .longest_lease(4 * BRIEF)
                .data_dir(self.directory.path().join(name));
            let host = Host::start((node.listen("127.0.0.1:0"), relays)).await;
            relay.point_at(host.local_addr().unwrap());
            self.hosts.push(host);
        }
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn the_voters_conform() {
    let (relays, directory) = (VOTERS.map(|_| Relay::unaimed()), testbed::data_folder());
    let mut voters = Voters { hosts: Vec::new(), relays, directory };
    voters.restart().await;
    conforms(&mut voters).await;
}
