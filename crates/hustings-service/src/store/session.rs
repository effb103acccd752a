//! A node's session with a store, under which it holds the leadership and all its keys.
//!
//! # Why a key never has two valid holders
//!
//! A store gives a key to another only a whole lease after it last heard from the holder, by its
//! own clock or a waiter's. The holder counts from before it asked, on its own monotonic clock, and
//! trusts less than a lease, by the margin. So whatever is delayed, the holder stops first.
//!
//! ```text
//! holder   asks ─────────── answer ──────────── deadline
//! store          renews ──────────────────────────────── may give the key to another
//! ```
//!
//! All keys share one deadline, but a store may renew each by itself. So a renewal must cover every
//! key that is granted before the next: see [`Session::hold`].
//!
//! A session that ends early, because somebody has deleted one of its keys, is left to its deadline
//! before it is closed. Its other keys so pass on no sooner than their holders were promised.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hustings_proto::{CallId, KeyEvent, Loss, StoreEvent, Time, Timing};
use tokio::sync::{SetOnce, mpsc};

use super::client::Client;
use super::seam::{Claim, SessionId, Store};
use crate::io::{Clock, StoreReport};
use crate::sync::lock;

/// Who awaits a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Caller {
    /// The machine, with this bid for the leadership.
    Bid(u64),
    Keys(CallId),
    /// The store's own task, which shows that a node of this name runs.
    Presence,
}

pub(super) struct Session {
    pub(super) id: SessionId,
    /// As the store granted it.
    pub(super) lease: Duration,
    /// How much of it this node relies on.
    trusted: Duration,
    clock: Arc<dyn Clock>,
    reports: mpsc::UnboundedSender<StoreReport>,
    over: SetOnce<()>,
    /// Reports are sent under this lock, so that no grant can follow the session's end.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// When the last renewal that worked was asked for, and how long it took.
    asked: Time,
    took: Duration,
    /// How many renewals have begun.
    renewals: u64,
    held: BTreeMap<u64, Arc<Claim>>,
    /// The numbers of all claims that are not released yet, held or not.
    wanted: BTreeSet<u64>,
    /// The bid that has won, and its token.
    term: Option<(u64, u64)>,
}

impl Session {
    /// Tries until the store has opened one.
    pub(super) async fn open<S: Store>(
        client: &Client<S>,
        timing: Timing,
        clock: Arc<dyn Clock>,
        reports: mpsc::UnboundedSender<StoreReport>,
    ) -> Self {
        let mut retry = client.health.retry();
        let (id, lease, asked) = loop {
            let connection = client.connection().await;
            let (id, asked) = (rand::random_range(1..=SessionId::MAX), clock.now());
            match connection.ask(connection.store.open(id, timing.lease)).await {
                Ok(lease) => break (id, lease, asked),
                Err(failure) => retry.failed(failure.reason).await,
            }
        };
        retry.worked();
        if lease != timing.lease {
            let (asked, store) = (timing.lease, S::NAME);
            tracing::warn!(?asked, granted = ?lease, "using the lease length that {store} grants");
            let _ = reports.send(StoreReport::Lease(lease));
        }
        let (trusted, over, state) = (timing.trusted(lease), SetOnce::new(), Mutex::default());
        let session = Self { id, lease, trusted, clock, reports, over, state };
        session.extend(&mut lock(&session.state), asked);
        session
    }

    /// Renews the session until it is over.
    pub(super) async fn keep<S: Store>(&self, client: &Client<S>) {
        tokio::select! {
            biased;
            () = self.over() => {}
            () = self.deadline() => {}
            () = self.renew(client) => {}
        }
        self.end();
    }

    async fn renew<S: Store>(&self, client: &Client<S>) {
        let mut retry = client.health.retry();
        loop {
            self.sleep_until(|state| state.asked + self.lease / 4).await;
            let connection = client.connection().await;
            let (asked, held) = {
                let mut state = lock(&self.state);
                state.renewals += 1;
                (self.clock.now(), Vec::from_iter(state.held.values().cloned()))
            };
            match connection.ask(connection.store.renew(self.id, self.lease, &held)).await {
                Ok(gone) => {
                    let mut state = lock(&self.state);
                    if gone.is_none_or(|gone| gone.iter().any(|n| state.held.contains_key(n))) {
                        return tracing::warn!("{} no longer has this node's key", S::NAME);
                    } else if !self.is_valid(&state) {
                        return;
                    }
                    self.extend(&mut state, asked);
                    retry.worked();
                    retry.reset();
                }
                Err(failure) => {
                    retry.failed(failure.reason).await;
                    continue;
                }
            }
            // If this fails, it is tried again after the next renewal.
            let is_wanted = |number| lock(&self.state).wanted.contains(&number);
            let _ = connection.ask(connection.store.prune(self.id, is_wanted)).await;
        }
    }

    fn extend(&self, state: &mut State, asked: Time) {
        (state.asked, state.took) = (asked, self.clock.now() - asked);
        self.report(StoreReport::Keys(KeyEvent::Extended(asked + self.trusted)));
        self.report_term(state);
    }

    /// Ends every lease that rests on this session.
    pub(super) fn end(&self) {
        let mut state = lock(&self.state);
        if self.over.set(()).is_ok() {
            self.report(StoreReport::Keys(KeyEvent::Ended(Loss::Expired)));
            if let Some((bid, _)) = state.term.take() {
                self.report(StoreReport::Leadership(StoreEvent::Failed(bid)));
            }
        }
    }

    pub(super) async fn over(&self) {
        self.over.wait().await;
    }

    pub(super) fn is_over(&self) -> bool {
        self.over.initialized()
    }

    /// Waits until the last deadline that was reported has passed.
    pub(super) async fn deadline(&self) {
        self.sleep_until(|state| state.asked + self.trusted).await;
    }

    /// To be set before a claim is first sent, and cleared once it is released.
    pub(super) fn set_wanted(&self, claim: &Claim, is_wanted: bool) {
        let wanted = &mut lock(&self.state).wanted;
        match is_wanted {
            true => wanted.insert(claim.number),
            false => wanted.remove(&claim.number),
        };
    }

    /// To be read before a claim is sent, for [`hold`](Self::hold).
    pub(super) fn renewals(&self) -> u64 {
        lock(&self.state).renewals
    }

    /// Has every later renewal cover `claim`. Returns false if one has begun without it since
    /// `renewals` were read. That one's deadline may outlast the key, so it must be claimed again.
    pub(super) fn hold(&self, claim: &Arc<Claim>, renewals: u64) -> bool {
        let mut state = lock(&self.state);
        state.held.insert(claim.number, claim.clone()).is_some() || state.renewals == renewals
    }

    /// Tells `caller` that it has its key, unless the session is as good as over.
    pub(super) fn grant(&self, caller: Caller, token: u64) -> bool {
        let mut state = lock(&self.state);
        match caller {
            _ if !self.is_valid(&state) => return false,
            Caller::Keys(call) => self.report(StoreReport::Keys(KeyEvent::Granted(call, token))),
            Caller::Presence => {}
            Caller::Bid(bid) => {
                state.term = Some((bid, token));
                self.report_term(&state);
            }
        }
        true
    }

    /// To be called before a claim is released, lest a renewal take its key for lost.
    pub(super) fn forget(&self, caller: Caller, claim: &Claim) {
        let mut state = lock(&self.state);
        state.held.remove(&claim.number);
        state.term.take_if(|(bid, _)| caller == Caller::Bid(*bid));
    }

    fn is_valid(&self, state: &State) -> bool {
        !self.is_over() && self.clock.now() < state.asked + self.trusted
    }

    fn report_term(&self, state: &State) {
        if let Some((bid, token)) = state.term {
            let (until, took) = (state.asked + self.trusted, state.took);
            self.report(StoreReport::Leadership(StoreEvent::Granted { bid, token, until, took }));
        }
    }

    fn report(&self, report: StoreReport) {
        // This fails only once the node has stopped.
        let _ = self.reports.send(report);
    }

    async fn sleep_until(&self, moment: impl Fn(&State) -> Time) {
        loop {
            let moment = moment(&lock(&self.state));
            if self.clock.now() >= moment {
                return;
            }
            tokio::time::sleep_until(self.clock.instant(moment)).await;
        }
    }
}
