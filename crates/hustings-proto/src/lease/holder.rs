//! The holder's side of the lease: asking for it, renewing it and releasing it.

use std::cmp::Reverse;
use std::time::Duration;

use super::poll::{self, Reading};
use super::quorum::{Quorum, VoterId};
use super::request::{Answer, Kind, Request, Slot, Verdict};
use super::timing::Timing;
use crate::declaration::Declaration;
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
    /// The lease that it would like, and the one that it asks for, which voters may have shortened.
    wanted: Timing,
    timing: Timing,
    /// A shorter one still, which a voter that refuses to renew this one would grant.
    fallback: Option<Timing>,
    keys: Declaration,
    follows_clock: bool,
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
    /// Asking for the voters' clocks. It makes do with those of a bare majority from `settle` on.
    Polling {
        asked: Time,
        settle: Time,
        give_up: Time,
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
    /// The longest lease that it grants, if that is why it refused.
    longest: Option<Duration>,
    /// Its clock, in answer to a poll.
    clock: u64,
}

impl Holder {
    /// A holder that has not asked for anything yet.
    pub fn new(me: Peer, slot: Slot, timing: Timing, quorum: Quorum) -> Self {
        Self {
            me,
            slot,
            wanted: timing,
            timing,
            fallback: None,
            keys: Declaration::default(),
            follows_clock: false,
            quorum,
            highest: 0,
            votes: Vec::new(),
            attempts: 0,
            state: State::Idle,
        }
    }

    /// Whether to take at least the token that the voters' clocks give, at one more round trip.
    pub(crate) fn following_clock(self, follows_clock: bool) -> Self {
        Self { follows_clock, ..self }
    }

    /// Tells the voters which keys its sessions may hold.
    pub(crate) fn declaring(self, keys: Declaration) -> Self {
        Self { keys, ..self }
    }

    /// The length of the lease, if that is valid at `now`.
    pub(crate) fn granted(&self, now: Time) -> Option<Timing> {
        self.token(now).map(|_| self.timing)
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
        if self.is_idle() && self.follows_clock {
            let give_up = now + self.time_to_win();
            self.state = State::Polling { asked: now, settle: give_up, give_up };
            out.push(self.ask(now, Kind::Acquire, 0));
        } else if self.is_idle() {
            self.ask_for_lease(now, out);
        }
    }

    /// A lease won later than this would run out before it could be renewed.
    fn time_to_win(&self) -> Duration {
        self.timing.validity() / 2
    }

    fn ask_for_lease(&mut self, now: Time, out: &mut Vec<HolderEvent>) {
        let mut time_to_win = self.time_to_win();
        if let Slot::Session(_) = self.slot {
            // It doubles, in case the voters' disks are slow.
            time_to_win = time_to_win.min(LONGEST_WAIT * (1 << self.attempts.min(8)));
            self.attempts = self.attempts.saturating_add(1);
        }
        let token = self.next_token();
        self.learn(token);
        let give_up = now + time_to_win;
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
        if let State::Holding { .. } = self.state {
            // The voters may allow more by the next term.
            (self.timing, self.fallback) = (self.wanted, None);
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
            State::Polling { settle, .. } => settle,
            State::Asking { give_up, retry, .. } => give_up.min(retry),
            State::Holding { backed, last_asked, .. } => {
                let due = backed + self.timing.lease / 4;
                let fall_back = self.fallback(backed, last_asked).map_or(Time::NEVER, |(at, _)| at);
                due.max(last_asked + self.timing.lease / 8)
                    .min(fall_back)
                    .min(self.deadline(backed))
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
            State::Polling { give_up, .. } if now < give_up => self.count_clocks(now, out),
            State::Polling { .. } | State::Asking { retry: Time::NEVER, .. } => {
                let silent = self.quorum.names().filter(|name| self.find(name).is_err());
                out.push(HolderEvent::Unanswered(silent.cloned().collect()));
                self.release(now, out);
            }
            // With a voter silent, it has kept its votes until now. If it asked again at once, a rival
            // that does the same would never find them free.
            State::Asking { .. } if self.is_struggling() && Rule::FreeVotes.holds() => {
                self.stand_back(now, now + self.pause(), out);
            }
            State::Asking { retry, .. } => self.stand_back(now, retry, out),
            State::Holding { backed, .. } if now >= self.deadline(backed) => self.lapse(now, out),
            State::Holding { token, backed, last_asked } => {
                if let Some((_, shorter)) =
                    self.fallback(backed, last_asked).filter(|(at, _)| now >= *at)
                {
                    let backed = backed + (self.timing.validity() - shorter.validity());
                    (self.timing, self.fallback) = (shorter, None);
                    self.state = State::Holding { token, backed, last_asked };
                }
                self.send_renewal(now, last_asked > backed, out);
            }
        }
    }

    /// When to go over to a shorter lease, and to which, while a renewal has no majority.
    ///
    /// It waits until no more is left of its lease than the shorter one would give. So its deadline
    /// stays as it is, and a voter that replaces the longer grant with the shorter is bound past that.
    fn fallback(&self, backed: Time, last_asked: Time) -> Option<(Time, Timing)> {
        let shorter = self.fallback.filter(|_| last_asked > backed)?;
        let at = backed + (self.timing.validity() - shorter.validity());
        Some((at.max(last_asked + shorter.lease / 8), shorter))
    }

    /// Counts `answer`, unless it is to some other lease.
    pub fn handle_answer(&mut self, now: Time, answer: &Answer, out: &mut Vec<HolderEvent>) {
        let (token, clock) = match self.state {
            State::Asking { token, .. } | State::Holding { token, .. } => (token, 0),
            // A reading that is old could be below a token that was granted since, and forgotten.
            State::Polling { asked, give_up, .. } if answer.asked == asked && now < give_up => {
                (0, answer.clock)
            }
            _ => return,
        };
        let is_mine = (&answer.holder, &answer.slot, answer.token) == (&self.me, &self.slot, token);
        let counts = answer.quorum == self.quorum.id && self.quorum.counts(&answer.voter);
        if !is_mine || !counts || answer.asked > now {
            return;
        }
        let (granted, longest) = match answer.verdict {
            Verdict::Granted => (true, None),
            Verdict::Refused { highest, .. } => {
                self.learn(highest);
                (false, None)
            }
            Verdict::TooLong { longest } => (false, Some(longest)),
        };
        let word = Word { asked: answer.asked, granted, longest, clock };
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
            _ if token == 0 => self.count_clocks(now, out),
            Verdict::Granted => self.count_grant(now, out),
            Verdict::Refused { wait, .. } => self.count_refusal(now, wait, out),
            Verdict::TooLong { longest } if matches!(self.state, State::Holding { .. }) => {
                if longest < self.timing.lease && self.fallback.is_none_or(|it| it.lease < longest)
                {
                    self.fallback = Some(self.wanted.with_lease(longest));
                }
            }
            // The other voters may allow it, so they are given some time.
            Verdict::TooLong { .. } => {
                self.count_refusal(now, (self.timing.lease / 4).min(LONGEST_WAIT), out);
            }
        }
    }

    fn count_clocks(&mut self, now: Time, out: &mut Vec<HolderEvent>) {
        let clocks = self.votes.iter().map(|(voter, word)| (voter, word.clock)).collect();
        if let Some(Reading { token, is_settled }) = poll::read(&self.quorum, clocks)
            && let State::Polling { settle, .. } = &mut self.state
        {
            if is_settled || now >= *settle {
                self.learn(if Rule::ClockFloor.holds() { token.saturating_sub(1) } else { 0 });
                self.votes.clear();
                self.ask_for_lease(now, out);
            } else {
                *settle = (*settle).min(now + (self.timing.lease / 8).min(LONGEST_WAIT));
            }
        }
    }

    fn find(&self, name: &Name) -> Result<usize, usize> {
        self.votes.binary_search_by(|(voter, _)| voter.name.cmp(name))
    }

    /// Until when a majority's grant of the request made at `asked` may be relied on.
    fn deadline(&self, asked: Time) -> Time {
        asked + self.timing.validity()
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

    /// The longest lease that some voter who has refused would grant, if length was the only reason
    /// for any refusal. Asking for that again and again finds the longest that a majority allows.
    fn longest_allowed(&self) -> Option<Duration> {
        let refusals = self.votes.iter().filter(|(_, word)| !word.granted);
        let limits: Option<Vec<_>> = refusals.map(|(_, word)| word.longest).collect();
        limits?.into_iter().max().filter(|&longest| longest < self.timing.lease)
    }

    /// Only voters hear of a session's release, so whoever wants one must keep asking. The pause
    /// varies, or a restarted node and the arbiter could split the votes between them for ever.
    fn pause(&self) -> Duration {
        self.timing.lease / 64 * (4 + (self.me.random(self.highest) % 13) as u32)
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
        let allowed = self.longest_allowed();
        self.release(now, out);
        if let Some(lease) = allowed {
            (self.timing, self.attempts) = (self.wanted.with_lease(lease), 0);
        } else if now < until {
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
            keys: self.keys.clone(),
        })
    }
}
