//! This node's campaign, and who leads.
//!
//! The election *chooses* one campaigner in each connected part, and that one bids for the lease.
//! Only the lease makes a leader, so a wrong choice costs time and nothing else. That leaves room
//! for a way round the election: when nodes come and go so fast that none ends, the campaigners bid
//! without one, the stronger first.

mod bid;
mod candidacy;
mod known_leader;
mod preemption;

use std::time::Duration;

use bytes::Bytes;

use self::bid::{Bid, Outcome};
use self::candidacy::Candidacy;
use self::known_leader::{KnownLeader, Silence};
use crate::io::{Loss, StoreEvent, Term};
use crate::lease::{Answer, Kind, Quorum, Request, Slot, Timing, Verdict};
use crate::message::Body;
use crate::outbox::{Outbox, To};
use crate::overlay::Overlay;
use crate::peer::{CallId, Name, Peer};
use crate::rank::Rank;
use crate::settings::Settings;
use crate::status::{Leader, Obstacle};
use crate::time::Time;

/// A named successor that does not take the lead keeps the others from it for at most this long.
const LONGEST_NOMINATION: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(crate) struct Leadership {
    lease: Duration,
    candidacy: Candidacy,
    bid: Bid,
    known: KnownLeader,
    /// Who leads, as a watch on the store shows.
    watched: Option<Leader>,
    /// Until then, a node without a vote is a newcomer. `None` once that is over.
    new_until: Option<Time>,
    /// When to bid although no election has ended, and whether the open bid was made so.
    impatient_at: Time,
    is_unchosen: bool,
    /// What stood in the way of the last bid.
    obstacle: Option<Obstacle>,
    /// Who is to lead next, while this node winds down in a drain.
    successor: Option<Name>,
    /// Another node has been named, so this one does not bid until then.
    defers_until: Option<Time>,
}

/// What the other parts know that bears on a bid.
#[derive(Clone, Copy)]
pub(crate) struct Prospects<'a> {
    pub(crate) is_voter: bool,
    /// Whether the latest tree has a majority of the voters. Asking without one would only tie up
    /// voters and use up tokens.
    pub(crate) has_quorum: bool,
    /// Gives a token that is known to be used up in a slot.
    pub(crate) highest: &'a dyn Fn(&Slot) -> u64,
}

impl Leadership {
    pub(crate) fn new(now: Time, settings: &Settings) -> Self {
        let lease = settings.timing.lease;
        Self {
            lease,
            candidacy: Candidacy::new(settings),
            bid: Bid::new(settings),
            known: KnownLeader::default(),
            watched: None,
            new_until: (!settings.is_first_run).then_some(now + lease / 2),
            impatient_at: Time::NEVER,
            is_unchosen: false,
            obstacle: None,
            successor: None,
            defers_until: None,
        }
    }

    pub(crate) fn rank(&self, is_voter: bool) -> Rank {
        self.candidacy.rank(self.new_until.is_some() && !is_voter)
    }

    pub(crate) fn holds_lease(&self) -> bool {
        self.candidacy.holds_lease()
    }

    pub(crate) fn token(&self, now: Time) -> Option<u64> {
        self.bid.token(now)
    }

    pub(crate) fn granted(&self, now: Time) -> Option<Timing> {
        self.bid.granted(now)
    }

    /// Who leads, and whether that is this node.
    pub(crate) fn leader(&self) -> Option<(Leader, bool)> {
        let is_me = self.known.peer() == Some(self.candidacy.me());
        let heard = self.known.get().map(|leader| (leader, is_me));
        heard.or_else(|| Some((self.watched.clone()?, false)))
    }

    pub(crate) fn obstacle(&self) -> Option<&Obstacle> {
        self.obstacle.as_ref()
    }

    pub(crate) fn campaign(&mut self, call: CallId) {
        self.candidacy.seek(call);
    }

    pub(crate) fn step_down(&mut self, now: Time, why: Loss, out: &mut Outbox) {
        // This floods ahead of the release, so every node hears of it before it could bid.
        if let Some(name) = self.successor.take().filter(|_| self.holds_lease()) {
            out.post(To::All { retry: false }, Body::Nominate(name));
        }
        self.candidacy.end(now, why, out);
        self.bid.withdraw(now, out);
        self.obstacle = None;
    }

    /// If no `successor` is named, the node that linked last is. In a rolling restart that is one
    /// which has had its turn, so the leadership moves at most twice.
    pub(crate) fn drain(
        &mut self,
        now: Time,
        successor: Option<Name>,
        overlay: &Overlay,
        out: &mut Outbox,
    ) {
        self.candidacy.is_drained = true;
        if self.holds_lease() {
            let named = successor.or(self.successor.take());
            self.successor = named.or_else(|| overlay.newest_candidate().cloned());
            self.candidacy.recall(now, Loss::Drained, out);
        } else {
            self.bid.withdraw(now, out);
        }
    }

    pub(crate) fn undrain(&mut self) {
        self.candidacy.is_drained = false;
    }

    /// The successor outranks the others, which also hold back: an election that is under way may
    /// end before it knows of that.
    pub(crate) fn handle_nomination(&mut self, now: Time, successor: &Name) {
        let until = now + (self.lease / 2).min(LONGEST_NOMINATION);
        if *successor == self.candidacy.me().name {
            self.candidacy.nominate(until);
        } else {
            self.defers_until = Some(until);
        }
    }

    pub(crate) fn shut_down(&mut self, now: Time, out: &mut Outbox) {
        self.candidacy.recall(now, Loss::Stopped, out);
        if !self.holds_lease() {
            self.step_down(now, Loss::Stopped, out);
        }
    }

    pub(crate) fn handle_quorum(
        &mut self,
        now: Time,
        quorum: &Quorum,
        overlay: &Overlay,
        out: &mut Outbox,
    ) {
        self.candidacy.handle_vacancy();
        self.known.handle_cluster(quorum.id.cluster);
        self.bid.handle_quorum(now, quorum, out);
        self.settle(now, overlay, out);
    }

    /// Takes note of what any node, this one too, asks about the leadership.
    pub(crate) fn handle_request(
        &mut self,
        now: Time,
        request: &Request,
        value: Bytes,
        out: &mut Outbox,
    ) {
        let Request { kind, holder, token, lasts, .. } = request;
        if let Some(own) = self.bid.holder().filter(|_| holder != self.candidacy.me()) {
            own.learn(*token);
            if *kind == Kind::Release {
                own.handle_vacancy(now);
            }
        }
        match kind {
            Kind::Renew { .. } => self.handle_renewal(now, (holder, *token), *lasts, value, out),
            Kind::Release => self.handle_release(holder, *token, out),
            Kind::Acquire => {}
        }
    }

    pub(crate) fn handle_renewal(
        &mut self,
        now: Time,
        leader: (&Peer, u64),
        lasts: Duration,
        value: Bytes,
        out: &mut Outbox,
    ) {
        if self.known.handle_renewal(now, leader, lasts, value) {
            (self.obstacle, self.defers_until) = (None, None);
            out.changed();
        }
    }

    pub(crate) fn handle_release(&mut self, holder: &Peer, token: u64, out: &mut Outbox) {
        if self.known.handle_release(holder, token) {
            self.candidacy.handle_vacancy();
            self.watched.take_if(|watched| watched.token <= token);
            out.changed();
        }
    }

    pub(crate) fn handle_answer(
        &mut self,
        now: Time,
        answer: &Answer,
        overlay: &Overlay,
        out: &mut Outbox,
    ) {
        if let Verdict::Refused { wait, rival: Some(rival), .. } = &answer.verdict
            && self.candidacy.is_seeking()
        {
            self.obstacle = Some(Obstacle::Bound(rival.clone(), now + *wait));
            out.changed();
        }
        self.bid.handle_answer(now, answer, out);
        self.settle(now, overlay, out);
    }

    pub(crate) fn handle_store(
        &mut self,
        now: Time,
        event: StoreEvent,
        overlay: &Overlay,
        out: &mut Outbox,
    ) {
        match event {
            StoreEvent::Granted { bid, token, until, took } => {
                self.bid.handle_grant(now, bid, (token, until, took), out);
            }
            StoreEvent::Failed(bid) => self.bid.handle_failure(now, bid, out),
            StoreEvent::Leader(leader) => {
                let leader = leader.map(|info| Leader {
                    name: info.holder,
                    token: info.token,
                    value: info.value,
                });
                self.watched = leader;
                out.changed();
            }
        }
        self.settle(now, overlay, out);
    }

    /// An election has ended.
    pub(crate) fn handle_election(
        &mut self,
        now: Time,
        overlay: &Overlay,
        has_quorum: bool,
        out: &mut Outbox,
    ) {
        self.candidacy.handle_members(overlay.members());
        if self.holds_lease() {
            // Newcomers learn at once who leads.
            self.bid.announce(now, out);
        } else if !(self.is_unchosen || self.is_chosen(overlay) && has_quorum) {
            self.bid.withdraw(now, out);
        }
    }

    fn is_chosen(&self, overlay: &Overlay) -> bool {
        overlay.winner().is_some_and(|winner| winner.peer == *self.candidacy.me())
    }

    /// Bids or gives way, as the election has it.
    pub(crate) fn advance(
        &mut self,
        now: Time,
        overlay: &Overlay,
        prospects: Prospects<'_>,
        out: &mut Outbox,
    ) {
        let Prospects { is_voter, has_quorum, highest } = prospects;
        if has_quorum && overlay.winner().is_some_and(|winner| self.candidacy.gives_way(winner)) {
            self.candidacy.recall(now, Loss::Preempted, out);
        }
        if !self.candidacy.is_seeking()
            || self.known.peer().is_some()
            || self.defers_until.is_some()
        {
            (self.impatient_at, self.is_unchosen) = (Time::NEVER, false);
            return;
        }
        if !self.bid.is_idle() {
            self.impatient_at = Time::NEVER;
            return;
        }
        // The clock runs on through elections that end, since none may last until the next turn.
        let is_new = self.new_until.is_some() && !is_voter;
        let is_overdue = now >= self.impatient_at && overlay.winner().is_none() && !is_new;
        self.is_unchosen = is_overdue;
        if is_overdue || self.is_chosen(overlay) && has_quorum {
            self.bid.holder().into_iter().for_each(|holder| holder.learn(highest(&Slot::Leader)));
            self.bid.open(now, out);
            self.impatient_at = Time::NEVER;
        } else if overlay.winner().is_none()
            && (self.impatient_at == Time::NEVER || now >= self.impatient_at)
        {
            let turn = overlay.stronger_neighbours().min(64) as u32;
            self.impatient_at = now + self.lease / 4 + self.lease / 16 * turn;
        } else if now >= self.impatient_at {
            self.impatient_at = Time::NEVER;
        }
    }

    pub(crate) fn wake_at(&self) -> Time {
        let (own, others) =
            (self.bid.wake_at().min(self.candidacy.wake_at()), self.known.wake_at());
        let waits = self.new_until.into_iter().chain(self.defers_until).min();
        own.min(others).min(self.impatient_at).min(waits.unwrap_or(Time::NEVER))
    }

    pub(crate) fn handle_timeout(&mut self, now: Time, overlay: &mut Overlay, out: &mut Outbox) {
        self.new_until.take_if(|until| now >= *until);
        self.defers_until.take_if(|until| now >= *until);
        self.bid.handle_timeout(now, out);
        self.settle(now, overlay, out);
        self.candidacy.handle_timeout(now);
        if now >= self.candidacy.grace_ends() {
            tracing::warn!("the leader's guard was not dropped in time; releasing the lease");
            self.step_down(now, Loss::Expired, out);
        }
        match self.known.handle_timeout(now) {
            Some(Silence::Overdue) => overlay.probe(now, out),
            Some(Silence::Expired(leader)) => {
                self.candidacy.handle_vacancy();
                out.changed();
                if overlay.winner().is_some_and(|winner| winner.peer == leader) {
                    overlay.spoil_election();
                }
            }
            None if self.known.peer().is_some() => self.candidacy.handle_leader(),
            None => {}
        }
    }

    /// Acts on what has come of the bid.
    fn settle(&mut self, now: Time, overlay: &Overlay, out: &mut Outbox) {
        for outcome in self.bid.take_outcomes() {
            match outcome {
                Outcome::Won { token, until } => {
                    self.candidacy.lead(now, token, until, out);
                    self.bid.announce(now, out);
                }
                Outcome::Extended { until, took } => {
                    self.candidacy.tell(Term::Extended { until, took }, out);
                }
                Outcome::Lapsed => {
                    self.successor = None;
                    self.candidacy.end(now, Loss::Expired, out);
                }
                Outcome::Unanswered(mut silent) => {
                    let members = overlay.members();
                    self.candidacy.fail(overlay.epoch(), members.clone());
                    silent.retain(|name: &Name| {
                        members.iter().any(|member| member.peer.name == *name)
                    });
                    self.obstacle = (!silent.is_empty()).then_some(Obstacle::Silent(silent));
                    out.changed();
                }
            }
        }
    }
}
