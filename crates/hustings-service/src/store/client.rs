//! Keeping a connection to a store, and bounding the wait for each answer.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Semaphore, SetOnce, mpsc, watch};
use tokio::time::{Instant, sleep};

use super::health::Health;
use super::seam::{Answer, Failure, Store, within};
use crate::io::StoreReport;

pub(super) struct Client<S> {
    pub(super) health: Health,
    /// How long one answer may take. It leaves a renewal time to try another server.
    pub(super) patience: Duration,
    current: watch::Sender<Option<Arc<Connection<S>>>>,
    in_flight: Semaphore,
}

pub(super) struct Connection<S> {
    pub(super) store: S,
    patience: Duration,
    broken: SetOnce<Failure>,
}

impl<S: Store> Client<S> {
    pub(super) fn new(lease: Duration, reports: mpsc::UnboundedSender<StoreReport>) -> Self {
        let second = Duration::from_secs(1);
        Self {
            health: Health::new(S::NAME, (lease / 8).min(second), reports),
            patience: (lease / 4).clamp(2 * second, 5 * second),
            current: watch::Sender::new(None),
            in_flight: Semaphore::new(S::MAX_IN_FLIGHT),
        }
    }

    /// Connects though nothing is asked, so that a follower finds a wrong setting before its turn.
    pub(super) async fn stay_connected(&self, target: &S::Target) -> Infallible {
        let mut retry = self.health.retry();
        loop {
            let failure = match S::connect(target).await {
                Ok(store) => {
                    retry.worked();
                    let began = Instant::now();
                    let failure = self.serve(store).await;
                    if began.elapsed() >= self.patience {
                        retry.reset();
                    }
                    failure
                }
                Err(failure) => failure,
            };
            retry.failed(failure.reason).await;
        }
    }

    /// Offers a connection until it breaks.
    async fn serve(&self, store: S) -> Failure {
        let connection = Connection { store, patience: self.patience, broken: SetOnce::new() };
        let connection = Arc::new(connection);
        self.current.send_replace(Some(connection.clone()));
        // A watch alone would never learn that its server has gone silent.
        let pings = async {
            loop {
                sleep(self.patience).await;
                if let Err(failure) = connection.ask(connection.store.ping()).await {
                    return failure;
                }
            }
        };
        let failure = tokio::select! {
            biased;
            Err(failure) = connection.follow(connection.store.maintain()) => failure,
            failure = pings => failure,
        };
        let _ = connection.broken.set(failure.clone());
        self.current.send_replace(None);
        failure
    }

    /// Waits until there is one that is not known to be broken.
    pub(super) async fn connection(&self) -> Arc<Connection<S>> {
        let mut current = self.current.subscribe();
        loop {
            let connection = current.borrow_and_update().clone();
            match connection {
                Some(connection) if !connection.broken.initialized() => return connection,
                _ => drop(current.changed().await),
            }
        }
    }

    /// Waits for room for one more claim or release, so that a burst of them cannot time out.
    pub(super) async fn turn(&self) -> impl Send {
        self.in_flight.acquire().await
    }
}

impl<S: Store> Connection<S> {
    /// Awaits an answer that is due at once.
    pub(super) async fn ask<T>(&self, answer: impl Answer<T>) -> Result<T, Failure> {
        self.follow(within(self.patience, answer)).await
    }

    /// Awaits the answer to a claim or a release. No deadline hangs on it, and a ping finds a dead
    /// connection, so a store that is only slow is spared a new one.
    pub(super) async fn ask_patiently<T>(&self, answer: impl Answer<T>) -> Result<T, Failure> {
        self.follow(within(4 * self.patience, answer)).await
    }

    /// Awaits an answer for as long as the connection lasts.
    pub(super) async fn follow<T>(&self, answer: impl Answer<T>) -> Result<T, Failure> {
        let failure = tokio::select! {
            biased;
            failure = self.broken.wait() => return Err(failure.clone()),
            answer = answer => match answer {
                Ok(answer) => return Ok(answer),
                Err(failure) => failure.at(self.store.address()),
            },
        };
        if !failure.is_refusal {
            let _ = self.broken.set(failure.clone());
        }
        Err(failure)
    }
}
