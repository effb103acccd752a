//! One connection at a time to each name.
//!
//! A link is never replaced: its successor waits until it has closed. So the two ends cannot
//! disagree on which link is the newer, and a namesake cannot push out a running node.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::sync::watch;

use super::fault::Refusal;
use crate::peer::{Name, Peer};

pub(super) const MAX_NEIGHBOURS: usize = 1024;

/// The incarnation that sits under each name.
#[derive(Clone, Debug, Default)]
pub(super) struct Seats(watch::Sender<BTreeMap<Name, u64>>);

/// Dropping it frees the name.
#[derive(Debug)]
pub(super) struct Seat {
    seats: Seats,
    name: Name,
}

impl Seats {
    /// Seats `peer`, and waits for up to `patience` if another run of it is in the way.
    pub(super) async fn take(&self, peer: &Peer, patience: Duration) -> Result<Seat, Refusal> {
        let seated = tokio::time::timeout(patience, async {
            loop {
                match self.try_take(peer) {
                    Err(Refusal::Namesake(_)) => self.vacancy(&peer.name).await,
                    settled => return settled,
                }
            }
        });
        seated.await.unwrap_or_else(|_| self.try_take(peer))
    }

    fn try_take(&self, peer: &Peer) -> Result<Seat, Refusal> {
        let mut refusal = None;
        self.0.send_if_modified(|seats| {
            refusal = match seats.get(&peer.name) {
                Some(&sitting) if sitting == peer.incarnation => Some(Refusal::Linked),
                Some(_) => Some(Refusal::Namesake(peer.name.clone())),
                None if seats.len() >= MAX_NEIGHBOURS => Some(Refusal::Full),
                None => seats.insert(peer.name.clone(), peer.incarnation).and(None),
            };
            // Nobody waits for a seat to be taken.
            false
        });
        refusal.map_or_else(|| Ok(Seat { seats: self.clone(), name: peer.name.clone() }), Err)
    }

    /// Resolves when nobody sits under `name`.
    pub(super) async fn vacancy(&self, name: &Name) {
        // The sender is `self`, so the channel is open.
        let _ = self.0.subscribe().wait_for(|seats| !seats.contains_key(name)).await;
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.seats.0.send_if_modified(|seats| seats.remove(&self.name).is_some());
    }
}
