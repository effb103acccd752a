//! The task that serves a node's calls from a store.
//!
//! It spawns nothing: all its calls are futures of this one task, which a `Cluster` can pause.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use bytes::Bytes;
use futures::future::{BoxFuture, FutureExt, join_all};
use futures::stream::{FuturesUnordered, StreamExt};
use hustings_proto::{CallId, Key, KeyCall, KeyEvent, KeyLimit, Settings, StoreCall};
use tokio::sync::{Notify, mpsc, watch};
use tokio::time::timeout;
use tracing::{Instrument, info_span};

use super::call::{Context, Ending, unless};
use super::client::Client;
use super::namesakes;
use super::seam::{LEADER, Store};
use super::session::{Caller, Session};
use crate::io::{self, Clock, StoreReport, StoreRequest};

/// The node's ends of the queues to a store, and the task behind them.
pub(crate) type Started = (io::Store, BoxFuture<'static, ()>);

pub(super) fn start<S: Store>(
    target: S::Target,
    settings: &Settings,
    clock: Arc<dyn Clock>,
) -> Started {
    let ((calls, requests), (sender, reports)) =
        (mpsc::unbounded_channel(), mpsc::unbounded_channel());
    let context = Context::<S> {
        name: settings.me.name.clone(),
        client: Client::new(settings.timing.lease, sender.clone()),
        reports: sender,
        session: watch::Sender::new(None),
        needs_session: Notify::new(),
        highest: AtomicU64::new(settings.token_floor),
        numbered: AtomicU64::new(0),
    };
    let (span, settings) = (info_span!("node", name = %settings.me.name), settings.clone());
    let task = async move {
        tokio::select! {
            biased;
            never = context.client.stay_connected(&target) => match never {},
            never = keep_sessions(&context, &settings, clock) => match never {},
            never = context.watch_leader() => match never {},
            () = Calls::new(&context, &settings).serve(requests) => {}
        }
        S::disconnected(&target).await;
    };
    (io::Store { name: S::NAME, calls, reports }, task.instrument(span).boxed())
}

/// Opens a session whenever a call needs one, and keeps it for as long as it can.
async fn keep_sessions<S: Store>(
    context: &Context<S>,
    settings: &Settings,
    clock: Arc<dyn Clock>,
) -> Infallible {
    let Context { client, reports, .. } = context;
    let mut closing = FuturesUnordered::new();
    loop {
        let mut next = std::pin::pin!(async {
            context.needs_session.notified().await;
            let session = Session::open(client, settings.timing, clock.clone(), reports.clone());
            let session = Arc::new(session.await);
            // Those who asked meanwhile have their answer.
            context.needs_session.notified().now_or_never();
            context.session.send_replace(Some(session.clone()));
            session.keep(client).await;
            session
        });
        let session = loop {
            tokio::select! {
                biased;
                session = &mut next => break session,
                Some(()) = closing.next() => {}
            }
        };
        closing.push(async move {
            session.deadline().await;
            close(client, &session).await;
        });
    }
}

/// Tries once, since the session would soon end by itself.
async fn close<S: Store>(client: &Client<S>, session: &Session) {
    if let Ok(connection) = timeout(client.patience, client.connection()).await {
        let _ = connection.ask(connection.store.close(session.id)).await;
    }
}

struct Calls<'a, S> {
    context: &'a Context<S>,
    settings: &'a Settings,
    /// Of the key that shows that this node runs. It counts against no limit.
    presence: Arc<Ending>,
    claims: BTreeMap<Caller, (Key, Arc<Ending>)>,
    /// Claims that are being released. One that would not queue comes after them, so that a node
    /// never finds a key busy that it has just freed.
    releasing: BTreeMap<Key, BTreeMap<Caller, Arc<Ending>>>,
    watches: BTreeMap<CallId, Arc<Ending>>,
    /// A claim gives its caller and its key when it is done.
    running: FuturesUnordered<BoxFuture<'a, Option<(Caller, Key)>>>,
}

impl<'a, S: Store> Calls<'a, S> {
    fn new(context: &'a Context<S>, settings: &'a Settings) -> Self {
        let (presence, claims, releasing, watches, running) = Default::default();
        Self { context, settings, presence, claims, releasing, watches, running }
    }

    async fn serve(mut self, mut requests: mpsc::UnboundedReceiver<StoreRequest>) {
        let (context, presence) = (self.context, self.presence.clone());
        let has_presence = S::MAY_HAVE_NAMESAKES && !self.settings.is_client;
        self.running.push(Box::pin(async move {
            if has_presence {
                namesakes::look_out(context, &presence.asked).await;
            }
            let _ = presence.done.set(());
            None
        }));
        loop {
            tokio::select! {
                biased;
                Some(done) = self.running.next() => self.handle_done(done),
                request = requests.recv() => match request {
                    Some(request) => self.handle_request(request),
                    None => break,
                },
            }
        }
        // The task has one lease to end, and needs the rest of it to disconnect.
        let _ = timeout(self.settings.timing.lease * 3 / 4, self.shut_down()).await;
    }

    fn handle_request(&mut self, request: StoreRequest) {
        match request {
            StoreRequest::Leadership(StoreCall::Bid(bid)) => {
                self.claim(Caller::Bid(bid), LEADER.into(), self.settings.advertised.clone(), true);
            }
            StoreRequest::Leadership(StoreCall::Withdraw(bid)) => self.end(Caller::Bid(bid)),
            StoreRequest::Keys(KeyCall::Acquire { call, .. })
                if self.claims.len() >= S::MAX_CLAIMS =>
            {
                self.report(StoreReport::Full { call, store: S::NAME, limit: S::MAX_CLAIMS });
            }
            StoreRequest::Keys(KeyCall::Acquire { call, key, value, wait }) => {
                self.claim(Caller::Keys(call), key, value, wait);
            }
            StoreRequest::Keys(KeyCall::Watch { call, prefix }) => self.watch(call, prefix),
            StoreRequest::Keys(KeyCall::End(call)) => match self.watches.remove(&call) {
                Some(ending) => _ = ending.asked.set(()),
                None => self.end(Caller::Keys(call)),
            },
        }
    }

    fn claim(&mut self, caller: Caller, key: Key, value: Bytes, wait: bool) {
        let context = self.context;
        let claim = context.new_claim(key.clone(), value, wait);
        let earlier = self.releasing.get(&key).filter(|_| !wait).cloned().unwrap_or_default();
        let ending = Arc::<Ending>::default();
        self.claims.insert(caller, (key.clone(), ending.clone()));
        self.running.push(Box::pin(async move {
            for earlier in earlier.values() {
                earlier.done.wait().await;
            }
            context.serve_claim(caller, claim, &ending).await;
            let _ = ending.done.set(());
            Some((caller, key))
        }));
    }

    fn watch(&mut self, call: CallId, prefix: Key) {
        if self.watches.len() >= KeyLimit::WATCHES_PER_NODE {
            return self.report(StoreReport::Keys(KeyEvent::Refused(call, KeyLimit::Watches)));
        }
        let (context, ending) = (self.context, Arc::<Ending>::default());
        self.watches.insert(call, ending.clone());
        self.running.push(Box::pin(async move {
            let tell = |update| {
                let _ = context.reports.send(StoreReport::Keys(KeyEvent::Watch(call, update)));
            };
            unless(&ending.asked, context.serve_watch(&prefix, tell)).await;
            None
        }));
    }

    fn end(&mut self, caller: Caller) {
        if let Some((key, ending)) = self.claims.remove(&caller) {
            let _ = ending.asked.set(());
            self.releasing.entry(key).or_default().insert(caller, ending);
        }
    }

    fn handle_done(&mut self, done: Option<(Caller, Key)>) {
        let Some((caller, key)) = done else { return };
        self.claims.remove(&caller);
        if let Some(releasing) = self.releasing.get_mut(&key) {
            releasing.remove(&caller);
            if releasing.is_empty() {
                self.releasing.remove(&key);
            }
        }
    }

    /// Frees all that the node has, so that nobody need wait for its lease.
    async fn shut_down(mut self) {
        let client = &self.context.client;
        Vec::from_iter(self.claims.keys().copied()).into_iter().for_each(|caller| self.end(caller));
        let _ = self.presence.asked.set(());
        let mut endings = vec![&self.presence];
        for releasing in self.releasing.values() {
            endings.extend(releasing.values());
        }
        let released = join_all(Vec::from_iter(endings.iter().map(|ending| ending.done.wait())));
        let run = async { while self.running.next().await.is_some() {} };
        tokio::select! {
            biased;
            _ = timeout(client.patience, released) => {}
            () = run => {}
        }
        let session = self.context.session.borrow().clone();
        if let Some(session) = session {
            session.end();
            close(client, &session).await;
        }
    }

    fn report(&self, report: StoreReport) {
        let _ = self.context.reports.send(report);
    }
}
