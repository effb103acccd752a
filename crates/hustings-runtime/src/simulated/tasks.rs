//! The virtual clock with a task for each node.
//!
//! There is no scheduler task. The simulation travels with each message like a baton: the node that
//! has just stepped asks it who is next, and sends it down that node's channel. That costs one task
//! switch for a message and needs no lock, and as one node runs at a time, tokio's choice of order
//! and of thread cannot change the run.

use hustings_core::{Input, Message, Protocol};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use super::Simulation;
use crate::task::{self, Node};
use crate::{Plan, Record};

struct Baton<M> {
    /// What the node that gets the baton is to handle.
    input: Option<Input<M>>,
    simulation: Simulation<M>,
    finish: oneshot::Sender<Record>,
}

/// The baton, with the only sender to each node. When it is dropped, every task ends.
struct Mail<M>(Box<(Baton<M>, Vec<mpsc::UnboundedSender<Self>>)>);

impl<M: Message> Mail<M> {
    #[inline]
    fn pass(mut self) {
        let (baton, channels) = &mut *self.0;
        // Sending fails only if the run was dropped.
        match baton.simulation.advance::<()>(&[]) {
            Some((node, input)) => {
                baton.input = Some(input);
                drop(channels[node].clone().send(self));
            }
            None => {
                let (Baton { simulation, finish, .. }, _) = *self.0;
                drop(finish.send(simulation.finish()));
            }
        }
    }
}

struct Runner<P> {
    machine: P,
    first_state: Option<Box<P>>,
}

impl<P: Protocol> Node for Runner<P> {
    type Mail = Mail<P::Message>;

    #[inline]
    fn handle(&mut self, mut mail: Self::Mail) {
        let (baton, _) = &mut *mail.0;
        if let Some(input) = baton.input.take() {
            baton.simulation.step(&mut self.machine, self.first_state.as_deref(), input);
        }
        mail.pass();
    }
}

/// Runs `machines` on the virtual clock, each as a task of the current tokio runtime.
///
/// Dropping the future ends the tasks. It gives `None` if the runtime shuts down under it.
pub async fn simulate<P: Protocol>(plan: Plan, machines: Vec<P>) -> Option<Record> {
    let mut first_states = plan.first_states(&machines);
    let mut tasks = JoinSet::new();
    let spawn = |(index, machine)| {
        let (channel, inbox) = mpsc::unbounded_channel();
        tasks.spawn(task::serve(
            Runner { machine, first_state: first_states.remove(&index) },
            inbox,
        ));
        channel
    };
    let channels = machines.into_iter().enumerate().map(spawn).collect();
    let (finish, record) = oneshot::channel();
    let baton = Baton { input: None, simulation: Simulation::new(plan), finish };
    Mail(Box::new((baton, channels))).pass();

    let record = record.await.ok();
    while tasks.join_next().await.is_some() {}
    record
}
