//! The virtual clock with a task for each node.
//!
//! There is no scheduler task. The world travels with each message like a baton: the node that has
//! just stepped asks it who is next, and puts it in that node's inbox. That costs one task switch
//! for a message and needs no lock, and as one node runs at a time, tokio's choice of order and of
//! thread cannot change the run.

use hustings_core::{Message, Protocol};
use tokio::sync::{mpsc, oneshot};

use super::World;
use crate::crew::Crew;
use crate::step::Input;
use crate::{Plan, Record};

type Turn<M> = (Input<M>, Box<Baton<M>>);

/// Dropping the baton closes every inbox, which ends every task.
struct Baton<M> {
    world: World<M>,
    inboxes: Vec<mpsc::UnboundedSender<Turn<M>>>,
    finish: oneshot::Sender<Record>,
}

impl<M: Message> Baton<M> {
    fn pass(mut self: Box<Self>) {
        if self.finish.is_closed() {
            return;
        }
        // Sending fails only if the run was dropped or the runtime is shutting down.
        match self.world.advance() {
            Some((node, input)) => drop(self.inboxes[node].clone().send((input, self))),
            None => drop(self.finish.send(self.world.finish())),
        }
    }
}

/// Runs `machines` on the virtual clock, each as a task of the current tokio runtime.
///
/// Dropping the future ends the tasks. It gives `None` if the runtime shuts down under it.
pub async fn simulate<P: Protocol>(plan: Plan, machines: Vec<P>) -> Option<Record> {
    let crew = Crew::new();
    let spawn = |mut machine: P| {
        let (sender, mut inbox) = mpsc::unbounded_channel::<Turn<P::Message>>();
        crew.spawn(|badge| async move {
            while let Some((input, mut baton)) = inbox.recv().await {
                baton.world.step(&mut machine, input);
                baton.pass();
            }
            drop(badge);
        });
        sender
    };
    let inboxes = machines.into_iter().map(spawn).collect();
    let (finish, record) = oneshot::channel();
    Box::new(Baton { world: World::new(plan), inboxes, finish }).pass();
    let record = record.await.ok();
    crew.gone().await;
    record
}
