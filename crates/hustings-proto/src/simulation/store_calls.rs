//! The way between the nodes and the model [store](super::store), and what goes wrong on it.

use std::time::Duration;

use super::agenda::{Arrival, Caller, Event, RunId};
use super::observer::Count;
use super::plan::LEASE;
use super::store::{Store, Watch};
use super::world::World;
use crate::io::Input;
use crate::store_io::{LEADER, RequestId, StoreAnswer, StoreCall, StoreEvent, WatchUpdate};
use crate::time::Time;

/// Where the store's own events happen.
const STORE: RunId = (usize::MAX, 0);

impl World {
    fn store_delay(&mut self, node: usize) -> Duration {
        let is_slow = self.store.flaky.contains(&node) && self.plan.dice.one_in(4);
        self.plan.dice.up_to(if is_slow { LEASE / 2 } else { self.plan.latency.1 })
    }

    fn answer_at(&mut self, at: Time, (run, id): Caller, answer: Result<StoreAnswer, String>) {
        self.agenda.at(at, run, Event::Input(Input::FromStore(StoreEvent::Answer(id, answer))));
    }

    fn answer(&mut self, caller: Caller, answer: Result<StoreAnswer, &str>) {
        let at = self.now() + self.store_delay(caller.0.0);
        self.answer_at(at, caller, answer.map_err(String::from));
    }

    pub(super) fn ask_store(&mut self, node: usize, id: RequestId, call: StoreCall) {
        let (caller, delay) = ((self.run_id(node), id), self.store_delay(node));
        if self.store.cut_off.contains(&node) {
            return self.answer(caller, Err("there is no connection"));
        } else if !self.store.flaky.contains(&node) || self.plan.dice.one_in(2) {
            return self.agenda.after(
                delay,
                STORE,
                Event::AtStore(Some(Arrival(call, Some(caller)))),
            );
        }
        // The call fails, and takes effect never, once or twice, and soon or late.
        self.observer.counts.note(Count::CallsInDoubt);
        self.answer(caller, Err("it has not answered"));
        for _ in 0..self.plan.dice.below(3) {
            let longest = self.plan.dice.pick(&[delay, LEASE / 4, 3 * LEASE]);
            let arrival = Event::AtStore(Some(Arrival(call.clone(), None)));
            self.agenda.after(self.plan.dice.up_to(longest), STORE, arrival);
        }
    }

    /// Serves a call, if one has arrived, and tells all whom the changes concern.
    pub(super) fn turn_store(&mut self, arrival: Option<Arrival>) {
        let now = self.now();
        self.settle_store();
        if let Some(Arrival(call, caller)) = arrival {
            self.agenda.tell(format_args!("store {call:?} of {caller:?}"));
            let is_cut_off =
                caller.is_some_and(|((node, _), _)| self.store.cut_off.contains(&node));
            match (self.store.serve(now, call, caller.filter(|_| !is_cut_off)), caller) {
                (_, Some(caller)) if is_cut_off => self.answer(caller, Err("the connection broke")),
                (Some(answer), Some(caller)) => self.answer(caller, Ok(answer)),
                _ => {}
            }
            self.settle_store();
        }
        for (caller, (session, claim)) in std::mem::take(&mut self.store.waits) {
            let Store { data, has_sessions, .. } = &mut self.store;
            let is_held = !*has_sessions && data.prospects(&claim) == (false, false);
            match data.row(session, &claim).map(|row| row.token) {
                Some(Some(token)) => {
                    let token = has_sessions.then_some(token);
                    self.answer(caller, Ok(StoreAnswer::Waited(token)));
                }
                None if !is_held => self.answer(caller, Ok(StoreAnswer::Waited(None))),
                _ => _ = self.store.waits.insert(caller, (session, claim)),
            }
        }
        for (caller, mut watch) in std::mem::take(&mut self.store.watches) {
            if self.hosts[caller.0.0].run.is_some() && self.run_id(caller.0.0) == caller.0 {
                self.update_watch(caller, &mut watch);
                self.store.watches.insert(caller, watch);
            }
        }
        let Store { data, grants_from, next_expiry, .. } = &mut self.store;
        let expiries = data.queues.values().flatten().map(|row| row.expires).chain([*grants_from]);
        let next = expiries.chain(data.sessions.values().copied()).filter(|&at| at > now).min();
        if let Some(next) = next.filter(|&next| next < *next_expiry || *next_expiry <= now) {
            *next_expiry = next;
            self.agenda.at(next, STORE, Event::AtStore(None));
        }
    }

    fn settle_store(&mut self) {
        self.store.settle(self.now());
        let leaders = self.store.data.holders(LEADER).into_values().flatten();
        self.observer.winners.extend(leaders.map(|leader| (leader.token, leader.holder)));
    }

    fn update_watch(&mut self, caller: Caller, watch: &mut Watch) {
        let present = self.store.data.holders(&watch.prefix);
        if watch.shown.as_ref() == Some(&present) {
            return;
        }
        let shown = watch.shown.replace(present.clone());
        let reset = shown.is_none().then_some(WatchUpdate::Reset);
        let freed = shown.into_iter().flatten().filter(|(key, _)| !present.contains_key(key));
        let held =
            present.iter().map(|(key, holders)| WatchUpdate::Key(key.clone(), holders.clone()));
        let changes = freed.map(|(key, _)| WatchUpdate::Key(key, Vec::new())).chain(held);
        watch.arrives = watch.arrives.max(self.now() + self.store_delay(caller.0.0));
        for update in reset.into_iter().chain(changes).chain([WatchUpdate::UpToDate]) {
            self.answer_at(watch.arrives, caller, Ok(StoreAnswer::Watched(update)));
        }
    }

    /// Tells the run of `node`, if it has one, whether it can reach the store.
    pub(super) fn show_connection(&mut self, node: usize) {
        if self.plan.has_store() && self.is_running(node) {
            let event = match self.store.cut_off.contains(&node) {
                true => StoreEvent::Disconnected("it is out of reach".into()),
                false => StoreEvent::Connected,
            };
            self.soon(node, Event::Input(Input::FromStore(event)));
        }
    }

    pub(super) fn cut_off_from_store(&mut self, node: usize) {
        self.store.cut_off.insert(node);
        self.show_connection(node);
        let lasting = self.store.waits.keys().chain(self.store.watches.keys());
        for caller in Vec::from_iter(lasting.filter(|caller| caller.0.0 == node).copied()) {
            self.store.cancel(caller);
            self.answer(caller, Err("the connection broke"));
        }
    }

    pub(super) fn mend_way_to_store(&mut self, node: usize) {
        self.store.flaky.remove(&node);
        if self.store.cut_off.remove(&node) {
            self.show_connection(node);
        }
    }

    /// Promotes the standby, which lacks all that has happened since it was last brought up to date.
    pub(super) fn fail_over(&mut self) {
        self.observer.counts.note(Count::StoreFailovers);
        self.store.data = self.store.standby.clone();
        self.store.grants_from = self.now() + self.plan.longest_lease();
        for node in 0..self.hosts.len() {
            self.cut_off_from_store(node);
            self.mend_way_to_store(node);
        }
        self.turn_store(None);
    }

    pub(super) fn update_standby(&mut self) {
        self.store.standby = self.store.data.clone();
    }

    /// Somebody deletes a holder's session. Its keys pass on at once, and it learns of that within
    /// its lease.
    pub(super) fn expire_early(&mut self) {
        let holders = Vec::from_iter(self.store.data.queues.values().map(|queue| queue[0].session));
        if !holders.is_empty() {
            self.observer.excused_until = self.now() + self.plan.longest_lease();
            self.store.data.end_session(self.plan.dice.pick(&holders));
            self.update_standby();
            self.turn_store(None);
        }
    }
}
