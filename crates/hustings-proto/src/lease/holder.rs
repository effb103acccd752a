//! The side of the lease that asks.

use std::cmp::Reverse;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use super::quorum::{Quorum, VoterId};
use super::request::{Answer, Kind, Request, Slot, Verdict};
use super::timing::Timing;
use crate::peer::{Name, Peer};
use crate::rule::Rule;
use crate::time::Time;

/// An attempt that cannot succeed is made again within this time. A rival's release or a session's
/// request can go unheard, and that must not cost half of a long lease.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

/// What a [`Holder`] wants done or known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HolderEvent {
    /// Send this to every voter.
    Ask(Request),
    /// The lease has begun.
    Won {
        /// Its token.
        token: u64,
        /// Its deadline.
        until: Time,
    },
    /// A renewal has found its majority.
    Extended {
        /// The new deadline.
        until: Time,
        /// How long the renewal took.
        took: Duration,
    },
    /// The lease has ended for want of a renewal.
    Lapsed,
    /// Too few voters answered an attempt to acquire it, and none said why. These were silent.
    Unanswered(Vec<Name>),
}

/// Acquires the lease on one slot when told to, and then keeps it renewed.
///
/// The caller owes it a call of [`handle_timeout`](Self::handle_timeout) at
/// [`wake_at`](Self::wake_at), and times that never go back.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Holder {
    me: Peer,
    slot: Slot,
    timing: Timing,
    quorum: Quorum,
    /// The highest token that it has used or heard of.
    highest: u64,
    /// The latest word of each voter on the current token and quorum, in order of name.
    votes: Vec<(VoterId, Word)>,
    /// How many attempts on a session's slot it has made since it last won.
    attempts: u8,
    state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum State {
    Idle,
    /// Refused, until a rival's grant runs out.
    Waiting {
        until: Time,
    },
    /// `retry` is `NEVER` until a voter has refused.
    Asking {
        token: u64,
        give_up: Time,
        retry: Time,
        /// A rival has released its grants since, so a refusal may be out of date when it arrives.
        is_vacated: bool,
    },
    /// A majority has granted the request that was made at `backed`, or a later one.
    Holding {
        token: u64,
        backed: Time,
        last_asked: Time,
    },
}

/// A voter's answer to the request that was made at `asked`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Word {
    asked: Time,
    granted: bool,
}

impl Holder {
    /// A holder that has not asked for anything yet.
    pub fn new(me: Peer, slot: Slot, timing: Timing, quorum: Quorum) -> Self {
        Self {
            me,
            slot,
            timing,
            quorum,
            highest: 0,
            votes: Vec::new(),
            attempts: 0,
            state: State::Idle,
        }
    }

    /// Notes a token that has been used, which spares the next attempt a refusal.
    pub fn learn(&mut self, token: u64) {
        self.highest = self.highest.max(token);
    }

    pub(crate) fn next_token(&self) -> u64 {
        self.highest.saturating_add(1)
    }

    /// Whether it is neither asking, waiting nor holding.
    pub fn is_idle(&self) -> bool {
        self.state == State::Idle
    }

    /// Whether it has failed to get a session's slot more often than a stale token explains.
    pub(crate) fn is_struggling(&self) -> bool {
        self.attempts > 2
    }

    /// The token of the lease, if that is valid at `now`.
    pub fn token(&self, now: Time) -> Option<u64> {
        match self.state {
            State::Holding { token, backed, .. } if now < self.deadline(backed) => Some(token),
            _ => None,
        }
    }

    /// Asks for the lease under a new token, if it is idle.
    pub fn acquire(&mut self, now: Time, out: &mut Vec<HolderEvent>) {
        if !self.is_idle() {
            return;
        }
        // A lease won later than this would run out before it could be renewed.
        let mut patience = (self.timing.lease - self.timing.margin) / 2;
        if let Slot::Session(_) = self.slot {
            // It doubles, in case the voters' disks are slow.
            patience = patience.min(LONGEST_WAIT * (1 << self.attempts.min(8)));
            self.attempts = self.attempts.saturating_add(1);
        }
        let token = self.next_token();
        self.learn(token);
        let give_up = now + patience;
        self.state = State::Asking { token, give_up, retry: Time::NEVER, is_vacated: false };
        out.push(self.ask(now, Kind::Acquire, token));
    }

    /// Renews the lease, if it is held, without waiting until that is due.
    pub fn renew(&mut self, now: Time, out: &mut Vec<HolderEvent>) {
        self.send_renewal(now, false, out);
    }

    /// Gives up the lease, or the attempt on it. Its token is never used again.
    pub fn release(&mut self, now: Time, out: &mut Vec<HolderEvent>) {
        if let State::Asking { token, .. } | State::Holding { token, .. } = self.state {
            out.push(self.ask(now, Kind::Release, token));
        }
        self.votes.clear();
        self.state = State::Idle;
    }

    /// Takes back an attempt that the voters may never have heard of, so that it can be made again.
    pub(crate) fn start_over(&mut self, now: Time, out: &mut Vec<HolderEvent>) {
        if let State::Asking { .. } = self.state {
            self.attempts = self.attempts.saturating_sub(1);
            self.release(now, out);
        }
    }

    /// The voters have changed. A lease keeps its deadline, which the change waits out, but from
    /// now on only votes under the new `quorum` count. No lease carries over to another cluster.
    pub fn handle_quorum(&mut self, now: Time, quorum: Quorum, out: &mut Vec<HolderEvent>) {
        let is_same_cluster = self.quorum.id.cluster == quorum.id.cluster;
        self.quorum = quorum;
        self.votes.clear();
        match self.state {
            State::Holding { .. } if is_same_cluster => self.renew(now, out),
            State::Holding { .. } => self.lapse(now, out),
            _ => self.release(now, out),
        }
    }

    /// A rival has released its grants, so there is no more need to wait for them to run out.
    pub fn handle_vacancy(&mut self, now: Time) {
        match &mut self.state {
            State::Waiting { .. } => self.state = State::Idle,
            State::Asking { retry: Time::NEVER, is_vacated, .. } => *is_vacated = true,
            State::Asking { retry, .. } => *retry = now,
            _ => {}
        }
    }

    /// When it next needs [`handle_timeout`](Self::handle_timeout).
    pub fn wake_at(&self) -> Time {
        match self.state {
            State::Idle => Time::NEVER,
            State::Waiting { until } => until,
            State::Asking { give_up, retry, .. } => give_up.min(retry),
            State::Holding { backed, last_asked, .. } => {
                let due = backed + self.timing.lease / 4;
                due.max(last_asked + self.timing.lease / 8).min(self.deadline(backed))
            }
        }
    }

    /// Renews, gives up or lapses, if that is due.
    pub fn handle_timeout(&mut self, now: Time, out: &mut Vec<HolderEvent>) {
        if now < self.wake_at() {
            return;
        }
        match self.state {
            State::Idle | State::Waiting { .. } => self.state = State::Idle,
            State::Asking { retry: Time::NEVER, .. } => {
                let silent = self.quorum.names().filter(|name| self.find(name).is_err());
                out.push(HolderEvent::Unanswered(silent.cloned().collect()));
                self.release(now, out);
            }
            // With a voter silent, it has kept its votes until now. If it asked again at once, a rival
            // that does the same would never find them free.
            State::Asking { .. } if self.is_struggling() => {
                self.stand_back(now, now + self.pause(), out);
            }
            State::Asking { retry, .. } => self.stand_back(now, retry, out),
            State::Holding { backed, .. } if now >= self.deadline(backed) => self.lapse(now, out),
            State::Holding { backed, last_asked, .. } => {
                self.send_renewal(now, last_asked > backed, out);
            }
        }
    }

    /// Counts `answer`, unless it is to some other lease.
    pub fn handle_answer(&mut self, now: Time, answer: &Answer, out: &mut Vec<HolderEvent>) {
        let (State::Asking { token, .. } | State::Holding { token, .. }) = self.state else {
            return;
        };
        let is_mine = (&answer.holder, &answer.slot, answer.token) == (&self.me, &self.slot, token);
        let counts = answer.quorum == self.quorum.id && self.quorum.counts(&answer.voter);
        if !is_mine || !counts || answer.asked > now {
            return;
        }
        let word = Word { asked: answer.asked, granted: answer.verdict == Verdict::Granted };
        match self.find(&answer.voter.name) {
            Err(at) => self.votes.insert(at, (answer.voter.clone(), word)),
            // A grant binds its voter, whatever else it says. A repeated request is refused.
            Ok(at) => {
                let old = self.votes[at].1;
                if (word.granted, word.asked) > (old.granted, old.asked) {
                    self.votes[at] = (answer.voter.clone(), word);
                }
            }
        }
        match answer.verdict {
            Verdict::Granted => self.count_grant(now, out),
            Verdict::Refused { highest, wait, .. } => {
                self.learn(highest);
                self.count_refusal(now, wait, out);
            }
        }
    }

    fn find(&self, name: &Name) -> Result<usize, usize> {
        self.votes.binary_search_by(|(voter, _)| voter.name.cmp(name))
    }

    /// Until when a majority's grant of the request made at `asked` may be relied on.
    fn deadline(&self, asked: Time) -> Time {
        asked + (self.timing.lease - self.timing.margin)
    }

    fn count_grant(&mut self, now: Time, out: &mut Vec<HolderEvent>) {
        match self.state {
            State::Asking { token, give_up, .. } if now < give_up => {
                let Some(backed) = self.latest_backed(None) else { return };
                (self.state, self.attempts) =
                    (State::Holding { token, backed, last_asked: backed }, 0);
                out.push(HolderEvent::Won { token, until: self.deadline(backed) });
            }
            // Once the deadline has passed, a rival may have come and gone with a higher token.
            State::Holding { backed, .. }
                if now >= self.deadline(backed) && Rule::RenewalDeadline.holds() =>
            {
                self.lapse(now, out);
            }
            State::Holding { token, backed, last_asked } => {
                let Some(backed) = self.latest_backed(Some(backed)) else { return };
                self.state = State::Holding { token, backed, last_asked };
                out.push(HolderEvent::Extended {
                    until: self.deadline(backed),
                    took: now - backed,
                });
            }
            _ => {}
        }
    }

    fn count_refusal(&mut self, now: Time, wait: Duration, out: &mut Vec<HolderEvent>) {
        let may_grant = |name: &Name| self.find(name).map_or(true, |at| self.votes[at].1.granted);
        let is_hopeless = !self.quorum.may_be_met(may_grant);
        let wait = match self.slot {
            Slot::Session(_) if self.is_struggling() => self.pause(),
            Slot::Session(_) => wait.min(self.pause()),
            _ if matches!(self.state, State::Asking { is_vacated: true, .. }) => Duration::ZERO,
            _ if is_hopeless => wait.min(LONGEST_WAIT),
            _ => wait,
        };
        if let State::Asking { retry, .. } = &mut self.state {
            *retry = (*retry).min(now + wait);
            if is_hopeless {
                let retry = *retry;
                self.stand_back(now, retry, out);
            }
        }
    }

    /// Only voters hear of a session's release, so whoever wants one must keep asking. The pause
    /// varies, or a restarted node and the arbiter could split the votes between them for ever.
    fn pause(&self) -> Duration {
        let mut hasher = DefaultHasher::new();
        (self.me.incarnation, self.highest).hash(&mut hasher);
        self.timing.lease / 64 * (4 + (hasher.finish() % 13) as u32)
    }

    /// The latest moment, if it is `after` the given one, such that a majority has granted a request
    /// made then or later.
    fn latest_backed(&self, after: Option<Time>) -> Option<Time> {
        let is_news = |(_, word): &&(VoterId, Word)| word.granted && Some(word.asked) > after;
        let news = self.votes.iter().filter(is_news);
        if news.clone().count() < self.quorum.voters.majority() {
            return None;
        }
        let mut moments: Vec<Time> = news.clone().map(|(_, word)| word.asked).collect();
        moments.sort_unstable_by_key(|&asked| Reverse(asked));
        moments.dedup();
        moments.into_iter().find(|&moment| {
            let since = news.clone().filter(|(_, word)| word.asked >= moment);
            self.quorum.is_met_by(since.map(|(voter, _)| voter))
        })
    }

    fn send_renewal(&mut self, now: Time, retry: bool, out: &mut Vec<HolderEvent>) {
        if let State::Holding { token, backed, .. } = self.state {
            self.state = State::Holding { token, backed, last_asked: now };
            out.push(self.ask(now, Kind::Renew { retry }, token));
        }
    }

    fn stand_back(&mut self, now: Time, until: Time, out: &mut Vec<HolderEvent>) {
        self.release(now, out);
        if now < until {
            self.state = State::Waiting { until };
        }
    }

    fn lapse(&mut self, now: Time, out: &mut Vec<HolderEvent>) {
        out.push(HolderEvent::Lapsed);
        self.release(now, out);
    }

    fn ask(&self, now: Time, kind: Kind, token: u64) -> HolderEvent {
        HolderEvent::Ask(Request {
            slot: self.slot.clone(),
            kind,
            holder: self.me.clone(),
            token,
            lasts: self.timing.binding(),
            asked: now,
            quorum: self.quorum.id,
        })
    }
}
