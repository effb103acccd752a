//! What the node tells on stdout.

use std::fmt;
use std::io::Write;
use std::sync::mpsc::{self, SyncSender};

use hustings::service::Node;
use serde::Serialize;

use crate::output;

/// So many events wait for a slow reader. Later ones are lost, since the node must not wait.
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

    /// Tells of other leaders until `node` stops. Only its guard may say that it leads itself.
    pub(super) async fn follow(&mut self, node: &Node) {
        let mut snapshots = node.watch();
        while let Some(seen) = snapshots.next().await {
            match seen.leader().zip(seen.token()) {
                Some(_) if seen.is_leader() => {}
                Some((leader, token)) => {
                    self.tell(Event::Following { leader: leader.into(), token });
                }
                None => self.tell(Event::Leaderless),
            }
        }
    }
}
