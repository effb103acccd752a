//! This node's session, and its calls for keys.

use std::collections::BTreeMap;
use std::mem::replace;
use std::time::Duration;

use bytes::Bytes;

use super::stream::Stream;
use crate::declaration::Declaration;
use crate::io::{KeyCall, KeyEvent, Loss, Notice, WatchUpdate};
use crate::lease::{Answer, Holder, HolderEvent, Kind, Quorum, Slot, Timing};
use crate::message::{Body, Key, KeyLimit, KeyMessage, Segment, ToArbiter, ToSession};
use crate::outbox::{Outbox, To};
use crate::peer::{CallId, Peer};
use crate::rule::Rule;
use crate::time::Time;

/// A session without calls is kept for this many leases, since a new one costs a disk write.
const IDLE_LEASES: u32 = 10;

#[derive(Debug)]
pub(super) struct Session {
    me: Peer,
    timing: Timing,
    keys: Declaration,
    /// There is none until the node is in a cluster.
    holder: Option<Holder>,
    /// Whether the known routes have failed to reach a majority, or the arbiter.
    is_unanswered: bool,
    calls: BTreeMap<CallId, Call>,
    watches: usize,
    /// The latest arbiter that it has heard of.
    term: u64,
    attachment: Option<Attachment>,
    /// When to close the session, if it has no calls by then or the node is stopping.
    close_at: Time,
    is_stopping: bool,
}

#[derive(Debug)]
enum Call {
    Waiting { key: Key, value: Bytes, wait: bool },
    Holding { key: Key, value: Bytes, token: u64 },
    Watching { prefix: Key },
}

/// The stream between this session and the arbiter of `term`.
#[derive(Debug)]
struct Attachment {
    arbiter: Peer,
    session: u64,
    stream: Stream<ToArbiter>,
}

impl Call {
    fn message(&self, call: CallId) -> ToArbiter {
        match self {
            Self::Waiting { key, value, wait } => {
                ToArbiter::Acquire { call, key: key.clone(), value: value.clone(), wait: *wait }
            }
            Self::Holding { key, value, token } => {
                ToArbiter::Holds { call, key: key.clone(), value: value.clone(), token: *token }
            }
            Self::Watching { prefix } => ToArbiter::Watch { call, prefix: prefix.clone() },
        }
    }

    fn is_held(&self) -> bool {
        matches!(self, Self::Holding { .. })
    }
}

fn tell(event: KeyEvent, out: &mut Outbox) {
    out.tell(Notice::Keys(event));
}

impl Session {
    pub(super) fn new(me: Peer, timing: Timing, keys: Declaration) -> Self {
        Self {
            me,
            timing,
            keys,
            holder: None,
            is_unanswered: false,
            calls: BTreeMap::new(),
            watches: 0,
            term: 0,
            attachment: None,
            close_at: Time::NEVER,
            is_stopping: false,
        }
    }

    /// Whether it holds its slot or is asking for it.
    pub(super) fn is_open(&self) -> bool {
        self.holder.as_ref().is_some_and(|holder| !holder.is_idle())
    }

    pub(super) fn holds_keys(&self) -> bool {
        self.calls.values().any(Call::is_held)
    }

    pub(super) fn token(&self, now: Time) -> Option<u64> {
        self.holder.as_ref()?.token(now)
    }

    pub(super) fn granted(&self, now: Time) -> Option<Timing> {
        self.holder.as_ref()?.granted(now)
    }

    pub(super) fn handle_call(&mut self, now: Time, call: KeyCall, out: &mut Outbox) {
        let (id, call) = match call {
            KeyCall::End(id) => return self.end(now, id, true),
            _ if self.is_stopping => return,
            KeyCall::Acquire { call, .. }
                if self.calls.len() - self.watches >= KeyLimit::CALLS_PER_NODE =>
            {
                return tell(KeyEvent::Refused(call, KeyLimit::Node), out);
            }
            KeyCall::Acquire { call, key, .. } if !self.keys.allows(&key) => {
                return tell(KeyEvent::Refused(call, KeyLimit::Undeclared), out);
            }
            KeyCall::Watch { call, .. } if self.watches >= KeyLimit::WATCHES_PER_NODE => {
                return tell(KeyEvent::Refused(call, KeyLimit::Watches), out);
            }
            KeyCall::Acquire { call, key, value, wait } => {
                (call, Call::Waiting { key, value, wait })
            }
            KeyCall::Watch { call, prefix } => {
                self.watches += 1;
                (call, Call::Watching { prefix })
            }
        };
        if let Some(attachment) = &mut self.attachment {
            attachment.stream.push(call.message(id));
        }
        self.calls.insert(id, call);
        self.close_at = Time::NEVER;
    }

    /// Forgets a call, and with `is_news` tells the arbiter.
    ///
    /// A grant may be on its way to a call that was still waiting. The arbiter hears of the end
    /// after it made that grant, and so takes the key back.
    fn end(&mut self, now: Time, id: CallId, is_news: bool) {
        let Some(call) = self.calls.remove(&id) else { return };
        self.watches -= usize::from(matches!(call, Call::Watching { .. }));
        if let Some(attachment) = &mut self.attachment
            && is_news
            && (call.is_held() || Rule::HandBack.holds())
        {
            attachment.stream.push(ToArbiter::End { call: id });
        }
        if self.calls.is_empty() {
            self.close_at =
                if self.is_stopping { now } else { now + IDLE_LEASES * self.timing.lease };
        }
    }

    /// Drops all calls but those that hold a key, which have the `grace` period to end.
    pub(super) fn shut_down(&mut self, now: Time, grace: Duration) {
        self.is_stopping = true;
        let open = self.calls.iter().filter(|(_, call)| !call.is_held());
        for id in Vec::from_iter(open.map(|(&id, _)| id)) {
            self.end(now, id, true);
        }
        self.close_at = if self.calls.is_empty() { now } else { now + grace };
    }

    pub(super) fn handle_quorum(
        &mut self,
        now: Time,
        quorum: &Quorum,
        is_new_cluster: bool,
        out: &mut Outbox,
    ) {
        let slot = Slot::Session(self.me.name.clone());
        self.holder.get_or_insert_with(|| {
            Holder::new(self.me.clone(), slot, self.timing, quorum.clone())
                .declaring(self.keys.clone())
        });
        self.drive(now, out, |holder, now, events| {
            holder.handle_quorum(now, quorum.clone(), events);
        });
        if is_new_cluster {
            self.term = 0;
        }
    }

    pub(super) fn start_over(&mut self, now: Time, out: &mut Outbox) {
        self.drive(now, out, Holder::start_over);
    }

    pub(super) fn handle_answer(&mut self, now: Time, answer: &Answer, out: &mut Outbox) {
        self.drive(now, out, |holder, now, events| holder.handle_answer(now, answer, events));
    }

    /// The arbiter of `term` asks for a report.
    ///
    /// The report must be the whole truth for as long as the session lasts. So it is made only while
    /// the session is valid, and from then on the grants of earlier arbiters, which may still be on
    /// their way, are dropped.
    pub(super) fn handle_attach(&mut self, now: Time, arbiter: &Peer, term: u64, out: &mut Outbox) {
        let is_new = term > self.term || term == self.term && self.attachment.is_none();
        let Some(session) = self.token(now).filter(|_| is_new) else { return };
        let mut stream = Stream::new(self.timing.lease);
        let (held, open): (Vec<_>, Vec<_>) =
            self.calls.iter().partition(|(_, call)| call.is_held());
        held.into_iter().for_each(|(&id, call)| stream.push(call.message(id)));
        stream.push(ToArbiter::Reported);
        for (&id, call) in open {
            stream.push(call.message(id));
            if let Call::Watching { .. } = call {
                tell(KeyEvent::Watch(id, WatchUpdate::Reset), out);
            }
        }
        (self.term, self.attachment) =
            (term, Some(Attachment { arbiter: arbiter.clone(), session, stream }));
    }

    pub(super) fn handle_segment(
        &mut self,
        now: Time,
        (term, session): (u64, u64),
        segment: Segment<ToSession>,
        out: &mut Outbox,
    ) {
        let items = match &mut self.attachment {
            _ if self.holder.as_ref().and_then(|holder| holder.token(now)) != Some(session) => {
                return;
            }
            Some(attachment) if term == self.term => attachment.stream.receive(now, segment),
            Some(_) if !Rule::DropOlderTerms.holds() => segment.items,
            _ => return,
        };
        items.into_iter().for_each(|item| self.read(now, item, out));
    }

    fn read(&mut self, now: Time, item: ToSession, out: &mut Outbox) {
        let (ToSession::Granted { call: id, .. }
        | ToSession::Busy { call: id, .. }
        | ToSession::Refused { call: id, .. }
        | ToSession::Changed { call: id, .. }
        | ToSession::UpToDate { call: id }) = item;
        let Some(call) = self.calls.get_mut(&id) else { return };
        let event = match (item, &*call) {
            (ToSession::Granted { token, .. }, Call::Waiting { key, value, .. }) => {
                *call = Call::Holding { key: key.clone(), value: value.clone(), token };
                KeyEvent::Granted(id, token)
            }
            (ToSession::Busy { holder, .. }, Call::Waiting { .. }) => KeyEvent::Busy(id, holder),
            (ToSession::Refused { limit, .. }, Call::Waiting { .. }) => {
                KeyEvent::Refused(id, limit)
            }
            (ToSession::Changed { key, info, .. }, Call::Watching { .. }) => {
                KeyEvent::Watch(id, WatchUpdate::Key(key, info))
            }
            (ToSession::UpToDate { .. }, Call::Watching { .. }) => {
                KeyEvent::Watch(id, WatchUpdate::UpToDate)
            }
            _ => return,
        };
        if matches!(event, KeyEvent::Busy(..) | KeyEvent::Refused(..)) {
            self.end(now, id, false);
        }
        tell(event, out);
    }

    pub(super) fn wake_at(&self) -> Time {
        let holder = self.holder.as_ref().map_or(Time::NEVER, Holder::wake_at);
        let stream = self.attachment.as_ref().map_or(Time::NEVER, |each| each.stream.wake_at());
        holder.min(stream).min(self.close_at)
    }

    /// Opens, renews or closes the session, and sends what is due. `highest` gives a token that is
    /// known to be used up in its slot.
    pub(super) fn advance(
        &mut self,
        now: Time,
        highest: impl FnOnce(&Slot) -> u64,
        out: &mut Outbox,
    ) {
        if self.calls.is_empty() && !self.is_open() {
            self.close_at = Time::NEVER;
            return;
        }
        self.drive(now, out, Holder::handle_timeout);
        if now >= self.close_at {
            self.close_at = Time::NEVER;
            self.lose(now, Loss::Stopped, out);
            self.drive(now, out, Holder::release);
        } else if let Some(holder) = self.holder.as_mut().filter(|holder| holder.is_idle())
            && !self.calls.is_empty()
        {
            holder.learn(highest(&Slot::Session(self.me.name.clone())));
            self.drive(now, out, Holder::acquire);
        }
        let Some(Attachment { arbiter, session, stream }) = &mut self.attachment else { return };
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
    fn lose(&mut self, now: Time, why: Loss, out: &mut Outbox) {
        self.attachment = None;
        tell(KeyEvent::Ended(why), out);
        let held = self.calls.iter().filter(|(_, call)| call.is_held());
        for id in Vec::from_iter(held.map(|(&id, _)| id)) {
            self.end(now, id, false);
        }
    }

    fn drive(
        &mut self,
        now: Time,
        out: &mut Outbox,
        act: impl FnOnce(&mut Holder, Time, &mut Vec<HolderEvent>),
    ) {
        let (Some(holder), mut events) = (&mut self.holder, Vec::new()) else { return };
        act(holder, now, &mut events);
        for event in events {
            match event {
                HolderEvent::Ask(request) => {
                    let retry = match request.kind {
                        Kind::Acquire => {
                            self.is_unanswered || self.holder.iter().any(Holder::is_struggling)
                        }
                        // The arbiter learns of a session from its renewals, and may be a voter to
                        // which no route is known. The first renewal gets the benefit of the doubt.
                        Kind::Renew { .. } if self.attachment.is_none() => {
                            replace(&mut self.is_unanswered, true)
                        }
                        Kind::Renew { .. } => {
                            self.attachment.iter().any(|each| each.stream.is_stalled())
                        }
                        Kind::Release => false,
                    };
                    out.ask_voters(request, retry);
                }
                HolderEvent::Won { until, .. } => {
                    tell(KeyEvent::Extended(until), out);
                    self.is_unanswered = false;
                    self.drive(now, out, Holder::renew);
                }
                HolderEvent::Extended { until, .. } => tell(KeyEvent::Extended(until), out),
                HolderEvent::Lapsed => self.lose(now, Loss::Expired, out),
                HolderEvent::Unanswered(_) => self.is_unanswered = true,
            }
        }
    }
}
