//! When this node should bid for the leadership, and who leads.
//!
//! A *campaigner* is a node whose user wants to lead. The election *chooses* one campaigner in each
//! connected part of the network, and that one bids for the lease. Only the lease makes a leader,
//! so a wrong choice costs time and nothing else. It is therefore safe to bypass the election. When
//! nodes come and go so fast that no election finishes, the campaigners bid without one, the
//! stronger ones first.

mod candidacy;
mod known_leader;
mod preemption;

use std::time::Duration;

use bytes::Bytes;

use self::candidacy::Candidacy;
use self::known_leader::{KnownLeader, Silence};
use crate::grantor::Grantor;
use crate::io::{Call, CallEvent, Loss, Scope};
use crate::lease::{Answer, Kind, Quorum, Request, Slot, Verdict};
use crate::message::Body;
use crate::outbox::{Outbox, Report, To};
use crate::overlay::Overlay;
use crate::peer::{CallId, Name, Peer};
use crate::rank::Rank;
use crate::settings::Settings;
use crate::status::{Leader, Obstacle};
use crate::time::Time;
use crate::voting::Voting;

/// A named successor that does not take the lead keeps the others from it for at most this long.
const LONGEST_NOMINATION: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(crate) struct Leadership {
    lease: Duration,
    candidacy: Candidacy,
    known: KnownLeader,
    /// Who leads, as a watch on the store shows.
    watched: Option<Leader>,
    /// Until then, a node without a vote is a newcomer. `None` once that is over.
    new_until: Option<Time>,
    /// When to bid although no election has ended, and whether the open bid was made so.
    bid_anyway_at: Time,
    is_unchosen: bool,
    /// What stood in the way of the last bid.
    obstacle: Option<Obstacle>,
    /// Who is to lead next, while this node winds down in a drain.
    successor: Option<Name>,
    /// Another node has been named, so this one does not bid until then.
    defers_until: Option<Time>,
}

impl Leadership {
    pub(crate) fn new(now: Time, settings: &Settings) -> Self {
        let lease = settings.timing.lease;
        Self {
            lease,
            candidacy: Candidacy::new(settings),
            known: KnownLeader::default(),
            watched: None,
            new_until: (!settings.is_first_run).then_some(now + lease / 2),
            bid_anyway_at: Time::NEVER,
            is_unchosen: false,
            obstacle: None,
            successor: None,
            defers_until: None,
        }
    }

    pub(crate) fn rank(&self, is_voter: bool) -> Rank {
        self.candidacy.rank(self.new_until.is_some() && !is_voter)
    }

    /// Who leads, and whether that is this node.
    pub(crate) fn leader(&self) -> Option<(Leader, bool)> {
        let is_me = self.known.peer() == Some(self.candidacy.me());
        let heard = self.known.get().map(|leader| (leader, is_me));
        heard.or_else(|| Some((self.watched.clone()?, false)))
    }

    /// Why this node's own bids have come to nothing, or that there are none to be made.
    pub(crate) fn obstacles(
        &self,
        now: Time,
        overlay: &Overlay,
        voting: &Voting,
    ) -> impl Iterator<Item = Obstacle> {
        let own_vote = voting
            .live(now, &Slot::Leader)
            .filter(|(grant, _)| grant.holder != *self.candidacy.me());
        let bound =
            own_vote.map(|(grant, until)| Obstacle::Bound(grant.holder.name.clone(), until));
        let of_bid = self.obstacle.clone().filter(|obstacle| obstacle.describe(now).is_some());
        let is_unwanted = overlay.winner().is_some_and(|winner| !winner.is_campaigning());
        of_bid.or(bound).into_iter().chain(is_unwanted.then_some(Obstacle::NoCampaign))
    }

    pub(crate) fn campaign(&mut self, call: CallId) {
        self.candidacy.seek(call);
    }

    /// Takes note that a `call` ends, before the grantor releases whatever it has.
    pub(crate) fn handle_end(&mut self, now: Time, call: CallId, out: &mut Outbox) {
        if self.candidacy.is_for(call) {
            // This floods ahead of the release, so every node hears of it before it could bid.
            if let Some(name) = self.successor.take() {
                out.post(To::All { retry: false }, Body::Nominate(name));
            }
            self.candidacy.end(now);
            self.obstacle = None;
        }
    }

    /// Picks who is to lead next, if this node leads and is drained.
    ///
    /// If no `successor` is named, the node that linked last is. In a rolling restart that is one
    /// which has had its turn, so the leadership moves at most twice.
    pub(crate) fn handle_drain(&mut self, successor: Option<Name>, overlay: &Overlay) {
        if self.candidacy.holds_lease() {
            let named = successor.or(self.successor.take());
            self.successor = named.or_else(|| overlay.newest_candidate().cloned());
        }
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

    pub(crate) fn handle_quorum(&mut self, quorum: &Quorum) {
        self.candidacy.handle_vacancy();
        self.known.handle_cluster(quorum.id.cluster);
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
        match kind {
            Kind::Renew { .. } => self.handle_renewal(now, holder, *token, *lasts, value, out),
            Kind::Release => self.handle_release(holder, *token, out),
            Kind::Acquire => {}
        }
        // Who this voter is bound to is among the obstacles.
        if !matches!(kind, Kind::Renew { .. }) {
            out.changed();
        }
    }

    pub(crate) fn handle_renewal(
        &mut self,
        now: Time,
        leader: &Peer,
        token: u64,
        lasts: Duration,
        value: Bytes,
        out: &mut Outbox,
    ) {
        if self.known.handle_renewal(now, leader, token, lasts, value) {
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

    pub(crate) fn handle_answer(&mut self, now: Time, answer: &Answer, out: &mut Outbox) {
        if let Verdict::Refused { wait, rival: Some(rival), .. } = &answer.verdict
            && answer.slot == Slot::Leader
            && self.candidacy.seeking().is_some()
        {
            self.obstacle = Some(Obstacle::Bound(rival.clone(), now + *wait));
            out.changed();
        }
    }

    /// Acts on what has come of a bid.
    pub(crate) fn handle_report(
        &mut self,
        now: Time,
        report: &Report,
        overlay: &Overlay,
        grantor: &mut Grantor,
        out: &mut Outbox,
    ) {
        match report {
            &Report::Call(call, CallEvent::Granted(_)) if self.candidacy.is_for(call) => {
                self.candidacy.lead(now, call);
                grantor.announce(now, out);
            }
            Report::Lost(Scope::Leadership) => self.successor = None,
            Report::Unanswered(silent) => {
                let members = overlay.members();
                self.candidacy.fail(overlay.epoch(), members.clone());
                let is_in_reach =
                    |name: &&Name| members.iter().any(|member| member.peer.name == **name);
                let silent = Vec::from_iter(silent.iter().filter(is_in_reach).cloned());
                self.obstacle = (!silent.is_empty()).then_some(Obstacle::Silent(silent));
                out.changed();
            }
            Report::Leader(info) => {
                self.watched = info.clone().map(|it| Leader {
                    name: it.holder,
                    token: it.token,
                    value: it.value,
                });
                out.changed();
            }
            _ => {}
        }
    }

    /// An election has ended.
    pub(crate) fn handle_election(
        &mut self,
        now: Time,
        overlay: &Overlay,
        has_quorum: bool,
        grantor: &mut Grantor,
        out: &mut Outbox,
    ) {
        self.candidacy.handle_members(overlay.members());
        match self.candidacy.seeking() {
            // Newcomers learn at once who leads.
            None => grantor.announce(now, out),
            Some(_) if self.is_unchosen || self.is_chosen(overlay) && has_quorum => {}
            Some(call) => grantor.end(now, call, false, out),
        }
    }

    fn is_chosen(&self, overlay: &Overlay) -> bool {
        overlay.winner().is_some_and(|winner| winner.peer == *self.candidacy.me())
    }

    /// Bids or gives way, as the election has it. Without a majority of the voters in the latest tree,
    /// which is `has_quorum`, a bid would only tie up voters and use up tokens.
    pub(crate) fn advance(
        &mut self,
        now: Time,
        overlay: &Overlay,
        is_voter: bool,
        has_quorum: bool,
        grantor: &mut Grantor,
        out: &mut Outbox,
    ) {
        if let Some(call) =
            overlay.winner().filter(|_| has_quorum).and_then(|it| self.candidacy.give_way(it))
        {
            out.reports.push_back(Report::Recall(call, Loss::Preempted));
        }
        let is_vacant = self.known.peer().is_none() && self.defers_until.is_none();
        let Some(call) = self.candidacy.seeking().filter(|_| is_vacant) else {
            (self.bid_anyway_at, self.is_unchosen) = (Time::NEVER, false);
            return;
        };
        if !grantor.can_bid() {
            self.bid_anyway_at = Time::NEVER;
            return;
        }
        // The clock runs on through elections that end, since none may last until the next turn.
        let is_new = self.new_until.is_some() && !is_voter;
        let is_overdue = now >= self.bid_anyway_at && overlay.winner().is_none() && !is_new;
        self.is_unchosen = is_overdue;
        if is_overdue || self.is_chosen(overlay) && has_quorum {
            grantor.begin(call, Call::Campaign, out);
            self.bid_anyway_at = Time::NEVER;
        } else if overlay.winner().is_none()
            && (self.bid_anyway_at == Time::NEVER || now >= self.bid_anyway_at)
        {
            let turn = overlay.stronger_neighbours().min(64) as u32;
            self.bid_anyway_at = now + self.lease / 4 + self.lease / 16 * turn;
        } else if now >= self.bid_anyway_at {
            self.bid_anyway_at = Time::NEVER;
        }
    }

    pub(crate) fn wake_at(&self) -> Time {
        let (own, others) = (self.candidacy.wake_at(), self.known.wake_at());
        let waits = self.new_until.into_iter().chain(self.defers_until).min();
        own.min(others).min(self.bid_anyway_at).min(waits.unwrap_or(Time::NEVER))
    }

    pub(crate) fn handle_timeout(&mut self, now: Time, overlay: &mut Overlay, out: &mut Outbox) {
        self.new_until.take_if(|until| now >= *until);
        self.defers_until.take_if(|until| now >= *until);
        self.candidacy.handle_timeout(now);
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
}
