//! The links that are open, and which of them can be relied on.
//!
//! An open link may lead to a frozen node, or carry messages one way only. An election would wait
//! on it for ever, so a neighbour that leaves a ping unanswered is *suspected*, and left out until
//! the answer comes. Nothing else clears it: only a round trip shows that both ways work.

use std::time::Duration;

use super::Effect;
use crate::message::Message;
use crate::peer::{LinkId, Name, Peer};
use crate::time::Time;

#[derive(Debug)]
struct Neighbour {
    link: LinkId,
    peer: Peer,
    /// When the unanswered ping was sent. Open links lose nothing, so one is enough.
    pinged: Option<Time>,
    patience: Duration,
    suspected: bool,
}

#[derive(Debug)]
pub(super) struct Neighbours {
    /// In order of their links.
    all: Vec<Neighbour>,
    /// The least time allowed for a round trip.
    patience: Duration,
    /// Nobody becomes suspect before this.
    wake_at: Time,
}

impl Neighbours {
    pub(super) fn new(patience: Duration) -> Self {
        Self { all: Vec::new(), patience, wake_at: Time::NEVER }
    }

    fn position(&self, link: LinkId) -> Result<usize, usize> {
        self.all.binary_search_by_key(&link, |neighbour| neighbour.link)
    }

    pub(super) fn add(&mut self, link: LinkId, peer: Peer) {
        if let Err(at) = self.position(link) {
            let patience = self.patience;
            self.all.insert(at, Neighbour { link, peer, pinged: None, patience, suspected: false });
        }
    }

    pub(super) fn remove(&mut self, link: LinkId) -> Option<Peer> {
        Some(self.all.remove(self.position(link).ok()?).peer)
    }

    pub(super) fn peer(&self, link: LinkId) -> Option<&Peer> {
        Some(&self.all[self.position(link).ok()?].peer)
    }

    pub(super) fn link_to(&self, name: &Name) -> Option<LinkId> {
        self.all.iter().find(|neighbour| neighbour.peer.name == *name).map(|found| found.link)
    }

    /// Each neighbour, and whether it is trusted.
    pub(super) fn peers(&self) -> impl Iterator<Item = (&Peer, bool)> {
        self.all.iter().map(|neighbour| (&neighbour.peer, !neighbour.suspected))
    }

    pub(super) fn is_trusted(&self, link: LinkId) -> bool {
        self.position(link).is_ok_and(|at| !self.all[at].suspected)
    }

    /// The links that are open and not suspected, in order.
    pub(super) fn trusted(&self) -> impl Iterator<Item = LinkId> {
        self.all.iter().filter(|neighbour| !neighbour.suspected).map(|neighbour| neighbour.link)
    }

    pub(super) fn probe(&mut self, now: Time, link: LinkId, out: &mut Vec<Effect>) {
        let Ok(at) = self.position(link) else { return };
        let neighbour = &mut self.all[at];
        if neighbour.pinged.is_none() {
            neighbour.pinged = Some(now);
            self.wake_at = self.wake_at.min(now + neighbour.patience);
            out.push(Effect::Send(link, Message::Ping));
        }
    }

    /// Returns whether this clears a suspect.
    pub(super) fn handle_pong(&mut self, now: Time, link: LinkId) -> bool {
        let Ok(at) = self.position(link) else { return false };
        let neighbour = &mut self.all[at];
        let Some(pinged) = neighbour.pinged.take() else { return false };
        // A link that is merely slow must not be suspected over and over.
        neighbour.patience = ((now - pinged) * 2).clamp(self.patience, self.patience * 4);
        std::mem::take(&mut neighbour.suspected)
    }

    pub(super) fn wake_at(&self) -> Time {
        self.wake_at
    }

    /// Returns whether anyone has become suspect.
    pub(super) fn handle_timeout(&mut self, now: Time) -> bool {
        if now < self.wake_at {
            return false;
        }
        self.wake_at = Time::NEVER;
        let mut changed = false;
        for neighbour in self.all.iter_mut().filter(|neighbour| !neighbour.suspected) {
            let due = neighbour.pinged.map_or(Time::NEVER, |pinged| pinged + neighbour.patience);
            if due <= now {
                tracing::warn!(peer = %neighbour.peer.name, "a neighbour has stopped answering");
                (neighbour.suspected, changed) = (true, true);
            } else {
                self.wake_at = self.wake_at.min(due);
            }
        }
        changed
    }
}
