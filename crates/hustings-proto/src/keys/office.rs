//! A voter's bid to be the arbiter, and its term if it wins.

use std::time::Duration;

use super::arbiter::Arbiter;
use crate::configuration::TokenClock;
use crate::lease::{Answer, Holder, HolderEvent, Kind, Quorum, Request, Slot, TOKEN_BLOCK, Timing};
use crate::outbox::Outbox;
use crate::peer::{Name, Peer};
use crate::rule::Rule;
use crate::time::Time;
use crate::voting::Voting;

/// A term uses up as many tokens as the clock does in this time.
const TERM_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(super) struct Office {
    me: Peer,
    timing: Timing,
    quorum: Quorum,
    holder: Holder,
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
    is_unanswered: bool,
}

/// What the other parts know that bears on a bid.
#[derive(Clone, Copy)]
pub(crate) struct Chances<'a> {
    pub(crate) voting: &'a Voting,
    pub(crate) clock: TokenClock,
    /// Gives a token that is known to be used up in a slot.
    pub(crate) highest: &'a dyn Fn(&Slot) -> u64,
    /// Gives how many voters in reach go before this one, leaving out the one that it is given, or
    /// nothing if this node is no voter.
    pub(crate) place: &'a dyn Fn(Option<&Name>) -> Option<usize>,
}

impl Office {
    pub(super) fn new(
        now: Time,
        me: Peer,
        timing: Timing,
        follows_clock: bool,
        quorum: Quorum,
    ) -> Self {
        Self {
            holder: Holder::new(me.clone(), Slot::Arbiter, timing, quorum.clone())
                .following_clock(follows_clock),
            me,
            timing,
            quorum,
            arbiter: None,
            next_token: (0, now),
            vacant_since: None,
            wake_at: Time::NEVER,
            renew_at: Time::NEVER,
            latest: None,
            is_unanswered: false,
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
        self.drive(now, out, |holder, now, events| {
            holder.handle_quorum(now, quorum.clone(), events);
        });
        self.arbiter.iter_mut().for_each(|arbiter| arbiter.handle_quorum(now, quorum, out));
    }

    /// The arbiter, while its lease is valid. After a pause, a successor may have granted any key.
    pub(super) fn arbiter(&mut self, now: Time) -> Option<&mut Arbiter> {
        self.arbiter.take_if(|_| self.holder.token(now).is_none() && Rule::CheckOwnLease.holds());
        self.arbiter.as_mut()
    }

    pub(super) fn handle_request(&mut self, now: Time, request: &Request) {
        if request.kind == Kind::Release && request.holder != self.me {
            self.holder.handle_vacancy(now);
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
        self.drive(now, out, |holder, now, events| holder.handle_answer(now, answer, events));
    }

    pub(super) fn token(&self, now: Time) -> Option<u64> {
        self.holder.token(now)
    }

    pub(super) fn resign(&mut self, now: Time, out: &mut Outbox) {
        self.arbiter = None;
        self.drive(now, out, Holder::release);
    }

    pub(super) fn wake_at(&self) -> Time {
        let own = self.holder.wake_at().min(self.renew_at);
        self.arbiter.as_ref().map_or(self.wake_at, Arbiter::wake_at).min(own)
    }

    pub(super) fn advance(&mut self, now: Time, chances: Chances<'_>, out: &mut Outbox) {
        if let Some(arbiter) = self.arbiter(now) {
            arbiter.advance(now, chances.highest, out);
            if arbiter.is_out_of_tokens() {
                self.resign(now, out);
            }
        }
        if now >= self.renew_at {
            self.renew_at = Time::NEVER;
            self.drive(now, out, Holder::renew);
        }
        if now >= self.holder.wake_at() {
            self.drive(now, out, Holder::handle_timeout);
        }
        self.wake_at = self.bid_at(now, chances);
        if now >= self.wake_at {
            (self.wake_at, self.vacant_since) = (Time::NEVER, None);
            self.drive(now, out, Holder::acquire);
        }
    }

    /// When to bid, or else to think about it again.
    fn bid_at(
        &mut self,
        now: Time,
        Chances { voting, clock, highest, place }: Chances<'_>,
    ) -> Time {
        let since = self.vacant_since.take();
        if !self.holder.is_idle() || !voting.has_sessions() {
            return Time::NEVER;
        }
        self.holder.learn(highest(&Slot::Arbiter));
        let sitting = voting.live(now, &Slot::Arbiter).filter(|(grant, _)| grant.holder != self.me);
        let resigned = self.latest.as_ref().and_then(|(peer, has)| has.then_some(&peer.name));
        let place = if sitting.is_none() { place(resigned) } else { None };
        if self.holder.next_token() - self.next_token.0 >= TOKEN_BLOCK / 2 {
            self.next_token = (self.holder.next_token(), now);
        }
        let Some(place) = place else { return sitting.map_or(Time::NEVER, |(_, until)| until) };
        let since = *self.vacant_since.insert(since.unwrap_or(now));
        // Tokens must not outrun the clock, which is all that a founding or a restore goes by. If they are
        // ahead of it already, they must at least not gain on it.
        let (token, known_since) = self.next_token;
        let affordable = clock.reaches(token).min(known_since + TERM_INTERVAL);
        since.max(affordable) + self.timing.lease / 8 * place.min(16) as u32
    }

    fn drive(
        &mut self,
        now: Time,
        out: &mut Outbox,
        act: impl FnOnce(&mut Holder, Time, &mut Vec<HolderEvent>),
    ) {
        let mut events = Vec::new();
        act(&mut self.holder, now, &mut events);
        for event in events {
            match event {
                HolderEvent::Ask(request) => {
                    let retry = self.is_unanswered && request.kind == Kind::Acquire;
                    out.ask_voters(request, retry);
                }
                HolderEvent::Won { .. } => {
                    self.is_unanswered = false;
                    self.renew_at = now + Duration::from_nanos(1);
                }
                // The first renewal has made a majority set the term's block of tokens aside.
                HolderEvent::Extended { .. } => {
                    if let (None, Some(term), Some(timing)) =
                        (&self.arbiter, self.holder.token(now), self.holder.granted(now))
                    {
                        tracing::debug!(term, "keeping the table of keys");
                        self.arbiter =
                            Some(Arbiter::new(&self.me, timing, self.quorum.clone(), term));
                    }
                }
                HolderEvent::Lapsed => _ = self.arbiter(now),
                HolderEvent::Unanswered(_) => self.is_unanswered = true,
            }
        }
    }
}
