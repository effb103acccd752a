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
use crate::store::Fake;
use crate::sync::lock;

#[derive(Debug)]
pub(super) struct Host {
    pub(super) disk: Disk,
    pub(super) clock: Arc<DriftingClock>,
    store: Option<Fake>,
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
    pub(super) fn start(
        config: Config,
        record: Option<Record>,
        store: Option<Fake>,
        runtime: &Handle,
    ) -> Self {
        let (disk, clock) = (Disk::default(), Arc::new(DriftingClock::new()));
        *lock(&disk.record) = record;
        Self { run: Run::start(config, &disk, &clock, store.as_ref(), runtime), disk, clock, store }
    }

    /// Starts the next run, likewise paused.
    pub(super) fn restart(&mut self, config: Config, runtime: &Handle) {
        self.run = Run::start(config, &self.disk, &self.clock, self.store.as_ref(), runtime);
    }

    pub(super) fn config(&self) -> &Config {
        &self.run.node.0.config
    }

    pub(super) fn peer(&self) -> &Peer {
        &self.config().settings.me
    }
}

impl Run {
    fn start(
        config: Config,
        disk: &Disk,
        clock: &Arc<DriftingClock>,
        store: Option<&Fake>,
        runtime: &Handle,
    ) -> Self {
        let brake = Arc::new(Brake { on: AtomicBool::new(true), tasks: Default::default() });
        let (store, client) = store.map(|store| store.start(&config.settings)).unzip();
        let mut tasks = JoinSet::new();
        if let Some(client) = client {
            tasks.spawn_on(brake.clone().govern(STORE_CLIENT, client), runtime);
        }
        let (links, events) = mpsc::unbounded_channel();
        let (shared, driver) = assemble(Parts {
            config,
            record: lock(&disk.record).clone(),
            storage: Box::new(disk.clone()),
            clock: clock.clone(),
            links: events,
            store,
            tasks,
        });
        let task = runtime.spawn(brake.clone().govern(DRIVER, driver)).abort_handle();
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

/// The tasks of a node.
const DRIVER: usize = 0;
const STORE_CLIENT: usize = 1;

/// Keeps a node's tasks from running, as if its process were stopped.
#[derive(Debug)]
pub(super) struct Brake {
    on: AtomicBool,
    tasks: [AtomicWaker; 2],
}

impl Brake {
    pub(super) fn set(&self, on: bool) {
        self.on.store(on, SeqCst);
        self.tasks.iter().for_each(AtomicWaker::wake);
    }

    async fn govern(self: Arc<Self>, which: usize, task: impl Future<Output = ()>) {
        let mut task = pin!(task);
        poll_fn(|cx| {
            self.tasks[which].register(cx.waker());
            if self.on.load(SeqCst) { Poll::Pending } else { task.as_mut().poll(cx) }
        })
        .await;
    }
}
