//! The task that holds inputs until they are due, so that no node needs a tokio timer of its own.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use hustings_core::{Detail, Happening, Message, Packet, Ticks};
use hustings_topology::End;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::Shared;
use crate::Plan;
use crate::step::{Input, route};
use crate::transit::{Lane, Transit};

/// What a node asks of the courier. Each errand counts as pending.
pub(super) enum Errand<M> {
    Carry { from: End, message: M },
    SetTimer { node: usize, number: u32, span: Option<(Ticks, Ticks)> },
}

/// When an input is due, and its place among those that are due then.
type Key = (Ticks, u64);

pub(super) struct Courier<M> {
    shared: Arc<Shared<M>>,
    transit: Transit,
    lanes: Vec<Lane>,
    waiting: BTreeMap<Key, (usize, Input<M>)>,
    accepted: u64,
    /// Where each node's last timer was filed.
    timers: HashMap<usize, Key>,
}

impl<M: Message> Courier<M> {
    /// Takes charge of the plan's crashes and starts. Those of time zero go to the inboxes at once,
    /// ahead of any message.
    pub(super) fn new(shared: Arc<Shared<M>>, plan: &Plan) -> Self {
        let (waiting, timers) = Default::default();
        let lanes = vec![Lane::default(); if shared.direct { 0 } else { 2 * plan.network.edges() }];
        let transit = Transit::new(plan);
        let mut courier = Self { shared, transit, lanes, waiting, accepted: 0, timers };
        let crashes = plan.crashes.iter().map(|&(due, node)| (due, node, Input::Crash));
        let starts = plan.starts.iter().map(|&(due, node)| (due, node, Input::Start));
        for (due, node, input) in crashes.chain(starts) {
            if due == Ticks(0) {
                courier.shared.post(node, input);
            } else {
                courier.hold(due, node, input);
            }
        }
        courier
    }

    pub(super) async fn serve(mut self, mut errands: mpsc::UnboundedReceiver<Option<Errand<M>>>) {
        loop {
            let errand = match self.deliver_due() {
                Some(wait) => timeout(wait, errands.recv()).await,
                None => Ok(errands.recv().await),
            };
            match errand {
                Ok(Some(Some(errand))) => self.accept(errand),
                Ok(_) => return,
                Err(_elapsed) => {}
            }
        }
    }

    /// Posts what is due, and gives the time until more is.
    fn deliver_due(&mut self) -> Option<Duration> {
        let now = self.shared.now();
        loop {
            let first = self.waiting.first_entry()?;
            let (due, _) = *first.key();
            if due > now {
                return Some(Duration::from_nanos((due.0 - now.0).try_into().unwrap_or(u64::MAX)));
            }
            let (node, input) = first.remove();
            self.shared.post(node, input);
        }
    }

    fn accept(&mut self, errand: Errand<M>) {
        match errand {
            Errand::Carry { from, message } => self.carry(from, message),
            Errand::SetTimer { node, number, span } => self.set_timer(node, number, span),
        }
    }

    fn carry(&mut self, from: End, message: M) {
        let now = self.shared.now();
        let (slot, to) = route(&self.shared.network, from.node(), from.port());
        if let Some(due) = self.transit.arrival(now, &mut self.lanes[slot]) {
            self.hold(due, to.node(), Input::Message(to.port(), message));
            return;
        }
        let witness = &self.shared.witness;
        if witness.detail() >= Detail::Traffic {
            let packet = Packet::new(from.port(), &message, witness.detail());
            witness.tell(now, from.node(), Happening::Lose(packet));
        }
        self.shared.settle_pending();
    }

    fn set_timer(&mut self, node: usize, number: u32, span: Option<(Ticks, Ticks)>) {
        if self.timers.remove(&node).and_then(|key| self.waiting.remove(&key)).is_some() {
            self.shared.settle_pending();
        }
        match span.and_then(|span| self.transit.expiry(self.shared.now(), span)) {
            Some(due) => {
                let key = self.hold(due, node, Input::Timeout(number));
                self.timers.insert(node, key);
            }
            None => self.shared.settle_pending(),
        }
    }

    fn hold(&mut self, due: Ticks, node: usize, input: Input<M>) -> Key {
        self.accepted += 1;
        self.waiting.insert((due, self.accepted), (node, input));
        (due, self.accepted)
    }
}
