//! The sessions that an arbiter knows of: its stream to each, and how it learns that one is over.

use std::collections::{BTreeMap, BTreeSet};

use super::bid::Bid;
use super::stream::Stream;
use crate::declaration::Declaration;
use crate::message::{Key, ToSession};
use crate::peer::{CallId, Name, Peer};
use crate::time::Time;

/// What an arbiter knows of the slot of one name.
#[derive(Debug)]
pub(super) struct Entry {
    pub(super) session: Option<Attached>,
    /// The keys that it may hold from an earlier arbiter, until it has finished its report.
    pub(super) awaited: Option<Declaration>,
    /// When its lease will have run out, for all that the arbiter has heard.
    pub(super) overdue_at: Time,
    /// When to ask it again for the report that is awaited.
    pub(super) ask_at: Time,
    /// Tries to win the slot, once it is overdue.
    pub(super) eviction: Option<Box<Bid>>,
    /// Its entry among the roster's timers.
    timer: Time,
}

#[derive(Debug)]
pub(super) struct Attached {
    pub(super) peer: Peer,
    pub(super) token: u64,
    pub(super) stream: Stream<ToSession>,
    /// The key of each call that holds one or waits.
    pub(super) calls: BTreeMap<CallId, Key>,
}

#[derive(Debug, Default)]
pub(super) struct Roster {
    entries: BTreeMap<Name, Entry>,
    timers: BTreeSet<(Time, Name)>,
    /// The entries that may have something to send.
    pub(super) touched: BTreeSet<Name>,
}

impl Roster {
    pub(super) fn get(&mut self, name: &Name) -> Option<&mut Entry> {
        self.entries.get_mut(name)
    }

    pub(super) fn session(&mut self, name: &Name) -> Option<&mut Attached> {
        self.get(name)?.session.as_mut()
    }

    /// The entry of `name`, which is not overdue before `overdue_at`.
    pub(super) fn touch(&mut self, name: &Name, overdue_at: Time) -> &mut Entry {
        self.touched.insert(name.clone());
        let entry = self.entries.entry(name.clone()).or_insert_with(|| {
            let (ask_at, timer) = (Time::NEVER, Time::NEVER);
            Entry { session: None, awaited: None, overdue_at, ask_at, eviction: None, timer }
        });
        entry.overdue_at = entry.overdue_at.max(overdue_at);
        entry
    }

    /// The slot of `name` has been released. If that is a session that has yet to report, it never
    /// will, so the arbiter should try to win the slot at once.
    pub(super) fn hasten(&mut self, name: &Name, now: Time) {
        if let Some(entry) = self.get(name).filter(|entry| entry.session.is_none()) {
            entry.overdue_at = now;
            // One that struggles keeps to its own pauses, or it would follow each failed attempt of
            // the session in step, and spoil the next.
            if let Some(eviction) = entry.eviction.as_mut().filter(|it| !it.holder.is_struggling())
            {
                eviction.holder.handle_vacancy(now);
            }
            self.touched.insert(name.clone());
        }
    }

    pub(super) fn remove(&mut self, name: &Name) -> Option<Entry> {
        let entry = self.entries.remove(name)?;
        self.timers.remove(&(entry.timer, name.clone()));
        Some(entry)
    }

    pub(super) fn names(&self) -> Vec<Name> {
        self.entries.keys().cloned().collect()
    }

    /// Makes sure that `name` is looked at again in time. To look too soon is harmless.
    pub(super) fn schedule(&mut self, name: &Name) {
        let Some(entry) = self.entries.get_mut(name) else { return };
        let slot =
            entry.eviction.as_ref().map_or(entry.overdue_at, |eviction| eviction.holder.wake_at());
        let stream = entry.session.as_ref().map_or(entry.ask_at, |each| each.stream.wake_at());
        if slot.min(stream) < entry.timer {
            self.timers.remove(&(entry.timer, name.clone()));
            entry.timer = slot.min(stream);
            self.timers.insert((entry.timer, name.clone()));
        }
    }

    pub(super) fn wake_at(&self) -> Time {
        self.timers.first().map_or(Time::NEVER, |&(at, _)| at)
    }

    /// Touches the entries that are due.
    pub(super) fn handle_timeout(&mut self, now: Time) {
        while self.wake_at() <= now
            && let Some((_, name)) = self.timers.pop_first()
        {
            self.get(&name).expect("a timer ends with its entry").timer = Time::NEVER;
            self.touched.insert(name);
        }
    }
}
