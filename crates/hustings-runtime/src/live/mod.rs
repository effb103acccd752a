//! The real clock: nodes run at once, on however many threads the runtime has.
//!
//! Nodes send straight to each other's channels. Only what must wait, such as a delayed message or
//! a timer, goes by way of the scheduler's task.
//!
//! The run is over when nothing is *pending*. An input is pending from before it is posted until
//! its handler has returned and all that it sent is pending in turn.

mod node;
mod scheduler;
mod shared;

use std::ops::Range;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures::future::{Either, select};
use hustings_core::Protocol;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use self::node::Runner;
use self::scheduler::Scheduler;
use self::shared::Shared;
use crate::events::lock;
use crate::task::Tasks;
use crate::{Plan, Record};

/// Runs `machines` on the real clock, each as a task of the current tokio runtime. Delays, timers,
/// late starts and faults need that runtime to have its time driver enabled.
///
/// Dropping the future ends the tasks. It gives `None` if the runtime cannot see the run through.
pub async fn run_live<P: Protocol>(plan: Plan, machines: Vec<P>) -> Option<Record> {
    let (channels, inboxes): (_, Vec<_>) =
        machines.iter().map(|_| mpsc::unbounded_channel()).unzip();
    let (scheduler, requests) = mpsc::unbounded_channel();
    let shared = Arc::new(Shared::new(&plan, channels, scheduler));
    let scheduler = Scheduler::new(Arc::clone(&shared), &plan);
    shared.settle_pending();

    let mut first_states = plan.first_states(&machines);
    let (tasks, mut running) =
        (Tasks::new(), Running { shared: &shared, nodes: 0..machines.len() });
    for (index, (machine, inbox)) in machines.into_iter().zip(inboxes).enumerate() {
        let runner = Runner::new(index, machine, first_states.take(index), Arc::clone(&shared));
        tasks.spawn(runner, inbox);
    }
    let mut clock = JoinSet::new();
    clock.spawn(scheduler.serve(requests));
    // The scheduler leaves early only by a panic, as tokio's timers do without a time driver.
    if let Either::Right(_) = select(pin!(shared.ended.notified()), pin!(clock.join_next())).await {
        return None;
    }
    clock.shutdown().await;
    tasks.stop(&mut running.nodes, |node| shared.dismiss(node)).await;

    let mut tally = std::mem::take(&mut *lock(&shared.tally));
    tally.used_ports = shared.used_ports.iter().map(|used| used.load(Ordering::Relaxed)).collect();
    let ending = lock(&shared.ending).take()?;
    Some(Record { ending, tally, virtual_time: None, trace_hash: None })
}

/// Stops the nodes that still run, if the run is dropped.
struct Running<'a, M> {
    shared: &'a Shared<M>,
    nodes: Range<usize>,
}

impl<M> Drop for Running<'_, M> {
    fn drop(&mut self) {
        self.shared.abandon();
        self.nodes.by_ref().for_each(|node| self.shared.dismiss(node));
    }
}
