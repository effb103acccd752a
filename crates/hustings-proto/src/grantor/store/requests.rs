//! The calls that a store has yet to answer, and when to repeat those that have failed.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::io::Effect;
use crate::outbox::Outbox;
use crate::peer::CallId;
use crate::store_io::{RequestId, StoreCall};
use crate::time::Time;

pub(super) const FIRST_PAUSE: Duration = Duration::from_millis(10);
/// A fault that comes and goes is logged once in this time.
const QUIET: Duration = Duration::from_secs(60);

/// Whom a claim or a watch is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Owner {
    User(CallId),
    /// The watch on who leads.
    Leader,
    /// The claim and the watch that find another node with this one's name.
    Namesakes,
}

/// What a request is for, or a fault. Each has one request at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subject {
    Connection,
    Session,
    Batch,
    Claim(u64),
    Watch(Owner),
    Close,
}

#[derive(Debug)]
pub(super) struct Requests {
    store: &'static str,
    longest_pause: Duration,
    sent: u64,
    open: BTreeMap<RequestId, Subject>,
    by_subject: BTreeMap<Subject, RequestId>,
    /// Each reason, with the last pause. One call that works says nothing of another: a store that is
    /// read-only answers every watch.
    faults: BTreeMap<Subject, (String, Duration)>,
    retries: BTreeSet<(Time, Subject)>,
    /// The faults that were logged lately, and whether their end is yet to be.
    logged: BTreeMap<String, Time>,
    owes_all_clear: bool,
}

impl Requests {
    pub(super) fn new(store: &'static str, lease: Duration) -> Self {
        let longest_pause = (lease / 8).min(Duration::from_secs(1));
        let (sent, open, by_subject, faults, retries, logged, owes_all_clear) = Default::default();
        Self {
            store,
            longest_pause,
            sent,
            open,
            by_subject,
            faults,
            retries,
            logged,
            owes_all_clear,
        }
    }

    /// Why the store cannot be used, if something has failed that is still being tried.
    pub(super) fn fault(&self) -> Option<(Subject, &str)> {
        self.faults.first_key_value().map(|(&subject, (reason, _))| (subject, &**reason))
    }

    pub(super) fn is_open(&self, subject: Subject) -> bool {
        self.by_subject.contains_key(&subject)
    }

    pub(super) fn send(&mut self, subject: Subject, call: StoreCall, out: &mut Outbox) {
        self.sent += 1;
        let id = RequestId(self.sent);
        assert!(self.by_subject.insert(subject, id).is_none(), "{subject:?} has two requests");
        self.open.insert(id, subject);
        out.effects.push(Effect::AskStore(id, call));
    }

    /// What `id` was for, unless it has been cancelled. With `is_last`, no more answers will come.
    pub(super) fn answered(&mut self, id: RequestId, is_last: bool) -> Option<Subject> {
        let subject = *self.open.get(&id)?;
        if is_last {
            self.open.remove(&id);
            self.by_subject.remove(&subject);
        }
        Some(subject)
    }

    /// Gives `subject` up. That says nothing of whether the store is back.
    pub(super) fn cancel(&mut self, subject: Subject, out: &mut Outbox) {
        if let Some(id) = self.by_subject.remove(&subject) {
            self.open.remove(&id);
            out.effects.push(Effect::CancelRequest(id));
        }
        if self.faults.remove(&subject).is_some() {
            out.changed();
        }
    }

    pub(super) fn is_failing(&self, subject: Subject) -> bool {
        self.faults.contains_key(&subject) && !self.is_open(subject)
    }

    /// Like [`failed`](Self::failed), with the longest pause at once.
    pub(super) fn failed_for_long(
        &mut self,
        now: Time,
        subject: Subject,
        reason: String,
        out: &mut Outbox,
    ) {
        self.faults.insert(subject, (String::new(), self.longest_pause));
        self.failed(now, subject, reason, out);
    }

    /// Notes a fault, and has `subject` tried again after a pause that is longer than the last.
    pub(super) fn failed(&mut self, now: Time, subject: Subject, reason: String, out: &mut Outbox) {
        let last = self.faults.get(&subject).map(|&(_, pause)| pause);
        let pause = last.map_or(FIRST_PAUSE, |last| 2 * last).min(self.longest_pause);
        self.retries.insert((now + pause, subject));
        self.faults.insert(subject, (reason, pause));
        out.changed();
        self.logged.retain(|_, at| now < *at + QUIET);
        if let Some((_, error)) =
            self.fault().filter(|(_, error)| !self.logged.contains_key(*error))
        {
            tracing::warn!(error, "cannot use {}", self.store);
            self.logged.insert(error.to_owned(), now);
            self.owes_all_clear = true;
        }
    }

    pub(super) fn worked(&mut self, subject: Subject, out: &mut Outbox) {
        if self.faults.remove(&subject).is_some() {
            out.changed();
        }
        if self.faults.is_empty() && std::mem::take(&mut self.owes_all_clear) {
            tracing::info!("{} can be used again", self.store);
        }
    }

    pub(super) fn wake_at(&self) -> Time {
        self.retries.first().map_or(Time::NEVER, |&(at, _)| at)
    }

    /// The next subject whose pause is over. It may have been given up since.
    pub(super) fn next_retry(&mut self, now: Time) -> Option<Subject> {
        (now >= self.wake_at()).then(|| self.retries.pop_first())?.map(|(_, subject)| subject)
    }
}
