//! Carrying envelopes between nodes that need not be neighbours.
//!
//! No node knows the whole network. Each notes the link by which a sender's newest envelope came,
//! and envelopes for that sender go back along those links. The next node on the way has seen an
//! envelope at least as new, so routes form no loop. Where there is no route, an envelope is
//! flooded, and its answer sets up a route on the way back. None of this depends on the election.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::allowance::Allowance;
use super::neighbours::Neighbours;
use crate::lease::{Quorum, Slot};
use crate::message::{Body, Delivery, Envelope, KeyMessage, LinkMessage};
use crate::outbox::{Outbox, To};
use crate::peer::{LinkId, Name, Peer};
use crate::time::Time;

/// Past this many senders the quieter half is forgotten, which at worst repeats a flood.
const MAX_ROUTES: usize = 32 * 1024;
/// A sender is forgotten after this long in silence. A session is heard from far more often.
const MAX_AGE: Duration = Duration::from_secs(60);
/// A route can loop once a node on it has had to forget its own.
const MAX_HOPS: u16 = 4096;

#[derive(Debug)]
struct Route {
    link: LinkId,
    /// The number of the sender's newest envelope, and of its newest that was for all.
    newest: u64,
    flooded: u64,
    heard: Time,
}

#[derive(Debug)]
pub(super) struct Routes {
    me: Peer,
    is_client: bool,
    back: BTreeMap<Peer, Route>,
    sent: u64,
    /// When to look for routes that have aged.
    prune_at: Time,
    allowance: Allowance,
    /// Whom a session's flood is for, unless it names another.
    pub(super) quorum: Quorum,
}

/// The links that an envelope may take.
#[derive(Clone, Copy)]
pub(super) struct Paths<'a> {
    pub(super) neighbours: &'a Neighbours,
    pub(super) tree: Option<&'a [LinkId]>,
}

impl Routes {
    pub(super) fn new(me: Peer, is_client: bool, lease: Duration) -> Self {
        let (back, allowance, quorum) = (BTreeMap::new(), Allowance::new(lease), Quorum::default());
        Self { me, is_client, back, sent: 0, prune_at: Time::ZERO, allowance, quorum }
    }

    /// The run of `name` to which there is a way: a neighbour, or else the last one heard.
    pub(super) fn resolve<'a>(
        &'a self,
        name: &Name,
        neighbours: &'a Neighbours,
    ) -> Option<&'a Peer> {
        neighbours.find(name).map(|(_, peer)| peer).or_else(|| {
            let runs =
                self.back.range(Peer::new(name.clone(), 0)..=Peer::new(name.clone(), u64::MAX));
            let usable = runs.filter(|(_, route)| neighbours.is_trusted(route.link));
            usable.max_by_key(|(_, route)| route.heard).map(|(peer, _)| peer)
        })
    }

    /// Sends `body` by the known routes, or else floods it. Returns whether it is for this node too.
    pub(super) fn post(
        &mut self,
        now: Time,
        to: To,
        body: &Body,
        links: Paths<'_>,
        out: &mut Outbox,
    ) -> bool {
        let route = |to: &Peer| Delivery::Route { to: to.clone(), hops: 0 };
        let known = |name: &Name| self.resolve(name, links.neighbours).map(route);
        let is_routed = |name: &Name| *name == self.me.name || known(name).is_some();
        let (deliveries, is_mine) = match to {
            To::Peer(peer) if peer == self.me => return true,
            To::Name { name, .. } if name == self.me.name => return true,
            To::Peer(peer) => (vec![route(&peer)], false),
            To::Name { name, retry } => (
                vec![
                    known(&name)
                        .filter(|_| !retry)
                        .unwrap_or(Delivery::Flood { only: Some(name), retry }),
                ],
                false,
            ),
            To::Voters { retry: false } if self.quorum.may_be_met(is_routed) => (
                self.quorum
                    .names()
                    .filter(|name| **name != self.me.name)
                    .filter_map(known)
                    .collect(),
                true,
            ),
            To::All { retry } | To::Voters { retry } => {
                (vec![Delivery::Flood { only: None, retry }], true)
            }
            To::Tree => (vec![Delivery::Tree], true),
        };
        for delivery in deliveries {
            self.sent += 1;
            let envelope =
                Envelope { from: self.me.clone(), number: self.sent, delivery, body: body.clone() };
            self.pass_on(now, Box::new(envelope), None, links, out);
        }
        is_mine
    }

    /// Takes an envelope that has come by `link`, and returns it if it is for this node and new.
    pub(super) fn receive(
        &mut self,
        now: Time,
        link: LinkId,
        mut envelope: Box<Envelope>,
        links: Paths<'_>,
        out: &mut Outbox,
    ) -> Option<Box<Envelope>> {
        if envelope.from == self.me || !self.note(now, link, &envelope, links.neighbours) {
            return None;
        }
        let (is_mine, goes_on) = match &mut envelope.delivery {
            Delivery::Tree | Delivery::Flood { only: None, .. } => (true, true),
            Delivery::Flood { only: Some(name), .. } => {
                (*name == self.me.name, *name != self.me.name)
            }
            Delivery::Route { to, hops } => {
                *hops = hops.saturating_add(1);
                (*to == self.me, *to != self.me && *hops < MAX_HOPS)
            }
        };
        if goes_on && !self.is_client {
            if !is_mine {
                self.pass_on(now, envelope, Some(link), links, out);
                return None;
            }
            self.pass_on(now, envelope.clone(), Some(link), links, out);
        }
        is_mine.then_some(envelope)
    }

    /// Learns the way back to the sender. Returns false for a flood that has been here before.
    fn note(
        &mut self,
        now: Time,
        link: LinkId,
        envelope: &Envelope,
        neighbours: &Neighbours,
    ) -> bool {
        let Envelope { from, number, delivery, .. } = envelope;
        if now >= self.prune_at {
            self.back.retain(|_, route| now < route.heard + MAX_AGE);
            self.prune_at = now + MAX_AGE / 4;
        }
        if self.back.len() >= MAX_ROUTES && !self.back.contains_key(from) {
            let mut heard: Vec<Time> = self.back.values().map(|route| route.heard).collect();
            let median = *heard.select_nth_unstable(MAX_ROUTES / 2).1;
            self.back.retain(|_, route| route.heard > median);
        }
        let fresh = Route { link, newest: 0, flooded: 0, heard: now };
        let route = self.back.entry(from.clone()).or_insert(fresh);
        // A copy that comes straight from the sender shows a shorter way than the first did.
        let is_direct = || neighbours.peer(link) == Some(from);
        if *number > route.newest || (*number == route.newest && is_direct()) {
            (route.link, route.newest, route.heard) = (link, *number, now);
        }
        if matches!(delivery, Delivery::Route { .. }) {
            return true;
        }
        let is_new = *number > route.flooded;
        route.flooded = route.flooded.max(*number);
        is_new
    }

    fn pass_on(
        &mut self,
        now: Time,
        envelope: Box<Envelope>,
        by: Option<LinkId>,
        links: Paths<'_>,
        out: &mut Outbox,
    ) {
        let Paths { neighbours, tree } = links;
        let mut copy = |link| {
            if Some(link) != by {
                out.send(link, LinkMessage::Routed(envelope.clone()));
            }
        };
        match (&envelope.delivery, tree) {
            (Delivery::Route { to, .. }, _) => {
                if let Some(link) = self.link_to(to, neighbours) {
                    out.send(link, LinkMessage::Routed(envelope));
                }
            }
            // Past the allowance it keeps to the known ways, and the neighbours may still flood it.
            (Delivery::Flood { only, .. }, _)
                if is_of_a_session(&envelope.body)
                    && !self.allowance.spend(now, || neighbours.trusted().count()) =>
            {
                let names = only.iter().chain(self.quorum.names().filter(|_| only.is_none()));
                let peers = names.filter_map(|name| self.resolve(name, neighbours));
                let links = peers.filter_map(|peer| self.link_to(peer, neighbours));
                BTreeSet::from_iter(links).into_iter().for_each(copy);
            }
            (Delivery::Tree, Some(tree)) => tree.iter().copied().for_each(copy),
            (Delivery::Flood { only: Some(name), .. }, _) => {
                neighbours.trusted().for_each(&mut copy);
                let client = neighbours.find(name).filter(|&(link, _)| !neighbours.is_member(link));
                if let Some((link, _)) = client {
                    copy(link);
                }
            }
            (Delivery::Tree | Delivery::Flood { .. }, _) => neighbours.trusted().for_each(copy),
        }
    }

    fn link_to(&self, to: &Peer, neighbours: &Neighbours) -> Option<LinkId> {
        let known = self.back.get(to).map(|route| route.link);
        let direct = || neighbours.find(&to.name).filter(|(_, peer)| *peer == to);
        known.filter(|&link| neighbours.is_trusted(link)).or_else(|| Some(direct()?.0))
    }

    /// A client that has gone will not be back, and was the way to nobody else.
    pub(super) fn forget(&mut self, client: &Peer) {
        self.back.remove(client);
    }
}

/// Whether there can be one such message for each session.
fn is_of_a_session(body: &Body) -> bool {
    match body {
        Body::Request(request, _) => matches!(request.slot, Slot::Session(_)),
        Body::Keys(message) => !matches!(message, KeyMessage::ListSessions { .. }),
        _ => false,
    }
}
