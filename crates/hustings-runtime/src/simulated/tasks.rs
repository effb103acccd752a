//! The virtual clock with a task for each node.
//!
//! There is no scheduler task. The world travels with each message like a baton: the node that has
//! just stepped asks it who is next, and puts it in that node's inbox. That costs one task switch
//! for a message and needs no lock, and as one node runs at a time, tokio's choice of order and of
//! thread cannot change the run.

use std::pin::pin;
use std::sync::Arc;

use futures::future::{Either, select};
use hustings_core::{Message, Protocol};
use tokio::sync::oneshot;

use super::World;
use super::layout::Warm;
use crate::crew::{Badge, Crew};
use crate::inbox::{self, Closer, Inboxes, Receiver};
use crate::step::Input;
use crate::{Plan, Record};

struct Baton<M> {
    /// What the node that gets the baton is to handle.
    input: Option<Input<M>>,
    world: World<M>,
    finish: oneshot::Sender<Record>,
}

impl<M: Message> Baton<M> {
    #[inline]
    fn pass(mut self: Box<Self>, inboxes: &Inboxes<Box<Self>>) {
        match self.world.advance(inboxes) {
            Some((node, input)) => {
                self.input = Some(input);
                inboxes.send(node, self);
            }
            // Sending fails only if the run was dropped.
            None => drop(self.finish.send(self.world.finish())),
        }
    }
}

struct Node<P: Protocol> {
    machine: P,
    index: usize,
    inboxes: Arc<Inboxes<Box<Baton<P::Message>>>>,
    _badge: Badge,
}

impl<P: Protocol> Receiver for Node<P> {
    type Item = Box<Baton<P::Message>>;

    fn inbox(&self) -> (&Inboxes<Self::Item>, usize) {
        (&self.inboxes, self.index)
    }

    #[inline]
    fn receive(&mut self, mut baton: Self::Item) {
        if let Some(input) = baton.input.take() {
            baton.world.step(&mut self.machine, input);
        }
        baton.pass(&self.inboxes);
    }
}

impl<T> Warm for Inboxes<T> {
    #[inline(always)]
    fn warm(&self, node: usize) {
        self.warm(node);
    }

    #[inline(always)]
    fn warm_further(&self, node: usize) {
        self.warm_task(node);
    }
}

/// Runs `machines` on the virtual clock, each as a task of the current tokio runtime.
///
/// Dropping the future ends the tasks. It gives `None` if the runtime shuts down under it.
pub async fn simulate<P: Protocol>(plan: Plan, machines: Vec<P>) -> Option<Record> {
    let inboxes = Arc::new(Inboxes::new(machines.len()));
    let closer = Closer(&inboxes);
    let crew = Crew::new();
    for (index, machine) in machines.into_iter().enumerate() {
        let inboxes = Arc::clone(&inboxes);
        crew.spawn(|_badge| inbox::serve(Node { machine, index, inboxes, _badge }));
    }
    let (finish, record) = oneshot::channel();
    Box::new(Baton { input: None, world: World::new(plan), finish }).pass(&inboxes);

    let gone = pin!(crew.gone());
    let Either::Left((record, gone)) = select(record, gone).await else { return None };
    drop(closer);
    gone.await;
    record.ok()
}
