//! The virtual clock with a task for each node.
//!
//! There is no scheduler task. The simulation travels with each message like a baton: the node that
//! has just stepped asks it who is next, and sends it down that node's channel. That costs one task
//! switch for a message and needs no lock, and as one node runs at a time, tokio's choice of order
//! and of thread cannot change the run.

use std::ops::ControlFlow;

use hustings_core::{Input, Message, Protocol};
use tokio::sync::{mpsc, oneshot};

use super::Simulation;
use crate::task::{Node, Tasks};
use crate::{Plan, Record};

/// The only sender to each node. When they are dropped, every task ends.
type Channels<M> = Vec<mpsc::UnboundedSender<Box<Baton<M>>>>;

struct Baton<M> {
    /// What the node that gets the baton is to handle.
    input: Option<Input<M>>,
    simulation: Simulation<M>,
    channels: Channels<M>,
    /// It is closed if the run has been dropped.
    finish: oneshot::Sender<(Record, Channels<M>)>,
}

impl<M: Message> Baton<M> {
    #[inline]
    fn pass(mut self: Box<Self>) {
        match self.simulation.advance::<()>(&[]) {
            _ if self.finish.is_closed() => {}
            Some((node, input)) => {
                self.input = Some(input);
                drop(self.channels[node].clone().send(self));
            }
            None => drop(self.finish.send((self.simulation.finish(), self.channels))),
        }
    }
}

struct Runner<P> {
    machine: P,
    first_state: Option<Box<P>>,
}

impl<P: Protocol> Node for Runner<P> {
    type Mail = Box<Baton<P::Message>>;

    #[inline]
    fn handle(&mut self, mut baton: Self::Mail) -> ControlFlow<()> {
        if let Some(input) = baton.input.take() {
            baton.simulation.step(&mut self.machine, self.first_state.as_deref(), input);
        }
        baton.pass();
        ControlFlow::Continue(())
    }
}

/// Runs `machines` on the virtual clock, each as a task of the current tokio runtime.
///
/// Dropping the future ends the tasks. It gives `None` if the runtime shuts down under it.
pub async fn simulate<P: Protocol>(plan: Plan, machines: Vec<P>) -> Option<Record> {
    let mut first_states = plan.first_states(&machines);
    let tasks = Tasks::new();
    let spawn = |(index, machine)| {
        let (channel, inbox) = mpsc::unbounded_channel();
        tasks.spawn(Runner { machine, first_state: first_states.remove(&index) }, inbox);
        channel
    };
    let channels = machines.into_iter().enumerate().map(spawn).collect();
    let (finish, finished) = oneshot::channel();
    Box::new(Baton { input: None, simulation: Simulation::new(plan), channels, finish }).pass();

    let (record, channels) = finished.await.ok()?;
    tasks.stop(channels, drop).await;
    Some(record)
}
