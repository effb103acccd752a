//! What a node reports through the `metrics` facade.
//!
//! Each metric is registered once, as the node starts. If no recorder is installed by then, an
//! update costs only the check of an empty handle.

use hustings_proto::{Name, Time};
use metrics::{Counter, Gauge, Histogram, Unit};
use metrics::{counter, describe_counter, describe_gauge, describe_histogram, gauge, histogram};

use crate::io::Clock;
use crate::snapshot::View;

pub(crate) struct StatusMetrics {
    is_leader: Gauge,
    token: Gauge,
    links_up: Gauge,
    has_quorum: Gauge,
    is_ready: Gauge,
    leader_changes: Counter,
    /// That of the latest leader, who may drop out of sight and come back.
    latest_token: Option<u64>,
}

impl StatusMetrics {
    pub(crate) fn register(node: &Name) -> Self {
        Self {
            is_leader: gauge(node, "hustings_is_leader", "1 while this node leads, or else 0"),
            token: gauge(node, "hustings_token", "The leader's token, or 0 while none is known"),
            links_up: gauge(node, "hustings_links_up", "Neighbours that are linked and answer"),
            has_quorum: gauge(node, "hustings_has_quorum", "1 while a majority is in reach"),
            is_ready: gauge(
                node,
                "hustings_is_ready",
                "1 while this node is ready to serve, leader or not",
            ),
            leader_changes: counter(
                node,
                "hustings_leader_changes_total",
                "Terms of leadership that this node has heard of",
            ),
            latest_token: None,
        }
    }

    pub(crate) fn record(&mut self, view: &View) {
        let token = view.leader.as_ref().map(|leader| leader.token);
        self.is_leader.set(u8::from(view.is_leader));
        self.token.set(token.unwrap_or(0) as f64);
        self.links_up.set(view.links.values().filter(|&&answers| answers).count() as f64);
        self.has_quorum.set(u8::from(view.has_quorum));
        self.is_ready.set(u8::from(view.is_ready()));
        if token > self.latest_token {
            self.latest_token = token;
            self.leader_changes.increment(1);
        }
    }
}

pub(crate) struct GrantMetrics {
    pub(crate) terms_expired: Counter,
    pub(crate) renewals: Histogram,
    pub(crate) keys_held: Gauge,
    pub(crate) keys_lost: Counter,
}

impl GrantMetrics {
    pub(crate) fn register(node: &Name) -> Self {
        Self {
            terms_expired: counter(
                node,
                "hustings_leases_expired_total",
                "Terms of this node that ended although it had not resigned",
            ),
            renewals: seconds(
                node,
                "hustings_renewal_seconds",
                "Time from asking to renew the lease until that was granted",
            ),
            keys_held: gauge(node, "hustings_keys_held", "Keys that this node holds"),
            keys_lost: counter(
                node,
                "hustings_keys_lost_total",
                "Keys that this node lost because their lease could not be renewed",
            ),
        }
    }
}

/// Those of one call of `distribute`, which registers them as it begins.
pub(crate) struct GroupMetrics {
    pub(crate) panics: Counter,
    pub(crate) shortfall: Gauge,
}

impl GroupMetrics {
    pub(crate) fn register(node: &Name, group: &str) -> Self {
        const PANICS: &str = "hustings_work_panics_total";
        const SHORTFALL: &str = "hustings_keys_passed_over";
        describe_counter!(PANICS, "Panics of the work for a group's keys");
        describe_gauge!(SHORTFALL, "Keys of a group that this node cannot take, and no other runs");
        Self {
            panics: counter!(PANICS, "node" => node.clone(), "group" => group.to_owned()),
            shortfall: gauge!(SHORTFALL, "node" => node.clone(), "group" => group.to_owned()),
        }
    }
}

/// Callers keep these themselves, so that waiting for a busy node counts too.
#[derive(Debug)]
pub(crate) struct WaitMetrics {
    waiting: Gauge,
    waits: Histogram,
}

impl WaitMetrics {
    pub(crate) fn for_locks(node: &Name) -> Self {
        Self {
            waiting: gauge(node, "hustings_lock_waiters", "Calls that are waiting for a lock"),
            waits: seconds(
                node,
                "hustings_lock_wait_seconds",
                "Time from calling for a lock until it was granted or given up",
            ),
        }
    }

    pub(crate) fn for_keys(node: &Name) -> Self {
        Self {
            waiting: gauge(node, "hustings_key_waiters", "Calls that are waiting for a key"),
            waits: seconds(
                node,
                "hustings_key_wait_seconds",
                "Time from calling for a key until it was granted or given up",
            ),
        }
    }

    pub(crate) fn begin<'a>(&'a self, clock: &'a dyn Clock) -> Wait<'a> {
        self.waiting.increment(1);
        Wait { metrics: self, clock, began: clock.now() }
    }
}

/// A wait, which ends when this is dropped.
pub(crate) struct Wait<'a> {
    metrics: &'a WaitMetrics,
    clock: &'a dyn Clock,
    began: Time,
}

impl Drop for Wait<'_> {
    fn drop(&mut self) {
        self.metrics.waiting.decrement(1);
        self.metrics.waits.record(self.clock.now() - self.began);
    }
}

fn gauge(node: &Name, name: &'static str, meaning: &'static str) -> Gauge {
    describe_gauge!(name, meaning);
    gauge!(name, "node" => node.clone())
}

fn counter(node: &Name, name: &'static str, meaning: &'static str) -> Counter {
    describe_counter!(name, meaning);
    counter!(name, "node" => node.clone())
}

fn seconds(node: &Name, name: &'static str, meaning: &'static str) -> Histogram {
    describe_histogram!(name, Unit::Seconds, meaning);
    histogram!(name, "node" => node.clone())
}
