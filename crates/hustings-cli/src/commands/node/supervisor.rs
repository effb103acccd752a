//! Keeping the command's life inside the node's leadership.
//!
//! ```text
//! campaign ─ start ─┬─ signal, or a higher priority ─ ask to end ─ grace ─┬─ kill ─ resign
//!                   └─ the command ends, or the deadline is near ─────────┘
//! ```

use std::future::pending;
use std::process::ExitCode;
use std::time::Duration;

use hustings::service::{Error, Lease, Loss, Node};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use super::events::{Event, Events};
use super::job::{Job, Signal, Signals};

/// The command is killed when so small a part of the lease is left, to be dead by the deadline.
const LAST_PART: u32 = 20;

pub(super) struct Supervisor {
    pub(super) signals: Signals,
    pub(super) job: Option<Job>,
    pub(super) events: Events,
    pub(super) grace: Duration,
}

/// Why a term ends.
#[derive(Clone, Copy)]
enum Ending {
    Signalled(Signal),
    /// The command has ended by itself, with this status.
    Done(u8),
    Lost(Loss),
}

impl Supervisor {
    /// Leads whenever it can, if it `campaigns`, until it is signalled or the command ends.
    pub(super) async fn run(mut self, node: &Node, campaigns: bool) -> anyhow::Result<ExitCode> {
        loop {
            let leadership = tokio::select! {
                biased;
                _ = self.signals.next() => return Ok(ExitCode::SUCCESS),
                won = node.campaign(), if campaigns => won?,
                () = self.events.follow(node) => return Err(Error::Stopped.into()),
            };
            let token = leadership.token();
            self.events.tell(Event::Leading { token });
            let ending = self.lead(node, &leadership).await;
            if let Some(job) = &mut self.job {
                job.kill().await;
            }
            let reason = match &ending {
                Ok(Ending::Signalled(_)) => Loss::Stopped.to_string(),
                Ok(Ending::Done(status)) => format!("the command ended with status {status}"),
                Ok(Ending::Lost(loss)) => loss.to_string(),
                Err(error) => error.to_string(),
            };
            self.events.tell(Event::SteppedDown { token, reason });
            drop(leadership);
            match ending? {
                Ending::Signalled(_) => return Ok(ExitCode::SUCCESS),
                Ending::Done(status) => return Ok(status.into()),
                Ending::Lost(_) => {}
            }
        }
    }

    /// Returns when whatever is left of the command has to be killed.
    async fn lead(&mut self, node: &Node, lease: &Lease) -> anyhow::Result<Ending> {
        let last_part = node.snapshot().lease() / LAST_PART;
        if let Some(job) = &mut self.job {
            job.start(node.name(), lease.token())?;
        }
        let done = async {
            match &mut self.job {
                Some(job) => job.ended().await,
                None => pending().await,
            }
        };
        let mut ending = tokio::select! {
            biased;
            signal = self.signals.next() => Ending::Signalled(signal),
            status = done => return status.map(Ending::Done),
            () = running_out(lease, last_part) => return Ok(Ending::Lost(Loss::Expired)),
            loss = lease.lost() => Ending::Lost(loss),
        };
        let Some(job) = &mut self.job else { return Ok(ending) };
        let winding_down = async {
            loop {
                job.signal(if let Ending::Signalled(signal) = ending {
                    signal
                } else {
                    Signal::TERM
                });
                tokio::select! {
                    biased;
                    () = running_out(lease, last_part) => return,
                    signal = self.signals.next() => ending = Ending::Signalled(signal),
                    () = job.gone() => return,
                }
            }
        };
        if timeout(self.grace, winding_down).await.is_err() {
            // Stderr can block, which must hold up neither the kill nor the hand-over.
            let grace = self.grace;
            spawn_blocking(move || tracing::warn!("killing the command after {grace:?} of grace"));
        }
        Ok(ending)
    }
}

/// Resolves when only the `last_part` of the lease is left.
async fn running_out(lease: &Lease, last_part: Duration) {
    // In short steps, because a lease can end early and timers stand still in a suspend.
    while let Some(spare) = lease.remaining().checked_sub(last_part) {
        sleep(spare.min(last_part)).await;
    }
}
