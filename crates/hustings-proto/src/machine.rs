//! All that a node decides, as one machine without I/O, clock or randomness.
//!
//! | Part | Its job |
//! |---|---|
//! | [`neighbours`] | Which links are open, and which of those answer |
//! | [`election`] | Picks one candidate and a spanning tree in each connected part |
//! | [`candidacy`] | Whether this node wants to lead, and its rank |
//! | [`lease`](crate::lease), joined up by [`leasing`] | Lets at most one of those candidates lead |
//! | [`routes`] | Carries votes back over many hops |
//! | [`sighting`] | Who leads, for watchers and for the next in line |
//! | [`gather`] | Collects answers along the tree |
//! | [`locks`](crate::locks), joined up by [`locking`] | Shares resources with the neighbours |
//! | [`journal`] | Holds each vote back until it is durable |
//!
//! Safety rests on the lease, the locks and the journal. The other parts make progress.

mod candidacy;
mod election;
mod gather;
mod io;
mod journal;
mod leasing;
mod locking;
mod neighbours;
mod routes;
mod sighting;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use candidacy::Candidacy;
pub(crate) use candidacy::Rank;
use election::Election;
use gather::{Branch, Gathers};
pub use io::Loss;
pub(crate) use io::{Effect, Input, Notice, Term};
use journal::Journal;
pub(crate) use journal::Record;
use locking::Locking;
use neighbours::Neighbours;
use routes::Routes;
use sighting::Sighting;

use crate::Error;
use crate::config::{Config, Voters};
use crate::lease::{Ballot, Holder, Voter};
use crate::locks::Locks;
use crate::message::{GatherId, Message};
use crate::peer::{LinkId, Name, Peer};
use crate::snapshot::{Snapshot, View};
use crate::time::Time;

/// One run of one node.
///
/// A driver repeats three steps: it [`handle`](Self::handle)s the inputs that have arrived, calls
/// [`advance`](Self::advance), and carries out the [effects](Self::take_effects). It does so at the
/// start, whenever there is input, and at [`wake_at`](Self::wake_at). The time that it gives never
/// goes back, and is read *after* the inputs arrived: a voter that counted from earlier could free
/// itself too soon.
#[derive(Debug)]
pub(crate) struct Machine {
    me: Peer,
    config: Config,
    neighbours: Neighbours,
    election: Election,
    /// The nodes of the latest tree, in order, and whether a majority of the voters is among them.
    members: Arc<[Peer]>,
    quorate: bool,
    candidacy: Candidacy,
    holder: Holder,
    /// With its index among the voters.
    voter: Option<(usize, Voter)>,
    routes: Routes,
    sighting: Sighting,
    gathers: Gathers,
    locking: Locking,
    journal: Journal,
    probe_at: Time,
    survey_at: Time,
    life: Life,
    out: Vec<Effect>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Life {
    Running,
    /// Waiting for the user's guards.
    Draining,
    /// Waiting for the disk and the neighbours, but no longer than this.
    Parting {
        by: Time,
    },
}

impl Machine {
    /// Starts a node with the record that it last stored, if any.
    pub(crate) fn start(
        now: Time,
        config: Config,
        incarnation: u64,
        record: Option<Record>,
    ) -> Result<Self, Error> {
        let mut journal = Journal::default();
        if record.is_none() {
            // From now on a start with other voters is refused, and a rejoin cannot be cut short.
            journal.change_ballot();
        }
        let (ballot, departures) = match record {
            Some(record) if record.voters != config.voters => {
                let list = |voters: &Voters| voters.names().iter().map(Name::to_string).collect();
                let (stored, given) = (list(&record.voters), list(&config.voters));
                return Err(Error::VotersChanged { stored, given });
            }
            Some(record) => (record.ballot, record.departures),
            None => (config.rejoin.map(Ballot::lost).unwrap_or_default(), Default::default()),
        };
        let me = Peer::new(config.name.clone(), incarnation);
        let voter = config.voters.index(&me.name).map(|index| (index, Voter::start(now, ballot)));
        let survey_at = voter.as_ref().and_then(|(_, voter)| voter.survey_from());
        Ok(Self {
            neighbours: Neighbours::new(config.terms.lease / 4),
            election: Election::new(me.clone()),
            members: Arc::new([]),
            quorate: false,
            candidacy: Candidacy::default(),
            // An outside authority counts as a sole voter.
            holder: Holder::new(me.clone(), config.terms, config.voters.names().len().max(1)),
            voter,
            routes: Routes::default(),
            sighting: Sighting::default(),
            gathers: Gathers::default(),
            locking: Locking::start(me.name.clone(), &config.resources, departures),
            journal,
            probe_at: Time::NEVER,
            survey_at: survey_at.unwrap_or(Time::NEVER),
            life: Life::Running,
            out: Vec::new(),
            me,
            config,
        })
    }

    pub(crate) fn handle(&mut self, now: Time, input: Input) {
        match input {
            Input::LinkUp(link, peer) => self.link_up(link, peer),
            Input::LinkDown(link) => self.link_down(link),
            Input::Message(link, message) => self.receive(now, link, message),
            Input::Stored(version) => self.handle_stored(version),
            Input::Ruling(answer) => self.handle_answer(now, self.me.clone(), 0, answer, 0),
            Input::Campaign if self.life == Life::Running => self.candidacy.seek(),
            Input::Campaign => {}
            Input::Resign => self.step_down(now, Loss::Resigned),
            Input::Lock { resources, trying } => {
                let begin = if trying { Locks::try_lock } else { Locks::lock };
                self.drive_locks(|locks, out| begin(locks, &resources, out));
            }
            Input::Unlock => {
                self.locking.is_held = false;
                self.drive_locks(Locks::release);
            }
            Input::Broadcast(payload) => {
                self.broadcast(self.election.epoch(), None, self.me.name.clone(), payload);
            }
            Input::Gather { number, payload, ends } => {
                let id = GatherId { asker: self.me.clone(), number };
                self.question(now, self.election.epoch(), None, id, payload, ends - now);
            }
            Input::Reply(id, reply) => {
                let reply = reply.map(|payload| (self.me.name.clone(), payload));
                self.gathers.handle_replies(&id, None, Vec::from_iter(reply), true, &mut self.out);
            }
            Input::Shutdown => self.shut_down(now),
        }
    }

    /// Acts on the time and on all input so far.
    ///
    /// Elections begin and records are written only here, so a burst of input costs one of each.
    pub(crate) fn advance(&mut self, now: Time) {
        self.send_votes(now);
        self.handle_timeouts(now);
        self.elect(now);
        self.seek_lease(now);
        self.send_votes(now);
        if let Some(version) = self.journal.poll_write() {
            let ballot = self.voter.as_ref().map(|(_, voter)| voter.ballot().clone());
            let record = Record {
                voters: self.config.voters.clone(),
                ballot: ballot.unwrap_or_default(),
                departures: self.locking.departures.clone(),
            };
            self.out.push(Effect::Store { version, record });
        }
        self.part(now);
    }

    /// Moves the effects so far to the end of `effects`.
    pub(crate) fn take_effects(&mut self, effects: &mut Vec<Effect>) {
        effects.append(&mut self.out);
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        let links = self.neighbours.peers().map(|(peer, trusted)| (peer.name.clone(), trusted));
        let links: BTreeMap<_, _> = links.collect();
        let absent = self.locking.locks.sharers().filter(|name| links.get(*name) != Some(&true));
        Snapshot(View {
            name: self.me.name.clone(),
            leader: self.sighting.leader().map(|(peer, token)| (peer.name.clone(), token)),
            is_leader: self.sighting.leader().is_some_and(|(peer, _)| *peer == self.me),
            members: self.members.iter().map(|peer| peer.name.clone()).collect(),
            absent_sharers: absent.cloned().collect(),
            links,
            voters: self.config.voters.clone(),
            has_quorum: self.quorate,
            is_rejoining: self.survey_at != Time::NEVER,
            lease: self.config.terms.lease,
            link_errors: Default::default(),
            storage_error: None,
            etcd_error: None,
            is_stopped: false,
        })
    }

    pub(crate) fn wake_at(&self) -> Time {
        let parting = if let Life::Parting { by } = self.life { by } else { Time::NEVER };
        (self.holder.wake_at().min(self.candidacy.wake_at()))
            .min(self.neighbours.wake_at().min(self.sighting.wake_at()))
            .min(self.gathers.wake_at().min(parting))
            .min(self.probe_at.min(self.survey_at))
    }

    /// This node's links in the spanning tree; `None` during an election.
    pub(crate) fn tree(&self) -> Option<&[LinkId]> {
        self.election.tree()
    }

    fn link_up(&mut self, link: LinkId, peer: Peer) {
        if let Some(old) = self.neighbours.link_to(&peer.name) {
            self.link_down(old);
            self.out.push(Effect::Close(old));
        }
        self.drive_locks(|locks, out| locks.handle_link_up(link, &peer, out));
        self.neighbours.add(link, peer);
        self.links_changed();
    }

    fn links_changed(&mut self) {
        self.election.spoil();
        self.out.push(Effect::Changed);
    }

    fn link_down(&mut self, link: LinkId) {
        if self.neighbours.remove(link).is_some() {
            self.gathers.handle_link_down(link, &mut self.out);
            self.drive_locks(|locks, out| locks.handle_link_down(link, out));
            self.links_changed();
        }
    }

    fn receive(&mut self, now: Time, link: LinkId, message: Message) {
        if self.neighbours.peer(link).is_none() {
            return;
        }
        match message {
            Message::Ping => self.out.push(Effect::Send(link, Message::Pong)),
            Message::Pong => {
                if self.neighbours.handle_pong(now, link) {
                    self.links_changed();
                }
            }
            Message::Election { epoch, rank, wave } => {
                let (step, own) = ((epoch, rank, wave), self.rank());
                self.election.handle_wave(link, step, own, &self.neighbours, &mut self.out);
            }
            Message::Request { number, request } => self.handle_request(now, link, number, request),
            Message::Answer { to, voter, answer, hops } => {
                self.handle_answer(now, to, voter, answer, hops);
            }
            Message::Lock(message) => {
                self.drive_locks(|locks, out| locks.handle_message(link, message, out));
            }
            Message::Broadcast { epoch, from, payload } => {
                self.broadcast(epoch, Some(link), from, payload);
            }
            Message::Question { epoch, id, payload, timeout } => {
                self.question(now, epoch, Some(link), id, payload, timeout);
            }
            Message::Replies { id, replies, last } => {
                self.gathers.handle_replies(&id, Some(link), replies, last, &mut self.out);
            }
        }
    }

    fn broadcast(&mut self, epoch: u64, by: Option<LinkId>, from: Name, payload: Bytes) {
        for link in self.election.branches(epoch, by) {
            let (from, payload) = (from.clone(), payload.clone());
            self.out.push(Effect::Send(link, Message::Broadcast { epoch, from, payload }));
        }
        self.out.push(Effect::Tell(Notice::Broadcast { from, payload }));
    }

    fn question(
        &mut self,
        now: Time,
        epoch: u64,
        parent: Option<LinkId>,
        id: GatherId,
        payload: Bytes,
        timeout: Duration,
    ) {
        let branches = self.election.branches(epoch, parent);
        let children = branches.filter(|&link| self.neighbours.is_trusted(link)).collect();
        let branch = Branch { id, parent, children, timeout };
        self.gathers.open(now, epoch, branch, payload, &mut self.out);
    }

    fn handle_timeouts(&mut self, now: Time) {
        if self.neighbours.handle_timeout(now) {
            self.links_changed();
        }
        self.drive_holder(now, |holder, steps| holder.handle_timeout(now, steps));
        if now >= self.candidacy.wake_at() {
            tracing::warn!("the leader's guard was not dropped in time; releasing the lease");
            self.step_down(now, Loss::Expired);
        }
        let news = self.sighting.handle_timeout(now, &mut self.out);
        self.handle_news(now, news);
        self.gathers.handle_timeout(now, &mut self.out);
        self.survey(now);
        if now >= self.probe_at {
            self.probe(now);
        }
    }

    /// Pings the neighbours that this node depends on: those in the tree once a lease, and all of
    /// them, more often, while an election drags on.
    fn probe(&mut self, now: Time) {
        let lease = self.config.terms.lease;
        let (links, pause) = match self.election.tree() {
            Some(tree) => (tree.to_vec(), lease),
            None => (self.neighbours.trusted().collect(), lease / 4),
        };
        self.probe_at = now + pause;
        for link in links {
            self.neighbours.probe(now, link, &mut self.out);
        }
    }

    fn rank(&self) -> Rank {
        self.candidacy.rank(&self.me, &self.config)
    }

    fn elect(&mut self, now: Time) {
        let lease = self.config.terms.lease;
        if self.sighting.leader().is_some() {
            self.candidacy.handle_leader();
        }
        // A result can change this node's rank, and so call for another election.
        while let Some(members) =
            self.election.advance(self.rank(), &self.neighbours, &mut self.out)
        {
            self.probe_at = now + lease;
            self.candidacy.handle_members(&members);
            if members != self.members {
                self.members = members;
                self.quorate = self.members_are_quorate();
                self.out.push(Effect::Changed);
            }
            if self.candidacy.holds_lease() {
                // Newcomers learn at once who leads.
                self.drive_holder(now, |holder, steps| holder.renew(now, steps));
            } else if !self.is_chosen() {
                self.drive_holder(now, |holder, steps| holder.release(now, steps));
            }
        }
        match self.election.winner() {
            None => self.probe_at = self.probe_at.min(now + lease / 4),
            Some(winner) if self.quorate && Candidacy::gives_way(winner, &self.config) => {
                self.candidacy.recall(Loss::Preempted, now + self.config.grace, &mut self.out);
            }
            Some(_) => {}
        }
    }

    fn shut_down(&mut self, now: Time) {
        if self.life == Life::Running {
            self.life = Life::Draining;
            self.drive_locks(Locks::leave);
            self.candidacy.recall(Loss::Stopped, now + self.config.grace, &mut self.out);
            if !self.candidacy.holds_lease() {
                self.step_down(now, Loss::Stopped);
            }
        }
    }

    fn part(&mut self, now: Time) {
        if self.life == Life::Draining && !self.candidacy.holds_lease() && !self.locking.is_held {
            self.life = Life::Parting { by: now + self.config.terms.lease };
        }
        if let Life::Parting { by } = self.life
            && (now >= by || self.journal.is_clean() && self.locking.locks.has_left())
        {
            self.out.push(Effect::Stopped);
        }
    }
}
