//! Leases from the cluster's own voters. A [`Slot`] is something that the voters lease to one node
//! at a time. The leadership is one slot. Keys rest on two more kinds of slot: sessions, and the
//! arbiter.
//!
//! A node that wants keys holds the slot that bears its own name. That lease is its *session*, and
//! one renewal of it keeps all the node's keys. One voter holds the slot of the *arbiter*, and
//! keeps the table of keys and waiters in memory, so taking a key is one round trip with no disk
//! write. A key belongs to a session until the session frees it or ends, whatever becomes of the
//! arbiter.
//!
//! # Why a key never has too many holders
//!
//! A *term* is the time for which one arbiter holds its slot without a break. Within a term, the
//! arbiter grants an exclusive key only while its table shows no holder, and a shared key only
//! within the [limits](crate::limit) of the holders in its table. It removes a holder from the
//! table in three cases: the session has freed the key, the session has released its slot, or
//! somebody else has won that slot (either the same node after a restart, or the arbiter itself).
//! Leases on one slot never overlap, so in each case the old guard is no longer valid.
//!
//! ```text
//! old arbiter  ── grants ──┤
//! new arbiter                ├─ wins ─ asks the voters ─ hears each session ─┼── grants ──
//! a session    ──── holds its keys, and renews ─────── reports ──────────────────────────
//! ```
//!
//! Across terms, an arbiter checks before each grant that its own lease is still valid, so all
//! grants of one term are made before the next term begins. The next arbiter grants nothing until
//! it knows of them all. It finds them as follows. A session that holds a key is valid, so a
//! majority of the voters [lists](crate::voting::Voting::list) it. For each slot on those lists,
//! the new arbiter either gets the session's report of its keys, or wins the slot and so knows that
//! the session is over. Once a session has reported, it ignores any message from an earlier arbiter
//! that is still on its way.
//!
//! A session may [declare](crate::Declaration) the only keys that it will ask for, and the voters
//! list those with its slot. The new arbiter then needs that session's report only before it grants
//! one of the declared keys.
//!
//! # Why its tokens rise
//!
//! Each term has a block of tokens, which starts at the token of the arbiter's own lease, and the
//! arbiter hands them out in order. The term begins only once a majority has renewed that lease,
//! and a voter that renews it counts the whole block as used. So the next term's block lies above
//! this one.

mod arbiter;
mod arbiter_role;
mod awaited;
mod bid;
mod roster;
mod session;
mod stream;
mod survey;
mod table;
mod view;
mod watches;

use std::time::Duration;

use self::arbiter_role::ArbiterRole;
use self::bid::Bid;
use self::session::Session;
pub(crate) use self::view::NodeView;
use crate::io::{Call, CallEvent, Extension, Leases, Scope};
use crate::lease::{Answer, Holder, HolderEvent, Kind, Quorum, Request, Slot};
use crate::message::{Body, KeyMessage, ToArbiter};
use crate::outbox::{Outbox, Report, To};
use crate::peer::{CallId, Peer};
use crate::settings::Settings;
use crate::time::Time;

/// The lease of a session or an arbiter is at most this long, since a change of voters waits it out.
pub const MAX_SESSION_LEASE: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub(crate) struct VoterGrantor {
    me: Peer,
    /// Nothing is asked of anybody until the node is in a cluster.
    quorum: Option<Quorum>,
    leadership: Bid,
    /// The call that it bids for, and whether it has yet to ask.
    campaign: Option<CallId>,
    should_bid: bool,
    session: Session,
    /// There is none once the node is stopping.
    role: Option<ArbiterRole>,
}

impl VoterGrantor {
    pub(super) fn new(now: Time, settings: &Settings) -> Self {
        let me = settings.me.clone();
        let holder = |slot, timing| Holder::new(me.clone(), slot, timing, Quorum::default());
        let term = |slot, timing| holder(slot, timing).following_clock(settings.follows_clock);
        let short = settings.timing.with_lease(settings.timing.lease.min(MAX_SESSION_LEASE));
        let mut leadership = Bid::new(term(Slot::Leader, settings.timing));
        leadership.value = settings.advertised.clone();
        let slot = Slot::Session(me.name.clone());
        let session = holder(slot.clone(), short).declaring(settings.keys.clone());
        let session = Session::new(slot, session, short.lease);
        let role = Some(ArbiterRole::new(now, me.clone(), term(Slot::Arbiter, short), short.lease));
        Self { me, quorum: None, leadership, campaign: None, should_bid: false, session, role }
    }

    /// The leadership, the right to keep the table of keys, and the session, by their tokens.
    pub(crate) fn tokens(&self, now: Time) -> [Option<u64>; 3] {
        let arbiter = self.role.as_ref().and_then(|role| role.token(now));
        [self.leadership.holder.token(now), arbiter, self.session.holder().token(now)]
    }

    pub(super) fn granted_lease(&self, now: Time) -> Option<Duration> {
        let holders = [&self.leadership.holder, self.session.holder()];
        holders.into_iter().filter_map(|holder| Some(holder.granted(now)?.lease)).min()
    }

    pub(super) fn can_bid(&self) -> bool {
        self.quorum.is_some() && self.leadership.holder.is_idle() && !self.should_bid
    }

    pub(super) fn begin(&mut self, id: CallId, call: Call, out: &mut Outbox) {
        let call = match call {
            Call::Campaign => return (self.campaign, self.should_bid) = (Some(id), true),
            Call::Acquire { key, value, limit, wait, .. } => {
                ToArbiter::Acquire { call: id, key, value, limit, wait }
            }
            Call::Watch { prefix } => ToArbiter::Watch { call: id, prefix },
        };
        self.session.begin(id, call, out);
    }

    pub(super) fn end(&mut self, now: Time, id: CallId, confirm: bool, out: &mut Outbox) {
        if self.campaign.take_if(|campaign| *campaign == id).is_some() {
            self.should_bid = false;
            self.lead(out, |holder, events| holder.release(now, events));
        }
        self.session.end(now, id, confirm, out);
    }

    pub(super) fn announce(&mut self, now: Time, out: &mut Outbox) {
        self.lead(out, |holder, events| holder.renew(now, events));
    }

    /// The node is stopping, so another voter should keep the table of keys.
    pub(crate) fn give_up_arbiter(&mut self, now: Time, out: &mut Outbox) {
        if let Some(mut role) = self.role.take() {
            role.resign(now, out);
        }
    }

    pub(super) fn close(&mut self, now: Time, out: &mut Outbox) {
        self.session.close(now, out);
    }

    /// Sends the releases that another node would have sent, had it lived. They are as safe as those:
    /// its work has stopped, and each names one run and one token, so it can end no later lease.
    pub(crate) fn release_for(&self, now: Time, leases: Leases, out: &mut Outbox) {
        let Leases { holder, leader, arbiter, session } = leases;
        let Some(quorum) = self.quorum.as_ref().filter(|_| holder != self.me).map(|it| it.id)
        else {
            return;
        };
        let own = Slot::Session(holder.name.clone());
        for (slot, token) in [(Slot::Leader, leader), (own, session), (Slot::Arbiter, arbiter)] {
            let Some(token) = token else { continue };
            let (kind, holder, (lasts, keys)) = (Kind::Release, holder.clone(), Default::default());
            let request = Request { slot, kind, holder, token, lasts, asked: now, quorum, keys };
            out.post(To::All { retry: false }, Body::Request(request, Default::default()));
        }
    }

    pub(crate) fn handle_quorum(
        &mut self,
        now: Time,
        quorum: &Quorum,
        is_voter: bool,
        out: &mut Outbox,
    ) {
        let before = self.quorum.replace(quorum.clone());
        let is_new_cluster = before.is_none_or(|before| before.id.cluster != quorum.id.cluster);
        self.lead(out, |holder, events| holder.handle_quorum(now, quorum.clone(), events));
        self.session.handle_quorum(now, quorum, is_new_cluster, out);
        if let Some(role) = &mut self.role {
            role.handle_quorum(now, quorum, is_voter, out);
        }
    }

    /// A majority of the voters has come into reach.
    pub(crate) fn handle_majority(&mut self, now: Time, out: &mut Outbox) {
        self.session.start_over(now, out);
    }

    /// Takes note of what any node asks the voters.
    pub(crate) fn handle_request(&mut self, now: Time, request: &Request, out: &mut Outbox) {
        if request.slot == Slot::Leader && request.holder != self.me {
            self.leadership.holder.learn(request.token);
            if request.kind == Kind::Release {
                self.leadership.holder.handle_vacancy(now);
            }
        } else if let Some(role) = &mut self.role {
            role.handle_request(now, request, out);
        }
    }

    pub(crate) fn handle_answer(&mut self, now: Time, answer: &Answer, out: &mut Outbox) {
        match answer.slot {
            Slot::Leader => {
                self.lead(out, |holder, events| holder.handle_answer(now, answer, events));
            }
            Slot::Session(_) => self.session.handle_answer(now, answer, out),
            Slot::Arbiter => {}
        }
        if let Some(role) = &mut self.role {
            role.handle_answer(now, answer, out);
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
            KeyMessage::Attach { term, knows_limits } => {
                self.session.handle_attach(now, from, term, knows_limits, out);
            }
            KeyMessage::ToSession { term, session, segment } => {
                self.session.handle_segment(now, term, session, segment, out);
            }
            message => {
                if let Some(arbiter) = self.role.as_mut().and_then(|role| role.arbiter(now)) {
                    arbiter.handle_message(now, from, message);
                }
            }
        }
    }

    pub(super) fn wake_at(&self) -> Time {
        if self.quorum.is_none() {
            return Time::NEVER;
        }
        let role = self.role.as_ref().map_or(Time::NEVER, ArbiterRole::wake_at);
        role.min(self.session.wake_at()).min(self.leadership.holder.wake_at())
    }

    /// Renews the leadership, or gives up on it, if that is due.
    pub(crate) fn handle_timeout(&mut self, now: Time, out: &mut Outbox) {
        self.lead(out, |holder, events| holder.handle_timeout(now, events));
    }

    pub(super) fn advance(&mut self, now: Time, view: NodeView<'_>, out: &mut Outbox) {
        if self.quorum.is_none() {
            return;
        } else if std::mem::take(&mut self.should_bid) {
            self.leadership.holder.learn(view.highest(&Slot::Leader));
            self.lead(out, |holder, events| holder.acquire(now, events));
        }
        self.session.advance(now, view, out);
        if let Some(role) = &mut self.role {
            role.advance(now, view, out);
        }
    }

    /// Lets `act` work on the bid for the leadership, and reports what comes of that.
    fn lead(&mut self, out: &mut Outbox, act: impl FnOnce(&mut Holder, &mut Vec<HolderEvent>)) {
        let extended =
            |until, took| Report::Extended(Extension { scope: Scope::Leadership, until, took });
        match self.leadership.drive(out, act) {
            Some(HolderEvent::Won { token, until }) => {
                let call = self.campaign.expect("it bids only for a campaign");
                out.reports
                    .extend([extended(until, None), Report::Call(call, CallEvent::Granted(token))]);
            }
            Some(HolderEvent::Extended { until, took }) => {
                out.reports.push_back(extended(until, Some(took)));
            }
            Some(HolderEvent::Lapsed) => out.reports.push_back(Report::Lost(Scope::Leadership)),
            Some(HolderEvent::Unanswered(silent)) => {
                out.reports.push_back(Report::Unanswered(silent));
            }
            Some(HolderEvent::Ask(_)) | None => {}
        }
    }
}
