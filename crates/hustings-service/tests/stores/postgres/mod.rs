//! Nodes on a real PostgreSQL. These need Debian's `postgresql` and `pgbouncer`.

mod servers;
mod settings;
mod tables;

use hustings_service::{Error, NodeBuilder, Postgres};
use testbed::Relay;
use testbed::postgres::{PASSWORD, Server};

use super::store_suite::{Store, conforms};
use super::suite::{Grantor, start, stop, take};
use super::*;

impl Grantor for Server {
    fn node(&self, name: &str) -> (NodeBuilder, Vec<Relay>) {
        let relay = Relay::to(self.address());
        (Node::builder(name).postgres(Postgres::new(Self::url_at(relay.address()))), vec![relay])
    }

    fn stop(&mut self) {
        self.kill();
    }

    async fn restart(&mut self) {
        Self::restart(self);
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
        Self::wipe(self);
    }
}

fn at(url: impl Into<String>) -> NodeBuilder {
    Node::builder("a").postgres(Postgres::new(url)).lease(STEADY)
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn postgres_conforms() {
    conforms(&mut Server::start()).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn postgres_conforms_through_pgbouncer_in_transaction_mode() {
    conforms(&mut Server::pooled()).await;
}

/// Runs SQL as the user `billing`, by the way that nodes go.
fn as_billing(server: &Server, sql: &str) -> String {
    let output = server.bare_psql().args(["-XAtq", &server.url(), "-c", sql]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().into()
}

async fn assert_busy(node: &Node, key: &str, holder: &str) {
    let busy = soon("it is refused", node.try_acquire(key)).await.unwrap_err();
    assert!(matches!(&busy, Error::Busy { by, .. } if by == holder), "{busy}");
}
