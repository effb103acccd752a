//! The place where one node of a cluster runs, crashes and runs again.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::Poll;

use futures::task::AtomicWaker;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};

use super::hardware::{Disk, DriftingClock};
use crate::Error;
use crate::config::Config;
use crate::driver::assemble;
use crate::node::Owner;
use crate::peer::Peer;
use crate::seams::{Link, Parts};
use crate::sync::lock;

#[derive(Debug)]
pub(super) struct Host {
    pub(super) config: Config,
    pub(super) disk: Disk,
    pub(super) clock: Arc<DriftingClock>,
    /// The latest run, which may have ended.
    pub(super) run: Run,
}

#[derive(Debug)]
pub(super) struct Run {
    pub(super) peer: Peer,
    pub(super) node: Owner,
    pub(super) links: mpsc::UnboundedSender<(Peer, Box<dyn Link>)>,
    pub(super) brake: Arc<Brake>,
    pub(super) task: AbortHandle,
}

impl Host {
    /// The node is paused, so that it can be given its links before its first election.
    pub(super) fn start(config: Config, runtime: &Handle) -> Result<Self, Error> {
        let (disk, clock) = (Disk::default(), Arc::new(DriftingClock::new()));
        let run = Run::start(config.clone(), 1, &disk, &clock, runtime)?;
        Ok(Self { config, disk, clock, run })
    }

    /// Starts the next run, with `config` and likewise paused.
    pub(super) fn restart(&mut self, config: Config, runtime: &Handle) -> Result<(), Error> {
        let incarnation = self.run.peer.incarnation + 1;
        self.run = Run::start(config, incarnation, &self.disk, &self.clock, runtime)?;
        Ok(())
    }
}

impl Run {
    fn start(
        config: Config,
        incarnation: u64,
        disk: &Disk,
        clock: &Arc<DriftingClock>,
        runtime: &Handle,
    ) -> Result<Self, Error> {
        let peer = Peer::new(config.name.clone(), incarnation);
        let (links, opening) = mpsc::unbounded_channel();
        let (shared, driver) = assemble(Parts {
            config,
            incarnation,
            record: lock(&disk.record).clone(),
            storage: Box::new(disk.clone()),
            clock: clock.clone(),
            links: opening,
            link_errors: Box::pin(futures::stream::empty()),
            authority: None,
            tasks: JoinSet::new(),
        })?;
        let brake = Arc::new(Brake { on: AtomicBool::new(true), task: AtomicWaker::new() });
        let task = runtime.spawn(brake.clone().govern(driver)).abort_handle();
        Ok(Self { peer, node: Owner(shared), links, brake, task })
    }
}

/// A paused node could never finish shutting down.
impl Drop for Run {
    fn drop(&mut self) {
        self.brake.set(false);
    }
}

/// Keeps a task from running, as if its process were stopped.
#[derive(Debug)]
pub(super) struct Brake {
    on: AtomicBool,
    task: AtomicWaker,
}

impl Brake {
    pub(super) fn set(&self, on: bool) {
        self.on.store(on, SeqCst);
        self.task.wake();
    }

    async fn govern(self: Arc<Self>, task: impl Future<Output = ()>) {
        let mut task = pin!(task);
        poll_fn(|cx| {
            self.task.register(cx.waker());
            if self.on.load(SeqCst) { Poll::Pending } else { task.as_mut().poll(cx) }
        })
        .await;
    }
}
