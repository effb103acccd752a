//! The task that carries out a node's bids.
//!
//! | While the node | The task |
//! |---|---|
//! | bids | waits until the election has no key, takes an etcd lease, and puts a key under it |
//! | leads | keeps that lease alive four times a lease, and each time reads the key back |
//! | does neither | revokes the lease, which deletes the key |
//!
//! Each deadline counts from before etcd was asked, so nothing that etcd or the network delays can
//! lengthen a term. The machine ends the term at that deadline, whatever this task is doing.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use hustings_proto::{StoreCall, StoreEvent, Time, Timing};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until, timeout};
use tracing::{Instrument, info_span};

use super::connection::{Connection, Failure, Key, Target};
use super::settings::Etcd;
use crate::config::Config;
use crate::error::Error;
use crate::io::{Clock, Store, StoreReport};
use crate::net::Throttle;

/// After a failure the task rests for a tenth of a lease, or for this.
const MAX_PAUSE: Duration = Duration::from_secs(1);

impl Etcd {
    /// The store of the node that has `config`, and the task behind it. The `election` is named as
    /// for `etcdctl elect`.
    pub(crate) fn store(
        &self,
        election: &str,
        config: &Config,
        clock: Arc<dyn Clock>,
        insecure: bool,
    ) -> Result<(Store, impl Future<Output = ()> + Send + use<>), Error> {
        let (urls, options) = self.checked(insecure)?;
        let (calls, reports) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let task = Task {
            target: Target { urls, options, prefix: format!("{election}/") },
            name: config.name().to_string(),
            clock,
            timing: config.settings.timing,
            granted: config.lease(),
            connection: None,
            bid: None,
            lease: None,
            key: None,
            rests_until: None,
            trouble: None,
            log: Throttle::default(),
            reports: reports.0,
        };
        let task = task.run(calls.1).instrument(info_span!("node", name = %config.name()));
        Ok((Store { calls: calls.0, reports: reports.1 }, task))
    }
}

struct Task {
    target: Target,
    name: String,
    clock: Arc<dyn Clock>,
    /// The length of lease to ask for, in whole seconds, and the length that etcd last granted.
    timing: Timing,
    granted: Duration,
    connection: Option<Connection>,
    bid: Option<u64>,
    /// The id of a lease that etcd may have granted, and is not known to have revoked.
    lease: Option<i64>,
    /// The key under that lease while the bid is open, and when to renew it.
    key: Option<(Key, Time)>,
    rests_until: Option<Instant>,
    trouble: Option<String>,
    log: Throttle,
    reports: mpsc::UnboundedSender<StoreReport>,
}

impl Task {
    async fn run(mut self, mut calls: mpsc::UnboundedReceiver<StoreCall>) {
        loop {
            // A call cancels the step under way. Whatever that may have put is under `self.lease`.
            let call = tokio::select! {
                biased;
                call = calls.recv() => call,
                () = self.step() => continue,
            };
            (self.bid, self.key) = match call {
                Some(StoreCall::Bid(bid)) => (Some(bid), None),
                Some(StoreCall::Withdraw(_)) => (None, None),
                None => break,
            };
        }
        (self.bid, self.key) = (None, None);
        if self.lease.is_some() {
            self.attempt().await;
        }
    }

    /// Waits until something is due, and does it. An idle node connects too, so that it finds a
    /// wrong setting before its turn.
    async fn step(&mut self) {
        match (self.rests_until, self.key) {
            (Some(until), _) => sleep_until(until).await,
            (None, Some((_, due))) => sleep_until(self.clock.instant(due)).await,
            _ if self.bid.is_none() && self.lease.is_none() && self.connection.is_some() => {
                pending().await
            }
            _ => {}
        }
        self.rests_until = None;
        self.attempt().await;
    }

    async fn attempt(&mut self) {
        let was_connected = self.connection.is_some();
        let mut outcome = self.serve().await;
        if outcome.is_err() && was_connected {
            // That member may be gone while the others are well.
            outcome = self.serve().await;
        }
        if outcome.is_err() {
            self.rests_until = Some(Instant::now() + (self.timing.lease / 10).min(MAX_PAUSE));
            if self.key.is_none() {
                self.fail();
            }
        }
        self.report_trouble(outcome.err().map(|failure| failure.0));
    }

    /// Does what is due. A failure costs the connection.
    async fn serve(&mut self) -> Result<(), Failure> {
        let mut etcd = match &self.connection {
            Some(connection) => connection.clone(),
            None => self.connection.insert(self.target.connect().await?).clone(),
        };
        // A renewal leaves itself time to try another member before the deadline.
        let patience = if self.key.is_some() { self.granted / 3 } else { self.granted };
        let work = async {
            match (self.bid, self.key) {
                (Some(bid), Some((key, _))) => self.renew(&mut etcd, bid, key).await,
                (Some(bid), None) => self.acquire(&mut etcd, bid).await,
                (None, _) => self.revoke(&mut etcd).await,
            }
        };
        let outcome = match timeout(patience, work).await {
            Ok(outcome) => outcome.map_err(|error| Failure::of(&etcd.url, &error)),
            Err(_) => Err(Failure::silence(&etcd.url, patience)),
        };
        self.connection = outcome.is_ok().then_some(etcd);
        outcome
    }

    async fn acquire(&mut self, etcd: &mut Connection, bid: u64) -> Result<(), etcd_client::Error> {
        self.revoke(etcd).await?;
        if let Some(revision) = etcd.occupied_at().await? {
            // A member that hangs ends no watch, so this reads again from time to time.
            let vacancy = timeout(self.timing.lease / 4, etcd.wait_for_deletion(revision));
            return vacancy.await.unwrap_or(Ok(()));
        }
        // With an id of our own, a lease whose grant is never heard of can still be revoked.
        let (lease, asked) =
            (*self.lease.insert(rand::random_range(1..=i64::MAX)), self.clock.now());
        let granted = etcd.grant(lease, self.timing.lease).await?;
        if granted != self.granted {
            let asked = self.timing.lease;
            tracing::warn!(?asked, ?granted, "using the lease length that etcd grants");
            self.granted = granted;
            self.report(StoreReport::Lease(granted));
        }
        if let Some(key) = etcd.claim(lease, &self.name).await? {
            self.grant(bid, key, asked);
        }
        Ok(())
    }

    async fn renew(
        &mut self,
        etcd: &mut Connection,
        bid: u64,
        key: Key,
    ) -> Result<(), etcd_client::Error> {
        let asked = self.clock.now();
        if etcd.keep_alive(key).await? {
            self.grant(bid, key, asked);
        } else {
            tracing::warn!(token = key.token(), "etcd no longer has this node's key");
            self.fail();
        }
        Ok(())
    }

    async fn revoke(&mut self, etcd: &mut Connection) -> Result<(), etcd_client::Error> {
        if let Some(lease) = self.lease {
            etcd.revoke(lease).await?;
            self.lease = None;
        }
        Ok(())
    }

    fn grant(&mut self, bid: u64, key: Key, asked: Time) {
        self.key = Some((key, asked + self.granted / 4));
        let (until, took) = (asked + self.timing.trusted(self.granted), self.clock.now() - asked);
        let event = StoreEvent::Granted { bid, token: key.token(), until, took };
        self.report(StoreReport::Leadership(event));
    }

    /// Ends a bid that has no key in etcd, or none that the machine has heard of.
    fn fail(&mut self) {
        self.key = None;
        if let Some(bid) = self.bid.take() {
            self.report(StoreReport::Leadership(StoreEvent::Failed(bid)));
        }
    }

    fn report_trouble(&mut self, trouble: Option<String>) {
        if trouble != self.trouble {
            self.log.pass(|| match &trouble {
                Some(error) => tracing::warn!(error, "cannot use etcd"),
                None => tracing::info!("etcd answers again"),
            });
            self.trouble.clone_from(&trouble);
            self.report(StoreReport::Error(trouble));
        }
    }

    fn report(&self, report: StoreReport) {
        // This fails only once the node has stopped.
        let _ = self.reports.send(report);
    }
}
