//! What a node's handles share with each other and with its driver.

use std::sync::{Arc, Mutex, Once};

use hustings_proto::{Leases, Name, Obstacle};
use tokio::sync::watch;

use crate::config::Config;
use crate::error::Error;
use crate::io::Clock;
use crate::mailbox::Mailbox;
use crate::metrics::WaitMetrics;
use crate::snapshot::{Snapshot, View};
use crate::subscribers::Subscribers;
use crate::traffic::Counters;

#[derive(Debug)]
pub(crate) struct Shared {
    pub(crate) config: Config,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) mailbox: Arc<Mailbox>,
    /// It closes when the node has stopped and its last messages are sent.
    pub(crate) status: watch::Receiver<Published>,
    pub(crate) subscribers: Subscribers,
    pub(crate) sent: Counters,
    pub(crate) lock_waits: WaitMetrics,
    pub(crate) key_waits: WaitMetrics,
    /// For the task that lists this node among the members, and why that has last been refused.
    pub(crate) enrolment: (Once, watch::Sender<Option<Error>>),
    /// What it holds, and where its neighbours listen, for the command's watchdog.
    pub(crate) leases: Mutex<Leases>,
    pub(crate) contacts: Mutex<Vec<String>>,
    /// The voters that have told this node that they cannot store their votes, and why.
    pub(crate) storage_errors: Mutex<Vec<(Name, String)>>,
}

/// A snapshot whose obstacles are not yet put in words, since those say how long a wait has left.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Published {
    pub(crate) view: View,
    pub(crate) obstacles: Vec<Obstacle>,
}

impl Published {
    pub(crate) fn snapshot(&self, clock: &dyn Clock) -> Snapshot {
        let obstacles = self.obstacles.iter().filter_map(|it| it.describe(clock.now())).collect();
        Snapshot(View { obstacles, ..self.view.clone() })
    }
}
