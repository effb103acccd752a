//! Why the store cannot be used, for the status and the log.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use crate::io::StoreReport;
use crate::sync::lock;

const FIRST_PAUSE: Duration = Duration::from_millis(10);
/// A fault that comes and goes is logged once in this time.
const QUIET: Duration = Duration::from_secs(60);

/// The faults of all that is being tried again. One call that works says nothing of another: a
/// store that is read-only answers every ping.
pub(super) struct Health {
    store: &'static str,
    longest_pause: Duration,
    reports: mpsc::UnboundedSender<StoreReport>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    retries: u64,
    /// By the number of the [`Retry`]. The oldest is shown.
    faults: BTreeMap<u64, String>,
    shown: Option<String>,
    /// The faults that were logged lately. One outage can show as several, in turn.
    logged: BTreeMap<String, Instant>,
    /// Whether the end of the last of those is yet to be logged.
    owes_all_clear: bool,
}

impl Health {
    pub(super) fn new(
        store: &'static str,
        longest_pause: Duration,
        reports: mpsc::UnboundedSender<StoreReport>,
    ) -> Self {
        Self { store, longest_pause, reports, state: Mutex::default() }
    }

    pub(super) fn retry(&self) -> Retry<'_> {
        let mut state = lock(&self.state);
        state.retries += 1;
        Retry { health: self, number: state.retries, has_fault: false, pause: FIRST_PAUSE }
    }

    fn set(&self, number: u64, fault: Option<String>) {
        let (state, store) = (&mut *lock(&self.state), self.store);
        match fault {
            Some(fault) => state.faults.insert(number, fault),
            None => state.faults.remove(&number),
        };
        let shown = state.faults.values().next();
        if shown == state.shown.as_ref() {
            return;
        }
        state.logged.retain(|_, at| at.elapsed() < QUIET);
        if let Some(error) = shown.filter(|&error| !state.logged.contains_key(error)) {
            tracing::warn!(error, "cannot use {store}");
            state.logged.insert(error.clone(), Instant::now());
            state.owes_all_clear = true;
        }
        state.shown = shown.cloned();
        let _ = self.reports.send(StoreReport::Error(state.shown.clone()));
    }

    /// Only a call that works shows that the store is back. One that is given up shows nothing.
    fn handle_success(&self) {
        let mut state = lock(&self.state);
        if state.faults.is_empty() && std::mem::take(&mut state.owes_all_clear) {
            tracing::info!("{} can be used again", self.store);
        }
    }
}

/// Something that is tried until it works. Its last fault shows until then, or until it is dropped.
pub(super) struct Retry<'a> {
    health: &'a Health,
    number: u64,
    has_fault: bool,
    pause: Duration,
}

impl Retry<'_> {
    /// Shows `fault`, and waits a little longer than the last time.
    pub(super) async fn failed(&mut self, fault: String) {
        self.has_fault = true;
        self.health.set(self.number, Some(fault));
        sleep(self.pause).await;
        self.pause = (2 * self.pause).min(self.health.longest_pause);
    }

    pub(super) fn worked(&mut self) {
        self.clear();
        self.health.handle_success();
    }

    fn clear(&mut self) {
        if std::mem::take(&mut self.has_fault) {
            self.health.set(self.number, None);
        }
    }

    /// Makes the next pause a short one again.
    pub(super) fn reset(&mut self) {
        self.pause = FIRST_PAUSE;
    }
}

impl Drop for Retry<'_> {
    fn drop(&mut self) {
        self.clear();
    }
}
