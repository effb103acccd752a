//! The links that are open, and which of them can be relied on.
//!
//! An open link may lead to a frozen node, or carry messages one way only. An election would wait
//! on it for ever, so a neighbour that leaves a ping unanswered is *suspected*, and left out until
//! the answer comes. Nothing else lifts the suspicion: only a round trip shows that both ways work.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::message::LinkMessage;
use crate::outbox::Outbox;
use crate::peer::{LinkId, Name, Peer};
use crate::rank::Rank;
use crate::time::Time;

#[derive(Debug)]
struct Neighbour {
    peer: Peer,
    rank: Option<Rank>,
    /// When the unanswered ping was sent. Open links lose nothing, so one is enough.
    pinged: Option<Time>,
    ping_timeout: Duration,
    suspected: bool,
}

#[derive(Debug)]
pub(super) struct Neighbours {
    all: BTreeMap<LinkId, Neighbour>,
    by_name: BTreeMap<Name, LinkId>,
    /// The links that lead to no client. There may be thousands of those, and no flood passes them.
    members: BTreeSet<LinkId>,
    /// The least time allowed for a round trip.
    ping_timeout: Duration,
    /// Nobody becomes suspect before this.
    wake_at: Time,
}

impl Neighbours {
    pub(super) fn new(ping_timeout: Duration) -> Self {
        let (all, by_name, members) = Default::default();
        Self { all, by_name, members, ping_timeout, wake_at: Time::NEVER }
    }

    pub(super) fn add(&mut self, link: LinkId, peer: Peer, is_client: bool) {
        self.by_name.insert(peer.name.clone(), link);
        let (ping_timeout, rank, pinged, suspected) = (self.ping_timeout, None, None, false);
        self.all.insert(link, Neighbour { peer, rank, pinged, ping_timeout, suspected });
        self.members.extend((!is_client).then_some(link));
    }

    /// Returns whether the link led to a member.
    pub(super) fn remove(&mut self, link: LinkId) -> bool {
        let Some(neighbour) = self.all.remove(&link) else { return false };
        self.by_name.remove(&neighbour.peer.name);
        self.members.remove(&link)
    }

    pub(super) fn clients(&self) -> usize {
        self.all.len() - self.members.len()
    }

    pub(super) fn peer(&self, link: LinkId) -> Option<&Peer> {
        self.all.get(&link).map(|neighbour| &neighbour.peer)
    }

    pub(super) fn is_member(&self, link: LinkId) -> bool {
        self.members.contains(&link)
    }

    pub(super) fn is_trusted(&self, link: LinkId) -> bool {
        self.all.get(&link).is_some_and(|neighbour| !neighbour.suspected)
    }

    /// The trusted link to the node of this name, and the run at its end.
    pub(super) fn find(&self, name: &str) -> Option<(LinkId, &Peer)> {
        let &link = self.by_name.get(name)?;
        self.all.get(&link).filter(|found| !found.suspected).map(|found| (link, &found.peer))
    }

    /// Each neighbour that is no client, and whether it is trusted.
    pub(super) fn members(&self) -> impl Iterator<Item = (LinkId, &Peer, bool)> {
        self.each_member().map(|(link, neighbour)| (link, &neighbour.peer, !neighbour.suspected))
    }

    fn each_member(&self) -> impl Iterator<Item = (LinkId, &Neighbour)> {
        self.members.iter().map(|link| (*link, &self.all[link]))
    }

    /// The links to members that are not suspected, in order.
    pub(super) fn trusted(&self) -> impl Iterator<Item = LinkId> {
        self.members().filter(|&(.., trusted)| trusted).map(|(link, ..)| link)
    }

    /// The rank at the end of each of those links, once it has been told.
    pub(super) fn ranks(&self) -> impl Iterator<Item = (LinkId, Option<&Rank>)> {
        let trusted = self.each_member().filter(|(_, each)| !each.suspected);
        trusted.map(|(link, neighbour)| (link, neighbour.rank.as_ref()))
    }

    pub(super) fn handle_rank(&mut self, link: LinkId, rank: Rank) {
        if let Some(neighbour) = self.all.get_mut(&link) {
            neighbour.rank = Some(rank);
        }
    }

    pub(super) fn probe(&mut self, now: Time, link: LinkId, out: &mut Outbox) {
        if let Some(neighbour) = self.all.get_mut(&link).filter(|found| found.pinged.is_none()) {
            neighbour.pinged = Some(now);
            self.wake_at = self.wake_at.min(now + neighbour.ping_timeout);
            out.send(link, LinkMessage::Ping);
        }
    }

    /// Returns whether this clears a suspect.
    pub(super) fn handle_pong(&mut self, now: Time, link: LinkId) -> bool {
        let Some(neighbour) = self.all.get_mut(&link) else { return false };
        let Some(pinged) = neighbour.pinged.take() else { return false };
        // A link that is merely slow must not be suspected over and over.
        neighbour.ping_timeout =
            ((now - pinged) * 2).clamp(self.ping_timeout, self.ping_timeout * 4);
        std::mem::take(&mut neighbour.suspected)
    }

    pub(super) fn wake_at(&self) -> Time {
        self.wake_at
    }

    /// Returns the links to members that have become suspect.
    pub(super) fn handle_timeout(&mut self, now: Time) -> Vec<LinkId> {
        let mut suspects = Vec::new();
        if now < self.wake_at {
            return suspects;
        }
        self.wake_at = Time::NEVER;
        for (&link, neighbour) in self.all.iter_mut().filter(|(_, each)| !each.suspected) {
            let due =
                neighbour.pinged.map_or(Time::NEVER, |pinged| pinged + neighbour.ping_timeout);
            if due <= now {
                if self.members.contains(&link) {
                    tracing::warn!(peer = %neighbour.peer.name, "a neighbour has stopped answering");
                    suspects.push(link);
                }
                neighbour.suspected = true;
            } else {
                self.wake_at = self.wake_at.min(due);
            }
        }
        suspects
    }
}
