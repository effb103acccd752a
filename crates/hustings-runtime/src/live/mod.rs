//! The real clock: nodes run at once, on however many threads the runtime has.
//!
//! Nodes send straight to each other's inboxes. Only what must wait, such as a delayed message or a
//! timer, goes by way of the courier task.
//!
//! The run is over when nothing is *pending*. An input is pending from before it is posted until
//! its handler has returned and all that it sent is pending in turn.

mod courier;
mod node;

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use futures::future::Either;
use hustings_core::{Ending, Protocol, Tally, Ticks, Traffic};
use hustings_topology::Network;
use tokio::sync::{Notify, mpsc};
use tokio::time::Instant;

use self::courier::{Courier, Errand};
use crate::crew::Crew;
use crate::inbox::Inboxes;
use crate::step::Input;
use crate::witness::{Witness, lock};
use crate::{Delay, Plan, Record};

/// What the tasks of a run share.
struct Shared<M> {
    network: Arc<Network>,
    seed: u64,
    starts_when_reached: bool,
    /// Whether messages are neither delayed nor lost, and so need no courier.
    direct: bool,
    witness: Witness,
    began: Instant,
    inboxes: Inboxes<Input<M>>,
    /// `None` dismisses the courier.
    courier: mpsc::UnboundedSender<Option<Errand<M>>>,
    pending: AtomicUsize,
    budget: u64,
    capacity: usize,
    spent: AtomicU64,
    used_ports: Vec<AtomicBool>,
    over: AtomicBool,
    ending: Mutex<Option<Ending>>,
    ended: Notify,
    /// Each node adds its counts as it leaves.
    tally: Mutex<Tally>,
}

impl<M> Shared<M> {
    fn now(&self) -> Ticks {
        self.began.elapsed().into()
    }

    /// Posts an input that is already counted as pending.
    #[inline]
    fn post(&self, node: usize, input: Input<M>) {
        self.inboxes.send(node, input);
    }

    #[inline]
    fn add_pending(&self) {
        self.pending.fetch_add(1, Ordering::Relaxed);
    }

    #[inline]
    fn settle_pending(&self) {
        if self.pending.fetch_sub(1, Ordering::AcqRel) == 1 {
            self.end(Ending::Quiescent);
        }
    }

    fn end(&self, ending: Ending) {
        lock(&self.ending).get_or_insert(ending);
        self.over.store(true, Ordering::Release);
        self.ended.notify_one();
    }

    #[inline]
    fn is_over(&self) -> bool {
        self.over.load(Ordering::Acquire)
    }
}

/// Ends every task when it is dropped, whether or not the run got to its end.
struct Dismissal<'a, M>(&'a Shared<M>);

impl<M> Drop for Dismissal<'_, M> {
    fn drop(&mut self) {
        self.0.over.store(true, Ordering::Release);
        let _ = self.0.courier.send(None);
        self.0.inboxes.close();
    }
}

/// Runs `machines` on the real clock, each as a task of the current tokio runtime. Delays, timers,
/// late starts and crashes need that runtime to have its time driver enabled.
///
/// Dropping the future ends the tasks. It gives `None` if the runtime cannot see the run through.
pub async fn run_live<P: Protocol>(plan: Plan, machines: Vec<P>) -> Option<Record> {
    let (courier, errands) = mpsc::unbounded_channel();
    let by_node = vec![Traffic::default(); machines.len()];
    let shared = Arc::new(Shared {
        network: Arc::clone(&plan.network),
        seed: plan.seed,
        starts_when_reached: plan.starts_when_reached,
        direct: plan.delay == Delay::None && plan.loss == 0.0,
        witness: Witness::new(&plan),
        began: Instant::now(),
        inboxes: Inboxes::new(machines.len()),
        courier,
        // One more, settled below, so that a run with nothing to do still ends.
        pending: AtomicUsize::new(plan.starts.len() + plan.crashes.len() + 1),
        budget: plan.budget,
        capacity: plan.capacity,
        spent: AtomicU64::new(0),
        used_ports: (0..2 * plan.network.edges()).map(|_| AtomicBool::new(false)).collect(),
        over: AtomicBool::new(false),
        ending: Mutex::new(None),
        ended: Notify::new(),
        tally: Mutex::new(Tally { by_node, ..Tally::default() }),
    });
    let dismissal = Dismissal(&shared);
    let courier = Courier::new(Arc::clone(&shared), &plan);
    shared.settle_pending();

    let crew = Crew::new();
    for (index, machine) in machines.into_iter().enumerate() {
        crew.spawn(|badge| node::serve(index, machine, Arc::clone(&shared), badge));
    }
    let courier = tokio::spawn(courier.serve(errands));
    // The courier leaves early only by a panic, as tokio's timers do without a time driver.
    let ended = std::pin::pin!(shared.ended.notified());
    let Either::Left(((), courier)) = futures::future::select(ended, courier).await else {
        return None;
    };
    drop(dismissal);
    courier.await.ok()?;
    crew.gone().await;

    let mut tally = std::mem::take(&mut *lock(&shared.tally));
    tally.used_ports = shared.used_ports.iter().map(|used| used.load(Ordering::Relaxed)).collect();
    let ending = lock(&shared.ending).take()?;
    Some(Record { ending, tally, virtual_time: None, trace_hash: None })
}
