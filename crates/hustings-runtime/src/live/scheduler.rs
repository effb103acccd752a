//! The task that holds inputs until they are due, so that no node needs a tokio timer of its own.

use std::collections::BTreeMap;
use std::sync::Arc;

use hustings_core::{Ending, Message, Ticks};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::shared::{Request, Shared};
use crate::Plan;
use crate::gate::Arrival;

/// When an input is due, and its place among those that are due then.
type Key = (Ticks, u64);

pub(super) struct Scheduler<M> {
    shared: Arc<Shared<M>>,
    until: Option<Ticks>,
    waiting: BTreeMap<Key, (usize, Arrival<M>)>,
    accepted: u64,
    /// Where each timer of each node was last filed.
    timers: BTreeMap<(usize, &'static str), Key>,
}

impl<M: Message> Scheduler<M> {
    /// Takes charge of the plan's faults and starts. Those of time zero go to the nodes at once,
    /// ahead of any message.
    pub(super) fn new(shared: Arc<Shared<M>>, plan: &Plan) -> Self {
        let (waiting, timers) = Default::default();
        let mut scheduler = Self { shared, until: plan.until, waiting, accepted: 0, timers };
        let faults = plan.faults.nodes.iter();
        let faults = faults.map(|&(due, node, fault)| (due, node, Arrival::Fault(fault)));
        let starts = plan.starts.iter().map(|&(due, node)| (due, node, Arrival::Start));
        for (due, node, arrival) in faults.chain(starts) {
            if due == Ticks(0) {
                scheduler.shared.post(node, arrival);
            } else if matches!(arrival, Arrival::Fault(_))
                && plan.until.is_some_and(|end| due > end)
            {
                // A pause outlasts the run. Whatever its node misses is pending by itself.
                scheduler.shared.settle_pending();
            } else {
                scheduler.hold(due, node, arrival);
            }
        }
        scheduler
    }

    pub(super) async fn serve(mut self, mut requests: mpsc::UnboundedReceiver<Request<M>>) {
        loop {
            let now = self.shared.now();
            if self.until.take_if(|until| *until < now).is_some() {
                self.shared.end(Ending::TimeUp);
            }
            let end = self.until.map(|until| Ticks(until.0 + 1));
            let request = match self.deliver_due(now).into_iter().chain(end).min() {
                Some(due) => timeout(Ticks(due.0 - now.0).duration(), requests.recv()).await,
                None => Ok(requests.recv().await),
            };
            match request {
                Ok(Some(request)) => self.accept(request),
                Ok(None) => return,
                Err(_elapsed) => {}
            }
        }
    }

    /// Posts what is due, and says when more is.
    fn deliver_due(&mut self, now: Ticks) -> Option<Ticks> {
        loop {
            let first = self.waiting.first_entry()?;
            let (due, _) = *first.key();
            if due > now {
                return Some(due);
            }
            let (node, arrival) = first.remove();
            self.shared.post(node, arrival);
        }
    }

    fn accept(&mut self, request: Request<M>) {
        match request {
            Request::Deliver { due, node, arrival } => _ = self.hold(due, node, arrival),
            Request::SetTimer { due, node, name, number } => {
                self.stop_timer(node, name);
                match due {
                    Some(due) => {
                        let key = self.hold(due, node, Arrival::Timeout(number));
                        self.timers.insert((node, name), key);
                    }
                    None => self.shared.settle_pending(),
                }
            }
            Request::StopTimers { node } => {
                while let Some((&(owner, name), _)) = self.timers.range((node, "")..).next()
                    && owner == node
                {
                    self.stop_timer(node, name);
                }
                self.shared.settle_pending();
            }
        }
    }

    fn stop_timer(&mut self, node: usize, name: &'static str) {
        let filed = self.timers.remove(&(node, name));
        if filed.and_then(|key| self.waiting.remove(&key)).is_some() {
            self.shared.settle_pending();
        }
    }

    fn hold(&mut self, due: Ticks, node: usize, arrival: Arrival<M>) -> Key {
        self.accepted += 1;
        self.waiting.insert((due, self.accepted), (node, arrival));
        (due, self.accepted)
    }
}
