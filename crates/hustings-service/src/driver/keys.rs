//! Calls about keys. This speaks [`KeyCall`] and [`KeyEvent`] alone, whoever serves them.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::sync::Arc;

use bytes::Bytes;
use hustings_proto::{
    CallId, Input, Key, KeyCall, KeyEvent, KeyInfo, Loss, Name, Time, WatchUpdate,
};
use tokio::sync::watch;

use crate::deadline::DeadlineWriter;
use crate::error::Error;
use crate::key_space::{MEMBERS, USERS};
use crate::mailbox::{Answer, Grant, HeldKeys};
use crate::metrics::KeyMetrics;

pub(super) struct Keys {
    /// The deadline of the present session, or of the next.
    session: DeadlineWriter,
    waiting: BTreeMap<CallId, (Owner, Answer<Grant>)>,
    held: BTreeMap<CallId, Owner>,
    watches: BTreeMap<CallId, Watch>,
    is_drained: bool,
    recalls: Vec<Recall>,
    metrics: KeyMetrics,
}

/// The keys that were held when the node was drained. Later ones get a deadline of their own.
struct Recall {
    deadline: DeadlineWriter,
    calls: BTreeSet<CallId>,
    grace_ends: Time,
}

/// Only the user's keys count in the metrics.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    User,
    /// The key that says that this node is here, which is true of a drained one too.
    Member,
    Library,
}

struct Watch {
    copy: watch::Sender<HeldKeys>,
    /// Until the copy is whole for the first time.
    answer: Option<Answer<watch::Receiver<HeldKeys>>>,
    /// What has come since it was last whole, and whether that replaces it.
    changes: Vec<(Key, Option<KeyInfo>)>,
    is_reset: bool,
}

impl Keys {
    pub(super) fn new(node: &Name) -> Self {
        Self {
            session: DeadlineWriter::default(),
            waiting: BTreeMap::new(),
            held: BTreeMap::new(),
            watches: BTreeMap::new(),
            is_drained: false,
            recalls: Vec::new(),
            metrics: KeyMetrics::register(node),
        }
    }

    pub(super) fn acquire(
        &mut self,
        call: CallId,
        (key, value, wait): (Key, Bytes, bool),
        answer: Answer<Grant>,
        inputs: &mut Vec<Input>,
    ) {
        let owner = match &key {
            key if key.starts_with(MEMBERS) => Owner::Member,
            _ if self.is_drained => return drop(answer.send(Err(Error::Drained))),
            key if key.starts_with(USERS) => Owner::User,
            _ => Owner::Library,
        };
        self.waiting.insert(call, (owner, answer));
        inputs.push(Input::Keys(KeyCall::Acquire { call, key, value, wait }));
    }

    pub(super) fn watch(
        &mut self,
        call: CallId,
        prefix: Key,
        answer: Answer<watch::Receiver<HeldKeys>>,
        inputs: &mut Vec<Input>,
    ) {
        let (copy, answer) = (watch::Sender::default(), Some(answer));
        self.watches.insert(call, Watch { copy, answer, changes: Vec::new(), is_reset: false });
        inputs.push(Input::Keys(KeyCall::Watch { call, prefix }));
    }

    pub(super) fn end(&mut self, call: CallId, inputs: &mut Vec<Input>) {
        self.recalls.retain_mut(|recall| !(recall.calls.remove(&call) && recall.calls.is_empty()));
        let held = self.held.remove(&call);
        if held == Some(Owner::User) {
            self.metrics.held.decrement(1);
        }
        if held.is_some()
            || self.waiting.remove(&call).is_some()
            || self.watches.remove(&call).is_some()
        {
            inputs.push(Input::Keys(KeyCall::End(call)));
        }
    }

    /// Fails the calls that wait, ends the watches, and tells all work to stop. The machine keeps
    /// each key until its guard is dropped, or the grace period ends.
    pub(super) fn shut_down(&mut self) {
        self.waiting.clear();
        self.watches.clear();
        self.session.recall(Loss::Stopped);
    }

    /// As a drain begins, turns away the calls that wait and tells all work to stop.
    pub(super) fn set_drained(
        &mut self,
        is_drained: bool,
        grace_ends: Time,
        inputs: &mut Vec<Input>,
    ) {
        if std::mem::replace(&mut self.is_drained, is_drained) || !is_drained {
            return;
        }
        let waiting = self.waiting.iter().filter(|(_, (owner, _))| *owner != Owner::Member);
        for call in Vec::from_iter(waiting.map(|(&call, _)| call)) {
            self.fail(call, Error::Drained);
            inputs.push(Input::Keys(KeyCall::End(call)));
        }
        if self.held.values().any(|&owner| owner != Owner::Member) && !self.session.is_recalled() {
            let deadline = take(&mut self.session);
            self.session.set(deadline.reader().get());
            deadline.recall(Loss::Drained);
            self.recalls.push(Recall {
                deadline,
                calls: self.held.keys().copied().collect(),
                grace_ends,
            });
        }
    }

    /// Whether a drain still waits for a guard.
    pub(super) fn is_winding_down(&self) -> bool {
        !self.recalls.is_empty()
    }

    pub(super) fn wake_at(&self) -> Time {
        self.recalls.iter().map(|recall| recall.grace_ends).fold(Time::NEVER, Time::min)
    }

    pub(super) fn handle_timeout(&mut self, now: Time, inputs: &mut Vec<Input>) {
        // Each recall is dropped, which ends its leases, before its keys are freed.
        let overdue = self.recalls.extract_if(.., |recall| now >= recall.grace_ends);
        for call in Vec::from_iter(overdue.flat_map(|recall| recall.calls)) {
            self.end(call, inputs);
        }
    }

    /// The calls that hold no key.
    pub(super) fn unserved(&self) -> impl Iterator<Item = CallId> {
        self.waiting.keys().chain(self.watches.keys()).copied()
    }

    pub(super) fn holds_any(&self) -> bool {
        !self.held.is_empty()
    }

    pub(super) fn handle_event(&mut self, event: KeyEvent) {
        match event {
            KeyEvent::Extended(until) => {
                self.session.set(until);
                self.recalls.iter().for_each(|recall| recall.deadline.set(until));
            }
            KeyEvent::Ended(why) => self.end_session(why),
            KeyEvent::Granted(call, token) => {
                let Some((owner, answer)) = self.waiting.remove(&call) else { return };
                self.held.insert(call, owner);
                if owner == Owner::User {
                    self.metrics.held.increment(1);
                }
                let _ = answer.send(Ok(Grant { token, deadline: self.session.reader() }));
            }
            KeyEvent::Busy(call, by) => self.fail(call, Error::Busy { by: by.to_string() }),
            KeyEvent::Refused(call, limit) => self.fail(call, Error::KeyLimit(limit)),
            KeyEvent::Watch(call, update) => {
                if let Some(watch) = self.watches.get_mut(&call) {
                    watch.apply(update);
                }
            }
        }
    }

    fn end_session(&mut self, why: Loss) {
        take(&mut self.session).end(why);
        self.recalls.clear();
        let keys = take(&mut self.held).into_values().filter(|&owner| owner == Owner::User).count();
        self.metrics.held.decrement(keys as f64);
        if keys > 0 {
            tracing::warn!(keys, %why, "lost every key");
            self.metrics.lost.increment(if why == Loss::Expired { keys as u64 } else { 0 });
        }
    }

    pub(super) fn fail(&mut self, call: CallId, error: Error) {
        if let Some((_, answer)) = self.waiting.remove(&call) {
            let _ = answer.send(Err(error));
        } else if let Some(answer) = self.watches.remove(&call).and_then(|watch| watch.answer) {
            let _ = answer.send(Err(error));
        }
    }
}

impl Drop for Keys {
    fn drop(&mut self) {
        self.metrics.held.set(0);
    }
}

impl Watch {
    fn apply(&mut self, update: WatchUpdate) {
        match update {
            WatchUpdate::Reset => (self.changes, self.is_reset) = (Vec::new(), true),
            WatchUpdate::Key(key, info) => self.changes.push((key, info)),
            WatchUpdate::UpToDate => {
                let (changes, is_reset) = (take(&mut self.changes), take(&mut self.is_reset));
                self.copy.send_if_modified(|copy| {
                    let before = is_reset.then(|| take(copy));
                    let mut is_modified = false;
                    for (key, info) in changes {
                        // This copies the map only while a reader has kept the last version.
                        let held = Arc::make_mut(copy);
                        is_modified |= match info {
                            Some(info) => held.insert(key, info.clone()) != Some(info),
                            None => held.remove(&key).is_some(),
                        };
                    }
                    before.map_or(is_modified, |before| before != *copy)
                });
                if let Some(answer) = self.answer.take() {
                    let _ = answer.send(Ok(self.copy.subscribe()));
                }
            }
        }
    }
}
