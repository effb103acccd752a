//! The sessions that an arbiter knows of: its stream to each, and how it learns that one is over.

use std::collections::{BTreeMap, BTreeSet};

use super::stream::Stream;
use crate::declaration::Declaration;
use crate::lease::Holder;
use crate::message::{Key, ToSession};
use crate::peer::{CallId, Name, Peer};
use crate::time::Time;

/// What an arbiter knows of the slot of one name.
#[derive(Debug)]
pub(super) struct Tenant {
    pub(super) session: Option<Attached>,
    /// The keys that it may hold from an earlier arbiter, until it has finished its report.
    pub(super) awaited: Option<Declaration>,
    /// When its lease will have run out, for all that the arbiter has heard.
    pub(super) overdue_at: Time,
    /// When to ask it again for the report that is awaited.
    pub(super) ask_at: Time,
    /// Tries to win the slot, once it is overdue.
    pub(super) rival: Option<Box<Holder>>,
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
    tenants: BTreeMap<Name, Tenant>,
    timers: BTreeSet<(Time, Name)>,
    /// The tenants that may have something to send.
    pub(super) touched: BTreeSet<Name>,
}

impl Roster {
    pub(super) fn get(&mut self, name: &Name) -> Option<&mut Tenant> {
        self.tenants.get_mut(name)
    }

    pub(super) fn session(&mut self, name: &Name) -> Option<&mut Attached> {
        self.get(name)?.session.as_mut()
    }

    /// The tenant of `name`, which is not overdue before `overdue_at`.
    pub(super) fn touch(&mut self, name: &Name, overdue_at: Time) -> &mut Tenant {
        self.touched.insert(name.clone());
        let tenant = self.tenants.entry(name.clone()).or_insert_with(|| {
            let (ask_at, timer) = (Time::NEVER, Time::NEVER);
            Tenant { session: None, awaited: None, overdue_at, ask_at, rival: None, timer }
        });
        tenant.overdue_at = tenant.overdue_at.max(overdue_at);
        tenant
    }

    /// The slot of `name` has been released. If that is a session that has yet to report, it never
    /// will, so the arbiter should try to win the slot at once.
    pub(super) fn hasten(&mut self, name: &Name, now: Time) {
        if let Some(tenant) = self.get(name).filter(|tenant| tenant.session.is_none()) {
            tenant.overdue_at = now;
            // One that struggles keeps to its own pauses, or it would follow each failed attempt of
            // the session in step, and spoil the next.
            let eager = tenant.rival.iter_mut().filter(|rival| !rival.is_struggling());
            eager.for_each(|rival| rival.handle_vacancy(now));
            self.touched.insert(name.clone());
        }
    }

    pub(super) fn remove(&mut self, name: &Name) -> Option<Tenant> {
        let tenant = self.tenants.remove(name)?;
        self.timers.remove(&(tenant.timer, name.clone()));
        Some(tenant)
    }

    pub(super) fn names(&self) -> Vec<Name> {
        self.tenants.keys().cloned().collect()
    }

    /// Makes sure that `name` is looked at again in time. To look too soon is harmless.
    pub(super) fn schedule(&mut self, name: &Name) {
        let Some(tenant) = self.tenants.get_mut(name) else { return };
        let slot = tenant.rival.as_ref().map_or(tenant.overdue_at, |rival| rival.wake_at());
        let stream = tenant.session.as_ref().map_or(tenant.ask_at, |each| each.stream.wake_at());
        if slot.min(stream) < tenant.timer {
            self.timers.remove(&(tenant.timer, name.clone()));
            tenant.timer = slot.min(stream);
            self.timers.insert((tenant.timer, name.clone()));
        }
    }

    pub(super) fn wake_at(&self) -> Time {
        self.timers.first().map_or(Time::NEVER, |&(at, _)| at)
    }

    /// Touches the tenants that are due.
    pub(super) fn handle_timeout(&mut self, now: Time) {
        while self.wake_at() <= now
            && let Some((_, name)) = self.timers.pop_first()
        {
            self.get(&name).into_iter().for_each(|tenant| tenant.timer = Time::NEVER);
            self.touched.insert(name);
        }
    }
}
