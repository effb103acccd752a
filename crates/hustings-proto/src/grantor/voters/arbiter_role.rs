//! A voter's bid to be the arbiter, and its term if it wins.

use std::time::Duration;

use super::arbiter::Arbiter;
use super::bid::Bid;
use super::view::NodeView;
use crate::lease::{Answer, Holder, HolderEvent, Kind, Quorum, Request, Slot, TOKEN_BLOCK};
use crate::outbox::Outbox;
use crate::peer::Peer;
use crate::rule::Rule;
use crate::time::Time;

/// A term uses up as many tokens as the clock does in this time.
const TERM_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(super) struct ArbiterRole {
    me: Peer,
    lease: Duration,
    quorum: Quorum,
    bid: Bid,
    arbiter: Option<Arbiter>,
    /// The first token after the latest term's block, and since when that has been known.
    next_token: (u64, Time),
    /// Since when there have been sessions and no arbiter, and when to look again.
    vacant_since: Option<Time>,
    wake_at: Time,
    /// When to renew a lease that has just been won. Votes are told apart by when they were asked
    /// for, so on a clock that stands still a renewal at once would count for nothing.
    renew_at: Time,
    /// The latest arbiter, and whether it has resigned. It may then be stopping, so nobody waits for
    /// its turn.
    latest: Option<(Peer, bool)>,
}

impl ArbiterRole {
    pub(super) fn new(now: Time, me: Peer, holder: Holder, lease: Duration) -> Self {
        Self {
            me,
            lease,
            quorum: Quorum::default(),
            bid: Bid::new(holder),
            arbiter: None,
            next_token: (0, now),
            vacant_since: None,
            wake_at: Time::NEVER,
            renew_at: Time::NEVER,
            latest: None,
        }
    }

    pub(super) fn handle_quorum(
        &mut self,
        now: Time,
        quorum: &Quorum,
        is_voter: bool,
        out: &mut Outbox,
    ) {
        self.quorum = quorum.clone();
        if !is_voter {
            self.resign(now, out);
        }
        self.drive(now, out, |holder, events| holder.handle_quorum(now, quorum.clone(), events));
        if let Some(arbiter) = &mut self.arbiter {
            arbiter.handle_quorum(now, quorum, out);
        }
    }

    /// The arbiter, while its lease is valid. After a pause, a successor may have granted any key.
    pub(super) fn arbiter(&mut self, now: Time) -> Option<&mut Arbiter> {
        self.arbiter
            .take_if(|_| self.bid.holder.token(now).is_none() && Rule::CheckOwnLease.holds());
        self.arbiter.as_mut()
    }

    pub(super) fn handle_request(&mut self, now: Time, request: &Request, out: &mut Outbox) {
        if let (Slot::Session(name), Some(arbiter)) = (&request.slot, self.arbiter(now)) {
            arbiter.handle_request(now, name, request, out);
        }
        if request.slot != Slot::Arbiter {
            return;
        } else if request.kind == Kind::Release && request.holder != self.me {
            self.bid.holder.handle_vacancy(now);
        }
        match (request.kind, &mut self.latest) {
            (Kind::Renew { .. }, latest) => *latest = Some((request.holder.clone(), false)),
            (Kind::Release, Some((latest, resigned))) => *resigned |= *latest == request.holder,
            // Only for one round, or two voters could have the same turn for ever.
            (Kind::Acquire, latest) => _ = latest.take_if(|(_, resigned)| *resigned),
            (Kind::Release, None) => {}
        }
    }

    pub(super) fn handle_answer(&mut self, now: Time, answer: &Answer, out: &mut Outbox) {
        if answer.slot == Slot::Arbiter {
            self.drive(now, out, |holder, events| holder.handle_answer(now, answer, events));
        } else if let (Slot::Session(name), Some(arbiter)) = (&answer.slot, self.arbiter(now)) {
            arbiter.handle_answer(now, name, answer, out);
        }
    }

    pub(super) fn token(&self, now: Time) -> Option<u64> {
        self.bid.holder.token(now)
    }

    pub(super) fn resign(&mut self, now: Time, out: &mut Outbox) {
        self.arbiter = None;
        self.drive(now, out, |holder, events| holder.release(now, events));
    }

    pub(super) fn wake_at(&self) -> Time {
        let own = self.bid.holder.wake_at().min(self.renew_at);
        self.arbiter.as_ref().map_or(self.wake_at, Arbiter::wake_at).min(own)
    }

    pub(super) fn advance(&mut self, now: Time, view: NodeView<'_>, out: &mut Outbox) {
        if let Some(arbiter) = self.arbiter(now) {
            arbiter.advance(now, view, out);
            if arbiter.is_out_of_tokens() {
                self.resign(now, out);
            }
        }
        if now >= self.renew_at {
            self.renew_at = Time::NEVER;
            self.drive(now, out, |holder, events| holder.renew(now, events));
        }
        if now >= self.bid.holder.wake_at() {
            self.drive(now, out, |holder, events| holder.handle_timeout(now, events));
        }
        self.wake_at = self.bid_at(now, view);
        if now >= self.wake_at {
            (self.wake_at, self.vacant_since) = (Time::NEVER, None);
            self.drive(now, out, |holder, events| holder.acquire(now, events));
        }
    }

    /// When to bid, or else to think about it again.
    fn bid_at(&mut self, now: Time, view: NodeView<'_>) -> Time {
        let (voting, clock) = (view.voting, view.membership.clock());
        let since = self.vacant_since.take();
        if !self.bid.holder.is_idle() || !voting.has_sessions() {
            return Time::NEVER;
        }
        self.bid.holder.learn(view.highest(&Slot::Arbiter));
        let sitting = voting.live(now, &Slot::Arbiter).filter(|(grant, _)| grant.holder != self.me);
        let resigned = self.latest.as_ref().and_then(|(peer, has)| has.then_some(&peer.name));
        let place = if sitting.is_none() { view.voters_before(resigned) } else { None };
        if self.bid.holder.next_token() - self.next_token.0 >= TOKEN_BLOCK / 2 {
            self.next_token = (self.bid.holder.next_token(), now);
        }
        let Some(place) = place else { return sitting.map_or(Time::NEVER, |(_, until)| until) };
        let since = *self.vacant_since.insert(since.unwrap_or(now));
        // Tokens must not outrun the clock, which is all that a founding or a restore goes by. If
        // they are ahead of it already, they must at least not gain on it.
        let (token, known_since) = self.next_token;
        let affordable = clock.reaches(token).min(known_since + TERM_INTERVAL);
        since.max(affordable) + self.lease / 8 * place.min(16) as u32
    }

    fn drive(
        &mut self,
        now: Time,
        out: &mut Outbox,
        act: impl FnOnce(&mut Holder, &mut Vec<HolderEvent>),
    ) {
        match self.bid.drive(out, act) {
            Some(HolderEvent::Won { .. }) => self.renew_at = now + Duration::from_nanos(1),
            // The first renewal has made a majority set the term's block of tokens aside.
            Some(HolderEvent::Extended { .. }) if self.arbiter.is_none() => {
                if let Some((term, timing)) = self.token(now).zip(self.bid.holder.granted(now)) {
                    tracing::debug!(term, "keeping the table of keys");
                    self.arbiter = Some(Arbiter::new(&self.me, timing, self.quorum.clone(), term));
                }
            }
            Some(HolderEvent::Lapsed) => _ = self.arbiter(now),
            _ => {}
        }
    }
}
