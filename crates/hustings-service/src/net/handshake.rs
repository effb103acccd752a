//! From an open connection to a link.
//!
//! Each end sends its [`Hello`] and checks the other's. Then each takes the other's
//! [seat](super::seats) and gives its verdict, the lesser name first. When both have dialled at
//! once, that order makes them keep the same connection.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Endpoint;
use super::fault::{Fault, Refusal, within};
use super::hello::Hello;
use super::pump::{Connection, MAX_SILENCE, MIN_SILENCE};
use super::seats::Seat;
use super::transport::Proof;
use super::wire::Wire;
use crate::peer::Peer;

/// The time allowed for each of: resolving a name, connecting, and all up to the other's greeting.
pub(super) const GREETING_TIME: Duration = Duration::from_secs(5);

/// The first frame from the end that dialled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Greeting {
    /// Answered with a [`Hello`].
    Node(Hello),
    /// Answered with a [`Snapshot`](crate::Snapshot), which ends the connection.
    Status,
}

pub(super) type Verdict = Result<(), Refusal>;

/// For how long a newcomer waits for a seat, at a node whose limit is `silence`. A link whose far
/// end is dead closes within that time, so one that is still open leads to a running namesake.
fn patience(silence: Duration) -> Duration {
    silence + silence / 2
}

impl Endpoint {
    /// Finishes the handshake, once hellos have been exchanged and checked.
    pub(super) async fn agree(
        &self,
        mut wire: Wire,
        proof: &Proof,
        theirs: Hello,
    ) -> Result<Connection, Fault> {
        let (peer, silence) = (theirs.from, theirs.silence.clamp(MIN_SILENCE, MAX_SILENCE));
        let mut their_verdict = async || {
            let limit = patience(silence) + GREETING_TIME;
            within(limit, wire.reader.receive::<Verdict>()).await?.map_err(Fault::Refused)
        };
        // Between namesakes neither waits, and both refuse.
        let is_second = self.hello.from.name > peer.name;
        if is_second && proof.allows(&peer.name) {
            their_verdict().await?;
        }
        let seat = self.admit(&peer, proof).await;
        let sent = wire.writer.send(&seat.as_ref().map(drop)).await;
        let seat = seat.map_err(Fault::Refusing)?;
        sent?;
        if !is_second {
            their_verdict().await?;
        }
        Ok(Connection { wire, peer, their_silence: silence, _seat: seat })
    }

    async fn admit(&self, peer: &Peer, proof: &Proof) -> Result<Seat, Refusal> {
        if !proof.allows(&peer.name) {
            Err(Refusal::Uncertified(peer.name.clone()))
        } else if peer.name == self.hello.from.name {
            Err(Refusal::Namesake(peer.name.clone()))
        } else {
            self.seats.take(peer, patience(self.hello.silence)).await
        }
    }
}
