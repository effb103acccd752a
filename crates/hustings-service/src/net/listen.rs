//! Accepting connections, from nodes and from operators.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use hustings_proto::Dialled;
use tokio::net::{TcpListener, TcpSocket, TcpStream, lookup_host};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout, timeout_at};
use tracing::Instrument;

use super::connection::Connection;
use super::endpoint::Endpoint;
use super::fault::{Fault, GREETING_TIME, within};
use super::framing::Framed;
use super::handshake;
use super::hello::Hello;
use super::orders::{OperatorCall, obey};
use super::resolver::checked_address;
use super::schema::{Greeting, GreetingKind, Status};
use super::transport::{Side, Socket};
use crate::error::Error;

/// While there is no room for another handshake, one that has taken this long is closed. Were callers
/// simply kept waiting, a few silent connections could keep every real node out.
const SLOW_HANDSHAKE: Duration = Duration::from_millis(500);
/// How many callers the system keeps waiting to be accepted, if it allows that many.
const BACKLOG: u32 = 4096;
/// How long to rest when no connection can be accepted, as when descriptors have run out.
const REST: Duration = Duration::from_millis(100);

/// Listens at the first of the addresses of `address` that this machine has.
pub(super) async fn bind(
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
        bound = listen_at(found);
        // Two nodes must not share `localhost:7401` by taking one of its addresses each.
        if !bound.as_ref().is_err_and(|error| error.kind() != ErrorKind::AddrInUse) {
            break;
        }
    }
    bound.and_then(|listener| listener.local_addr().map(|at| (listener, at))).map_err(failed)
}

fn listen_at(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // As `TcpListener::bind` does, so that a restart need not wait for old connections to time out.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// The handshakes under way, oldest first, each with the time at which it counts as slow.
struct Handshakes {
    room: Arc<Semaphore>,
    /// Dropping a sender ends its handshake.
    open: VecDeque<(Instant, oneshot::Sender<()>)>,
}

/// One caller's place among the handshakes, and the news that it must give that up.
type Place = (OwnedSemaphorePermit, oneshot::Receiver<()>);

impl Handshakes {
    async fn enter(&mut self) -> Place {
        loop {
            self.open.retain(|(_, handshake)| !handshake.is_closed());
            let slow_at = self.open.front().map_or(Instant::now() + SLOW_HANDSHAKE, |it| it.0);
            if let Ok(Ok(permit)) = timeout_at(slow_at, self.room.clone().acquire_owned()).await {
                let (handshake, evicted) = oneshot::channel();
                self.open.push_back((Instant::now() + SLOW_HANDSHAKE, handshake));
                return (permit, evicted);
            }
            self.open.pop_front();
            // That one frees its place as soon as it runs.
            tokio::task::yield_now().await;
        }
    }
}

pub(super) async fn serve(endpoint: Arc<Endpoint>, listener: TcpListener) {
    let mut calls = JoinSet::new();
    let room = Arc::new(Semaphore::new(endpoint.registry.capacity.handshakes));
    let mut handshakes = Handshakes { room, open: VecDeque::new() };
    while let Some(accepted) = endpoint.while_running(listener.accept()).await {
        while calls.try_join_next().is_some() {}
        match accepted {
            Ok((tcp, from)) => {
                let call = take_call(endpoint.clone(), tcp, from, handshakes.enter().await);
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

/// What is left to do for a caller after its handshake.
enum Caller {
    Served,
    Node(Box<Connection>),
    Operator(Box<Socket>, OperatorCall),
}

async fn take_call(
    endpoint: Arc<Endpoint>,
    tcp: TcpStream,
    from: SocketAddr,
    (permit, evicted): Place,
) {
    let greeted = endpoint.while_running(async {
        let _permit = permit;
        tokio::select! {
            // Boxed, so that a link does not keep the memory that its handshake took.
            greeted = Box::pin(greet(&endpoint, tcp)) => greeted,
            _ = evicted => Err(Fault::Crowded),
        }
    });
    let outcome = match greeted.await {
        None | Some(Ok(Caller::Served)) => Ok(()),
        Some(Ok(Caller::Node(connection))) => {
            let name = connection.theirs.from.name.clone();
            connection.serve(&endpoint, &name).await
        }
        Some(Ok(Caller::Operator(socket, order))) => obey(&endpoint, *socket, order).await,
        Some(Err(fault)) => Err(fault),
    };
    if let Some(fault) = outcome.err().filter(|fault| !fault.is_routine()) {
        endpoint.caller_log.pass(|| tracing::warn!(%from, "closed a connection: {fault}"));
    }
}

async fn greet(endpoint: &Endpoint, tcp: TcpStream) -> Result<Caller, Fault> {
    // A health check connects and says nothing.
    if !matches!(timeout(GREETING_TIME, tcp.peek(&mut [0])).await, Ok(Ok(1))) {
        return Ok(Caller::Served);
    }
    let greeted = within(GREETING_TIME, async {
        let mut socket = endpoint.transport.open(tcp, Side::Listener).await?;
        let Framed { reader, writer } = &mut socket.framed;
        let greeting = reader.receive::<Greeting>().await?.kind.ok_or(Fault::Unsupported)?;
        match greeting {
            GreetingKind::Node(_) => writer.send(&endpoint.hello.write()).await?,
            GreetingKind::Status(()) => {
                let snapshot = endpoint.node.status.borrow().snapshot(&*endpoint.node.clock);
                writer.feed(&Status::from(snapshot.0)).await?;
                writer.close().await?;
            }
            GreetingKind::ChangeVoters(_) | GreetingKind::Drain(_) | GreetingKind::Release(_) => {}
        }
        Ok((socket, greeting))
    });
    match greeted.await? {
        (socket, GreetingKind::Node(theirs)) => {
            let theirs = Hello::read(theirs)?;
            endpoint.hello.check(&theirs)?;
            let dialled = Dialled { by_me: false, by_name: theirs.by_name };
            let connection = handshake::finish(endpoint, socket, theirs, dialled).await?;
            Ok(Caller::Node(Box::new(connection)))
        }
        (_, GreetingKind::Status(())) => Ok(Caller::Served),
        (socket, GreetingKind::ChangeVoters(change)) => {
            Ok(Caller::Operator(Box::new(socket), OperatorCall::ChangeVoters(change)))
        }
        (socket, GreetingKind::Drain(drain)) => {
            Ok(Caller::Operator(Box::new(socket), OperatorCall::Drain(drain)))
        }
        (socket, GreetingKind::Release(leases)) => {
            Ok(Caller::Operator(Box::new(socket), OperatorCall::Release(leases)))
        }
    }
}
