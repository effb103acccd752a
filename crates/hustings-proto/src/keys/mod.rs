//! Named keys, on two more kinds of [`Slot`].
//!
//! A node that wants keys holds the slot of its own name: its *session*. One renewal keeps all its
//! keys. One voter holds the slot of the *arbiter*, and keeps the table of keys and waiters in
//! memory, so taking a key is one round trip with no disk write. A key belongs to a session until
//! that frees it or is over, whatever becomes of the arbiter.
//!
//! # Why a key never has two holders
//!
//! Within one term, the arbiter grants a key only while its table shows no holder. It strikes a
//! holder out in three cases: the session has freed the key, it has released its slot, or somebody
//! has won that slot, which is the restarted node or the arbiter itself. Leases on one slot never
//! overlap, so in each case the old guard is no longer valid.
//!
//! ```text
//! old arbiter  ── grants ──┤
//! new arbiter                ├─ wins ─ asks the voters ─ hears each session ─┼── grants ──
//! a session    ──── holds its keys, and renews ─────── reports ──────────────────────────
//! ```
//!
//! Across terms, an arbiter reads its own lease's clock before each grant, so all grants of one term
//! are made before the next begins. The next grants nothing until it knows them all. A session that
//! holds a key is valid, so a majority of the voters [lists](crate::voting::Voting::list) it. For
//! each slot on those lists the new arbiter gets a report, or else wins the slot. A session that has
//! reported drops whatever an earlier arbiter still has on the way to it.
//!
//! A session may [declare](crate::Declaration) the only keys that it will ask for, and the voters list
//! those with its slot. The new arbiter then waits for its report only before it grants one of those.
//!
//! # Why its tokens rise
//!
//! Each term has a block of tokens that begins with that of its own lease, and hands them out in
//! order. It begins once a majority has renewed that lease, and a voter that renews it counts the
//! whole block as used. So the next term's block lies above it.

mod arbiter;
mod awaited;
mod office;
mod roster;
mod session;
mod stream;
mod survey;
mod table;
mod watches;

use std::time::Duration;

use self::arbiter::Arbiter;
pub(crate) use self::office::Chances;
use self::office::Office;
use self::session::Session;
use crate::io::KeyCall;
use crate::lease::{Answer, Quorum, Request, Slot, Timing};
use crate::message::KeyMessage;
use crate::outbox::Outbox;
use crate::peer::Peer;
use crate::settings::Settings;
use crate::time::Time;

/// The lease of a session or an arbiter is at most this long, since a change of voters waits it out.
pub const MAX_SESSION_LEASE: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub(crate) struct Keys {
    me: Peer,
    timing: Timing,
    follows_clock: bool,
    grace: Duration,
    cluster: Option<u64>,
    session: Session,
    /// There is none until the node is in a cluster, or once it is stopping.
    office: Option<Office>,
    is_stopping: bool,
}

impl Keys {
    pub(crate) fn new(settings: &Settings) -> Self {
        let timing = settings.timing.with_lease(settings.timing.lease.min(MAX_SESSION_LEASE));
        let (me, grace) = (settings.me.clone(), settings.grace);
        let session = Session::new(me.clone(), timing, settings.keys.clone());
        Self {
            me,
            timing,
            follows_clock: settings.follows_clock,
            grace,
            cluster: None,
            session,
            office: None,
            is_stopping: false,
        }
    }

    pub(crate) fn holds_keys(&self) -> bool {
        self.session.holds_keys()
    }

    pub(crate) fn has_session(&self) -> bool {
        self.session.is_open()
    }

    /// The tokens of its term as the arbiter and of its session.
    pub(crate) fn tokens(&self, now: Time) -> (Option<u64>, Option<u64>) {
        (self.office.as_ref().and_then(|office| office.token(now)), self.session.token(now))
    }

    /// The length of its session's lease, while that is valid.
    pub(crate) fn granted(&self, now: Time) -> Option<Timing> {
        self.session.granted(now)
    }

    pub(crate) fn handle_call(&mut self, now: Time, call: KeyCall, out: &mut Outbox) {
        self.session.handle_call(now, call, out);
    }

    pub(crate) fn handle_quorum(
        &mut self,
        now: Time,
        quorum: &Quorum,
        is_voter: bool,
        out: &mut Outbox,
    ) {
        let is_new_cluster = self.cluster.replace(quorum.id.cluster) != Some(quorum.id.cluster);
        self.session.handle_quorum(now, quorum, is_new_cluster, out);
        if !self.is_stopping {
            let new = || {
                Office::new(now, self.me.clone(), self.timing, self.follows_clock, quorum.clone())
            };
            self.office.get_or_insert_with(new).handle_quorum(now, quorum, is_voter, out);
        }
    }

    /// A majority of the voters has come into reach.
    pub(crate) fn handle_majority(&mut self, now: Time, out: &mut Outbox) {
        self.session.start_over(now, out);
    }

    fn arbiter(&mut self, now: Time) -> Option<&mut Arbiter> {
        self.office.as_mut()?.arbiter(now)
    }

    /// Takes note of what any node asks the voters about a session or the arbiter.
    pub(crate) fn handle_request(&mut self, now: Time, request: &Request, out: &mut Outbox) {
        if let Slot::Session(name) = &request.slot {
            self.arbiter(now)
                .into_iter()
                .for_each(|own| own.handle_request(now, name, request, out));
        } else if let Some(office) = &mut self.office {
            office.handle_request(now, request);
        }
    }

    pub(crate) fn handle_answer(&mut self, now: Time, answer: &Answer, out: &mut Outbox) {
        if let Slot::Session(name) = &answer.slot {
            self.session.handle_answer(now, answer, out);
            self.arbiter(now).into_iter().for_each(|own| own.handle_answer(now, name, answer, out));
        } else if let Some(office) = &mut self.office {
            office.handle_answer(now, answer, out);
        }
    }

    pub(crate) fn handle_message(
        &mut self,
        now: Time,
        from: &Peer,
        message: KeyMessage,
        out: &mut Outbox,
    ) {
        match message {
            KeyMessage::Attach { term } => self.session.handle_attach(now, from, term, out),
            KeyMessage::ToSession { term, session, segment } => {
                self.session.handle_segment(now, (term, session), segment, out);
            }
            message => {
                if let Some(arbiter) = self.arbiter(now) {
                    arbiter.handle_message(now, from, message);
                }
            }
        }
    }

    pub(crate) fn shut_down(&mut self, now: Time, out: &mut Outbox) {
        self.is_stopping = true;
        self.session.shut_down(now, self.grace);
        if let Some(mut office) = self.office.take() {
            office.resign(now, out);
        }
    }

    pub(crate) fn wake_at(&self) -> Time {
        self.office.as_ref().map_or(Time::NEVER, Office::wake_at).min(self.session.wake_at())
    }

    pub(crate) fn advance(&mut self, now: Time, chances: Chances<'_>, out: &mut Outbox) {
        self.session.advance(now, chances.highest, out);
        if let Some(office) = &mut self.office {
            office.advance(now, chances, out);
        }
    }
}
