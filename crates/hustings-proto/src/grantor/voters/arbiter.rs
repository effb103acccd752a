//! One term of an arbiter: rebuilding the table of keys, and then serving it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::awaited::Awaited;
use super::bid::Bid;
use super::roster::{Attached, Roster};
use super::stream::{Stream, resend_after};
use super::survey::Survey;
use super::table::{Claim, Ruling, Table};
use super::view::NodeView;
use super::watches::Watches;
use crate::declaration::Declaration;
use crate::lease::{Answer, Holder, HolderEvent, Kind, Quorum, Request, Slot, TOKEN_BLOCK, Timing};
use crate::message::{Body, Key, KeyMessage, Listed, Segment, ToArbiter, ToSession};
use crate::outbox::{Outbox, To};
use crate::peer::{Name, Peer};
use crate::rule::Rule;
use crate::time::Time;

#[derive(Debug)]
pub(super) struct Arbiter {
    /// As whom it wins the slots of sessions. That is not this run's own identity, or voters would
    /// take it for the holder of this node's own session.
    evictor: Peer,
    timing: Timing,
    quorum: Quorum,
    term: u64,

    /// What is left of its block.
    tokens: Range<u64>,
    /// A key is served once there is no survey, and no awaited session could hold it.
    survey: Option<Survey>,
    awaited: Awaited,
    /// The keys whose claims have changed before they could be served, by their checksums.
    backlog: BTreeMap<u32, BTreeSet<Key>>,
    /// Watches wait until then for sessions that have declared their keys. After that they leave out
    /// what a silent one may hold, or one dead client would hold them all up.
    watches_wait_until: Time,
    roster: Roster,
    table: Table,
    watches: Watches,
}

impl Arbiter {
    pub(super) fn new(me: &Peer, timing: Timing, quorum: Quorum, term: u64) -> Self {
        Self {
            evictor: Peer::new(me.name.clone(), !me.incarnation),
            timing,
            quorum,
            term,
            tokens: term..term.saturating_add(TOKEN_BLOCK),
            survey: Rule::Rebuild.holds().then(Survey::new),
            awaited: Awaited::default(),
            backlog: BTreeMap::new(),
            watches_wait_until: Time::NEVER,
            roster: Roster::default(),
            table: Table::default(),
            watches: Watches::default(),
        }
    }

    pub(super) fn is_out_of_tokens(&self) -> bool {
        self.tokens.is_empty()
    }

    fn serves_watches(&self) -> bool {
        let waits = self.awaited.has_declared() && self.watches_wait_until != Time::NEVER;
        self.survey.is_none() && !self.awaited.has_undeclared() && !waits
    }

    pub(super) fn handle_quorum(&mut self, now: Time, quorum: &Quorum, out: &mut Outbox) {
        self.quorum = quorum.clone();
        for name in self.roster.names() {
            self.drive(now, &name, out, |eviction, events| {
                eviction.handle_quorum(now, quorum.clone(), events);
            });
        }
    }

    /// Takes note of what the session of `name` asks the voters, of which the arbiter is one.
    pub(super) fn handle_request(
        &mut self,
        now: Time,
        name: &Name,
        request: &Request,
        out: &mut Outbox,
    ) {
        let is_attached =
            |each: &Attached| (&each.peer, each.token) == (&request.holder, request.token);
        match request.kind {
            // Until the survey is over, it could not tell a report that counts from one that is late.
            Kind::Renew { .. } if self.survey.is_none() => {
                let entry = self.roster.touch(name, now + request.lasts);
                if entry.session.as_ref().is_none_or(|each| each.token < request.token) {
                    let attach =
                        Body::Keys(KeyMessage::Attach { term: self.term, knows_limits: true });
                    out.post(To::Peer(request.holder.clone()), attach);
                }
            }
            // This node's own session reaches the voters as well as the arbiter does, so it can be left
            // to win its slot. The two would only take each other's votes.
            Kind::Acquire
                if *name == self.evictor.name
                    && self.roster.get(name).is_some()
                    && request.holder.incarnation == !self.evictor.incarnation =>
            {
                self.roster.touch(name, now + self.timing.lease / 2);
            }
            // A holder stops before it releases, so this frees all of the session's keys.
            Kind::Release if self.roster.session(name).is_some_and(|each| is_attached(each)) => {
                self.remove(name);
            }
            Kind::Release if request.holder != self.evictor => match &mut self.survey {
                Some(survey) => _ = survey.released.insert(name.clone()),
                None => self.roster.hasten(name, now),
            },
            _ => {}
        }
    }

    pub(super) fn handle_answer(
        &mut self,
        now: Time,
        name: &Name,
        answer: &Answer,
        out: &mut Outbox,
    ) {
        if answer.holder == self.evictor {
            self.drive(now, name, out, |eviction, events| {
                eviction.handle_answer(now, answer, events);
            });
        }
    }

    pub(super) fn handle_message(&mut self, now: Time, from: &Peer, message: KeyMessage) {
        match message {
            KeyMessage::Sessions { quorum, asked, voter, covers, slots } => {
                let Some(survey) = &mut self.survey else { return };
                let is_complete = survey.has_asked(quorum, asked, &self.quorum)
                    && survey.handle_answer(now, voter, self.timing.trusted(covers), &self.quorum);
                for Listed { node, bound_for, keys } in slots {
                    let awaited = &mut self.roster.touch(&node, now + bound_for).awaited;
                    let earlier = awaited.take().inspect(|earlier| self.awaited.remove(earlier));
                    self.awaited.add(awaited.insert(keys.union(earlier.as_ref().unwrap_or(&keys))));
                }
                if let Some(survey) = self.survey.take_if(|_| is_complete) {
                    survey.released.iter().for_each(|name| self.roster.hasten(name, now));
                    for name in self.roster.names() {
                        self.roster.touch(&name, now).ask_at = Time::ZERO;
                    }
                    self.watches_wait_until = now + self.timing.lease;
                }
            }
            KeyMessage::ToArbiter { term, session, segment }
                if term == self.term && self.survey.is_none() =>
            {
                self.handle_segment(now, from, session, segment);
            }
            _ => {}
        }
    }

    fn handle_segment(&mut self, now: Time, from: &Peer, token: u64, segment: Segment<ToArbiter>) {
        let name = &from.name;
        match self.roster.session(name).map(|known| known.token) {
            Some(known) if known > token => return,
            // It has won the slot with a higher token, so the session before it is over.
            Some(known) if known < token => self.vacate(name),
            _ => {}
        }
        let is_known = self.roster.get(name).is_some();
        let entry =
            self.roster.touch(name, if is_known { now } else { now + self.timing.binding() });
        let session = entry.session.get_or_insert_with(|| {
            let stream = Stream::new(self.timing.lease);
            Attached { peer: from.clone(), token, stream, calls: BTreeMap::new() }
        });
        for item in session.stream.receive(now, segment) {
            self.read(name, item);
        }
    }

    fn read(&mut self, name: &Name, item: ToArbiter) {
        let Some(entry) = self.roster.get(name) else { return };
        let Some(session) = &mut entry.session else { return };
        let claim = |call, value, limit, wait, token| Claim {
            node: name.clone(),
            call,
            value,
            limit,
            wait,
            token,
        };
        match item {
            // A report that nobody awaits is that of a session that is over. It was true when it was
            // sent, but the key may have moved on since.
            ToArbiter::Holds { call, key, value, limit, token } => {
                if entry.awaited.is_some() || !Rule::Rebuild.holds() {
                    session.calls.insert(call, key.clone());
                    self.table.restore(key.clone(), claim(call, value, limit, true, Some(token)));
                    self.watches.touch(&key, &mut self.roster.touched);
                }
            }
            ToArbiter::Reported => {
                if let Some(keys) = entry.awaited.take() {
                    self.count_report(&keys);
                }
            }
            ToArbiter::Acquire { call, key, value, limit, wait } => {
                match self.table.enqueue(key.clone(), claim(call, value, limit, wait, None)) {
                    Ok(()) => {
                        session.calls.insert(call, key.clone());
                        self.serve(&key, false);
                    }
                    Err(limit) => session.stream.push(ToSession::Refused { call, limit }),
                }
            }
            ToArbiter::Watch { call, prefix } => {
                let keys = self.table.keys(&prefix).cloned().collect();
                self.watches.add((name.clone(), call), prefix, keys);
            }
            ToArbiter::End { call } => match session.calls.remove(&call) {
                Some(key) => {
                    self.table.remove(&key, name, call);
                    self.serve(&key, false);
                }
                None => self.watches.remove(&(name.clone(), call)),
            },
        }
    }

    /// A session that might have held `keys` has reported, or is over. Serves what waited for it.
    fn count_report(&mut self, keys: &Declaration) {
        let served_watches = self.serves_watches();
        self.awaited.remove(keys);
        let backlog: Vec<_> = match keys.checksums() {
            _ if self.awaited.has_undeclared() => return,
            None => std::mem::take(&mut self.backlog).into_values().collect(),
            Some(checksums) => checksums.iter().filter_map(|it| self.backlog.remove(it)).collect(),
        };
        backlog.iter().flatten().for_each(|key| self.serve(key, true));
        if !served_watches && self.serves_watches() {
            self.roster.touched.extend(self.roster.names());
        }
    }

    /// Follows any change to the claims on `key`.
    fn serve(&mut self, key: &Key, is_backlog: bool) {
        self.watches.touch(key, &mut self.roster.touched);
        if self.survey.is_some() || self.awaited.may_hold(key) {
            self.backlog.entry(Declaration::checksum(key)).or_default().insert(key.clone());
            return;
        }
        for (node, call, ruling) in self.table.serve(key, &mut self.tokens, is_backlog) {
            let Some(session) = self.roster.session(&node) else { continue };
            session.stream.push(match ruling {
                Ruling::Granted(token) => ToSession::Granted { call, token },
                Ruling::Busy(holder) => {
                    session.calls.remove(&call);
                    ToSession::Busy { call, holder }
                }
            });
            self.roster.touched.insert(node);
        }
    }

    /// Frees all that the session of `name` had, which is over.
    fn vacate(&mut self, name: &Name) {
        let Some(session) = self.roster.get(name).and_then(|entry| entry.session.take()) else {
            return;
        };
        for call in Vec::from_iter(self.watches.of(name).map(|(call, _)| call)) {
            self.watches.remove(&(name.clone(), call));
        }
        session.calls.iter().for_each(|(&call, key)| self.table.remove(key, name, call));
        session.calls.values().for_each(|key| self.serve(key, false));
    }

    /// The same, when the slot has no session at all.
    fn remove(&mut self, name: &Name) {
        self.vacate(name);
        if let Some(keys) = self.roster.remove(name).and_then(|entry| entry.awaited) {
            self.count_report(&keys);
        }
    }

    pub(super) fn wake_at(&self) -> Time {
        let serving = self.roster.wake_at().min(self.watches_wait_until);
        self.survey.as_ref().map_or(serving, |survey| survey.ask_at)
    }

    pub(super) fn advance(&mut self, now: Time, view: NodeView<'_>, out: &mut Outbox) {
        if let Some(survey) = &mut self.survey {
            return survey.advance(now, &self.quorum, self.timing, out);
        }
        self.roster.handle_timeout(now);
        if now >= self.watches_wait_until {
            self.watches_wait_until = Time::NEVER;
            self.roster.touched.extend(self.roster.names());
        }
        while let Some(name) = self.roster.touched.pop_first() {
            self.contest(now, &name, view, out);
            self.flush(now, &name, out);
            self.roster.schedule(&name);
        }
    }

    /// Tries to win the slot of a session that seems to have run out. That it seems so here proves
    /// nothing, since its renewals may be reaching the other voters.
    fn contest(&mut self, now: Time, name: &Name, view: NodeView<'_>, out: &mut Outbox) {
        let Some(entry) = self.roster.get(name) else { return };
        let is_overdue = now >= entry.overdue_at;
        if is_overdue && !Rule::WinSlot.holds() {
            return self.remove(name);
        } else if is_overdue {
            let slot = Slot::Session(name.clone());
            let new = || {
                Holder::new(self.evictor.clone(), slot.clone(), self.timing, self.quorum.clone())
                    .declaring(Declaration::of([]))
            };
            entry
                .eviction
                .get_or_insert_with(|| Box::new(Bid::new(new())))
                .holder
                .learn(view.highest(&slot));
        }
        self.drive(now, name, out, |eviction, events| match is_overdue {
            true => {
                eviction.handle_timeout(now, events);
                eviction.acquire(now, events);
            }
            false => eviction.release(now, events),
        });
        if let Some(entry) = self.roster.get(name).filter(|_| !is_overdue) {
            entry.eviction = None;
        }
    }

    fn drive(
        &mut self,
        now: Time,
        name: &Name,
        out: &mut Outbox,
        act: impl FnOnce(&mut Holder, &mut Vec<HolderEvent>),
    ) {
        let Some(eviction) = self.roster.get(name).and_then(|entry| entry.eviction.as_mut()) else {
            return;
        };
        eviction.drive(out, act);
        let has_won = eviction.holder.token(now).is_some();
        if has_won {
            eviction.drive(out, |holder, events| holder.release(now, events));
            self.remove(name);
        } else if eviction.holder.is_idle() {
            self.roster.touched.insert(name.clone());
        } else {
            self.roster.schedule(name);
        }
    }

    /// Sends what is due to the session of `name`.
    fn flush(&mut self, now: Time, name: &Name, out: &mut Outbox) {
        let (serves_watches, term) = (self.serves_watches(), self.term);
        let Some(entry) = self.roster.get(name) else { return };
        let Some(Attached { peer, token, stream, .. }) = &mut entry.session else {
            if now >= entry.ask_at {
                let to = To::Name { name: name.clone(), retry: entry.ask_at > Time::ZERO };
                out.post(to, Body::Keys(KeyMessage::Attach { term, knows_limits: true }));
                entry.ask_at = now + resend_after(self.timing.lease);
            }
            return;
        };
        for (call, watch) in
            self.watches.of(name).filter(|(_, watch)| serves_watches && !watch.is_up_to_date)
        {
            while stream.has_room()
                && let Some(key) = watch.changed.pop_first()
            {
                let mut holders = self.table.holders(&key);
                let last = holders.pop();
                for info in holders.into_iter().map(Some) {
                    stream.push(ToSession::Changed {
                        call,
                        key: key.clone(),
                        info,
                        has_more: true,
                    });
                }
                stream.push(ToSession::Changed { call, key, info: last, has_more: false });
            }
            if watch.changed.is_empty() {
                stream.push(ToSession::UpToDate { call });
                watch.is_up_to_date = true;
            }
        }
        while let Some(segment) = stream.poll(now) {
            let to = match stream.is_stalled() {
                true => To::Name { name: name.clone(), retry: true },
                false => To::Peer(peer.clone()),
            };
            out.post(to, Body::Keys(KeyMessage::ToSession { term, session: *token, segment }));
        }
    }
}
