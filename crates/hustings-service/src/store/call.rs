//! The course of one claim, and of one watch.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use hustings_proto::{Key, KeyEvent, Name, StoreEvent, WatchUpdate};
use tokio::sync::{Notify, SetOnce, mpsc, watch};
use tokio::time::{sleep, timeout};

use super::client::Client;
use super::health::Retry;
use super::seam::{Claim, LEADER, Standing, Store};
use super::session::{Caller, Session};
use crate::io::StoreReport;

/// What all calls of one node share.
pub(super) struct Context<S> {
    pub(super) name: Name,
    pub(super) client: Client<S>,
    pub(super) reports: mpsc::UnboundedSender<StoreReport>,
    /// The latest session, and how to ask for the next.
    pub(super) session: watch::Sender<Option<Arc<Session>>>,
    pub(super) needs_session: Notify,
    /// The highest token that this node has been granted or has watched.
    pub(super) highest: AtomicU64,
    /// How many claims there have been.
    pub(super) numbered: AtomicU64,
}

/// The two moments of a call's end.
#[derive(Default)]
pub(super) struct Ending {
    /// The caller has no more use for it.
    pub(super) asked: SetOnce<()>,
    /// The store has nothing left of it.
    pub(super) done: SetOnce<()>,
}

/// One claim in one session.
struct Attempt<'a, S> {
    context: &'a Context<S>,
    session: &'a Session,
    caller: Caller,
    claim: &'a Arc<Claim>,
    ending: &'a Ending,
    /// Whether the store may have an entry for it.
    has_entry: bool,
    /// Whether a request went unanswered, and so may yet arrive.
    is_in_doubt: bool,
    /// Whether the caller has had its answer.
    is_answered: bool,
}

impl<S: Store> Context<S> {
    pub(super) fn new_claim(&self, key: Key, value: Bytes, wait: bool) -> Arc<Claim> {
        let number = self.numbered.fetch_add(1, Relaxed) + 1;
        Arc::new(Claim { number, key, holder: self.name.clone(), value, wait })
    }

    /// Takes the key, keeps it until the caller ends the call, and releases it. A claim that still
    /// waits when its session ends carries on in the next.
    pub(super) async fn serve_claim(&self, caller: Caller, claim: Arc<Claim>, ending: &Ending) {
        while let Some(session) = unless(&ending.asked, self.session()).await {
            let mut attempt = Attempt {
                context: self,
                session: &session,
                caller,
                claim: &claim,
                ending,
                has_entry: false,
                is_in_doubt: false,
                is_answered: false,
            };
            tokio::select! {
                biased;
                () = session.over() => {}
                () = attempt.run() => {}
            }
            if attempt.is_answered {
                return;
            }
        }
    }

    async fn session(&self) -> Arc<Session> {
        let mut latest = self.session.subscribe();
        loop {
            let session = latest.borrow_and_update().clone();
            match session {
                Some(session) if !session.is_over() => return session,
                _ => self.needs_session.notify_one(),
            }
            let _ = latest.changed().await;
        }
    }

    /// Follows `prefix` through every connection. Each begins with a reset.
    pub(super) async fn serve_watch(
        &self,
        prefix: &str,
        mut tell: impl FnMut(WatchUpdate) + Send,
    ) -> Infallible {
        let mut retry = self.client.health.retry();
        loop {
            let connection = self.client.connection().await;
            let mut tell = |update| {
                match &update {
                    WatchUpdate::Key(_, Some(info)) => {
                        self.highest.fetch_max(info.token, Relaxed);
                    }
                    WatchUpdate::UpToDate => retry.worked(),
                    _ => {}
                }
                tell(update);
            };
            let Err(failure) = connection.follow(connection.store.watch(prefix, &mut tell)).await;
            retry.failed(failure.reason).await;
        }
    }

    /// Tells the machine who leads. A node that cannot reach the store does not know.
    pub(super) async fn watch_leader(&self) -> Infallible {
        let (mut leader, shown) = (None, watch::Sender::new(None));
        let show = |leader: &Option<_>| {
            if shown.send_replace(leader.clone()) != *leader {
                let _ =
                    self.reports.send(StoreReport::Leadership(StoreEvent::Leader(leader.clone())));
            }
        };
        let watch = self.serve_watch(LEADER, |update| match update {
            WatchUpdate::Reset => leader = None,
            WatchUpdate::Key(_, info) => leader = info,
            WatchUpdate::UpToDate => show(&leader),
        });
        let outages = async {
            loop {
                let connection = self.client.connection().await;
                let _ = connection.follow::<()>(std::future::pending()).await;
                if timeout(self.client.patience, self.client.connection()).await.is_err() {
                    show(&None);
                }
            }
        };
        tokio::select! {
            biased;
            never = watch => never,
            never = outages => never,
        }
    }
}

impl<S: Store> Attempt<'_, S> {
    async fn run(&mut self) {
        self.session.set_wanted(self.claim, true);
        if let Some(token) = self.take().await {
            if !self.session.grant(self.caller, token) {
                return self.session.over().await;
            }
            self.is_answered = true;
            self.ending.asked.wait().await;
        }
        self.release().await;
        self.session.set_wanted(self.claim, false);
        let _ = self.ending.done.set(());
        // A request that arrived after the release would hold the key for as long as the session.
        let mut pause = self.session.lease / 4;
        while self.is_in_doubt {
            sleep(pause).await;
            (self.has_entry, pause) = (true, pause.saturating_mul(2));
            self.release().await;
        }
    }

    /// The token, or `None` if the call is over without one.
    async fn take(&mut self) -> Option<u64> {
        let Context { client, highest, .. } = self.context;
        let mut retry = client.health.retry();
        loop {
            // A waiter may have drawn its token on joining the queue, so later ones do not count.
            let floor = highest.load(Relaxed);
            let token = self.reach_front(&mut retry).await?;
            if token > floor {
                highest.fetch_max(token, Relaxed);
                retry.worked();
                return Some(token);
            }
            self.release().await;
            let fault =
                format!("it gave the token {token} after {floor}, so the key is asked for again");
            retry.failed(fault).await;
            unless(&self.ending.asked, sleep(client.patience)).await?;
        }
    }

    async fn reach_front(&mut self, retry: &mut Retry<'_>) -> Option<u64> {
        let Self { context, session, caller, claim, ending, .. } = *self;
        let Context { client, highest, reports, .. } = context;
        loop {
            let connection = unless(&ending.asked, client.connection()).await?;
            let turn = unless(&ending.asked, client.turn()).await?;
            let (store, renewals, floor) =
                (&connection.store, session.renewals(), highest.load(Relaxed));
            self.has_entry = true;
            // This is not cut short by the caller, so that a release comes after it.
            let standing = connection
                .ask_patiently(store.claim(session.id, session.lease, claim, floor))
                .await;
            drop(turn);
            let failure = match standing {
                Ok(Standing::Holds(token)) if session.hold(claim, renewals) => return Some(token),
                Ok(Standing::Holds(_)) => continue,
                Ok(Standing::Waits(place)) => {
                    session.forget(caller, claim);
                    retry.worked();
                    let waited = connection.follow(store.wait(session.id, claim, place));
                    match unless(&ending.asked, waited).await? {
                        Ok(Some(token)) => {
                            session.hold(claim, renewals);
                            return Some(token);
                        }
                        Ok(None) => continue,
                        Err(failure) => failure,
                    }
                }
                Ok(Standing::Busy(holder)) => {
                    if let Caller::Keys(call) = caller {
                        let _ = reports.send(StoreReport::Keys(KeyEvent::Busy(call, holder)));
                    }
                    (self.has_entry, self.is_answered) = (false, true);
                    return None;
                }
                Ok(Standing::NoSession) => {
                    session.end();
                    self.has_entry = false;
                    return None;
                }
                Err(failure) => {
                    self.is_in_doubt |= !failure.is_refusal;
                    failure
                }
            };
            retry.failed(failure.reason).await;
        }
    }

    async fn release(&mut self) {
        let client = &self.context.client;
        self.session.forget(self.caller, self.claim);
        let mut retry = client.health.retry();
        while self.has_entry {
            let connection = client.connection().await;
            let turn = client.turn().await;
            let released = connection
                .ask_patiently(connection.store.release(self.session.id, self.claim))
                .await;
            drop(turn);
            match released {
                Ok(()) => self.has_entry = false,
                Err(failure) => retry.failed(failure.reason).await,
            }
        }
    }
}

/// Runs `work` until `event`, which comes first in a tie.
pub(super) async fn unless<T>(event: &SetOnce<()>, work: impl Future<Output = T>) -> Option<T> {
    tokio::select! {
        biased;
        _ = event.wait() => None,
        output = work => Some(output),
    }
}
