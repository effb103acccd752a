//! The network as one node knows it: its neighbours, a spanning tree, and routes to the rest.
//!
//! Nothing here bears on safety. It chooses who should ask for the leadership, and carries what
//! the other parts have to say.

mod allowance;
mod election;
mod gather;
mod neighbours;
mod routes;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use self::election::Election;
use self::gather::{Branch, Gathers};
use self::neighbours::Neighbours;
use self::routes::{Paths, Routes};
use crate::io::Notice;
use crate::lease::{Kind, Quorum};
use crate::message::{Body, Delivery, Envelope, GatherId, LinkMessage, Member, Wave};
use crate::outbox::{Outbox, To};
use crate::peer::{CallId, LinkId, Name, Peer};
use crate::rank::{Rank, Tier};
use crate::time::Time;

#[derive(Debug)]
pub(crate) struct Overlay {
    /// As the neighbours have been told it. A client has none, and is in no election.
    rank: Option<Rank>,
    me: Peer,
    lease: Duration,
    neighbours: Neighbours,
    election: Election,
    /// The nodes of the latest tree, in order.
    members: Arc<[Member]>,
    routes: Routes,
    gathers: Gathers,
    probe_at: Time,
    /// Until the first election.
    opening: Option<Opening>,
}

/// A node that starts with links open, as in one process, takes part in no election until they have
/// been greeted. Its first tree would otherwise leave them out, and with them its first broadcast.
#[derive(Debug, Default)]
struct Opening {
    ungreeted: BTreeSet<LinkId>,
    /// When to stop waiting for them.
    until: Time,
    waves: Vec<(LinkId, (u64, Rank, Wave))>,
}

impl Overlay {
    pub(crate) fn new(me: Member, rank: Option<Rank>, lease: Duration) -> Self {
        Self {
            opening: rank.is_some().then(Opening::default),
            routes: Routes::new(me.peer.clone(), rank.is_none(), lease),
            rank,
            me: me.peer.clone(),
            lease,
            neighbours: Neighbours::new(lease / 4),
            election: Election::new(me),
            members: Arc::new([]),
            gathers: Gathers::default(),
            probe_at: Time::NEVER,
        }
    }

    pub(crate) fn members(&self) -> &Arc<[Member]> {
        &self.members
    }

    pub(crate) fn epoch(&self) -> u64 {
        self.election.epoch()
    }

    /// Who won the current election; `None` until that is known.
    pub(crate) fn winner(&self) -> Option<&Rank> {
        self.election.winner()
    }

    pub(crate) fn tree(&self) -> Option<&[LinkId]> {
        self.election.tree()
    }

    /// Each neighbour that is no client, and whether it answers.
    pub(crate) fn links(&self) -> impl Iterator<Item = (&Name, bool)> {
        self.neighbours.members().map(|(_, peer, trusted)| (&peer.name, trusted))
    }

    pub(crate) fn clients(&self) -> usize {
        self.neighbours.clients()
    }

    /// How many neighbours outrank this node.
    pub(crate) fn stronger_neighbours(&self) -> usize {
        self.neighbours.ranks().filter(|&(_, rank)| rank > self.rank.as_ref()).count()
    }

    /// Whether `name` is another node in the tree, and is not known to be a bystander. Only
    /// neighbours tell.
    pub(crate) fn may_succeed(&self, name: &Name) -> bool {
        let mut ranks = self.neighbours.ranks().filter_map(|(_, rank)| rank);
        *name != self.me.name
            && self.members.iter().any(|member| member.peer.name == *name)
            && !ranks.any(|rank| rank.peer.name == *name && !rank.is_campaigning())
    }

    /// Of the candidates of the highest priority, the one that linked to this node last. There is
    /// none unless every node is a neighbour, since another might have a higher priority.
    pub(crate) fn newest_candidate(&self) -> Option<&Name> {
        let ranks = self.neighbours.ranks().filter_map(|(link, rank)| Some((link, rank?)));
        let candidates = ranks.filter(|(_, rank)| rank.tier == Tier::Candidate);
        let (_, best) = candidates.max_by_key(|&(link, rank)| (rank.priority, link))?;
        (self.neighbours.trusted().count() + 1 >= self.members.len()).then_some(&best.peer.name)
    }

    /// Whether `name` is this node's, or there is a way to a node that has it.
    pub(crate) fn reaches(&self, name: &Name) -> bool {
        *name == self.me.name || self.routes.resolve(name, &self.neighbours).is_some()
    }

    pub(crate) fn handle_quorum(&mut self, quorum: &Quorum) {
        self.routes.quorum = quorum.clone();
    }

    /// A link has opened, and has yet to be greeted.
    pub(crate) fn expect_link(&mut self, now: Time, link: LinkId) {
        if let Some(opening) = &mut self.opening {
            if opening.until == Time::ZERO {
                opening.until = now + self.lease / 4;
            }
            opening.ungreeted.insert(link);
        }
    }

    fn stop_expecting(&mut self, link: LinkId) {
        if let Some(opening) = &mut self.opening {
            opening.ungreeted.remove(&link);
        }
    }

    pub(crate) fn handle_link_up(
        &mut self,
        link: LinkId,
        peer: Peer,
        is_client: bool,
        out: &mut Outbox,
    ) {
        self.stop_expecting(link);
        self.neighbours.add(link, peer, is_client);
        if !is_client {
            out.changed();
            if let Some(rank) = &self.rank {
                out.send(link, LinkMessage::Rank(rank.clone()));
                self.election.spoil();
            }
        }
    }

    pub(crate) fn handle_link_down(&mut self, link: LinkId, out: &mut Outbox) {
        self.stop_expecting(link);
        let Some(peer) = self.neighbours.peer(link).cloned() else { return };
        if self.neighbours.remove(link) {
            self.gathers.handle_link_down(link, out);
            self.election.handle_lost(link, out);
            out.changed();
        } else {
            self.routes.forget(&peer);
        }
    }

    /// Returns an envelope that is for this node. Greetings and locks are not the overlay's.
    pub(crate) fn handle_message(
        &mut self,
        now: Time,
        link: LinkId,
        message: LinkMessage,
        out: &mut Outbox,
    ) -> Option<Box<Envelope>> {
        match message {
            LinkMessage::Routed(envelope) => return self.receive(now, link, envelope, out),
            LinkMessage::Ping => out.send(link, LinkMessage::Pong),
            LinkMessage::Pong => {
                if self.neighbours.handle_pong(now, link) && self.neighbours.is_member(link) {
                    self.election.spoil();
                    out.changed();
                }
            }
            _ if !self.neighbours.is_member(link) => {}
            LinkMessage::Rank(rank) => self.neighbours.handle_rank(link, rank),
            LinkMessage::CallElection { epoch } => {
                self.election.handle_call(link, epoch, self.neighbours.is_trusted(link));
            }
            LinkMessage::Election { epoch, rank, wave } => {
                let (own, step) = (self.rank.as_ref()?, (epoch, rank, wave));
                match &mut self.opening {
                    Some(opening) => opening.waves.push((link, step)),
                    None => self.election.handle_wave(link, step, own, &self.neighbours, out),
                }
            }
            LinkMessage::Broadcast { epoch, from, payload } => {
                self.spread(epoch, Some(link), from, payload, out);
            }
            LinkMessage::Question { epoch, id, payload, timeout } => {
                let branch = self.branch(epoch, Some(link), id, timeout);
                self.gathers.open(now, epoch, branch, payload, out);
            }
            LinkMessage::Replies { id, replies, last } => {
                self.gathers.handle_replies(&id, Some(link), replies, last, out);
            }
            LinkMessage::Hello(_) | LinkMessage::Lock(_) => {}
        }
        None
    }

    fn receive(
        &mut self,
        now: Time,
        link: LinkId,
        envelope: Box<Envelope>,
        out: &mut Outbox,
    ) -> Option<Box<Envelope>> {
        // Answers to a suspect would be lost, and the same envelope may yet come by a better link.
        let needs_no_answer = match &envelope.body {
            Body::Request(request, _) => request.kind == Kind::Release,
            Body::Answer(_) | Body::Resigned { .. } => true,
            _ => false,
        };
        if !needs_no_answer && !self.neighbours.is_trusted(link) {
            return None;
        }
        if matches!(envelope.delivery, Delivery::Flood { retry: true, .. }) {
            // Answers are going missing, and this may be the link that loses them.
            self.neighbours.probe(now, link, out);
        }
        let links = Paths { neighbours: &self.neighbours, tree: self.election.tree() };
        self.routes.receive(now, link, envelope, links, out)
    }

    /// Sends mail `to` other nodes. Returns whether it is for this one too.
    pub(crate) fn send(&mut self, now: Time, to: To, body: &Body, out: &mut Outbox) -> bool {
        let links = Paths { neighbours: &self.neighbours, tree: self.election.tree() };
        self.routes.post(now, to, body, links, out)
    }

    pub(crate) fn broadcast(&mut self, payload: Bytes, out: &mut Outbox) {
        self.spread(self.epoch(), None, self.me.name.clone(), payload, out);
    }

    fn spread(&self, epoch: u64, by: Option<LinkId>, from: Name, payload: Bytes, out: &mut Outbox) {
        for link in self.election.branches(epoch, by) {
            let (from, payload) = (from.clone(), payload.clone());
            out.send(link, LinkMessage::Broadcast { epoch, from, payload });
        }
        out.tell(Notice::Broadcast { from, payload });
    }

    pub(crate) fn gather(
        &mut self,
        now: Time,
        call: CallId,
        payload: Bytes,
        ends: Time,
        out: &mut Outbox,
    ) {
        let id = GatherId { asker: self.me.clone(), number: call.0 };
        let branch = self.branch(self.epoch(), None, id, ends - now);
        self.gathers.open(now, self.epoch(), branch, payload, out);
    }

    pub(crate) fn reply(&mut self, id: &GatherId, reply: Option<Bytes>, out: &mut Outbox) {
        let reply = reply.map(|payload| (self.me.name.clone(), payload));
        self.gathers.handle_replies(id, None, Vec::from_iter(reply), true, out);
    }

    fn branch(
        &self,
        epoch: u64,
        parent: Option<LinkId>,
        id: GatherId,
        timeout: Duration,
    ) -> Branch {
        let branches = self.election.branches(epoch, parent);
        let children = branches.filter(|&link| self.neighbours.is_trusted(link)).collect();
        Branch { id, parent, children, timeout }
    }

    /// The winner of the election has turned out to be gone.
    pub(crate) fn spoil_election(&mut self) {
        self.election.spoil();
    }

    /// Carries the election forward, in which this node has `rank`. Returns whether one has ended.
    pub(crate) fn elect(&mut self, now: Time, rank: Rank, out: &mut Outbox) -> bool {
        let Some(own) = &mut self.rank else { return false };
        if *own != rank {
            for (link, ..) in self.neighbours.members() {
                out.send(link, LinkMessage::Rank(rank.clone()));
            }
            *own = rank;
        }
        if self.opening.as_ref().is_some_and(|it| !it.ungreeted.is_empty() && now < it.until) {
            return false;
        }
        for (link, step) in self.opening.take().into_iter().flat_map(|opening| opening.waves) {
            self.election.handle_wave(link, step, own, &self.neighbours, out);
        }
        let result = self.election.advance(own, &self.neighbours, out);
        let has_ended = result.is_some();
        if let Some(members) = result {
            (self.members, self.probe_at) = (members, now + self.lease);
            out.changed();
        }
        if self.winner().is_none() {
            self.probe_at = self.probe_at.min(now + self.lease / 4);
        }
        has_ended
    }

    /// Pings the neighbours that this node depends on: those in the tree once a lease, and all of
    /// them, more often, while an election drags on.
    pub(crate) fn probe(&mut self, now: Time, out: &mut Outbox) {
        let (links, pause) = match self.election.tree() {
            Some(tree) => (tree.to_vec(), self.lease),
            None => (self.neighbours.trusted().collect(), self.lease / 4),
        };
        self.probe_at = now + pause;
        for link in links {
            self.neighbours.probe(now, link, out);
        }
    }

    pub(crate) fn wake_at(&self) -> Time {
        let opening = self.opening.as_ref().map_or(Time::NEVER, |opening| opening.until);
        self.neighbours.wake_at().min(self.gathers.wake_at()).min(self.probe_at).min(opening)
    }

    pub(crate) fn handle_timeout(&mut self, now: Time, out: &mut Outbox) {
        for link in self.neighbours.handle_timeout(now) {
            self.election.handle_lost(link, out);
            out.changed();
        }
        self.gathers.handle_timeout(now, out);
        if now >= self.probe_at {
            self.probe(now, out);
        }
    }
}
