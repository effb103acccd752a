//! The events that the node prints on stdout.

use std::fmt;
use std::io::Write;
use std::sync::mpsc::{self, SyncSender};

use hustings::service::{Error, Node};
use serde::Serialize;

use crate::output;

/// At most this many events wait for a slow reader. Later ones are lost, since the node must not wait.
const BACKLOG: usize = 4096;

#[derive(Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub(super) enum Event {
    Leading { token: u64 },
    Following { leader: String, token: u64 },
    SteppedDown { token: u64, reason: String },
    Leaderless,
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Leading { token } => write!(f, "leading with token {token}"),
            Self::Following { leader, token } => {
                write!(f, "following {}, which has token {token}", output::plain(leader))
            }
            Self::SteppedDown { token, reason } => write!(f, "gave up token {token}: {reason}"),
            Self::Leaderless => f.write_str("no leader"),
        }
    }
}

pub(super) struct Events {
    printer: SyncSender<Event>,
    last: Option<Event>,
}

impl Events {
    pub(super) fn new(node: &Node, json: bool) -> Self {
        let (printer, events) = mpsc::sync_channel::<Event>(BACKLOG);
        let name = node.name().to_owned();
        tokio::task::spawn_blocking(move || {
            for event in events {
                let for_people =
                    |event: &_, out: &mut output::Out| writeln!(out, "{name}: {event}");
                if let Err(error) = output::present(&event, json, for_people) {
                    tracing::warn!("{error:#}");
                }
            }
        });
        Self { printer, last: None }
    }

    pub(super) fn tell(&mut self, event: Event) {
        if self.last.as_ref() != Some(&event) && self.printer.try_send(event.clone()).is_ok() {
            self.last = Some(event);
        }
    }

    /// Tells of the other leaders, or holders of `key`, until `node` stops. Only its guard may say
    /// that it leads itself.
    pub(super) async fn follow(&mut self, node: &Node, key: Option<&str>) -> Error {
        let Some(key) = key else {
            let mut snapshots = node.watch();
            while let Some(seen) = snapshots.next().await {
                // A store's watch can show this node as the leader before it knows that it has won.
                if !seen.is_leader()
                    && (seen.store().is_none() || seen.leader() != Some(node.name()))
                {
                    self.tell_of(seen.leader().zip(seen.token()));
                }
            }
            return Error::Stopped;
        };
        let mut watch = match node.watch_keys(key).await {
            Ok(watch) => watch,
            Err(error) => return error,
        };
        while let Some(keys) = watch.next().await {
            let holder = keys.get(key).map(|held| (held.holder(), held.token()));
            if holder.is_none_or(|(name, _)| name != node.name()) {
                self.tell_of(holder);
            }
        }
        Error::Stopped
    }

    fn tell_of(&mut self, leader: Option<(&str, u64)>) {
        self.tell(match leader {
            Some((leader, token)) => Event::Following { leader: leader.into(), token },
            None => Event::Leaderless,
        });
    }
}
