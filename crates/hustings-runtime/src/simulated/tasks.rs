//! The virtual clock with a task for each node.
//!
//! There is no scheduler task. The simulation travels with each message like a baton: the node that
//! has just stepped asks it who is next, and sends it down that node's channel. That costs one task
//! switch for a message. As one node runs at a time, tokio's choice of order and of thread cannot
//! change the run.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use futures::FutureExt;
use futures::future::BoxFuture;
use hustings_core::{Input, Protocol};
use prefetch_index::prefetch_index;
use tokio::sync::{mpsc, oneshot};

use super::Simulation;
use super::messages::Handle;
use crate::events::lock;
use crate::task::{Node, Tasks};
use crate::{Plan, Record};

/// The machines of any protocol. Each task locks only its own, and so never waits. They lie in one
/// list and not in the tasks, because only there can they be fetched into the cache ahead of time.
trait Machines: Send + Sync {
    fn step(&self, node: usize, input: Input<Handle>, simulation: &mut Simulation);
    fn prefetch(&self, node: usize);
}

struct Restartable<P> {
    machine: P,
    first_state: Option<Box<P>>,
}

impl<P: Protocol> Machines for Vec<Mutex<Restartable<P>>> {
    fn step(&self, node: usize, input: Input<Handle>, simulation: &mut Simulation) {
        let Restartable { machine, first_state } = &mut *lock(&self[node]);
        simulation.step(machine, first_state.as_deref(), input);
    }

    fn prefetch(&self, node: usize) {
        // A machine often ends in the cache line in which the next begins.
        prefetch_index(self, node);
        prefetch_index(self, node + 1);
    }
}

/// The only sender to each node. When they are dropped, every task ends.
type Channels = Vec<mpsc::UnboundedSender<Box<Baton>>>;

struct Baton {
    /// What the node that gets the baton is to handle.
    input: Option<Input<Handle>>,
    simulation: Simulation,
    channels: Channels,
    /// It is closed if the run has been dropped.
    finish: oneshot::Sender<(Record, Channels)>,
}

impl Baton {
    #[inline]
    fn pass(mut self: Box<Self>, machines: &dyn Machines) {
        let prefetch = |node| {
            prefetch_index(&self.channels, node);
            machines.prefetch(node);
        };
        match self.simulation.advance(&prefetch) {
            _ if self.finish.is_closed() => {}
            Some((node, input)) => {
                self.input = Some(input);
                drop(self.channels[node].clone().send(self));
            }
            None => drop(self.finish.send((self.simulation.finish(), self.channels))),
        }
    }
}

struct Runner {
    node: usize,
    machines: Arc<dyn Machines>,
}

impl Node for Runner {
    type Mail = Box<Baton>;

    #[inline]
    fn handle(&mut self, mut baton: Self::Mail) -> ControlFlow<()> {
        if let Some(input) = baton.input.take() {
            self.machines.step(self.node, input, &mut baton.simulation);
        }
        baton.pass(&*self.machines);
        ControlFlow::Continue(())
    }
}

/// Runs `machines` on the virtual clock, each as a task of the current tokio runtime.
///
/// Dropping the future ends the tasks. It gives `None` if the runtime shuts down under it.
pub fn simulate<P: Protocol>(plan: Plan, machines: Vec<P>) -> BoxFuture<'static, Option<Record>> {
    let (nodes, mut first_states) = (machines.len(), plan.first_states(&machines));
    let lockable =
        |(node, machine)| Mutex::new(Restartable { machine, first_state: first_states.take(node) });
    let machines: Vec<_> = machines.into_iter().enumerate().map(lockable).collect();
    run(Simulation::of::<P::Message>(plan), nodes, Arc::new(machines))
}

fn run(
    simulation: Simulation,
    nodes: usize,
    machines: Arc<dyn Machines>,
) -> BoxFuture<'static, Option<Record>> {
    async move {
        let tasks = Tasks::new();
        let spawn = |node| {
            let (channel, inbox) = mpsc::unbounded_channel();
            tasks.spawn(Runner { node, machines: Arc::clone(&machines) }, inbox);
            channel
        };
        let channels = (0..nodes).map(spawn).collect();
        let (finish, finished) = oneshot::channel();
        Box::new(Baton { input: None, simulation, channels, finish }).pass(&*machines);

        let (record, channels) = finished.await.ok()?;
        tasks.stop(channels, drop).await;
        Some(record)
    }
    .boxed()
}
