//! Telling watchers, the metrics and the log what the node sees.

use std::time::Duration;

use hustings_proto::{GrantedBy, Obstacle, Status, Time};
use tokio::sync::watch;

use crate::config::Config;
use crate::metrics::StatusMetrics;
use crate::shared::Published;
use crate::snapshot::View;

/// An ordinary takeover is not worth a word, so obstacles are logged after two leases, or this.
const LONGEST_QUIET: Duration = Duration::from_secs(4);

pub(super) struct Publisher {
    sender: watch::Sender<Published>,
    metrics: StatusMetrics,
    quiet: Duration,
    /// The lease in the settings.
    wanted_lease: Duration,
    /// A client's calls say why they fail, so it logs no obstacles.
    is_client: bool,
    /// The obstacles that were last logged, without their times, and when to log any others.
    logged: Vec<Obstacle>,
    log_at: Time,
}

impl Publisher {
    pub(super) fn new(config: &Config) -> Self {
        let (name, lease) = (config.name().clone(), config.lease());
        let metrics = StatusMetrics::register(&name);
        let store = match config.settings.granted_by {
            GrantedBy::Store(store) => Some(store.name.into()),
            GrantedBy::Voters(_) => None,
        };
        let view = View { name, lease, store, ..View::default() };
        Self {
            sender: watch::Sender::new(Published { view, obstacles: Vec::new() }),
            metrics,
            quiet: (2 * lease).min(LONGEST_QUIET),
            wanted_lease: lease,
            is_client: config.settings.is_client,
            logged: Vec::new(),
            log_at: Time::NEVER,
        }
    }

    pub(super) fn subscribe(&self) -> watch::Receiver<Published> {
        self.sender.subscribe()
    }

    /// Changes what the machine does not know of.
    pub(super) fn edit(&mut self, edit: impl FnOnce(&mut View)) {
        self.sender.send_modify(|published| {
            edit(&mut published.view);
            self.metrics.record(&published.view);
        });
    }

    /// A `lease` has been granted of another length than the last.
    pub(super) fn handle_lease(&mut self, lease: Duration) {
        if let Some(store) = &self.sender.borrow().view.store {
            tracing::warn!(asked = ?self.wanted_lease, granted = ?lease, "using the lease length that {store} grants");
        } else if lease < self.wanted_lease {
            tracing::warn!(
                "the voters grant a lease of only {lease:?}; for more, give them `--longest-lease {:?}`",
                self.wanted_lease
            );
        }
        self.edit(|view| view.lease = lease);
    }

    /// Clients come and go all the time, so this wakes no watcher.
    pub(super) fn handle_clients(&mut self, clients: usize) {
        self.sender.send_if_modified(|published| {
            published.view.clients = clients;
            false
        });
    }

    pub(super) fn handle_storage(&mut self, error: Option<String>) {
        if self.sender.borrow().view.storage_error != error {
            match &error {
                Some(error) => tracing::error!(error, "cannot store the state, so cannot vote"),
                None => tracing::info!("the state is stored again"),
            }
            self.edit(|view| view.storage_error = error);
        }
    }

    pub(super) fn handle_status(&mut self, now: Time, status: Status) {
        let old = self.sender.borrow();
        let view = View {
            leader: status.leader,
            is_leader: status.is_leader,
            reachable: status.reachable,
            links: status.links,
            absent_sharers: status.absent_sharers,
            voters: status.voters,
            next_voters: status.next_voters,
            cluster: status.cluster,
            has_quorum: status.has_quorum,
            is_rejoining: status.is_rejoining,
            warnings: status.hazards.iter().map(ToString::to_string).collect(),
            is_drained: status.is_drained,
            store_error: status.store_error,
            ..old.view.clone()
        };
        let new = Published { view, obstacles: status.obstacles };
        if *old == new {
            return;
        }
        log_changes(&old.view, &new.view);
        drop(old);
        self.metrics.record(&new.view);
        let obstacles = worth_logging(&new.obstacles);
        if obstacles.is_empty() && (new.view.leader.is_some() || !new.obstacles.is_empty()) {
            (self.logged, self.log_at) = (obstacles, Time::NEVER);
        } else if obstacles != self.logged && !self.is_client {
            self.log_at = self.log_at.min(now + self.quiet);
        }
        self.sender.send_replace(new);
    }

    pub(super) fn wake_at(&self) -> Time {
        self.log_at
    }

    pub(super) fn handle_timeout(&mut self, now: Time) {
        if now < self.log_at {
            return;
        }
        self.log_at = Time::NEVER;
        let obstacles = self.sender.borrow().obstacles.clone();
        let kinds = worth_logging(&obstacles);
        if !kinds.is_empty() && kinds != self.logged {
            self.logged = kinds;
            for reason in obstacles.iter().filter_map(|obstacle| obstacle.describe(now)) {
                tracing::warn!("no leader: {reason}");
            }
        }
    }
}

/// However the driver ends, its last snapshot says so.
impl Drop for Publisher {
    fn drop(&mut self) {
        self.sender.send_modify(|published| {
            published.view.stop();
            published.obstacles.clear();
            self.metrics.record(&published.view);
        });
    }
}

fn log_changes(old: &View, new: &View) {
    if old.reachable != new.reachable {
        for pair in new.reachable.windows(2).filter(|pair| pair[0] == pair[1]) {
            let name = &*pair[0];
            tracing::error!(name, "two running nodes have one name; stop or rename one");
        }
    }
    if old.is_drained != new.is_drained {
        tracing::info!("{}", if new.is_drained { "drained" } else { "no longer drained" });
    }
    for warning in new.warnings.iter().filter(|warning| !old.warnings.contains(warning)) {
        tracing::warn!("{warning}");
    }
    if old.cluster.is_some() && old.voters != new.voters {
        tracing::info!(voters = %new.voters.join(","), "the voters have changed");
    }
}

/// A wait that is only nearer its end is the same obstacle. And a cluster that is used for keys
/// alone is well without a campaign.
fn worth_logging(obstacles: &[Obstacle]) -> Vec<Obstacle> {
    let timeless = |obstacle: &Obstacle| match obstacle {
        Obstacle::NoCampaign => None,
        Obstacle::EmptyDisk(_) => Some(Obstacle::EmptyDisk(Time::NEVER)),
        Obstacle::Bound(holder, _) => Some(Obstacle::Bound(holder.clone(), Time::NEVER)),
        other => Some(other.clone()),
    };
    obstacles.iter().filter_map(timeless).collect()
}
