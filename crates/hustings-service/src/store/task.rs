//! The task that keeps a connection to a store, and makes the machine's calls on it.
//!
//! It spawns nothing: all its calls are futures of this one task, which a `Cluster` can pause.

use std::collections::BTreeMap;
use std::pin::pin;
use std::time::Duration;

use futures::future::{AbortHandle, BoxFuture, FutureExt, abortable};
use futures::stream::{FuturesUnordered, StreamExt};
use hustings_proto::{RequestId, Settings, Standing, StoreAnswer, StoreCall, StoreEvent};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};
use tracing::{Instrument, info_span};

use super::seam::{Failure, Store, within};
use crate::io::{self, StoreRequest};

/// The node's ends of the queues to a store, and the task behind them.
pub(crate) type Started = (io::Store, BoxFuture<'static, ()>);

const SECOND: Duration = Duration::from_secs(1);

pub(super) fn start<S: Store>(target: S::Target, settings: &Settings) -> Started {
    let ((requests, mut receiver), (sender, events)) =
        (mpsc::unbounded_channel(), mpsc::unbounded_channel());
    let (lease, span) = (settings.timing.lease, info_span!("node", name = %settings.me.name));
    let timeout = (lease / 4).clamp(2 * SECOND, 5 * SECOND);
    let client = Client { events: sender, timeout, longest_pause: (lease / 8).min(SECOND) };
    let task = async move {
        client.stay_connected::<S>(&target, &mut receiver).await;
        S::disconnected(&target).await;
    };
    (io::Store { requests, events }, task.instrument(span).boxed())
}

struct Client {
    events: mpsc::UnboundedSender<StoreEvent>,
    /// How long one answer may take. It leaves a renewal time to try another server.
    timeout: Duration,
    /// Between two attempts to connect.
    longest_pause: Duration,
}

type Requests = mpsc::UnboundedReceiver<StoreRequest>;

impl Client {
    /// Connects though nothing is asked, so that a follower finds a wrong setting before its turn.
    /// Returns `None` when the node has stopped.
    async fn stay_connected<S: Store>(
        &self,
        target: &S::Target,
        requests: &mut Requests,
    ) -> Option<()> {
        let (mut pause, mut reason) = (Duration::ZERO, String::new());
        loop {
            let mut connect = pin!(async move {
                if !pause.is_zero() {
                    sleep(pause).await;
                }
                S::connect(target).await
            });
            let connected = loop {
                tokio::select! {
                    biased;
                    request = requests.recv() => {
                        if let StoreRequest::Ask(id, _) = request? {
                            self.tell(StoreEvent::Answer(id, Err(reason.clone())));
                        }
                    }
                    connected = &mut connect => break connected,
                }
            };
            let (began, mut open) = (Instant::now(), BTreeMap::new());
            reason = match connected {
                Ok(store) => {
                    self.serve(&store, requests, &mut open).await?.at(store.address()).reason
                }
                Err(failure) => failure.reason,
            };
            self.tell(StoreEvent::Disconnected(reason.clone()));
            open.into_keys().for_each(|id| self.tell(StoreEvent::Answer(id, Err(reason.clone()))));
            let next = if began.elapsed() < self.timeout { 2 * pause } else { Duration::ZERO };
            pause = next.max(SECOND / 100).min(self.longest_pause);
        }
    }

    /// Serves requests until the connection breaks, and returns why. Those unanswered are left in
    /// `open`.
    async fn serve<S: Store>(
        &self,
        store: &S,
        requests: &mut Requests,
        open: &mut BTreeMap<RequestId, AbortHandle>,
    ) -> Option<Failure> {
        self.tell(StoreEvent::Connected);
        // A watch alone would never learn that its server has gone silent.
        let mut pings = pin!(async {
            loop {
                sleep(self.timeout).await;
                if let Err(failure) = within(self.timeout, store.ping()).await {
                    return failure;
                }
            }
        });
        let (mut upkeep, mut running) = (pin!(store.maintain()), FuturesUnordered::new());
        loop {
            tokio::select! {
                biased;
                Err(failure) = &mut upkeep => return Some(failure),
                failure = &mut pings => return Some(failure),
                Some(finished) = running.next() => match finished {
                    Ok((_, Err(failure @ Failure { is_refusal: false, .. }))) => return Some(failure),
                    Ok((id, result)) => {
                        open.remove(&id);
                        if let Err(refusal) = result {
                            self.tell(StoreEvent::Answer(id, Err(refusal.at(store.address()).reason)));
                        }
                    }
                    Err(_cancelled) => {}
                },
                request = requests.recv() => match request? {
                    StoreRequest::Ask(id, call) => {
                        let (call, handle) = abortable(self.ask(store, id, call).map(move |result| (id, result)));
                        running.push(call);
                        open.insert(id, handle);
                    }
                    StoreRequest::Cancel(id) => open.remove(&id).iter().for_each(AbortHandle::abort),
                },
            }
        }
    }

    async fn ask<S: Store>(
        &self,
        store: &S,
        id: RequestId,
        call: StoreCall,
    ) -> Result<(), Failure> {
        let answer = |answer| self.tell(StoreEvent::Answer(id, Ok(answer)));
        match call {
            StoreCall::Open(session, lease) => {
                answer(StoreAnswer::Opened(
                    within(self.timeout, store.open(session, lease)).await?,
                ));
            }
            StoreCall::Renew(renewal) => {
                answer(StoreAnswer::Renewed(within(self.timeout, store.renew(&renewal)).await?));
                within(self.timeout, store.prune(&renewal)).await?;
            }
            // No deadline hangs on this, and a ping finds a dead connection. So a store that is only
            // slow is spared a new one.
            StoreCall::Update(batch) => {
                let mut standings = within(4 * self.timeout, store.update(&batch)).await?;
                for standing in &mut standings {
                    if let Standing::Failed(reason) = standing {
                        *reason = Failure::refusal(&reason).at(store.address()).reason;
                    }
                }
                answer(StoreAnswer::Updated(standings));
            }
            StoreCall::Wait(session, claim, place) => {
                answer(StoreAnswer::Waited(store.wait(session, &claim, place).await?));
            }
            StoreCall::Watch(prefix) => {
                match store
                    .watch(&prefix, &mut |update| answer(StoreAnswer::Watched(update)))
                    .await? {}
            }
            StoreCall::Close(session, claims) => {
                within(self.timeout, store.close(session, &claims)).await?;
                answer(StoreAnswer::Closed);
            }
        }
        Ok(())
    }

    fn tell(&self, event: StoreEvent) {
        // This fails only once the node has stopped.
        let _ = self.events.send(event);
    }
}
