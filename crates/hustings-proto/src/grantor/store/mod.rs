//! Leases from an outside store: sessions, batches and retries. [`session`] has the safety argument.
//!
//! The leadership is treated as one more key. A request for a key is a *claim*. Claims go to the
//! store in batches, one batch at a time. A batch takes everything that is due when it is sent, so
//! busy callers share their round trips. If a renewal would fall due before the batch is answered,
//! the renewal is sent first.
//!
//! A claim whose call has failed is *in doubt*, since it may yet take effect, even after its
//! release. A failover of the store can also bring back a claim that was released. Either would
//! hold its key for as long as the session lasts, so each renewal has the store remove the claims
//! that are no longer open.

mod answers;
mod claims;
mod namesakes;
mod requests;
mod session;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use self::claims::{Claims, Entry};
use self::namesakes::Namesakes;
use self::requests::{Owner, Requests, Subject};
use self::session::Session;
use crate::io::{Call, CallEvent, Scope};
use crate::lease::Timing;
use crate::limit::Limit;
use crate::message::{Body, Key, KeyInfo};
use crate::outbox::{Outbox, Report, To};
use crate::peer::{CallId, Peer};
use crate::rule::Rule;
use crate::settings::Settings;
use crate::store_io::{Batch, Claim, LEADER, Renewal, SessionId, StoreCall, StoreKind};
use crate::time::Time;

/// A node keeps its place in the election through an outage that is shorter than this.
const LONGEST_SILENCE: Duration = Duration::from_secs(2);
/// A shutdown waits this long for a batch that is under way, and as long again for a store that is
/// out of reach.
const SHUTDOWN_WAIT: Duration = Duration::from_secs(1);
/// It waits this long for a store in reach to close its session. Kubernetes frees the keys one by one.
const CLOSE_WAIT: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub(crate) struct StoreGrantor {
    me: Peer,
    timing: Timing,
    advertised: Bytes,
    kind: StoreKind,
    is_connected: bool,
    requests: Requests,

    session: Option<Session>,
    sessions_opened: u64,
    /// Whether the last call about a session has failed, and is yet to be repeated.
    is_pausing: bool,
    /// The sessions that are over, each with when to close it and the claims that it may have.
    closing: Vec<(Time, SessionId, Vec<Arc<Claim>>)>,
    /// In a shutdown, when to stop waiting: for the batch while there is a session, and then for those.
    stop_at: Option<Time>,

    claims: Claims,
    batch: Pace,
    /// The highest token that this node has been granted or has watched.
    highest: u64,
    campaign: Option<CallId>,

    watches: BTreeMap<Owner, Key>,
    /// Those that are to be begun once there is a connection.
    due_watches: BTreeSet<Owner>,
    /// What the watch on the leader has shown, though perhaps not yet in full.
    leader: Option<KeyInfo>,
    namesakes: Option<Namesakes>,
    /// When the store will have been out of use for long enough to say so.
    outage_at: Time,
}

/// The latest batch, and when the next should leave.
#[derive(Debug, Default)]
struct Pace {
    numbers: Vec<u64>,
    /// How many of those are releases.
    releases: usize,
    /// How many renewals the session had begun before it.
    renewals: u64,
    sent: Time,
    took: Duration,
    /// Callers who have just been answered tend to call again at once. So the next batch waits until
    /// this many steps are due, but only for a small part of a round trip.
    expected: usize,
    wait_until: Time,
}

impl StoreGrantor {
    pub(super) fn new(settings: &Settings, kind: StoreKind) -> Self {
        let has_namesakes = kind.may_have_namesakes && !settings.is_client;
        let mut store = Self {
            me: settings.me.clone(),
            timing: settings.timing,
            advertised: settings.advertised.clone(),
            kind,
            is_connected: false,
            requests: Requests::new(kind.name, settings.timing.lease),
            session: None,
            sessions_opened: 0,
            is_pausing: false,
            closing: Vec::new(),
            stop_at: None,
            claims: Claims::default(),
            batch: Pace::default(),
            highest: settings.token_floor,
            campaign: None,
            watches: BTreeMap::new(),
            due_watches: BTreeSet::new(),
            leader: None,
            namesakes: has_namesakes.then(|| Namesakes::new(&settings.me)),
            outage_at: Time::NEVER,
        };
        store.watch(Owner::Leader, LEADER.into());
        if let Some(prefix) = store.namesakes.as_ref().map(|it| it.prefix.clone()) {
            store.watch(Owner::Namesakes, prefix);
        }
        store
    }

    /// Why the store cannot be used, while it cannot.
    pub(crate) fn fault(&self) -> Option<&str> {
        self.requests.fault().map(|(_, reason)| reason)
    }

    pub(crate) fn has_namesake(&self) -> bool {
        self.namesakes.as_ref().is_some_and(|it| it.shown_until.is_some())
    }

    pub(super) fn granted_lease(&self, _: Time) -> Option<Duration> {
        self.session.as_ref().filter(|session| session.is_open()).map(|session| session.lease)
    }

    pub(super) fn can_bid(&self) -> bool {
        self.campaign.is_none()
    }

    /// The leader's token, while this node has it.
    fn term(&self) -> Option<u64> {
        self.claims.of(Owner::User(self.campaign?))?.token
    }

    pub(super) fn begin(&mut self, id: CallId, call: Call, _: &mut Outbox) {
        let owner = Owner::User(id);
        match call {
            Call::Campaign => {
                self.campaign = Some(id);
                self.claim(owner, LEADER.into(), self.advertised.clone(), Limit::ONE, true);
            }
            Call::Acquire { key, value, limit, wait, .. } => {
                self.claim(owner, key, value, limit, wait);
            }
            Call::Watch { prefix } => self.watch(owner, prefix),
        }
    }

    fn claim(&mut self, owner: Owner, key: Key, value: Bytes, limit: Limit, wait: bool) {
        let holder = self.me.name.clone();
        let number = self.claims.add(owner, Claim { number: 0, key, holder, value, limit, wait });
        self.claims.make_due(number);
    }

    fn watch(&mut self, owner: Owner, prefix: Key) {
        self.watches.insert(owner, prefix);
        self.due_watches.insert(owner);
    }

    pub(super) fn end(&mut self, _: Time, id: CallId, confirm: bool, out: &mut Outbox) {
        let owner = Owner::User(id);
        if self.campaign == Some(id) {
            self.resign(out);
        } else if self.watches.remove(&owner).is_some() {
            self.requests.cancel(Subject::Watch(owner), out);
        }
        match self.release(owner, out) {
            Some(entry) => entry.confirm = confirm.then_some(id),
            None if confirm => out.report(id, CallEvent::Done),
            None => {}
        }
    }

    /// Ends the claim of `owner`. Returns it if the store may have heard of it, and so must be told.
    fn release(&mut self, owner: Owner, out: &mut Outbox) -> Option<&mut Entry> {
        let number = self.claims.disown(owner)?;
        self.requests.cancel(Subject::Claim(number), out);
        if self.claims.entries[&number].floor.is_none() {
            self.claims.remove(number);
        }
        self.claims.entries.get_mut(&number)
    }

    /// Forgets a claim of which the store has nothing left, or nothing that its session will keep.
    fn forget(&mut self, number: u64, out: &mut Outbox) {
        self.requests.cancel(Subject::Claim(number), out);
        if let Some(call) = self.claims.remove(number).and_then(|entry| entry.confirm)
            // In a shutdown its session may be yet to close, and the caller hears when the node has
            // stopped.
            && self.stop_at.is_none()
        {
            out.report(call, CallEvent::Done);
        }
    }

    pub(super) fn announce(&mut self, now: Time, out: &mut Outbox) {
        if let Some((token, session)) = self.term().zip(self.session.as_ref()) {
            let (lasts, value) = (session.deadline() - now, self.advertised.clone());
            out.post(To::Tree, Body::Leading { token, lasts, value });
        }
    }

    fn resign(&mut self, out: &mut Outbox) {
        if let Some(token) = self.term() {
            out.post(To::All { retry: false }, Body::Resigned { token });
        }
        self.campaign = None;
    }

    pub(super) fn close(&mut self, now: Time, _: &mut Outbox) {
        self.stop_at = Some(now + SHUTDOWN_WAIT);
        self.namesakes = None;
        self.closing.iter_mut().for_each(|(at, ..)| *at = now);
    }

    pub(super) fn is_closed(&self) -> bool {
        self.session.is_none() && self.closing.is_empty()
    }

    /// Ends the session, and every grant under it. Claims that wait carry on in the next.
    fn end_session(&mut self, close_at: Time, out: &mut Outbox) {
        let Some(session) = self.session.take() else { return };
        out.reports.push_back(Report::Lost(Scope::Keys));
        if self.term().is_some() {
            out.reports.push_back(Report::Lost(Scope::Leadership));
            self.resign(out);
        }
        self.requests.cancel(Subject::Session, out);
        self.requests.cancel(Subject::Batch, out);
        let mut sent = Vec::new();
        for number in Vec::from_iter(self.claims.entries.keys().copied()) {
            let entry = self.claims.entries.get_mut(&number).expect("it was there just now");
            sent.extend(entry.floor.take().map(|_| entry.claim.clone()));
            entry.is_renewed = false;
            if entry.owner.is_none() || entry.token.is_some() {
                self.forget(number, out);
            } else {
                self.requests.cancel(Subject::Claim(number), out);
                self.claims.make_due(number);
            }
        }
        if session.is_open() {
            self.closing.push((close_at, session.id, sent));
        }
    }

    fn deadline(&self) -> Time {
        self.session.as_ref().map_or(Time::NEVER, Session::deadline)
    }

    /// To be called before anything is granted or extended.
    fn check_deadline(&mut self, now: Time, out: &mut Outbox) {
        if now >= self.deadline() {
            self.end_session(now, out);
        }
    }

    fn lose_session(&mut self, out: &mut Outbox) {
        tracing::warn!("{} no longer has this node's key", self.kind.name);
        self.end_session(self.deadline(), out);
    }

    pub(super) fn wake_at(&self) -> Time {
        let namesake = self.namesakes.as_ref().and_then(|it| it.shown_until);
        let stop = self.stop_at.filter(|_| !self.is_closed());
        let timers = [self.deadline(), self.requests.wake_at(), self.outage_at];
        let close = self.closing.first().filter(|_| !self.requests.is_open(Subject::Close));
        let calls =
            [self.renew_at(), self.batch_at()].into_iter().filter(|_| self.stop_at.is_none());
        let calls = calls.chain(close.map(|&(at, ..)| at)).filter(|_| self.is_connected);
        timers.into_iter().chain(namesake).chain(stop).chain(calls).fold(Time::NEVER, Time::min)
    }

    fn renew_at(&self) -> Time {
        let is_busy = self.is_pausing || self.requests.is_open(Subject::Session);
        self.session.as_ref().filter(|_| !is_busy).map_or(Time::NEVER, Session::renew_at)
    }

    fn batch_at(&self) -> Time {
        let has_session = self.session.as_ref().is_some_and(Session::is_open);
        match self.claims.due() {
            _ if self.requests.is_open(Subject::Batch) || !has_session => Time::NEVER,
            0 => Time::NEVER,
            due if due >= self.batch.expected => Time::ZERO,
            _ => self.batch.wait_until,
        }
    }

    pub(super) fn advance(&mut self, now: Time, out: &mut Outbox) {
        self.check_deadline(now, out);
        while let Some(subject) = self.requests.next_retry(now) {
            match subject {
                Subject::Session => self.is_pausing = false,
                Subject::Claim(number) if self.requests.is_failing(subject) => {
                    self.claims.make_due(number);
                }
                Subject::Watch(owner) => _ = self.due_watches.insert(owner),
                _ => {}
            }
        }
        self.notice_outage(now, out);
        if let Some(stop_at) = self.stop_at {
            return self.wind_up(now, stop_at, out);
        }
        if let Some(namesakes) = &mut self.namesakes {
            if namesakes.shown_until.take_if(|until| now >= *until).is_some() {
                out.changed();
            }
            if self.claims.of(Owner::Namesakes).is_none() {
                let key = namesakes.own.clone();
                self.claim(Owner::Namesakes, key, Bytes::new(), Limit::ONE, true);
            }
        }
        if self.is_connected {
            self.keep_session(now, out);
            self.send_batch(now, out);
            self.send_close(now, out);
            while let Some(owner) = self.due_watches.pop_first() {
                if let Some(prefix) = self.watches.get(&owner) {
                    self.requests.send(
                        Subject::Watch(owner),
                        StoreCall::Watch(prefix.clone()),
                        out,
                    );
                }
            }
        }
    }

    /// A node that cannot use the store does not know who leads, and lets its neighbours bid instead.
    fn notice_outage(&mut self, now: Time, out: &mut Outbox) {
        if !matches!(self.requests.fault(), Some((Subject::Connection | Subject::Session, _))) {
            self.outage_at = Time::NEVER;
            return;
        } else if now >= self.outage_at {
            self.outage_at = Time::NEVER;
            out.reports.extend((!self.is_connected).then_some(Report::Leader(None)));
            if self.campaign.is_some() && self.term().is_none() {
                out.reports.push_back(Report::Unanswered(Vec::new()));
            }
        }
        self.outage_at = self.outage_at.min(now + LONGEST_SILENCE.min(self.timing.lease));
    }

    /// Opens a session if a claim needs one, or renews the present one if that is due.
    fn keep_session(&mut self, now: Time, out: &mut Outbox) {
        // A renewal that would fall due behind the next batch goes ahead of it.
        let has_batch = now >= self.batch_at();
        let ahead =
            if has_batch { self.batch.took.min(self.timing.lease / 16) } else { Duration::ZERO };
        let is_due = now + ahead >= self.renew_at();
        let call = match &mut self.session {
            None if self.claims.due() > 0 && !self.is_pausing => {
                self.sessions_opened += 1;
                let id = (self.me.random(self.sessions_opened) >> 1).max(1) as SessionId;
                self.session = Some(Session::new(now, id, self.timing));
                StoreCall::Open(id, self.timing.lease)
            }
            Some(session) if is_due => {
                session.begin_renewal(now);
                let Claims { entries, last, .. } = &self.claims;
                let held = entries.values().filter(|it| it.is_renewed).map(|it| it.claim.clone());
                let (open, last) = (entries.keys().copied().collect(), *last);
                let last = if Rule::RemoveClaimsInDoubt.holds() { last } else { 0 };
                StoreCall::Renew(Renewal {
                    session: session.id,
                    lease: session.lease,
                    held: held.collect(),
                    open,
                    last,
                })
            }
            _ => return,
        };
        self.requests.send(Subject::Session, call, out);
    }

    fn send_batch(&mut self, now: Time, out: &mut Outbox) {
        let Some(session) = self.session.as_ref().filter(|_| now >= self.batch_at()) else {
            return;
        };
        let [releases, claims] = self.claims.take_batch(self.kind.max_steps, self.highest);
        self.batch.numbers = releases.iter().chain(&claims).map(|claim| claim.number).collect();
        (self.batch.releases, self.batch.renewals, self.batch.sent) =
            (releases.len(), session.calls, now);
        let batch = Batch {
            session: session.id,
            lease: session.lease,
            floor: self.highest,
            releases,
            claims,
        };
        self.requests.send(Subject::Batch, StoreCall::Update(batch), out);
    }

    fn send_close(&mut self, now: Time, out: &mut Outbox) {
        if let Some((at, session, claims)) = self.closing.first()
            && now >= *at
            && !self.requests.is_open(Subject::Close)
        {
            self.requests.send(Subject::Close, StoreCall::Close(*session, claims.clone()), out);
        }
    }

    /// Closes every session, once no claim is on its way that could arrive after that.
    fn wind_up(&mut self, now: Time, stop_at: Time, out: &mut Outbox) {
        if self.session.is_some() && (!self.requests.is_open(Subject::Batch) || now >= stop_at) {
            self.end_session(now, out);
            self.stop_at = Some(now + if self.is_connected { CLOSE_WAIT } else { SHUTDOWN_WAIT });
        } else if now >= stop_at {
            self.closing.clear();
            self.requests.cancel(Subject::Close, out);
        }
        if self.is_connected {
            self.send_close(now, out);
        }
    }
}
