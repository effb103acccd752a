//! Links between processes, over TCP.
//!
//! ```text
//! dial ──┐
//!        ├─ transport ─ wire ─ handshake ─ pump ─ Channel ─ the node
//! listen ┘  (TLS or not)       takes a seat  keeps it
//! ```
//!
//! Each connection is a task of its own, so whatever goes wrong with one closes only that one.

mod dial;
mod fault;
mod handshake;
mod hello;
mod listen;
mod pump;
mod seats;
mod status;
#[cfg(test)]
mod tests;
mod throttle;
#[cfg(feature = "tls")]
mod tls;
mod transport;
mod wire;

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::stream::{self, BoxStream, StreamExt};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tracing::Instrument;

pub(crate) use dial::{Resolver, checked_address};
pub(crate) use hello::{Grantor, Hello};
pub(crate) use listen::bind;
pub(crate) use pump::silence_limit;
use seats::Seats;
pub use status::status;
#[cfg(feature = "tls")]
pub use status::status_tls;
pub(crate) use throttle::Throttle;
#[cfg(feature = "tls")]
pub use tls::Tls;
#[cfg(feature = "etcd")]
pub(crate) use tls::certificates;
pub(crate) use transport::Transport;

use crate::peer::{Name, Peer};
use crate::seams::{Link, LinkErrors};
use crate::{Error, Snapshot};

/// What all of a node's connections share.
pub(crate) struct Endpoint {
    hello: Hello,
    transport: Transport,
    seats: Seats,
    /// Closes when the node stops.
    links: mpsc::UnboundedSender<(Peer, Box<dyn Link>)>,
    errors: watch::Sender<LinkErrors>,
    /// Apart from the log of callers, so that strangers cannot drown the news of neighbours.
    neighbour_log: Throttle,
    caller_log: Throttle,
}

impl Endpoint {
    pub(crate) fn new(
        hello: Hello,
        transport: Transport,
        links: mpsc::UnboundedSender<(Peer, Box<dyn Link>)>,
    ) -> Result<Self, Error> {
        hello.check_size()?;
        let (seats, errors, neighbour_log, caller_log) = Default::default();
        Ok(Self { hello, transport, seats, links, errors, neighbour_log, caller_log })
    }

    /// The reasons for which peers cannot be reached, whenever they change.
    pub(crate) fn errors(&self) -> BoxStream<'static, LinkErrors> {
        let changes = stream::unfold(self.errors.subscribe(), |mut errors| async {
            errors.changed().await.ok()?;
            let latest = errors.borrow_and_update().clone();
            Some((latest, errors))
        });
        changes.fuse().boxed()
    }

    /// Dials and listens until the node has stopped and its last messages are sent.
    pub(crate) async fn run(
        self,
        listener: Option<TcpListener>,
        peers: BTreeMap<Name, String>,
        resolver: Resolver,
        snapshots: watch::Receiver<Snapshot>,
    ) {
        let span = tracing::info_span!("node", name = %self.hello.from.name);
        let (endpoint, mut tasks) = (Arc::new(self), JoinSet::new());
        for (name, address) in peers {
            let dialler = dial::keep_linked(endpoint.clone(), name, address, resolver.clone());
            tasks.spawn(dialler.instrument(span.clone()));
        }
        if let Some(listener) = listener {
            listen::serve(endpoint, listener, snapshots).instrument(span).await;
        }
        while tasks.join_next().await.is_some() {}
    }

    /// Runs `work`, but drops it if the node stops first.
    async fn while_running<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.links.closed() => None,
            done = work => Some(done),
        }
    }
}
