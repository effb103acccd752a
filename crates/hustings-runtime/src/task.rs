//! A node as a tokio task, on either clock.

use std::convert::Infallible;
use std::ops::ControlFlow;

use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::task::yield_now;

/// Tasks are stopped this many at a time, so that each is still in the cache when it runs.
const GROUP: usize = 32;

/// What a node's task owns.
pub(crate) trait Node: Send + 'static {
    /// What its channel carries.
    type Mail: Send;

    fn handle(&mut self, mail: Self::Mail) -> ControlFlow<()>;
}

/// The tasks of one run. A `JoinSet` would cost an allocation for each, and two more passes over
/// them all at the end.
pub(crate) struct Tasks {
    /// Each task holds a copy, so the channel closes when the last has ended.
    alive: UnboundedSender<Infallible>,
    ended: UnboundedReceiver<Infallible>,
}

impl Tasks {
    pub(crate) fn new() -> Self {
        let (alive, ended) = mpsc::unbounded_channel();
        Self { alive, ended }
    }

    /// Has `node` handle one piece of mail after another, until it breaks off or its channel closes.
    pub(crate) fn spawn<N: Node>(&self, mut node: N, mut inbox: UnboundedReceiver<N::Mail>) {
        let alive = self.alive.clone();
        tokio::spawn(async move {
            while inbox.recv().await.is_some_and(|mail| node.handle(mail).is_continue()) {}
            drop(node);
            drop(alive);
        });
    }

    /// Stops each task by its channel, and waits until all the nodes have been dropped.
    pub(crate) async fn stop<C>(
        self,
        channels: impl IntoIterator<Item = C>,
        mut stop: impl FnMut(C),
    ) {
        let Self { alive, mut ended } = self;
        for (count, channel) in (1..).zip(channels) {
            stop(channel);
            if count % GROUP == 0 {
                yield_now().await;
            }
        }
        drop(alive);
        ended.recv().await;
    }
}
