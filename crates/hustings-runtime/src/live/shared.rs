//! What the tasks of a run on the real clock share.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use hustings_core::{Ending, Tally, Ticks, Traffic};
use hustings_topology::Network;
use tokio::sync::{Notify, mpsc};
use tokio::time::Instant;

use crate::events::{EventSink, lock};
use crate::gate::Arrival;
use crate::transit::{Lane, Transit};
use crate::{Delay, Plan};

const PROGRESS_EVERY: u64 = 1 << 10;

/// What a node's channel carries. Tokio gives each channel room for 32 pieces of mail, so in a large
/// run a pointer saves memory and time. A node sends on in the box that it has just emptied. `None`
/// is a start, of which all nodes may have one waiting.
pub(super) type Mail<M> = Option<Box<Arrival<M>>>;

/// What a node asks of the scheduler. Each request counts as pending.
pub(super) enum Request<M> {
    Deliver { due: Ticks, node: usize, arrival: Arrival<M> },
    SetTimer { due: Option<Ticks>, node: usize, name: &'static str, number: u32 },
    StopTimers { node: usize },
}

pub(super) struct Shared<M> {
    pub(super) network: Arc<Network>,
    pub(super) seed: u64,
    pub(super) starts_when_reached: bool,
    /// Whether messages are neither delayed nor harmed, and so need no scheduler.
    pub(super) direct: bool,
    pub(super) transit: Mutex<(Transit, Vec<Lane>)>,
    pub(super) events: EventSink,
    pub(super) used_ports: Vec<AtomicBool>,
    /// Each node adds its counts as it leaves.
    pub(super) tally: Mutex<Tally>,
    pub(super) ending: Mutex<Option<Ending>>,
    pub(super) ended: Notify,
    began: Instant,
    channels: Vec<mpsc::UnboundedSender<Mail<M>>>,
    scheduler: mpsc::UnboundedSender<Request<M>>,
    pending: AtomicUsize,
    budget: u64,
    capacity: usize,
    spent: AtomicU64,
    over: AtomicBool,
}

impl<M> Shared<M> {
    /// The plan's starts and faults count as pending, and so does one more, for the caller to settle.
    pub(super) fn new(
        plan: &Plan,
        channels: Vec<mpsc::UnboundedSender<Mail<M>>>,
        scheduler: mpsc::UnboundedSender<Request<M>>,
    ) -> Self {
        let direct = plan.delay == Delay::None && plan.faults.spares_messages();
        let slots = 2 * plan.network.edges();
        let lanes = vec![Lane::default(); if direct { 0 } else { slots }];
        let by_node = vec![Traffic::default(); channels.len()];
        Self {
            network: Arc::clone(&plan.network),
            seed: plan.seed,
            starts_when_reached: plan.starts_when_reached,
            direct,
            transit: Mutex::new((Transit::new(plan), lanes)),
            events: EventSink::new(plan),
            used_ports: (0..slots).map(|_| AtomicBool::new(false)).collect(),
            tally: Mutex::new(Tally { by_node, ..Tally::default() }),
            ending: Mutex::new(None),
            ended: Notify::new(),
            began: Instant::now(),
            channels,
            scheduler,
            pending: AtomicUsize::new(plan.starts.len() + plan.faults.nodes.len() + 1),
            budget: plan.budget,
            capacity: plan.capacity,
            spent: AtomicU64::new(0),
            over: AtomicBool::new(false),
        }
    }

    pub(super) fn now(&self) -> Ticks {
        self.began.elapsed().into()
    }

    /// Posts what is already counted as pending. A task leaves only once the run is over.
    #[inline]
    pub(super) fn post(&self, node: usize, arrival: Arrival<M>) {
        self.post_mail(node, (!matches!(arrival, Arrival::Start)).then(|| Box::new(arrival)));
    }

    #[inline]
    pub(super) fn post_mail(&self, node: usize, mail: Mail<M>) {
        let _ = self.channels[node].send(mail);
    }

    pub(super) fn request(&self, request: Request<M>) {
        self.add_pending();
        let _ = self.scheduler.send(request);
    }

    #[inline]
    pub(super) fn add_pending(&self) {
        self.pending.fetch_add(1, Ordering::Relaxed);
    }

    #[inline]
    pub(super) fn settle_pending(&self) {
        if self.pending.fetch_sub(1, Ordering::AcqRel) == 1 {
            self.end(Ending::Quiescent);
        }
    }

    /// Counts messages and timeouts, and ends a run that has had too many.
    pub(super) fn charge(&self, steps: u64) {
        let spent = self.spent.fetch_add(steps, Ordering::Relaxed) + steps;
        if spent > self.budget {
            self.end(Ending::OutOfBudget(self.budget));
        } else if spent % PROGRESS_EVERY < steps {
            if let Some(ending) = self.events.progress(spent) {
                self.end(ending);
            }
            if self.pending.load(Ordering::Relaxed) > self.capacity {
                self.end(Ending::Flooded(self.capacity));
            }
        }
    }

    pub(super) fn end(&self, ending: Ending) {
        lock(&self.ending).get_or_insert(ending);
        self.abandon();
    }

    /// Ends the run without saying how it went, unless that is known already.
    pub(super) fn abandon(&self) {
        self.over.store(true, Ordering::Release);
        self.ended.notify_one();
    }

    /// Once the run is over, any mail makes a node's task leave.
    pub(super) fn dismiss(&self, node: usize) {
        self.post(node, Arrival::Start);
    }

    #[inline]
    pub(super) fn is_over(&self) -> bool {
        self.over.load(Ordering::Acquire)
    }
}
