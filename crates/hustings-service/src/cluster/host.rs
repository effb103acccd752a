//! The place where one node of a cluster runs, crashes and runs again.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::Poll;

use futures::task::AtomicWaker;
use hustings_proto::{Peer, Record};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};

use super::clock::DriftingClock;
use super::disk::Disk;
use crate::api::{Node, Owner};
use crate::config::Config;
use crate::driver::{Parts, assemble};
use crate::io::LinkEvents;
use crate::sync::lock;

#[derive(Debug)]
pub(super) struct Host {
    pub(super) disk: Disk,
    pub(super) clock: Arc<DriftingClock>,
    /// The latest run, which may have ended.
    pub(super) run: Run,
}

#[derive(Debug)]
pub(super) struct Run {
    pub(super) node: Owner,
    pub(super) links: LinkEvents,
    pub(super) brake: Arc<Brake>,
    pub(super) task: AbortHandle,
}

impl Host {
    /// The node is paused, so that it can be given its links before its first election.
    pub(super) fn start(config: Config, record: Record, runtime: &Handle) -> Self {
        let (disk, clock) = (Disk::default(), Arc::new(DriftingClock::new()));
        *lock(&disk.record) = Some(record);
        Self { run: Run::start(config, &disk, &clock, runtime), disk, clock }
    }

    /// Starts the next run, likewise paused.
    pub(super) fn restart(&mut self, config: Config, runtime: &Handle) {
        self.run = Run::start(config, &self.disk, &self.clock, runtime);
    }

    pub(super) fn config(&self) -> &Config {
        &self.run.node.0.config
    }

    pub(super) fn peer(&self) -> &Peer {
        &self.config().settings.me
    }
}

impl Run {
    fn start(config: Config, disk: &Disk, clock: &Arc<DriftingClock>, runtime: &Handle) -> Self {
        let (links, events) = mpsc::unbounded_channel();
        let (shared, driver) = assemble(Parts {
            config,
            record: lock(&disk.record).clone(),
            storage: Box::new(disk.clone()),
            clock: clock.clone(),
            links: events,
            store: None,
            tasks: JoinSet::new(),
        });
        let brake = Arc::new(Brake { on: AtomicBool::new(true), task: AtomicWaker::new() });
        let task = runtime.spawn(brake.clone().govern(driver)).abort_handle();
        Node::unowned(shared.clone()).enrol_if_advertising(runtime);
        Self { node: Owner(shared), links, brake, task }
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
