//! The driver's loop.

use std::future::poll_fn;
use std::sync::{Arc, Mutex, Once};
use std::task::{Context, Poll};
use std::time::Duration;

use hustings_proto::{Effect, Input, Leases, Machine, Record, Time};
use tokio::sync::mpsc;
use tokio::task::{JoinSet, coop};
use tracing::Instrument;

use super::alarm::Alarm;
use super::calls::Calls;
use super::disk::Disk;
use super::links::{Arrival, Connections};
use super::status::Publisher;
use crate::config::Config;
use crate::io::{Clock, LinkEvent, Storage, Store, StoreRequest};
use crate::mailbox::{self, Inbox};
use crate::metrics::WaitMetrics;
use crate::shared::Shared;
use crate::subscribers::Subscribers;
use crate::sync::lock;

/// One turn takes at most this much mail, so that it cannot keep the links or a renewal waiting.
const BATCH: usize = 256;

/// What one run of a node is made from.
pub(crate) struct Parts {
    pub(crate) config: Config,
    /// What `storage` held when the run began.
    pub(crate) record: Option<Record>,
    pub(crate) storage: Box<dyn Storage>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) links: mpsc::UnboundedReceiver<LinkEvent>,
    /// Needed exactly when a store grants the leases.
    pub(crate) store: Option<Store>,
    /// The tasks behind the other parts. Once a shutdown has dropped those parts, the tasks have
    /// one lease to send what is left and end. A crash aborts them.
    pub(crate) tasks: JoinSet<()>,
}

/// Makes a node: what its handles share, and the future that runs it, for the caller to spawn.
/// Dropping that future is a crash.
pub(crate) fn assemble(parts: Parts) -> (Arc<Shared>, impl Future<Output = ()> + Send + use<>) {
    let Parts { config, record, storage, clock, links, store, mut tasks } = parts;
    let (name, lease, now) = (config.name().clone(), config.lease(), clock.now());
    let machine = Machine::start(now, config.settings.clone(), record);
    let mut status = Publisher::new(&config);
    status.handle_status(now, machine.status(now));
    let (mailbox, inbox) = mailbox::channel();
    let shared = Arc::new(Shared {
        config,
        clock,
        status: status.subscribe(),
        subscribers: Subscribers::new(mailbox.clone()),
        mailbox,
        sent: Default::default(),
        lock_waits: WaitMetrics::for_locks(&name),
        key_waits: WaitMetrics::for_keys(&name),
        enrolment: (Once::new(), Default::default()),
        leases: Mutex::new(machine.leases(now)),
        contacts: Mutex::default(),
        storage_errors: Mutex::default(),
    });
    let (store, from_store) = store.map(|store| (store.requests, store.events)).unzip();
    let mut driver = Driver {
        leases: machine.leases(now),
        granted_lease: lease,
        clients: 0,
        machine,
        inbox,
        calls: Calls::new(shared.clone()),
        links: Connections::new(links, from_store),
        disk: Disk::new(storage, lease),
        store,
        inputs: Vec::new(),
        effects: Vec::new(),
        shared: shared.clone(),
        status,
    };
    let run = async move {
        driver.run().await;
        // This outlives the rest, so that `shutdown` returns only when all is sent.
        let _status = driver.into_status();
        let finished = async { while tasks.join_next().await.is_some() {} };
        if tokio::time::timeout(lease, finished).await.is_err() {
            tasks.shutdown().await;
        }
    };
    (shared, run.instrument(tracing::info_span!("node", %name)))
}

/// In a crash the fields are dropped in this order. So the mailbox is closed before the feeds are,
/// and every lease has ended by the time that a snapshot says that the node has stopped.
struct Driver {
    machine: Machine,
    inbox: Inbox,
    calls: Calls,
    links: Connections,
    disk: Disk,
    store: Option<mpsc::UnboundedSender<StoreRequest>>,
    /// A copy of those that are shared, which spares most turns the lock.
    leases: Leases,
    /// Likewise, of what the status shows.
    granted_lease: Duration,
    clients: usize,
    inputs: Vec<Input>,
    effects: Vec<Effect>,
    shared: Arc<Shared>,
    status: Publisher,
}

impl Driver {
    async fn run(&mut self) {
        let mut alarm = Alarm::new();
        loop {
            // A turn is bounded, so it counts once against tokio's budget, and not for each input.
            let woken = poll_fn(|cx| match self.poll_inputs(cx) {
                Poll::Pending => alarm.poll(cx),
                ready => ready,
            });
            coop::unconstrained(woken).await;
            if self.turn() == Life::Over {
                return;
            }
            let due = self.machine.wake_at().min(self.status.wake_at());
            alarm.set(due, &*self.shared.clock);
            coop::consume_budget().await;
        }
    }

    fn into_status(self) -> Publisher {
        self.status
    }

    /// Collects inputs for the machine. Ready if anything at all has happened.
    fn poll_inputs(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let mut is_woken = false;
        for _ in 0..BATCH {
            let Poll::Ready(Some(mail)) = self.inbox.poll_recv(cx) else { break };
            self.calls.handle_mail(mail, &mut self.inputs);
            is_woken = true;
        }
        // A payload comes before any news from the links, which could take the tree away.
        if let Some(payload) = self.calls.tree.poll(cx, self.machine.tree(), &mut self.links) {
            self.inputs.insert(0, payload);
        }
        self.links.poll_sources(cx);
        while let Some(arrival) = self.links.next_arrival() {
            match arrival {
                Arrival::Input(input) => self.inputs.push(input),
                Arrival::LinkErrors(errors) => self.status.edit(|view| view.link_errors = errors),
            }
            is_woken = true;
        }
        while let Poll::Ready(result) = self.disk.poll(cx) {
            self.inputs.extend(result.is_ok().then_some(Input::Stored));
            self.status.handle_storage(result.err().or_else(|| self.disk.trouble()));
        }
        while self.disk.poll_trouble(cx).is_ready() {
            self.status.handle_storage(self.disk.trouble());
        }
        if is_woken || !self.inputs.is_empty() { Poll::Ready(()) } else { Poll::Pending }
    }

    fn turn(&mut self) -> Life {
        // The clock is read after the inputs arrived: a voter that counted from earlier could free
        // itself too soon.
        let now = self.shared.clock.now();
        if let Some(since_2020) = self.shared.clock.since_2020() {
            self.machine.set_wall_clock(now, since_2020);
        }
        self.inputs.drain(..).for_each(|input| self.machine.handle(now, input));
        self.machine.advance(now);
        self.machine.take_effects(&mut self.effects);
        // Before any grant is told, so that whoever has one finds its lease here.
        let leases = self.machine.leases(now);
        if leases != self.leases {
            lock(&self.shared.leases).clone_from(&leases);
            self.leases = leases;
        }
        if let Some(lease) = self.machine.granted_lease(now).filter(|it| *it != self.granted_lease)
        {
            self.granted_lease = lease;
            self.status.handle_lease(lease);
        }
        if self.clients != self.machine.clients() {
            self.clients = self.machine.clients();
            self.status.handle_clients(self.clients);
        }
        let life = self.carry_out_effects(now);
        self.status.handle_timeout(now);
        self.calls.end_turn(&self.machine);
        life
    }

    fn carry_out_effects(&mut self, now: Time) -> Life {
        let (mut changed, mut life) = (false, Life::Running);
        let tell_store = |request| _ = self.store.as_ref().map(|store| store.send(request));
        for effect in self.effects.drain(..) {
            match effect {
                Effect::Send(link, message) => {
                    self.shared.sent.count(message.purpose());
                    if self.links.send(link, message).is_err() {
                        tracing::warn!("closing a link whose far end does not keep up");
                        self.links.close(link);
                        self.inputs.push(Input::LinkDown(link));
                    }
                }
                Effect::Close(link) => self.links.close(link),
                Effect::Reject(link, why) => self.links.reject(link, why),
                Effect::Store(record) => self.disk.store(*record),
                Effect::AskStore(id, call) => tell_store(StoreRequest::Ask(id, call)),
                Effect::CancelRequest(id) => tell_store(StoreRequest::Cancel(id)),
                Effect::Changed => changed = true,
                Effect::Tell(notice) => self.calls.handle_notice(notice),
                Effect::Stopped => life = Life::Over,
            }
        }
        if changed {
            self.status.handle_status(now, self.machine.status(now));
        }
        life
    }
}

#[derive(PartialEq, Eq)]
enum Life {
    Running,
    Over,
}
