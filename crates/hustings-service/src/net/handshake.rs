//! From an open socket to a connection that both ends accept.
//!
//! Each end sends its [`Hello`] and checks the other's. Then each enters the other in its
//! [registry](super::registry) and says whether it accepts the connection. The end with the lesser
//! name goes first. When both have dialled at once, that order makes them keep the same connection.

use std::time::Duration;

use hustings_proto::Dialled;

use super::address_book::as_seen_from;
use super::connection::Connection;
use super::endpoint::Endpoint;
use super::fault::{Fault, GREETING_TIME, within};
use super::hello::Hello;
use super::registry::{Registration, namesake};
use super::schema::{Verdict, VerdictKind};
use super::transport::Socket;

/// For how long a newcomer waits for its name, at a node whose limit is `silence`. A link whose far
/// end is dead closes within that time, so one that is still open leads to a running namesake.
fn wait_for_namesake(silence: Duration) -> Duration {
    silence + silence / 2
}

/// Finishes the handshake, once hellos have been exchanged and checked.
pub(super) async fn finish(
    endpoint: &Endpoint,
    socket: Socket,
    theirs: Hello,
    dialled: Dialled,
) -> Result<Connection, Fault> {
    let Socket { mut framed, credentials, ip } = socket;
    let name = &theirs.from.name;
    // A client has a random name, so any certificate will do. But it must not take a member's.
    let is_certified = credentials.allow(name)
        || theirs.is_client
            && !dialled.by_me
            && !endpoint.sees(|view| view.voters.contains(name) || view.reachable.contains(name));
    let mut their_verdict = async || {
        let limit = wait_for_namesake(theirs.silence) + GREETING_TIME;
        match within(limit, framed.reader.receive::<Verdict>()).await?.kind {
            Some(VerdictKind::Accepted(())) => Ok(()),
            Some(VerdictKind::AlreadyLinked(())) => Err(Fault::AlreadyLinked),
            Some(VerdictKind::Refused(reason)) => Err(Fault::refused(&reason)),
            None => Err(Fault::refused("its answer is from a later release, and cannot be read")),
        }
    };
    // Between namesakes neither waits, and both refuse.
    let is_second = endpoint.hello.from.name > *name;
    if is_second && is_certified {
        their_verdict().await?;
    }
    let registration = if !is_certified {
        let reason =
            format!("the certificate does not name {name:?}; issue one with that DNS name");
        Err(Fault::Refusing(reason))
    } else if *name == endpoint.hello.from.name {
        Err(namesake(name))
    } else {
        endpoint
            .registry
            .register(&theirs.from, theirs.is_client, wait_for_namesake(endpoint.hello.silence))
            .await
    };
    let sent = framed.writer.send(&verdict(&registration)).await;
    let registration = registration?;
    sent?;
    if !is_second {
        their_verdict().await?;
    }
    let address = theirs.listens_at.as_deref().and_then(|address| as_seen_from(address, ip));
    Ok(Connection { framed, theirs, dialled, ip, address, _registration: registration })
}

fn verdict(registration: &Result<Registration, Fault>) -> Verdict {
    let kind = match registration {
        Ok(_) => VerdictKind::Accepted(()),
        Err(Fault::Refusing(reason)) => VerdictKind::Refused(reason.clone()),
        Err(_) => VerdictKind::AlreadyLinked(()),
    };
    Verdict { kind: Some(kind) }
}
