//! Taking calls, from nodes and from those who ask for a status.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream, lookup_host};
use tokio::sync::{oneshot, watch};
use tokio::task::JoinSet;
use tracing::Instrument;

use super::fault::{Fault, within};
use super::handshake::{GREETING_TIME, Greeting};
use super::pump::Connection;
use super::transport::Side;
use super::{Endpoint, checked_address};
use crate::{Error, Snapshot};

/// One more unfinished handshake closes the oldest. Were the newest turned away instead, a few
/// silent connections could keep every real node out.
const MAX_HANDSHAKES: usize = 128;
/// How long to rest when no connection can be accepted, as when descriptors have run out.
const REST: Duration = Duration::from_millis(100);

/// Listens at the first of the addresses of `address` that this machine has.
pub(crate) async fn bind(
    address: &str,
    loopback_only: bool,
) -> Result<(TcpListener, SocketAddr), Error> {
    let failed = |error: io::Error| match error.kind() {
        ErrorKind::AddrInUse => Error::AddressInUse { address: address.into() },
        _ => Error::Listen { address: address.into(), reason: error.to_string() },
    };
    let found: Vec<_> = lookup_host(checked_address(address)?).await.map_err(failed)?.collect();
    if loopback_only && !found.iter().all(|found| found.ip().to_canonical().is_loopback()) {
        return Err(Error::Insecure { address: address.into() });
    }
    let mut bound = Err(ErrorKind::AddrNotAvailable.into());
    for found in found {
        bound = TcpListener::bind(found).await;
        // Two nodes must not share `localhost:7401` by taking one of its addresses each.
        if !bound.as_ref().is_err_and(|error| error.kind() != ErrorKind::AddrInUse) {
            break;
        }
    }
    bound.and_then(|listener| listener.local_addr().map(|at| (listener, at))).map_err(failed)
}

pub(super) async fn serve(
    endpoint: Arc<Endpoint>,
    listener: TcpListener,
    snapshots: watch::Receiver<Snapshot>,
) {
    let mut calls = JoinSet::new();
    // Dropping one of these ends its handshake.
    let mut handshakes = VecDeque::<oneshot::Sender<()>>::new();
    while let Some(accepted) = endpoint.while_running(listener.accept()).await {
        while calls.try_join_next().is_some() {}
        match accepted {
            Ok((tcp, from)) => {
                handshakes.retain(|handshake| !handshake.is_closed());
                if handshakes.len() == MAX_HANDSHAKES {
                    handshakes.pop_front();
                }
                let (handshake, evicted) = oneshot::channel();
                handshakes.push_back(handshake);
                let call = take_call(endpoint.clone(), tcp, from, evicted, snapshots.clone());
                calls.spawn(call.in_current_span());
            }
            Err(error) => {
                endpoint.caller_log.pass(|| tracing::warn!("cannot accept a connection: {error}"));
                tokio::time::sleep(REST).await;
            }
        }
    }
    drop(listener);
    while calls.join_next().await.is_some() {}
}

async fn take_call(
    endpoint: Arc<Endpoint>,
    tcp: TcpStream,
    from: SocketAddr,
    evicted: oneshot::Receiver<()>,
    snapshots: watch::Receiver<Snapshot>,
) {
    let answered = endpoint.while_running(async {
        tokio::select! {
            answered = endpoint.answer(tcp, snapshots) => answered,
            _ = evicted => Err(Fault::Crowded),
        }
    });
    match answered.await {
        Some(Ok(Some(connection))) => endpoint.pump(connection).await,
        Some(Err(fault)) if !fault.is_routine() => {
            endpoint.caller_log.pass(|| tracing::warn!(%from, "closed a connection: {fault}"));
        }
        _ => {}
    }
}

impl Endpoint {
    /// There is no connection to keep if the caller only asked for the status.
    async fn answer(
        &self,
        tcp: TcpStream,
        snapshots: watch::Receiver<Snapshot>,
    ) -> Result<Option<Connection>, Fault> {
        let greeted = within(GREETING_TIME, async {
            let (mut wire, proof) = self.transport.open(tcp, Side::Listener).await?;
            match wire.reader.receive().await? {
                Greeting::Node(theirs) => {
                    wire.writer.send(&self.hello).await?;
                    Ok(Some((wire, proof, theirs)))
                }
                Greeting::Status => {
                    let snapshot = snapshots.borrow().clone();
                    wire.writer.feed(&snapshot.0).await?;
                    wire.writer.close().await.map(|()| None)
                }
            }
        });
        let Some((wire, proof, theirs)) = greeted.await? else { return Ok(None) };
        self.hello.check(&theirs)?;
        self.agree(wire, &proof, theirs).await.map(Some)
    }
}
