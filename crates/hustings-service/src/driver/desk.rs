//! The driver's side of the user's calls.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::{FuturesUnordered, StreamExt};
use tokio::sync::mpsc::{self, Receiver};
use tokio::sync::{oneshot, watch};

use super::{BATCH, Source};
use crate::config::Config;
use crate::figures::Figures;
use crate::locks::Resource;
use crate::machine::{Input, Machine, Notice, Term};
use crate::message::Purpose;
use crate::node::{Question, Shared, Tenure};
use crate::peer::Name;
use crate::seams::{Clock, LinkErrors, Ruling};
use crate::snapshot::Snapshot;
use crate::time::Time;

/// So many calls of each kind may wait for the node. Later ones wait for room.
const CALLS: usize = 256;

/// A call that the node takes at once.
#[derive(Debug)]
pub(crate) enum Command {
    /// The node reports on the campaign here, and hangs up when it is over.
    Campaign(watch::Sender<Option<Tenure>>),
    Resign,
    Lock {
        resources: Vec<Resource>,
        trying: bool,
        call: LockCall,
    },
    Unlock,
}

/// A caller who waits for a lock.
#[derive(Debug)]
pub(crate) struct LockCall {
    pub(crate) verdict: oneshot::Sender<Result<(), Name>>,
    /// For a caller that may give up, and will then want to know whom it was waiting for.
    pub(crate) blockers: Option<watch::Sender<Vec<Name>>>,
}

/// A call that waits until the node has a tree.
#[derive(Debug)]
pub(crate) enum Errand {
    Broadcast(Bytes, oneshot::Sender<()>),
    /// It ends at this time, and its receipt is where the replies will arrive.
    Gather(Bytes, Time, oneshot::Sender<oneshot::Receiver<Replies>>),
}

type Replies = Vec<(Name, Bytes)>;

pub(super) struct Desk {
    shared: Arc<Shared>,
    commands: Source<Receiver<Command>>,
    errands: Source<Receiver<Errand>>,
    snapshots: watch::Sender<Snapshot>,
    campaign: Option<watch::Sender<Option<Tenure>>>,
    lock: Option<LockCall>,
    gathers: BTreeMap<u64, oneshot::Sender<Replies>>,
    gathers_begun: u64,
    /// One for each question that the user has yet to answer.
    replies: FuturesUnordered<BoxFuture<'static, Input>>,
    figures: Figures,
    is_stopping: bool,
}

impl Desk {
    pub(super) fn new(config: Config, clock: Arc<dyn Clock>, snapshot: Snapshot) -> Self {
        let (commands, errands) = (mpsc::channel(CALLS), mpsc::channel(CALLS));
        let snapshots = watch::channel(snapshot);
        Self {
            figures: Figures::register(&config.name),
            shared: Arc::new(Shared::new(config, clock, commands.0, errands.0, snapshots.1)),
            commands: Source::new(commands.1),
            errands: Source::new(errands.1),
            snapshots: snapshots.0,
            campaign: None,
            lock: None,
            gathers: BTreeMap::new(),
            gathers_begun: 0,
            replies: FuturesUnordered::new(),
            is_stopping: false,
        }
    }

    pub(super) fn shared(&self) -> Arc<Shared> {
        self.shared.clone()
    }

    /// Turns the calls that have arrived into `inputs`. They come first in a turn, while the machine
    /// still `has_tree` if it had one.
    pub(super) fn poll_inputs(
        &mut self,
        cx: &mut Context<'_>,
        has_tree: bool,
        inputs: &mut Vec<Input>,
    ) {
        for _ in 0..if has_tree { BATCH } else { 0 } {
            let Poll::Ready(Some(errand)) = self.errands.poll(cx, Receiver::poll_recv) else {
                break;
            };
            inputs.extend(self.accept(errand));
        }
        while let Poll::Ready(Some(command)) = self.commands.poll(cx, Receiver::poll_recv) {
            match command {
                Command::Campaign(_) | Command::Lock { .. } if self.is_stopping => {}
                // Nobody is troubled for a caller that has gone already.
                Command::Campaign(campaign) if campaign.is_closed() => {}
                Command::Lock { call, .. } if call.verdict.is_closed() => {}
                Command::Campaign(campaign) => {
                    self.campaign = Some(campaign);
                    inputs.push(Input::Campaign);
                }
                Command::Resign => {
                    self.campaign = None;
                    inputs.push(Input::Resign);
                    // The next campaign must not hear the last news of this one.
                    break;
                }
                Command::Lock { resources, trying, call } => {
                    self.lock = Some(call);
                    inputs.push(Input::Lock { resources, trying });
                    // Nor must the next call get the grant of this one.
                    break;
                }
                Command::Unlock => {
                    self.lock = None;
                    inputs.push(Input::Unlock);
                }
            }
        }
        if !self.is_stopping && self.shared.poll_shutdown(cx) {
            self.is_stopping = true;
            self.campaign.take_if(|campaign| campaign.borrow().is_none());
            self.lock = None;
            inputs.push(Input::Shutdown);
        }
        while !self.replies.is_empty()
            && let Poll::Ready(Some(reply)) = self.replies.poll_next_unpin(cx)
        {
            inputs.push(reply);
        }
    }

    /// The input for `errand`, unless its caller has gone.
    fn accept(&mut self, errand: Errand) -> Option<Input> {
        match errand {
            Errand::Broadcast(payload, sent) => {
                sent.send(()).ok().map(|()| Input::Broadcast(payload))
            }
            Errand::Gather(payload, ends, begun) => {
                let (replies, receipt) = oneshot::channel();
                begun.send(receipt).ok()?;
                self.gathers_begun += 1;
                self.gathers.insert(self.gathers_begun, replies);
                Some(Input::Gather { number: self.gathers_begun, payload, ends })
            }
        }
    }

    pub(super) fn handle_notice(&mut self, notice: Notice) {
        match notice {
            Notice::Term(term) => self.handle_term(term),
            Notice::Lock(verdict) => {
                if let Some(call) = self.lock.take() {
                    // A caller that has gone has also sent its `Unlock`.
                    let _ = call.verdict.send(verdict);
                }
            }
            Notice::Broadcast { from, payload } => self.shared.audience.hear(&from, &payload),
            Notice::Question(id, payload) => {
                let (question, reply) = Question::new(id.asker.name.clone(), payload);
                self.shared.audience.ask(question);
                self.replies.push(Box::pin(async { Input::Reply(id, reply.await.ok()) }));
            }
            Notice::Gathered { number, replies } => {
                if let Some(caller) = self.gathers.remove(&number) {
                    let _ = caller.send(replies);
                }
            }
        }
    }

    fn handle_term(&mut self, term: Term) {
        match term {
            Term::Began { token, .. } => tracing::info!(token, "leading"),
            Term::Extended { took, .. } => tracing::trace!(?took, "renewed the lease"),
            Term::Recalled(why) => tracing::info!(%why, "stopping the leader's work"),
            Term::Ended(why) => tracing::info!(%why, "stepped down"),
        }
        self.figures.handle_term(term);
        if let Some(campaign) = &self.campaign {
            campaign.send_modify(|tenure| Tenure::apply(tenure, term));
        }
    }

    pub(super) fn report_blockers(&self, machine: &Machine) {
        if let Some(LockCall { blockers: Some(blockers), .. }) = &self.lock {
            blockers.send_replace(machine.lock_blockers().collect());
        }
    }

    pub(super) fn handle_storage(&mut self, error: Option<&io::Error>) {
        let error = error.map(io::Error::to_string);
        if self.snapshots.borrow().0.storage_error != error {
            match &error {
                Some(error) => tracing::error!(error, "cannot store the state, so cannot vote"),
                None => tracing::info!("the state is stored again"),
            }
            self.snapshots.send_modify(|seen| seen.0.storage_error = error);
        }
    }

    pub(super) fn handle_link_errors(&mut self, errors: LinkErrors) {
        self.snapshots.send_modify(|seen| seen.0.link_errors = errors);
    }

    /// Returns what the machine must hear of `ruling`. The rest is for snapshots.
    pub(super) fn handle_ruling(&mut self, ruling: Ruling) -> Option<Input> {
        match ruling {
            Ruling::Answer(answer) => return Some(Input::Ruling(answer)),
            Ruling::Length(lease) => self.snapshots.send_modify(|seen| seen.0.lease = lease),
            Ruling::Trouble(error) => self.snapshots.send_modify(|seen| seen.0.etcd_error = error),
        }
        None
    }

    pub(super) fn publish(&mut self, mut snapshot: Snapshot) {
        self.figures.handle_snapshot(&snapshot);
        let Snapshot(view) = &mut snapshot;
        view.lease = self.snapshots.borrow().0.lease;
        view.etcd_error = self.snapshots.borrow().0.etcd_error.clone();
        view.link_errors = self.snapshots.borrow().0.link_errors.clone();
        view.storage_error = self.snapshots.borrow().0.storage_error.clone();
        if *self.snapshots.borrow() != snapshot {
            for name in snapshot.name_clashes() {
                tracing::error!(name, "two running nodes have one name; stop or rename one");
            }
            self.snapshots.send_replace(snapshot);
        }
    }

    pub(super) fn count(&self, purpose: Purpose) {
        self.shared.sent.count(purpose);
    }
}

/// However the driver ends, no call is left waiting.
impl Drop for Desk {
    fn drop(&mut self) {
        self.shared.begin_shutdown();
        self.shared.audience.dismiss();
        self.snapshots.send_modify(|snapshot| {
            snapshot.0.stop();
            self.figures.handle_snapshot(snapshot);
        });
    }
}
