//! What a node reports through the `metrics` facade.
//!
//! Each figure is registered once, as the node starts. Without a recorder at that moment, updating
//! one is a test of an empty handle.

use metrics::{Counter, Gauge, Histogram, Unit};
use metrics::{counter, describe_counter, describe_gauge, describe_histogram, gauge, histogram};

use crate::machine::Term;
use crate::peer::Name;
use crate::seams::Clock;
use crate::time::Time;
use crate::{Loss, Snapshot};

/// The figures that the driver keeps.
pub(crate) struct Figures {
    is_leader: Gauge,
    token: Gauge,
    links_up: Gauge,
    leader_changes: Counter,
    leases_expired: Counter,
    renewals: Histogram,
    /// That of the latest leader, who may drop out of sight and come back.
    latest_token: Option<u64>,
}

impl Figures {
    pub(crate) fn register(node: &Name) -> Self {
        Self {
            is_leader: level(node, "hustings_is_leader", "1 while this node leads, or else 0"),
            token: level(node, "hustings_token", "The leader's token, or 0 while none is known"),
            links_up: level(node, "hustings_links_up", "Neighbours that are linked and answer"),
            leader_changes: total(
                node,
                "hustings_leader_changes_total",
                "Terms of leadership that this node has heard of",
            ),
            leases_expired: total(
                node,
                "hustings_leases_expired_total",
                "Terms of this node that ended without its resigning",
            ),
            renewals: seconds(
                node,
                "hustings_renewal_seconds",
                "From asking to renew the lease until that was granted",
            ),
            latest_token: None,
        }
    }

    pub(crate) fn handle_snapshot(&mut self, seen: &Snapshot) {
        self.is_leader.set(u8::from(seen.is_leader()));
        self.token.set(seen.token().unwrap_or(0) as f64);
        self.links_up.set(seen.0.links.values().filter(|&&answers| answers).count() as f64);
        if seen.token() > self.latest_token {
            self.latest_token = seen.token();
            self.leader_changes.increment(1);
        }
    }

    pub(crate) fn handle_term(&self, term: Term) {
        match term {
            Term::Extended { took, .. } => self.renewals.record(took),
            Term::Ended(Loss::Expired) => self.leases_expired.increment(1),
            _ => {}
        }
    }
}

/// The figures that the callers of a lock keep, since they also wait for each other.
#[derive(Debug)]
pub(crate) struct LockFigures {
    waiting: Gauge,
    waits: Histogram,
}

impl LockFigures {
    pub(crate) fn register(node: &Name) -> Self {
        Self {
            waiting: level(node, "hustings_lock_waiters", "Calls that are waiting for a lock"),
            waits: seconds(
                node,
                "hustings_lock_wait_seconds",
                "From calling for a lock until it was granted or given up",
            ),
        }
    }

    pub(crate) fn begin_wait<'a>(&'a self, clock: &'a dyn Clock) -> Wait<'a> {
        self.waiting.increment(1);
        Wait { figures: self, clock, began: clock.now() }
    }
}

/// A wait for a lock, which ends when this is dropped.
pub(crate) struct Wait<'a> {
    figures: &'a LockFigures,
    clock: &'a dyn Clock,
    began: Time,
}

impl Drop for Wait<'_> {
    fn drop(&mut self) {
        self.figures.waiting.decrement(1);
        self.figures.waits.record(self.clock.now() - self.began);
    }
}

fn level(node: &Name, name: &'static str, meaning: &'static str) -> Gauge {
    describe_gauge!(name, meaning);
    gauge!(name, "node" => node.clone())
}

fn total(node: &Name, name: &'static str, meaning: &'static str) -> Counter {
    describe_counter!(name, meaning);
    counter!(name, "node" => node.clone())
}

fn seconds(node: &Name, name: &'static str, meaning: &'static str) -> Histogram {
    describe_histogram!(name, Unit::Seconds, meaning);
    histogram!(name, "node" => node.clone())
}
