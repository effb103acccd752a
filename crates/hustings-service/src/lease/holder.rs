//! The side of the lease that asks.

use std::time::Duration;

use super::flaw::Rule;
use super::{Answer, Kind, Request, Terms, Verdict, majority};
use crate::peer::Peer;
use crate::time::Time;

/// What a [`Holder`] wants done or known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    /// Send this to every voter.
    Ask(Request),
    /// The lease is held until then.
    Won { token: u64, until: Time },
    /// It is now held until later, by a renewal that `took` so long to find its majority.
    Extended { until: Time, took: Duration },
    /// It has ended for want of a renewal.
    Lapsed,
    /// Too few voters answered an attempt to acquire it, and none said why.
    Unanswered,
}

/// Acquires a lease when told to, and then keeps it renewed.
///
/// The caller owes it a call of [`handle_timeout`](Self::handle_timeout) at
/// [`wake_at`](Self::wake_at), and times that never go back.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Holder {
    me: Peer,
    terms: Terms,
    /// The highest token that it has used or heard of.
    highest: u64,
    /// The latest word of each voter on the current token.
    votes: Vec<Backing>,
    state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum State {
    Idle,
    /// Refused, until a rival's grant runs out.
    Waiting {
        until: Time,
    },
    Asking {
        token: u64,
        give_up: Time,
        retry: Time,
    },
    Holding {
        token: u64,
        backing: Backing,
        last_asked: Time,
    },
}

/// The request that was `asked` at one moment lets the holder lead `until` another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Backing {
    Silent,
    Refused { asked: Time },
    Granted { until: Time, asked: Time },
}

impl Backing {
    fn until(self) -> Time {
        if let Self::Granted { until, .. } = self { until } else { Time::ZERO }
    }

    fn asked(self) -> Time {
        match self {
            Self::Silent => Time::ZERO,
            Self::Refused { asked } | Self::Granted { asked, .. } => asked,
        }
    }
}

impl Holder {
    pub(crate) fn new(me: Peer, terms: Terms, voters: usize) -> Self {
        Self { me, terms, highest: 0, votes: vec![Backing::Silent; voters], state: State::Idle }
    }

    /// Notes a token that has been used, which spares the next attempt a refusal.
    pub(crate) fn learn(&mut self, token: u64) {
        self.highest = self.highest.max(token);
    }

    /// Asks for the lease under a new token, unless it is asking, waiting or holding already.
    pub(crate) fn acquire(&mut self, now: Time, out: &mut Vec<Step>) {
        if self.state != State::Idle {
            return;
        }
        self.highest = self.highest.saturating_add(1);
        self.votes.fill(Backing::Silent);
        // A lease won later than this would run out before it could be renewed.
        let give_up = now + (self.terms.lease - self.terms.margin) / 2;
        self.state = State::Asking { token: self.highest, give_up, retry: Time::NEVER };
        out.push(self.ask(now, Kind::Acquire, self.highest));
    }

    /// Renews the lease, if it is held, without waiting until that is due.
    pub(crate) fn renew(&mut self, now: Time, out: &mut Vec<Step>) {
        self.send_renewal(now, false, out);
    }

    /// Gives up the lease, or the attempt on it. Its token is never used again.
    pub(crate) fn release(&mut self, now: Time, out: &mut Vec<Step>) {
        if let State::Asking { token, .. } | State::Holding { token, .. } = self.state {
            out.push(self.ask(now, Kind::Release, token));
        }
        self.state = State::Idle;
    }

    /// A rival has released its grants, so there is no more need to wait for them to run out.
    pub(crate) fn handle_vacancy(&mut self, now: Time) {
        match &mut self.state {
            State::Waiting { .. } => self.state = State::Idle,
            State::Asking { retry, .. } if *retry != Time::NEVER => *retry = now,
            _ => {}
        }
    }

    pub(crate) fn wake_at(&self) -> Time {
        match self.state {
            State::Idle => Time::NEVER,
            State::Waiting { until } => until,
            State::Asking { give_up, retry, .. } => give_up.min(retry),
            State::Holding { backing, last_asked, .. } => {
                let due = backing.asked() + self.terms.lease / 4;
                due.max(last_asked + self.terms.lease / 8).min(backing.until())
            }
        }
    }

    pub(crate) fn handle_timeout(&mut self, now: Time, out: &mut Vec<Step>) {
        if now < self.wake_at() {
            return;
        }
        match self.state {
            State::Idle | State::Waiting { .. } => self.state = State::Idle,
            State::Asking { retry: Time::NEVER, .. } => {
                out.push(Step::Unanswered);
                self.release(now, out);
            }
            State::Asking { retry, .. } => self.stand_back(now, retry, out),
            State::Holding { backing, .. } if now >= backing.until() => self.lapse(now, out),
            State::Holding { backing, last_asked, .. } => {
                self.send_renewal(now, last_asked > backing.asked(), out);
            }
        }
    }

    /// Takes the answer of the voter with this index.
    pub(crate) fn handle_answer(
        &mut self,
        now: Time,
        voter: usize,
        answer: Answer,
        out: &mut Vec<Step>,
    ) {
        let (State::Asking { token, .. } | State::Holding { token, .. }) = self.state else {
            return;
        };
        let Answer { asked, verdict, .. } = answer;
        if answer.token != token || answer.kind == Kind::Survey || asked > now {
            return;
        }
        let Some(vote) = self.votes.get_mut(voter) else { return };
        match verdict {
            Verdict::Granted { token, lasts } => {
                let until = asked + self.terms.trusted(lasts);
                if until > vote.until() {
                    *vote = Backing::Granted { until, asked };
                }
                self.count_grant(now, token, out);
            }
            Verdict::Refused { highest, wait } => {
                if *vote == Backing::Silent || asked > vote.asked() {
                    *vote = Backing::Refused { asked };
                }
                self.learn(highest);
                self.count_refusal(now, wait, out);
            }
        }
    }

    fn count_grant(&mut self, now: Time, token: u64, out: &mut Vec<Step>) {
        match self.state {
            State::Asking { give_up, .. } if now < give_up => {
                let Some(backing) = self.majority_beyond(now) else { return };
                self.learn(token);
                self.state = State::Holding { token, backing, last_asked: now };
                out.push(Step::Won { token, until: backing.until() });
                // Renewals are also how the others learn who leads.
                self.renew(now, out);
            }
            // Once the deadline has passed, a rival may have come and gone with a higher token.
            State::Holding { backing, .. }
                if now >= backing.until() && Rule::RenewalDeadline.holds() =>
            {
                self.lapse(now, out);
            }
            State::Holding { token, backing, last_asked } => {
                let Some(backing) = self.majority_beyond(backing.until()) else { return };
                self.state = State::Holding { token, backing, last_asked };
                out.push(Step::Extended { until: backing.until(), took: now - backing.asked() });
            }
            _ => {}
        }
    }

    fn count_refusal(&mut self, now: Time, wait: Duration, out: &mut Vec<Step>) {
        let refusals = self.votes.iter().filter(|vote| matches!(vote, Backing::Refused { .. }));
        let hopeless = self.votes.len() - refusals.count() < majority(self.votes.len());
        match &mut self.state {
            State::Asking { retry, .. } => {
                *retry = (*retry).min(now + wait);
                if hopeless {
                    let retry = *retry;
                    self.stand_back(now, retry, out);
                }
            }
            // Only an outside authority can revoke a lease early.
            State::Holding { .. } if hopeless => self.lapse(now, out),
            _ => {}
        }
    }

    /// The backing that a majority gives, if that reaches beyond `moment`.
    fn majority_beyond(&self, moment: Time) -> Option<Backing> {
        let beyond = self.votes.iter().copied().filter(|vote| vote.until() > moment);
        let spare = beyond.clone().count().checked_sub(majority(self.votes.len()))?;
        Some(*beyond.collect::<Vec<_>>().select_nth_unstable_by_key(spare, |vote| vote.until()).1)
    }

    fn send_renewal(&mut self, now: Time, retry: bool, out: &mut Vec<Step>) {
        if let State::Holding { token, backing, .. } = self.state {
            self.state = State::Holding { token, backing, last_asked: now };
            out.push(self.ask(now, Kind::Renew { retry }, token));
        }
    }

    fn stand_back(&mut self, now: Time, until: Time, out: &mut Vec<Step>) {
        self.release(now, out);
        if now < until {
            self.state = State::Waiting { until };
        }
    }

    fn lapse(&mut self, now: Time, out: &mut Vec<Step>) {
        out.push(Step::Lapsed);
        self.release(now, out);
    }

    fn ask(&self, now: Time, kind: Kind, token: u64) -> Step {
        let (holder, lasts) = (self.me.clone(), self.terms.binding());
        Step::Ask(Request { kind, holder, token, lasts, asked: now })
    }
}

/// The two parts of a holder, for a search in which voters are interchangeable.
#[cfg(test)]
impl Holder {
    pub(super) fn vote(&self, voter: usize) -> impl std::hash::Hash {
        // An idle holder never reads its votes again.
        (self.state != State::Idle).then_some(self.votes[voter])
    }

    pub(super) fn apart_from_votes(&self) -> impl std::hash::Hash {
        let Self { me, terms: _, highest, votes: _, state } = self;
        (me, highest, state)
    }
}
