//! This node's session with the voters, and what it tells the arbiter of its calls.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::bid::Bid;
use super::stream::Stream;
use super::view::NodeView;
use crate::io::{CallEvent, Extension, Loss, Refusal, Scope};
use crate::lease::{Answer, Holder, HolderEvent, Quorum, Slot};
use crate::limit::Limit;
use crate::message::{Body, KeyInfo, KeyMessage, Segment, ToArbiter, ToSession};
use crate::outbox::{Outbox, Report, To};
use crate::peer::{CallId, Peer};
use crate::rule::Rule;
use crate::store_io::WatchUpdate;
use crate::time::Time;

/// A session without calls is kept for this many leases, since a new one costs a disk write.
const IDLE_LEASES: u32 = 10;

#[derive(Debug)]
pub(super) struct Session {
    slot: Slot,
    lease: Duration,
    bid: Bid,
    /// Each call, as a new arbiter would be told of it.
    calls: BTreeMap<CallId, ToArbiter>,
    /// The calls whose end is to be confirmed, each with how many items the arbiter must have had.
    ending: VecDeque<(u64, CallId)>,
    /// The latest arbiter that it has heard of.
    term: u64,
    attachment: Option<Attachment>,
    /// When to close the session, if it has no calls by then.
    close_at: Time,
}

/// The stream between this session and the arbiter of `term`.
#[derive(Debug)]
struct Attachment {
    arbiter: Peer,
    knows_limits: bool,
    session: u64,
    stream: Stream<ToArbiter>,
    /// Those that a watch has heard of so far, of the key that it is being told of.
    holders: Vec<KeyInfo>,
}

fn is_held(call: &ToArbiter) -> bool {
    matches!(call, ToArbiter::Holds { .. })
}

fn has_limit(call: &ToArbiter) -> bool {
    matches!(call, ToArbiter::Holds { limit, .. } | ToArbiter::Acquire { limit, .. } if *limit > Limit::ONE)
}

impl Session {
    pub(super) fn new(slot: Slot, holder: Holder, lease: Duration) -> Self {
        let (bid, (calls, ending, term, attachment)) = (Bid::new(holder), Default::default());
        Self { slot, lease, bid, calls, ending, term, attachment, close_at: Time::NEVER }
    }

    pub(super) fn holder(&self) -> &Holder {
        &self.bid.holder
    }

    pub(super) fn begin(&mut self, id: CallId, call: ToArbiter, out: &mut Outbox) {
        match &mut self.attachment {
            Some(Attachment { knows_limits: false, .. }) if has_limit(&call) => {
                return out.report(id, CallEvent::Refused(Refusal::OldArbiter));
            }
            Some(attachment) => attachment.stream.push(call.clone()),
            None => {}
        }
        self.calls.insert(id, call);
        self.close_at = Time::NEVER;
    }

    /// A grant may be on its way to a call that was still waiting. The arbiter hears of the end
    /// after it made that grant, and so takes the key back.
    pub(super) fn end(&mut self, now: Time, id: CallId, confirm: bool, out: &mut Outbox) {
        let ended = self.forget(now, id).filter(|call| is_held(call) || Rule::HandBack.holds());
        match &mut self.attachment {
            Some(Attachment { stream, .. }) if ended.is_some() => {
                stream.push(ToArbiter::End { call: id });
                stream.is_urgent |= confirm;
                self.ending.extend(confirm.then_some((stream.pushed(), id)));
            }
            _ if confirm => out.report(id, CallEvent::Done),
            _ => {}
        }
    }

    fn forget(&mut self, now: Time, id: CallId) -> Option<ToArbiter> {
        let call = self.calls.remove(&id)?;
        if self.calls.is_empty() {
            self.close_at = now + IDLE_LEASES * self.lease;
        }
        Some(call)
    }

    /// Confirms the ends that the arbiter has had, if it has had this many `items`.
    fn confirm(&mut self, items: u64, out: &mut Outbox) {
        while let Some(&(_, call)) = self.ending.front().filter(|&&(needed, _)| needed <= items) {
            self.ending.pop_front();
            out.report(call, CallEvent::Done);
        }
    }

    pub(super) fn close(&mut self, now: Time, out: &mut Outbox) {
        self.lose(now, out);
        self.close_at = Time::NEVER;
        self.drive(now, out, |holder, events| holder.release(now, events));
    }

    pub(super) fn handle_quorum(
        &mut self,
        now: Time,
        quorum: &Quorum,
        is_new_cluster: bool,
        out: &mut Outbox,
    ) {
        self.drive(now, out, |holder, events| holder.handle_quorum(now, quorum.clone(), events));
        if is_new_cluster {
            self.term = 0;
        }
    }

    pub(super) fn start_over(&mut self, now: Time, out: &mut Outbox) {
        self.drive(now, out, |holder, events| holder.start_over(now, events));
    }

    pub(super) fn handle_answer(&mut self, now: Time, answer: &Answer, out: &mut Outbox) {
        self.drive(now, out, |holder, events| holder.handle_answer(now, answer, events));
    }

    /// The arbiter of `term` asks for a report.
    ///
    /// The report must be the whole truth for as long as the session lasts. So it is made only while
    /// the session is valid, and from then on the grants of earlier arbiters, which may still be on
    /// their way, are dropped.
    pub(super) fn handle_attach(
        &mut self,
        now: Time,
        arbiter: &Peer,
        term: u64,
        knows_limits: bool,
        out: &mut Outbox,
    ) {
        let is_new = term > self.term || term == self.term && self.attachment.is_none();
        let Some(session) = self.holder().token(now).filter(|_| is_new) else { return };
        if !knows_limits && !self.give_up_limits(now, out) {
            return;
        }
        let mut stream = Stream::new(self.lease);
        let (held, open): (Vec<_>, Vec<_>) = self.calls.values().cloned().partition(is_held);
        for call in held.into_iter().chain([ToArbiter::Reported]).chain(open) {
            if let ToArbiter::Watch { call, .. } = call {
                out.report(call, CallEvent::Watch(WatchUpdate::Reset));
            }
            stream.push(call);
        }
        // This arbiter grants nothing before it has the report, which leaves those keys out.
        self.confirm(u64::MAX, out);
        let (arbiter, holders) = (arbiter.clone(), Vec::new());
        self.term = term;
        self.attachment = Some(Attachment { arbiter, knows_limits, session, stream, holders });
    }

    /// Refuses the waiting calls that have a limit, and recalls the grants. Returns whether none is
    /// left.
    ///
    /// An arbiter that knows no limits would remember only one holder of a key, and give the key to a
    /// writer when that one frees it. So it gets no report until then, and grants nothing meanwhile.
    fn give_up_limits(&mut self, now: Time, out: &mut Outbox) -> bool {
        let limited = self.calls.iter().filter(|(_, call)| has_limit(call));
        for (id, is_held) in Vec::from_iter(limited.map(|(&id, call)| (id, is_held(call)))) {
            if is_held {
                out.reports.push_back(Report::Recall(id, Loss::OldVoter));
            } else {
                self.end(now, id, false, out);
                out.report(id, CallEvent::Refused(Refusal::OldArbiter));
            }
        }
        !self.calls.values().any(has_limit)
    }

    pub(super) fn handle_segment(
        &mut self,
        now: Time,
        term: u64,
        session: u64,
        segment: Segment<ToSession>,
        out: &mut Outbox,
    ) {
        let received = segment.received;
        let items = match &mut self.attachment {
            _ if self.bid.holder.token(now) != Some(session) => return,
            Some(attachment) if term == self.term => attachment.stream.receive(now, segment),
            Some(_) if !Rule::DropOlderTerms.holds() => segment.items,
            _ => return,
        };
        self.confirm(received, out);
        items.into_iter().for_each(|item| self.read(now, item, out));
    }

    fn read(&mut self, now: Time, item: ToSession, out: &mut Outbox) {
        let (ToSession::Granted { call: id, .. }
        | ToSession::Busy { call: id, .. }
        | ToSession::Refused { call: id, .. }
        | ToSession::Changed { call: id, .. }
        | ToSession::UpToDate { call: id }) = item;
        let mut holders = Vec::new();
        if let (ToSession::Changed { info, has_more, .. }, Some(attachment)) =
            (&item, &mut self.attachment)
        {
            attachment.holders.extend(info.clone());
            if *has_more {
                return;
            }
            holders = std::mem::take(&mut attachment.holders);
        }
        let Some(call) = self.calls.get_mut(&id) else { return };
        let event = match (item, &*call) {
            (ToSession::Granted { token, .. }, ToArbiter::Acquire { key, value, limit, .. }) => {
                let (key, value, limit) = (key.clone(), value.clone(), *limit);
                *call = ToArbiter::Holds { call: id, key, value, limit, token };
                CallEvent::Granted(token)
            }
            (ToSession::Busy { holder, .. }, ToArbiter::Acquire { .. }) => {
                CallEvent::Refused(Refusal::Busy(holder))
            }
            (ToSession::Refused { limit, .. }, ToArbiter::Acquire { .. }) => {
                CallEvent::Refused(Refusal::Limit(limit))
            }
            (ToSession::Changed { key, .. }, ToArbiter::Watch { .. }) => {
                CallEvent::Watch(WatchUpdate::Key(key, holders))
            }
            (ToSession::UpToDate { .. }, ToArbiter::Watch { .. }) => {
                CallEvent::Watch(WatchUpdate::UpToDate)
            }
            _ => return,
        };
        if let CallEvent::Refused(_) = event {
            self.forget(now, id);
        }
        out.report(id, event);
    }

    pub(super) fn wake_at(&self) -> Time {
        let stream = self.attachment.as_ref().map_or(Time::NEVER, |each| each.stream.wake_at());
        self.holder().wake_at().min(stream).min(self.close_at)
    }

    /// Opens, renews or closes the session, and sends what is due.
    pub(super) fn advance(&mut self, now: Time, view: NodeView<'_>, out: &mut Outbox) {
        self.drive(now, out, |holder, events| holder.handle_timeout(now, events));
        if now >= self.close_at {
            self.close(now, out);
        } else if self.holder().is_idle() && !self.calls.is_empty() {
            self.bid.holder.learn(view.highest(&self.slot));
            self.drive(now, out, |holder, events| holder.acquire(now, events));
        }
        let Some(Attachment { arbiter, session, stream, .. }) = &mut self.attachment else {
            return;
        };
        while let Some(segment) = stream.poll(now) {
            let to = match stream.is_stalled() {
                true => To::Name { name: arbiter.name.clone(), retry: true },
                false => To::Peer(arbiter.clone()),
            };
            out.post(
                to,
                Body::Keys(KeyMessage::ToArbiter { term: self.term, session: *session, segment }),
            );
        }
    }

    /// The session is over, and so are the calls that held keys under it.
    fn lose(&mut self, now: Time, out: &mut Outbox) {
        self.attachment = None;
        self.confirm(u64::MAX, out);
        out.reports.push_back(Report::Lost(Scope::Keys));
        let held = self.calls.iter().filter(|(_, call)| is_held(call));
        for id in Vec::from_iter(held.map(|(&id, _)| id)) {
            self.forget(now, id);
        }
    }

    fn drive(
        &mut self,
        now: Time,
        out: &mut Outbox,
        act: impl FnOnce(&mut Holder, &mut Vec<HolderEvent>),
    ) {
        let extended =
            |until| Report::Extended(Extension { scope: Scope::Keys, until, took: None });
        // The arbiter learns of a session from its renewals, and may be a voter to which no route is
        // known. So until it has answered, every renewal but the first floods.
        self.bid.floods_renewals = self.attachment.as_ref().is_none_or(|it| it.stream.is_stalled());
        match self.bid.drive(out, act) {
            Some(HolderEvent::Won { until, .. }) => {
                out.reports.push_back(extended(until));
                self.bid.floods_renewals = false;
                self.bid.drive(out, |holder, events| holder.renew(now, events));
            }
            Some(HolderEvent::Extended { until, .. }) => out.reports.push_back(extended(until)),
            Some(HolderEvent::Lapsed) => self.lose(now, out),
            _ => {}
        }
    }
}
